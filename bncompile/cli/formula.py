"""`bncompile formula net.bif lung=yes -e xray=yes`."""

import sys
from typing import Annotated

from typer import Argument, Option

from bncompile.base.units import probability
from bncompile.cli.findings import EvidenceFile, Findings, evidence, target_and_state
from bncompile.cli.shaping import NetworkFile, read_first, shaped
from bncompile.compiler.options import Keywords

_LISTED = 6
"""Entries that the legend spells out for one symbol."""


@shaped
def command(
    network: NetworkFile,
    target: Annotated[str, Argument(help="A=x, or a query or a yes/no variable by name.")],
    findings: Findings = None,
    evidence_file: EvidenceFile = None,
    parameters: Annotated[
        list[str] | None,
        Option(
            "--parameter",
            "-p",
            metavar="ENTRIES",
            help="What becomes symbols: a table A, 'all', an entry 'A=x|B=y', or p:A,B=x for one symbol p. "
            "Repeatable. The default is the target's table.",
        ),
    ] = None,
    latex: Annotated[bool, Option("--latex", help="Print LaTeX.")] = False,
    digits: Annotated[int | None, Option(metavar="N", min=1, max=100, help="Round the coefficients.")] = None,
    *,
    options: Keywords,
) -> None:
    """Print a posterior as an exact expression in chosen parameters."""
    from bncompile.symbolic.derivation import derive

    parsed, options = read_first(network, options)
    given = evidence(parsed, findings, evidence_file, options.get("encoding"))
    name, state = target_and_state(parsed, target)
    formula = derive(parsed, name, state, given, parameters or None, options)
    formula = formula if digits is None else formula.rounded(digits)
    print(formula.latex() if latex else formula.expression, flush=True)
    # The legend goes to standard error, so that the output is the expression alone.
    for symbol, parameter in formula.parameters.items():
        meanings = [f"P({entry.describe(parsed)})" for entry in parameter.entries[:_LISTED]]
        meanings += [f"{len(parameter.entries) - _LISTED:,} more"] * (len(parameter.entries) > _LISTED)
        values = {parsed.table(entry.variable)[entry.cell] for entry in parameter.entries}
        now = f", now {probability(values.pop())}" if len(values) == 1 else ""
        print(f"  {symbol} = {' = '.join(meanings)}{now}", file=sys.stderr)
