"""Works out the format's stochastic expressions: arithmetic, failure laws, and random deviates by their means."""

import math
import operator
import re
from collections.abc import Callable, Iterator
from functools import reduce
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from bncompile.errors import CompileError
from bncompile.frontend.mef.definitions import Definition, Namespace, attribute, content, only_child, refusal
from bncompile.frontend.xmltree import Element

_NUMBER = re.compile(r"[+-]?(\d++\.?\d*+|\.\d++)([eE][+-]?\d++)?")
_IN_HOURS = {"years": 8760, "years-1": 1 / 8760, "fit": 1e-9}
"""What a value in each of these units is multiplied by to be in hours, or per hour."""
_PLAIN_UNITS = ("", "bool", "int", "float", "hours", "hours-1", "demands")


def _require(condition: bool) -> None:
    if not condition:
        raise ValueError


def _exponential(rate: float, time: float) -> float:
    _require(min(rate, time) >= 0)
    return -math.expm1(-rate * time)


def _glm(on_demand: float, rate: float, repair_rate: float, time: float) -> float:
    """Return the unavailability of a repairable component, which moves from its first value to its steady one."""
    _require(min(on_demand, rate, repair_rate) >= 0 and on_demand <= 1)
    total = rate + repair_rate
    steady = rate / total if total else 0
    return steady * _exponential(total, time) + on_demand * math.exp(-total * time)


def _weibull(scale: float, shape: float, shift: float, time: float) -> float:
    _require(min(scale, shape) > 0 and min(shift, time) >= 0)
    return -math.expm1(-math.pow(max(time - shift, 0) / scale, shape))


def _mean(*values: float) -> float:
    return math.fsum(values) / len(values)


def _folded(step: Callable[[float, float], float]) -> Callable[..., float]:
    return lambda *values: reduce(step, values)


_OF_ONE = ("acos", "asin", "atan", "ceil", "cos", "cosh", "exp", "floor", "log", "log10", "sin", "sinh", "sqrt", "tan")
_OPERATIONS: dict[str, tuple[int | None, Callable[..., float]]] = {
    **{name: (1, getattr(math, name)) for name in (*_OF_ONE, "tanh")},
    "pi": (0, lambda: math.pi),
    "neg": (1, operator.neg),
    "abs": (1, abs),
    "add": (None, _folded(operator.add)),
    "sub": (None, _folded(operator.sub)),
    "mul": (None, _folded(operator.mul)),
    "div": (None, _folded(operator.truediv)),
    "min": (None, _folded(min)),
    "max": (None, _folded(max)),
    "mean": (None, _mean),
    "mod": (2, math.fmod),
    "pow": (2, math.pow),
    "not": (1, operator.not_),
    "and": (None, lambda *values: all(values)),
    "or": (None, lambda *values: any(values)),
    "eq": (2, operator.eq),
    "df": (2, operator.ne),
    "lt": (2, operator.lt),
    "gt": (2, operator.gt),
    "leq": (2, operator.le),
    "geq": (2, operator.ge),
    "exponential": (2, _exponential),
    "glm": (4, _glm),
    "weibull": (4, _weibull),
    "uniform-deviate": (2, _mean),
    "normal-deviate": (2, lambda mean, deviation: mean),
    "lognormal-deviate": (3, lambda mean, error_factor, level: mean),
    "gamma-deviate": (2, operator.mul),
    "beta-deviate": (2, lambda alpha, beta: alpha / (alpha + beta)),
}
"""The number of arguments of each operation, or None for one or more, and its function."""


class Expressions:
    """Evaluates the expressions of a model at one mission time.

    The format lets a parameter name its unit, but does not say that tools convert it. So a model with years or FIT
    is evaluated both as written and in hours, and a value is accepted only where the two agree.
    """

    def __init__(self, parameters: Namespace, mission_time: float) -> None:
        self._as_written = _Reading(parameters, mission_time, converts=False)
        self._in_hours = _Reading(parameters, mission_time, converts=True)

    def probability(self, element: Element, owner: Definition) -> float:
        """Return the value of the one expression within an element of `owner`, which must lie between 0 and 1."""
        expression = only_child(element, "expression")
        value = self._as_written.value(expression, owner)
        if self._as_written.has_other_units and not math.isclose(value, self._in_hours.value(expression, owner)):
            raise owner.fault("depends on whether years or fit are converted; give times in hours and rates in hours-1")
        if not 0 <= value <= 1:
            raise owner.fault(f"needs a probability, but {value:g} is not between 0 and 1")
        return value


