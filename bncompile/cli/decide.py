"""`bncompile decide oil.xdsl -e Test=yes`."""

from typing import Annotated, Any

from typer import Option

import bncompile
from bncompile.cli.findings import EvidenceFile, Findings, evidence
from bncompile.cli.shaping import Json, NetworkFile, read_first, shaped
from bncompile.cli.terminal import print_json, print_table
from bncompile.compiler.options import Keywords
from bncompile.compiler.request import named
from bncompile.runtime.model import Model


@shaped
def command(
    network: NetworkFile,
    findings: Findings = None,
    evidence_file: EvidenceFile = None,
    learn: Annotated[
        list[str] | None, Option("--value-of", metavar="A,B", help="Print what it is worth to know each of these.")
    ] = None,
    as_json: Json = False,
    *,
    options: Keywords,
) -> None:
    """Solve an influence diagram: what each option is worth, and the best policy for each open decision."""
    parsed, options = read_first(network, options)
    if not parsed.is_diagram:
        raise bncompile.CompileError("this network has no decisions and no utilities; use infer", file=str(network))
    given = evidence(parsed, findings, evidence_file, options.get("encoding"))
    unknowns = named(learn, parsed.positions, "--value-of")
    only_these: Keywords = {"targets": [*unknowns, parsed.variables[0].name], "observed": list(given)}
    model = bncompile.compile(parsed, **only_these | options)
    solution = _solution(model, given, unknowns)
    if as_json:
        print_json(solution)
        return
    for decision, utilities in solution["options"].items():
        rows = ((option, f"{utility:.10g}") for option, utility in utilities.items())
        print_table((decision, "expected utility"), rows, "<>")
        print()
    for decision, policy in solution["policies"].items():
        header = (*policy[0]["given"], f"best {decision}")
        print_table(header, ((*row["given"].values(), row["option"]) for row in policy), "<" * len(header))
        print()
    for name, value in solution["value_of_information"].items():
        print(f"Knowing {name} is worth {value:.10g}")
    print(f"Expected utility = {solution['expected_utility']:.10g}")


def _solution(model: Model, given: dict[str, Any], learn: tuple[str, ...]) -> dict[str, Any]:
    """The options are those of the next decision."""
    utility, taken = model.expected_utility(given), model.engine.encoder.case(given).names
    still_open = [decision for decision in model.DECISIONS if decision not in taken]
    return {
        "expected_utility": utility,
        "options": {decision: model.decide(decision, given) for decision in still_open[:1]},
        "policies": {
            decision: [{"given": states, "option": option} for states, option in model.policy(decision, given)]
            for decision in still_open
        },
        "value_of_information": {name: model.value_of_information(name, given) for name in learn},
    }
