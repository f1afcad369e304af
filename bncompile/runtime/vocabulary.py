"""The variables and states that a model knows, and which of them a caller's names, rows and frames speak of."""

import keyword
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain, filterfalse, islice
from typing import Any

from .columns import column_cells, is_column
from .errors import InputError
from .frames import Frame, frame_of_row
from .headers import SAMPLE_CELLS, DoubtfulColumn, Namer, some_names, variable_columns
from .names import Domain, Resolver, families, fold, is_missing, quoted_value, spelling, suggestion
from .readings import is_observable


class Vocabulary:
    """`states` lists the states of each variable and query. Those that were `pruned` are known only to be refused."""

    def __init__(
        self, states: Mapping[str, Sequence[str]], pruned: Collection[str] = (), queries: Iterable[str] = ()
    ) -> None:
        self.states, self.families = states, families(queries)
        every_name = dict.fromkeys([*states, *pruned])
        self._resolver, self._namer = Resolver(every_name), Namer(every_name)
        self._domains: dict[str, Domain] = {}

    def variable(self, name: object) -> str:
        """The variable or query that a name stands for."""
        if type(name) is str and name in self.states:
            return name
        if isinstance(name, str) and name in self.families:
            raise InputError(f"{name!r} has a variable for each element; name one, such as {self.families[name][0]!r}")
        if (found := self._resolver.find(name)) is None:
            raise InputError(f"there is no variable {quoted_value(name)}; {suggestion(name, self.states)}")
        if found not in self.states:
            raise InputError(f"{found!r} was compiled out; add it to --targets or --observed")
        return found

    def variables(self, names: object) -> tuple[str, ...]:
        """The variables that a collection of names, or a single name, stands for. `cut` stands for each `cut(x)`."""
        listed = names if type(names) is list else self._resolver.listed(names)
        if self.families:
            members = (self.families.get(name, [name]) if isinstance(name, str) else [name] for name in listed)
            listed = list(chain.from_iterable(members))
        return tuple(map(self.variable, listed))

    def domain(self, variable: str) -> Domain:
        if variable not in self._domains:
            self._domains[variable] = Domain(variable, self.states[variable])
        return self._domains[variable]

    def findings(self, evidence: Any) -> dict[str, Any]:
        """Evidence by resolved name, without what is missing."""
        return {name: finding for name, finding in self.by_name(evidence).items() if not is_missing(finding)}

    def by_name(self, evidence: Any) -> dict[str, Any]:
        """The values in a mapping or a row, by resolved name.

        Every key of a mapping must be a variable. A row of a table may have other columns, as the table may.
        """
        if evidence is None:
            return {}
        if not isinstance(evidence, Mapping):
            columns = self.columns(frame_of_row(evidence))
            return {name: next(iter(column_cells(column))) for name, column in columns.items()}
        given = {self.variable(name): value for name, value in evidence.items()}
        if len(given) < len(evidence):
            names = self.variables(list(evidence))
            raise InputError(f"{max(names, key=names.count)!r} is given twice")
        return given

    def columns(self, frame: Frame) -> dict[str, Any]:
        """The column of each variable that has one in a frame."""
        labels = frame.labels
        if all(type(label) is str and label in self.states for label in labels) and len(set(labels)) == len(labels):
            return dict(zip(labels, frame.columns))

        for meant in map(self._namer, labels):
            if len(meant) == 1:
                self.variable(meant[0])  # A column for a variable that was compiled out is refused, not ignored.

        def are_states(column: int, variable: str) -> list[bool]:
            return self._are_states(frame.columns[column], variable)

        try:
            found = variable_columns(dict(enumerate(labels)), self._namer, self.states, are_states)
        except DoubtfulColumn as doubt:
            label = quoted_value(labels[doubt.column])
            raise InputError(f"the column {label} {doubt}; spell it the same, or drop it if it is another") from None
        self._check_renamed_fields(labels, found)
        if not found:
            raise InputError(
                f"no column is named like a variable; the columns are {some_names(labels)}, "
                f"and the variables {some_names(self.states)}"
            )
        return {name: frame.columns[column] for name, column in found.items()}

    def _are_states(self, column: Any, variable: str) -> list[bool]:
        if not is_column(column):
            return []
        domain = self.domain(variable)
        folded = set(map(fold, domain.states))
        cells = islice(filterfalse(is_missing, column_cells(column)), SAMPLE_CELLS)
        return [is_observable(domain, cell) or fold(spelling(cell)) in folded for cell in cells]

    def _check_renamed_fields(self, labels: Sequence[object], found: Collection[str]) -> None:
        """A named tuple, as `itertuples` makes it, calls a field `_3` if its own name is no Python identifier."""
        renamed = [label for label in labels if isinstance(label, str) and re.fullmatch(r"_\d+", label)]
        for name in self.states if renamed and not set(renamed).issubset(found) else ():
            if name not in found and (not name.isidentifier() or keyword.iskeyword(name) or name.startswith("_")):
                raise InputError(
                    f"the field {renamed[0]!r} has lost its name, and could be the variable {name!r}; "
                    "take rows from iterrows() or to_dict('records'), which keep every name"
                )
