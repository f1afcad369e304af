"""Makes a network of a topology: a variable for each vertex and edge that can fail, and one for each shared risk.

An element's variable is true while it works. An element that has both an availability and risks gets a second
variable, `NAME.own`, for whether it works but for those risks, so that every cause of failure is a variable.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from itertools import count, islice

import numpy as np

from bncompile.errors import CompileError
from bncompile.ir import Factor, Network, NoisyMax, Variable
from bncompile.ir.topology import LIST_SEPARATOR, Item, Topology
from bncompile.ir.validate import suggestion
from bncompile.runtime.headers import SAMPLE_CELLS, DoubtfulColumn, Namer, variable_columns
from bncompile.runtime.names import Domain, fold, spelling

STATES = DOWN, UP = ("false", "true")
_NUMBER = re.compile(r"\+?((?:\d++[.,]?\d*+|[.,]\d++)(?:e[+-]?\d{1,3})?)\s*+(%?)", re.IGNORECASE | re.ASCII)


@dataclass(frozen=True)
class _Causes:
    """What can take one element down."""

    availability: Decimal | None
    risks: tuple[str, ...]
    item: Item = field(compare=False)

    def __bool__(self) -> bool:
        return self.availability is not None or bool(self.risks)


def failure_network(topology: Topology, name: str, availability: float | str | None, risks: Network | None) -> Network:
    """Return the network of a topology. In the copy of the topology that it keeps, each element names its variable."""
    attribute, default = _availability_option(availability, topology)
    items = [*topology.vertices, *_with_distinct_ids(topology)]
    causes = [
        *_causes_of_kind(topology.vertices, attribute, None, risks),
        *_causes_of_kind(items[len(topology.vertices) :], attribute, default, risks),
    ]
    if risks is not None and risks.temporal is not None:
        raise CompileError(
            "the network of --risks is temporal; save an ordinary one of it with --unroll N -o risks.xdsl"
        )
    if risks is not None:
        risks.refuse_diagram("--risks")
    _check_risks(causes, risks)
    if not any(causes):
        raise CompileError(
            "nothing in this topology can fail; give its edges the attribute availability, or add --availability 0.999"
        )
    names = _Names(items, risks.positions if risks else ())
    carried = [names.of(cause.item) if cause else "" for cause in causes]
    system = _System(risks, names)
    for variable, cause in _by_variable(carried, causes).items():
        system.add(variable, cause)

    bound = [replace(item, attributes={**item.attributes, "variable": v}) for item, v in zip(items, carried)]
    vertices = len(topology.vertices)
    return system.network(name, Topology(bound[:vertices], bound[vertices:], topology.directed))


def independent_risks(rows: Iterable[tuple[str, str, int | None]]) -> Network:
    """Return a variable for each name, which is true with the probability beside it. The third cell is its line."""
    chances: dict[str, Decimal] = {}
    for name, text, line in rows:
        if not name or name in chances:
            raise CompileError(f"the risk {name!r} is listed twice" if name else "the risk has no name", line=line)
        chances[name] = _probability(text, f"the probability of {name!r}", line)
    if not chances:
        raise CompileError("no risks are listed")
    variables = tuple(Variable(name, STATES) for name in chances)
    return Network(variables, tuple(_true_with(chance, v) for v, chance in enumerate(chances.values())))


def _probability(text: str, what: str, line: int | None = None) -> Decimal:
    """A probability has no thousands, so a comma in it is a decimal one. Decimals keep 1 - 0.999999999999 exact."""
    match = _NUMBER.fullmatch(text.strip())
    if match is None:
        raise CompileError(f"{what} is {text[:40]!r}, which is not a number from 0 to 1", line=line)
    value = Decimal(match[1].replace(",", ".")) / (100 if match[2] else 1)
    if value > 1:
        advice = f"; write a percentage as {match[1]}%" if value <= 100 and not match[2] else ""
        raise CompileError(f"{what} is {text[:40]}, but a probability is at most 1{advice}", line=line)
    return value


def _true_with(chance: Decimal, variable: int) -> Factor:
    return Factor((variable,), np.array([float(1 - chance), float(chance)]))


def _availability_option(given: float | str | None, topology: Topology) -> tuple[str, Decimal | None]:
    """Return the attribute that holds availabilities, and the availability of an edge that has none."""
    if given is None:
        return "availability", None
    text = spelling(given)
    if not isinstance(given, str) or _NUMBER.fullmatch(text.strip().removeprefix("-")):
        return "availability", _probability(text, "--availability")
    known = {name for item in (*topology.vertices, *topology.edges) for name in item.attributes}
    if fold(text) not in known:
        hint = suggestion(fold(text), sorted(known))
        raise CompileError(f"--availability is {text!r}, which is neither a number nor an attribute of the graph{hint}")
    return fold(text), None


def _causes_of_kind(
    items: Sequence[Item], attribute: str, default: Decimal | None, risks: Network | None
) -> list[_Causes]:
    """Return the causes of all vertices, or of all edges. If none has the attribute, they keep `availability`."""
    names = list(dict.fromkeys(name for item in items for name in item.attributes))
    attribute = attribute if attribute in names else "availability"
    _check_spelling(items, names, attribute, risks)
    return [_causes(item, attribute, default) for item in items]


def _check_spelling(items: Sequence[Item], names: Sequence[str], attribute: str, risks: Network | None) -> None:
    """Refuse an attribute that is nearly named like one that is absent, since its elements would never fail."""
    wanted = [attribute, "risks"] if risks else [attribute]

    def are_values(column: int, meant: str) -> list[bool]:
        cells = islice(filter(None, (item.attributes.get(names[column]) for item in items)), SAMPLE_CELLS)
        if risks and meant == "risks":
            return [cell.partition(LIST_SEPARATOR)[0].strip() in risks.positions for cell in cells]
        return [bool(_NUMBER.fullmatch(cell.strip())) for cell in cells]

    try:
        variable_columns(dict(enumerate(names)), Namer(wanted), wanted, are_values)
    except DoubtfulColumn as doubt:
        kind = "edges" if items[0].ends else "vertices"
        raise CompileError(
            f"the {kind} have no attribute {doubt.meant!r}, but have {names[doubt.column]!r}, which would be ignored; "
            "correct its name if it means the same, and otherwise give it one that is less alike"
        ) from None


def _causes(item: Item, attribute: str, default: Decimal | None) -> _Causes:
    text = item.attributes.get(attribute, "")
    availability = _probability(text, f"the {attribute} of {item.title}", item.line) if text else default
    listed = map(str.strip, item.attributes.get("risks", "").split(LIST_SEPARATOR))
    return _Causes(availability, tuple(sorted(set(filter(None, listed)))), item)


def _check_risks(causes: Sequence[_Causes], risks: Network | None) -> None:
    if risks and not (risks.directed and risks.normalised):
        raise CompileError("--risks needs a Bayesian network, whose tables are probabilities")
    if risks and not any(cause.risks for cause in causes):
        raise CompileError("there is --risks, but no vertex or edge names any in its attribute risks")
    for cause in causes:
        item = cause.item
        for risk in cause.risks:
            if risks is None:
                message = f"{item.title} has the risk {risk!r}; give the probabilities of the risks with --risks FILE"
                raise CompileError(message, line=item.line)
            if risk not in risks.positions:
                hint = f"; put {LIST_SEPARATOR!r} between names" if "," in risk else suggestion(risk, risks.positions)
                raise CompileError(f"{item.title} has the risk {risk!r}, which --risks lacks{hint}", line=item.line)
        for name in item.id, item.attributes.get("variable", ""):
            if risks and name in risks.positions:
                raise CompileError(f"{name!r} names both {item.title} and a risk; rename one", line=item.line)


def _with_distinct_ids(topology: Topology) -> Iterator[Item]:
    """Yield the edges, less any id that another element has too.

    Gephi and NetworkX count edges from zero, as vertices are counted. If such numbers clash, none is kept.
    """
    uses = Counter(item.id for item in (*topology.vertices, *topology.edges))
    numbers_clash = any(edge.id.isdecimal() and uses[edge.id] > 1 for edge in topology.edges)
    for edge in topology.edges:
        yield replace(edge, id="") if uses[edge.id] > 1 or (numbers_clash and edge.id.isdecimal()) else edge


class _Names:
    """Hands out the names of variables. One that is made up differs from all ids, and from all others."""

    def __init__(self, items: Sequence[Item], risks: Collection[str]) -> None:
        self._taken = {*risks, *(name for item in items for name in (item.id, item.attributes.get("variable", "")))}
        self._numbers: dict[str, Iterator[int]] = {}

    def of(self, item: Item) -> str:
        return item.attributes.get("variable") or item.id or self.fresh("-".join(item.ends))

    def fresh(self, stem: str) -> str:
        """Return the stem, or if that is taken, the stem with #2, #3 and so on."""
        name = stem
        while name in self._taken:
            name = f"{stem}#{next(self._numbers.setdefault(stem, count(2)))}"
        self._taken.add(name)
        return name


