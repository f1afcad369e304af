"""A topology in place of a network, as people and their tools save it."""

import contextlib
import gzip
import json
import random
import re

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import bncompile
from bncompile import CompileError, Network, TooLarge, read_network
from bncompile.cli import main
from bncompile.ir import topology
from tests.corpus import CORPUS, needs_corpus
from tests.frontend.fuzz import mutate
from tests.reliability.systems import random_topology

ALL = "all = connected(vertices, {edge e | true(e)})"
# Two parallel links from a to b, one on to c, and a loop.
EXPECTED = (1 - 0.1 * 0.2) * 0.7
CSV = "source,target,availability\na,b,0.9\na,b,0.8\nc,b,0.7\nc,c,0.5\n"
LINKS = [line.split(",") for line in CSV.splitlines()[1:]]
GML_EDGES = "".join(f'edge [ source "{u}" target "{v}" availability {p} ]\n' for u, v, p in LINKS)
XML_EDGES = "".join(f'<edge source="{u}" target="{v}"><data key="p">{p}</data></edge>' for u, v, p in LINKS)
FILES = {
    "plain.csv": CSV,
    "no-suffix": CSV,
    "title.csv": "Network of the north\n\n" + CSV,
    "german.csv": CSV.replace(",", ";").replace(".", ","),
    "percent.tsv": re.sub(r"0\.(\d)", r"\g<1>0 %", CSV).replace(",", "\t"),
    "gephi.csv": "Source,Target,Type,Id,Availability\n" + "".join(f"{u},{v},Undirected,,{p}\n" for u, v, p in LINKS),
    "zoo.gml": 'graph [ label "x"\n' + "".join(f'node [ id "{v}" label "None" ]\n' for v in "abc") + GML_EDGES + "]",
    "yed.gml": 'Creator "yFiles"\nVersion 2.1\ngraph\n[\ndirected 1\nnode [ id 9 isGroup 1 ]\n'
    + "".join(f'node\n[\nid {v}\ngid 9\nLabelGraphics [ text "K&ouml;ln [{v}]" ]\n]\n' for v in "abc")
    + GML_EDGES
    + "]",
    "yed.graphml": '<graphml><key id="p" for="edge" attr.name="Availability"/><graph edgedefault="directed">'
    '<node id="g"><graph><node id="a"/><node id="b"/></graph></node><node id="c"/>' + XML_EDGES + "</graph></graphml>",
}


def saved(folder, name, text):
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name


def chance(source, query=ALL, **options):
    return bncompile.infer(source, query.split()[0], query=query, **options).marginals[query.split()[0]]["true"]


@pytest.mark.parametrize("name", FILES)
def test_forms_of_a_file(tmp_path, name):
    path = saved(tmp_path, name, FILES[name])
    assert list(read_network(path).positions) == ["a-b", "a-b#2", "c-b", "c-c"]
    assert chance(path) == pytest.approx(EXPECTED)


@pytest.mark.parametrize("write", [nx.write_gml, nx.write_graphml])
def test_what_networkx_writes(tmp_path, write):
    graph = nx.MultiGraph([(u, v, {"availability": float(p)}) for u, v, p in LINKS])
    write(graph, tmp_path / "saved")
    (tmp_path / "saved.gz").write_bytes(gzip.compress((tmp_path / "saved").read_bytes()))
    assert chance(graph) == chance(tmp_path / "saved.gz") == pytest.approx(EXPECTED)


@pytest.mark.parametrize("seed", range(25))
def test_against_enumeration(tmp_path, seed):
    system = random_topology(seed)
    expected = sum(weight for events, weight in system.worlds() if system.has_failed(events))
    assert chance(system.source, **system.options) == pytest.approx(expected, rel=1e-9)


def test_the_option_fills_gaps_or_names_an_attribute(tmp_path):
    path = saved(tmp_path, "g.csv", "source,target,availability,Uptime\na,b,0.9,0.5\nb,c,,0.25\n")
    assert chance(path) == pytest.approx(0.9)
    assert chance(path, availability=0.5) == chance(path, availability="50%") == pytest.approx(0.45)
    assert chance(path, availability="uptime") == pytest.approx(0.125)


def test_many_nines_stay_exact(tmp_path):
    network = read_network(saved(tmp_path, "g.csv", "source,target\na,b\n"), availability="0.999999999999999999")
    assert network.table(0)[0] == 1e-18


def test_ids_that_clash_name_nothing(tmp_path):
    gephi = saved(tmp_path, "g.csv", "source,target,id\n0,1,0\n1,2,5\n2,0,west\n")
    assert list(read_network(gephi, availability=0.9).positions) == ["0-1", "1-2", "west"]


def test_vertices_by_id_or_label(tmp_path):
    sites = saved(tmp_path, "v.csv", "Id;Availability;Label\nb;0,5;hub\n")
    query = "ok = linked(a, c, {v | true(v)}, {edge e | true(e)}) and true(hub)"
    assert chance(saved(tmp_path, "g.csv", CSV), query, vertices=sites) == pytest.approx(EXPECTED / 2)
    by_label = saved(tmp_path, "v.csv", "label,availability\nko\u0308ln [b],0.5\n")
    assert read_network(saved(tmp_path, "g.gml", FILES["yed.gml"]), vertices=by_label).variables[0].name == "b"


