"""Gives the page its answers: the model itself or, where a browser cannot run that, what it says of the evidence."""

from typing import Any

from bncompile.base.progress import note
from bncompile.base.units import amount, duration
from bncompile.codegen.javascript.data import model_data
from bncompile.codegen.javascript.literals import literal, record
from bncompile.compiler.platforms import JAVASCRIPT
from bncompile.runtime.compiled import Compiled
from bncompile.views.blocks import listed_operands
from bncompile.views.inspection import Inspection
from bncompile.views.network import Beliefs

MAX_SECONDS = 2.0
"""A page is live only if a click is expected to take no longer."""
MAX_OPERANDS = 8_000_000
"""It is also live only if the circuits list no more operands than this. Each adds about six bytes to the page."""
MAX_SLOTS = 50_000_000


def answers_data(inspection: Inspection, reason: str) -> str:
    """Return the source of the starting findings, and of the `model` or, given a `reason`, the `still` answers."""
    fields = {"symbol": literal("P" if inspection.network.normalised else "Z"), "findings": "[]"}
    if inspection.evidence:
        encoder = inspection.model.engine.encoder
        weights = encoder.case(inspection.evidence).weights
        fields["findings"] = literal([[name, weights[encoder.spans[name]].tolist()] for name in inspection.evidence])
    if reason:
        note(f"the page will take no findings. {reason}")
        prior = inspection.beliefs_under({}) if inspection.evidence else inspection.beliefs
        still = {"reason": reason, "prior": _beliefs_data(prior), "posterior": _beliefs_data(inspection.beliefs)}
        return record(**fields, still=literal(still))
    compiled = inspection.model.compiled
    return record(**fields, model=model_data(compiled._replace(targets=tuple(compiled.states()))))


def why_still(inspection: Inspection) -> str:
    """Return why the page cannot take findings, or nothing if it can."""
    if inspection.refusal is not None:
        return f"The model could not be compiled: {inspection.refusal}."
    if inspection.network.is_diagram:
        return "Each finding may change the best policy, which a page cannot solve for. Give evidence to draw with -e."
    compiled = inspection.model.compiled
    advice = "A larger --max-memory or another --planner" if inspection.compilation.plan.conditioned else ""
    advice = f"{advice or 'Fewer --targets and --observed'} may make it live."
    if (seconds := inspection.seconds(JAVASCRIPT.costs)) > MAX_SECONDS:
        return f"Each click would take about {duration(seconds)}. {advice}"
    operands, slots = _sizes(compiled)
    if operands > MAX_OPERANDS or slots > MAX_SLOTS:
        return f"With {amount(max(operands, slots))} values to hold, the model is too large for a page. {advice}"
    return ""


def _sizes(compiled: Compiled) -> tuple[int, int]:
    circuits = [variant.circuit for variant in compiled.variants if not variant.maximised]
    return sum(map(listed_operands, circuits)), sum(circuit.slots for circuit in circuits)


def _beliefs_data(beliefs: Beliefs) -> dict[str, Any]:
    posteriors = [[name, list(posterior.values())] for name, posterior in beliefs.posteriors.items()]
    return {"posteriors": posteriors, "logTotal": beliefs.log_total, "utility": beliefs.utility}
