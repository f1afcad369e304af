"""The NumPy target: one module that holds a model's circuits as data, and as much of the runtime as they need."""

import base64
import inspect
import textwrap
from string import Template
from typing import NamedTuple

from bncompile.codegen import typed_names
from bncompile.codegen.bundle import RULE, bundle, constants_first, import_block
from bncompile.codegen.guards import Facts
from bncompile.codegen.preface import provenance, variable_list
from bncompile.codegen.reachability import Import
from bncompile.codegen.targets import target_source
from bncompile.runtime.backends.numpy.backend import NumpyBackend
from bncompile.runtime.backends.numpy.tuning import NumpyTuning
from bncompile.runtime.backends.numpy.unrolled import is_tiny
from bncompile.runtime.backends.threads import Threaded
from bncompile.runtime.compiled import Compiled
from bncompile.runtime.intervals import intervals_of
from bncompile.runtime.labels import has_few_states
from bncompile.runtime.model import Model
from bncompile.runtime.storage import to_stream
from bncompile.runtime.temporal.filtering import Filter
from bncompile.runtime.temporal.temporal_model import TemporalModel


def _methods(kind: type) -> tuple[str, ...]:
    return tuple(name for name, member in vars(kind).items() if not name.startswith("_") and inspect.isfunction(member))


DECISION_CALLS = ("expected_utility", "decide", "policy", "value_of_information")
"""The methods that only the module of an influence diagram offers."""
CALLS = tuple(name for name in _methods(Model) if name not in DECISION_CALLS)
"""The other methods of a model, which the module offers as functions."""
TEMPORAL_CALLS = ("filter", "smooth", "decode")
"""Those that the module of a temporal model offers in their place."""

_CONSTANTS = ("MODEL", "VARIABLES", "QUERIES", "DECISIONS", "ImpossibleEvidence")
_DATA_WIDTH = 1 << 10


class ModuleBackend(NamedTuple):
    """The back end that a module runs on."""

    kind: type
    requirements: str
    """A sentence for the module's docstring that says what must be installed."""
    arguments: str = ""
    """The source of the arguments that the back end is made with."""
    data: str = ""
    """The statements that define the constants among those arguments."""
    methods: tuple[str, ...] = ()
    """The methods of the runtime that those statements call."""


def module_source(compiled: Compiled, command: str) -> str:
    """Return a module that runs on NumPy alone. `command` is the command line that makes it."""
    return assemble_module(compiled, command, ModuleBackend(NumpyBackend, "It needs only NumPy."))


def assemble_module(compiled: Compiled, command: str, backend: ModuleBackend) -> str:
    """Fill in the frame of a module, which `targets/python` keeps."""
    model, calls = Model if compiled.timeline is None else TemporalModel, _calls(compiled)
    methods = [*calls, Model.from_stream.__name__, *(() if compiled.timeline is None else _methods(Filter))]
    methods += backend.methods
    runtime = bundle([model, Threaded, backend.kind], methods, facts_about(compiled), typed_names.EXPORTED)
    typed = typed_names.declarations(compiled, model, calls)
    stored = base64.b64encode(to_stream(compiled)).decode()
    exported = sorted((*_CONSTANTS, *typed_names.EXPORTED, *calls), key=constants_first)
    return Template(target_source("python", "module.py.in")).substitute(
        docstring=_docstring(compiled, command, backend.requirements),
        imports=import_block({Import("binascii"), *runtime.imports, *typed.imports}),
        exported="\n".join(f'    "{name}",' for name in exported),
        model=model.__name__,
        runtime=runtime.code,
        rule=RULE,
        stored_model="\n".join(stored[start : start + _DATA_WIDTH] for start in range(0, len(stored), _DATA_WIDTH)),
        backend_data=backend.data,
        backend=f"{backend.kind.__name__}({backend.arguments})",
        types=typed.code,
        calls="\n".join(f"{name} = _TYPED.{name}" for name in calls),
    )


def _calls(compiled: Compiled) -> tuple[str, ...]:
    if compiled.timeline is not None:
        return TEMPORAL_CALLS
    return CALLS if compiled.decisions is None else CALLS + DECISION_CALLS


def facts_about(compiled: Compiled) -> Facts:
    """Return what this model lacks, in the words with which the runtime tests for it.

    A fact about circuits must also hold for those that the runtime derives, such as one with its downward pass.
    """
    circuits = [variant.circuit for variant in compiled.variants]
    targets = set(compiled.targets)
    present = {
        "compiled.tunable": bool(compiled.tunable),
        "compiled.queries": bool(compiled.queries),
        "circuit.dense": any(circuit.dense for circuit in circuits),
        "circuit.selectors": any(circuit.selectors for circuit in circuits),
        has_few_states.__name__: has_few_states(item for item in compiled.variables.items() if item[0] in targets),
        is_tiny.__name__: any(is_tiny(circuit, NumpyTuning().unrolled_terms) for circuit in circuits),
    }
    no_shortcut: Facts = {"compiled.tables": None, "engine.shortcut": None} if compiled.tables is None else {}
    no_failures: Facts = {"compiled.failures": None} if compiled.failures is None else {}
    has_intervals = any(map(intervals_of, compiled.states().values()))
    no_intervals: Facts = {} if has_intervals else {"domain.intervals": None}
    no_decisions: Facts = {"compiled.decisions": None} if compiled.decisions is None else {}
    return {
        **no_intervals,
        **no_shortcut,
        **no_failures,
        **no_decisions,
        **{subject: False for subject, is_present in present.items() if not is_present},
    }


def _docstring(compiled: Compiled, command: str, requirements: str) -> str:
    """Return a docstring that says what the module is, with its variables, an example and the command that made it."""
    states = compiled.own_states()
    variables = {name: own for name, own in compiled.variables.items() if name in states}
    own_queries = compiled.queries[:-1] if compiled.decisions else compiled.queries
    queries = variable_list({name: states[name] for name in own_queries}, repr, numbered=False)
    target = (*own_queries, *compiled.targets, *states)[0]
    evidence = {name: states[name][0] for name in list(variables)[-1:] if name != target}
    example = [f"posterior({target!r}, {evidence!r})", f"marginals({evidence!r})"]
    if compiled.decisions is not None:
        example = ["expected_utility()", *(f"policy({name!r})" for name in list(compiled.decisions.requisite)[-1:])]
    if compiled.timeline is not None:
        example = ["stream = filter()", f"stream.step({evidence!r})", "stream.marginals()"]
    lines = [
        f"Exact inference on the network {compiled.name!r}. {requirements}",
        "",
        "Variables and their states, as in VARIABLES:",
        *variable_list(variables, repr, numbered=False),
        *(["", "Queries and their states:", *queries] if queries else []),
        "",
        "Example:",
        *(f"    {line}" for line in example),
        "",
        textwrap.fill(f"The calls are {', '.join(_calls(compiled))}. See help(MODEL).", 110),
        "",
        "A type checker knows the names: annotate with Evidence, Variable and State. MODEL's methods take any string.",
        "",
        "Below come the parts of bncompile's runtime that this model needs, then its data, the model and its types.",
        "",
        *provenance(command if command.isprintable() else repr(command)),
    ]
    return string_literal("\n".join(lines) + "\n")


def string_literal(lines: str) -> str:
    """Return whole lines of printable text as a literal in triple quotes."""
    return '"""' + lines.replace("\\", "\\\\").replace('"""', '\\"\\"\\"') + '"""'
