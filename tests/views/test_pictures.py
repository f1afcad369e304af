"""Pictures, read back from the SVG that Graphviz makes of them."""

import re
from xml.etree import ElementTree

import networkx
import pytest

import bncompile
from bncompile import CompileError, TooLarge
from bncompile.cli import main
from bncompile.ir import Network, NoisyMax, Variable
from bncompile.planner import Problem, plan
from bncompile.views import theme
from bncompile.views.inspection import VIEWS
from tests.circuits.subjects import markov_network
from tests.networks import chain, enumerate_joint, random_network
from tests.views.subjects import ODD_NAMES, PUMP, needs_dot, odd_network


def drawn(tmp_path, source, view, evidence=None, **options):
    bncompile.draw(source, tmp_path / "picture.svg", view, evidence, **options)
    return ElementTree.parse(tmp_path / "picture.svg").getroot()


def groups(svg, kind):
    return {g.findtext("{*}title"): g for g in svg.iterfind(".//{*}g") if kind in g.get("class", "").split()}


def texts(element):
    return [text.text for text in element.iterfind(".//{*}text")]


@needs_dot
def test_the_network_shows_posteriors_and_a_loop_cutset(tmp_path):
    network = random_network(5)
    svg, joint = drawn(tmp_path, network, "network", {"v0": "s1"}), enumerate_joint(network)[1]
    nodes, posterior = groups(svg, "node"), joint.reshape(len(joint), -1).sum(1) / joint.sum()
    assert texts(nodes["v1"])[2::2] == [f"{p:.3g}" for p in posterior]
    arcs = [title.split("->") for title in groups(svg, "edge")]
    assert len(arcs) == sum(map(len, network.parents))
    cutset = {title for title, node in nodes.items() if node[1].get("stroke") == theme.ORANGE}
    assert cutset and networkx.is_forest(networkx.Graph([arc for arc in arcs if arc[0] not in cutset]))


@pytest.mark.parametrize(
    ("rare", "low", "high"),
    [
        (0.000149, "0.000149", "0.99985"),
        (1e-7, "1e-7", "0.9999999"),
        (2.5e-20, "2.5e-20", "1 - 2.5e-20"),
        (0, "0", "1"),
    ],
)
def test_digits_are_kept_at_both_ends(rare, low, high):
    network = Network.from_arrays({"a": ["rare", "usual"]}, {}, {"a": [rare, 1 - rare]})
    source = bncompile.draw(network).source
    assert f">{low}<" in source and f">{high}<" in source


def test_tables_on_the_command_line_keep_those_digits(tmp_path, capsys):
    tables = {"a": [1e-7, 1 - 1e-7], "b": [[0.5, 0.5], [3e-19, 1]]}
    bncompile.write(
        Network.from_arrays(dict.fromkeys("ab", ("rare", "usual")), {"b": ["a"]}, tables), tmp_path / "n.bif"
    )
    for words, expected in (
        (["infer", "a"], " 0.9999999 "),
        (["infer", "b", "-e", "a=usual"], " 1 - 3e-19 "),
        (["infer", "b", "-e", "a=usual"], "P(evidence) = 0.9999999\n"),
        (["infer", "--mpe"], "= 0.9999999\n"),
        (["importance", "b=usual"], "= 1 - 5e-08\n"),
    ):
        with pytest.raises(SystemExit, match="0"):
            main([words[0], str(tmp_path / "n.bif"), *words[1:]])
        assert expected in capsys.readouterr().out


@pytest.mark.parametrize("view", ["tree", "circuit"])
def test_a_conditioned_circuit_costs_all_its_pieces(view):
    network = random_network(0, 30)
    model = bncompile.compile(network, planner="pearl")
    caption = bncompile.draw(network, show=view, planner="pearl").graph_attr["label"]
    terms, pieces = (
        int(count.replace(",", "")) for count in re.search(r"([\d,]+) terms in ([\d,]+)", caption).groups()
    )
    sizes = model.circuit.sizes
    assert pieces == model.plan.pieces > 1 and sizes.terms * pieces / 2 < terms <= sizes.terms * pieces


@needs_dot
def test_fill_edges_make_the_moral_graph_chordal(tmp_path):
    network, edges = bncompile.read_network(PUMP), groups(drawn(tmp_path, PUMP, "moral"), "edge")
    moral = networkx.moral_graph(
        networkx.DiGraph([(f"v{u}", f"v{v}") for v, parents in enumerate(network.parents) for u in parents])
    )
    solid = [title.split("->") for title, edge in edges.items() if not edge[1].get("stroke-dasharray")]
    assert networkx.utils.edges_equal(moral.edges, networkx.Graph(solid).edges) and not networkx.is_chordal(moral)
    assert networkx.is_chordal(networkx.Graph([title.split("->") for title in edges]))


@needs_dot
def test_the_tree_shows_costs_and_states(tmp_path):
    svg = drawn(tmp_path, PUMP, "tree")
    terms = [int(texts(node)[-1].split()[-2]) for node in groups(svg, "node").values()]
    assert sum(terms) == bncompile.compile(PUMP).circuit.sizes.terms and len(groups(svg, "edge")) == len(terms) - 1
    queries = ["a = true(Silt)", "b = path(Season, Alarm, {v | not value(v) in {no, normal}})"]
    svg = drawn(tmp_path, PUMP, "tree", query=queries, of="b")
    assert any(text.endswith("automaton states") for text in texts(svg))


