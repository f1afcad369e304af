"""Findings are clicked in a real browser, and what the page then shows is compared with `infer`."""

import math
from itertools import pairwise

import numpy as np
import pytest

import bncompile
from bncompile import Network
from bncompile.compiler import query_groups
from bncompile.views import inspection, theme
from bncompile.views.report import answers
from tests.circuits.subjects import markov_network
from tests.networks import chain, random_network
from tests.views.browser import ENTER
from tests.views.reading import TELECOM, assert_shows, card_of, cards, findings, log_total, observe, written
from tests.views.subjects import ODD_NAMES, PUMP, needs_dot

RELIABILITY = PUMP.parent / "reliability"


@needs_dot
def test_the_page_is_reproducible(tmp_path):
    bncompile.write(PUMP, tmp_path / "pump.html")
    assert not bncompile.stale(PUMP, tmp_path / "pump.html")


def test_clicks_observe_and_take_back(page, tmp_path):
    bncompile.write(PUMP, tmp_path / "pump.html")
    page.open(tmp_path / "pump.html")
    assert page.texts("[aria-current=true]") == ["Network"] and len(cards(page)) == 10
    assert not {"terms", "cutset"} & set(page.text("main").split())
    assert_shows(page, PUMP, {})
    observe(page, "Alarm", "yes")
    observe(page, "Flow", "normal")
    observe(page, "Flow", "low")
    assert findings(page) == ["Alarm = yes", "Flow = low"]
    assert_shows(page, PUMP, {"Alarm": "yes", "Flow": "low"})
    observe(page, "Alarm", "yes")
    assert_shows(page, PUMP, {"Flow": "low"})

    observe(page, "Silt", "no")
    observe(page, "Power", "off")
    assert page.text("#notice") == "The evidence is impossible: Flow = low and Power = off cannot hold together."
    assert page.text("#total") == "P(e) = 0"
    assert {figure for rows in cards(page).values() for figure, _ in rows.values()} == {"–"}
    page.click(".finding .remove")
    assert_shows(page, PUMP, {"Silt": "no", "Power": "off"})
    page.click("#clear")
    assert not findings(page) and not page.text("#notice")
    assert_shows(page, PUMP, {})


def test_the_address_keeps_findings_view_and_selection(desktop, tmp_path):
    def state():
        return findings(desktop), desktop.text("[aria-current=true]"), desktop.texts("#details h2")

    path = written(tmp_path, PUMP)
    desktop.open(path)
    states = [state()]
    for selector in f"{card_of(desktop, 'Silt')} .state", f"{card_of(desktop, 'Age')} .title", "[data-view=list]":
        desktop.click(selector)
        states.append(state())
    assert states[-1] == (["Silt = yes"], "List", ["Age"])
    address = desktop.run("return location.hash")
    for step, expected in ("back", 2), ("back", 1), ("refresh", 1), ("back", 0), ("forward", 1):
        desktop.go(step)
        assert state() == states[expected]
    desktop.open(path, address)
    assert state() == states[-1]
    assert_shows(desktop, PUMP, {"Silt": "yes"})


def test_evidence_given_to_draw_is_the_start(desktop, tmp_path):
    evidence = {"Alarm": "yes", "Flow": {"low", "zero"}, "Vibration": {"low": 0.25, "high": 40}}
    desktop.open(written(tmp_path, PUMP, evidence))
    assert findings(desktop) == ["Alarm = yes", "Flow = low or zero", "Vibration ~ low: 0.25, high: 40"]
    assert_shows(desktop, PUMP, evidence)
    observe(desktop, "Blockage", "none")
    observe(desktop, "Blockage", "full", shift=True)
    desktop.click(f"{card_of(desktop, 'Age')} .title")
    desktop.click("#details summary")
    desktop.click("#details label:nth-child(2)")
    desktop.press("5" + ENTER)
    worn = float(desktop.each("#details input", "e.value")[1])
    desktop.go("refresh")
    assert worn > 1
    assert_shows(desktop, PUMP, evidence | {"Blockage": {"none", "full"}, "Age": {"new": 1, "worn": worn}})
    desktop.click("#clear")
    desktop.go("refresh")
    assert not findings(desktop)


