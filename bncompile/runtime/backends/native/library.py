"""Builds the C runtime with the system's compiler, keeps the result in the user's cache, and loads it."""

import ctypes
import hashlib
import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

_FLAGS = ("-std=c99", "-O2", "-ffp-contract=fast", "-fPIC", "-pthread")
WIDE_VECTORS = "-mprefer-vector-width=512"
_X86 = ("-march=native", WIDE_VECTORS)
QUICK_GCC = ("-fno-tree-pre", "-fno-gcse", "-fno-schedule-insns2", "-fno-expensive-optimizations")
"""These passes of GCC take a fifth of the build's time, and gain nothing on kernels that are written in vectors."""
_TUNINGS = ((*_X86, *QUICK_GCC), _X86, ("-mcpu=native",), ())
"""The flags that tune for this processor, tried in turn: for x86, for ARM and POWER, and for any other."""
_ADVICE = "Install gcc or clang, or name one in CC; or compile the model without --native, to need only NumPy."


class BuildError(ImportError):
    """The C compiler is missing, or has failed."""


def native_library(source: str) -> ctypes.CDLL:
    """Loads the library built from this C source, and builds it first unless it is in the cache."""
    return _library(source, named_compiler())


@cache
def _library(source: str, named: str) -> ctypes.CDLL:
    with compiler_errors(named):
        command, macros = first_accepted(compiler_words(named, windows=os.name == "nt"), _TUNINGS)

        def build(library: Path) -> None:
            run_compiler([*command, "-shared", "-o", str(library), "-x", "c", "-", "-lm"], source)

        with kept_build((source, command, macros), build) as path:
            return ctypes.CDLL(str(path))


def named_compiler() -> str:
    return os.environ.get("CC", "").strip()


@contextmanager
def compiler_errors(named: str) -> Iterator[None]:
    """Turns the errors of finding and starting the compiler, and of loading what it built, into a `BuildError`."""
    try:
        yield
    except (OSError, ValueError) as error:
        raise BuildError(f"the native runtime cannot be built with {named or 'cc'!r}: {error}. {_ADVICE}") from None


def compiler_words(named: str, windows: bool) -> list[str]:
    """Splits the value of CC into a program and its arguments. If it is empty, finds a compiler on the path."""
    if not named:
        return [next(filter(shutil.which, ("cc", "gcc", "clang")), "cc")]
    if shutil.which(named):  # A program's path may hold spaces without being in quotes.
        return [named]
    words = shlex.shlex(named, posix=True)
    words.whitespace_split, words.commenters = True, ""
    if windows:  # There a backslash separates folders, and an apostrophe is part of a name.
        words.escape, words.quotes = "", '"'
    return list(words)


def first_accepted(compiler: list[str], choices: Iterable[Iterable[str]]) -> tuple[list[str], list[bytes]]:
    """Returns the command with the first flags that it takes, and its macros, which tell compilers and CPUs apart."""
    failures = []
    for flags in choices:
        command = [*compiler, *_FLAGS, *flags]
        try:
            return command, sorted(run_compiler([*command, "-dM", "-E", "-x", "c", "-"], "").splitlines())
        except BuildError as failure:
            failures.append(failure)
    raise failures[-1]


def run_compiler(command: list[str], source: str) -> bytes:
    """Gives a command the source as its input, and returns its output."""
    process = subprocess.run(command, input=source.encode(), capture_output=True, check=False)
    if process.returncode:
        said = process.stderr.decode(errors="replace").strip()[:2000]
        heading = f"the C compiler {command[0]!r} failed with status {process.returncode}."
        raise BuildError("\n".join(filter(None, [heading, said, _ADVICE])))
    return process.stdout


@contextmanager
def kept_build(recipe: object, build: Callable[[Path], None]) -> Iterator[Path]:
    """Yields the file of a library, which `build` writes unless the cache has one from the same `recipe`."""
    kept, name = _private_cache(), hashlib.sha256(repr(recipe).encode()).hexdigest()[:32] + ".so"
    if kept and (kept / name).is_file() and unsealed((kept / name).read_bytes()):
        yield kept / name
        return
    with tempfile.TemporaryDirectory(dir=kept, ignore_cleanup_errors=True) as folder:
        built = Path(folder, name)
        build(built)
        data = built.read_bytes()
        built.write_bytes(data + hashlib.sha256(data).digest())
        yield built
        # A rename is atomic, so processes that build at the same time never see half a file.
        if kept:
            built.replace(kept / name)


def unsealed(data: bytes) -> bytes | None:
    """Returns a library without the digest at its end, or None if that is wrong. Loading half of one would crash."""
    return data[:-32] if data[-32:] == hashlib.sha256(data[:-32]).digest() else None


def _private_cache() -> Path | None:
    """Returns a cache folder that no other user can write to, if one can be had."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "bncompile")
    if not folder.is_absolute() or not hasattr(os, "geteuid"):
        return None
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        status = folder.lstat()
    except OSError:
        return None
    return (
        folder if status.st_uid == os.geteuid() and not status.st_mode & 0o022 and os.access(folder, os.W_OK) else None
    )