def test_vertices_of_a_separate_graph(tmp_path):
    network = Network.from_arrays({"x": ["true", "false"]}, {}, {"x": [0.25, 0.75]})
    graph, sites = saved(tmp_path, "g.csv", "source,target\na,b\n"), saved(tmp_path, "v.csv", "id,variable\nb,x\n")
    assert chance(network, "ok = true(b)", graph=graph, vertices=sites) == pytest.approx(0.25)


def test_risks_from_a_network(tmp_path):
    weather = Network.from_arrays(
        {"Storm": ["calm", "wild"], "Flood": ["yes", "no"]},
        {"Flood": ["Storm"]},
        {"Storm": [0.8, 0.2], "Flood": [[0, 1], [0.5, 0.5]]},
    )
    path = saved(tmp_path, "g.csv", "source,target,availability,risks\na,b,0.9,Flood\na,b,,Flood\n")
    model = bncompile.compile(path, risks=weather, query=ALL)
    assert model.posterior("all")["true"] == pytest.approx(0.9)
    assert model.posterior("all", {"Storm": "wild"})["true"] == pytest.approx(0.5)
    assert read_network(path, risks=weather).failed == {"a-b": "false", "a-b#2": "false", "Flood": "yes"}


def test_from_one_command(tmp_path, capsys):
    path = saved(tmp_path, "g.csv", "source,target,id,risks\na,b,x,duct; dig\na,b,y,duct\n")
    risks = saved(tmp_path, "r.csv", "name,probability\nduct,0.1\ndig,0.5\nunused,0.3\n")
    words = ["infer", path, "all", "--query", ALL, "--availability", "0.8", "--risks", risks, "-e", "y=false", "--json"]
    with pytest.raises(SystemExit, match="0"):
        main(list(map(str, words)))
    assert json.loads(capsys.readouterr().out)["marginals"]["all"]["true"] == pytest.approx(0.18 * 0.4 / 0.28)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("source,target\na,b\n", {}, "nothing in this topology can fail"),
        (CSV.replace("0.8", "99.9"), {}, ":3: the availability of the edge from 'a' to 'b' is 99.9, but"),
        (CSV.replace("0.8", "high"), {}, "'high', which is not a number"),
        (CSV.replace("0.8", "-0.1"), {}, "not a number from 0 to 1"),
        (CSV, {"availability": "availabilty"}, "did you mean 'availability'"),
        (CSV, {"availability": float("nan")}, "not a number"),
        (CSV, {"risks": {"duct": 0.1}}, "no vertex or edge names any"),
        ("source,target,risks\na,b,duct\n", {}, ":2: the edge from 'a' to 'b' has the risk 'duct'; give"),
        ("source,target,risks\na,b,dukt\n", {"risks": {"duct": 0.1}}, "did you mean 'duct'"),
        ("source,target,risks\na,b,a\n", {"risks": {"a": 0.1}}, "'a' names both the vertex 'a' and a risk"),
        ("source,target,variable,availability\na,b,x,0.9\nb,c,x,0.8\n", {}, "differ in availability"),
        ("source,target,variable,availability\na,b,x,0.9\nb,c,x,\n", {}, "lacks its availability"),
        (CSV, {"vertices": "id,availability\nB,0.5\n"}, "v.csv:2: the graph has no vertex 'B'"),
        (CSV, {"vertices": "id,load\na,1\nb,1\nc,1\nTotal,3\n"}, "v.csv:5: the row 'Total' is no vertex"),
        (CSV, {"vertices": "id\na\na\n"}, "listed twice"),
        (FILES["zoo.gml"], {"vertices": "label,load\nNone,1\n"}, "3 vertices go by 'None'"),
        ("graph [ node [ id 1 ]", {}, "is it cut short?"),
    ],
)
def test_mistakes(tmp_path, text, options, message):
    if "vertices" in options:
        options = {"vertices": saved(tmp_path, "v.csv", options["vertices"])}
    with pytest.raises(CompileError, match=re.escape(message)):
        read_network(saved(tmp_path, "graph", text), **options)


def test_an_option_of_topologies_is_not_ignored_elsewhere():
    with pytest.raises(CompileError, match="--availability is for a topology"):
        bncompile.compile(Network.from_arrays({"x": ["a"]}, {}, {"x": [1]}), availability=0.9)


def test_a_module_is_the_same_from_any_folder(tmp_path):
    path, risks = (
        saved(tmp_path, "g.csv", "source,target,risks\na,b,r\n"),
        saved(tmp_path, "r", "name,probability\nr,0.1"),
    )
    bncompile.write(path, tmp_path / "m.py", risks=risks, vertices=saved(tmp_path, "v.csv", "id\na\n"))
    assert "bncompile g.csv --risks r --vertices v.csv -o m.py" in (tmp_path / "m.py").read_text("utf-8")