@needs_dot
def test_a_small_circuit_has_values_and_a_large_one_blocks(tmp_path):
    network = odd_network()
    nodes = groups(drawn(tmp_path, network, "circuit", {ODD_NAMES[4]: "<5"}), "node")
    root = nodes[max(nodes, key=lambda title: int(title[1:]))]
    assert float(texts(root)[-1]) == pytest.approx(enumerate_joint(network)[..., 0].sum(), rel=1e-2)
    large = random_network(0, 30)
    assert len(groups(drawn(tmp_path, large, "circuit"), "node")) == len(bncompile.compile(large).circuit.blocks)


@needs_dot
@pytest.mark.parametrize("evidence", [{"Inspect": "yes", "Report": "suspect"}, {"Bearing": "worn"}, {}])
def test_the_circuit_of_an_influence_diagram_has_the_best_policies(tmp_path, evidence):
    source = PUMP.with_name("overhaul.net")
    nodes = [texts(node) for node in groups(drawn(tmp_path, source, "circuit", evidence), "node").values()]
    (root,) = (float(lines[-1]) for lines in nodes if lines[0] == "root")
    assert root == pytest.approx(bncompile.compile(source).probability(evidence), rel=6e-3)
    assert {lines[-1] for lines in nodes if lines[0].startswith("θ")} == {"0", "1"}


@needs_dot
@pytest.mark.parametrize("view", VIEWS)
def test_names_stay_text(view, tmp_path):
    shown = "\n".join(texts(drawn(tmp_path, odd_network(), view)))
    assert all(name in shown for name in [*ODD_NAMES, "<i>odd</i>\\G"])


def noisy_network():
    causes = [Variable(f"cause{i}", ("yes", "no")) for i in range(10)]
    priors = [bncompile.ir.Factor((i,), [0.1, 0.9]) for i in range(10)]
    effect = NoisyMax(tuple(range(11)), ([[0.8, 0.2], [0, 1]],) * 10, [0.01, 0.99])
    return Network((*causes, Variable("effect", ("yes", "no"))), (*priors, effect))


@needs_dot
@pytest.mark.parametrize(
    ("source", "options"),
    [
        (markov_network(0), {}),
        (noisy_network(), {"query": "q = true(effect)"}),
        (Network.from_arrays({"a": ["x"]}, {}, {"a": [1]}), {}),
        (PUMP, {"planner": "pearl"}),
        (PUMP, {"targets": "Silt", "tunable": "all"}),
    ],
    ids=["markov", "noisy-max", "one state", "conditioned", "pruned"],
)
def test_every_kind_of_model_has_every_view(source, options, tmp_path):
    bncompile.draw(source, tmp_path / "page.html", **options)
    page = (tmp_path / "page.html").read_text("utf-8")
    assert page.count("<svg") == page.count("<template") == 4 + 2 * ("query" in options)


@needs_dot
def test_formats_and_notebooks(tmp_path):
    for suffix, start in (".png", b"\x89PNG"), (".pdf", b"%PDF"), (".dot", b"digraph"):
        bncompile.draw(PUMP, tmp_path / f"pump{suffix}")
        assert (tmp_path / f"pump{suffix}").read_bytes().startswith(start)
    model = bncompile.compile(odd_network())
    for shown in model.network, model.plan, model.circuit:
        assert ODD_NAMES[1] in " ".join(texts(ElementTree.fromstring(shown._repr_mimebundle_()["image/svg+xml"])))
    assert "image/svg+xml" in plan(Problem((2, 2), ((0, 1), (0,), (1,))))._repr_mimebundle_(include=None)


def test_without_dot(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", str(tmp_path))
    for name in "pump.svg", "pump.png", "pump.pdf", "pump.html":
        with pytest.raises(CompileError, match="install Graphviz"):
            bncompile.draw(PUMP, tmp_path / name)
    assert not list(tmp_path.iterdir())
    with pytest.raises(SystemExit, match="0"):
        main(["draw", str(PUMP), "--show", "tree", "-e", "Alarm=yes"])
    assert capsys.readouterr().out.startswith("digraph")
    model = bncompile.compile(odd_network())
    for shown in model.network, model.plan, model.circuit:
        note = shown._repr_mimebundle_()["text/html"]
        assert "install Graphviz" in note and "<i>" not in note


def test_wrong_requests_say_why():
    for arguments, message in (
        ({"output": "pump.jpg"}, "the suffix picks"),
        ({"show": "forest"}, "choose from network, moral"),
        ({"show": "tree", "of": "risk"}, "no query 'risk'"),
        ({"evidence": {"Alarn": "yes"}}, "did you mean 'Alarm'"),
        ({"show": "tree", "evidence": {"Alarm": "maybe"}}, "no state 'maybe'"),
    ):
        with pytest.raises(ValueError, match=message):
            bncompile.draw(PUMP, **arguments)
    with pytest.raises(TooLarge, match="--targets"):
        bncompile.draw(chain(theme.MAX_NODES + 1), show="moral")
