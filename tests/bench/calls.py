"""How many times faster than pyAgrum each call is: `python -m tests.bench.calls [NETWORK ...]`.

Both sides reuse their engine, and get new evidence on every call. pyAgrum uses LazyPropagation, which prunes the
network to each question. A ratio with > in front is a lower bound.
"""

import sys
from contextlib import suppress

import numpy as np
import pandas as pd
import pyagrum

import bncompile
from tests import networks
from tests.bench import timing
from tests.bench.timing import header, leaf_cases, race, row, seconds
from tests.peers import findings, forward_sample, leaves, to_pyagrum

SAMPLES = 10_000


UNTUNED = {
    "noisy-OR": lambda: networks.diagnosis(60, 200, 6),
    "HMM": lambda: networks.hidden_markov(100, 8),
}


class Contest:
    def __init__(self, net):
        self.net, self.model, self.peer = net, bncompile.compile(net), to_pyagrum(net)
        self.names, self.rng = list(net.positions), np.random.default_rng(0)
        self.leaves = leaf_cases(net)
        self.few = []
        for world in forward_sample(net, 32):
            chosen = self.rng.permutation(self.names)[:6].tolist()
            self.few.append((chosen[:3], findings(net, world, chosen[3:])))

    def result(self, call):
        try:
            return getattr(self, call)()
        except pyagrum.GumException:
            return "pyAgrum fails"

    def engine(self):
        return pyagrum.LazyPropagation(self.peer)

    def ratio(self, ours, theirs, arguments):
        """Where questions differ in difficulty, a call is one round of them all."""
        times = race({f: (lambda _, f=f: [f(a) for a in arguments], [None]) for f in (ours, theirs)}, 2, 0.05)
        return times[theirs] / times[ours]

    def all_marginals(self, engine, evidence):
        engine.setEvidence(evidence)
        engine.makeInference()
        return [engine.posterior(name) for name in self.names]

    def posterior(self):
        engine = self.engine()

        def theirs(question):
            engine.setTargets({question[0][0]})
            engine.setEvidence(question[1])
            return engine.posterior(question[0][0])

        return self.ratio(lambda q: self.model.posterior(q[0][0], q[1]), theirs, self.few)

    def probability(self):
        engine = self.engine()

        def theirs(evidence):
            engine.setEvidence(evidence)
            return engine.evidenceProbability()

        return min(self.ratio(self.model.probability, theirs, e) for e in ([q[1] for q in self.few], self.leaves[:2]))

    def likelihoods(self, scale):
        states, engine = self.model.VARIABLES, self.engine()
        cases = [{v: {s: self.rng.uniform(0.1, 1) for s in states[v]} for v in leaves(self.net)} for _ in range(2)]
        scaled = [{v: {s: w * scale for s, w in weights.items()} for v, weights in case.items()} for case in cases]
        lists = [{v: list(weights.values()) for v, weights in case.items()} for case in cases]
        return self.ratio(
            lambda i: self.model.marginals(scaled[i]), lambda i: self.all_marginals(engine, lists[i]), (0, 1)
        )

    def soft(self):
        return self.likelihoods(1)

    def underflow(self):
        """Ours reruns in logarithms. pyAgrum cannot, so it gets the same likelihoods unscaled."""
        return self.likelihoods(1e-250)

    def frame(self):
        rows = [findings(self.net, world, leaves(self.net)) for world in forward_sample(self.net, 256)]
        rows = [{name: state for name, state in case.items() if self.rng.random() > 0.2} for case in rows]
        engine, ours = self.engine(), seconds(self.model.predict_proba, [pd.DataFrame(rows)]) / len(rows)
        return seconds(lambda case: self.all_marginals(engine, case), rows) / ours

    def joint(self, ours=None, finish=lambda table: table):
        engine = self.engine()

        def theirs(question):
            engine.eraseAllTargets()
            engine.setEvidence(question[1])
            engine.addJointTarget(set(question[0]))
            return finish(engine.jointPosterior(set(question[0])))

        return self.ratio(lambda q: (ours or self.model.joint)(*q), theirs, self.few[:8])

    def map(self):
        return self.joint(self.model.map, lambda table: table.argmax())

    def mpe(self):
        """pyAgrum's MPE fails on a used engine, so it gets a new one. It also fails on many networks."""

        def theirs(evidence):
            engine = self.engine()
            engine.setEvidence(evidence)
            return engine.mpeLog2Posterior()

        return self.ratio(self.model.mpe, theirs, self.leaves[:2])

    def rank(self):
        """pyAgrum is timed on a few of the variables, since it needs an inference for each."""
        (target, *_), evidence = self.few[0]
        others, engine = [name for name in self.names if name != target and name not in evidence], self.engine()

        def theirs(other):
            engine.eraseAllTargets()
            engine.setEvidence(evidence)
            engine.addJointTarget({target, other})
            return engine.jointPosterior({target, other}).entropy()

        some = self.rng.permutation(others)[:8].tolist()
        each = seconds(lambda _: [theirs(other) for other in some], [None], 0.2) / len(some)
        return each * len(others) / seconds(lambda e: self.model.rank_observations(target, e), [evidence])

    def sample(self):
        generator = pyagrum.BNDatabaseGenerator(self.peer)

        def theirs(count):
            generator.drawSamples(count)
            return generator.to_pandas(with_labels=True)

        return self.ratio(self.model.sample, theirs, [SAMPLES])

    def rare(self):
        """Findings are added until their probability is under 1e-4. pyAgrum rejects samples, for five seconds."""
        evidence, instance = {}, pyagrum.Instantiation()
        for name in reversed(self.names):
            posterior = self.model.posterior(name, evidence)
            evidence[name] = min((state for state, p in posterior.items() if p > 1e-3), key=posterior.get)
            instance.add(self.peer.variable(name))
            instance.chgVal(name, self.model.VARIABLES[name].index(evidence[name]))
            if self.model.probability(evidence) < 1e-4:
                break
        generator = pyagrum.BNDatabaseGenerator(self.peer)
        with suppress(pyagrum.GumException):
            generator.drawSamples(SAMPLES, instance, 5)
        ratio = (
            5
            / max(generator.samplesNbRows(), 1)
            * SAMPLES
            / seconds(lambda e: self.model.sample(SAMPLES, e), [evidence])
        )
        return ratio if generator.samplesNbRows() else f">{timing.figure(ratio)}"

    def intervene(self):
        """A new do() and all marginals under it. pyAgrum gets a new table and a new engine."""
        name = next(name for name in self.names[len(self.names) // 2 :] + self.names if name not in self.leaves[0])
        model, peer = bncompile.compile(self.net, tunable=[name]), pyagrum.BayesNet(self.peer)
        states = model.VARIABLES[name]

        def theirs(state):
            table = peer.cpt(name)
            table.fillWith([float(other == state) for other in states] * (table.domainSize() // len(states)))
            return self.all_marginals(pyagrum.LazyPropagation(peer), {})

        return self.ratio(lambda state: model.intervene({name: state}).marginals(), theirs, states[:2])


CALLS = [
    "posterior",
    "probability",
    "soft",
    "underflow",
    "frame",
    "joint",
    "map",
    "mpe",
    "rank",
    "sample",
    "rare",
    "intervene",
]

if __name__ == "__main__":
    calls = [word for word in sys.argv[1:] if word in CALLS] or CALLS
    chosen = [word for word in sys.argv[1:] if word not in CALLS]
    header("network", *calls)
    for title in chosen or ["asia", "alarm", "insurance", "pathfinder", "andes", "pigs", *UNTUNED, "munin2"]:
        contest = Contest(UNTUNED[title]() if title in UNTUNED else timing.network(title))
        row(title, *map(contest.result, calls))
