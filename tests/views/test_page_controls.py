"""Moving about the page with a mouse, fingers and keys, and what its panel shows."""

from itertools import product

import numpy as np
import pytest

import bncompile
from bncompile import Network
from tests.circuits.subjects import markov_network
from tests.corpus import CORPUS, needs_corpus
from tests.networks import chain
from tests.views.browser import DOWN, ENTER, ESCAPE, RIGHT, UP
from tests.views.reading import TELECOM, assert_shows, card_of, findings, observe, written
from tests.views.subjects import PUMP


def sight(page):
    return list(map(float, page.each("#stage svg", "e.getAttribute('viewBox')")[0].split()))


def test_dragging_pans_and_observes_nothing(page, tmp_path):
    page.open(written(tmp_path, PUMP))
    whole, row = sight(page), f"{card_of(page, 'Silt')} .state"
    x, y = page.middle(row)
    page.drag([(x, y), (x - 30, y + 10), (x - 60, y + 20)])
    assert page.middle(row) == pytest.approx((x - 60, y + 20), abs=1) and not findings(page)
    page.click("#fit")
    assert sight(page) == whole


def test_the_wheel_zooms_about_the_pointer(desktop, tmp_path):
    desktop.open(written(tmp_path, PUMP))
    whole, title = sight(desktop), f"{card_of(desktop, 'Age')} .title"
    place = desktop.middle(title)
    desktop.scroll(title, -300)
    assert sight(desktop)[2] < whole[2] and desktop.middle(title) == pytest.approx(place, abs=2)


def test_pinching_zooms_about_the_fingers(phone, tmp_path):
    phone.open(written(tmp_path, PUMP))
    whole, title = sight(phone), f"{card_of(phone, 'Power')} .title"
    x, y = phone.middle(title)
    phone.drag(*([(x + side * gap, y) for gap in (40, 60, 80)] for side in (-1, 1)))
    assert sight(phone)[2] == pytest.approx(whole[2] / 2, rel=0.02)
    assert phone.middle(title) == pytest.approx((x, y), abs=2) and not findings(phone)
    phone.click(title)
    assert phone.text("#details h2") == "Power"


def test_a_click_from_far_off_comes_closer(phone, tmp_path):
    network = chain(40)
    phone.open(written(tmp_path, network))
    row = f"{card_of(phone, network.variables[20].name)} .state"
    phone.click(row)
    assert phone.text("#details h2") == network.variables[20].name and not findings(phone)
    phone.click(row)
    assert len(findings(phone)) == 1


def test_the_keyboard_pans_reaches_nodes_and_observes(desktop, tmp_path):
    desktop.open(written(tmp_path, PUMP))
    whole = sight(desktop)
    desktop.press(RIGHT + DOWN + "+")
    x, y, width, _ = sight(desktop)
    assert x > whole[0] and y > whole[1] and width < whole[2]
    desktop.press("0" + ENTER)
    assert sight(desktop) == whole and len(desktop.texts("#stage .card.selected")) == 1
    desktop.press(UP * 6, shift=True)
    assert desktop.text("#details h2") == "Season"
    desktop.press("2")
    assert_shows(desktop, PUMP, {"Season": "wet"})
    desktop.press(ENTER)
    assert desktop.run("return document.activeElement.id") == "details"
    desktop.press(ESCAPE)
    assert not desktop.texts(".selected")


def test_the_focus_ring_lies_above_the_picture(desktop, tmp_path):
    def edges():
        places = (0, 400), (400, desktop.screen.height - 2)
        clips = [{"x": x, "y": y, "width": 2, "height": 2, "scale": 1} for x, y in places]
        return [desktop.devtools("Page.captureScreenshot", clip=clip)["data"] for clip in clips]

    desktop.open(written(tmp_path, PUMP))
    before = edges()
    desktop.press("/silt" + ENTER)
    assert all(old != new for old, new in zip(before, edges()))


