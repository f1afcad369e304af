"""The shared corpus: real networks beside pyAgrum, published UAI solutions, and cases that other tools get wrong."""

import json
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

import bncompile
from tests.corpus import CORPUS, needs_corpus
from tests.peers import findings, forward_sample, leaves, pyagrum_marginals, to_pyagrum

pytestmark = needs_corpus

TOO_WIDE_FOR_PYAGRUM = ("link", "munin1")


def listed(pattern):
    return pytest.mark.parametrize("path", sorted(CORPUS.glob(pattern)), ids=lambda path: str(path.relative_to(CORPUS)))


@listed("networks/*.bif.gz")
def test_networks(path):
    network = bncompile.read_network(path)
    model = bncompile.compile(network, effort=1)
    world = forward_sample(network, 1)[0]
    evidence = findings(network, world, leaves(network))
    marginals = model.marginals(evidence)
    if path.name.split(".")[0] not in TOO_WIDE_FOR_PYAGRUM:
        for name, expected in pyagrum_marginals(to_pyagrum(network), evidence).items():
            assert_allclose(list(marginals[name].values()), expected, rtol=0, atol=1e-9)
    # A whole world's probability needs no peer, and neither does the ratio that defines a posterior.
    entries = [factor.table[tuple(world[list(factor.scope)])] for factor in network.factors]
    everything = findings(network, world, model.VARIABLES)
    assert model.log_probability(everything) == pytest.approx(np.log(entries).sum(), abs=1e-9)
    name = next(name for name in reversed(everything) if name not in evidence)
    ratio = model.log_probability(evidence | {name: everything[name]}) - model.log_probability(evidence)
    assert marginals[name][everything[name]] == pytest.approx(math.exp(ratio), abs=1e-9)


@listed("formats/uai/*.MAR")
def test_published_uai_solutions(path):
    instance = path.with_suffix("")
    instance = instance if instance.suffix == ".uai" else instance.with_suffix(".uai")
    evidence_file = instance.with_name(instance.name + ".evid")
    result = bncompile.infer(
        instance, evidence=bncompile.read_evidence(evidence_file) if evidence_file.exists() else {}
    )
    published = [float(word) for word in path.read_text().split()[2:]]
    ours = [number for posterior in result.marginals.values() for number in (len(posterior), *posterior.values())]
    assert_allclose(ours, published, atol=1e-5)
    log10 = float(path.with_suffix(".PR").read_text().split()[-1])
    assert result.log_probability / math.log(10) == pytest.approx(log10, rel=1e-5)


@listed("cases/*/case.json")
def test_cases(path):
    case = json.loads(path.read_text(encoding="utf-8"))
    if not case["queries"]:
        for file in path.parent.glob("*.bif"):
            with pytest.raises(bncompile.CompileError, match="row"):
                bncompile.compile(file)
        return
    original = bncompile.compile(
        path.with_name(case["network"]), tunable=[v for q in case["queries"] for v in q.get("do", ())]
    )
    for query in case["queries"]:
        model = original.intervene(query["do"]) if "do" in query else original
        evidence, expect = query["evidence"] | query.get("likelihood", {}), query["expect"]
        if expect.get("impossible"):
            assert model.probability(evidence) == 0
            with pytest.raises(model.ImpossibleEvidence):
                model.marginals(evidence, query["targets"])
        elif query["type"] == "map":
            assignment, log_p = model.map(query["targets"], evidence)
            assert (assignment, math.exp(log_p)) == (
                expect["assignment"],
                pytest.approx(expect["posterior_probability"]),
            )
        else:
            marginals = model.marginals(evidence, query["targets"])
            assert marginals == {name: pytest.approx(p, abs=1e-9) for name, p in expect["posterior"].items()}
            assert model.log_probability(evidence) / math.log(10) == pytest.approx(expect["log10_p_evidence"], abs=1e-9)
