"""The Python API: the same compiler and the same runtime as the command line and the generated module."""

from pathlib import Path
from typing import Any, Unpack

from bncompile.compilation import Compilation
from bncompile.files import stale_files, write_files
from bncompile.options import FilePath, Keywords, Options
from bncompile.outputs import render
from bncompile.targets.numpy.engine import Engine
from bncompile.targets.numpy.model import Model


def compile(source: Any, **options: Unpack[Keywords]) -> Model:
    """Compile a file, a `Network`, or a pgmpy or pyAgrum network. The options are those of `Options`."""
    return model_of(Compilation(source, Options(**options)))


def model_of(compilation: Compilation) -> Model:
    return Model(Engine(compilation.compiled))


def write(source: Any, output: FilePath, **options: Unpack[Keywords]) -> list[Path]:
    """Compile to the target that the suffix of `output` picks, and return the files written."""
    contents = render(Compilation(source, Options(**options)), Path(output))
    write_files(contents)
    return list(contents)


def stale(source: Any, output: FilePath, **options: Unpack[Keywords]) -> list[Path]:
    """The files that `write` would change."""
    return stale_files(render(Compilation(source, Options(**options)), Path(output)))
