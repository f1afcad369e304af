"""Output files are replaced whole or not at all, whatever the path is and however the run ends."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import bncompile
from bncompile import CompileError
from bncompile.api.staleness.comparison import model_differences
from bncompile.base.files import spare_inputs, write_files

PUMP = Path(__file__).parents[1] / "examples" / "pump.bif"
pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs symbolic links and signals")


@pytest.mark.parametrize("name", ["loop", "loop/m.py", "file/m.py", "none/m.py", "m" * 300, "a\0b", ".", "/"])
def test_a_path_that_cannot_be_written_is_named(tmp_path, name):
    (tmp_path / "loop").symlink_to("loop")
    (tmp_path / "file").touch()
    contents = {tmp_path / name: b"new"}
    spare_inputs(contents, [PUMP])
    assert [reason.kind for reason in model_differences(contents)[tmp_path / name]] == ["missing"]
    with pytest.raises(CompileError, match="cannot write here") as caught:
        write_files(contents)
    assert caught.value.file == str(tmp_path / name)
    assert sorted(os.listdir(tmp_path)) == ["file", "loop"]


def test_the_longest_name_is_written_through_a_link(tmp_path):
    target = tmp_path / ("m" * os.pathconf(tmp_path, "PC_NAME_MAX"))
    (tmp_path / "link").symlink_to(target)
    write_files({tmp_path / "link": b"new"})
    assert target.read_bytes() == b"new"


@pytest.mark.parametrize("name", ["m.c", "m.mjs", "m.ac", "m.py"])
def test_a_file_beside_the_output_is_replaced_only_if_it_was_generated(tmp_path, name):
    if (native := name == "m.py") and not shutil.which("cc"):
        pytest.skip("needs a C compiler")
    output, companion = bncompile.write(PUMP, tmp_path / name, native=native)
    generated = companion.read_bytes()
    for damaged in b"", generated[:9], generated + b"edited":
        companion.write_bytes(damaged)
        assert bncompile.stale(PUMP, output, native=native) == [companion]
        bncompile.write(PUMP, output, native=native)
        assert companion.read_bytes() == generated
    output.unlink()
    companion.write_bytes(b"mine")
    with pytest.raises(CompileError, match="not a generated one"):
        bncompile.write(PUMP, output, native=native)
    assert (companion.read_bytes(), output.exists()) == (b"mine", False)


def waiting_score(folder, hangup=signal.SIG_DFL):
    """Starts `score` on a pipe, and returns once it has made the draft of its output."""
    words = [sys.executable, "-m", "bncompile", "score", PUMP, "/dev/stdin", "-o", folder / "out.csv"]
    process = subprocess.Popen(words, stdin=subprocess.PIPE, preexec_fn=lambda: signal.signal(signal.SIGHUP, hangup))
    while not os.listdir(folder) and process.poll() is None:
        time.sleep(0.02)
    return process


@pytest.mark.parametrize("name", ["SIGHUP", "SIGTERM", "SIGXCPU"])
def test_a_signal_leaves_no_draft(tmp_path, name):
    with waiting_score(tmp_path) as process:
        process.send_signal(signal.Signals[name])
        assert process.wait(60) == 128 + signal.Signals[name]
    assert not os.listdir(tmp_path)


def test_a_run_under_nohup_outlives_its_terminal(tmp_path):
    with waiting_score(tmp_path, hangup=signal.SIG_IGN) as process:
        process.send_signal(signal.SIGHUP)
        process.communicate(b"Alarm\nyes\n", 60)
    assert os.listdir(tmp_path) == ["out.csv"]
