"""Puts decisions in order, and finds what each needs to know.

After Lauritzen and Nilsson, "Representing and Solving Decision Problems with Limited Information".
"""

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

from bncompile.base.walks import reached
from bncompile.errors import CompileError
from bncompile.ir import Network, Scope


class Information:
    """Who knows what in a diagram. Nothing is forgotten: a decision knows the earlier ones, and all that they knew."""

    def __init__(self, network: Network) -> None:
        self.network, self.decisions = network, network.decisions
        self.causes = [() if v in self.decisions else parents for v, parents in enumerate(network.parents)]
        """The parents of each chance variable. A decision has none."""
        self.effects: list[list[int]] = [[] for _ in self.causes]
        for v, parents in enumerate(self.causes):
            for parent in parents:
                self.effects[parent].append(v)
        self._before = {
            decision: self.decisions.keys() & reached(known, network.arcs.__getitem__)
            for decision, known in self.decisions.items()
        }
        """The decisions from which a path leads to each."""

    @cached_property
    def order(self) -> list[int]:
        """The decisions in the order in which they are taken. Where no path settles that, it must not matter."""
        order = sorted(self.decisions, key=lambda decision: (len(self._before[decision]), decision))
        if any(len(self._before[decision]) < place for place, decision in enumerate(order)):
            for decision in order:
                self._check_unordered(decision, order)
        return order

    def consequences(self, decisions: Iterable[int]) -> set[int]:
        """Return some decisions, and the chance variables that depend on them other than through a decision."""
        return reached(decisions, self.effects.__getitem__)

    def first_known(self, order: Sequence[int]) -> dict[int, int]:
        """Return, for each variable that any decision knows, the place of the first that does."""
        places: dict[int, int] = {}
        for place, decision in enumerate(order):
            places = dict.fromkeys(self.decisions[decision], place) | places | {decision: place + 1}
        return places

    def requisite(self, order: Sequence[int], observable: Collection[int] = ()) -> dict[int, Scope]:
        """Return what the best policy of each decision can depend on, with any evidence on `observable` variables.

        It is what the decision knows that borders on its utilities in the moral graph, or on their unknown causes.
        """
        parents, children = list(self.causes), [list(effects) for effects in self.effects]
        places, needs = self.first_known(order), {}
        for place, decision in reversed(list(enumerate(order))):
            known = {v for v, first in places.items() if first <= place}
            affected = reached([decision], children.__getitem__)
            stakes = [v for u in self.network.utilities if not affected.isdisjoint(u.scope) for v in u.scope]
            evidence = set(observable).difference(self.consequences([decision]), self.decisions)
            active = reached([*stakes, *known, *evidence], parents.__getitem__)

            def married(v: int, known: set[int] = known | {decision}, active: set[int] = active) -> list[int]:
                families = () if v in known else (v, *active.intersection(children[v]))
                return [member for child in families for member in (*parents[child], child)]

            telling = (v for v in known & reached(stakes, married) if self.network.sizes[v] > 1)
            needs[decision] = parents[decision] = tuple(sorted(telling))
            for v in needs[decision]:
                children[v].append(decision)
        return needs

    def _surely_known(self, decision: int) -> set[int]:
        return {v for earlier in (*self._before[decision], decision) for v in self.decisions[earlier]}

    def _check_unordered(self, decision: int, order: list[int]) -> None:
        """Refuse a decision that would gain by coming after others which no path puts before it."""
        later = [other for other in order if decision in self._before[other]]
        sooner = [other for other in order if other != decision and decision not in self._before[other]]
        known = self._surely_known(decision)
        seen_by = {v: other for other in sooner for v in self.decisions[other] if v not in self.decisions}
        if known.issuperset(seen_by):
            return
        needs = self.requisite([*sooner, decision, *later])
        unordered = set(sooner) - self._before[decision]
        used = reached(needs[decision], lambda v: needs[v] if v in unordered else ())
        if gained := sorted(used.intersection(seen_by) - known):
            first, second, seen = (self.network.variables[v].name for v in (seen_by[gained[0]], decision, gained[0]))
            raise CompileError(
                f"no path says which of the decisions {first!r} and {second!r} is taken first. That matters, since "
                f"{second!r} could use {seen!r}, which {first!r} knows. Add an arc from the earlier to the later"
            )
