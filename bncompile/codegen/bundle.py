"""Joins the parts of the runtime that one model needs into the source of one module, with a section for each file."""

import ast
import builtins
import sys
from collections import defaultdict
from collections.abc import Collection, Iterable
from graphlib import TopologicalSorter
from typing import NamedTuple

from bncompile.codegen.guards import Facts
from bncompile.codegen.reachability import Import, Reachability, RuntimeFile

RULE = "# " + "-" * 118
"""The line above the heading of a section."""
_IMPORT_WIDTH = 88
"""Linters wrap a longer import by default."""


class Bundle(NamedTuple):
    """The code that a module takes from the runtime, and the libraries that this code imports."""

    imports: set[Import]
    code: str


def bundle(entries: Iterable[type], calls: Collection[str], facts: Facts, types: Collection[str] = ()) -> Bundle:
    """Return the code that some classes of the runtime need, given the methods that are called from outside.

    The finished module has a function for each of those `calls`, so a builtin of the same name, such as `map`, is
    spelled out as `builtins.map`. The module also defines some `types`, so the runtime's aliases of the same names are
    renamed: `Evidence` becomes `AnyEvidence`.
    """
    search = Reachability(facts)
    for entry in entries:
        search.add(entry.__module__, entry.__name__, calls)
    shadowed = set(calls).intersection(dir(builtins))
    prefixes = dict.fromkeys(shadowed, "builtins.") | dict.fromkeys(types, "Any")
    for file in search.files.values():
        file.listing.prefix(file.mentions, prefixes)
        if any(name.id in shadowed for name in file.mentions):
            search.imports.add(Import("builtins"))
    needs = {module: sorted(search.files[module].needs) for module in sorted(search.files)}
    ordered = [search.files[module] for module in TopologicalSorter(needs).static_order()]
    return Bundle(search.imports, "\n\n\n".join(_section(file) for file in ordered if file.reached))


def import_block(imports: Iterable[Import]) -> str:
    """Return import statements, merged and ordered as isort has them: the standard library, and then NumPy."""
    statements: list[tuple[str, str]] = []
    members: dict[str, list[str]] = defaultdict(list)
    for module, member in sorted(imports):
        if member:
            members[module].append(member)
        else:
            statements.append((module, f"import {module}"))
    statements += [(module, _from_import(module, names)) for module, names in members.items()]
    standard: list[str] = []
    others: list[str] = []
    for module, statement in statements:
        (standard if module.partition(".")[0] in sys.stdlib_module_names else others).append(statement)
    return "\n".join([*standard, "", *others])


def constants_first(name: str) -> tuple[bool, bool, str]:
    """Return the key that sorts constants before classes, and those before functions."""
    return not name.isupper(), not name[0].isupper(), name.lower()


def _from_import(module: str, members: list[str]) -> str:
    """Return the import of some members. One that is renamed gets a statement of its own, after the others'."""
    plain = sorted((member for member in members if " as " not in member), key=constants_first)
    statements = [f"from {module} import {', '.join(plain)}"] if plain else []
    if plain and len(statements[0]) > _IMPORT_WIDTH:
        statements = [f"from {module} import (", *(f"    {member}," for member in plain), ")"]
    return "\n".join([*statements, *(f"from {module} import {member}" for member in members if " as " in member)])


def _section(file: RuntimeFile) -> str:
    """Return the reached definitions of a file, under its docstring as a heading."""
    listing = file.listing
    heading = [f"# {line}".rstrip() for line in (ast.get_docstring(listing.tree) or "").splitlines()]
    text = "\n".join([RULE, *heading])
    previous: ast.stmt | None = None
    is_kept = False
    for statement in listing.tree.body:
        # The docstring of a constant follows it, and shares its fate.
        is_kept = is_kept if isinstance(statement, ast.Expr) else statement in file.reached
        if not is_kept:
            continue
        if isinstance(statement, ast.ClassDef):
            _drop_unreached_methods(statement, file)
        source = listing.text(listing.span(statement))
        if any(isinstance(node, ast.FunctionDef | ast.ClassDef) for node in (previous, statement)):
            blank_lines = 2
        else:
            blank_lines = 1 if previous is None or source.startswith("\n") else 0
        text += "\n" * (blank_lines + 1) + source.lstrip("\n")
        previous = statement
    return text


def _drop_unreached_methods(definition: ast.ClassDef, file: RuntimeFile) -> None:
    unreached = [member for member in definition.body if member not in file.reached]
    assert len(unreached) < len(definition.body), f"{definition.name} needs a docstring, or it would be left empty"
    for method in unreached:
        file.listing.delete(file.listing.span(method))