def test_the_view_and_the_query_given_to_draw_are_the_start(desktop, tmp_path):
    def shown():
        return desktop.text("[aria-current=true]"), desktop.text("#details h2")

    desktop.open(written(tmp_path, PUMP, show="tree", of="b", query=["a = true(Silt)", "b = true(Alarm)"]))
    assert shown() == ("Tree", "The circuit of b")
    desktop.choose("#circuits option:first-child")
    desktop.go("refresh")
    assert shown() == ("Tree", "The circuit of the network alone")
    desktop.go("back")
    assert shown() == ("Tree", "The circuit of b")


def test_what_does_not_fit_in_an_address_is_dropped_and_named(desktop, tmp_path):
    desktop.open(written(tmp_path, PUMP))
    for address in (
        "is.Gone=yes&is.Flow=low&is.Flow=gone&is.__proto__=x&is.constructor=name&is.Age=",
        "view=__proto__&select=constructor&of=Age&bag=99&block=-1&node=1e3&piece=1&%E0%A4%A",
        "weight.Age=new:1&weight.Power=on:-1&weight.Power=off:1&weight.Season=dry:1e999&weight.Season=wet:1",
        "select=<img src=x onerror=alert(1)>&is.</p><b>=<!--",
    ):
        desktop.visit(f"{address}&is.Alarm=yes")
        assert "no use for part of the address" in desktop.text("#notice")
        assert findings(desktop) == ["Alarm = yes"] and not desktop.texts("#details h2, img, b")
        assert_shows(desktop, PUMP, {"Alarm": "yes"})


def test_names_stay_text(desktop, tmp_path):
    names = [*ODD_NAMES, "__proto__", "constructor", "<!--<script>", "a=b&c#d+%41.\u2028"]
    states = ("__proto__", "</script>:1", "toString")
    rng = np.random.default_rng(0)
    tables = {name: rng.dirichlet(np.ones(3), 3 if i else None) for i, name in enumerate(names)}
    parents = {child: [parent] for parent, child in pairwise(names)}
    network = Network.from_arrays(dict.fromkeys(names, states), parents, tables, name="</title><i>$odd</i>")
    query = 'hasOwnProperty = exists x: value(x) = "</script>:1" and not value(x) = "toString" # <!-- </script>'
    evidence = {names[-1]: dict(zip(states, (0.5, 1, 2)))}
    desktop.open(written(tmp_path, network, evidence, query=query))
    assert desktop.text("h1") == network.name
    desktop.click("[data-view=list]")
    for name, state in zip(names[4:8], states * 2):
        observe(desktop, name, state)
        evidence[name] = state
    desktop.click(f"{card_of(desktop, names[4])} .title")
    desktop.go("refresh")
    assert desktop.text("#details h2") == names[4] and set(cards(desktop)) == {*names, "hasOwnProperty"}
    assert_shows(desktop, network, evidence, query=query)
    for view in "network", "moral", "tree", "circuit", "cost":
        desktop.click(f"[data-view={view}]")
        assert "__proto__" in desktop.text("#view") and not desktop.texts("img, b, i")


def test_queries_follow_and_can_be_observed(page, tmp_path):
    page.open(written(tmp_path, **TELECOM), "#view=list")
    observe(page, "Weather", "storm")
    assert_shows(page, evidence={"Weather": "storm"}, **TELECOM)
    observe(page, "most_served", "false")
    observe(page, "outage", "false")
    assert_shows(page, evidence={"Weather": "storm", "most_served": "false", "outage": "false"}, **TELECOM)


def test_all_that_a_target_depends_on_is_live(desktop, tmp_path):
    desktop.open(written(tmp_path, PUMP, {"Blockage": "full"}, targets="Bearing"))
    assert set(cards(desktop)) == {"Season", "Age", "Silt", "Blockage", "Bearing"}
    observe(desktop, "Age", "worn")
    assert_shows(desktop, PUMP, {"Blockage": "full", "Age": "worn"})


