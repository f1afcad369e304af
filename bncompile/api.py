"""The Python API: the same compiler and the same runtime as the command line and the generated module."""

from pathlib import Path
from typing import Any, Unpack

from bncompile.compilation import Compilation
from bncompile.files import spare_inputs, stale_files, write_files
from bncompile.inspectable import InspectableModel
from bncompile.options import FilePath, Keywords, Options
from bncompile.outputs import render
from bncompile.targets.numpy.engine import Engine
from bncompile.targets.numpy.evaluator import Evaluator, EvaluatorType
from bncompile.targets.numpy.model import Model


def compile(source: Any, *, native: bool = False, **options: Unpack[Keywords]) -> InspectableModel:
    """Compile a file, a `Network`, or a pgmpy or pyAgrum network. The options are those of `Options`.

    A `native` model does its arithmetic in C, built by the system's compiler.
    """
    evaluator_type = _evaluator_type(native)
    return InspectableModel.of(Compilation(source, Options(**options)), evaluator_type)


def load(path: FilePath, *, native: bool = False) -> InspectableModel:
    """The model in a `.npz`. The file may come from anywhere: it is checked, and nothing in it is run."""
    from bncompile.circuit.loading import read_compiled

    return InspectableModel(Engine(read_compiled(path), _evaluator_type(native)))


def _evaluator_type(native: bool) -> EvaluatorType:
    if not native:
        return Evaluator
    from bncompile.codegen.native import native_evaluator_type

    return native_evaluator_type()


def model_of(compilation: Compilation) -> Model:
    return Model(Engine(compilation.compiled))


def write(source: Any, output: FilePath, *, native: bool = False, **options: Unpack[Keywords]) -> list[Path]:
    """Compile to the target that the suffix of `output` picks, and return the files written."""
    given = Options(**options)
    contents = render(Compilation(source, given), Path(output), native)
    spare_inputs(contents, [source, *given.inputs])
    write_files(contents)
    return list(contents)


def stale(source: Any, output: FilePath, *, native: bool = False, **options: Unpack[Keywords]) -> list[Path]:
    """The files that `write` would change."""
    return stale_files(render(Compilation(source, Options(**options)), Path(output), native))
