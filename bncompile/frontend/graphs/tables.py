"""Reads the CSV files of a topology: its edges, and the attributes of its vertices."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial

from bncompile.base.files import FilePath
from bncompile.errors import CompileError
from bncompile.frontend.delimited import SEPARATORS, Malformed, Row, split_rows
from bncompile.frontend.header import Cell, KnownColumns, find_header
from bncompile.frontend.text import read_text, reading
from bncompile.ir.topology import ENDS, Item, Topology, check_size, spelling_key
from bncompile.ir.validate import repeated, suggestion
from bncompile.runtime.names import fold

Records = Iterator[tuple[int, dict[str, str]]]
"""The line of each row, and its cells by the names of their columns."""

_VERTEX_KEYS = ("id", "name", "vertex", "node", "site", "label")
"""The first of these columns that a file of vertices has says which vertex a row is about."""
_FOOTER = re.compile(r"(?i)\W*+(?:(?:grand )?totals?|sum|average|mean)?\W*+")
"""Such a row of a spreadsheet must not become a vertex that nothing can reach."""
_SINGLE_COLUMNS = ("variable", "label", "id", "availability", "risks")


def parse_edges(text: str, distinct_names: Collection[str]) -> Topology:
    """Vertices with `distinct_names` may differ in letter case alone."""
    if (rows := records(text, ENDS)) is None:
        cause = "found no header; start with a line that names the columns source and target (or give GraphML or GML)"
        raise CompileError(cause, line=1)
    vertices: dict[str, Item] = {}
    spellings: dict[str, str] = {}
    edges, directions = [], set()
    for line, attributes in rows:
        for column in ENDS:
            name = attributes.get(column)
            if not name:
                raise CompileError(f"the row has no {column}; each row is one edge", line=line)
            if name in vertices:
                continue
            # No list of vertices says otherwise, so a second spelling would silently split one vertex in two.
            if name not in distinct_names and (first := spellings.setdefault(spelling_key(name), name)) != name:
                cause = f"the vertex {name!a} is also spelled {first!a}; spell them alike, or rename one"
                raise CompileError(cause, line=line)
            vertices[name] = Item(name, {}, line)
        ends = tuple(attributes.pop(column) for column in ENDS)
        edges.append(Item(attributes.pop("id", ""), attributes, line, ends))
        directions.add(fold(attributes.get("type", "")) != "undirected")  # As Gephi says it.
        if len(directions) > 1:
            raise CompileError("the graph mixes directed and undirected edges; make their types alike", line=line)
    return Topology(list(vertices.values()), edges, directed=False not in directions)


def with_vertices(topology: Topology, path: FilePath | None, encoding: str | None) -> Topology:
    """Give vertices the attributes in a CSV, if there is one. It knows each by its id, or by a label of its own."""
    if path is None:
        return topology
    if not isinstance(path, str | os.PathLike):
        raise CompileError(f"--vertices takes the path of a CSV, and not a {type(path).__name__}")
    with reading(path):
        return _with_rows(topology, read_text(path, encoding))


def _with_rows(topology: Topology, text: str) -> Topology:
    """A row for an unknown vertex adds it, but only if all the others are listed. Otherwise it is likely a slip."""
    key, rows = next(((key, rows) for key in _VERTEX_KEYS if (rows := records(text, [key]))), ("", None))
    if rows is None:
        raise CompileError("found no header; start with a line that names the column id, and then attributes", line=1)
    vertices = {vertex.id: vertex for vertex in topology.vertices}
    spelled: dict[str, list[str]] = {}
    for vertex in topology.vertices:
        for spelling in {spelling_key(vertex.id), spelling_key(vertex.label)}:
            spelled.setdefault(spelling, []).append(vertex.id)
    listed: dict[str, Item] = {}
    for line, attributes in rows:
        if not (name := attributes.pop(key)):
            raise CompileError(f"the row has no {key}; each row is one vertex", line=line)
        matches = [name] if name in vertices else spelled.get(spelling_key(name), [name])
        if len(matches) > 1:
            raise CompileError(f"{len(matches)} vertices go by {name!r}; use an id: {matches[:8]}", line=line)
        if matches[0] not in vertices and _FOOTER.fullmatch(name):
            raise CompileError(f"the row {name!r} is no vertex of the graph; remove it", line=line)
        if matches[0] in listed:
            raise CompileError(f"the vertex {name!r} is listed twice", line=line)
        listed[matches[0]] = Item(matches[0], {column: cell for column, cell in attributes.items() if cell}, line)
    stranger = next((vertex for vertex in listed.values() if vertex.id not in vertices), None)
    if stranger and (unlisted := [name for name in vertices if name not in listed]):
        hint = suggestion(stranger.id, [*unlisted, *(vertices[name].label for name in unlisted)])
        hint = hint or "; to add a vertex with no edges, list all the others"
        raise CompileError(f"the graph has no vertex {stranger.id!r}{hint}", line=stranger.line)
    for name, row in listed.items():
        known = vertices.get(name, Item(name, {}))
        vertices[name] = replace(known, attributes={**known.attributes, **row.attributes}, line=None)
    return replace(topology, vertices=list(vertices.values()))


def records(text: str, required: Sequence[str]) -> Records | None:
    """Return the rows below a header that names the `required` columns, or None if there is no such header."""
    head = find_header(text, SEPARATORS, partial(_known_columns, required))
    if head is None or not head.known:
        return None
    header = [fold(cell) for cell in head.header.cells]
    if twice := repeated([column for column in header if column in (*required, *_SINGLE_COLUMNS)]):
        raise CompileError(f"there are two columns named {twice!r}", line=head.header.line)
    return _rows_below(head.header, header, text, head.separator)


def _rows_below(first: Row, header: list[str], text: str, separator: str) -> Records:
    for row in split_rows(text, separator):
        if row.line < first.next_line:
            continue
        check_size(row.line)
        cells = _stripped_cells(row, separator)
        is_comment = any(cells) and cells[0].startswith("#") and not any(cells[1:])
        if not any(cells) or is_comment or [fold(cell) for cell in cells] == header:
            continue
        if any(cells[len(header) :]):
            cause = "the row has more cells than the header; quote a cell that holds a separator"
            raise CompileError(cause, line=row.line)
        yield row.line, _record(header, cells, row.line)


def _record(header: list[str], cells: list[str], line: int) -> dict[str, str]:
    """Return the cells of a row by column. Columns of one name, as a join leaves them, must not disagree."""
    record = dict.fromkeys(header, "")
    for column, cell in zip(header, cells):
        if column and cell and record[column] not in ("", cell):
            raise CompileError(f"there are two columns named {column!r}, which differ; rename one", line=line)
        record[column] = cell or record[column]
    return record


def _known_columns(required: Sequence[str], cells: Sequence[str]) -> KnownColumns:
    names = [fold(cell) for cell in cells]
    if not all(name in names for name in required):
        return {}
    return {names.index(name): lambda cell: Cell.VALUE if cell.strip() else Cell.MISSING for name in required}


def _stripped_cells(row: Row, separator: str) -> list[str]:
    if any("\n" in cell and separator in cell for cell in row.cells):
        raise Malformed("a quoted cell runs on into later rows; close its quote", line=row.line)
    return [cell.strip() for cell in row.cells]
