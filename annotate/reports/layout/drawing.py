"""A figure as SVG or PDF, for a screen or for one column of a paper. Nothing is fetched."""

from collections.abc import Iterator
from textwrap import wrap
from typing import Any

from annotate.reports.layout.document import Figure
from annotate.reports.layout.escaping import one_line

COLUMN, TYPE = 340, 11
"""In pixels. Set in a column of 3.3 inches, this type has 7.7 points."""
NAMES, NUMBERS = 125, 55
"""The room to the left of a plot, for an axis of names or of numbers."""
NAME_LETTERS = 20
LOW_PANEL = 105
Spec = dict[str, Any]


def screen_svg(figure: Figure) -> str:
    import vl_convert

    return vl_convert.vegalite_to_svg(figure.spec(), allowed_base_urls=[])


def svg(figure: Figure, provenance: str = "") -> str:
    import vl_convert

    return vl_convert.vegalite_to_svg(_for_paper(figure, provenance), allowed_base_urls=[])


def pdf(figure: Figure, provenance: str = "") -> bytes:
    import vl_convert

    return vl_convert.vegalite_to_pdf(_for_paper(figure, provenance), allowed_base_urls=[])


def _for_paper(figure: Figure, provenance: str) -> Spec:
    """One column wide, with its panels stacked. It has no title, which a paper's caption gives."""
    spec = figure.spec()
    plot = spec.get("spec", spec)
    has_names = False
    for layer in _layers(plot):
        for channel, encoded in layer.get("encoding", {}).items():
            is_named = isinstance(encoded, dict) and encoded.get("type") == "nominal"
            if channel == "y" and is_named:
                has_names = True
                encoded["axis"] = (encoded.get("axis") or {}) | _wrapped_names()
            elif channel == "x" and is_named:
                slanted = {"labelAngle": -45, "labelFontSize": TYPE, "labelLimit": NAMES}
                encoded["axis"] = (encoded.get("axis") or {}) | slanted
            elif is_named and encoded.get("legend"):
                encoded["legend"] |= {"columns": 1, "labelLimit": COLUMN - NAMES - 30}
    plot["width"] = COLUMN - (NAMES + 15 if has_names else NUMBERS)
    if figure.table and has_names:
        plot["width"] -= 40  # For a matrix's slanted headings.
    if "facet" in spec:
        panels = spec["facet"]["column"]
        panels["header"] = {"labelFontSize": TYPE, "labelLimit": plot["width"], "labelPadding": 4}
        spec |= {"facet": panels, "columns": 1, "spacing": 10}
        plot["height"] = plot["height"] if has_names else LOW_PANEL
    sizes = {"labelFontSize": TYPE, "titleFontSize": TYPE}
    spec["config"] = spec.get("config", {}) | {
        "axis": sizes
        | {"labelOverlap": "parity", "labelSeparation": 6, "titleLimit": plot["width"] + 40},
        "legend": sizes,
    }
    if provenance.strip():
        style = {"orient": "bottom", "anchor": "start", "fontSize": 9, "fontWeight": "normal"}
        lines = wrap(one_line(provenance), 66)
        spec["title"] = {"text": lines, "color": "#5b666c", "offset": 12, **style}
    return spec


def _layers(plot: Spec) -> Iterator[Spec]:
    yield plot
    for layer in plot.get("layer", ()):
        yield from _layers(layer)


def _wrapped_names() -> Spec:
    """Break a long name into lines, since a printed figure has no tooltip to give the rest."""
    line = f"regexp('(.{{1,{NAME_LETTERS}}}(?:[ /-]|$)|.{{{NAME_LETTERS}}})', 'g')"
    lines = f"split(trim(replace(datum.label, {line}, '$1\\n')), '\\n')"
    return {
        "labelExpr": lines,
        "labelOffset": {"expr": f"(1 - length({lines})) * {TYPE / 2}"},
        "labelLineHeight": TYPE,
        "labelFontSize": TYPE,
        "labelLimit": NAMES,
    }
