"""Compares a target with the NumPy module, on a model too large to enumerate."""

import numpy as np

import bncompile
from bncompile import Compilation, Options
from tests.targets.harness import BATCH_ONLY, PLATFORMS, built

ROWS = 6


def drawn_cases(model):
    """Return possible cases as columns. The first has no findings, and the last has one for every variable."""
    rng = np.random.default_rng(0)
    shares = np.linspace(0, 1, ROWS) ** 2
    worlds = model.sample(ROWS, seed=0)
    return {name: np.where(rng.random(ROWS) < shares, column, None).tolist() for name, column in worlds.items()}


def largest_difference(target, source, options, folder):
    """Return how far a target's posteriors lie from NumPy's, or its ln P(e) relative to its size."""
    reference = bncompile.compile(source, **options)
    cases, names = drawn_cases(reference), list(reference.compiled.targets)
    scores, posteriors = reference.score_samples(cases), reference.predict_proba(cases, names)
    with built(target, Compilation(source, Options(**options), PLATFORMS[target]), folder) as model:
        differences = [(model.score_samples(cases) - scores) / np.maximum(abs(scores), 1)]
        own = [name for name in names if name in reference.VARIABLES]
        answers = model.predict_proba(cases) | model.predict_proba(cases, [name for name in names if name not in own])
        differences += [answers[name] - posteriors[name] for name in names]
        if target not in BATCH_ONLY:
            # Likelihoods this small send the case through the logarithms.
            faint = {name: dict.fromkeys(reference.VARIABLES[name], 1e-150) for name in list(cases)[:2]}
            for evidence in {name: column[2] for name, column in cases.items()}, faint:
                marginals, expected = model.marginals(evidence), reference.marginals(evidence)
                differences += [[marginals[name][state] - p for state, p in expected[name].items()] for name in own]
    return np.abs(np.concatenate([np.ravel(difference) for difference in differences])).max()
