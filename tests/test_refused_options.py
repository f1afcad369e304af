"""An option that an output cannot honour is refused before anything is compiled, with advice that works."""

from pathlib import Path

import pytest

import bncompile

PUMP = Path(__file__).parents[1] / "examples" / "pump.bif"
VALUES = {"tunable": "Age", "map": ["Age", "Power"], "max_memory": "1MB"}
REFUSED = {
    ".onnx": "tunable map",
    ".c": "tunable map",
    ".ac": "tunable map max_memory",
    ".html": "map",
    ".bif": "tunable map max_memory",
}


@pytest.mark.parametrize("call", [bncompile.write, bncompile.stale])
@pytest.mark.parametrize(("suffix", "option"), [(s, option) for s in REFUSED for option in REFUSED[s].split()])
def test_the_refusal_comes_before_the_network_is_read(tmp_path, call, suffix, option):
    with pytest.raises(bncompile.CompileError, match=f"--{option.replace('_', '-')} .*; leave it out"):
        call(tmp_path / "absent.bif", tmp_path / f"model{suffix}", **{option: VALUES[option]})
    assert not list(tmp_path.iterdir())


def test_the_output_that_is_advised_honours_them_all(tmp_path):
    bncompile.write(PUMP, tmp_path / "model.npz", **VALUES)
    compiled = bncompile.load(tmp_path / "model.npz").compiled
    assert list(compiled.tunable) == ["Age"]
    assert set(compiled.variants[-1].maximised) == {"Age", "Power"}
    assert compiled.max_memory == 1 << 20


def test_an_empty_list_asks_for_nothing(tmp_path):
    assert bncompile.write(PUMP, tmp_path / "model.c", tunable=[], map=())
