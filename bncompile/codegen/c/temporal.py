"""What the C target adds for a temporal model, whose calls are those of a filter."""

from collections.abc import Iterator

from bncompile.codegen.c.literals import array
from bncompile.runtime.compiled import Compiled, Timeline

_FIRST_SLICE, _LAST_SLICE = 1, 2


def timeline_definitions(compiled: Compiled, timeline: Timeline, prefix: str) -> Iterator[str]:
    """Yield the tables that `filter.c` reads."""
    ends = dict.fromkeys(timeline.first_only, _FIRST_SLICE) | dict.fromkeys(timeline.terminals, _LAST_SLICE)
    yield array("const unsigned long long", f"{prefix}_starts", timeline.starts, 16)
    yield array("const double", f"{prefix}_lightest", timeline.lightest, 5)
    yield array("const int", f"{prefix}_ends", (ends.get(name, 0) for name in compiled.own_states()), 16)


def filter_example(prefix: str, observing: list[str], target: str) -> list[str]:
    """Return the lines of the header's example that follow its declarations. `observing` enters the evidence."""
    return [
        f"    {prefix}_filter filter;",
        "",
        f"    {prefix}_filter_start(&filter);",
        *observing,
        f"    if ({prefix}_filter_step(&filter, &workspace, &evidence) == {prefix.upper()}_OK)",
        f"        {prefix}_filter_posterior(&filter, {target}, posterior);",
    ]
