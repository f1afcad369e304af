"""A native module with its library runs where there is no compiler, and never runs a library that is not its own."""

import ast
import hashlib
import inspect
import json
import os
import pickle
import platform
import re
import runpy
import shutil
import subprocess
import sys
import zipfile

import pytest

import bncompile
from bncompile.codegen.native import native_source
from bncompile.runtime.backends.native.shipped import ShippedLibrary, chooser_name, load_shipped, machine_name
from tests.inference.oracle import Oracle
from tests.targets.harness import imported, needs_cc
from tests.targets.test_c import PUMP
from tests.test_module import grid

pytestmark = needs_cc

EVIDENCE = {"Alarm": "yes", "Flow": "low"}
EXPECTED = pytest.approx(
    dict(zip(["good", "failing"], Oracle(bncompile.read_network(PUMP)).joint(["Bearing"], EVIDENCE)))
)
IS_X86_LINUX = machine_name() == "linux-x86_64"


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    return bncompile.write(PUMP, tmp_path_factory.mktemp("written") / "pump.py", native=True)


@pytest.fixture
def shipped(written, tmp_path, monkeypatch):
    """The module and its library in another folder, with no compiler at hand."""
    monkeypatch.setenv("CC", "no-such-compiler")
    return [tmp_path / os.path.basename(shutil.copy(path, tmp_path)) for path in written]


def answer(module):
    return runpy.run_path(module)["posterior"]("Bearing", EVIDENCE)


def relabelled(old, new):
    def spoil(data):
        code, _, label = data[:-32].rpartition(b"\n")
        content = code + b"\n" + re.sub(old, new, label)
        return content + hashlib.sha256(content).digest()

    return spoil


def test_it_needs_no_compiler_and_writes_nothing(shipped, tmp_path):
    """The process then writes over the library in place, as `cp` would, and must go on."""
    script = f"""
import json, pump
first = pump.posterior("Bearing", {EVIDENCE})
open({shipped[1].name!r}, "wb").close()
print(json.dumps([first, pump.posterior("Bearing", {EVIDENCE}), pump.mpe()[1] < 0, pump.__file__[-3:]]))
"""
    nowhere = dict.fromkeys(["PATH", "HOME", "XDG_CACHE_HOME"], os.devnull)
    printed = subprocess.check_output([sys.executable, "-B", "-c", script], cwd=tmp_path, env=nowhere)
    assert json.loads(printed) == [EXPECTED, EXPECTED, True, ".py"]
    assert sorted(tmp_path.iterdir()) == sorted(shipped)


@pytest.mark.parametrize("how", ["both renamed", "module renamed", "linked"])
def test_it_finds_its_library_under_another_name(shipped, tmp_path, how):
    (module, library), other = shipped, tmp_path / "other.py"
    if how == "linked":
        (tmp_path / "elsewhere").mkdir()
        (other := tmp_path / "elsewhere" / "other.py").symlink_to(module)
    else:
        module.rename(other)
    if how == "both renamed":
        library.rename(tmp_path / library.name.replace("pump", "other"))
    assert answer(other) == EXPECTED


def test_it_finds_its_library_in_a_zip_archive(shipped, tmp_path):
    with zipfile.ZipFile(tmp_path / "app.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for path in shipped:
            archive.write(path, f"models/{path.name}")
        archive.writestr("models/__init__.py", "")
        archive.writestr("__main__.py", f"from models import pump; print(pump.posterior('Bearing', {EVIDENCE}))")
    assert ast.literal_eval(subprocess.check_output([sys.executable, "./app.zip"], cwd=tmp_path, text=True)) == EXPECTED


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (None, "missing"),
        (lambda data: data[:20_000], "damaged or cut short"),
        (lambda data: b"", "damaged or cut short"),
        (relabelled(rb"^\S+", b"linux-vax"), "built for another kind of machine"),
        (relabelled(rb"\w+$", b"0" * 32), "built for another version of the runtime"),
    ],
    ids=["missing", "cut short", "empty", "foreign", "outdated"],
)
def test_a_wrong_library_is_never_run(shipped, spoil, fault):
    module, library = shipped
    library.write_bytes(spoil(library.read_bytes())) if spoil else library.unlink()
    with pytest.raises(ImportError, match=f"{library.name} is {fault}.*name one in CC"):
        answer(module)
    found = bncompile.differences(PUMP, module, native=True)
    assert {path: [reason.message for reason in found[path]] for path in found} == {
        module: [],
        library: [f"it is {fault}"],
    }


