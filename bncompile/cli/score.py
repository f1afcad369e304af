"""`bncompile score net.bif cases.csv --targets lung -o out.csv`."""

import sys
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import bncompile
from bncompile.base.units import counted, probability
from bncompile.cli.cluster import Scheduler, Workers
from bncompile.cli.shaping import Json, NetworkFile, shaped
from bncompile.cli.terminal import print_json, print_table
from bncompile.cluster import connect
from bncompile.compiler.options import Keywords
from bncompile.scoring import Validation

Missing = Annotated[
    list[str] | None, Option(metavar="TEXT", help="A text that means unobserved, such as -. Repeatable.")
]
CasesEncoding = Annotated[
    str | None, Option(metavar="NAME", help="Of the cases, where it differs from that of the network.")
]

SequenceColumn = Annotated[
    str | None, Option(metavar="COLUMN", help="For a temporal network: names the sequence that each row is a slice of.")
]


@shaped
def command(
    network: NetworkFile,
    cases: Annotated[Path, Argument(help="CSV, TSV or Parquet, with a column for each observed variable.")],
    output: Annotated[Path, Option("--output", "-o", help="Its suffix picks the format: .csv, .tsv, .parquet.")],
    truth: Annotated[
        str | None, Option(metavar="COLUMN", help="The true states of a variable. Print how well it is predicted.")
    ] = None,
    sequence: SequenceColumn = None,
    ignore: Annotated[
        list[str] | None, Option(metavar="A,B", help="Columns to copy but not to observe, whatever their names.")
    ] = None,
    missing: Missing = None,
    keep_empty_rows: Annotated[
        bool, Option("--keep-empty-rows", help="Take every row of empty cells for a case with no findings.")
    ] = False,
    cases_encoding: CasesEncoding = None,
    as_json: Json = False,
    scheduler: Scheduler = None,
    workers: Workers = None,
    *,
    options: Keywords,
) -> None:
    """Add the posteriors and the log-likelihood to each row of a file of cases."""
    with connect(scheduler, workers) as client:
        summary = bncompile.score(
            network,
            cases,
            output,
            truth=truth,
            sequence=sequence,
            ignore=ignore or (),
            missing=missing or (),
            keep_empty_rows=keep_empty_rows,
            cases_encoding=cases_encoding,
            client=client,
            **options,
        )
    print(*_report(summary), sep="\n", file=sys.stderr)
    if as_json:
        print_json(asdict(summary))
    elif summary.validation is not None:
        _print_validation(summary.validation)


def _print_validation(found: Validation) -> None:
    if not found.rows:
        print(f"No row has both a true state in {found.column!r} and possible evidence.")
        return
    measures = {"accuracy": found.accuracy, "log loss": found.log_loss, "calibration error": found.calibration_error}
    title = f"{found.variable} in {counted(found.rows, 'row')}"
    print_table((title, ""), ((name, probability(value, ".4f")) for name, value in measures.items()), "<>")
    print()
    counts = ((true, *(f"{count:,}" for count in row.values())) for true, row in found.confusion.items())
    print_table(("true \\ likeliest", *found.confusion), counts, "<" + ">" * len(found.confusion))
    print()
    bins = (
        (
            f"{own.low:.1f} to {own.high:.1f}",
            f"{own.rows:,}",
            *(probability(p, ".4f") for p in (own.confidence, own.accuracy)),
        )
        for own in found.calibration
    )
    print_table(("confidence", "rows", "mean", "accuracy"), bins, "<>>>")


def _report(summary: bncompile.Summary) -> Iterator[str]:
    observed = ", ".join(summary.observed) if len(summary.observed) <= 12 else f"{len(summary.observed)} variables"
    yield f"scored {counted(summary.rows, 'row')}, observing {observed or 'nothing'}"
    if summary.sequences is not None:
        yield f"note: the rows are the slices of {counted(summary.sequences, 'sequence')}"
    predicted = summary.validation.column if summary.validation else None
    if withheld := [column for column in summary.withheld if column != predicted]:
        yield f"note: did not observe {', '.join(withheld)}; a target is evidence only under --observed"
    if summary.title_lines:
        yield f"note: left out {counted(summary.title_lines, 'line')} above the header"
    if summary.empty_rows:
        yield f"note: left out {counted(summary.empty_rows, 'empty row')}"
    if summary.without_findings and summary.sequences is None:
        yield f"note: {counted(summary.without_findings, 'row')} with no findings got the priors"
    if summary.renamed:
        usual, actual = next(iter(summary.renamed.items()))
        yield f"note: {counted(len(summary.renamed), 'column name')} already in use, so {usual!r} is {actual!r}"
    if summary.impossible:
        listed = ", ".join(map(str, summary.first_impossible))
        more = ", ..." if summary.impossible > len(summary.first_impossible) else ""
        yield (
            f"warning: {counted(summary.impossible, 'impossible row')}, with posteriors of nan and a log-likelihood "
            f"of -inf: row {listed}{more}"
        )
