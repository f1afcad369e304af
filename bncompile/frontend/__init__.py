"""The front end: from the files and objects that users have to the network IR."""

from bncompile.frontend.formats import read_network
from bncompile.frontend.text import read_text

__all__ = ["read_network", "read_text"]
