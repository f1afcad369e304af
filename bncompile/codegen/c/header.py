"""Writes the header of a model, which is also its manual."""

from bncompile.codegen.c.enums import Enums
from bncompile.codegen.c.literals import quoted
from bncompile.codegen.c.runtime import prefixed_source
from bncompile.codegen.c.temporal import filter_example
from bncompile.codegen.preface import provenance, variable_list
from bncompile.codegen.programs import Lowered
from bncompile.runtime.compiled import Compiled


def header_source(compiled: Compiled, variants: list[Lowered], prefix: str, command: str) -> str:
    states, upper = compiled.own_states(), prefix.upper()
    enums = Enums(states, prefix)
    sizes = {
        "VARIABLES": (len(states), "The network's variables, and then the queries."),
        "QUERIES": (
            len(compiled.queries),
            'Each is one more variable, with the states "false" and "true", or numbers.',
        ),
        "STATES": (sum(map(len, states.values())), "Of all variables and queries together."),
        "MARGINALS": (
            sum(len(states.get(name, ())) for name in variants[0].offsets),
            "States of the network's targets.",
        ),
        "WORKSPACE_DOUBLES": (max(v.bytecode.doubles(1) for v in variants), "Working memory for one case."),
        "BATCH_WORKSPACE_DOUBLES": (max(v.bytecode.doubles(v.lanes) for v in variants), "For any number of rows."),
    }
    if compiled.timeline:
        del sizes["BATCH_WORKSPACE_DOUBLES"]
        sizes["BELIEF"] = len(compiled.variables[compiled.targets[-1]]), "Cells of what a slice passes on to the next."
    return "\n".join(
        [
            comment(_manual(compiled, enums, prefix, command)),
            f"#ifndef {upper}_BNCOMPILE_H\n#define {upper}_BNCOMPILE_H\n",
            "#include <stddef.h>\n",
            '#ifdef __cplusplus\nextern "C" {\n#endif\n',
            *(f"#define {upper}_{name} {value} /* {meaning} */" for name, (value, meaning) in sizes.items()),
            "",
            prefixed_source("evidence.h", prefix),
            prefixed_source("filter.h" if compiled.timeline else "interface.h", prefix),
            *enums.definitions(),
            "#ifdef __cplusplus\n}\n#endif\n",
            "#endif\n",
        ]
    )


def comment(lines: list[str]) -> str:
    return "/* " + "\n".join(f" * {line}".rstrip() for line in lines)[3:] + "\n */\n"


def _manual(compiled: Compiled, enums: Enums, prefix: str, command: str) -> list[str]:
    states = compiled.own_states()
    target, seen = (*compiled.targets, *states)[0], [*states, *filter(states.__contains__, compiled.variables)][-1]
    asked = enums.variable(target)
    observing = [
        f"    {prefix}_clear(&evidence);",
        f"    {prefix}_observe(&evidence, {enums.variable(seen)}, {enums.state(seen, states[seen][0])});",
    ]
    calls = [
        "",
        *observing,
        f"    if ({prefix}_posterior(&workspace, &evidence, {asked}, posterior) == {prefix.upper()}_OK)",
        f'        printf("%g\\n", posterior[{enums.state(target, states[target][0])}]);',
    ]
    return [
        f"Exact inference on the network {quoted(compiled.name)}.",
        "",
        "Build the .c file as C99 or C++, and link with -lm. It allocates nothing and keeps no state, so any thread",
        "may call it. Use -O2, with -march=native for wide vectors, and never -ffast-math.",
        "",
        "Variables and queries by number, and their states. Each has a constant at the end of this file.",
        *variable_list(states, quoted, numbered=True),
        "",
        "Example:",
        f"    static {prefix}_workspace workspace;",
        f"    {prefix}_evidence evidence;",
        f"    double posterior[{len(states[target])}];",
        *(filter_example(prefix, observing, asked) if compiled.timeline else calls),
        "",
        *provenance(quoted(command)[1:-1]),
    ]
