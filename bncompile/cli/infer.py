"""`bncompile infer net.bif lung tub -e xray=yes`."""

from collections.abc import Iterable
from typing import Annotated, Any

from typer import Argument, Option

import bncompile
from bncompile.base.units import distribution, probability, probability_from_log
from bncompile.cli.cluster import Scheduler, Workers
from bncompile.cli.findings import Actions, EvidenceFile, Findings, assignments, evidence, split
from bncompile.cli.shaping import Json, NetworkFile, read_first, shaped
from bncompile.cli.terminal import bar, print_json, print_table
from bncompile.cluster import connect
from bncompile.compiler.options import Keywords

_STYLE = ".6f"


@shaped
def command(
    network: NetworkFile,
    variables: Annotated[list[str] | None, Argument(help="Variables or queries. The default is all.")] = None,
    findings: Findings = None,
    evidence_file: EvidenceFile = None,
    do: Actions = None,
    mpe: Annotated[bool, Option("--mpe", help="Print the most probable explanation.")] = False,
    explain: Annotated[bool, Option("--explain", help="Print the posteriors without each finding.")] = False,
    conflict: Annotated[bool, Option("--conflict", help="Print how much the findings disagree.")] = False,
    explanations: Annotated[int | None, Option(metavar="K", help="Print the K likeliest assignments.")] = None,
    rank: Annotated[bool, Option("--rank", help="Print what each further observation would tell.")] = False,
    among: Annotated[list[str] | None, Option(metavar="A,B", help="Rank only these observations.")] = None,
    cost: Annotated[list[str] | None, Option(metavar="A=40", help="Rank A by its bits per cost. Repeatable.")] = None,
    as_json: Json = False,
    scheduler: Scheduler = None,
    workers: Workers = None,
    *,
    options: Keywords,
) -> None:
    """Answer now, compiling only what the question needs."""
    parsed, options = read_first(network, options)
    given = evidence(parsed, findings, evidence_file, options.get("encoding"))
    actions = assignments(parsed, do or (), {})
    with connect(scheduler, workers) as client:
        result = bncompile.infer(
            parsed,
            variables or (),
            given,
            do=actions,
            mpe=mpe,
            explain=explain,
            conflict=conflict,
            explanations=explanations,
            rank=rank,
            among=among or None,
            costs=dict(split(parsed, text) for text in cost or ()),
            client=client,
            **options,
        )
    if as_json:
        print_json(_as_json(result, mpe))
        return
    if result.assignment is not None and result.log_posterior is not None:
        print_table(("variable", "state"), result.assignment.items(), "<<")
        print(
            f"\nP({'explanation' if mpe else 'these states'} | evidence) = {probability_from_log(result.log_posterior)}"
        )
    else:
        rows = (
            ("" if i else name, state, figure, bar(posterior[state]))
            for name, posterior in result.marginals.items()
            for i, (state, figure) in enumerate(distribution(posterior, _STYLE).items())
        )
        print_table(("variable", "state", "probability", ""), rows, "<<><")
        print(end="\n" if given or result.expectations or not parsed.normalised else "")
        for name, mean in result.expectations.items():
            print(f"E({name}{' | evidence' if given else ''}) = {mean:.6g}")
    if given or not parsed.normalised:
        print(f"{'P' if parsed.normalised else 'Z'}(evidence) = {probability_from_log(result.log_probability)}")
    _print_diagnosis(result, "bits per cost" if cost else "bits")


def _as_json(result: bncompile.Inference, is_mpe: bool) -> dict[str, Any]:
    answer: dict[str, Any] = {"marginals": result.marginals, "expectations": result.expectations or None}
    if result.assignment is not None:
        answer = {"mpe" if is_mpe else "map": result.assignment, "log_posterior": result.log_posterior}
    answer |= {
        "log_probability": result.log_probability,
        "influences": result.influences,
        "conflict": result.conflict,
        "explanations": result.explanations,
        "ranking": result.ranking,
    }
    return {key: value for key, value in answer.items() if value is not None}


def _print_diagnosis(result: bncompile.Inference, unit: str) -> None:
    if result.conflict is not None:
        conflict = round(result.conflict, 9) + 0.0  # Independent findings differ from zero only by rounding.
        print(f"conflict = {conflict:.6g}, so the findings {'disagree' if conflict > 0 else 'do not disagree'}")
    for name, without in (result.influences or {}).items():
        if without:
            states = next(iter(without.values()))
            rows = ((finding, *distribution(posterior, _STYLE).values()) for finding, posterior in without.items())
            _print_section((f"{name} without", *states), rows)
    if result.explanations:
        found, logs = zip(*result.explanations)
        states_by_name = [(name, *(assignment[name] for assignment in found)) for name in found[0]]
        numbers = map(str, range(1, len(found) + 1))
        _print_section(("explanation", *numbers), [("probability", *map(probability_from_log, logs)), *states_by_name])
    if result.ranking is not None:
        worths = ((name, probability(worth if worth > 1e-14 else 0, _STYLE)) for name, worth in result.ranking.items())
        _print_section(("observe", unit), worths)


def _print_section(header: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> None:
    print()
    print_table(header, rows, "<" + ">" * (len(header) - 1))
