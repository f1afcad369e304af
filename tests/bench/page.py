"""How long the page takes to answer a click: python -m tests.bench.page [network ...]

The time runs from the event of letting go of the button until the browser has laid out and painted the next frame.
Each click observes a state or takes it back, so none can reuse the answer to the one before. The last column is the
processor time of the page's thread for each click, which other work on the machine does not stretch.
"""

import statistics
import sys
import tempfile
from pathlib import Path
from urllib.parse import urlencode

import bncompile
from tests.bench.timing import header, leaf_cases, network, path, row
from tests.views.browser import DESKTOP, PHONE, browsing

CLICKS = 30

# A message that is posted within an animation frame arrives once that frame has been painted.
_STOPWATCH = """
    globalThis.times = [];
    addEventListener("click", ({ timeStamp }) => requestAnimationFrame(() => {
        const { port1, port2 } = new MessageChannel();
        port1.onmessage = () => times.push(performance.now() - timeStamp);
        port2.postMessage(null);
    }), true);
"""


def click_times(browser, selector):
    """Return the milliseconds of each click, the first included."""
    browser.run(_STOPWATCH)
    for _ in range(CLICKS):
        browser.click(selector)
        browser.run("return new Promise(done => setTimeout(done, 150))")
    assert browser.run("return times.length") == CLICKS and not browser.errors()
    return browser.run("return times")


def thread_seconds(browser):
    metrics = browser.devtools("Performance.getMetrics")["metrics"]
    return next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")


def rows(browser, name, folder):
    """Click a state of a leaf, with a few other leaves observed."""
    page = folder / f"{name}.html"
    bncompile.write(path(name), page)
    (leaf, state), *others = leaf_cases(network(name), 1)[0].items()
    variable = network(name).variables[network(name).positions[leaf]]
    button = f"[data-state='{variable.states.index(state)}']"
    findings = {f"is.{other}": own for other, own in others[:5]}
    for screen, view, is_whole, selector in (
        (DESKTOP, "network", False, f"#stage .selected {button}"),
        (DESKTOP, "network", True, f"#details {button}"),
        (DESKTOP, "list", False, f"#sheet .selected {button}"),
        (DESKTOP, "circuit", False, f"#details {button}"),
        (PHONE, "network", False, f"#stage .selected {button}"),
    ):
        browser.use(screen)
        browser.open(page, "#" + urlencode({"view": view, "select": leaf, **findings}))
        if is_whole:
            browser.click("#fit")
        browser.settle()
        start = thread_seconds(browser)
        times = click_times(browser, selector)
        busy = 1000 * (thread_seconds(browser) - start) / CLICKS
        figures = (f"{figure:.0f}" for figure in (statistics.median(times), max(times), busy))
        size = f"{page.stat().st_size / 1e6:.1f}"
        yield name, size, f"{screen.width}×{screen.height}", view + ", all in sight" * is_whole, *figures


if __name__ == "__main__":
    header("network", "MB", "screen", "view", "median ms", "slowest ms", "CPU ms")
    with tempfile.TemporaryDirectory() as folder, browsing(Path(folder) / "profile") as browser:
        browser.devtools("Performance.enable", timeDomain="threadTicks")
        for name in sys.argv[1:] or ["andes"]:
            for cells in rows(browser, name, Path(folder)):
                row(*cells)
