"""What `-o` writes for each suffix. A target is imported only when it is chosen."""

import os
import shlex
from collections.abc import Callable, Iterable
from dataclasses import fields
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from bncompile.base.files import check_writable, spare_inputs
from bncompile.codegen.preface import GENERATED
from bncompile.compiler.options import Options
from bncompile.compiler.pipeline import Compilation
from bncompile.compiler.platforms import JAVASCRIPT, NATIVE, NUMPY, ONNX, C, Platform
from bncompile.compiler.temporal import compilation_of
from bncompile.errors import CompileError
from bncompile.frontend.formats import network_from
from bncompile.frontend.options import Reading
from bncompile.ir.temporal import needs_unrolling
from bncompile.runtime.names import spelling

Contents = dict[Path, bytes]


class Target(NamedTuple):
    """How to write one kind of output, and the platform that its circuit is built for."""

    write: Callable[[Compilation, Path], Contents]
    platform: Platform = NUMPY
    refuses: tuple[str, ...] = ()
    """The options that this output cannot honour, as keys of `_PURPOSES`."""
    has_labels: bool = False
    """Whether it depends on the network's labels and descriptions."""


def render(source: Any, options: Options, output: Path, native: bool = False) -> Contents:
    """Return the contents of `output` and of any file that goes with it. A network is saved without compiling it."""
    if is_network(output) and not native:
        return {output: _network(source, options, output)}
    target = target_for(output, native)
    _refuse_options(target, options, output)
    compilation = compilation_of(source, options, target.platform)
    return _described(target.write(compilation, output), compilation, output, native)


def is_network(output: Path) -> bool:
    """Return whether an output is a network's file, and not a compiled model."""
    return output.suffix.lower() in _NETWORKS


def model_suffixes() -> list[str]:
    return list(_TARGETS)


def check_output(output: Path, inputs: Iterable[object]) -> None:
    """Refuse an output that could not be written, before a long job makes its contents."""
    if not is_network(output):
        target_for(output, native=False)
    spare_inputs([output], inputs)
    check_writable(output)


def spare_companions(contents: Contents, output: Path) -> None:
    """Refuse to write over a file beside the output, which the user has not named, unless bncompile made it."""
    for path, data in contents.items():
        if path != output and os.path.isfile(path):
            found = path.read_bytes()
            is_cut_short = data.startswith(found)
            if _COMPANION_MARKS[path.suffix] not in found and not is_cut_short:
                cause = f"this file would be replaced along with {output.name}, but it is not a generated one"
                raise CompileError(f"{cause}; move it, or choose another name for the output", file=str(path))


def target_for(output: Path, native: bool) -> Target:
    suffix = output.suffix.lower()
    if suffix not in _TARGETS and suffix not in _NETWORKS:
        raise CompileError(
            f"the suffix picks the target, one of {', '.join([*_TARGETS, *_NETWORKS])}", file=str(output)
        )
    if native and suffix != ".py":
        raise CompileError("--native makes a Python module over C, so its output must end in .py", file=str(output))
    return Target(_native, NATIVE) if native else _TARGETS[suffix]


def _refuse_options(target: Target, options: Options, output: Path) -> None:
    for option in target.refuses:
        if getattr(options, option) not in (None, [], ()):
            cause = f"{_flag(option)} {_PURPOSES[option]}, which {output.suffix} output cannot do"
            raise CompileError(f"{cause}; leave it out, or compile to .py or .npz", file=str(output))


def _refuse_time_and_decisions(compilation: Compilation, target_name: str) -> None:
    if compilation.whole.temporal is not None:
        raise needs_unrolling(target_name)
    compilation.network.refuse_diagram(target_name, "compile it to .py or .npz")


def _flag(option: str) -> str:
    return "--" + option.replace("_", "-")


def command_line(compilation: Compilation, output: Path) -> str:
    """Return the command that makes this output, with files by name alone so that it reads the same from anywhere."""
    options = chain.from_iterable(_option_words(compilation.options).values())
    command = shlex.join(["bncompile", _word(compilation.subject.source), *options, "-o", output.name])
    # A file's name need not be valid Unicode, but the output must be.
    return command.encode(errors="backslashreplace").decode()


def _option_words(options: Options) -> dict[str, list[str]]:
    """Return the words on the command line for each option that is given, by its flag."""
    words, defaults = {}, Options()
    for option in (option.name for option in fields(Options) if option.repr):
        value, flag = getattr(options, option), _flag(option)
        if option in ("query", "graph", "decomposition", "include", "risks", "vertices"):
            entries = () if value is None else value if option in ("query", "include") else (value,)
            words[flag] = [word for entry in entries for word in (flag, _word(entry))]
        elif isinstance(value, list | tuple):
            words[flag] = [flag, ",".join(map(spelling, value))] if value or option == "observed" else []
        elif value != getattr(defaults, option):
            words[flag] = [flag, spelling(value)]
    return {flag: own for flag, own in words.items() if own}


