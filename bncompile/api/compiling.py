"""Compiles, loads and writes models, with the same compiler and the same runtime as the command line."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from bncompile.api.inspectable import InspectableModel, model_for
from bncompile.api.outputs import is_network, render, spare_companions
from bncompile.base.files import FilePath, spare_inputs, write_files
from bncompile.compiler import platforms
from bncompile.compiler.options import Keywords, Options
from bncompile.compiler.temporal import compilation_of
from bncompile.runtime.engine import Engine

if TYPE_CHECKING:
    from bncompile.api.staleness.comparison import Differences


def compile(source: Any, *, native: bool = False, **options: Unpack[Keywords]) -> InspectableModel:
    """Compile a file, a `Network`, a model, or a pgmpy or pyAgrum network. The options are those of `Options`.

    A `native` model does its arithmetic in C, built by the system's compiler.
    """
    from bncompile.codegen.backends import local_backend

    backend, platform = local_backend(native), platforms.NATIVE if native else platforms.NUMPY
    return InspectableModel.of(compilation_of(source, Options(**options), platform), backend)


def load(path: FilePath, *, native: bool = False) -> InspectableModel:
    """Return the model in a `.npz`. The file may come from anywhere: it is checked, and nothing in it is run."""
    from bncompile.circuit.loading import read_compiled
    from bncompile.codegen.backends import local_backend

    return model_for(Engine(read_compiled(path), local_backend(native)))


def write(source: Any, output: FilePath, *, native: bool = False, **options: Unpack[Keywords]) -> list[Path]:
    """Compile a network, or save it in another format, as the suffix of `output` says. Return the files written."""
    given, path = Options(**options), Path(output)
    contents = render(source, given, path, native)
    if native:
        from bncompile.codegen.native import library_file

        contents |= library_file(path)
    spare_inputs(contents, [source, *given.inputs])
    spare_companions(contents, path)
    write_files(contents)
    return list(contents)


def stale(source: Any, output: FilePath, *, native: bool = False, **options: Unpack[Keywords]) -> list[Path]:
    """Return the files that `write` would change, not counting line ends or manifests. `differences` says why."""
    return [path for path, reasons in differences(source, output, native=native, **options).items() if reasons]


def differences(source: Any, output: FilePath, *, native: bool = False, **options: Unpack[Keywords]) -> "Differences":
    """Return each file that `write` would write, with the reasons why it is stale, if it is."""
    from bncompile.api.staleness.comparison import library_differences, model_differences, network_differences

    path = Path(output)
    contents = render(source, Options(**options), path, native)
    if is_network(path):
        return {path: network_differences(path, contents[path])}
    return model_differences(contents) | (library_differences(path) if native else {})
