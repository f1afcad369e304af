"""`.ac` and `.lmap`, read back by an evaluator written here and by compiled-knowledge."""

import math
from fractions import Fraction
from urllib.parse import unquote

import pytest

import bncompile
from bncompile.ir import Network
from tests.circuits.subjects import QUERY, likelihoods, markov_network, same_mask, weighted_joint, wide_network
from tests.networks import random_network


def evaluate(path, evidence, number=float):
    weights = {}
    for line in path.with_suffix(".lmap").read_text("utf-8").splitlines():
        match line.split("$"):
            case ["cc", "I", literal, _, "+", name, position]:
                weights[literal] = number(list(evidence[unquote(name)].values())[int(position)])
            case ["cc", "C", literal, weight, "I", ""]:
                weights[literal] = number(weight)
    (word, *counts), *lines = map(str.split, path.read_text().splitlines())
    values, edges = [], 0
    for kind, first, *rest in lines:
        operands = [values[int(i)] for i in rest]
        assert kind == "l" or int(first) == len(operands)
        values.append(weights[first] if kind == "l" else {"+": sum, "*": math.prod}[kind](operands))
        edges += len(operands)
    assert (word, *map(int, counts)) == ("nnf", len(values), edges, len(weights) // 2)
    return values[-1]


NETWORKS = [*(random_network(seed, zeros=0.2 * seed) for seed in range(4)), markov_network(1)]


@pytest.mark.parametrize("options", [{}, {"planner": "pearl"}], ids=str)
@pytest.mark.parametrize("network", NETWORKS)
def test_files_hold_the_network_polynomial(network, options, tmp_path):
    assert bncompile.write(network, tmp_path / "m.ac", **options) == [tmp_path / "m.ac", tmp_path / "m.lmap"]
    evidence = likelihoods(network, 0)
    assert evaluate(tmp_path / "m.ac", evidence) == pytest.approx(weighted_joint(network, evidence).sum(), rel=1e-12)


def test_a_query_is_one_more_variable(tmp_path):
    network = wide_network(3)
    bncompile.write(network, tmp_path / "m.ac", query=QUERY)
    evidence = likelihoods(network, 0)
    expected = weighted_joint(network, evidence)[same_mask(network)].sum()
    assert evaluate(tmp_path / "m.ac", evidence | {"same": {"false": 0, "true": 1}}) == pytest.approx(expected)


@pytest.mark.parametrize(("network", "options"), [(wide_network(3), {"query": QUERY}), (markov_network(1), {})])
def test_each_variable_has_a_table_in_the_same_order(network, options, tmp_path):
    bncompile.write(network, tmp_path / "m.ac", **options)
    lines = [line.split("$")[1:] for line in (tmp_path / "m.lmap").read_text().splitlines() if line.startswith("cc$")]
    sizes = {name: int(count) for kind, name, count in (line for line in lines if line[0] == "V")}
    if network.directed:
        sizes |= {name: network.table(v).size for name, v in network.positions.items()}
    start = lines.index(["t", str(len(sizes))]) + 1
    assert lines[start : start + len(sizes)] == [["T", name, str(size)] for name, size in sizes.items()]
    assert {line[0] for line in lines[start + len(sizes) :]} == {"I", "C"}


def test_a_scale_beyond_a_double_is_split(tmp_path):
    bncompile.write(markov_network(2, 1e100), tmp_path / "m.ac")
    unit = markov_network(2, 1.0)
    evidence = likelihoods(unit, 0)
    total = evaluate(tmp_path / "m.ac", evidence, Fraction) / 10**500
    assert float(total) == pytest.approx(weighted_joint(unit, evidence).sum())


def test_names_cannot_break_the_fields(tmp_path):
    states = {"US$ 5%": ["a$", "b"], "größe%24": ["x", "y"]}
    network = Network.from_arrays(states, {}, dict.fromkeys(states, (0.25, 0.75)))
    bncompile.write(network, tmp_path / "m.ac")
    evidence = likelihoods(network, 0)
    assert evaluate(tmp_path / "m.ac", evidence) == pytest.approx(weighted_joint(network, evidence).sum())


@pytest.mark.parametrize("network", NETWORKS)
def test_compiled_knowledge_reads_them(network, tmp_path):
    lmap = pytest.importorskip("ck.in_out.parse_ace_lmap", reason="compiled-knowledge needs Python 3.12")
    from ck.circuit_compiler.interpret_compiler import compile_circuit
    from ck.in_out.parse_ace_nnf import read_nnf_with_literal_map

    bncompile.write(network, tmp_path / "m.ac")
    literals = lmap.read_lmap((tmp_path / "m.lmap").read_text(), check_counts=True, node_names=list(network.positions))
    top, slots, _ = read_nnf_with_literal_map(
        (tmp_path / "m.ac").read_text(), literals, optimise_ops=False, check_header=True
    )
    evidence = likelihoods(network, 1)
    weights = [list(likelihood.values()) for likelihood in evidence.values()]
    inputs = [weights[indicator.rv_idx][indicator.state_idx] for indicator in sorted(slots, key=slots.get)]
    assert compile_circuit(top)(inputs).item() == pytest.approx(weighted_joint(network, evidence).sum())
