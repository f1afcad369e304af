"""Puts a manifest at the end of a file, where the programs that read the file pass over it, and takes it out again."""

import base64
import json
import math
import re
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from bncompile.api.staleness.manifest import Manifest, without_names

HEADING = b"What this was made from, compressed, so that a check by bncompile can say what has changed."
_MARK = b"manifest:"
_CHUNK = re.compile(_MARK + rb"([A-Za-z0-9+/=]+)")
_WIDTH = 1 << 10
_DIGEST_BYTES = 4
_MAX_BYTES = 1 << 28
"""No more than this is decompressed from a file, which may come from anywhere."""


class Carrier(NamedTuple):
    """How one kind of file holds some lines of ASCII."""

    line: bytes = b"%b\n"
    """The form of each line, which in a text file is a comment."""
    frame: Callable[[bytes], bytes] = bytes
    """It makes the lines into a field of a binary file."""
    replaces: bytes = b""
    """The end of the file that this field takes the place of."""
    room: float = math.inf

    def attach(self, body: bytes, manifest: Manifest) -> bytes:
        """Return the file with its manifest. If that is too long, its largest sections lose their names."""
        most_names = self.room / _DIGEST_BYTES  # A longer section is not worth compressing to see if it fits.
        manifest = {kind: without_names(own) if len(own) > most_names else own for kind, own in manifest.items() if own}
        while len(lines := self._lines(_encoded(manifest))) > self.room:
            largest = max(manifest, key=lambda kind: len(json.dumps(manifest[kind])))
            manifest[largest] = without_names(manifest[largest])
        return body.removesuffix(self.replaces) + self.frame(lines)

    def detach(self, data: bytes) -> tuple[bytes, Manifest | None]:
        """Undo `attach`, and keep whatever has been added since. A damaged manifest counts as part of the body."""
        text = b"".join(_CHUNK.findall(data.rpartition(HEADING)[2])) if HEADING in data else b""
        if (manifest := _decoded(text)) is None or len(lines := self._lines(text)) > self.room:
            return data, None
        before, found, after = data.rpartition(self.frame(lines))
        return (before + self.replaces + after, manifest) if found else (data, None)

    def _lines(self, text: bytes) -> bytes:
        chunks = (_MARK + text[start : start + _WIDTH] for start in range(0, len(text), _WIDTH))
        return b"".join(self.line % line for line in (HEADING, *chunks))


def _encoded(manifest: Manifest) -> bytes:
    return base64.b64encode(zlib.compress(json.dumps(manifest, separators=(",", ":")).encode()))


def _decoded(text: bytes) -> Manifest | None:
    """Return the manifest in some text, or None unless it has the shape of one."""
    try:
        manifest: Manifest = json.loads(zlib.decompressobj().decompress(base64.b64decode(text), _MAX_BYTES))
        entries = [words for section in manifest.values() for words in section.values()]
    except (ValueError, zlib.error, AttributeError, RecursionError):
        return None
    is_sound = all(isinstance(words, list) and all(isinstance(word, str) for word in words) for words in entries)
    return manifest if is_sound else None


def _zip_comment(lines: bytes) -> bytes:
    return len(lines).to_bytes(2, "little") + lines


def _onnx_property(lines: bytes) -> bytes:
    """Return one more of a model's `metadata_props`. Protocol Buffers merge a field that is appended to a message."""
    return _protobuf_field(14, _protobuf_field(1, b"bncompile.manifest") + _protobuf_field(2, lines))


def _protobuf_field(number: int, content: bytes) -> bytes:
    """Return a field of bytes: its tag, its length in groups of seven bits, and its content."""
    *first, last = (len(content) >> shift & 0x7F for shift in range(0, len(content).bit_length(), 7))
    return bytes([number << 3 | 2, *(group | 0x80 for group in first), last]) + content


_TEXT_CARRIERS = {
    ".py": Carrier(b"# %b\n"),
    ".c": Carrier(b"/* %b */\n"),
    ".mjs": Carrier(b"// %b\n"),
    ".html": Carrier(b"<!-- %b -->\n"),
    ".lmap": Carrier(b"c %b\n"),
}
_BINARY_CARRIERS = {
    ".npz": Carrier(frame=_zip_comment, replaces=_zip_comment(b""), room=0xFFFF),
    ".onnx": Carrier(frame=_onnx_property),
}


def carrier_for(path: Path) -> Carrier | None:
    """Return how a file holds the manifest of its output, or None if another file of that output does."""
    return (_TEXT_CARRIERS | _BINARY_CARRIERS).get(path.suffix.lower())


def is_text(path: Path) -> bool:
    return path.suffix.lower() not in _BINARY_CARRIERS
