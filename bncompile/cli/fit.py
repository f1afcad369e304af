"""`bncompile fit expert.net cases.csv -o fitted.xdsl`."""

import sys
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Annotated, cast

from typer import Argument, Option

import bncompile
from bncompile.api.outputs import check_output
from bncompile.base.units import counted
from bncompile.cli.cluster import Scheduler, Workers
from bncompile.cli.score import CasesEncoding, Missing, SequenceColumn
from bncompile.cli.shaping import Json, NetworkFile, read_first, shaped_by
from bncompile.cli.terminal import print_json
from bncompile.cluster import connect
from bncompile.compiler.options import Keywords, Options
from bncompile.frontend.options import ReadingKeywords
from bncompile.learning.driver import FitKeywords

_LISTED = 5
_TEMPORAL_OUTPUTS = (".xdsl", ".py", ".npz", ".c")
"""Any other would be refused only once the fit is done."""
_FIELDS = ("rows", "converged", "log_likelihood", "log_likelihoods", "hidden", "impossible", "first_impossible")


@shaped_by("planner", "effort", "max_memory", "encoding", *ReadingKeywords.__annotations__)
def command(
    network: NetworkFile,
    cases: Annotated[Path, Argument(help="CSV, TSV or Parquet. Cells, and whole columns, may be missing.")],
    output: Annotated[Path, Option("--output", "-o", help="Its suffix picks the format, such as .bif or .xdsl.")],
    prior: Annotated[float, Option(metavar="COUNT", help="Added to each entry that is not zero in the network.")] = 1,
    fixed: Annotated[list[str] | None, Option(metavar="A,B", help="Tables to keep as they are.")] = None,
    max_iterations: Annotated[int, Option(metavar="N", help="Stop EM after so many.")] = 100,
    tolerance: Annotated[
        float, Option(metavar="SHARE", help="Stop EM once the log-likelihood gains no more than this share.")
    ] = 1e-6,
    seed: Annotated[int, Option(metavar="N", help="For the start of tables that ignore a hidden parent.")] = 0,
    sequence: SequenceColumn = None,
    ignore: Annotated[list[str] | None, Option(metavar="A,B", help="Columns to leave out.")] = None,
    missing: Missing = None,
    cases_encoding: CasesEncoding = None,
    native: Annotated[bool, Option("--native", help="Run EM in C, built by the system's compiler.")] = False,
    as_json: Json = False,
    scheduler: Scheduler = None,
    workers: Workers = None,
    *,
    options: Keywords,
) -> None:
    """Fit a network's tables to a file of cases."""
    check_output(output, [network, cases, *Options(**options).inputs])
    parsed, options = read_first(network, options)
    if parsed.temporal is not None and output.suffix.lower() not in _TEMPORAL_OUTPUTS:
        cause = f"the fitted network is temporal, so its suffix must be one of {', '.join(_TEMPORAL_OUTPUTS)}"
        raise bncompile.CompileError(cause, file=str(output))
    with connect(scheduler, workers) as client:
        fitted = bncompile.fit(
            parsed,
            cases,
            prior=prior,
            fixed=fixed or (),
            max_iterations=max_iterations,
            tolerance=tolerance,
            seed=seed,
            sequence=sequence,
            ignore=ignore or (),
            missing=missing or (),
            cases_encoding=cases_encoding,
            native=native,
            client=client,
            **cast(FitKeywords, options),
        )
    bncompile.write(fitted.network, output)
    print(*_report(fitted), sep="\n", file=sys.stderr)
    if as_json:
        rows = [{"variable": name, "parents": parents} for name, parents in fitted.uninformed_rows()]
        print_json({name: getattr(fitted, name) for name in _FIELDS} | {"uninformed_rows": rows})


def _report(fitted: bncompile.Fitted) -> Iterator[str]:
    rows, iterations = (
        counted(fitted.rows - fitted.impossible, "row"),
        counted(len(fitted.log_likelihoods), "iteration"),
    )
    yield f"fitted {rows} in {iterations}, to a log-likelihood of {fitted.log_likelihood:,.2f}"
    if fitted.hidden:
        yield f"note: no case observes {_some(fitted.hidden, len(fitted.hidden))}"
    if count := sum(fitted.uninformed.values()):
        titles = (
            f"{name} ({', '.join(f'{parent}={state}' for parent, state in parents.items())})" if parents else name
            for name, parents in fitted.uninformed_rows()
        )
        yield f"note: no case informed {counted(count, 'table row')}: {_some(titles, count)}"
    if fitted.impossible:
        listed = _some(map(str, fitted.first_impossible), fitted.impossible)
        yield f"warning: left out {counted(fitted.impossible, 'row')} that zeros in the tables rule out: row {listed}"
    if not fitted.converged:
        yield "warning: the log-likelihood was still rising; raise --max-iterations"


def _some(texts: Iterable[str], count: int) -> str:
    return ", ".join(islice(texts, _LISTED)) + (", ..." if count > _LISTED else "")
