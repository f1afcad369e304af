"""Fits one network: reads the cases, compiles what their holes call for, and iterates.

The method is EM (Dempster, Laird and Rubin), as Lauritzen applied it to Bayesian networks.
"""

import numbers
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import reduce
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack

import numpy as np

from bncompile import cluster
from bncompile.base.progress import track
from bncompile.codegen.backends import local_backend
from bncompile.compiler import platforms
from bncompile.compiler.options import NameList, Options
from bncompile.compiler.pipeline import Compilation
from bncompile.compiler.request import Request, named
from bncompile.compiler.subject import Subject
from bncompile.compiler.temporal import Interface, TemporalCompilation
from bncompile.compiler.tuning import Tuning
from bncompile.errors import CompileError
from bncompile.frontend.formats import network_from
from bncompile.frontend.options import ReadingKeywords, whole_number
from bncompile.ir import Floats, Network
from bncompile.learning.cases import CaseFile, spooled
from bncompile.learning.effects import Unfolded
from bncompile.learning.expectation import Expectation, Statistics, Task
from bncompile.learning.families import Families
from bncompile.learning.maximisation import Estimator
from bncompile.learning.result import Fitted, gaps_in
from bncompile.learning.sequences import Sequences, read_sequences
from bncompile.learning.spool import Spool
from bncompile.learning.structure import is_bare_graph, structure_of
from bncompile.learning.tied import Tied, TiedExpectation
from bncompile.runtime.engine import Engine
from bncompile.runtime.frames import in_memory
from bncompile.runtime.model import Model
from bncompile.scoring.cells import missing_marks

if TYPE_CHECKING:
    from distributed import Client

_TASK_TERMS = 1 << 27
"""Work in a task, so that a slow model still shows progress and shares its rows evenly among workers."""
_USUAL_ITERATIONS = 20
_MAX_AMOUNT = 1e100
"""Sums of a larger prior could overflow."""

Expect = Callable[[Floats, bool], Statistics]
"""The E-step over all cases, given the entries of the tables and whether the counts are wanted."""


class FitKeywords(ReadingKeywords, total=False):
    """The fields of `Options` that apply to fitting. The cases decide what is observed and what is tunable."""

    planner: str
    effort: int | None
    max_memory: float | str | None
    encoding: str | None
    tuning: Tuning


def fit(
    source: Any,
    cases: Any,
    prior: float = 1,
    fixed: NameList = (),
    max_iterations: int = 100,
    tolerance: float = 1e-6,
    seed: int = 0,
    *,
    sequence: Any = None,
    ignore: NameList = (),
    missing: Any = (),
    cases_encoding: str | None = None,
    native: bool = False,
    client: "Client | None" = None,
    **options: Unpack[FitKeywords],
) -> Fitted:
    """Fit the tables of a network, a structure or a NetworkX DAG to a file or a batch of cases.

    `prior` is a count added to each entry that is not zero in the source, and the tables in `fixed` stay as they are.
    EM stops once an iteration raises the log-likelihood by no more than `tolerance` times its size. `ignore`,
    `missing` and `cases_encoding` say how to read a file, as in `score`. With a Dask `client`, its workers do the work.

    For a temporal network the rows are slices, of the sequences that the column `sequence` names or else of one.
    """
    for unknown in options.keys() - FitKeywords.__optional_keys__:
        raise TypeError(f"fit() got an unexpected keyword argument {unknown!r}")
    given = Options(seed=seed, **options)
    prior, tolerance = _amount(prior, "--prior"), _amount(tolerance, "--tolerance")
    max_iterations = whole_number(max_iterations, "--max-iterations", least=1) or 100
    if isinstance(cases, str | os.PathLike):
        cases = CaseFile(cases, ignore, missing_marks(missing), cases_encoding or given.encoding)
    elif ignore or missing_marks(missing) or cases_encoding:
        raise CompileError("ignore, missing and cases_encoding say how to read a file, but these cases are in memory")
    else:
        cases = in_memory(cases)
    source = network_from(structure_of(source, cases) if is_bare_graph(source) else source, given.reading)
    _check_fittable(source)
    if source.temporal is not None:
        sequences = read_sequences(cases, {variable.name: variable.states for variable in source.variables}, sequence)
        settings = _Settings(_fixed_variables(source, fixed), prior, max_iterations, tolerance)
        source = replace(source, is_structure=False)
        return _fit_tied(Subject(source, given, source, {}, None), sequences, settings, native)
    if sequence is not None:
        raise CompileError("--sequence is for a temporal network, and this is an ordinary one")
    unfolded = Unfolded.of(source, _fixed_variables(source, fixed))

    with spooled(cases, {variable.name: variable.states for variable in source.variables}, client) as spool:
        observed, complete = ({source.positions[name] for name in names} for names in (spool.observed, spool.complete))
        families = Families.of(unfolded.network, unfolded.owners, observed, complete)
        runs = sum(spool.distinct) * (min(max_iterations, _USUAL_ITERATIONS) if families.tuned else 2)
        model = _compiled(families, observed, given, native, runs) if families.inferred else None
        estimator = Estimator(families, unfolded.owners, prior)
        start = estimator.start(observed, given.seed)
        with _expectation(Expectation.of(families, model, spool.names), spool, client) as expect:
            # Where every fitted table is counted, the first step is also the last.
            outcome = _iterate(expect, estimator, start, max_iterations if families.tuned else 1, tolerance)
    return Fitted(
        network=unfolded.folded(families.tables(outcome.entries)),
        log_likelihoods=outcome.objectives,
        log_likelihood=outcome.statistics.log_likelihood,
        converged=outcome.converged or not families.tuned,
        rows=spool.rows,
        hidden=tuple(name for name, v in source.positions.items() if v not in observed),
        impossible=outcome.statistics.impossible,
        first_impossible=tuple(number + 1 for number in outcome.statistics.first_impossible),
        _gaps=gaps_in(unfolded, families.tables(outcome.counts)),
    )


