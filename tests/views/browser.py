"""Just enough of the WebDriver protocol to use a page in headless Chromium."""

import base64
import http.client
import itertools
import json
import os
import re
import shutil
import subprocess
import time
from contextlib import contextmanager
from typing import NamedTuple

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
DRIVER = shutil.which("chromedriver")

_FLAGS = [
    "--headless",
    "--window-size=1400,900",
    "--no-first-run",
    *(f"--disable-{feature}" for feature in ("gpu", "quic", "background-networking", "component-update", "sync")),
    *["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0),
]

TAB, ENTER, ESCAPE, LEFT, UP, RIGHT, DOWN = "\ue004\ue007\ue00c\ue012\ue013\ue014\ue015"
_VISITS = itertools.count()
_SHIFT, _SHIFT_BIT = "\ue008", 8
_TOUCH_INTERVAL = 0.01


class Screen(NamedTuple):
    width: int
    height: int
    has_touch: bool


DESKTOP, PHONE = Screen(1280, 800, False), Screen(390, 844, True)


class Browser:
    def __init__(self, port, profile):
        self._connection, self._path = http.client.HTTPConnection("127.0.0.1", port, timeout=60), "/session"
        options = {"binary": CHROMIUM, "args": [*_FLAGS, f"--user-data-dir={profile}"]}
        wanted = {"goog:chromeOptions": options, "goog:loggingPrefs": {"browser": "SEVERE"}}
        self._path += "/" + self.call("", {"capabilities": {"alwaysMatch": wanted}})["sessionId"]
        self.use(DESKTOP)

    def call(self, path, body=None, method="POST"):
        self._connection.request(method, self._path + path, None if body is None else json.dumps(body))
        response = self._connection.getresponse()
        value = json.load(response)["value"]
        assert response.status == 200, value
        return value

    def devtools(self, command, **parameters):
        return self.call("/goog/cdp/execute", {"cmd": command, "params": parameters})

    def use(self, screen):
        self.screen = screen
        size = {"width": screen.width, "height": screen.height, "deviceScaleFactor": 1}
        self.devtools("Emulation.setDeviceMetricsOverride", mobile=screen.has_touch, **size)
        self.devtools("Emulation.setTouchEmulationEnabled", enabled=screen.has_touch)

    def open(self, path, address=""):
        """Load a page afresh, even if only its address differs from that of the one on show."""
        self.call("/url", {"url": f"{path.as_uri()}?{next(_VISITS)}{address}"})

    def go(self, where):
        """Press the browser's button "back", "forward" or "refresh"."""
        self.call(f"/{where}", {})
        self.settle()

    def run(self, script, *arguments):
        """Return what the body of a function returns, or what its promise comes to."""
        call = f"(function () {{ {script} }})(...{json.dumps(arguments)})"
        answer = self.devtools("Runtime.evaluate", expression=call, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in answer, answer["result"]
        return answer["result"].get("value")

    def visit(self, address):
        """Edit the address of the page on show."""
        self.run("return new Promise(done => { onhashchange = () => done(); location.hash = arguments[0]; })", address)

    def settle(self):
        self.run("return new Promise(done => requestAnimationFrame(() => setTimeout(done)))")

    def each(self, selector, expression):
        """Return the value of an expression in `e` for each element that matches."""
        return self.run(f"return [...document.querySelectorAll(arguments[0])].map(e => {expression})", selector)

    def texts(self, selector):
        return self.each(selector, "e.textContent")

    def text(self, selector):
        (text,) = self.texts(selector)
        return text

    def middle(self, selector):
        """Return the middle of an element, which must be in sight once any panel that holds it has been scrolled."""
        script = """
            const target = document.querySelector(arguments[0]);
            if (!target.closest("#stage")) target.scrollIntoView({ block: "nearest", inline: "nearest" });
            const box = target.getBoundingClientRect(), x = box.x + box.width / 2, y = box.y + box.height / 2;
            return [x, y, target.contains(document.elementFromPoint(x, y))];
        """
        x, y, is_in_sight = self.run(script, selector)
        assert is_in_sight, selector
        return x, y

    def click(self, selector, shift=False):
        """Click with the mouse or, on a phone, tap with a finger."""
        self.drag([self.middle(selector)], shift=shift)

    def drag(self, path, *other_fingers, shift=False):
        """Press at the first point of a path, move along it, and let go.

        A moving finger has times of its own, so that its speed does not depend on the machine's load.
        """
        if self.screen.has_touch:
            steps = [*zip(path, *other_fingers), ()]
            start = time.time() - _TOUCH_INTERVAL * len(steps)
            for step, points in enumerate(steps):
                self.devtools(
                    "Input.dispatchTouchEvent",
                    type="touchEnd" if not points else "touchMove" if step else "touchStart",
                    touchPoints=[{"id": finger, "x": x, "y": y} for finger, (x, y) in enumerate(points)],
                    **({"timestamp": start + _TOUCH_INTERVAL * step} if len(path) > 1 else {}),
                )
            self.settle()
            return
        steps = [("mousePressed", path[0]), *(("mouseMoved", point) for point in path[1:]), ("mouseReleased", path[-1])]
        for kind, (x, y) in steps:
            button = {"button": "left", "clickCount": 1, "modifiers": _SHIFT_BIT * shift}
            self.devtools("Input.dispatchMouseEvent", type=kind, x=x, y=y, **button)

    def press(self, keys, shift=False):
        """Type into whatever has the focus."""
        strokes = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        if shift:
            strokes = [{"type": "keyDown", "value": _SHIFT}, *strokes, {"type": "keyUp", "value": _SHIFT}]
        self.call("/actions", {"actions": [{"type": "key", "id": "keyboard", "actions": strokes}]})

    def choose(self, option):
        (element,) = self.call("/element", {"using": "css selector", "value": option}).values()
        self.call(f"/element/{element}/click", {})

    def scroll(self, selector, amount):
        x, y = self.middle(selector)
        self.devtools("Input.dispatchMouseEvent", type="mouseWheel", x=x, y=y, deltaX=0, deltaY=amount)
        self.settle()

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self.call("/screenshot", method="GET")))

    def errors(self):
        return self.call("/se/log", {"type": "browser"})


@contextmanager
def browsing(profile):
    with subprocess.Popen([DRIVER, "--port=0"], stdout=subprocess.PIPE, text=True) as driver:
        try:
            port = next(int(found[1]) for line in driver.stdout if (found := re.search(r"ly on port (\d+)", line)))
            browser = Browser(port, profile)
            try:
                yield browser
            finally:
                browser.call("", method="DELETE")
        finally:
            driver.terminate()
