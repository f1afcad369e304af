"""One browser serves all the tests of the page."""

import shutil

import pytest

from tests.views.browser import CHROMIUM, DESKTOP, DRIVER, PHONE, browsing


@pytest.fixture(scope="package")
def browser(tmp_path_factory):
    if not (CHROMIUM and DRIVER and shutil.which("dot")):
        pytest.skip("Chromium, chromedriver and dot are not all installed")
    with browsing(tmp_path_factory.mktemp("profile")) as browser:
        yield browser


def _page(browser, screen):
    """No page may log an error, or ask for any other file."""
    browser.use(screen)
    yield browser
    assert not browser.errors()
    assert not browser.run("return performance.getEntriesByType('resource')")


@pytest.fixture
def desktop(browser):
    yield from _page(browser, DESKTOP)


@pytest.fixture
def phone(browser):
    yield from _page(browser, PHONE)


@pytest.fixture(params=[DESKTOP, PHONE], ids=["desktop", "phone"])
def page(browser, request):
    yield from _page(browser, request.param)
