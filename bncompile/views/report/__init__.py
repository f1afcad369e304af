"""Writes the live page, as one offline file. Its markup, style and script are the files in `views/page`.

The script runs the model with the runtime of the JavaScript target. The modules here gather the data that it reads.
"""

import html
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from string import Template

from bncompile.base.progress import track
from bncompile.codegen.javascript.joining import joined_modules
from bncompile.codegen.javascript.literals import literal, record
from bncompile.errors import TooLarge
from bncompile.runtime.backends.threads import cores
from bncompile.views.inspection import Inspection
from bncompile.views.network import network_layout
from bncompile.views.picture import Picture
from bncompile.views.rendering import inline_svg
from bncompile.views.report.answers import answers_data, why_still
from bncompile.views.report.circuits import circuits_data
from bncompile.views.report.items import items_data
from bncompile.views.report.risks import risk_data, risk_layout
from bncompile.views.report.tables import tables_data
from bncompile.views.risk import Measure

_SOURCES = Path(__file__).parents[1] / "page"


def report(
    inspection: Inspection,
    risk_measure: Callable[[], Measure] | None = None,
    opening_view: str | None = None,
    opening_query: str | None = None,
) -> bytes:
    """Return the page. Its pictures are laid out side by side, each by a Graphviz process of its own.

    A topology or a fault tree has a `risk_measure`, which is asked for only if the page is live. Unless its address
    says otherwise, the page starts from the `opening_view`, and from the circuit of the `opening_query`.
    """
    items = items_data(inspection)
    drawings: dict[str, Callable[[], Picture]] = {
        "network": partial(
            network_layout, inspection.network, inspection.shown, {item["id"]: item["card"] for item in items}
        ),
        "moral": partial(inspection.picture, "moral"),
    }
    measure, reason_to_be_still = None, why_still(inspection)
    if risk_measure is not None and not reason_to_be_still:
        with suppress(TooLarge):  # It may need more of the network than the page's own model has.
            measure = risk_measure()
    if measure is not None:
        drawings["risk"] = partial(risk_layout, inspection, measure)
    for number, query in enumerate(inspection.circuits.values()):
        for view in "tree", "circuit":
            drawings[f"{view}-{number}"] = partial(inspection.picture, view, query, is_live=True)
    with ThreadPoolExecutor(cores()) as executor:
        jobs = {key: executor.submit(_markup, _drawn(drawing)) for key, drawing in drawings.items()}
        data = record(
            opening=literal({"view": opening_view, "query": opening_query}),
            items=literal(items),
            tables=literal(tables_data(inspection)),
            answers=answers_data(inspection, reason_to_be_still),
            circuits=circuits_data(inspection),
            risk=literal(measure and risk_data(inspection, measure)),
        )
        pictures = [f'<template id="{key}">{jobs[key].result()}</template>' for key in track(jobs, "Laying out")]
    return (
        Template((_SOURCES / "page.html").read_text("utf-8"))
        .substitute(
            title=html.escape(inspection.title),
            style=(_SOURCES / "page.css").read_text("utf-8"),
            script=joined_modules(_SOURCES / "main.js"),
            pictures="\n".join(pictures),
            data=data,
        )
        .encode(errors="backslashreplace")
    )


def _drawn(drawing: Callable[[], Picture]) -> Picture | TooLarge:
    """Return a picture, or the reason why it is too large to draw."""
    try:
        return drawing()
    except TooLarge as refusal:
        return refusal


def _markup(picture: Picture | TooLarge) -> str:
    """Return a picture as HTML. One that is too large says so, and leaves the others and the table of costs."""
    if isinstance(picture, TooLarge):
        return f'<p class="refusal">Not drawn: {html.escape(str(picture))}.</p>'
    # The script knows nodes and edges by their titles. Comments and ids only repeat those, and the style sets the font.
    return re.sub(r'<!--.*?-->\n|(?<=<g) id="\w+"| font-family="[^"<>]*"', "", inline_svg(picture))
