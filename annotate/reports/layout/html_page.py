"""A report as one HTML file: charts are inline SVG, and nothing is fetched or run."""

from html import escape

from annotate.reports.layout.document import (
    Block,
    Callout,
    Figure,
    Report,
    Section,
    Sketch,
    without_charts,
)
from annotate.reports.layout.drawing import screen_svg
from annotate.reports.layout.tables import TABLE_STYLE

STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1b2428; background: #fff;
  max-width: 68rem; margin: 2rem auto; padding: 0 1.2rem; }
h2 { border-top: 2px solid #0b6a6f; padding-top: .8rem; margin-top: 2.5rem; }
a { color: #0b6a6f; }
figure { margin: 1.2rem 0; overflow-x: auto; break-inside: avoid; }
figure svg { max-width: 100%; height: auto; }
summary { cursor: pointer; margin: .6rem 0; }
summary h3 { display: inline; }
@media print { details::details-content { content-visibility: visible; } }
figcaption { font-weight: 600; }
figure .note { font-size: .87rem; opacity: .8; margin: .2rem 0; }
"""
CALLOUT_STYLE = """
.callout { border-left: 4px solid #888; background: #8881; padding: .6rem 1rem; margin: 0 0 .8rem;
  border-radius: 0 .4rem .4rem 0; overflow-wrap: anywhere; }
.callout ul { margin: .3rem 0 0; padding-left: 1.2rem; }
.callout li { margin: 0; }
.callout.provenance { font-size: .87rem; padding: .35rem 1rem; }
.callout.good { border-color: #2a9160; background: #2a91601a; }
.callout.caution { border-color: #d08a12; background: #d08a121a; }
.callout.bad { border-color: #d1493f; background: #d1493f1a; }
"""
POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def html_page(report: Report) -> str:
    parts = [f"<h1>{escape(report.title)}</h1>", _provenance(report.provenance)]
    links = (
        f'<li><a href="#c{number}">{escape(chapter.title)}</a></li>'
        for number, chapter in enumerate(report.chapters)
    )
    if len(report.chapters) > 1:
        parts.append(f"<nav><ul>{''.join(links)}</ul></nav>")
    for number, chapter in enumerate(report.for_reading(charts=True).chapters):
        parts.append(f'<h2 id="c{number}">{escape(chapter.title)}</h2>')
        for section in chapter.sections:
            heading = section.title and f"<h3>{escape(section.title)}</h3>"
            blocks = "\n".join(map(block_html, section.blocks))
            is_folded = section.detail and heading
            fold = f"<details><summary>{heading}</summary>\n{blocks}</details>"
            parts += [fold] if is_folded else [heading, blocks]
    body = "\n".join(parts)
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{escape(report.title)}</title>\n"
        f"<style>{STYLE}{CALLOUT_STYLE}{TABLE_STYLE}</style></head>\n"
        f"<body><main>\n{body}\n</main></body></html>\n"
    )


def notebook_html(report: Report) -> str:
    """The main tables, with the rest folded away. No charts, so that it shows at once."""

    def fold(section: Section) -> str:
        blocks = "".join(map(block_html, without_charts(section.blocks)))
        state = "" if section.detail else " open"
        return f"<details{state}><summary>{escape(section.title)}</summary>{blocks}</details>"

    chapters = (
        f"<h4>{escape(chapter.title)}</h4>{''.join(map(fold, chapter.sections))}"
        for chapter in report.for_reading(charts=False).chapters
    )
    return opening_html(report.provenance) + "".join(chapters)


def block_html(block: Block | Sketch) -> str:
    if isinstance(block, Sketch):
        drawn = escape("\n".join([block.title, *block.lines()]))
        return f"<pre>{drawn}</pre><p>{escape(block.note)}</p>"
    if isinstance(block, str):
        return f"<p>{escape(block)}</p>"
    if isinstance(block, Callout):
        points = "".join(f"<li>{escape(line)}</li>" for line in block.lines)
        title = f"<strong>{escape(block.title)}</strong>"
        return f'<div class="callout {block.tone}">{title}<ul>{points}</ul></div>'
    return _figure(block) if isinstance(block, Figure) else block.html()


def opening_html(provenance: str) -> str:
    """What goes before blocks that are shown in a page or a notebook."""
    return f"<style>{CALLOUT_STYLE}{TABLE_STYLE}</style>{_provenance(provenance)}"


def _provenance(provenance: str) -> str:
    return provenance and f'<p class="callout provenance">{escape(provenance)}</p>'


def _figure(figure: Figure) -> str:
    caption = f"<figcaption>{escape(figure.title)}</figcaption>"
    return (
        f'<figure>{caption}{screen_svg(figure)}<p class="note">{escape(figure.note)}</p></figure>'
    )
