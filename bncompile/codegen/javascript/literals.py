"""Spells values in JavaScript, in ASCII that is also safe inside a comment and inside a page's script element."""

import base64
import json
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

_CHUNK = 1 << 20
_BYTE_SHIFTS = np.arange(0, 35, 7, dtype=np.uint32)


def literal(value: object) -> str:
    """Return the literal for a string, a number or a boolean, or for nested lists of those."""
    return json.dumps(value).replace("<", "\\u003c").replace("*/", "*\\u002f")


def key(name: str) -> str:
    """Return a name as the key of an object literal. A plain "__proto__" there would set the prototype."""
    return f"[{literal(name)}]" if name == "__proto__" else literal(name)


def record(**fields: str) -> str:
    """Return an object literal with a line for each field. The values are source already."""
    return _indented("{", (f"{name}: {source}" for name, source in fields.items()), "}")


def array(items: Iterable[str]) -> str:
    """Return an array literal with a line for each item. The items are source already."""
    return _indented("[", items, "]")


def _indented(opening: str, items: Iterable[str], closing: str) -> str:
    lines = "".join(f"\n{item}," for item in items).replace("\n", "\n  ")
    return f"{opening}{lines}\n{closing}" if lines else opening + closing


def packed_doubles(numbers: ArrayLike) -> str:
    """Return the string that `unpackDoubles` reads."""
    return packed_bytes(np.asarray(numbers, "<f8").tobytes())


def packed_pairs(words: ArrayLike) -> str:
    """Return the string that `unpackPairs` reads. Neighbouring terms are alike, so most take two or three bytes."""
    pairs = np.ascontiguousarray(words, "<i8").view("<i4").reshape(-1, 2)
    steps = np.diff(pairs, axis=0, prepend=np.zeros((1, 2), np.int32)).ravel()
    unsigned = ((steps << 1) ^ (steps >> 31)).view(np.uint32)
    chunks = []
    for start in range(0, len(unsigned), _CHUNK):
        rests = unsigned[start : start + _CHUNK, None] >> _BYTE_SHIFTS
        digits = (rests & 127).astype(np.uint8) | (rests > 127) * np.uint8(128)
        chunks.append(digits[(rests > 0) | (_BYTE_SHIFTS == 0)].tobytes())
    return packed_bytes(b"".join(chunks))


def packed_bytes(data: bytes) -> str:
    """Return the string that `unpackBytes` reads."""
    return f'"{base64.b64encode(data).decode()}"'
