"""What the tests of pictures share."""

import shutil
from pathlib import Path

import pytest

from bncompile import Network

PUMP = Path(__file__).parents[2] / "examples" / "pump.bif"
ODD_NAMES = ['say "hi"', "<b>x</b>", "back\\N\\slash\\", "&amp; 'é' $style", "</script><img src=x onerror=alert(1)>"]

needs_dot = pytest.mark.skipif(shutil.which("dot") is None, reason="Graphviz's dot is not installed")


def odd_network():
    """A loop of five variables, whose names and states mean something in DOT, HTML or JavaScript."""
    a, b, c, d, e = ODD_NAMES
    parents = {b: [a], c: [a], d: [b], e: [c, d]}
    row = [0.25, 0.75]
    tables = {
        a: row,
        b: [row, row[::-1]],
        c: [[0.5, 0.5], row],
        d: [row, [0.9, 0.1]],
        e: [[row, row[::-1]], [row, row]],
    }
    return Network.from_arrays(dict.fromkeys(ODD_NAMES, ("<5", "\\l]]>")), parents, tables, name="<i>odd</i>\\G")
