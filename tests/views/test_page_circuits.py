"""Following a circuit on the page. Its values are compared with those of the NumPy runtime."""

import math

import numpy as np
import pytest

import bncompile
from bncompile.compiler.tuning import Tuning
from bncompile.runtime.backends.costs import Costs
from bncompile.views.report import circuits
from tests.networks import random_network
from tests.views.browser import ENTER
from tests.views.reading import value_of, written
from tests.views.subjects import PUMP

ALL_DENSE = Tuning(costs=Costs(0, 1, 0, 0, 0), small_step=0, max_sparse_step=0)
_CHIP = "[+chip.dataset.select.slice(1), chip.querySelector('.figure').textContent]"
_CHIPS = f"[...e.querySelectorAll('.chip.node')].map(chip => {_CHIP})"


def marked(page, mark):
    return set(page.each(f"#stage .node.{mark}", "e.dataset.select"))


def facts(page):
    return dict(page.each("#details table:first-of-type tr", "[...e.cells].map(cell => cell.textContent)"))


def test_a_small_circuit_has_every_value_and_can_be_followed(desktop, tmp_path):
    scalar = bncompile.compile(PUMP).circuit.scalar
    desktop.open(written(tmp_path, PUMP, {"Alarm": "yes"}), "#view=circuit&is.Alarm=yes")
    assert desktop.texts(f"[data-select=n{scalar.nodes - 1}] text")[0] == "root"
    desktop.press("/flow" + ENTER)
    assert marked(desktop, "selected") == {
        f"n{node}" for node, (name, _) in scalar.indicators.items() if name == "Flow"
    }
    desktop.click("#details [data-state='1']")
    values, priors = scalar.values({"Alarm": "yes", "Flow": "low"}), scalar.values()
    shown = desktop.each(
        "#stage .node", "[+e.dataset.select.slice(1), ...[...e.querySelectorAll('tspan')].map(t => t.textContent)]"
    )
    assert len(shown) > 100
    for node, figure, shift in shown:
        assert value_of(figure) == pytest.approx(values[node], rel=6e-3)
        assert float(shift.lstrip("▼≈") or 0) == pytest.approx(priors[node] - values[node], rel=0.06, abs=1e-9)

    graph = scalar.to_networkx()
    desktop.click("#details .chip.indicator")
    for _ in range(3):
        desktop.click("#details h3.parent + .chips .chip")
        (selected,) = marked(desktop, "selected")
        drawn = (
            operand for operand in graph.successors(int(selected[1:])) if graph.nodes[operand]["kind"] != "constant"
        )
        assert marked(desktop, "operand") == {f"n{operand}" for operand in drawn}
        assert marked(desktop, "parent") == {f"n{parent}" for parent in graph.predecessors(int(selected[1:]))}
    desktop.click("#details .close")
    desktop.click(f"#stage [data-select={selected}]")
    assert marked(desktop, "selected") == {selected} and marked(desktop, "operand")


