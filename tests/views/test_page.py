"""The HTML page, used with a mouse and a keyboard in a real browser."""

import pytest

import bncompile
from tests.views.browser import CHROMIUM, DRIVER, browsing
from tests.views.subjects import ODD_NAMES, PUMP, needs_dot, odd_network

pytestmark = needs_dot


def test_the_page_is_reproducible(tmp_path):
    bncompile.write(PUMP, tmp_path / "pump.html")
    assert not bncompile.stale(PUMP, tmp_path / "pump.html")


@pytest.mark.skipif(not (CHROMIUM and DRIVER), reason="Chromium and chromedriver are not both installed")
def test_the_page_in_a_browser(tmp_path):
    network, query = odd_network(), 'low = exists x: value(x) = "<5"'
    bncompile.write(network, tmp_path / "report.html", query=query)
    model = bncompile.compile(network, query=query)
    bags = {f"b{i}" for i, bag in enumerate(model.plan.decomposition.bags) if 3 in bag}

    with browsing(tmp_path / "profile") as page:

        def marked():
            return set(page.run("return [...document.querySelectorAll('.marked')].map(node => node.classList[1])"))

        def view_box():
            return list(map(float, page.run("return document.querySelector('svg').getAttribute('viewBox')").split()))

        page.open(tmp_path / "report.html")
        assert page.texts("h1") == [network.name]

        page.click("#stage .v3")
        assert page.texts("#details h2") == [ODD_NAMES[3]]
        assert page.texts("#details .scroll td") == ["<5", "0.25", "0.75", "\\l]]>", "0.9", "0.1"]
        page.click("[data-view=tree]")
        assert marked() == bags
        page.click("[data-view=circuit]")
        assert {"i3"} < marked() <= {*bags, "i3"}
        page.click("[data-view=cost]")
        assert marked() == bags
        assert sum(map(int, page.texts("#cost td:nth-child(2)"))) == model.circuit.sizes.terms
        page.choose("#circuits option:last-child")
        assert sum(map(int, page.texts("#cost td:nth-child(2)"))) == model.query_circuits["low"].sizes.terms

        page.click("[data-view=moral]")
        page.type("#search", "ONERROR\ue007")
        assert page.texts("#details h2") == [ODD_NAMES[4]] and marked() == {"v4"}

        whole = view_box()
        page.click("#stage", drag=100)
        assert view_box()[0] < whole[0] and view_box()[2] == whole[2] and marked() == {"v4"}
        page.scroll("#stage", -300)
        assert view_box()[2] < whole[2]
        page.click("#fit")
        assert view_box() == whole

        assert not page.texts("img, b, i") and not page.errors()
        assert not page.run("return performance.getEntriesByType('resource')")
