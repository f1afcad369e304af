"""The one limit that the user sets, and the limits on work and memory that follow from it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

DEFAULT_MAX_STATES = 500_000
_ROWS_PER_STATE = 40
_TOTAL_PER_STATE = 200
_BYTES_PER_STATE = 100
_STEPS_STORED = 20


class Overflow(Exception):
    """The budget is spent. Whoever knows the query and the bag turns this into a message."""

    node = 0

    @staticmethod
    @contextmanager
    def at(node: int) -> Iterator[None]:
        """Notes the node of the tree on any overflow inside the block."""
        try:
            yield
        except Overflow as overflow:
            overflow.node = node
            raise


class Budget(NamedTuple):
    states: int
    """At one node of the tree."""

    def check_states(self, count: int) -> None:
        if count > self.states:
            raise Overflow

    def check_rows(self, count: int) -> None:
        """Call before making an array of this many transitions or terms."""
        self.check_states(count // _ROWS_PER_STATE)

    def check_total(self, count: int) -> None:
        """The transitions or terms of the whole tree so far. A small budget still allows a long tree."""
        if count > _TOTAL_PER_STATE * max(self.states, DEFAULT_MAX_STATES):
            raise Overflow

    def check_storage(self, new: int, total: int) -> None:
        """States that are sets of states count by their size: the bytes made at this node, and in all."""
        self.check_states(max(new, total // _STEPS_STORED) // _BYTES_PER_STATE)
