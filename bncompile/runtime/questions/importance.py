"""How much each component matters to a top event: Birnbaum's and Fussell and Vesely's measures, RAW and RRW.

One pass with the top event and one without it give the weights of every component's states on both sides. No
probability is found as one minus another, so rare events keep their precision.
"""

import math

import numpy as np

from ..cases import Case
from ..circuit import Floats
from ..engine import Engine, Names
from ..errors import InputError

Importances = dict[str, dict[str, float]]
_ROUNDING = 1e-13
"""Two probabilities that differ by a smaller share than this differ only by rounding."""


def importances(engine: Engine, top: str, position: int, case: Case) -> Importances:
    """Return the measures of each component that the case leaves open, the greatest Fussell-Vesely first."""
    names = _components(engine)
    if not set(names) - {top}:
        raise InputError("importance ranks variables with two states, and this model has none; see --targets")
    evaluator = engine.evaluator(engine.variant([top], case.queries), names)
    sides = [evaluator.answer_case(side) for side in engine.sides(case, top, position)]
    log_weights = np.array([log_weight for log_weight, _ in sides])
    if log_weights.max() == -math.inf:
        raise engine.impossible(case)
    if log_weights[0] == -math.inf:
        raise InputError(f"{top} = {engine.encoder.states[top][position]} cannot happen, so nothing matters to it")
    # The axes are the side, the component, and its state with the failed one first.
    posteriors = np.nan_to_num(np.array([values for _, values in sides])).reshape(2, -1, 2)
    posteriors = np.where(failed_positions(engine, names)[:, None], posteriors[..., ::-1], posteriors)
    with np.errstate(all="ignore"):
        measures = _measures(np.exp(log_weights - np.logaddexp(*log_weights)), posteriors)
    is_open = (posteriors.sum(0) > 0).all(1)
    order = np.lexsort((-_coarse(measures["birnbaum"]), -_coarse(measures["fussell_vesely"])))
    rows = np.array(list(measures.values())).T.tolist()
    return {names[i]: dict(zip(measures, rows[i])) for i in order[is_open[order]].tolist() if names[i] != top}


def _coarse(values: Floats) -> Floats:
    """Return values of any size to about seven digits, so that those which differ only by rounding are tied."""
    mantissas, exponents = np.frexp(values)
    rounded: Floats = np.ldexp(mantissas.astype(np.float32).astype(float), exponents)
    return rounded


def failed_positions(engine: Engine, names: Names) -> Floats:
    """Return where the failed state of each variable is. Unless the model says, it is the less likely beforehand."""
    states, failures = engine.encoder.states, engine.compiled.failures
    known = failures.failed if failures else {}
    positions = np.array([states[name].index(known[name]) if name in known else math.nan for name in names])
    if np.isnan(positions).any():
        priors = np.reshape(engine.evaluator(0, names).answer_case(engine.encoder.case(None))[1], (-1, 2))
        return np.where(np.isnan(positions), priors[:, 1] <= priors[:, 0] * (1 + _ROUNDING), positions)
    return positions


def _components(engine: Engine) -> Names:
    """Return those of a fault tree or a topology, and in any other network every variable with two states."""
    failures = engine.compiled.failures
    if failures is not None and failures.failed:
        return tuple(name for name in failures.failed if failures.events.get(name, name) == name)
    return tuple(name for name, states in engine.compiled.variables.items() if len(states) == 2)


def _measures(shares: Floats, posteriors: Floats) -> dict[str, Floats]:
    """`shares` are the probabilities with and without the top event, and `posteriors` are those given each."""
    marginals = shares[0] * posteriors[0] + shares[1] * posteriors[1]
    # These are P(side | state) / P(side), which stay in range even if the top event is too rare for a double.
    ratios = posteriors / marginals
    rarer = int(shares.argmin()) if shares[1] else 1
    if_failed, if_working = ratios[rarer].T
    rise = np.where(abs(if_failed - if_working) > _ROUNDING * if_failed, if_failed - if_working, 0.0)
    if rarer:  # The top event gains what its complement loses, and the rarer side shows that more precisely.
        rise = 0.0 - rise * shares[1] / shares[0]
    return {
        "birnbaum": rise * shares[0],
        "fussell_vesely": rise * marginals[:, 0],
        "raw": ratios[0, :, 0],
        "rrw": 1 / ratios[0, :, 1],
    }