def test_what_no_circuit_can_answer_has_no_number(desktop, tmp_path, monkeypatch):
    monkeypatch.setattr(query_groups, "UNASKED_QUERIES", 1)
    options = {"query": ["silted = true(Silt)", "worn = value(Age) = worn"]}
    path = written(tmp_path, PUMP, targets="Bearing,silted,worn", observed="Silt", **options)
    pruned = ("Season", "Age")
    desktop.open(path)
    observe(desktop, "Age", "worn")
    assert "Age cannot be observed" in desktop.text("#notice") and not findings(desktop)
    observe(desktop, "silted", "true")
    assert_shows(desktop, PUMP, {"silted": "true"}, (*pruned, "worn"), **options)
    observe(desktop, "worn", "true")
    assert "too large to compile together" in desktop.text("#notice") and findings(desktop) == ["silted = true"]
    desktop.open(path, "#is.silted=true&is.worn=true&select=worn")
    assert findings(desktop) == ["silted = true"] and "--observed silted" in desktop.text("#details .excuse")


@pytest.mark.parametrize(
    ("source", "options"),
    [
        (markov_network(0), {}),
        (random_network(0, 16), {"planner": "pearl"}),
        (random_network(1, 8, max_states=14), {"tunable": "all"}),
    ],
    ids=["markov", "conditioned", "many states"],
)
def test_every_kind_of_model_is_live(desktop, tmp_path, source, options):
    desktop.open(written(tmp_path, source, **options), "#view=list")
    evidence = {}
    for name in list(cards(desktop))[:-3:-1]:
        evidence[name] = next(state for state, (figure, _) in cards(desktop)[name].items() if figure != "0")
        observe(desktop, name, evidence[name])
    assert_shows(desktop, source, evidence)


def test_each_of_many_states_can_be_observed(page, tmp_path):
    prior = np.arange(510, 0, -1)
    network = Network.from_arrays({"a": [f"s{i}" for i in range(510)]}, {}, {"a": prior / prior.sum()})
    page.open(written(tmp_path, network))
    page.click("#stage .others")
    for _ in range(2):
        page.click("#details .card .more")
    page.click("#details [data-state='509']")
    assert page.text("#details [aria-pressed=true] .figure") == cards(page)["a"]["s509"][0] == "1"
    assert_shows(page, network, {"a": "s509"})


def test_digits_are_kept_at_both_ends(desktop, tmp_path):
    rare = {"a": 0.000149, "b": 1e-7, "c": 2.5e-200, "d": 1e-200}
    network = Network.from_arrays(dict.fromkeys(rare, ("rare", "usual")), {}, {v: [p, 1 - p] for v, p in rare.items()})
    desktop.open(written(tmp_path, network), "#select=b")
    figures = [figure for rows in cards(desktop).values() for figure, _ in rows.values()]
    assert figures[:6] == ["0.000149", "0.99985", "1e-7", "0.9999999", "2.5e-200", "1 − 2.5e-200"]
    assert desktop.texts("#details .entry") == desktop.texts("#details .state .figure") == ["1e-7", "0.9999999"]
    observe(desktop, "b", "usual")
    assert desktop.text("#total") == "P(e) = 0.9999999"
    observe(desktop, "c", "rare")
    observe(desktop, "d", "rare")
    assert desktop.text("#total") == "P(e) = 2.5e-400"
    assert_shows(desktop, network, {"b": "usual", "c": "rare", "d": "rare"})


def test_a_total_that_rounds_up_carries_into_its_exponent(desktop, tmp_path):
    rare = {"a": 9.99999e-200, "b": 1e-200}
    network = Network.from_arrays(dict.fromkeys(rare, ("rare", "usual")), {}, {v: [p, 1 - p] for v, p in rare.items()})
    evidence = dict.fromkeys(rare, "rare")
    desktop.open(written(tmp_path, network, evidence))
    assert desktop.text("#total") == "P(e) = 1e-399"
    assert "P(evidence) = 1e-399" in bncompile.draw(network, evidence=evidence).source


def test_an_influence_diagram_is_still_and_says_so(phone, tmp_path):
    source, evidence = PUMP.with_name("overhaul.net"), {"Inspect": "yes", "Report": "suspect"}
    phone.open(written(tmp_path, source, evidence), "#view=list&is.Bearing=worn")
    assert "fixed" in phone.text("#notice") and "best policy" in phone.text("#details .excuse")
    assert float(phone.text(".headline")) == pytest.approx(bncompile.compile(source).expected_utility(evidence))
    observe(phone, "Bearing", "good")
    assert_shows(phone, source, evidence)
    phone.click("[data-view=circuit]")
    root, shift = phone.texts(".chip.node .value > span")
    assert math.log(float(root)) == pytest.approx(log_total(phone), abs=6e-3) and shift == f"▼{1 - float(root):.2g}"


