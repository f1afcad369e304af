"""How much observing each variable would tell about some targets: their mutual information, in bits."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..cases import Case
from ..circuit import Floats, boundaries
from ..engine import Engine, Names
from ..errors import InputError
from .joint import Split, is_affordable, shape_of, split_case, varying, weighed

_CHUNK_CELLS = 1 << 17
"""The most posteriors to hold at a time."""


@np.errstate(under="ignore")
def ranked_information(
    engine: Engine, targets: Names, case: Case, among: Names | None, costs: Mapping[Any, Any]
) -> dict[str, float]:
    """Return what each candidate that the case leaves open tells about the targets together, per cost, best first.

    The candidates are those `among`, or else all other network variables.
    """
    if not targets:
        raise InputError("name at least one variable to learn about")
    prices, settled = _checked_costs(engine, costs), engine.settled(case)
    variables = tuple(engine.compiled.variables)
    offered = [name for name in variables if name not in targets] if among is None else dict.fromkeys(among)
    candidates = tuple(name for name in offered if name not in settled)
    fixed = varying(engine, tuple(name for name in dict.fromkeys(targets) if name not in settled))
    configurations = math.prod(shape_of(engine, fixed))
    # Information is symmetric, and it takes a case for each configuration of whichever side is fixed.
    if len(fixed) == 1 and len(candidates) < configurations and 0 < sum(shape_of(engine, candidates)) < configurations:
        bits = {name: _information(engine, (name,), fixed, case)[fixed[0]] for name in candidates}
    elif len(fixed) < 2 or is_affordable(engine, fixed, case):
        # All variables are asked for, so that calls with other candidates share one prepared circuit.
        queries = tuple(name for name in candidates if name not in engine.compiled.variables)
        bits = _information(engine, fixed, variables + queries if candidates else (), case)
    else:
        raise InputError(f"these {len(fixed)} variables have too many states together; rank for fewer at a time")
    worth = {name: bits[name] / prices.get(name, 1) for name in candidates}
    return {name: worth[name] for name in sorted(worth, key=worth.__getitem__, reverse=True)}


def _checked_costs(engine: Engine, costs: Mapping[Any, Any]) -> dict[str, float]:
    prices = {}
    for name, cost in engine.encoder.vocabulary.by_name(dict(costs)).items():
        try:
            prices[name] = float(cost)
        except (TypeError, ValueError, OverflowError):
            prices[name] = math.nan
        if not 0 < prices[name] < math.inf:
            raise InputError(f"the cost of {name!r} must be a finite number above zero, not {cost!r:.50}")
    return prices


def _information(engine: Engine, fixed: Names, asked: Names, case: Case) -> dict[str, float]:
    """Take the configurations of `fixed` in chunks. By the chain rule, the information within and between adds up."""
    sizes, shape = shape_of(engine, asked), shape_of(engine, fixed)
    count, step = math.prod(shape), max(_CHUNK_CELLS // (sum(sizes) + 1), 2)

    def chunk(start: int) -> Split:
        if count <= step:
            return split_case(engine, fixed, asked, case)
        cells = np.arange(start, min(start + step, count))
        return split_case(engine, fixed, asked, case, np.array(np.unravel_index(cells, shape)))

    so_far = chunk(0)
    bits = _state_bits(so_far)
    for part in map(chunk, range(step, count, step)):
        marginals = [side.posteriors @ side.shares for side in (so_far, part)]
        so_far = weighed(np.array([so_far.log_weight, part.log_weight]), np.stack(marginals, 1))
        bits = so_far.shares[0] * bits + so_far.shares[1] * _state_bits(part) + _state_bits(so_far)
    if so_far.log_weight == -math.inf:
        raise engine.impossible(case)
    totals = np.maximum(np.add.reduceat(bits, boundaries(list(sizes))[:-1]), 0).tolist() if asked else []
    return dict(zip(asked, totals))


def _state_bits(split: Split) -> Floats:
    """Return each asked state's term of the information. Logarithms are subtracted, since a ratio could overflow."""
    tiny = np.finfo(float).tiny
    marginal = split.posteriors @ split.shares
    log_ratios = np.log2(np.maximum(split.posteriors, tiny)) - np.log2(np.maximum(marginal, tiny))[:, None]
    bits: Floats = (split.posteriors * log_ratios) @ split.shares
    return bits
