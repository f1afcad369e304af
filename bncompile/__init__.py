"""A compiler for exact inference in discrete Bayesian networks."""

import os

# Inside a checkout, `bncompile.targets` is the folder beside this one, however the package was installed.
if not os.path.isdir(os.path.join(__path__[0], "targets")):
    __path__.append(os.path.dirname(__path__[0]))

from bncompile.api import compile, load, stale, write
from bncompile.circuit.public import ArithmeticCircuit
from bncompile.compilation import Compilation
from bncompile.drawing import draw
from bncompile.errors import CompileError, TooLarge
from bncompile.frontend import read_evidence, read_network
from bncompile.inference import Inference, infer
from bncompile.inspectable import InspectableModel
from bncompile.ir import Network
from bncompile.options import Options
from bncompile.scoring import Summary, score
from bncompile.symbolic import formula
from bncompile.targets.numpy.evidence import ImpossibleEvidence
from bncompile.targets.numpy.model import Model

__all__ = [
    "ArithmeticCircuit",
    "Compilation",
    "CompileError",
    "ImpossibleEvidence",
    "Inference",
    "InspectableModel",
    "Model",
    "Network",
    "Options",
    "Summary",
    "TooLarge",
    "compile",
    "draw",
    "formula",
    "infer",
    "load",
    "read_evidence",
    "read_network",
    "score",
    "stale",
    "write",
]
