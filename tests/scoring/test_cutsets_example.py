"""Runs the comparison of loop cutsets and clique trees, and checks the paper's two claims in what it prints."""

import runpy
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


def test_the_example_bears_out_the_paper(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["compare.py", str(EXAMPLES / "pump.bif"), "-o", str(tmp_path / "plot.png")])
    runpy.run_path(str(EXAMPLES / "cutsets/compare.py"), run_name="__main__")
    rows = [line.split() for line in capsys.readouterr().out.splitlines()[2:]]
    assert {row[0] for row in rows} == {"parallel_loops", "diamonds", "pump"}
    for name, variables, cutset, its_clique, min_fill_clique, *_ in rows:
        if name == "parallel_loops":
            assert (int(cutset), int(its_clique) <= 4) == (1, True)
        if name == "diamonds":
            assert (int(cutset), int(min_fill_clique)) == ((int(variables) - 1) // 3, 3)
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
