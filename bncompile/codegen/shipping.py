"""Builds the library that goes beside a native module, which runs on every processor of this machine's architecture.

It holds the runtime once for each level of processor. `targets/c/shipping.c` chooses among them when it is loaded.
"""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from bncompile.runtime.backends.native.library import (
    QUICK_GCC,
    WIDE_VECTORS,
    compiler_errors,
    compiler_words,
    first_accepted,
    kept_build,
    named_compiler,
    run_compiler,
)
from bncompile.runtime.backends.native.shipped import (
    ENTRY_POINTS,
    ShippedLibrary,
    chooser_name,
    library_label,
    load_shipped,
)

_BASELINE = "baseline"
_PLAIN_X86 = ("-march=x86-64", "-mno-sse3", "-mno-popcnt", "-mno-lzcnt", "-mno-bmi", "-mno-bmi2", "-mno-movbe")
"""The features are turned off by name, since -march leaves on any that CC itself names."""
_AVX2 = (*_PLAIN_X86, "-mavx2", "-mfma", "-mbmi2", "-mtune=haswell")
_AVX512 = (*_AVX2, "-mavx512f", "-mavx512vl", "-mavx512dq", "-mavx512bw", "-mtune=skylake-avx512", WIDE_VECTORS)
_LEVELS: dict[str, dict[str, tuple[str, ...]]] = {
    "__x86_64__": {_BASELINE: _PLAIN_X86, "avx2": _AVX2, "avx512": _AVX512},
    "__aarch64__": {_BASELINE: ("-march=armv8-a",)},
}
"""For the macro of each architecture, the flags of its levels. Any other has one level, the compiler's default."""
_OLDEST_MACOS = "-mmacosx-version-min=11.0"


def portable_library(source: str) -> bytes:
    """Return the file of the library for this C source. It does not depend on the model, so it is built only once."""
    return _portable_library(source, named_compiler())


@cache
def _portable_library(source: str, named: str) -> bytes:
    with compiler_errors(named):
        compiler, macros = first_accepted(compiler_words(named, windows=os.name == "nt"), [QUICK_GCC, ()])
        defined = {line.split()[1].decode() for line in macros if line.startswith(b"#define ")}
        compiler += ["-fno-lto"]  # Optimising at link time would drop the choice of glibc's versions.
        compiler += [_OLDEST_MACOS] if "__APPLE__" in defined else []
        levels = next((_LEVELS[macro] for macro in _LEVELS if macro in defined), {_BASELINE: ()})
        commands = [[*compiler, *flags, *_definitions(source, level)] for level, flags in levels.items()]
        label = library_label(source)

        def build(library: Path) -> None:
            objects = [str(library.with_name(f"{level}.o")) for level in levels]
            jobs = [[*command, "-c", "-o", file, "-x", "c", "-"] for command, file in zip(commands, objects)]
            with ThreadPoolExecutor(len(jobs)) as threads:
                list(threads.map(lambda job: run_compiler(job, source), jobs))
            run_compiler([*compiler, "-shared", "-o", str(library), *objects, "-lm"], "")
            library.write_bytes(library.read_bytes() + label)

        with kept_build((label, commands, macros), build) as path:
            data = path.read_bytes()
            load_shipped(source, ShippedLibrary(path, data))  # This fails if CC builds for another kind of machine.
            return data


def _definitions(source: str, level: str) -> list[str]:
    """Return the macros that give one level's entry points names of their own."""
    chooser = [f"-DBN_BEST_LEVEL={chooser_name(source)}"] if level == _BASELINE else []
    return ["-DBN_SHIPPED", *chooser, *(f"-D{name}={name}_{level}" for name in ENTRY_POINTS)]
