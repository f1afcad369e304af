"""The joint posterior of several variables, from one case for each configuration of all but one of them."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..backends.retry import Evaluator
from ..cases import Batch, Case
from ..circuit import Floats, Ints
from ..engine import Engine, Names
from ..errors import InputError

MAX_JOINT = 1 << 24
"""The most cells in a joint table."""
MAX_JOINT_TERMS = 1 << 36
"""The most terms to evaluate for one joint table. That is some minutes of work."""
_MAX_JOINT_AXES = 64
"""NumPy allows an array no more."""
FEW_CELLS = 128
"""No back end runs more cases than this without the set-up of a batch."""


class Split(NamedTuple):
    """A case, taken apart by the configurations of some variables."""

    log_weight: float
    """The log of the total over these configurations, short of a scale that is the same for all."""
    shares: Floats
    """Each configuration's part of that total."""
    posteriors: Floats
    """Those of other variables given each configuration, with the shape (states, configurations)."""


def joint_table(engine: Engine, names: Names, case: Case) -> Floats:
    """Return the joint posterior, with an axis for each variable."""
    table = varying_joint(engine, names, case)
    if len(names) > _MAX_JOINT_AXES:
        raise InputError(f"an array has at most {_MAX_JOINT_AXES} axes, so leave out the variables that have one state")
    return table.reshape(shape_of(engine, names))


def varying(engine: Engine, names: Names) -> Names:
    """Return the variables that have more than one state, or else the first. The others would only add axes."""
    states = engine.encoder.states
    return tuple([name for name in names if len(states[name]) > 1]) or names[:1]


@np.errstate(under="ignore")
def varying_joint(engine: Engine, names: Names, case: Case) -> Floats:
    """Return the joint posterior, with an axis for each of the variables that are `varying`."""
    if len(set(names)) < len(names):
        raise InputError(f"{max(names, key=names.count)!r} is asked for twice")
    if not names:
        raise InputError("name at least one variable")
    names = varying(engine, names)
    shape = shape_of(engine, names)
    cells = math.prod(shape)
    if engine.shortcut and cells <= MAX_JOINT:
        # Otherwise it takes a batch, in which a row costs about a third of a pass.
        weights = engine.shortcut(names, case, 1 + cells / max(shape) / 3)
        if weights is not None:
            return weights / float(weights.sum())
    if cells <= FEW_CELLS:
        totals = _few_outputs(engine, engine.evaluator(engine.variant(names, case.queries)), names, case)
        if totals is not None:
            return totals.reshape(shape) / math.fsum(totals[0].tolist())
    if not is_affordable(engine, names, case):
        count = f"{cells:,}" if cells < 10**15 else f"about 1e{math.log10(cells):.0f}"
        raise InputError(
            f"the joint of these {len(names)} variables has {count} cells, which is too many; "
            "ask for fewer, or use marginals or sample"
        )
    largest = shape.index(max(shape))
    parts = split_case(engine, names[:largest] + names[largest + 1 :], names[largest : largest + 1], case)
    if parts.log_weight == -math.inf:
        raise engine.impossible(case)
    table = (parts.shares * parts.posteriors).T.reshape(*shape[:largest], *shape[largest + 1 :], shape[largest])
    return np.moveaxis(table, -1, largest)


def split_case(engine: Engine, fixed: Names, asked: Names, case: Case, positions: Ints | None = None) -> Split:
    """Take a case apart by configurations of the `fixed` variables, by default all, and answer for those `asked`."""
    evaluator = engine.evaluator(engine.variant(fixed + asked, case.queries), asked)
    if positions is None and fixed and (outputs := _few_outputs(engine, evaluator, fixed, case)) is not None:
        weights, totals = outputs[evaluator.runner.weights], outputs[evaluator.runner.totals]
        total = float(outputs[0].sum())
        return Split(
            math.log(total) + evaluator.log_scale, outputs[0] / total, weights / np.where(totals > 0, totals, 1)
        )
    positions = _configurations(shape_of(engine, fixed)) if positions is None else positions
    columns = [engine.encoder.indicators[name] for name in fixed]
    log_totals, posteriors = evaluator.answer_batch(Batch(case, columns, positions))
    posteriors[:, log_totals == -math.inf] = 0
    return weighed(log_totals, posteriors)


def weighed(log_weights: Floats, posteriors: Floats) -> Split:
    """Return the split whose configurations have these weights."""
    peak = float(log_weights.max())
    if peak == -math.inf:
        return Split(peak, np.zeros(len(log_weights)), posteriors)
    shares = np.exp(log_weights - peak)
    return Split(peak + math.log(shares.sum()), shares / shares.sum(), posteriors)


def shape_of(engine: Engine, names: Names) -> tuple[int, ...]:
    return tuple([len(engine.encoder.states[name]) for name in names])


def is_affordable(engine: Engine, names: Names, case: Case) -> bool:
    """Return whether the joint of some variables is within the limits."""
    shape = shape_of(engine, names)
    rows = math.prod(shape) // max(shape, default=1)
    if math.prod(shape) > MAX_JOINT or rows <= FEW_CELLS:
        return math.prod(shape) <= MAX_JOINT
    circuit = engine.compiled.variants[engine.variant(names, case.queries)].circuit
    return rows * circuit.terms * circuit.pieces <= MAX_JOINT_TERMS


def _configurations(shape: tuple[int, ...]) -> Ints:
    """Return state positions, with a row for each variable and a column for each configuration."""
    return np.indices(shape, np.min_scalar_type(-max(shape, default=1))).reshape(len(shape), math.prod(shape))


@lru_cache(256)
def _masks(shape: tuple[int, ...]) -> list[Floats]:
    """Return, for each variable, its indicators under every configuration."""
    return [np.eye(size)[:, positions] for size, positions in zip(shape, _configurations(shape))]


def _few_outputs(engine: Engine, evaluator: Evaluator, fixed: Names, case: Case) -> Floats | None:
    """Return the outputs under each configuration, if there are only a few and plain doubles will do."""
    shape = shape_of(engine, fixed)
    if math.prod(shape) > evaluator.runner.few_cases:
        return None
    weights = case.weights[:, None].repeat(math.prod(shape), 1)
    for name, mask in zip(fixed, _masks(shape)):
        weights[engine.encoder.spans[name]] *= mask
    return evaluator.split_case(case, weights)
