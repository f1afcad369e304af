"""`bncompile importance tree.xml top`."""

from bncompile.api.reliability import TopEvent
from bncompile.base.units import probability
from bncompile.cli.findings import Actions, EvidenceFile, Findings
from bncompile.cli.shaping import Json, NetworkFile, shaped
from bncompile.cli.terminal import bar, print_json, print_table
from bncompile.cli.top_event import Top, print_probability, read_question
from bncompile.compiler.options import Keywords

_MEASURES = {"birnbaum": "Birnbaum", "fussell_vesely": "Fussell-Vesely", "raw": "RAW", "rrw": "RRW"}


@shaped
def command(
    network: NetworkFile,
    top: Top,
    findings: Findings = None,
    evidence_file: EvidenceFile = None,
    do: Actions = None,
    as_json: Json = False,
    *,
    options: Keywords,
) -> None:
    """Rank events, links and risks by how much they matter to a top event."""
    event = TopEvent.for_importance(*read_question(network, top, findings, evidence_file, do, options))
    ranked = event.importance()
    if as_json:
        print_json(ranked)
        return
    rows = (
        (name, *(probability(measures[key]) for key in _MEASURES), bar(max(measures["fussell_vesely"], 0)))
        for name, measures in ranked.items()
    )
    print_table(("component", *_MEASURES.values(), ""), rows, "<>>>><")
    print_probability(event)
    parsed = event.request.subject.network
    if not parsed.failed:
        print("A variable counts as failed in the less likely of its two states.")
    if not parsed.directed or any(parsed.parents[parsed.positions[name]] for name in ranked):
        print("Some components share causes. Their figures are for seeing them fail, which tells of those causes too.")
    if any(measures["birnbaum"] < 0 for measures in ranked.values()):
        print("Where a figure is negative, that failure makes the top event less likely.")
