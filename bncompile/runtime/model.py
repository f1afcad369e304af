"""The calls that a compiled model offers."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .backends.protocol import Backend
from .circuit import Floats
from .compiled import Compiled
from .engine import Engine
from .errors import ImpossibleEvidence, InputError
from .evidence import Evidence
from .hints import Actions, ByState, ByVariable, ForVariables, SomeVariables, State, Variable, Variables
from .labels import Marginals
from .questions.counts import batch_counts
from .questions.cut_sets import CutSet, likeliest_cut_sets
from .questions.decisions import NO_DECISIONS, Policy, best_policy, information_value, mean_utility, option_utilities
from .questions.explanation import Assignment, Explanations, most_probable
from .questions.importance import Importances, importances
from .questions.influence import conflict_of, influences
from .questions.information import ranked_information
from .questions.joint import joint_table
from .questions.marginals import all_marginals, batch_marginals, likeliest_states, log_total, mean, some_marginals
from .questions.sampling import draw_samples
from .questions.sensitivity import derivatives
from .questions.tuning import forced_tables, replaced
from .storage import from_stream, to_stream


class Model:
    """Exact inference on one network. Calls carry nothing over, and any thread may make them.

    Evidence maps a variable to a state, to a set of states, to a likelihood `{state: weight}`, or to None.
    """

    ImpossibleEvidence = ImpossibleEvidence

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.VARIABLES = dict(engine.compiled.variables)
        self.QUERIES = engine.compiled.queries
        self.DECISIONS = {name: self.VARIABLES[name] for name in engine.compiled.decision_names()}
        if engine.compiled.decisions is not None:
            self.QUERIES = self.QUERIES[:-1]  # The last is the total utility.

    @classmethod
    def from_stream(cls, stream: bytes, backend: Backend) -> Self:
        return cls(Engine(from_stream(stream), backend))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_stream, (to_stream(self.compiled), self.engine.backend)

    def __repr__(self) -> str:
        return f"<Model {self.compiled.name!r}: {len(self.VARIABLES)} variables, {len(self.QUERIES)} queries>"

    @property
    def compiled(self) -> Compiled:
        return self.engine.compiled

    def posterior(self, variable: Variable, evidence: Evidence = None) -> ByState:
        """`{state: P(state | evidence)}` for one variable or query."""
        encoder = self.engine.encoder
        name = encoder.variable(variable)
        return dict(zip(encoder.states[name], some_marginals(self.engine, (name,), encoder.case(evidence))[1][name]))

    def expectation(self, variable: Variable, evidence: Evidence = None) -> float:
        """The posterior mean of a numeric query, or of any variable whose states are numbers."""
        return mean(self.engine.encoder.variable(variable), self.posterior(variable, evidence))

    def marginals(self, evidence: Evidence = None, variables: Variables = None) -> Marginals:
        """The posterior of each of `variables`; by default, of every network variable among the targets."""
        encoder = self.engine.encoder
        if variables is None:
            return all_marginals(self.engine, encoder.case(evidence))
        _, posteriors = some_marginals(self.engine, encoder.variables(variables), encoder.case(evidence))
        return {name: dict(zip(encoder.states[name], values)) for name, values in posteriors.items()}

    def probability(self, evidence: Evidence = None) -> float:
        """P(evidence): 0.0 if it is impossible, or too small for a double."""
        try:
            return math.exp(self.log_probability(evidence))
        except OverflowError:
            return math.inf

    def log_probability(self, evidence: Evidence = None) -> float:
        """ln P(evidence), however small. It is minus infinity only if the evidence is impossible."""
        return log_total(self.engine, self.engine.encoder.case(evidence))

    def predict_proba(self, cases: Any, variables: Variables = None) -> ByVariable[Floats]:
        """`{variable: array of shape (rows, states)}` for a batch. An impossible row is NaN.

        `cases` maps variables to columns of state names, as a dict or a data frame does. It may also be a
        2-D integer array of state positions, with columns as in `VARIABLES` and -1 for missing.
        """
        encoder = self.engine.encoder
        names = self.engine.default_targets if variables is None else encoder.variables(variables)
        return batch_marginals(self.engine, names, encoder.batch(cases))[1]

    def predict(self, cases: Any, variables: Variables = None) -> ByVariable[NDArray[np.object_]]:
        """`{variable: array of its likeliest state in each row}` for a batch. An impossible row is None."""
        encoder = self.engine.encoder
        names = self.engine.default_targets if variables is None else encoder.variables(variables)
        return likeliest_states(self.engine, names, encoder.batch(cases))

    def score_samples(self, cases: Any) -> Floats:
        """ln P(row) for each row of a batch."""
        return batch_marginals(self.engine, (), self.engine.encoder.batch(cases))[0]

    def joint(self, variables: SomeVariables, evidence: Evidence = None) -> Floats:
        """The joint posterior, with an axis per variable in the order asked."""
        encoder = self.engine.encoder
        return joint_table(self.engine, encoder.variables(variables), encoder.case(evidence))

    def mpe(self, evidence: Evidence = None) -> Assignment:
        """The most probable state of all variables together, and ln P(that | evidence)."""
        return most_probable(self.engine, tuple(self.compiled.variables), self.engine.encoder.case(evidence))[0]

    def map(self, variables: SomeVariables, evidence: Evidence = None) -> Assignment:
        """The most probable state of some variables with the others summed out, and ln P(that | evidence)."""
        encoder = self.engine.encoder
        return most_probable(self.engine, encoder.variables(variables), encoder.case(evidence))[0]

    def explanations(self, k: int, evidence: Evidence = None, variables: Variables = None) -> Explanations:
        """`[(assignment, ln P(that | evidence)), ...]`: the `k` likeliest, to all variables or to some, best first."""
        encoder = self.engine.encoder
        names = tuple(self.compiled.variables) if variables is None else encoder.variables(variables)
        return most_probable(self.engine, names, encoder.case(evidence), k)

    def sample(
        self, count: int, evidence: Evidence = None, seed: Any = None, variables: Variables = None
    ) -> ByVariable[NDArray[np.object_]]:
        """`{variable: array of states}`: independent draws from the exact posterior, however rare the evidence."""
        encoder = self.engine.encoder
        names = tuple(self.compiled.variables) if variables is None else encoder.variables(variables)
        return draw_samples(self.engine, names, encoder.case(evidence), count, seed)

    def sensitivity(self, variable: Variable, state: State, evidence: Evidence = None) -> ByVariable[Floats]:
        """The derivative of a posterior by each entry of each tunable table, the rest of its row in proportion."""
        encoder = self.engine.encoder
        name = encoder.variable(variable)
        return derivatives(self.engine, name, encoder.position(name, state), encoder.case(evidence))

    def expected_counts(self, cases: Any) -> ByVariable[Floats]:
        """How often the rows of a batch are expected to use each entry of each tunable table, impossible rows aside."""
        counts = batch_counts(self.engine, self.engine.encoder.batch(cases))
        return self.compiled.tunable_tables(counts.entries)

    def rank_observations(
        self,
        variable: Variable | SomeVariables,
        evidence: Evidence = None,
        among: Variables = None,
        costs: ForVariables | None = None,
    ) -> ByVariable[float]:
        """What each unobserved variable would tell about one variable, or about several together, best first.

        That is mutual information in bits, divided by the variable's cost if it has one. `among` picks the candidates.
        """
        encoder = self.engine.encoder
        targets, candidates = encoder.variables(variable), None if among is None else encoder.variables(among)
        return ranked_information(
            self.engine, targets, encoder.case(evidence), candidates, {} if costs is None else costs
        )

    def explain(self, variable: Variable, evidence: Evidence = None) -> ByVariable[ByState]:
        """`{finding: the variable's posterior without that finding}`, the most influential first."""
        encoder = self.engine.encoder
        return influences(self.engine, encoder.variable(variable), encoder.case(evidence))

    def conflict(self, evidence: Evidence = None) -> float:
        """ln(Π P(finding) / P(evidence)). Above zero, the findings are rarer together than apart, and so disagree."""
        return conflict_of(self.engine, self.engine.encoder.case(evidence))

    def importance(self, variable: Variable, state: State, evidence: Evidence = None) -> Importances:
        """`{component: {"birnbaum", "fussell_vesely", "raw", "rrw"}}` for the top event that `variable` has `state`.

        The measures compare P(top | failed), P(top | works) and P(top), all given the evidence. Outside fault trees
        and topologies, each variable with two states is a component, and has failed in the less likely one.
        """
        encoder = self.engine.encoder
        name = encoder.variable(variable)
        return importances(self.engine, name, encoder.position(name, state), encoder.case(evidence))

    def cut_sets(self, variable: Variable, state: State, k: int = 20, evidence: Evidence = None) -> list[CutSet]:
        """`[(events, probability), ...]`: the `k` likeliest minimal sets of independent events that give that state.

        A set gives it when its events fail and all others work. Its probability is the product of theirs.
        """
        encoder = self.engine.encoder
        name = encoder.variable(variable)
        return likeliest_cut_sets(self.engine, name, encoder.position(name, state), k, encoder.case(evidence))

    def expected_utility(self, evidence: Evidence = None) -> float:
        """In an influence diagram: decisions in the evidence are fixed, and the others are taken best."""
        if self.engine.compiled.decisions is None:
            raise InputError(NO_DECISIONS)
        return mean_utility(self.engine, self.engine.encoder.case(evidence))

    def decide(self, decision: Variable, evidence: Evidence = None) -> ByState:
        """`{option: expected utility}`, with that option added to the evidence."""
        if self.compiled.decisions is None:
            raise InputError(NO_DECISIONS)
        return option_utilities(self.engine, decision, evidence)

    def policy(self, decision: Variable, evidence: Evidence = None) -> Policy:
        """`[({variable: state}, option), ...]`: the best option for each possible state of what it depends on."""
        if self.compiled.decisions is None:
            raise InputError(NO_DECISIONS)
        return best_policy(self.engine, decision, evidence)

    def value_of_information(self, variable: Variable, evidence: Evidence = None) -> float:
        """What the expected utility gains if a variable is known before the next decision."""
        if self.compiled.decisions is None:
            raise InputError(NO_DECISIONS)
        return information_value(self.engine, self.engine.encoder.variable(variable), evidence)

    def with_parameters(self, tables: ForVariables) -> Self:
        """A new model with other tunable tables. Their axes are the parents in file order, then the variable."""
        return type(self)(self.engine.with_parameters(replaced(self.compiled, tables)))

    def intervene(self, actions: Actions) -> Self:
        """A new model under do(variable = state). The tables of those variables must be tunable."""
        return self.with_parameters(forced_tables(self.compiled, actions))
