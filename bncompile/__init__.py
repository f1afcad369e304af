"""A compiler for exact inference in discrete Bayesian networks."""

from importlib import import_module
from typing import TYPE_CHECKING

from bncompile.api.compiling import compile, differences, load, stale, write
from bncompile.api.inference import Inference, infer
from bncompile.api.inspectable import InspectableModel
from bncompile.api.notebook import draw_in_notebook
from bncompile.api.reliability import cut_sets, importance
from bncompile.base.display import Displayable
from bncompile.circuit.public import ArithmeticCircuit
from bncompile.compiler.options import Options
from bncompile.compiler.pipeline import Compilation
from bncompile.errors import CompileError, TooLarge
from bncompile.frontend import read_evidence, read_network
from bncompile.ir import Network
from bncompile.ir.noisy import noisy_max, noisy_or
from bncompile.runtime.errors import ImpossibleEvidence
from bncompile.runtime.model import Model

__all__ = [
    "ArithmeticCircuit",
    "Compilation",
    "CompileError",
    "Fitted",
    "ImpossibleEvidence",
    "Inference",
    "InspectableModel",
    "Model",
    "Network",
    "Options",
    "Summary",
    "TooLarge",
    "compile",
    "cut_sets",
    "differences",
    "draw",
    "fit",
    "formula",
    "importance",
    "infer",
    "load",
    "noisy_max",
    "noisy_or",
    "read_evidence",
    "read_network",
    "score",
    "stale",
    "write",
]

Displayable.draw = draw_in_notebook

_ON_FIRST_USE = {
    "draw": "api.drawing",
    "fit": "learning",
    "Fitted": "learning",
    "formula": "symbolic",
    "score": "scoring",
    "Summary": "scoring",
}
"""The module of each name that compiling and inference do not need, and that is imported only when it is used."""

if TYPE_CHECKING:
    from bncompile.api.drawing import draw
    from bncompile.learning import Fitted, fit
    from bncompile.scoring import Summary, score
    from bncompile.symbolic import formula
else:

    def __getattr__(name: str) -> object:
        if name not in _ON_FIRST_USE:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_ON_FIRST_USE[name]}"), name)

    def __dir__() -> list[str]:
        return [*globals(), *_ON_FIRST_USE]
