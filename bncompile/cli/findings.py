"""Evidence as it is typed: `xray=yes`, `bp=low,normal`, `dysp=yes:0.8,no:0.2`."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from bncompile import CompileError, Network, read_evidence

Findings = Annotated[
    list[str] | None,
    Option("--evidence", "-e", metavar="A=x", help="A finding A=x, a choice A=x,y or a likelihood A=x:0.8,y:0.2."),
]
Actions = Annotated[list[str] | None, Option("--do", metavar="A=x", help="Intervene: set A, and cut its parents off.")]
EvidenceFile = Annotated[Path | None, Option(metavar="FILE", help="Evidence as JSON, or as a UAI .evid.")]


def evidence(network: Network, findings: list[str] | None, file: Path | None, encoding: str | None) -> dict[str, Any]:
    known: dict[str, Any] = {} if file is None else dict(read_evidence(file, encoding))
    return assignments(network, findings or (), known)


def assignments(network: Network, texts: Iterable[str], known: dict[str, Any]) -> dict[str, Any]:
    """Add typed findings to those already `known`."""
    for text in texts:
        name, value = split(network, text)
        states = network.variables[network.positions[name]].states if name in network.positions else ()
        parsed = value if value in states else _value(name, value.strip(), states)
        if known.setdefault(name, parsed) != parsed:
            raise CompileError(f"{name!r} is given twice, as {known[name]!r} and as {parsed!r}")
    return known


def split(network: Network, text: str) -> tuple[str, str]:
    """Names and states may hold an equals sign themselves, so split where the left side is a variable."""
    places = [i for i, character in enumerate(text) if character == "="]
    place = next((i for i in places if text[:i].strip() in network.positions), places[0] if places else 0)
    if not place or not text[place + 1 :].strip():
        raise CompileError(f"expected VARIABLE=STATE, not {text!r}")
    return text[:place].strip(), text[place + 1 :]


def target_and_state(network: Network, text: str) -> tuple[str, str | None]:
    """Split `NAME` or `NAME=STATE`."""
    if text in network.positions or "=" not in text:
        return text, None
    name, state = split(network, text)
    return name, state.strip()


def _value(name: str, text: str, states: tuple[str, ...]) -> object:
    """A state, a set of states or a likelihood."""
    parts = [part.strip() for part in text.split(",")]
    if text in states or not all(parts):
        return text
    if all(":" in part and part not in states for part in parts):
        weights = {state.strip(): weight for state, _, weight in (part.rpartition(":") for part in parts)}
        if len(weights) < len(parts):
            raise CompileError(f"the likelihood for {name!r} gives a state twice: {text}")
        return weights
    if len(parts) == len(states) > 1 and all(re.fullmatch(r"[\d.]+(e-?\d+)?", part) for part in parts):
        likelihood = ",".join(f"{state}:{part}" for state, part in zip(states, parts))
        choice = ",".join([part for part in dict.fromkeys(parts) if part in states][: len(states) - 1] or states[:1])
        raise CompileError(
            f"{name!r} is given as many numbers as it has states, which could be weights or states; "
            f"write {name}={likelihood} for a likelihood, or {name}={choice} for one of some states"
        )
    return text if len(parts) == 1 else set(parts)
