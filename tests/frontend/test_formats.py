"""What holds for every format: table order, the ways a file is saved, and the errors of a damaged one."""

import gzip
import random

import numpy as np
import pytest

from bncompile.errors import CompileError, TooLarge
from bncompile.frontend import read_network, read_text, text
from bncompile.ir import Network
from tests.frontend.compare import assert_same
from tests.frontend.fuzz import mutate
from tests.frontend.writers import WRITERS, write
from tests.networks import random_network

every_format = pytest.mark.parametrize("name", WRITERS)
WEATHER = Network.from_arrays(
    {"Météo": ["sec", "mouillé"], "Straße": ["glatt", "naß"]},
    {"Straße": ["Météo"]},
    {"Météo": [0.25, 0.75], "Straße": [[0.125, 0.875], [0.4, 0.6]]},
)


@every_format
def test_random_networks_read_back(read, name):
    for seed in range(10):
        network = random_network(seed, max_states=4, zeros=0.2)
        assert_same(read(write(name, network), name), network, names=name != "net.uai")


@every_format
@pytest.mark.parametrize(
    ("resave", "encoding"),
    [
        (lambda s: s.replace("\n", "\r\n").encode("utf-8-sig"), None),
        (lambda s: s.replace("\n", "\r").encode(), None),
        (lambda s: f"\n \n{s}\n\n".replace("\n", " \t\n").encode(), None),
        (lambda s: s.rstrip().encode(), None),
        (lambda s: gzip.compress(s.encode()), None),
        (lambda s: s.encode("cp1252"), "cp1252"),
        (lambda s: s.encode("utf-16"), "utf-16"),
    ],
)
def test_ways_of_saving_under_any_suffix(read, name, resave, encoding):
    network = read(resave(write(name, WEATHER)), "net.txt", encoding)
    assert_same(network, WEATHER, names=name != "net.uai")


@every_format
def test_a_file_cut_short_is_refused(read, name):
    whole = write(name, WEATHER).rstrip("\n;")
    # Nothing closes a UAI file, so a cut inside its last number cannot show.
    for end in range(0, whole.rindex(" ") if name == "net.uai" else len(whole), 3):
        with pytest.raises(CompileError):
            read(whole[:end], name)


@every_format
@pytest.mark.parametrize(
    ("entry", "cause"),
    [("-0.4", "negative"), ("nan", "finite"), ("0.4x", "'0.4x'"), ("0_4", "'0_4'"), ("0,4", "point")],
)
def test_a_bad_entry_is_named(refusal, name, entry, cause):
    error = refusal(write(name, WEATHER).replace("0.4", entry), name)
    assert cause in error.cause
    assert error.line > 1


@pytest.mark.parametrize("name", [name for name in WRITERS if name not in ("net.net", "net.uai")])
def test_rows_are_rescaled_within_one_percent(read, refusal, name):
    rounded = read(write(name, WEATHER).replace("0.4", "0.395"), name)
    np.testing.assert_allclose(rounded.table(1)[1], [0.395 / 0.995, 0.6 / 0.995])
    error = refusal(write(name, WEATHER).replace("0.4", "0.3"), name)
    assert "row (Météo=mouillé) of the table of 'Straße' sums to 0.9" in error.cause


@every_format
def test_damaged_files_raise_only_compile_errors(read, name):
    rng, whole, refused = random.Random(name), write(name, random_network(1, variables=4)), 0
    for _ in range(300):
        try:
            read(mutate(whole, rng), name)
        except CompileError:
            refused += 1
    assert refused > 100


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        ("", "net.bif", "empty"),
        ("a,b\n1,2\n", "cases.txt", "known format"),
        ("a,b\n1,2\n", "cases.csv", "the columns source and target"),
        ("<html></html>", "net.xml", "<html>"),
        (b"\x00\x01", "net.neta", "as .dne"),
        ("variable é".encode("cp1252"), "net.bif", "--encoding"),
        ("variable A".encode("utf-16"), "net.bif", "--encoding"),
        ("variable A".encode("utf-16-le"), "net.bif", "--encoding"),
        (gzip.compress(b"variable A" * 50, mtime=0)[:-9], "net.bif.gz", "gzip"),
        (b"\x1f\x8b\x08" + b"\xff" * 30, "net.bif.gz", "gzip"),
    ],
)
def test_files_that_are_not_networks(refusal, content, name, cause):
    assert cause in refusal(content, name).cause


def test_unreadable_paths_and_unknown_encodings(tmp_path, save):
    for path in (tmp_path / "absent.bif", tmp_path, "a\0b"):
        with pytest.raises(CompileError, match="cannot read"):
            read_network(path)
    for encoding in ("klingon", "hex", ""):
        with pytest.raises(CompileError, match="unknown encoding"):
            read_text(save("text"), encoding)


def test_the_size_limit_counts_decompressed_bytes(refusal, monkeypatch):
    monkeypatch.setattr(text, "MAX_FILE_BYTES", 1 << 20)
    assert "1 MiB" in refusal(gzip.compress(b" " * (2 << 20)), kind=TooLarge).cause
