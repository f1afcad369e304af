"""What the commands about a top event share."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from bncompile.api.reliability import TopEvent
from bncompile.base.units import distribution
from bncompile.cli.findings import assignments, evidence, target_and_state
from bncompile.compiler.options import Keywords, Options
from bncompile.compiler.request import Request, under_actions
from bncompile.compiler.subject import Subject

Top = Annotated[str, Argument(metavar="TOP[=state]", help="A gate, a variable or a query. The default state is true.")]


def read_question(
    path: Path, top: str, findings: list[str] | None, file: Path | None, do: list[str] | None, options: Keywords
) -> tuple[Request, str, str | None]:
    """Return the request under the typed evidence and actions, and the name and the state of the top event."""
    subject = Subject.read(path, Options(**options))
    subject = under_actions(subject, assignments(subject.network, do or (), {}))
    given = evidence(subject.network, findings, file, options.get("encoding"))
    return Request.of(subject).under_evidence(given), *target_and_state(subject.network, top)


def print_probability(event: TopEvent) -> None:
    condition = " | evidence" if event.request.evidence else ""
    print(f"\nP({event.name} = {event.state}{condition}) = {distribution(event.posterior())[event.state]}")
