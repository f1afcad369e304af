"""The command, files of cases, and graphs whose states come from the cases."""

import json
import shlex

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import bncompile
from bncompile.cli import main
from tests.learning.oracle import as_csv, assert_same_tables, holed_sample
from tests.manual import ROOT, run_command

PUMP = ROOT / "examples/pump.bif"


def command(*words):
    return run_command(shlex.join(["bncompile", "fit", *map(str, words)]))


def test_the_command_saves_what_the_call_returns(tmp_path):
    network = bncompile.read_network(PUMP)
    cases = holed_sample(network, 200, hidden=[2])
    cases[4, [5, 6]] = 1, 0  # Water flows without power.
    text = "Pumps of 2026\n\n" + as_csv(network, cases).replace(",,", ",-,").replace(",", ";")
    (tmp_path / "cases.csv").write_text(text, "utf-16")
    options = ["--missing", "-", "--cases-encoding", "utf-16", "--prior", "0.5", "--fixed", "Age", "--json"]
    status, printed = command(PUMP, tmp_path / "cases.csv", "-o", tmp_path / "fitted.bif", *options)
    expected = bncompile.fit(network, cases, prior=0.5, fixed="Age")
    assert not status and "no case observes Silt" in printed and "rule out: row 5" in printed
    assert_same_tables(bncompile.read_network(tmp_path / "fitted.bif"), expected.network)
    assert json.loads(printed.splitlines()[-1])["log_likelihoods"] == pytest.approx(expected.log_likelihoods)


@pytest.mark.parametrize(
    ("output", "message"),
    [
        ("old.bif", "cases.csv:3: row 2, column 'Age': 'Age' has no state 'old'"),
        ("fitted.txt", "the suffix picks"),
        ("absent/fitted.bif", "cannot write here"),
    ],
)
def test_a_fault_leaves_the_output_alone_and_a_bad_output_is_refused_first(tmp_path, output, message):
    (tmp_path / "cases.csv").write_text("Age\nnew\nold\n")
    (tmp_path / "old.bif").write_text("kept")
    status, printed = command(PUMP, tmp_path / "cases.csv", "-o", tmp_path / output)
    assert status and message in printed
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cases.csv", "old.bif"]
    assert (tmp_path / "old.bif").read_text() == "kept"


@pytest.mark.parametrize("form", ["pandas", "polars", "rows", "csv", "parquet"])
def test_a_graph_takes_its_states_from_the_cases(tmp_path, form):
    columns = {"id": [1, 2, 3, 4, 5], "size": [10, 2, None, 2, 10], "Colour": ["red", "blue", "red", None, "red"]}
    cases = frame = pd.DataFrame(columns)
    if form == "polars":
        cases = pytest.importorskip("polars").DataFrame(columns).lazy()
    elif form == "rows":
        cases = iter(frame.to_dict("records"))
    elif form == "csv":
        (cases := tmp_path / "cases.csv").write_text(
            "Log\nid,size,Colour\n1,10,red\n2,2,blue\n3,NA,red \n4,2.0,\n5,10,red\n"
        )
    elif form == "parquet":
        frame.to_parquet(cases := tmp_path / "cases.parquet")
    states = {"size": ["2", "10"], "colour": ["blue", "red"]}
    expected = bncompile.fit(bncompile.Network.from_arrays(states, {"colour": ["size"]}), frame)
    assert_same_tables(bncompile.fit(nx.DiGraph([("size", "colour")]), cases).network, expected.network)


def test_states_that_are_declared_keep_their_order():
    graph = nx.DiGraph([("H", "level")])
    frame = pd.DataFrame({"level": pd.Categorical(["low", "high"], ["low", "medium", "high"])})
    with pytest.raises(bncompile.CompileError, match="no case observes 'H'"):
        bncompile.fit(graph, frame)
    graph.nodes["H"]["states"] = ["yes", "no"]
    assert [v.states for v in bncompile.fit(graph, frame).network.variables] == [
        ("yes", "no"),
        ("low", "medium", "high"),
    ]


@pytest.mark.parametrize(
    ("graph", "cases", "message"),
    [
        (nx.Graph([("a", "b")]), {"a": [1], "b": [1]}, "undirected"),
        (nx.DiGraph([("a", "b"), ("b", "a")]), {"a": [1], "b": [1]}, "cycle"),
        (nx.DiGraph([("a", "b")]), {"a": np.arange(2000) / 7, "b": [1] * 2000}, "bins"),
        (nx.DiGraph([("a", "b")]), np.zeros((3, 2), int), "data frame"),
    ],
)
def test_a_graph_that_cannot_be_fitted_is_refused(graph, cases, message):
    with pytest.raises(bncompile.CompileError, match=message):
        bncompile.fit(graph, cases)


def test_the_command_reads_a_topology_with_its_options(tmp_path):
    (tmp_path / "line.csv").write_text("source,target,id,risks\na,b,link,storm\n")
    (tmp_path / "risks.csv").write_text("name,probability\nstorm,0.5\n")
    (tmp_path / "days.csv").write_text("storm,link\ntrue,false\nfalse,true\nfalse,true\nfalse,false\n")
    network, risks, days, output = (str(tmp_path / name) for name in ("line.csv", "risks.csv", "days.csv", "out.bif"))
    with pytest.raises(SystemExit, match="0"):
        main(["fit", network, days, "--risks", risks, "--availability", "0.9", "--prior", "0", "-o", output])
    fitted = bncompile.read_network(output)
    assert fitted.table("storm") == pytest.approx([0.75, 0.25])
    assert fitted.table("link.own") == pytest.approx([1 / 3, 2 / 3], abs=1e-2)


def test_an_output_that_cannot_hold_time_is_refused_before_the_cases_are_read(tmp_path):
    with pytest.raises(SystemExit, match=r"temporal, so its suffix must be one of \.xdsl"):
        main(
            ["fit", str(ROOT / "examples/bearing.xdsl"), str(tmp_path / "absent.csv"), "-o", str(tmp_path / "out.bif")]
        )
