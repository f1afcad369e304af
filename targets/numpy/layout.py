"""How the axes of a dense block become those of a stack of matrix products."""

from collections.abc import Container
from typing import NamedTuple

from .circuit import Axes, Dense, Operand


class Matrices(NamedTuple):
    """`out[stack, rows, columns] = Σ left[stack, rows, inner] · right[stack, inner, columns]`."""

    stack: Axes
    rows: Axes
    inner: Axes
    columns: Axes


def _leader(left: Operand, right: Operand) -> Axes:
    """The axes of the operand that would cost more to transpose. An index array is transposed for free."""
    return max(left, right, key=lambda o: isinstance(o.slots, range) * len(o.slots)).axes


def result_axes(left: Operand, right: Operand, kept: Container[int]) -> Axes:
    """The order of axes in which a product is cheapest to write."""
    stack = [axis for axis in _leader(left, right) if axis in left.axes and axis in right.axes and axis in kept]
    rows = [axis for axis in left.axes if axis not in right.axes]
    columns = [axis for axis in right.axes if axis not in left.axes]
    return (*stack, *rows, *columns)


def matrices(block: Dense) -> Matrices:
    left, right, axes = block.left.axes, block.right.axes, block.axes
    middle = len(axes)
    while middle and axes[middle - 1] not in left:
        middle -= 1
    first = middle
    while first and axes[first - 1] not in right:
        first -= 1
    inner = tuple(axis for axis in _leader(block.left, block.right) if axis not in axes)
    return Matrices(axes[:first], axes[first:middle], inner, axes[middle:])
