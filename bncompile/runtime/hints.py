"""The types that say where a call takes or gives names. A generated module narrows them to its own network's."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

_Entry = TypeVar("_Entry")

Variable = Any
State = Any
SomeVariables = Iterable[Any]
Variables = SomeVariables | None
ForVariables = Mapping[Any, Any]
Actions = Mapping[Any, Any]
ByVariable = dict[str, _Entry]
ByState = dict[str, float]
