"""Declares a module's names and states as types, so that an editor completes them and a misspelling fails a check.

The declarations are subclasses that exist only for type checkers. Their methods have the signatures of the runtime's
own, in which each alias that stands for names gives way to a narrower one from `targets/python/typed_names.py.in`.
"""

import ast
import re
import textwrap
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from string import Template
from typing import NamedTuple

from bncompile.codegen.reachability import Import, RuntimeFile
from bncompile.codegen.targets import target_source
from bncompile.runtime.compiled import UTILITY, Compiled
from bncompile.runtime.names import families
from bncompile.runtime.temporal.filtering import Filter

EXPORTED = ("Evidence", "Name", "State", "Variable")
"""The types that a module offers for annotations."""
MOST_NAMES = 5_000
"""Past this many variables, or states in distinct lists, type checkers are so slow that names are plain strings."""
MOST_OVERLOADS = 100
"""A type checker compares each overload with every other, so only this many lists of states get their own."""

_NARROWED = {
    "Variable": "_Variable",
    "State": "State | _Unchecked",
    "SomeVariables": "_Variables",
    "Variables": "_Variables | None",
    "Evidence": "_Evidence",
    "Actions": "_Findings",
    "ForVariables": "_Items[_Variable, Any]",
    "ByVariable": "_ByVariable",
    "ByState": "_Keyed[State, float]",
    "Marginals": "_Marginals",
    "Importances": "_ByVariable[dict[str, float]]",
    "Assignment": "tuple[_ByVariable[Name], float]",
    "Path": "tuple[_ByVariable[NDArray[np.object_]], float]",
    # The items of a list cannot be narrowed in a subclass, so their names go unchecked.
    "Explanations": "list[tuple[dict[Any, Any], float]]",
    "CutSet": "tuple[tuple[Any, ...], float]",
    "Policy": "list[tuple[dict[Any, Any], Any]]",
    "Filter": "_TypedFilter",
}
_ATTRIBUTES = (
    "VARIABLES: _ByVariable[tuple[Name, ...]]",
    "QUERIES: tuple[Name, ...]",
    "DECISIONS: _ByVariable[tuple[Name, ...]]",
)
_IMPORTS = {
    "_collections_abc": "dict_items, dict_keys, dict_values",
    "collections.abc": "Iterable, Iterator, Mapping",
    "datetime": "date, time as daytime, timedelta",
    "enum": "Enum",
    "typing": "TYPE_CHECKING, Any, Generic, Literal, NewType, Protocol, SupportsFloat, TypeAlias, TypedDict, TypeVar, "
    "cast, overload",
}
_MYPY_OVERLOADS = 50
"""From this many on, mypy reports that it has not compared them all."""
_INDENT = "    "


class Declarations(NamedTuple):
    """The code that defines `EXPORTED` and `_TYPED`, which is the model under its narrow type, and what it imports."""

    imports: set[Import]
    code: str


class _Group(NamedTuple):
    """The variables that have the same states, and the types for their names, states and findings."""

    variables: list[str]
    states: tuple[str, ...]
    variable_type: str
    state_type: str
    finding_type: str


def declarations(compiled: Compiled, model: type, calls: Collection[str]) -> Declarations:
    """Return the types of a module whose model is of the class `model`, and which offers some of its methods."""
    states = {name: table.states for name, table in compiled.tunable.items()} | compiled.own_states()
    if compiled.decisions is not None:
        del states[UTILITY]
    if len(states) > MOST_NAMES or sum(map(len, set(states.values()))) > MOST_NAMES:
        return Declarations({Import("typing", "Any")}, target_source("python", "plain_names.py.in").rstrip())
    groups = _groups(states)
    deciding = [group for group in groups if not set(group.variables).isdisjoint(compiled.decision_names())]
    classes = [_subclass(model, calls, {"variable": groups, "decision": deciding}, _ATTRIBUTES)]
    if compiled.timeline is not None:
        classes.insert(0, _subclass(Filter, vars(Filter), {}, ()))
    finding_types = {name: group.finding_type for group in groups for name in group.variables}
    family_names = list(families(compiled.queries))
    look_up = "def __getitem__(self, key: Variable, /) -> ByState: ..."
    code = Template(target_source("python", "typed_names.py.in")).substitute(
        groups=_indented((line for group in groups for line in _aliases(group)), 1),
        variables=_literal_of(group.variable_type for group in groups),
        states=_literal_of(group.state_type for group in groups),
        findings=_indented((f"{name!r}: {finding_types[name]}," for name in states), 3),
        listed=f"_Variable | {_literal_of(map(repr, family_names))}" if family_names else "_Variable",
        marginals=_indented(_overloads("__getitem__", look_up, _result_cases(groups)), 2),
        classes=_indented(["\n\n".join(classes)], 1),
        model=model.__name__,
    )
    imports = {Import(module, member) for module, members in _IMPORTS.items() for member in members.split(", ")}
    return Declarations(imports, code.rstrip())