def test_a_heavy_model_is_still_and_says_why(desktop, tmp_path, monkeypatch):
    monkeypatch.setattr(answers, "MAX_SECONDS", 0)
    desktop.open(written(tmp_path, PUMP, {"Alarm": "yes"}))
    assert "Each click would take" in desktop.text(".excuse")
    observe(desktop, "Flow", "low")
    assert_shows(desktop, PUMP, {"Alarm": "yes"})


def _grid(side, size):
    names = {(i, j): f"x{i}_{j}" for i in range(side) for j in range(side)}
    parents = {name: [names[p] for p in ((i - 1, j), (i, j - 1)) if p in names] for (i, j), name in names.items()}
    rng = np.random.default_rng(0)
    tables = {name: rng.dirichlet(np.ones(size), (size,) * len(own) or None) for name, own in parents.items()}
    return Network.from_arrays(dict.fromkeys(parents, tuple("abcdefghijkl"[:size])), parents, tables)


@pytest.mark.parametrize(("size", "reason"), [(2, "Each click would take"), (3, "too wide")], ids=["slow", "wide"])
def test_a_model_with_no_posteriors_still_has_its_tables(desktop, tmp_path, monkeypatch, size, reason):
    monkeypatch.setattr(inspection, "_PATIENCE", 1)
    desktop.open(written(tmp_path, _grid(8, size), planner="pearl"))
    assert reason in desktop.text(".excuse") and len(cards(desktop)) == 64
    assert {figure for rows in cards(desktop).values() for figure, _ in rows.values()} == {"–"}
    desktop.press("/x1_1" + ENTER)
    assert desktop.text(".excuse") and len(desktop.texts("#details .entry")) == size**3


def test_a_network_too_large_to_lay_out_is_a_live_list(desktop, tmp_path, monkeypatch):
    monkeypatch.setattr(theme, "MAX_NODES", 20)
    network = chain(700)
    desktop.open(written(tmp_path, network))
    assert desktop.text("[aria-current=true]") == "List" and "too large to lay out" in desktop.text(".excuse")
    last = network.variables[-1]
    desktop.press(f"/{last.name}{ENTER}1")
    assert len(cards(desktop)) == 700
    assert_shows(desktop, network, {last.name: last.states[0]})


@pytest.mark.parametrize(
    ("source", "top", "component", "options"),
    [
        ("cooling.xml", "overheats", "grid", {}),
        ("island.csv", "outage", "quay", {"query": "island.mso", "vertices": "sites.csv", "risks": "risks.csv"}),
    ],
    ids=["fault tree", "topology"],
)
def test_risks_follow_the_findings(page, tmp_path, source, top, component, options):
    source, options = RELIABILITY / source, {option: RELIABILITY / name for option, name in options.items()}
    network = bncompile.compile(source, **options).network
    page.open(written(tmp_path, source, **options))
    page.click(f"#stage :is(.node, text)[data-select=v{network.positions[component]}]")
    evidence = {component: network.failed[component]}
    page.click(f"#details [data-state='{page.texts('#details .state .name').index(evidence[component])}']")
    page.click("#details .close")
    ranked = dict(zip(page.texts(".risks .chip"), map(float, page.texts(".risks .figure"))))
    expected = bncompile.importance(source, top, "true", evidence, **options)
    assert component not in ranked and len(expected) > 5
    for name, measures in expected.items():
        assert ranked[name] == pytest.approx(measures["fussell_vesely"], rel=6e-3, abs=1e-12)
    assert page.texts(".legend > span")[0] == "≥ 0.3"


def test_the_ranking_of_risks_leads_to_every_part(desktop, tmp_path):
    links = [f"s{i},s{i + 1},{1 - (i + 1) / 1000}" for i in range(20)]
    (tmp_path / "line.csv").write_text("\n".join(["source,target,availability", *links]))
    desktop.open(written(tmp_path, tmp_path / "line.csv"))
    assert desktop.text(".risks .more") == "Show more (5 left)"
    desktop.click(".risks .more")
    assert list(map(float, desktop.texts(".risks .figure"))) == pytest.approx([i / 1000 for i in range(20, 0, -1)])
