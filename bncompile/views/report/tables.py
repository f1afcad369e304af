"""Gathers the network's tables for the page, each with its kind, which decides how it is captioned."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bncompile.ir import Factor, Gate, Network, NoisyMax, Scope
from bncompile.runtime.circuit import Floats
from bncompile.views.inspection import Inspection

Table = dict[str, Any]

MAX_CELLS = 4000
"""The most cells of one table on the page. A larger table shows only its first rows."""


def tables_data(inspection: Inspection) -> list[Table]:
    """Return the tables. Each is shown with the items that are its `owners`."""
    network, shown = inspection.network, set(inspection.shown)
    if not network.directed:
        factors = (factor for factor in network.factors if factor.scope and shown.issuperset(factor.scope))
        return [_table("potential", _ids(f.scope), f.scope, f.table) for f in factors if isinstance(f, Factor)]
    tables = [table for v in inspection.shown if v not in network.decisions for table in _own_tables(network, v)]
    utilities = enumerate(network.utilities)
    return tables + [_table("utility", [f"u{i}"], utility.scope, utility.table) for i, utility in utilities]


def _own_tables(network: Network, v: int) -> Iterator[Table]:
    """A noisy-MAX shows its parts, since its full table may be enormous. A gate has its formula instead."""
    factor, owners = network.factors[v], _ids((v,))
    if isinstance(factor, NoisyMax):
        for parent, effect in zip(factor.scope, factor.effects):
            yield _table("effect", owners, (parent, v), effect)
        yield _table("leak", owners, (v,), factor.leak)
    elif not isinstance(factor, Gate):
        yield _table("conditional" if network.normalised else "weights", owners, factor.scope, factor.table)


def _table(kind: str, owners: list[str], scope: Scope, entries: Floats) -> Table:
    """The rest of a row tells how far a probability is from one, so six digits are enough for those."""
    rows = np.reshape(entries, (-1, entries.shape[-1] if scope else 1))
    kept = rows[: max(MAX_CELLS // rows.shape[1], 1)].tolist()
    digits = 6 if kind in ("conditional", "effect", "leak") else 12
    cells = [[float(f"{entry:.{digits}g}") for entry in row] for row in kept]
    return {"kind": kind, "owners": owners, "scope": _ids(scope), "rows": cells, "count": len(rows)}


def _ids(scope: Scope) -> list[str]:
    return [f"v{v}" for v in scope]
