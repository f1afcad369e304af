"""Writes the `.d.mts` of a module, in which the names and states are types."""

from collections.abc import Iterable, Mapping
from functools import cache
from string import Template

from bncompile.codegen.javascript.data import aliases
from bncompile.codegen.javascript.literals import literal
from bncompile.codegen.targets import target_source
from bncompile.runtime.compiled import Compiled
from bncompile.runtime.names import Domain, families


def declarations(compiled: Compiled, preface: str) -> str:
    """Fill in the frame of the declarations, which `targets/javascript` keeps."""
    states, alias_type = compiled.states(), cache(_alias_type)
    tuples = {name: f"readonly {literal(own)}" for name, own in states.items()}
    targets = [name for name in compiled.targets if name in compiled.variables]
    return Template(target_source("javascript", "module.d.mts.in")).substitute(
        preface=preface,
        variables=_members({name: tuples[name] for name in compiled.variables}),
        queries=_members({name: tuples[name] for name in compiled.queries}),
        aliases=_members({name: alias_type(own) for name, own in states.items() if alias_type(own)}),
        families=_members({name: _union(members) for name, members in families(compiled.queries).items()}),
        targets="Variable" if len(targets) == len(compiled.variables) else _union(targets),
    )


def _alias_type(states: tuple[str, ...]) -> str:
    """Return the type of the values other than states that a variable takes, or nothing if there are none."""
    domain = Domain("", states)
    kinds = {"boolean" if isinstance(value, bool) else "number" for value, _ in aliases(domain)}
    return " | ".join(sorted(kinds if domain.intervals is None else {*kinds, "number", "`${number}`"}))


def _members(types: Mapping[str, str]) -> str:
    lines = "".join(f"\n  {literal(name)}: {own};" for name, own in types.items())
    return lines and lines + "\n"


def _union(names: Iterable[str]) -> str:
    return " | ".join(map(literal, names)) or "never"
