"""The intermediate representation that front ends build and the later stages read."""

from bncompile.ir.network import Factor, Floats, Network, NoisyMax, Scope, Variable

__all__ = ["Factor", "Floats", "Network", "NoisyMax", "Scope", "Variable"]
