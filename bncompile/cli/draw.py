"""`bncompile draw net.bif --show circuit -o net.svg`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import bncompile
from bncompile.cli.findings import EvidenceFile, Findings, evidence
from bncompile.cli.shaping import NetworkFile, read_first, shaped
from bncompile.compiler.options import Keywords


@shaped
def command(
    network: NetworkFile,
    output: Annotated[
        Path | None,
        Option(
            "--output", "-o", help="A .svg, .png, .pdf or .dot, or .html for a live page. Without it, DOT is printed."
        ),
    ] = None,
    show: Annotated[
        str | None,
        Option(metavar="VIEW", help="network, moral, tree, circuit, or risk: the default of a topology or fault tree."),
    ] = None,
    of: Annotated[str | None, Option(metavar="QUERY", help="Whose risk, tree or circuit to draw.")] = None,
    findings: Findings = None,
    evidence_file: EvidenceFile = None,
    *,
    options: Keywords,
) -> None:
    """Draw the network with its posteriors, its moral graph, its tree or its circuit."""
    from bncompile.views.inspection import title_of

    parsed, options = read_first(network, options)
    given = evidence(parsed, findings, evidence_file, options.get("encoding"))
    picture = bncompile.draw(parsed, output, show, given, of=of, title=title_of(network, parsed), **options)
    if output is None:
        print(picture.source, end="")