def _described(contents: Contents, compilation: Compilation, output: Path, native: bool) -> Contents:
    """Add the manifest, from which `--check` says what has changed."""
    from bncompile.api.staleness.comparison import with_manifest
    from bncompile.api.staleness.manifest import compilation_manifest

    manifest = compilation_manifest(compilation, target_for(output, native).has_labels)
    manifest["option"] = _option_words(compilation.options) | ({"--native": ["--native"]} if native else {})
    if GENERATED.encode() in contents[output]:  # Only a file that quotes its command depends on the names in it.
        manifest["name"] = {"input": [_word(compilation.subject.source)], "output": [output.name]}
    return with_manifest(contents, manifest)


def _word(entry: object) -> str:
    if not isinstance(entry, str | os.PathLike):
        return f"<{type(entry).__name__}>"
    return Path(entry).name if os.path.exists(entry) else os.fspath(entry)


def _network(source: Any, options: Options, output: Path) -> bytes:
    from bncompile.codegen.networks import network_file

    for_reading, defaults = {option.name for option in fields(Reading)}, Options()
    for option in (option.name for option in fields(Options) if option.init and option.name not in for_reading):
        value, default = getattr(options, option), getattr(defaults, option)
        if value is not default and (default is None or value != default):
            cause = f"{_flag(option)} shapes a compiled model, but this output is a network; leave it out"
            raise CompileError(cause, file=str(output))
    return network_file(network_from(source, options), _NETWORKS[output.suffix.lower()])


def _python(compilation: Compilation, output: Path) -> Contents:
    from bncompile.codegen.python import module_source

    return {output: module_source(compilation.compiled, command_line(compilation, output)).encode()}


def _native(compilation: Compilation, output: Path) -> Contents:
    from bncompile.codegen.native import native_module_source

    command = command_line(compilation, output) + " --native"
    return {output: native_module_source(compilation.compiled, command, output).encode()}


def _c(compilation: Compilation, output: Path) -> Contents:
    from bncompile.codegen.c.model import c_files

    compilation.network.refuse_diagram("C", "compile it to .py or .npz")
    return c_files(compilation.compiled, output, command_line(compilation, output))


def _javascript(compilation: Compilation, output: Path) -> Contents:
    from bncompile.codegen.javascript.module import javascript_files

    _refuse_time_and_decisions(compilation, "JavaScript")
    return javascript_files(compilation.compiled, output, command_line(compilation, output))


def _onnx(compilation: Compilation, output: Path) -> Contents:
    _refuse_time_and_decisions(compilation, "ONNX")
    try:
        from bncompile.codegen.onnx.model import onnx_model
    except ImportError as error:
        raise CompileError(f"{error}; for ONNX output, run pip install '.[onnx]' in bncompile's checkout") from None
    observed = compilation.request.observed or ()
    return {output: onnx_model(compilation.compiled, observed, command_line(compilation, output))}


def _npz(compilation: Compilation, output: Path) -> Contents:
    from bncompile.runtime.storage import to_bytes

    return {output: to_bytes(compilation.compiled)}


def _ace(compilation: Compilation, output: Path) -> Contents:
    from bncompile.codegen.ace import ace_files

    _refuse_time_and_decisions(compilation, "Ace's format")
    files = ace_files(compilation.compiled, compilation.network)
    return {output: files.ac, output.with_suffix(".lmap"): files.lmap}


def _html(compilation: Compilation, output: Path) -> Contents:
    from bncompile.api.drawing import page_of
    from bncompile.views.inspection import Inspection

    if compilation.whole.temporal is not None:
        raise needs_unrolling("this page")
    return {output: page_of(Inspection(compilation))}


_PURPOSES = {
    "tunable": "is for changing tables after compiling",
    "map": "is for answering marginal MAP",
    "max_memory": "is for running within a budget of memory",
}
"""What each option that some target refuses is for."""
_COMPANION_MARKS = {
    ".h": b"_BNCOMPILE_H",
    ".mts": GENERATED.encode(),
    ".lmap": b"Made by bncompile",
    ".so": b"bn_best_level_",
}
"""For each kind of file that goes beside an output, what every version of bncompile writes in it."""
_NETWORKS = {
    ".bif": "BIF",
    ".xmlbif": "XMLBIF",
    ".bifxml": "XMLBIF",
    ".xml": "XMLBIF",
    ".net": "Hugin",
    ".xdsl": "XDSL",
    ".uai": "UAI",
}
_TARGETS = {
    ".py": Target(_python),
    ".c": Target(_c, C, refuses=("tunable", "map")),
    ".mjs": Target(_javascript, JAVASCRIPT, refuses=("tunable", "map")),
    ".onnx": Target(_onnx, ONNX, refuses=("tunable", "map")),
    ".npz": Target(_npz),
    ".ac": Target(_ace, refuses=("tunable", "map", "max_memory")),
    ".html": Target(_html, refuses=("map",), has_labels=True),
}
