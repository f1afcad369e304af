"""Reads states as intervals, and finds the one that a real-valued reading falls into."""

import bisect
import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .circuit import Ints

NO_INTERVAL = -2
"""The position of a reading that no one state holds."""

_EXCLUDED, _UNSAID, _CUSTOMARY, _INCLUDED, _SPELLED = range(5)
"""How strongly a state claims a number. The strongest claim wins, and two equal ones leave it in doubt."""
_BOUND = r"([+-]?(?:(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|inf(?:inity)?))"
_UNIT = r"[ _]?([^\W\d_][^\d]*|%|)"
"""What may follow an interval, as in `0-3_days`."""


class _Interval(NamedTuple):
    low: float
    high: float
    claim_to_low: int
    claim_to_high: int
    unit: str = ""


class Intervals:
    """The bounds of a variable's states cut the line into regions: the bounds themselves, and the gaps around them.

    Bound `i` is region `2 * i + 1`, and so a number's region is the sum of its two places of insertion.
    """

    def __init__(self, intervals: dict[int, _Interval]) -> None:
        self.bounds = sorted({bound for interval in intervals.values() for bound in interval[:2]})
        strongest = [_UNSAID] * (2 * len(self.bounds) + 1)
        self._holders: list[list[int]] = [[] for _ in strongest]
        for position, interval in intervals.items():
            first, last = self._region(interval.low), self._region(interval.high)
            ends = {first: interval.claim_to_low, last: interval.claim_to_high}
            for region in range(first, last + 1):
                claim = ends.get(region, _INCLUDED)
                if claim > strongest[region]:
                    strongest[region], self._holders[region] = claim, [position]
                elif claim == strongest[region] and len(self._holders[region]) < 2:
                    self._holders[region].append(position)

    def holders(self, reading: Any) -> list[int]:
        """Return the position of the state that holds a number. If that is in doubt, there are two."""
        is_narrow = type(reading) in (np.float32, np.float16)
        return self._holders[int(self._regions(np.asarray(reading))) if is_narrow else self._region(reading)]

    def positions(self, readings: Any) -> Ints:
        """Return the position of the state that holds each number of an array, or NO_INTERVAL."""
        positions: Ints = np.array(self.owners(), np.int32).take(self._regions(readings))
        return positions

    def owners(self) -> list[int]:
        """Return the position of the state that holds each region, or NO_INTERVAL."""
        return [holders[0] if len(holders) == 1 else NO_INTERVAL for holders in self._holders]

    def _region(self, reading: float) -> int:
        return bisect.bisect_left(self.bounds, reading) + bisect.bisect_right(self.bounds, reading)

    def _regions(self, readings: Any) -> Any:
        """A narrow float meets the bounds in its own precision, in which 0.4 is not above 0.4."""
        with np.errstate(all="ignore"):
            bounds = np.array(self.bounds, readings.dtype if readings.dtype.kind == "f" else float)
        return bounds.searchsorted(readings, "left") + bounds.searchsorted(readings, "right")


def intervals_of(states: Sequence[str]) -> Intervals | None:
    """Return the intervals among some states, unless there are none, or another state might hold a number too."""
    intervals = {}
    for position, state in enumerate(states):
        if any(map(str.isdigit, state)):
            if (interval := _parsed_interval(state.strip("'\" ").lower())) is None:
                return None
            intervals[position] = interval
    has_width = any(interval.low < interval.high for interval in intervals.values())
    units = {interval.unit for interval in intervals.values()} - {""}
    return Intervals(intervals) if has_width and len(units) < 2 else None


def _parsed_interval(state: str) -> _Interval | None:
    if re.fullmatch(_BOUND, state):
        return _Interval(float(state), float(state), _SPELLED, _SPELLED)
    if match := re.fullmatch(rf"([<>]=?|≤|≥) *{_BOUND}{_UNIT}", state):
        sign, bound, unit = match.groups()
        claim = _EXCLUDED if sign in "<>" else _INCLUDED
        if sign[0] in "<≤":
            return _Interval(-math.inf, float(bound), _INCLUDED, claim, unit)
        return _Interval(float(bound), math.inf, claim, _INCLUDED, unit)
    if match := re.fullmatch(rf"{_BOUND}\+{_UNIT}", state):
        return _Interval(float(match[1]), math.inf, _CUSTOMARY, _INCLUDED, match[2])
    # Weka writes a hyphen for the comma, and bnlearn an underscore for the comma and for a round bracket.
    if match := re.fullmatch(rf"([(\[_]) *{_BOUND} *[,;_-] *{_BOUND} *([)\]_])", state):
        opening, low, high, closing = match.groups()
        claims = (_INCLUDED if bracket in "[]" else _EXCLUDED for bracket in (opening, closing))
        is_interval = float(low) <= float(high) and opening + closing != "__"
        return _Interval(float(low), float(high), next(claims), next(claims)) if is_interval else None
    if match := re.fullmatch(rf"{_BOUND}( to | - |[-\u2013]){_BOUND}{_UNIT}", state):
        first, separator, second, unit = float(match[1]), match[2], float(match[3]), match[4]
        if first == second:
            return _Interval(first, first, _INCLUDED, _INCLUDED, unit)
        if len(separator) == 1:
            return _Interval(first, second, _UNSAID, _UNSAID, unit) if first < second else None
        # The readers spell the intervals of Netica, Hugin and GeNIe with spaces. Those hold their first bound.
        if first < second:
            return _Interval(first, second, _CUSTOMARY, _UNSAID, unit)
        return _Interval(second, first, _UNSAID, _CUSTOMARY, unit)
    return None
