"""`--check` says what differs in each file of every kind of output, and its status tells stale from broken."""

import base64
import json
import runpy
import shutil
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import bncompile
from bncompile import Network
from bncompile.api import outputs
from bncompile.api.staleness.carriers import HEADING, carrier_for
from bncompile.cli import main
from bncompile.ir import Factor
from bncompile.ir.annotations import Annotation
from tests.networks import chain

EXAMPLES = Path(__file__).parents[1] / "examples"
STATES = {"rain": ["no", "yes"], "hose": ["off", "on"], "wet": ["no", "yes"]}
PARENTS = {"wet": ["rain"]}
TABLES = {"rain": [0.8, 0.2], "hose": [0.6, 0.4], "wet": [[0.9, 0.1], [0.3, 0.7]]}
QUERY = "def soaked = value(wet) = yes\nquery slippery = soaked and value(hose) = on"
NEEDS = {".html": lambda: shutil.which("dot"), ".onnx": lambda: pytest.importorskip("onnx")}


def lawn(states=(), parents=(), tables=(), name="lawn"):
    return Network.from_arrays(STATES | dict(states), PARENTS | dict(parents), TABLES | dict(tables), name)


def reasons(source, output, **options):
    """Returns the messages by the name of each stale file."""
    found = bncompile.differences(source, output, **options)
    return {path.name: [reason.message for reason in own] for path, own in found.items() if own}


@pytest.fixture(params=[*outputs._TARGETS, ".bif", ".xdsl", ".uai"])
def files(request, tmp_path):
    """The files of each kind of output."""
    if not NEEDS.get(request.param, lambda: True)():
        pytest.skip(f"needs the tools for {request.param}")
    return bncompile.write(lawn(), tmp_path / f"model{request.param}")


def test_stale_files_are_those_that_writing_changes_and_the_table_is_named(files):
    other, before = lawn(tables={"rain": [0.75, 0.25]}), [path.read_bytes() for path in files]
    found = reasons(other, files[0])
    bncompile.write(other, files[0])
    changed = [path.name for path, data in zip(files, before) if path.read_bytes() != data]
    assert changed
    assert found == {name: ["only numbers differ: the table of 'rain' has changed"] for name in changed}


def test_other_line_ends_are_fresh_and_an_edit_is_found_in_each_file(files):
    is_binary = files[0].suffix in (".npz", ".onnx")
    for path in files:
        first, second, rest = path.read_bytes().split(b"\n", 2) if not is_binary else (b"", b"", b"")
        path.write_bytes(b"?" + path.read_bytes()[1:] if is_binary else b"\n".join([first, second + b" ", rest]))
    found = bncompile.differences(lawn(), files[0])
    assert [[(reason.kind, reason.line) for reason in found[path]] for path in files] == [
        [("edited", None if is_binary else 2)]
    ] * len(files)
    for path in bncompile.write(lawn(), files[0]):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\n" if is_binary else b"\r\n"))
    assert bncompile.stale(lawn(), files[0]) == []