def test_limits(tmp_path, monkeypatch):
    with pytest.raises(TooLarge, match="nested"):
        read_network(saved(tmp_path, "g.gml", "graph [ " + "a [ " * 5000))
    monkeypatch.setattr(topology, "MAX_ELEMENTS", 6)
    with pytest.raises(TooLarge, match="limit of 6 vertices and edges"):
        read_network(saved(tmp_path, "g.csv", CSV))


def test_mutated_files_are_read_or_refused(tmp_path):
    rng, read = random.Random(0), 0
    for name in list(FILES) * 60:
        with contextlib.suppress(CompileError):
            read += bool(read_network(saved(tmp_path, name, mutate(FILES[name], rng))))
    assert read > 50


@needs_corpus
@pytest.mark.parametrize("name", ["Abilene.graphml", "Bren.graphml", "Cogentco.gml", "Geant2012.gml"])
def test_published_topologies_against_the_spanning_trees(name):
    """Where links almost never work, only spanning trees matter, and Kirchhoff's theorem counts those."""
    path = CORPUS / "topologies" / "published" / name
    if name.endswith(".gml"):
        graph = nx.parse_gml(path.read_text().replace("graph [", "graph [ multigraph 1", 1), label=None)
    else:
        graph = nx.read_graphml(path)
    log_trees = np.linalg.slogdet(nx.laplacian_matrix(graph, weight=None).toarray()[1:, 1:])[1]
    found = bncompile.infer(path, "all", {"all": True}, query=ALL, availability=1e-12).log_probability
    assert found == pytest.approx(log_trees + (len(graph) - 1) * np.log(1e-12), abs=1e-8)


THROUGH = "all = linked(a, c, {v | true(v)}, {edge e | true(e)})"
LINE = "source,target,availability,risks\na,b,0.9,storm\nb,c,0.9,\n"


def through(source, **options):
    return bncompile.infer(source, "all", query=THROUGH, **options).marginals["all"]["true"]


@pytest.mark.parametrize("header", ["availabilty", "Availability (%)", "avail", "unavailability"])
def test_a_slip_in_a_header_makes_nothing_infallible(tmp_path, header):
    sites = saved(tmp_path, "sites.csv", f"id,{header}\nb,0.5\n")
    with pytest.raises(CompileError, match="the vertices have no attribute 'availability', but have"):
        through(saved(tmp_path, "line.csv", LINE), vertices=sites, risks={"storm": 0.5})
    with pytest.raises(CompileError, match="the edges have no attribute 'availability', but have"):
        through(saved(tmp_path, "line.csv", f"source,target,{header}\na,b,0.5\nb,c,0.5\n"), availability=0.9)


def test_a_slip_in_the_header_of_risks(tmp_path):
    line = saved(tmp_path, "line.csv", LINE)
    for header in "risk", "shared risks":
        with pytest.raises(CompileError, match="the vertices have no attribute 'risks'"):
            through(line, vertices=saved(tmp_path, "sites.csv", f"id,{header}\nb,storm\n"), risks={"storm": 0.5})
    others = saved(tmp_path, "sites.csv", "id,links,available since\nb,2,May\n")
    assert through(line, vertices=others, risks=pd.Series({"storm": 0.5})) == pytest.approx(0.405)


def test_vertices_keep_their_availability_where_only_edges_have_the_named_attribute(tmp_path):
    line = saved(tmp_path, "line.csv", "source,target,availability,up\na,b,0.1,0.9\nb,c,0.1,0.9\n")
    sites = saved(tmp_path, "sites.csv", "id,availability\nb,0.5\n")
    assert through(line, vertices=sites, availability="up") == pytest.approx(0.405)


def test_the_defaults_of_a_graph_that_networkx_has_read(tmp_path):
    graph = nx.Graph(edge_default={"availability": 0.5}, node_default={"availability": 0.8})
    graph.add_nodes_from("ac", availability=1.0)
    graph.add_edges_from([("a", "b"), ("b", "c", {"availability": 0.9})])
    nx.write_graphml(graph, path := tmp_path / "line.graphml")
    assert [through(path), through(nx.read_graphml(path))] == pytest.approx([0.36, 0.36])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("source,target,Type\na,b,Undirected\nb,c,Directed\n", ":3: the graph mixes directed and undirected"),
        ("source,target,km,KM\na,b,1,1\nb,c,1,2\n", ":3: there are two columns named 'km', which differ"),
    ],
)
def test_rows_that_could_be_read_in_two_ways(tmp_path, text, message):
    with pytest.raises(CompileError, match=message):
        through(saved(tmp_path, "line.csv", text), availability=0.9)


def test_vertices_come_from_a_file(tmp_path):
    with pytest.raises(CompileError, match="--vertices takes the path of a CSV, and not a dict"):
        through(saved(tmp_path, "line.csv", LINE), vertices={"b": {"availability": 0.5}})
