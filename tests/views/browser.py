"""Just enough of the WebDriver protocol to use a page in headless Chromium."""

import http.client
import json
import os
import re
import shutil
import subprocess
from contextlib import contextmanager

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
DRIVER = shutil.which("chromedriver")

_FLAGS = [
    "--headless",
    "--window-size=1400,900",
    "--no-first-run",
    *(f"--disable-{feature}" for feature in ("gpu", "quic", "background-networking", "component-update", "sync")),
    *["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0),
]


class Browser:
    def __init__(self, port, profile):
        self._connection, self._path = http.client.HTTPConnection("127.0.0.1", port, timeout=60), "/session"
        options = {"binary": CHROMIUM, "args": [*_FLAGS, f"--user-data-dir={profile}"]}
        wanted = {"goog:chromeOptions": options, "goog:loggingPrefs": {"browser": "SEVERE"}}
        self._path += "/" + self.call("", {"capabilities": {"alwaysMatch": wanted}})["sessionId"]

    def call(self, path, body=None, method="POST"):
        self._connection.request(method, self._path + path, None if body is None else json.dumps(body))
        response = self._connection.getresponse()
        value = json.load(response)["value"]
        assert response.status == 200, value
        return value

    def open(self, path):
        self.call("/url", {"url": path.as_uri()})

    def run(self, script, *arguments):
        return self.call("/execute/sync", {"script": script, "args": arguments})

    def find(self, selector):
        return self.call("/element", {"using": "css selector", "value": selector})

    def texts(self, selector):
        return self.run("return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector)

    def type(self, selector, keys):
        (element,) = self.find(selector).values()
        self.call(f"/element/{element}/value", {"text": keys})

    def choose(self, option):
        (element,) = self.find(option).values()
        self.call(f"/element/{element}/click", {})

    def click(self, selector, drag=0):
        """With the mouse, at the middle of an element, moving right by `drag` pixels before letting go."""
        actions = [
            {"type": "pointerMove", "origin": self.find(selector), "x": 0, "y": 0, "duration": 0},
            {"type": "pointerDown", "button": 0},
            {"type": "pointerMove", "origin": "pointer", "x": drag, "y": 0, "duration": 0},
            {"type": "pointerUp", "button": 0},
        ]
        self.call("/actions", {"actions": [{"type": "pointer", "id": "mouse", "actions": actions}]})

    def scroll(self, selector, amount):
        action = {"type": "scroll", "origin": self.find(selector), "x": 0, "y": 0, "deltaX": 0, "deltaY": amount}
        self.call("/actions", {"actions": [{"type": "wheel", "id": "wheel", "actions": [action]}]})
        frames = "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))"
        self.call("/execute/async", {"script": frames, "args": []})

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