def test_search_counts_its_matches_and_moves_through_them(desktop, tmp_path):
    names = ["in/out", *(f"pump{i:03}" for i in range(230))]
    network = Network.from_arrays(dict.fromkeys(names, ("on", "off")), {}, {name: [0.5, 0.5] for name in names})
    desktop.open(written(tmp_path, network))
    desktop.press("//pump")
    assert desktop.text("#matches .note") == "230 matches, of which these are the first 200"
    desktop.press(DOWN * 14 + UP + ENTER)
    assert desktop.text("#details h2") == "pump013" and desktop.middle("#stage .card.selected")
    desktop.press("/pump/in/o")
    assert desktop.each("#search", "e.value") == ["in/o"] and desktop.text("#matches .note") == "1 match"
    desktop.click("[role=option]")
    assert desktop.text("#details h2") == "in/out"


@pytest.mark.parametrize("size", [4, 9])
def test_tables_and_posteriors_fit_the_panel(page, tmp_path, size):
    causes = [f"A_RATHER_LONG_NAME_OF_A_CAUSE_{i}" for i in range(4)]
    states = dict.fromkeys(causes, ("LOWER_THAN_EVER_BEFORE", "HIGH")) | {
        "effect": [f"{'W' * 40}{i}" for i in range(size)]
    }
    table = np.random.default_rng(size).dirichlet(np.ones(size), (2,) * 4)
    network = Network.from_arrays(states, {"effect": causes}, {name: [0.5, 0.5] for name in causes} | {"effect": table})
    page.open(written(tmp_path, network), "#select=effect")
    assert list(map(float, page.texts("#details .entry"))) == pytest.approx(table.ravel(), rel=1e-5)
    edges = page.each("#details :is(.entry, .figure, .shift, .group span)", "e.getBoundingClientRect().right")
    assert max(edges) < page.screen.width and page.each("#details", "e.scrollWidth - e.clientWidth") == [0]
    assert page.run("return document.documentElement.scrollWidth") == page.screen.width
    grouped = causes if size > 4 else causes[:-1]
    labels = [[f"{name} = {state}" for name, state in zip(grouped, row)] for row in product(*map(states.get, grouped))]
    assert page.each("#details .group", "[...e.children].map(label => label.textContent)") == labels


@needs_corpus
def test_alarm_shows_all_of_each_table(page, tmp_path):
    source = CORPUS / "networks" / "alarm.bif.gz"
    network = bncompile.read_network(source)
    page.open(written(tmp_path, source))
    page.press("/CATECHOL" + ENTER)
    observe(page, "CATECHOL", "NORMAL")
    assert_shows(page, source, {"CATECHOL": "NORMAL"})
    for name in network.positions:
        page.visit(f"select={name}")
        entries = page.each("#details .entry", "[+e.textContent, e.getBoundingClientRect().right]")
        assert [entry for entry, _ in entries] == pytest.approx(network.table(name).ravel(), rel=1e-5)
        assert max(right for _, right in entries) < page.screen.width


def test_potentials_are_not_conditional_tables(desktop, tmp_path):
    network = markov_network(0)
    desktop.open(written(tmp_path, network), f"#select={network.variables[1].name}")
    factors = [factor for factor in network.factors if 1 in factor.scope]
    assert desktop.texts(".caption") == [f"φ({', '.join(network.variables[v].name for v in f.scope)})" for f in factors]
    assert desktop.texts("#details h3") == ["Potential"] * len(factors) and desktop.text("#total").startswith("Z(e)")
    entries = np.concatenate([factor.table.ravel() for factor in factors])
    assert list(map(float, desktop.texts(".entry"))) == pytest.approx(entries, rel=1e-5)


def test_a_query_shows_its_own_formula_and_cost(desktop, tmp_path):
    circuits = bncompile.compile(**TELECOM).query_circuits
    desktop.open(written(tmp_path, **TELECOM))
    desktop.click(f"{card_of(desktop, 'outage')} .title")
    assert desktop.text("pre").startswith("query outage = not served(Island)\n\ndef served(x) = linked(Core, x, {v |")
    desktop.click("[data-view=cost]")
    for name in "outage", "protected":
        terms = circuits[name].sizes.terms
        assert desktop.text("#details h2") == name and f" {terms:,} terms in all" in desktop.text(".query-cost")
        assert sum(map(int, desktop.texts(".costs td:nth-child(2)"))) == terms
        desktop.choose("#circuits option:last-child")
    desktop.choose("#circuits option:first-child")
    assert desktop.text("#details h2") == "The circuit of the network alone"