def test_a_library_from_another_compiler_is_not_stale(shipped):
    module, library = shipped
    content = library.read_bytes()[:-32].replace(b"\0", b"\1", 1)
    library.write_bytes(content + hashlib.sha256(content).digest())
    assert bncompile.stale(PUMP, module, native=True) == []


def test_a_library_that_the_system_refuses_gives_way_to_the_compiler(shipped, monkeypatch):
    module, library = shipped
    content = b"no library" + library.read_bytes()[:-32]
    library.write_bytes(content + hashlib.sha256(content).digest())
    with pytest.raises(ImportError, match="refused by this system"):
        answer(module)
    monkeypatch.delenv("CC")
    assert answer(module) == EXPECTED


@pytest.mark.parametrize("lacks", [["os.memfd_create"], ["os.memfd_create", "a temporary folder"]], ids=str)
def test_it_loads_wherever_a_copy_can_or_cannot_be_put(shipped, monkeypatch, lacks):
    monkeypatch.delattr("os.memfd_create", raising=False)
    if "a temporary folder" in lacks:
        monkeypatch.setattr("tempfile.tempdir", os.devnull)
    assert answer(shipped[0]) == EXPECTED


def test_a_library_of_another_runtime_is_known_even_once_it_is_loaded(written):
    with pytest.raises(AttributeError, match="bn_best_level"):
        load_shipped(native_source() + "\n", ShippedLibrary(written[1], written[1].read_bytes()))


def test_a_pickle_carries_the_library(shipped):
    with imported(shipped[0]) as module:
        pickled = pickle.dumps(module.MODEL)
        shipped[1].unlink()
        module._shipped_or_built.cache_clear()
        assert pickle.loads(pickled).posterior("Bearing", EVIDENCE) == EXPECTED


@pytest.mark.skipif(
    platform.libc_ver()[0] != "glibc" or platform.machine() not in ("x86_64", "aarch64"), reason="needs glibc"
)
def test_it_asks_for_no_newer_glibc_than_numpy_does(written):
    versions = re.findall(rb"GLIBC_2\.(\d+)", written[1].read_bytes())
    assert max(map(int, versions)) <= 17


def numbers_from(model):
    """Runs the kernels in doubles, in logarithms, over a batch and for maxima."""
    first, *_, last = model.VARIABLES
    faint = {last: {state: 1e-305 * (k + 1) for k, state in enumerate(model.VARIABLES[last])}}
    batch = {last: list(model.VARIABLES[last]) * 9}
    return [*model.posterior(first, faint).values(), *model.score_samples(batch).tolist(), model.mpe()[1]]


@pytest.mark.skipif(not IS_X86_LINUX or not shutil.which("qemu-x86_64"), reason="needs qemu-x86_64")
@pytest.mark.parametrize(
    ("processor", "level"), [("Nehalem", "baseline"), ("Haswell,-xsave", "baseline"), ("Haswell", "avx2")]
)
def test_it_runs_on_an_older_processor(tmp_path, processor, level):
    """Without XSAVE, a processor still lists AVX2, but no operating system can enable it."""
    network = grid(5, 5)
    module, _ = bncompile.write(network, tmp_path / "model.py", native=True)
    script = f"""
import json, model as m
{inspect.getsource(numbers_from)}
best = getattr(m.runtime_library(m._C_SOURCE, m._SHIPPED), {chooser_name(native_source())!r})
print(json.dumps([best().decode(), numbers_from(m)]))
"""
    subprocess.run([sys.executable, "-m", "py_compile", module], check=True)
    command = [shutil.which("qemu-x86_64"), "-cpu", processor, sys.executable, "-c", script]
    done = subprocess.run(command, cwd=tmp_path, env={"PATH": os.devnull}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == [level, pytest.approx(numbers_from(bncompile.compile(network)), 1e-12)]
