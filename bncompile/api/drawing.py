"""Draws a network, or what the compiler makes of it."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from bncompile.base.files import FilePath, spare_inputs, write_files
from bncompile.compiler.exposure import affordable
from bncompile.compiler.options import Keywords, Options
from bncompile.compiler.pipeline import Compilation
from bncompile.compiler.request import Request
from bncompile.compiler.subject import Subject
from bncompile.compiler.temporal import Interface, TemporalCompilation
from bncompile.errors import CompileError, TooLarge
from bncompile.ir.temporal import needs_unrolling
from bncompile.runtime.evidence import Evidence

if TYPE_CHECKING:
    import graphviz

    from bncompile.views.inspection import Inspection
    from bncompile.views.picture import Picture


def draw(
    source: Any,
    output: FilePath | None = None,
    show: str | None = None,
    evidence: Evidence = None,
    *,
    of: str | None = None,
    title: str = "",
    **options: Unpack[Keywords],
) -> "graphviz.Digraph":
    """Return a picture of the "network", its "moral" graph, its "tree" or its "circuit".

    The suffix of `output` picks the format; `.html` gets the live page, which starts from this view and this evidence.
    With queries, the tree and the circuit are those `of` one query, by default the first. The default view of a
    topology or a fault tree is "risk", which colours it by what matters to the query or the gate that it is `of`.
    """
    from bncompile.api.risk_pictures import is_system, risk_picture
    from bncompile.views import theme
    from bncompile.views.inspection import Inspection
    from bncompile.views.rendering import FORMATS, rendered

    suffix = "" if output is None else Path(output).suffix.lower()
    if output is not None and suffix not in (*FORMATS, ".html"):
        raise CompileError(f"the suffix picks the format, one of {', '.join(FORMATS)}, .html", file=str(output))
    given = Options(**options)
    spare_inputs([] if output is None else [Path(output)], [source, *given.inputs])
    subject = Subject.read(source, given)
    if subject.network.temporal is not None:
        picture = _temporal_picture(subject, show or "network", suffix, evidence, title)
        if output is not None:
            write_files({Path(output): rendered(picture, FORMATS[suffix])})
        return picture
    whole = Request.of(subject)
    request = whole.under_evidence(evidence)
    is_page = suffix == ".html"
    if whole.observed is not None:
        request = replace(request, observed=whole.observed)
    elif is_page and given.targets is not None:
        request = _open_to_findings(request)
    opening = show
    show = show or ("risk" if is_system(subject.network) and (of or not is_page) else "network")
    if show not in ("network", "risk") or is_page:
        request = replace(request, cases=None)  # These views show the plan and the circuit that compiling would make.
    compilation = Compilation(request if show == "risk" and not is_page else affordable(request))
    inspection = Inspection(compilation, request.evidence, title)
    try:
        if show == "risk":
            picture = risk_picture(request, of, inspection.title)
        else:
            picture = inspection.picture(show, of or next(iter(request.queries), None))
    except TooLarge as refusal:
        if not is_page:
            raise
        picture = theme.canvas(0, f"Not drawn: {refusal}", [])  # The page has views that need no picture.
    if output is not None:
        top, query = (of, None) if show == "risk" else (None, of)
        contents = page_of(inspection, top, opening, query) if is_page else rendered(picture, FORMATS[suffix])
        write_files({Path(output): contents})
    return picture


def _open_to_findings(request: Request) -> Request:
    """Return the request in which all that is drawn can be observed, except for gates, which may be costly."""
    from bncompile.views.inspection import drawn_variables

    network = request.subject.network
    names = [network.variables[v].name for v in drawn_variables(network, request) if v not in network.gates]
    return replace(request, observed=tuple(dict.fromkeys([*request.evidence, *names])))


def page_of(
    inspection: "Inspection", top: str | None = None, view: str | None = None, query: str | None = None
) -> bytes:
    """Return the page, which opens on a `view` and on the circuit of a `query`, if those are given.

    That of a topology or a fault tree also shows the risks to a `top` event.
    """
    from bncompile.api.risk_pictures import is_system, risk_measure
    from bncompile.views.report import report

    measure = partial(risk_measure, inspection.compilation.request, top)
    return report(inspection, measure if is_system(inspection.network) else None, view, query)


def _temporal_picture(subject: Subject, show: str, suffix: str, evidence: Evidence, title: str) -> "Picture":
    """Return the structure of a temporal network, or a view of the slice that repeats."""
    from bncompile.views.inspection import Inspection, title_of
    from bncompile.views.temporal import temporal_picture

    network = subject.network
    if subject.vocabulary.findings(evidence) or subject.queries or suffix == ".html" or show == "risk":
        raise needs_unrolling("a picture with posteriors")
    if show == "network" and network.temporal is not None:
        return temporal_picture(network, network.temporal, title or title_of(subject.source, network))
    return Inspection(TemporalCompilation(Interface.of(subject)), None, title).picture(show)