class _Reading:
    """The values of all parameters, with their units either left as they are or converted to hours."""

    def __init__(self, parameters: Namespace, mission_time: float, converts: bool) -> None:
        self._parameters, self._mission_time, self._converts = parameters, mission_time, converts
        self._values: dict[str, float] = {}
        self.has_other_units = False
        """Whether any unit so far was one that needs converting."""
        for name in _in_order_of_need(parameters):
            definition = parameters.by_name[name]
            with definition.blamed():
                value = self.value(only_child(definition.element, "expression"), definition)
                scale = self._scale(definition.element)
                self._values[name] = value * scale if converts else value

    def value(self, element: Element, owner: Definition) -> float:
        match element.tag:
            case "float" | "int":
                return number(element, "value")
            case "bool" | "constant":
                return float(truth(element))
            case "parameter":
                return self._values[self._parameters.find(element, owner.containers)]
            case "system-mission-time":
                scale = self._scale(element)
                return self._mission_time if self._converts else self._mission_time / scale
            case "ite":
                condition, then, otherwise = arguments(element, 3)
                return self.value(then if self.value(condition, owner) else otherwise, owner)
            case "switch":
                *cases, default = arguments(element, None)
                pairs = [_pair(case, "case") for case in cases]
                return self.value(next((then for when, then in pairs if self.value(when, owner)), default), owner)
            case "histogram":
                return self._histogram(element, owner)
            case tag if tag in _OPERATIONS:
                count, function = _OPERATIONS[tag]
                return _applied(element, function, [self.value(child, owner) for child in arguments(element, count)])
        raise refusal(element, "the laws that are read are <exponential>, <GLM> and <Weibull>")

    def _histogram(self, element: Element, owner: Definition) -> float:
        """Return the mean of the bins' values, each weighted by the width of its bin."""
        start, *rest = arguments(element, None)
        bins = [_pair(child, "bin") for child in rest]
        bounds = [self.value(bound, owner) for bound in (start, *(upper for upper, _ in bins))]
        widths = [upper - lower for lower, upper in pairwise(bounds)]
        if min(widths, default=0) <= 0:
            raise CompileError("<histogram> needs bins whose bounds increase", line=element.line)
        values = [self.value(value, owner) for _, value in bins]
        mean = sum(width * value for width, value in zip(widths, values)) / sum(widths)
        if (other := _mean_by_weights(bounds, values)) is not None and not math.isclose(mean, other):
            raise CompileError(
                f"this <histogram> has the mean {mean:.12g} as the format defines it, but {other:.12g} if its bins "
                "hold weights, as in SCRAM; replace it with a <float> of the mean that is meant",
                line=element.line,
            )
        return mean

    def _scale(self, element: Element) -> float:
        unit = element.attributes.get("unit", "").strip().lower()
        if unit in _PLAIN_UNITS:
            return 1
        if unit not in _IN_HOURS:
            raise CompileError(f"the unit {unit!r} is not supported; use hours or hours-1", line=element.line)
        self.has_other_units = True
        return _IN_HOURS[unit]


def number(element: Element, name: str) -> float:
    """Return an attribute that must be one finite number."""
    text = attribute(element, name)
    if not _NUMBER.fullmatch(text) or math.isinf(float(text)):
        cause = f"the {name} of <{element.tag}> is {text[:40]!r}, but must be a number such as 0.25 or 1e-6"
        raise CompileError(cause, line=element.line)
    return float(text)


def whole_number(element: Element, name: str) -> int:
    """Return an attribute that must be a count."""
    value = number(element, name)
    if value < 0 or value % 1:
        raise CompileError(f"the {name} of <{element.tag}> is {value:g}, but must be a count", line=element.line)
    return int(value)


def truth(element: Element) -> bool:
    """Return the value of a Boolean constant."""
    text = attribute(element, "value")
    if text.lower() not in ("true", "false", "1", "0"):
        raise CompileError(f"<{element.tag}> is {text[:40]!r}, but must be true or false", line=element.line)
    return text.lower() in ("true", "1")


def arguments(element: Element, count: int | None) -> list[Element]:
    """Return the children of an operation, which must number `count` or, if that is None, at least one."""
    children = content(element)
    if len(children) != count and (count is not None or not children):
        wanted = "at least 1 argument" if count is None else f"{count} argument" + "s" * (count != 1)
        raise CompileError(f"<{element.tag}> needs {wanted}, but has {len(children)}", line=element.line)
    return children


def _mean_by_weights(bounds: list[float], weights: list[float]) -> float | None:
    """Return the mean that SCRAM gives a histogram, if its bounds look like probabilities or its bins like weights."""
    total = sum(weights)
    if min(weights) < 0 or total == 0 or not (bounds[-1] < 1 or math.isclose(total, 1, rel_tol=1e-3)):
        return None
    return sum(weight * (lower + upper) / 2 for weight, (lower, upper) in zip(weights, pairwise(bounds))) / total


def _pair(element: Element, tag: str) -> list[Element]:
    if element.tag != tag:
        raise refusal(element, f"a <{tag}> must stand in its place")
    return arguments(element, 2)


def _applied(element: Element, function: Callable[..., float], values: list[float]) -> float:
    try:
        result = float(function(*values))
        _require(math.isfinite(result))
    except (ArithmeticError, ValueError):
        listed = ", ".join(f"{value:g}" for value in values[:6])
        raise CompileError(f"<{element.tag}> has no value for the arguments {listed}", line=element.line) from None
    return result


def _in_order_of_need(parameters: Namespace) -> list[str]:
    """Return the names of the parameters, each after those that it uses."""
    uses = {}
    for name, definition in parameters.by_name.items():
        with definition.blamed():
            uses[name] = [parameters.find(use, definition.containers) for use in _references(definition.element)]
    try:
        return list(TopologicalSorter(uses).static_order())
    except CycleError as error:
        cycle = error.args[1][::-1]
        raise parameters.by_name[cycle[0]].fault(f"is defined by itself, through {cycle[1]!r}") from None


def _references(element: Element) -> Iterator[Element]:
    for child in content(element):
        yield from [child] if child.tag == "parameter" else _references(child)