class _Settings(NamedTuple):
    fixed: set[int]
    prior: float
    max_iterations: int
    tolerance: float


def _fit_tied(subject: Subject, sequences: Sequences, settings: _Settings, native: bool) -> Fitted:
    """Fit a temporal network. Each of its tables gets the counts of all the slices in which it holds."""
    source, interface, names = subject.network, Interface.of(subject), tuple(sequences.names)
    interface = replace(interface, request=replace(interface.request, targets=(), observed=names))
    interface = replace(interface, fitted=frozenset(interface.needed) - settings.fixed)
    tied = Tied.of(source, interface.temporal, settings.fixed)
    tuned, observed = tied.tables_of(interface.fitted), set(interface.request.exposed)
    families = Families(tied.network, [], tuned, tuned)
    compilation = TemporalCompilation(interface, platforms.NATIVE if native else platforms.NUMPY)
    expect = TiedExpectation(tied, families, compilation, local_backend(native), sequences)
    estimator = Estimator(families, tuned, settings.prior)
    start = estimator.start({v for v, owner in enumerate(tied.owners) if owner in observed}, subject.options.seed)
    outcome = _iterate(expect, estimator, start, settings.max_iterations, settings.tolerance)
    free = tied.tables_of(set(source.positions.values()) - settings.fixed)
    return Fitted(
        network=tied.folded(families.tables(outcome.entries)),
        log_likelihoods=outcome.objectives,
        log_likelihood=outcome.statistics.log_likelihood,
        converged=outcome.converged,
        rows=sequences.positions.shape[1],
        hidden=tuple(name for name in source.positions if name not in names),
        impossible=outcome.statistics.impossible,
        first_impossible=tuple(number + 1 for number in outcome.statistics.first_impossible),
        _gaps=gaps_in(Unfolded(tied.network, tied.network, {v: v for v in free}), families.tables(outcome.counts)),
    )


class _Outcome(NamedTuple):
    entries: Floats
    counts: Floats
    """The counts from which the entries were made."""
    statistics: Statistics
    objectives: list[float]
    converged: bool


@np.errstate(under="ignore")
def _iterate(expect: Expect, estimator: Estimator, entries: Floats, max_iterations: int, tolerance: float) -> _Outcome:
    """Each pass over the cases gives both the likelihood of the last tables and the counts for the next."""
    statistics = expect(entries, True)
    objectives = [statistics.log_likelihood + estimator.log_prior(entries)]
    for iteration in track(range(1, max_iterations + 1), "fitting"):
        counts = statistics.counts
        entries = estimator.maximise(entries, counts)
        statistics = expect(entries, iteration < max_iterations)
        objectives.append(statistics.log_likelihood + estimator.log_prior(entries))
        if converged := abs(objectives[-1] - objectives[-2]) <= tolerance * abs(objectives[-1]):
            break
    return _Outcome(entries, counts, statistics, objectives[1:], converged)


@contextmanager
def _expectation(step: Expectation, spool: Spool, client: "Client | None") -> Iterator[Expect]:
    """Yield the E-step over all cases. Workers get the circuit once, and each task brings the current tables."""
    with ExitStack() as stack:
        size = spool.rows if step.model is None else max(_TASK_TERMS // cluster.terms_per_case(step.model), 1)
        # A row that is a long job in itself is shared out by its pieces; others go to the workers in blocks.
        if step.model is not None and client is not None and cluster.is_long(step.model):
            step, client = replace(step, model=stack.enter_context(cluster.distribute(step.model, client))), None
        run = stack.enter_context(cluster.mapping(step, client))
        count = sum(-(-rows // size) for rows in spool.distinct)

        def expect(entries: Floats, wants_counts: bool) -> Statistics:
            tasks = (Task(entries, part, wants_counts) for rows in spool for part in rows.parts(size))
            statistics = reduce(Statistics.plus, track(run(tasks), "passing over the cases", count))
            if statistics.impossible == spool.rows:
                raise CompileError("every case is impossible: each needs an entry that is zero in the network's tables")
            return statistics

        yield expect


def _compiled(families: Families, observed: set[int], options: Options, native: bool, runs: int) -> Model:
    """Compile the inferred families for about so many runs, with indicators for their observed variables alone."""
    network = families.inferred_network()
    exposed = sorted(observed.intersection(families.inferred).union(families.given))
    names, tunable = (tuple(network.variables[v].name for v in listed) for listed in (exposed, families.tuned))
    request = Request(Subject(network, options, network, {}, None), names, names, tunable, (), cases=runs)
    compiled = Compilation(request, platform=platforms.NATIVE if native else platforms.NUMPY).compiled
    return Model(Engine(compiled, local_backend(native)))


def _check_fittable(network: Network) -> None:
    network.refuse_diagram("fit")
    if not network.normalised or not network.directed:
        raise CompileError("only a Bayesian network can be fitted, and the tables of this one are weights")


def _fixed_variables(network: Network, fixed: NameList) -> set[int]:
    names = named(fixed, network.positions, "--fixed")
    if names and network.is_structure:
        raise CompileError(f"--fixed lists {names[0]!r}, but the source is a structure, with no table to keep")
    return {network.positions[name] for name in names}


def _amount(value: object, option: str) -> float:
    if not isinstance(value, numbers.Real) or not 0 <= float(value) <= _MAX_AMOUNT:
        raise CompileError(f"{option} is {value!r}, but must be a number from 0 to {_MAX_AMOUNT:g}")
    return float(value)
