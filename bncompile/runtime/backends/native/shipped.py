"""Finds, checks and loads the library that compiling wrote beside a native module, so that no compiler is needed."""

import ctypes
import hashlib
import os
import platform
import sys
import tempfile
import zipimport
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from .library import BuildError, native_library, unsealed

ENTRY_POINTS = ("bn_answer_rows", "bn_answer_case", "bn_run_phases", "bn_run_selected", "bn_walk")
"""A shipped library has each of these once for each level of processor, with the level's name at its end."""


class ShippedLibrary(NamedTuple):
    """The place of a library, and its bytes if it is there. They go into pickles, for processes with no compiler."""

    path: Path
    data: bytes | None

    @classmethod
    def beside(cls, module: str | None, written_as: str) -> "ShippedLibrary":
        """Read the library of the module in this file, which may be a link, in a zip archive, or renamed without it."""
        file = Path(module or written_as).absolute()
        paths = [library_path(name) for name in (file, file.resolve(), file.with_name(written_as))]
        for path in paths if module else ():  # A module that has no file takes nothing from the working folder.
            with suppress(OSError):
                return cls(path, path.read_bytes())
            with suppress(OSError, zipimport.ZipImportError):
                return cls(path, zipimport.zipimporter(str(path.parent)).get_data(str(path)))
        return cls(paths[0], None)

    def fault(self, source: str) -> str | None:
        """Return why this is not the library of this C source for this kind of machine, or None if it is."""
        if self.data is None:
            return "missing"
        if (content := unsealed(self.data)) is None:
            return "damaged or cut short"
        machine, _, runtime = content.rpartition(b"\n")[2].decode(errors="replace").partition(" ")
        if machine != machine_name():
            return "built for another kind of machine"
        return None if runtime == runtime_digest(source) else "built for another version of the runtime"


def machine_name() -> str:
    """Return the operating system and the architecture, as in "linux-x86_64"."""
    return f"{sys.platform}-{platform.machine().lower()}"


def library_path(module: Path) -> Path:
    """Return the place of a module's library. Python would import a plain `model.so` in place of `model.py`."""
    return module.with_suffix(f".{machine_name()}.so")


def runtime_digest(source: str) -> str:
    return hashlib.sha256(source.encode()).hexdigest()[:32]


def library_label(source: str) -> bytes:
    """Return the line after a library's code that says what it is. `ShippedLibrary.fault` reads it."""
    return f"\n{machine_name()} {runtime_digest(source)}".encode()


def chooser_name(source: str) -> str:
    """Return the name of the function that chooses the level.

    Given a path for the second time, the system returns the library that it loaded the first time, even if the file has
    since changed. A library of another runtime has no function of this name.
    """
    return f"bn_best_level_{runtime_digest(source)}"


def runtime_library(source: str, shipped: ShippedLibrary | None) -> ctypes.CDLL:
    """Return the library of this C source: the shipped one if it is right, and otherwise one that is built here."""
    return native_library(source) if shipped is None else _shipped_or_built(source, shipped)


@cache
def _shipped_or_built(source: str, shipped: ShippedLibrary) -> ctypes.CDLL:
    if (fault := shipped.fault(source)) is None:
        try:
            return load_shipped(source, shipped)
        except (OSError, AttributeError) as error:
            fault = f"refused by this system ({error})"
    try:
        return native_library(source)
    except BuildError as error:
        advice = f"Copy it along with the module, from a compilation on {machine_name()}."
        raise BuildError(f"the library {shipped.path} is {fault}. {advice} Without it, {error}") from None


def load_shipped(source: str, shipped: ShippedLibrary) -> ctypes.CDLL:
    """Load a library that has no fault, with its entry points at the best level that this processor can run."""
    try:
        library = _load_copy(shipped.data or b"")
    except OSError:  # This process has nowhere to put a copy, or may run nothing from there.
        library = ctypes.CDLL(str(shipped.path))
    best_level = getattr(library, chooser_name(source))
    best_level.restype = ctypes.c_char_p
    level = best_level().decode()
    for name in ENTRY_POINTS:
        setattr(library, name, getattr(library, f"{name}_{level}"))
    return library


def _load_copy(data: bytes) -> ctypes.CDLL:
    """Load a private copy of a library, since writing over the file of one that is loaded would crash the process."""
    if hasattr(os, "memfd_create") and os.path.isdir("/proc/self/fd"):
        # The descriptor stays open, so that no later library gets the same path.
        with open(os.memfd_create("bncompile"), "wb", closefd=False) as memory:
            memory.write(data)
            path = f"/proc/self/fd/{memory.fileno()}"
        return ctypes.CDLL(path)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        copy = Path(folder, "library.so")
        copy.write_bytes(data)
        return ctypes.CDLL(str(copy))
