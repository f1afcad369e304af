"""Writes pages, and reads back what a browser shows of them."""

import math

import pytest

import bncompile
from tests.views.subjects import PUMP

QUERIES = PUMP.parent / "queries"
TELECOM = {"source": QUERIES / "telecom.bif", "query": QUERIES / "telecom.mso", "graph": QUERIES / "telecom.csv"}

_ROWS = "[...e.querySelectorAll('.state')].map(row => [...row.querySelectorAll('.name, .figure, .shift')])"
_CARDS = f"[e.querySelector('.title').textContent, {_ROWS}.map(cells => cells.map(cell => cell.textContent))]"


def written(folder, source, evidence=None, **options):
    bncompile.draw(source, folder / "page.html", evidence=evidence, **options)
    return folder / "page.html"


def value_of(figure):
    whole, _, rest = figure.rpartition(" − ")
    return 1 - float(rest) if whole else float(rest)


def cards(page):
    """Return the figure and the shift in each row of the view's cards, by name and state."""
    return {name: {state: cells for state, *cells in rows} for name, rows in page.each("#view .card", _CARDS)}


def card_of(page, name):
    ids = dict(page.each("#view .card", "[e.querySelector('.title').textContent, e.dataset.item]"))
    return f"#view [data-item={ids[name]}]"


def observe(page, name, state, shift=False):
    card = card_of(page, name)
    positions = dict(page.each(f"{card} .state", "[e.querySelector('.name').textContent, e.dataset.state]"))
    page.click(f"{card} [data-state='{positions[state]}']", shift)


def findings(page):
    return page.texts(".finding .chip")


def log_total(page):
    mantissa, _, exponent = page.text("#total").partition(" = ")[2].partition("e")
    return math.log(value_of(mantissa)) + int(exponent or 0) * math.log(10)


def assert_shows(page, source, evidence, unanswered=(), **options):
    """Check every posterior on the page, its distance from the prior, and P(e), against `infer`."""
    shown = cards(page)
    answered = [name for name in shown if name not in unanswered]
    result, prior = (bncompile.infer(source, answered, given, **options) for given in (evidence, {}))
    assert answered and log_total(page) == pytest.approx(result.log_probability, abs=1e-3)
    assert all(cells == ["–", ""] for name in unanswered for cells in shown[name].values())
    for name in answered:
        for state, (figure, shift) in shown[name].items():
            p = result.marginals[name][state]
            assert value_of(figure) == pytest.approx(p, rel=6e-3, abs=0), (name, state)
            assert 1 - value_of(figure) == pytest.approx(1 - p, rel=6e-2, abs=1e-12), (name, state)
            moved = float(shift.replace("▲", "+").replace("▼", "-").replace("≈", "") or 0)
            assert moved == pytest.approx(
                p - prior.marginals[name][state], rel=0.06 if abs(moved) > 0.01 else 0.4, abs=1e-9
            )
