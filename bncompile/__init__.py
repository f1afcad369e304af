"""A compiler for exact inference in discrete Bayesian networks.

Each name is imported when it is first used, since importing takes longer than answering on most networks.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from bncompile.api.notebook import draw_in_notebook
from bncompile.base.display import Displayable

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

_EXPORTS = {
    "api.compiling": ("compile", "differences", "load", "stale", "write"),
    "api.drawing": ("draw",),
    "api.inference": ("Inference", "infer"),
    "api.inspectable": ("InspectableModel",),
    "api.reliability": ("cut_sets", "importance"),
    "circuit.public": ("ArithmeticCircuit",),
    "compiler.options": ("Options",),
    "compiler.pipeline": ("Compilation",),
    "errors": ("CompileError", "TooLarge"),
    "frontend": ("read_evidence", "read_network"),
    "ir": ("Network",),
    "ir.noisy": ("noisy_max", "noisy_or"),
    "learning": ("Fitted", "fit"),
    "runtime.errors": ("ImpossibleEvidence",),
    "runtime.model": ("Model",),
    "scoring": ("Summary", "score"),
    "symbolic": ("formula",),
}
"""The names in each module."""
_PUBLIC_MODULES = ("cluster", "errors", "frontend", "ir", "planner")

if TYPE_CHECKING:
    from bncompile.api.compiling import compile, differences, load, stale, write
    from bncompile.api.drawing import draw
    from bncompile.api.inference import Inference, infer
    from bncompile.api.inspectable import InspectableModel
    from bncompile.api.reliability import cut_sets, importance
    from bncompile.circuit.public import ArithmeticCircuit
    from bncompile.compiler.options import Options
    from bncompile.compiler.pipeline import Compilation
    from bncompile.errors import CompileError, TooLarge
    from bncompile.frontend import read_evidence, read_network
    from bncompile.ir import Network
    from bncompile.ir.noisy import noisy_max, noisy_or
    from bncompile.learning import Fitted, fit
    from bncompile.runtime.errors import ImpossibleEvidence
    from bncompile.runtime.model import Model
    from bncompile.scoring import Summary, score
    from bncompile.symbolic import formula
else:

    def __getattr__(name: str) -> object:
        if name in _PUBLIC_MODULES:
            return import_module(f"{__name__}.{name}")
        for module, names in _EXPORTS.items():
            if name in names:
                globals()[name] = value = getattr(import_module(f"{__name__}.{module}"), name)
                return value
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return list({*globals(), *__all__, *_PUBLIC_MODULES})
