"""The JavaScript target: an ES module that holds the runtime and the model's data, and its types beside it."""

from pathlib import Path
from string import Template

from bncompile.codegen.javascript.data import model_data
from bncompile.codegen.javascript.declarations import declarations
from bncompile.codegen.javascript.joining import RUNTIME, joined_modules
from bncompile.codegen.javascript.literals import key, literal
from bncompile.codegen.preface import provenance, variable_list
from bncompile.codegen.targets import target_source
from bncompile.compiler.platforms import JAVASCRIPT_TUNING
from bncompile.errors import TooLarge
from bncompile.runtime.backends.native.tuning import NativeTuning
from bncompile.runtime.compiled import Compiled

_LONGEST_SOURCE = 500_000_000


def javascript_files(
    compiled: Compiled, output: Path, command: str, tuning: NativeTuning = JAVASCRIPT_TUNING
) -> dict[Path, bytes]:
    """Return the contents of the module `output`, and of its declarations."""
    made_by = provenance(literal(command)[1:-1])
    module = Template(target_source("javascript", "module.mjs.in")).substitute(
        preface=_comment([*_manual(compiled, output.name), "", *made_by]),
        runtime=joined_modules(RUNTIME / "model.js"),
        data=model_data(compiled, tuning),
    )
    if len(module) > _LONGEST_SOURCE:
        raise TooLarge("the module would exceed the 500 MB that engines read; prune it with --targets and --observed")
    types = declarations(compiled, _comment([f"The types of {literal(output.name)}.", "", *made_by]))
    return {output: module.encode(), output.with_suffix(".d.mts"): types.encode()}


def _manual(compiled: Compiled, file_name: str) -> list[str]:
    states = compiled.states()
    target = (*compiled.queries, *compiled.targets, *states)[0]
    seen = [name for name in list(compiled.variables)[-1:] if name != target]
    evidence = "".join(f", {{ {key(name)}: {literal(states[name][0])} }}" for name in seen)
    return [
        f"Exact inference on the network {literal(compiled.name)}, in a browser or in Node. It imports nothing.",
        "",
        "Variables and queries, and their states:",
        *variable_list(states, literal, numbered=False),
        "",
        "Example:",
        f"    import {{ posterior }} from {literal('./' + file_name)};",
        f"    posterior({literal(target)}{evidence});",
        "",
        "Below come bncompile's runtime, the model's data, and last the calls. The .d.mts file describes those.",
    ]


def _comment(lines: list[str]) -> str:
    return "\n".join(f"// {line}".rstrip() for line in lines)