@pytest.mark.parametrize("tuning", [Tuning(), ALL_DENSE], ids=["sparse", "dense"])
def test_a_block_opens_into_its_sums_and_products(desktop, tmp_path, tuning):
    network = random_network(2, 11)
    name, state = network.variables[-1].name, network.variables[-1].states[0]
    circuit = bncompile.compile(network, tuning=tuning).circuit
    blocks = circuit.blocks
    assert any(block.dense for block in blocks) == (tuning is ALL_DENSE)
    path = written(tmp_path, network, tuning=tuning)
    desktop.open(path, f"#view=circuit&is.{name}={state}")
    total = math.exp(bncompile.infer(network, evidence={name: state}).log_probability)
    assert value_of(desktop.text("#details .chip.node .figure")) == pytest.approx(total, rel=6e-3)
    assert desktop.texts("#stage text").count("root") == 1

    values, parents = {}, {}
    for number, block in enumerate(blocks):
        desktop.visit(f"view=circuit&is.{name}={state}&block={number}")
        assert marked(desktop, "operand") == {f"k{read}" for read in block.reads}
        assert marked(desktop, "parent") == {f"k{i}" for i, other in enumerate(blocks) if number in other.reads}
        desktop.run("for (let more; (more = document.querySelector('#details .more')); ) more.click()")
        results = desktop.each(".result", f"[{_CHIPS}[0], [...e.querySelectorAll('.term')].map(e => {_CHIPS})]")
        assert [slot for (slot, _), _ in results] == list(block.slots)
        assert sum(len(terms) for _, terms in results) == block.terms
        for (slot, figure), terms in results:
            products = [math.prod(value_of(factor) for _, factor in term) for term in terms]
            assert value_of(figure) == pytest.approx(sum(products), rel=0.02)
            for operand, text in (factor for term in terms for factor in term):
                assert values.setdefault(operand, text) == text
                parents.setdefault(operand, set()).add(f"n{slot}")
    for node in np.random.default_rng(0).choice(sorted(parents.keys() - {0, 1}), 8, replace=False):
        desktop.visit(f"view=circuit&node={node}")
        desktop.run("for (let more; (more = document.querySelector('#details .more')); ) more.click()")
        assert set(desktop.each("h3.parent + .chips .chip", "e.dataset.select")) == parents[node]

    desktop.press(f"/{name}{ENTER}")
    labels = desktop.texts("#stage .node.selected")
    assert labels and all(f"λ {name}" in label for label in labels)


def test_a_conditioned_circuit_costs_all_its_pieces_and_shows_one(desktop, tmp_path):
    options = {"planner": "pearl", "tuning": ALL_DENSE}
    model = bncompile.compile(PUMP, **options)
    path = written(tmp_path, PUMP, **options)
    desktop.open(path, "#view=cost")
    shown = facts(desktop)
    assert (
        int(shown["pieces"]) == model.plan.pieces > 1 and int(shown["terms in one piece"]) == model.circuit.sizes.terms
    )
    assert int(shown["terms that plan counts"]) == model.plan.terms
    total = sum(map(int, desktop.texts(".costs td:nth-child(2)")))
    assert total == int(shown["terms in all pieces"]) > model.circuit.sizes.terms * model.plan.pieces / 2

    desktop.open(path, "#view=circuit&is.Alarm=yes")
    roots = []
    for piece in np.ndindex(*desktop.each("#details select", "e.length")):
        for number, position in enumerate(piece, 1):
            desktop.choose(f"#details label:nth-child({number}) option:nth-child({position + 1})")
        roots.append(value_of(desktop.text("#details .chip.node .figure")))
    assert len(roots) == model.plan.pieces and sum(roots) == pytest.approx(
        model.probability({"Alarm": "yes"}), rel=6e-3
    )


def test_a_variable_marks_its_bags_and_a_bag_its_variables(desktop, tmp_path):
    bags = bncompile.compile(PUMP).plan.decomposition.bags
    desktop.open(written(tmp_path, PUMP), "#view=tree&select=Silt")
    own = {f"b{number}" for number, bag in enumerate(bags) if 2 in bag}
    assert marked(desktop, "selected") == own
    desktop.click("[data-view=cost]")
    assert set(desktop.each("tr.selected", "e.dataset.bag")) == own
    desktop.click("[data-bag=b1] .chip")
    desktop.click("[data-view=moral]")
    assert marked(desktop, "selected") == {f"v{v}" for v in bags[1]} and "loop cutset" in desktop.texts("#stage text")


def test_a_circuit_too_large_to_open_says_so(desktop, tmp_path, monkeypatch):
    monkeypatch.setattr(circuits, "MAX_OPENED", 0)
    desktop.open(written(tmp_path, random_network(2, 11)), "#view=circuit&block=3")
    assert "does not hold the single sums" in desktop.text("#details") and marked(desktop, "selected") == {"k3"}
