"""Compares the files of an output with those that compiling would write."""

import os
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from bncompile.api.staleness.carriers import HEADING, carrier_for, is_text
from bncompile.api.staleness.changes import Difference, changes
from bncompile.api.staleness.manifest import Manifest, digest, network_manifest
from bncompile.errors import CompileError
from bncompile.frontend.formats import parse_network

Differences = dict[Path, list[Difference]]
"""For each file of an output, the reasons why it is stale. A file that is up to date has none."""

_MISSING = Difference("missing", "it is missing")
_ANOTHER_VERSION = Difference(
    "version", "its model and options are the same, so it was made by another version of bncompile or of its libraries"
)


def with_manifest(contents: Mapping[Path, bytes], manifest: Manifest) -> dict[Path, bytes]:
    """Return the files of an output, one of them with the manifest, to which a digest of each is added."""
    digests = {path.suffix.lower(): digest(_normalised(path, body)) for path, body in contents.items()}
    return {
        path: carrier.attach(body, manifest | {"file": digests}) if (carrier := carrier_for(path)) else body
        for path, body in contents.items()
    }


def model_differences(contents: Mapping[Path, bytes]) -> Differences:
    """Compare the files of a compiled model, as `with_manifest` returns them, with those on the disk."""
    wanted = {path: _normalised(path, data) for path, data in contents.items()}
    found = {path: data for path in contents if (data := _read(path)) is not None}
    (wanted_bodies, new), (found_bodies, old) = _detached(wanted), _detached(found)

    def differences(path: Path) -> list[Difference]:
        if path not in found:
            return [_MISSING]
        if found_bodies[path] == wanted_bodies[path] and (old is not None or carrier_for(path) is None):
            return []
        if old is None or new is None:
            return [_unexplained(path, found[path], wanted[path])]
        written, due = (manifest.get("file", {}).get(path.suffix.lower()) for manifest in (old, new))
        reasons = [] if written == due else changes(old, new) or [_ANOTHER_VERSION]
        if digest(found_bodies[path]) != written or not reasons:
            # Once the model has changed too, the first line that differs need not be the one that was edited.
            line = None if reasons else _first_different_line(path, found[path], wanted[path])
            cause = "it has been edited by hand" if is_text(path) else "it has been altered or damaged"
            companion = "" if carrier_for(path) else ", or comes from another compilation"
            reasons.append(_at_line("edited", cause + companion, line))
        return reasons

    return {path: differences(path) for path in contents}


def network_differences(path: Path, data: bytes) -> list[Difference]:
    """Compare a network's file with the one on the disk. It needs no manifest, since it can be read."""
    found, wanted = _read(path), _normalised(path, data)
    if found is None or found == wanted:
        return [_MISSING] if found is None else []
    line = _first_different_line(path, found, wanted)
    try:
        old, new = (network_manifest(parse_network(text.decode(), path.suffix.lower())) for text in (found, wanted))
    except (CompileError, UnicodeDecodeError):
        return [_at_line("edited", "it can no longer be read as a network", line)]
    if reasons := changes(old, new):
        return [reasons[0]._replace(line=line), *reasons[1:]]
    return [_at_line("edited", "it holds the same variables and tables, but other labels, positions or text", line)]


def library_differences(module: Path) -> Differences:
    """Check the library of a native module by its label. Its bytes depend on the compiler, so they are not compared."""
    from bncompile.codegen.native import native_source
    from bncompile.runtime.backends.native.shipped import ShippedLibrary, library_path

    path = library_path(module)
    if not os.path.isfile(path):
        return {path: [_MISSING]}
    fault = ShippedLibrary(path, path.read_bytes()).fault(native_source())
    return {path: [Difference("library", f"it is {fault}")] if fault else []}


def _read(path: Path) -> bytes | None:
    return _normalised(path, path.read_bytes()) if os.path.isfile(path) else None


def _normalised(path: Path, data: bytes) -> bytes:
    """A checkout may have changed the ends of the lines in a text file, which changes nothing that it means."""
    return data.replace(b"\r\n", b"\n") if is_text(path) else data


def _detached(files: Mapping[Path, bytes]) -> tuple[dict[Path, bytes], Manifest | None]:
    """Return the files of an output without its manifest, and the manifest."""
    bodies, manifest = dict(files), None
    for path, data in files.items():
        if carrier := carrier_for(path):
            bodies[path], manifest = carrier.detach(data)
    return bodies, manifest


def _unexplained(path: Path, found: bytes, wanted: bytes) -> Difference:
    """Return what can be said of a file whose output has no manifest to compare."""
    line = _first_different_line(path, found, wanted)
    if wanted.startswith(found):
        return _at_line("edited", "it has been cut short", line)
    if carrier_for(path) is None:
        return _at_line("unknown", "it is not what compiling writes", line)
    if HEADING in found:
        return _at_line("edited", "its manifest has been edited or damaged", line)
    return _at_line("version", "it has no manifest, so another version of bncompile or something else made it", line)


def _at_line(kind: str, cause: str, line: int | None) -> Difference:
    return Difference(kind, cause if line is None else f"{cause}; line {line} is the first that differs", line=line)


def _first_different_line(path: Path, found: bytes, wanted: bytes) -> int | None:
    if not is_text(path):
        return None
    shared = min(len(found), len(wanted))
    differs = np.frombuffer(found, np.uint8, shared) != np.frombuffer(wanted, np.uint8, shared)
    return found.count(b"\n", 0, int(differs.argmax()) if differs.any() else shared) + 1
