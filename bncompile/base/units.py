"""Writes probabilities, counts, sizes and times for people to read."""

import math
from collections.abc import Mapping
from decimal import Decimal

_ROUNDING = 1e-13
"""A number that lies closer than this to one differs from it only by rounding, unless the difference is known."""
_MOST_DECIMALS = 8


def probability(value: float, style: str = ".6g", rest: float | None = None) -> str:
    """Write a number in a style such as ".6g" or ".4f", but keep two digits of its distance from zero and from one.

    `rest` is one minus the number, where that is known more precisely than subtracting would give it.
    """
    if rest is None:
        rest = 1 - value if 1 - value > _ROUNDING else 0.0
    if 0 < rest < 10.0 ** (1 - int(style[1:-1])):
        decimals = 1 - math.floor(math.log10(rest) + 1e-3)
        return f"{1 - rest:.{decimals}f}".rstrip("0") if decimals <= _MOST_DECIMALS else f"1 - {rest:.2g}"
    return f"{value:.2e}" if style.endswith("f") and 0 < value < 1e-3 else format(value, style)


def distribution(posterior: Mapping[str, float], style: str = ".6g") -> dict[str, str]:
    """Write the probability of each state. The other states tell how far the likeliest falls short of one."""
    likeliest = max(posterior, key=posterior.__getitem__, default=None)
    rest = math.fsum(p for state, p in posterior.items() if state != likeliest)
    return {state: probability(p, style, rest if state == likeliest else None) for state, p in posterior.items()}


def probability_from_log(log: float, style: str = ".6g") -> str:
    """Write a probability or a weight, even one beyond the range of a double."""
    if abs(log) < 700 or not math.isfinite(log):
        return probability(math.exp(log), style)
    exponent, fraction = divmod(log / math.log(10), 1)
    if float(format(10**fraction, style)) == 10:
        exponent, fraction = exponent + 1, 0
    return f"{10**fraction:{style}}e{exponent:+.0f}"


def amount(count: int) -> str:
    """A count of any size, in a few characters."""
    return f"{count:,}" if count < 10**12 else f"{Decimal(count):.1e}"


def counted(number: int, noun: str) -> str:
    """Return a number with its noun, as in "1 row" and "1,000 rows"."""
    return f"{amount(number)} {noun}{'s' * (number != 1)}"


def size(count: int) -> str:
    """A number of bytes, in the largest unit that it fills."""
    power = min(max(count.bit_length() - 1, 0) // 10, 5)
    scaled, unit = Decimal(count) / 1024**power, ("B", "kB", "MB", "GB", "TB", "PB")[power]
    return f"{scaled:{'.1e' if scaled > 1024 else '.1f' if power and scaled < 10 else '.0f'}} {unit}"


def duration(time: float) -> str:
    """A number of seconds, in the largest unit that it fills."""
    for unit, length in (
        ("years", 3.156e7),
        ("days", 86_400),
        ("h", 3600),
        ("min", 60),
        ("s", 1),
        ("ms", 1e-3),
    ):
        if time >= length:
            return f"{time / length:.3g} {unit}"
    return "< 1 ms"
