"""The most probable states of some variables together: the MPE, marginal MAP, and their runners-up."""

import math
import operator
from collections.abc import Iterable

import numpy as np

from ..cases import Batch, Case
from ..engine import Engine, Names
from ..errors import InputError
from ..underflow import TRUSTED_POSTERIOR
from .joint import FEW_CELLS, is_affordable, shape_of, varying, varying_joint
from .marginals import log_total
from .search import search_map
from .worlds import heaviest_worlds

Assignment = tuple[dict[str, str], float]
"""A state for each variable, and the log of their posterior."""
Explanations = list[Assignment]

_SMALL_SECONDS = 0.005
"""A way that takes less time than this is taken without trying the search."""
_SEARCH_SHARE, _LONGEST_SEARCH = 0.25, 5.0
"""The search gets this share of the time that the other way takes, and so many seconds at most."""


def most_probable(engine: Engine, names: Names, case: Case, count: int = 1) -> Explanations:
    """Take a maximising pass where a circuit allows it, or else the joint. If that would be slow, search first.

    There are `count` assignments, the likeliest first, or fewer if no more are possible.
    """
    if not names and not engine.compiled.variables:
        raise InputError("every network variable was compiled out; add them to --targets")
    if operator.index(count) < 1:
        raise InputError(f"ask for at least one explanation, not {count}")
    variant = _maximising_variant(engine, names, case)
    is_mpe = variant is not None and not engine.compiled.variants[variant].maximised
    if not is_mpe and len(set(names)) == len(names) > 1:
        seconds = _seconds_without_search(engine, names, case, variant)
        limit = min(_SEARCH_SHARE * seconds, _LONGEST_SEARCH)
        if seconds > _SMALL_SECONDS and (found := searched(engine, names, case, limit, count)):
            return found
    if variant is None:
        return _modes_of_joint(engine, names, case, count)
    if (log_evidence := log_total(engine, case)) == -math.inf:
        raise engine.impossible(case)
    states, assignments = engine.encoder.states, []
    for log_weight, positions in heaviest_worlds(engine, variant, case, count):
        world = dict(zip(states, positions))
        assignments.append(({name: states[name][world[name]] for name in names}, min(log_weight - log_evidence, 0.0)))
    return assignments


def searched(engine: Engine, names: Names, case: Case, seconds: float, count: int = 1) -> Explanations | None:
    """Return the answer by branch and bound, if that finds it in about so many seconds."""
    found = search_map(engine, names, case, seconds, count)
    return None if found is None else [(_named(engine, names, positions), log) for positions, log in found]


def _named(engine: Engine, names: Names, positions: Iterable[int]) -> dict[str, str]:
    return {name: engine.encoder.states[name][position] for name, position in zip(names, positions)}


def _seconds_without_search(engine: Engine, names: Names, case: Case, variant: int | None) -> float:
    costs, variants, shape = engine.backend.costs, engine.compiled.variants, shape_of(engine, names)
    if variant is not None:
        return costs.seconds(variants[variant].circuit)
    if math.prod(shape) <= FEW_CELLS:
        return 0
    if not is_affordable(engine, names, case):
        return math.inf
    return math.prod(shape) / max(shape) * costs.seconds(variants[engine.variant(names, case.queries)].circuit) / 4


def _modes_of_joint(engine: Engine, names: Names, case: Case, count: int) -> Explanations:
    compiled = engine.compiled
    if not is_affordable(engine, names, case):
        listed = "all" if len(names) == len(compiled.variables) and not compiled.pruned else ",".join(names)
        advice = "queries get none, so ask map() for fewer" if case.queries else f"compile with --map {listed}"
        raise InputError(
            f"no states of these {len(names)} variables stand out, so maximising over them while summing out "
            f"others needs its own plan: {advice}"
        )
    table, axes = varying_joint(engine, names, case), varying(engine, names)
    posteriors, count = table.ravel(), min(count, table.size)

    def assignment(cell: int) -> dict[str, str]:
        positions = dict(zip(axes, np.unravel_index(cell, table.shape)))
        return {name: engine.encoder.states[name][positions.get(name, 0)] for name in names}

    if count == 1:  # The mode is never too small to trust, so most calls need none of the sorting below.
        mode = int(posteriors.argmax())
        return [(assignment(mode), math.log(posteriors.item(mode)))]
    least = np.partition(posteriors, -count)[-count]
    cells = np.flatnonzero(posteriors >= (least if least >= TRUSTED_POSTERIOR else 0))
    logs = np.log(np.maximum(posteriors[cells], TRUSTED_POSTERIOR))
    if (is_tiny := posteriors[cells] < TRUSTED_POSTERIOR).any():
        columns = [engine.encoder.indicators[name] for name in axes]
        batch = Batch(case, columns, np.array(np.unravel_index(cells[is_tiny], table.shape)))
        log_weights, _ = engine.evaluator(engine.variant(names, case.queries)).answer_batch(batch)
        logs[is_tiny] = log_weights - log_total(engine, case)
    best = [i for i in np.argsort(-logs, kind="stable")[:count].tolist() if logs[i] > -math.inf]
    return [(assignment(cells.item(i)), logs.item(i)) for i in best]


def _maximising_variant(engine: Engine, names: Names, case: Case) -> int | None:
    """Return a circuit that leaves nothing to sum out, or one that was planned for just these variables."""
    variants, variables = engine.compiled.variants, engine.compiled.variables
    plain = engine.variant(names, case.queries)
    if variants[plain].complete and len(names) + len(case.names) >= len(variables):
        rest = variables.keys() - set(names)
        if not rest or rest <= engine.settled(case):
            return plain
    planned = (i for i, variant in enumerate(variants) if variant.maximised and {*variant.maximised} == {*names})
    return None if case.queries else next(planned, None)
