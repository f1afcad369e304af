"""Reads an evidence file: JSON, or the `.evid` of the UAI competitions."""

import json
import sys
from typing import NoReturn

from bncompile.base.files import FilePath
from bncompile.errors import CompileError, TooLarge
from bncompile.frontend.text import read_text, reading, suffix
from bncompile.ir.validate import repeated


def read_evidence(path: FilePath, encoding: str | None = None) -> dict[str, object]:
    """Evidence by variable name: a state, a set of states, a likelihood by state, or None."""
    with reading(path):
        text = read_text(path, encoding)
        if suffix(path) == ".json" or text.lstrip().startswith(("{", "[")):
            return _parse_json(text)
        return _parse_uai(text)


def _parse_uai(text: str) -> dict[str, object]:
    from bncompile.frontend.uai import Words

    words = Words(text)
    # Older files open with a number of samples, which makes the count of words even.
    if len(words.words) % 2 == 0 and (samples := words.integer("the number of findings")) != 1:
        raise words.fault(
            f"expected n and then n pairs 'variable state'; the file lacks a number or has {samples} samples"
        )
    evidence: dict[str, object] = {}
    count = words.integer("the number of findings")
    if (left := len(words.words) - words.position) != 2 * count:
        raise words.fault(f"{count} findings need {2 * count} numbers, but {left} follow; a file holds one sample")
    for _ in range(count):
        name, state = str(words.integer("a variable")), str(words.integer("a state"))
        if evidence.setdefault(name, state) != state:
            raise words.fault(f"variable {name} is observed in two states")
    return evidence


def _parse_json(text: str) -> dict[str, object]:
    try:
        document = json.loads(text, object_pairs_hook=_object, parse_constant=_constant)
    except json.JSONDecodeError as error:
        raise CompileError(f"the file is not JSON: {error.msg}", line=error.lineno, column=error.colno) from None
    except RecursionError:
        raise TooLarge("the JSON is nested too deeply; evidence has two levels") from None
    except CompileError:
        raise
    except ValueError:
        raise CompileError("the JSON holds a number with too many digits") from None
    if not isinstance(document, dict):
        raise CompileError('evidence must be one JSON object, such as {"xray": "yes"}')
    return {name: _finding(name, value) for name, value in document.items()}


def _constant(word: str) -> NoReturn:
    raise CompileError(f"{word} is not a finite number; write null for a variable that is not observed")


def _object(pairs: list[tuple[str, object]]) -> dict[str, object]:
    if (twice := repeated([key for key, _ in pairs])) is not None:
        raise CompileError(f"{twice!r} is given twice")
    return dict(pairs)


def _finding(name: str, value: object) -> object:
    if isinstance(value, list):
        if not all(isinstance(state, str | int | float) for state in value):
            raise CompileError(f"the list for {name!r} must hold only states")
        # Numbers may have been meant as weights. Only the variable's states can tell, so the list is kept whole.
        return set(value) if any(isinstance(state, str) for state in value) or not value else value
    if isinstance(value, dict):
        for state, weight in value.items():
            if not isinstance(weight, int | float) or not 0 <= weight <= sys.float_info.max:
                raise CompileError(
                    f"the likelihood of {name}={state} is {weight!r:.40}, not a finite number, 0 or more"
                )
    return value
