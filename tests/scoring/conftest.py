import csv

import pytest

import bncompile

NETWORK = bncompile.Network.from_arrays(
    {"Floor": ["2", "0", "1"], "Lift": ["True", "False"], "Fault": ["None", "NA", "nan"], "Smoke": ["yes", "no"]},
    {"Lift": ["Floor"], "Fault": ["Lift"], "Smoke": ["Lift"]},
    {
        "Floor": [0.3, 0.5, 0.2],
        "Lift": [[1, 0], [0.25, 0.75], [0.6, 0.4]],
        "Fault": [[0.5, 0.3, 0.2], [0.7, 0.1, 0.2]],
        "Smoke": [[0.1, 0.9], [0.45, 0.55]],
    },
)


def read_rows(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


@pytest.fixture(params=[1, 1 << 18], ids=["row by row", "one block"])
def scored(request, tmp_path, monkeypatch):
    """Scores a text and returns the rows of the output. Where the blocks are cut must make no difference."""
    monkeypatch.setattr("bncompile.scoring.scorer._BLOCK_RESULTS", request.param)

    def run(text, **options):
        (tmp_path / "in.csv").write_bytes(text.encode() if isinstance(text, str) else text)
        options = {"targets": "Lift"} | options
        run.summary = bncompile.score(NETWORK, tmp_path / "in.csv", tmp_path / "out.csv", **options)
        return read_rows(tmp_path / "out.csv")

    return run
