"""Questions about several variables at once: their joint, its mode, and what one tells of another."""

import math

import numpy as np

from .circuit import Floats
from .engine import Engine, Names
from .evidence import Batch, Case, ImpossibleEvidence

MAX_JOINT = 1 << 24
"""Cells in a joint table."""
MAX_JOINT_TERMS = 1 << 36
"""Terms to evaluate for one joint table: some minutes of work."""

Assignment = tuple[dict[str, str], float]


def joint_table(engine: Engine, names: Names, case: Case) -> Floats:
    if len(set(names)) < len(names):
        raise ValueError(f"{max(names, key=names.count)!r} is asked for twice")
    if not names:
        raise ValueError("name at least one variable")
    shape = [len(engine.encoder.states[name]) for name in names]
    shortcut = engine.shortcut if math.prod(shape) <= MAX_JOINT else None
    if shortcut and (weights := shortcut.weights(names, case, math.prod(shape) / max(shape))) is not None:
        return weights / float(weights.sum())
    if not _is_affordable(engine, names, case):
        raise ValueError(
            f"the joint of these {len(names)} variables has {math.prod(shape):.3g} cells, which is too many; "
            "ask for fewer, or use marginals or sample"
        )
    last = shape.index(max(shape))
    shares, posteriors = _split(engine, names[:last] + names[last + 1 :], names[last : last + 1], case)
    table = (shares * posteriors).T.reshape(*shape[:last], *shape[last + 1 :], shape[last])
    return np.moveaxis(table, -1, last)


def most_probable(engine: Engine, names: Names, case: Case) -> Assignment:
    """Marginal MAP: by one maximising pass where a circuit allows it, and otherwise from the joint."""
    states, compiled = engine.encoder.states, engine.compiled
    variant = engine.variant(names, case.queries)
    if not (compiled.variants[variant].complete and _leaves_nothing_to_sum(engine, names, case)):
        declared = (i for i, v in enumerate(compiled.variants) if v.maximised and {*v.maximised} == {*names})
        variant = -1 if case.queries else next(declared, -1)
    if variant >= 0:
        positions, log_weight = engine.descent(variant).likeliest(case)
        chosen = dict(zip(states, positions))
        return {name: states[name][chosen[name]] for name in names}, min(log_weight - engine.log_total(case), 0.0)
    if not _is_affordable(engine, names, case):
        listed = ",".join(names) if len(names) <= 40 else "A,B,..."
        raise ValueError(
            f"maximising over these {len(names)} variables while summing out others needs a plan of its own: "
            + ("none exists for queries, so ask for fewer or all" if case.queries else f"compile with --map {listed}")
        )
    table = joint_table(engine, names, case)
    cell = np.unravel_index(table.argmax(), table.shape)
    return {name: states[name][position] for name, position in zip(names, cell)}, math.log(table[cell])


def information(engine: Engine, target: str, case: Case) -> dict[str, float]:
    """The mutual information of the target and each variable that the case leaves open, in bits."""
    others = tuple(engine.compiled.variables)
    shares, posteriors = _split(engine, (target,), others, case)
    marginal = (posteriors @ shares)[:, None]
    with np.errstate(divide="ignore", invalid="ignore"):
        bits = np.where(posteriors * shares > 0, posteriors * np.log2(posteriors / marginal), 0) @ shares
    starts = [engine.encoder.span(name).start for name in others]
    totals = np.maximum(np.add.reduceat(bits, starts), 0).tolist() if others else []
    settled = _settled(engine, case) | {target}
    return dict(sorted(((n, t) for n, t in zip(others, totals) if n not in settled), key=lambda item: -item[1]))


def _split(engine: Engine, fixed: Names, asked: Names, case: Case) -> tuple[Floats, Floats]:
    """A row of a batch for each configuration of `fixed`: its posterior, and those of `asked` given it."""
    columns = [engine.encoder.indicators[name] for name in fixed]
    shape = [len(column) for column in columns]
    positions = np.indices(shape, np.min_scalar_type(-max(shape, default=1))).reshape(len(shape), math.prod(shape))
    evaluator = engine.route(engine.variant(fixed + asked, case.queries), asked).evaluator
    log_total, posteriors = evaluator.many(Batch(case, columns, positions))
    if log_total.max() == -math.inf:
        raise ImpossibleEvidence
    posteriors[:, log_total == -math.inf] = 0
    shares = np.exp(log_total - log_total.max())
    return shares / shares.sum(), posteriors


def _is_affordable(engine: Engine, names: Names, case: Case) -> bool:
    shape = [len(engine.encoder.states[name]) for name in names]
    circuit = engine.compiled.variants[engine.variant(names, case.queries)].circuit
    rows = math.prod(shape) // max(shape, default=1)
    return math.prod(shape) <= MAX_JOINT and (rows <= 64 or rows * circuit.terms * circuit.pieces <= MAX_JOINT_TERMS)


def _settled(engine: Engine, case: Case) -> set[str]:
    """The variables of which the case allows only one state."""
    names = list(engine.encoder.states)
    allowed = np.add.reduceat(case.weights > 0, [engine.encoder.span(name).start for name in names], dtype=int)
    return {names[i] for i in np.flatnonzero(allowed <= 1).tolist()}


def _leaves_nothing_to_sum(engine: Engine, names: Names, case: Case) -> bool:
    rest = engine.compiled.variables.keys() - set(names)
    return not rest or rest <= _settled(engine, case)