@pytest.mark.parametrize(
    ("network", "options", "expected"),
    [
        (lawn({"sun": ["no", "yes"]}, {}, {"sun": [0.5, 0.5]}), {}, ["the variable 'sun' has been added"]),
        (
            Network.from_arrays({"rain": STATES["rain"]}, {}, {"rain": TABLES["rain"]}, "lawn"),
            {},
            ["the variables 'hose' and 'wet' have been removed"],
        ),
        (
            Network.from_arrays(dict(reversed(STATES.items())), PARENTS, TABLES, "lawn"),
            {},
            ["the variables are in another order"],
        ),
        (
            lawn({"hose": ["off", "open"]}),
            {},
            ["the states of 'hose' were 'off' and 'on', and are now 'off' and 'open'"],
        ),
        (lawn(parents={"wet": ["hose"]}), {}, ["the parents of 'wet' have changed"]),
        (lawn(name="yard"), {}, ["the network's name has changed"]),
        (lawn(), {"tunable": "rain"}, ["it was made with no --tunable, and this command has --tunable rain"]),
        (
            lawn(),
            {"targets": "hose", "observed": []},
            [
                "it was made with no --targets, and this command has --targets hose",
                "it was made with no --observed, and this command has --observed ''",
            ],
        ),
    ],
)
def test_a_change_is_said_in_the_users_words(tmp_path, network, options, expected):
    bncompile.write(lawn(), tmp_path / "model.npz")
    assert reasons(network, tmp_path / "model.npz", **options) == {"model.npz": expected}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (QUERY.replace("and", "or"), ["the query 'slippery' has changed"]),
        (QUERY.replace("= yes", "= no"), ["the definition 'soaked' has changed"]),
        (QUERY.replace("slippery", "icy"), ["the query 'icy' has been added", "the query 'slippery' has been removed"]),
        ("# A note.\n" + QUERY.replace(" and", "\n  and"), None),
    ],
)
def test_queries_are_compared_one_by_one(tmp_path, text, expected):
    (query := tmp_path / "lawn.mso").write_text(QUERY)
    bncompile.write(lawn(), tmp_path / "model.npz", query=query)
    query.write_text(text)
    assert reasons(lawn(), tmp_path / "model.npz", query=query).get("model.npz") == expected


def test_every_kind_of_table_is_named(tmp_path):
    temporal, diagram = (bncompile.read_network(EXAMPLES / name) for name in ("bearing.xdsl", "overhaul.net"))
    (step, *steps), (utility, *utilities) = temporal.temporal.transitions, diagram.utilities
    steps = (replace(step, table=step.table[..., ::-1]), *steps)
    markov = replace(lawn(), directed=False, normalised=False)
    noisy = [lawn(tables={"wet": bncompile.noisy_or({"rain": p}, present="yes")}) for p in (0.5, 0.6)]
    pairs = {
        f"table of {temporal.variables[step.child].name!r}": (
            temporal,
            replace(temporal, temporal=replace(temporal.temporal, transitions=steps)),
        ),
        f"utility {utility.name!r}": (
            diagram,
            replace(diagram, utilities=(replace(utility, table=utility.table + 1), *utilities)),
        ),
        "potential '1 (rain)'": (markov, replace(markov, factors=(Factor((0,), np.ones(2)), *markov.factors[1:]))),
        "table of 'wet'": noisy,
    }
    for name, (old, new) in pairs.items():
        bncompile.write(old, tmp_path / "model.npz")
        assert reasons(new, tmp_path / "model.npz") == {"model.npz": [f"only numbers differ: the {name} has changed"]}


def test_a_label_is_in_the_manifest_only_of_an_output_that_shows_it(tmp_path, monkeypatch):
    def labels(compilation, output):
        return {output: repr(compilation.network.annotations).encode()}

    monkeypatch.setitem(outputs._TARGETS, ".html", outputs._TARGETS[".html"]._replace(write=labels))
    labelled = replace(lawn(), annotations={"rain": Annotation(label="Rain at night")})
    page, stored = (bncompile.write(lawn(), tmp_path / name)[0] for name in ("model.html", "model.npz"))
    assert reasons(labelled, page) == {"model.html": ["a label, a description or a position has changed"]}
    assert stored.read_bytes() == bncompile.write(labelled, tmp_path / "other.npz")[0].read_bytes()


def test_a_table_that_was_pruned_changes_no_byte(tmp_path):
    options = {"targets": "wet", "observed": "rain"}
    (first,), (second,) = (
        bncompile.write(lawn(tables={"hose": table}), tmp_path / f"{table[0]}.npz", **options)
        for table in ([0.5, 0.5], [0.1, 0.9])
    )
    assert first.read_bytes() == second.read_bytes()