def _by_variable(carried: Sequence[str], causes: Sequence[_Causes]) -> dict[str, _Causes]:
    """Elements that name one variable fail together, so they must agree on why."""
    found: dict[str, _Causes] = {}
    for variable, cause in zip(carried, causes):
        if variable and (first := found.setdefault(variable, cause)) != cause:
            raise CompileError(
                f"{first.item.title} and {cause.item.title} share the variable {variable!r}, "
                "but differ in availability or risks",
                line=cause.item.line,
            )
    for cause in causes:
        for name in () if cause else (cause.item.id, cause.item.attributes.get("variable", "")):
            if name in found:
                message = f"{cause.item.title} shares the variable {name!r}, but lacks its availability and risks"
                raise CompileError(message, line=cause.item.line)
    return found


class _System:
    """The network so far. The variables of the risks come first, so that their factors stay as they are."""

    def __init__(self, risks: Network | None, names: _Names) -> None:
        self._variables = list(risks.variables if risks else ())
        self._factors = list(risks.factors if risks else ())
        self._risks, self._names = risks.positions if risks else {}, names
        self._failed: dict[str, str] = {}
        self._own_failures: dict[str, str] = {}

    def add(self, name: str, causes: _Causes) -> None:
        self._failed[name] = DOWN
        if causes.availability is not None and not causes.risks:
            self._add_root(name, causes.availability)
            return
        fatal = {self._risks[risk]: self._occurring(risk) for risk in causes.risks}
        if causes.availability is not None:
            own = self._names.fresh(f"{name}.own")
            self._own_failures[own] = name
            fatal[self._add_root(own, causes.availability)] = DOWN
        # This is an OR: a parent's fatal state has the strongest effect, which is to be down, and no other has any.
        down, up = np.eye(2)
        effects = [[down if state == fatal[v] else up for state in self._variables[v].states] for v in fatal]
        self._factors.append(NoisyMax((*fatal, len(self._variables)), tuple(map(np.array, effects)), up))
        self._variables.append(Variable(name, STATES))

    def network(self, name: str, topology: Topology) -> Network:
        return Network(
            tuple(self._variables),
            tuple(self._factors),
            name,
            failed=self._failed,
            own_failures=self._own_failures,
            topology=topology,
        )

    def _add_root(self, name: str, availability: Decimal) -> int:
        position = len(self._variables)
        self._variables.append(Variable(name, STATES))
        self._factors.append(_true_with(availability, position))
        return position

    def _occurring(self, risk: str) -> str:
        """Return the state in which a risk takes its elements down."""
        if risk not in self._failed:
            states = self._variables[self._risks[risk]].states
            state = Domain(risk, states).find(True)
            if state is None or len(states) != 2:
                raise CompileError(
                    f"the risk {risk!r} has the states {', '.join(states[:8])}, so it is not clear when it occurs; "
                    "give it the states true and false, or yes and no"
                )
            self._failed[risk] = state
        return self._failed[risk]