def _groups(states: Mapping[str, tuple[str, ...]]) -> list[_Group]:
    """Return the groups of variables, the largest first."""
    sharing: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for name, own in states.items():
        sharing[tuple(sorted(own))].append(name)
    largest_first = sorted(sharing.values(), key=len, reverse=True)
    return [_Group(names, states[names[0]], f"_V{k}", f"_S{k}", f"_F{k}") for k, names in enumerate(largest_first)]


def _aliases(group: _Group) -> Iterator[str]:
    yield f"{group.variable_type} = {_literal_of(map(repr, group.variables))}"
    yield f"{group.state_type} = {_literal_of(map(repr, group.states))}"
    yield f"{group.finding_type}: TypeAlias = _Finding[{group.state_type}]"


def _literal_of(members: Iterable[str]) -> str:
    return f"Literal[{', '.join(members)}]"


def _subclass(kind: type, calls: Collection[str], groups: Mapping[str, list[_Group]], attributes: Iterable[str]) -> str:
    """Return a subclass with narrow signatures. `groups` has the variables that each parameter may stand for."""
    lines = list(attributes)
    (definition,) = RuntimeFile(kind.__module__).definitions[kind.__name__]
    assert isinstance(definition, ast.ClassDef)
    for method in definition.body:
        if isinstance(method, ast.FunctionDef) and method.name in calls:
            lines += _narrowed_method(method, groups)
    return f"class _Typed{kind.__name__}({kind.__name__}):\n{_indented(lines, 1)}"


def _narrowed_method(method: ast.FunctionDef, groups: Mapping[str, list[_Group]]) -> list[str]:
    """Return the declarations of a method, or none if it has nothing to do with names."""
    returned = ast.unparse(method.returns or ast.Constant(None))
    signature = f"def {method.name}({ast.unparse(method.args)}) -> {returned}: ..."
    parameters = [parameter.arg for parameter in method.args.args]
    own_groups = next((groups[name] for name in parameters if name in groups), [])
    if own_groups and "state" in parameters:
        return _overloads(method.name, signature, _state_cases(own_groups))
    if own_groups and returned == "ByState":
        return _overloads(method.name, signature, _result_cases(own_groups))
    narrowed = _substituted(signature, _NARROWED)
    return [narrowed] if narrowed != signature else []


def _result_cases(groups: list[_Group]) -> list[dict[str, str]]:
    """The keys of a result are the states of its variable. If that is not known, they are those of any."""
    common = groups[:MOST_OVERLOADS]
    return [*({"Variable": g.variable_type, "ByState": f"_Keyed[{g.state_type}, float]"} for g in common), {}]


def _state_cases(groups: list[_Group]) -> list[dict[str, str]]:
    """A state must be one of its variable's, unless either of the two is unchecked."""
    common, rare = groups[:MOST_OVERLOADS], groups[MOST_OVERLOADS:]
    cases = [{"Variable": group.variable_type, "State": group.state_type} for group in common]
    any_state = [_literal_of(group.variable_type for group in rare)] if rare else []
    return [*cases, {"Variable": " | ".join([*any_state, "_Unchecked"])}, {"State": "_Unchecked"}]


def _overloads(name: str, signature: str, cases: list[dict[str, str]]) -> list[str]:
    """Return an overload for each case, which says what some aliases stand for, and then their implementation."""
    overloads = [f"@overload\n{_substituted(signature, _NARROWED | case)}" for case in cases]
    if len(cases) >= _MYPY_OVERLOADS:
        overloads[0] = overloads[0].replace("\n", "  # type: ignore[performance-limit, unused-ignore]\n")
    return [*overloads, f"def {name}(self, *args: Any, **kwargs: Any) -> Any: ..."]


def _substituted(signature: str, types: Mapping[str, str]) -> str:
    return re.sub(r"\w+", lambda alias: types.get(alias[0], alias[0]), signature)


def _indented(lines: Iterable[str], depth: int) -> str:
    return textwrap.indent("\n".join(lines), _INDENT * depth)