def test_another_version_is_told_from_an_edit_and_the_old_module_is_never_run(tmp_path, monkeypatch):
    path = tmp_path / "model.py"
    with monkeypatch.context() as patch:
        patch.setattr("bncompile.codegen.python.module_source", lambda *_: "raise SystemExit\n")
        bncompile.write(lawn(), path)
    assert [reason.kind for reason in bncompile.differences(lawn(), path)[path]] == ["version"]
    path.write_text("raise SystemExit\n")
    assert "another version" in reasons(lawn(), path)["model.py"][0]


def test_an_edit_is_still_seen_beside_a_change_or_after_the_manifest(tmp_path):
    (path,) = bncompile.write(lawn(), tmp_path / "model.py")
    lines = path.read_bytes().count(b"\n")
    path.write_bytes(path.read_bytes() + b"NOTE = 1\n")
    assert runpy.run_path(path)["NOTE"] == 1
    assert [(reason.kind, reason.line) for reason in bncompile.differences(lawn(), path)[path]] == [
        ("edited", lines + 1)
    ]
    assert [reason.kind for reason in bncompile.differences(lawn(name="yard"), path)[path]] == ["structure", "edited"]


@pytest.mark.parametrize("text", ["[]", '{"variable": 1}', '{"variable": {"a": [1]}}', "[" * 10**5, "\xff"], ids=len)
def test_a_manifest_of_the_wrong_shape_is_an_edit(tmp_path, text):
    (path,) = bncompile.write(lawn(), tmp_path / "model.c")[:1]
    body, _ = carrier_for(path).detach(path.read_bytes())
    encoded = base64.b64encode(zlib.compress(text.encode("latin-1")))
    path.write_bytes(body + b"/* %b */\n/* manifest:%b */\n" % (HEADING, encoded))
    assert "manifest has been edited or damaged" in reasons(lawn(), path)["model.c"][0]


def test_a_manifest_too_long_for_a_npz_loses_only_its_names(tmp_path):
    network, path = chain(6000), tmp_path / "model.npz"
    bncompile.write(network, path, effort=0)
    assert len(bncompile.load(path).VARIABLES) == 6000
    other = replace(network, factors=(Factor((0,), np.array([0.25, 0.75])), *network.factors[1:]))
    assert reasons(other, path, effort=0) == {"model.npz": ["only numbers differ: some tables have changed"]}


@pytest.fixture
def check(capsys):
    """Runs `--check`, and returns its status and all that it prints."""

    def check(*words):
        with pytest.raises(SystemExit) as stop:
            main([*map(str, words), "--check"])
        printed, code = "".join(capsys.readouterr()), stop.value.code
        return (1, printed + code) if isinstance(code, str) else (code, printed)

    return check


def test_the_status_tells_fresh_from_stale_from_broken(check, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    bncompile.write(lawn(), "lawn.bif")
    bncompile.write("lawn.bif", "model.c")
    assert check("lawn.bif", "-o", "model.c") == (0, "")
    Path("model.h").unlink()
    assert check("lawn.bif", "-o", "model.c") == (
        1,
        "stale: model.h\n  it is missing\nrun the same command without --check",
    )
    status, printed = check("lawn.bif", "-o", "model.c", "--json")
    missing = {"kind": "missing", "message": "it is missing", "names": [], "line": None}
    assert (status, json.loads(printed)) == (1, {"stale": True, "files": {"model.c": [], "model.h": [missing]}})
    shutil.copy("lawn.bif", "yard.bif")
    assert "it names 'lawn.bif' as its input, and not 'yard.bif'" in check("yard.bif", "-o", "model.c")[1]
    for words in ["absent.bif"], ["lawn.bif", "--targets", "snow"], ["lawn.bif", "--map", "wet"], ["lawn.bif", "-z"]:
        status, printed = check(*words, "-o", "model.c")
        assert (status, "Traceback" in printed, "error" in printed.lower()) == (2, False, True)
    monkeypatch.setattr("bncompile.differences", None)
    status, printed = check("lawn.bif", "-o", "model.c")
    assert (status, "TypeError" in printed) == (2, True)
