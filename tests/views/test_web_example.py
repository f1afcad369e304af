"""The page in `examples/web`, and the JavaScript target under a browser's content security policy."""

import shutil
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

import bncompile
from tests.manual import ROOT
from tests.targets.test_conformance import clique

PUMP = ROOT / "examples/pump.bif"


@contextmanager
def served(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


def test_the_example_diagnoses_the_pump(browser, tmp_path):
    folder = shutil.copytree(ROOT / "examples/web", tmp_path / "web")
    bncompile.write(PUMP, folder / "model.mjs")
    with served(folder) as address:
        browser.call("/url", {"url": address})
    browser.choose("[name=Alarm] :nth-child(2)")
    browser.choose("[name=Flow] :nth-child(3)")
    expected = bncompile.compile(PUMP).marginals({"Alarm": "yes", "Flow": "low"})
    chances = [expected["Bearing"]["failing"], expected["Blockage"]["partial"], expected["Blockage"]["full"], 0]
    assert browser.each("meter", "e.value") == pytest.approx(chances, abs=1e-12)
    browser.choose("[name=Power] :nth-child(3)")
    assert browser.text("[role=status]").startswith("These findings cannot all be true")


@pytest.mark.parametrize("policy", ["script-src 'self' 'wasm-unsafe-eval'", "script-src 'self'"])
def test_dense_blocks_run_whether_or_not_webassembly_is_allowed(policy, browser, tmp_path):
    network = clique([9, 11, 10, 12, 9])
    assert "kernels: " in bncompile.write(network, tmp_path / "model.mjs")[0].read_text()
    page = f'<link rel="icon" href="data:,"><meta http-equiv="Content-Security-Policy" content="{policy}">'
    (tmp_path / "index.html").write_text(page + '<script type="module" src="app.js"></script>')
    script = 'import { posterior } from "./model.mjs"; window.answer = posterior("v2", { leaf: "s0" });'
    (tmp_path / "app.js").write_text(script)
    with served(tmp_path) as address:
        browser.call("/url", {"url": address})
    assert browser.run("return answer") == pytest.approx(bncompile.compile(network).posterior("v2", {"leaf": "s0"}))
    assert [error for error in browser.errors() if "WebAssembly" not in error["message"]] == []
