"""Writes a scalar circuit as the `.ac` and `.lmap` of Chavira and Darwiche's Ace.

The `.ac` lists nodes, each after its operands. Its leaves are literals, which the `.lmap` ties to states and numbers.
"""

import io
import math
import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import quote

from bncompile.base.progress import track
from bncompile.circuit.scalar import ScalarCircuit
from bncompile.errors import TooLarge
from bncompile.ir import Network
from bncompile.ir.factors import MAX_ENTRIES
from bncompile.runtime.compiled import Compiled

_LARGEST_LOG = 700
"""The exponential of a number up to this is still a double."""


class AceFiles(NamedTuple):
    """The contents of the two files."""

    ac: bytes
    lmap: bytes


def ace_files(compiled: Compiled, network: Network) -> AceFiles:
    """Return the files of one circuit, with each query as one more variable."""
    variant = next((v for v in compiled.variants if len(v.queries) == len(compiled.queries)), None)
    if variant is None:
        raise TooLarge(
            "an .ac holds one circuit, and these queries were too large to compile together unasked; "
            "choose among them with --targets, or name them all in --observed"
        )
    scalar, variables = ScalarCircuit.of(compiled, variant), compiled.states()
    states = [(name, state) for name in variables for state in variables[name]]
    literal_of = {state: literal for literal, state in enumerate(states, 1)}
    literals, numbers = [], []
    for node, value in enumerate(scalar.inputs.tolist()):
        if node not in scalar.indicators:
            numbers.append(value)
        literals.append(
            literal_of[scalar.indicators[node]] if node in scalar.indicators else len(states) + len(numbers)
        )

    # Weights that are not probabilities were scaled down, so one more product at the top scales them back.
    parts = math.ceil(abs(scalar.log_scale) / _LARGEST_LOG)
    numbers += [math.exp(scalar.log_scale / parts)] if parts else []
    count = len(states) + len(numbers)

    ac = io.StringIO()
    scaling_nodes, scaling_edges = (2, parts + 1) if parts else (0, 0)
    ac.write(f"nnf {scalar.nodes + scaling_nodes} {scalar.edges + scaling_edges} {count}\n")
    ac.writelines(f"l {literal}\n" for literal in literals)
    operations = track(scalar.operations(), "Writing the circuit", scalar.nodes - len(literals))
    ac.writelines(_operation(is_sum, operands) for is_sum, operands in operations)
    if parts:
        ac.write(f"l {count}\n" + _operation(False, [scalar.nodes - 1] + [scalar.nodes] * parts))
    literal_map = _literal_map(variables, _table_sizes(variables, network), numbers)
    return AceFiles(ac.getvalue().encode(), "".join(literal_map).encode())


def _table_sizes(variables: dict[str, tuple[str, ...]], network: Network) -> dict[str, int]:
    """Return the number of entries in each variable's table.

    Ace's reader takes table i to be that of variable i, and allocates an array of its size. So what has no full
    table gets a single row: a query, a variable of a Markov network, or a noisy-MAX too large to expand.
    """
    sizes = {name: len(states) for name, states in variables.items()}
    for name, v in network.positions.items():
        if network.directed and name in sizes:
            entries = sizes[name] * math.prod(network.sizes[parent] for parent in network.parents[v])
            if entries <= MAX_ENTRIES:
                sizes[name] = entries
    return sizes


def _operation(is_sum: bool, operands: list[int]) -> str:
    """Return the line of the `.ac` for a sum or a product."""
    return f"{'+' if is_sum else '*'} {len(operands)} {' '.join(map(str, operands))}\n"


def _literal_map(
    variables: dict[str, tuple[str, ...]], table_sizes: dict[str, int], numbers: list[float]
) -> Iterator[str]:
    """Yield the lines of the `.lmap`: the variables, their tables, the indicators, and then the numbers.

    Readers expect a weight for each negative literal too, though no node uses one.
    """
    indicators = [(_field(name), position) for name, states in variables.items() for position in range(len(states))]
    yield "c Made by bncompile. A state is known by its position, as listed here.\n"
    yield from (f"c {_field(name)}: {' '.join(map(_field, states))}\n" for name, states in variables.items())
    yield f"cc$K$ALWAYS_SUM\ncc$S$NORMAL\ncc$N${len(indicators) + len(numbers)}\ncc$v${len(variables)}\n"
    yield from (f"cc$V${_field(name)}${len(states)}\n" for name, states in variables.items())
    yield f"cc$t${len(table_sizes)}\n"
    yield from (f"cc$T${_field(name)}${size}\n" for name, size in table_sizes.items())
    for literal, (name, position) in enumerate(indicators, 1):
        yield f"cc$I${literal}$1.0$+${name}${position}\ncc$C$-{literal}$1.0$I$\n"
    for literal, number in enumerate(numbers, len(indicators) + 1):
        yield f"cc$C${literal}${number!r}$I$\ncc$C$-{literal}$1.0$I$\n"


def _field(name: str) -> str:
    """Return a name with what would end a field or a line percent-encoded, since the format has no quoting."""
    return re.sub(r"[$%\x00-\x1f\x7f-\x9f\u2028\u2029]", lambda match: quote(match[0]), name)
