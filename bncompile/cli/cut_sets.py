"""`bncompile cut-sets tree.xml top -k 20`."""

from typing import Annotated

from typer import Option

from bncompile.api.reliability import TopEvent
from bncompile.base.units import probability
from bncompile.cli.findings import Actions, EvidenceFile, Findings
from bncompile.cli.shaping import Json, NetworkFile, shaped
from bncompile.cli.terminal import print_json, print_table
from bncompile.cli.top_event import Top, print_probability, read_question
from bncompile.compiler.options import Keywords


@shaped
def command(
    network: NetworkFile,
    top: Top,
    count: Annotated[int, Option("-k", metavar="N", min=1, help="How many to list.")] = 20,
    findings: Findings = None,
    evidence_file: EvidenceFile = None,
    do: Actions = None,
    as_json: Json = False,
    *,
    options: Keywords,
) -> None:
    """List the likeliest minimal sets of events whose failure brings a top event about."""
    event = TopEvent.for_cut_sets(*read_question(network, top, findings, evidence_file, do, options))
    found = event.cut_sets(count)
    if as_json:
        print_json(found)
        return
    rows = ((probability(chance, ".4e"), str(len(names)), ", ".join(names) or "(nothing)") for names, chance in found)
    print_table(("probability", "order", "events"), rows, ">><")
    print_probability(event)
    if found and not found[0][0]:
        print(f"It occurs with no further failure. If {event.state} is the good state, name another: {event.name}=...")
    else:
        print("Each set brings it about while all other events work." + " There are no others." * (len(found) < count))
