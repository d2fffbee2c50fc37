"""A report's tables and figures one at a time, each under a name that a script can rely on."""

from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path

from annotate.errors import UserError
from annotate.formats.writing.atomic import atomic_file
from annotate.reports.layout import drawing, escaping
from annotate.reports.layout.csv_table import csv_table
from annotate.reports.layout.document import Chapter, Figure, Report, Section
from annotate.reports.layout.html_page import block_html, html_page, opening_html
from annotate.reports.layout.latex_table import latex_file
from annotate.reports.layout.tables import Table
from annotate.wording import listing


@dataclass(frozen=True)
class FileFormat:
    title: str
    suffix: str
    mime: str


FILE_FORMATS = {
    "latex": FileFormat("LaTeX", "tex", "application/x-tex"),
    "markdown": FileFormat("Markdown", "md", "text/markdown"),
    "csv": FileFormat("CSV", "csv", "text/csv"),
    "pdf": FileFormat("PDF", "pdf", "application/pdf"),
    "svg": FileFormat("SVG", "svg", "image/svg+xml"),
    "html": FileFormat("HTML", "html", "text/html"),
}


@dataclass(frozen=True, repr=False)
class Exhibit:
    """One table or figure. A figure such as a confusion matrix is a table too."""

    name: str
    title: str
    short_title: str
    """For a list: without the wording of the question."""
    block: Table | Figure
    report: Report

    @property
    def formats(self) -> list[str]:
        """Keys of FILE_FORMATS."""
        as_table = ["latex", "markdown", "csv"] if self._table else []
        return [*as_table, *(["pdf", "svg"] if isinstance(self.block, Figure) else []), "html"]

    def to_latex(self) -> str:
        """It needs the packages booktabs and graphicx."""
        return latex_file([self.for_latex()])

    def to_markdown(self) -> str:
        return self._captioned("markdown").markdown() + "\n"

    def to_csv(self) -> str:
        """An estimate takes four columns: its value, low, high and n. A share is from 0 to 1."""
        return csv_table(self._captioned("csv"), self.report.provenance)

    def to_pdf(self) -> bytes:
        return drawing.pdf(self._figure("pdf"), self.report.provenance)

    def to_svg(self) -> str:
        return drawing.svg(self._figure("svg"), self.report.provenance)

    def to_html(self) -> str:
        return html_page(self.alone())

    def to_bytes(self, form: str) -> bytes:
        written: str | bytes = getattr(self, f"to_{form}")()
        return written.encode() if isinstance(written, str) else written

    def save(self, path: str | Path) -> None:
        """In the format of the extension: .tex, .md, .csv, .pdf, .svg or .html."""
        forms = {f".{one.suffix}": form for form, one in FILE_FORMATS.items()}
        if (form := forms.get(Path(path).suffix.lower())) is None:
            raise UserError(
                f"The format follows the extension, and {str(path)!r} has none of: "
                f"{', '.join(forms)}."
            )
        data = self.to_bytes(form)
        with atomic_file(Path(path)) as file:
            file.write(data)

    def alone(self) -> Report:
        section = Section("", [replace(self.block, title="")])
        return replace(self.report, chapters=[Chapter(self.title, [section])], common_notes=())

    def for_latex(self) -> tuple[Table, str]:
        """The label names the report too, as a paper may hold tables from several."""
        return self._captioned("latex"), f"{escaping.slug(self.report.title)}:{self.name}"

    def __repr__(self) -> str:
        return f"<{self.name}: {self.title} ({', '.join(self.formats)})>"

    def _repr_html_(self) -> str:
        return opening_html(self.report.provenance) + block_html(self.block)

    @property
    def _table(self) -> Table | None:
        return self.block.table if isinstance(self.block, Figure) else self.block

    def _captioned(self, form: str) -> Table:
        """Away from its report, it must say what it is about and where it comes from."""
        if self._table is None:
            raise self._lacks(form, "figure")
        note = f"{self._table.note} {self.report.provenance}".strip()
        return replace(self._table, title=self.title, note=note)

    def _figure(self, form: str) -> Figure:
        if not isinstance(self.block, Figure):
            raise self._lacks(form, "table")
        return self.block

    def _lacks(self, form: str, kind: str) -> UserError:
        offered = ", ".join(FILE_FORMATS[one].title for one in self.formats)
        return UserError(
            f"{self.name!r} is a {kind}, so it has no {FILE_FORMATS[form].title} form. "
            f"Use one of: {offered}."
        )


def exhibits(report: Report) -> dict[str, Exhibit]:
    """By name, in the report's order.

    A name is made of the chapter's title up to a colon (a question's name, without its wording),
    the table's or figure's title, and its variant. So it outlasts new labels and new wording.
    """
    found: dict[str, Exhibit] = {}
    for chapter in report.chapters:
        topic = chapter.title.partition(": ")[0]
        for section in chapter.sections:
            for block in section.blocks:
                if not isinstance(block, Table | Figure):
                    continue
                own = block.title or section.title
                chosen = block.name if isinstance(block, Table) else ""
                words = [topic] * (own != topic) + [block.known_as or f"{own} {block.variant}"]
                # A figure and a table may share a title.
                plot = isinstance(block, Figure) and not block.table
                words += ["plot"] * plot
                name = _unused(chosen or escaping.slug(" ".join(words)), found)
                alone = chosen or own == topic
                own += f" ({block.variant})" * bool(block.variant)
                title = own if alone else _joined(chapter.title, own)
                short = (own if alone else f"{topic}: {own}") + ", plot" * plot
                found[name] = Exhibit(name, title, short, block, report)
    return found


def exhibit(report: Report, name: str) -> Exhibit:
    found = exhibits(report)
    if name in found:
        return found[name]
    if not found:
        raise UserError(f"There is no {name!r}: this report has no table or figure yet.")
    near = [one for one in found if name in one] or get_close_matches(name, found, 5, 0.5)
    hint = f"The nearest are {listing(near, 5)}" if near else f"It has {listing(found, 5)}"
    raise UserError(f"This report has no table or figure called {name!r}. {hint}.")


def _unused(name: str, taken: dict[str, Exhibit]) -> str:
    numbered = (name if n == 1 else f"{name}-{n}" for n in range(1, len(taken) + 2))
    return next(one for one in numbered if one not in taken)


def _joined(first: str, second: str) -> str:
    return f"{first}{'' if first.endswith(('.', '?', '!')) else '.'} {second}"


def report_latex(report: Report) -> str:
    """Write a report's tables alone, to paste into a paper. Each says what it is about."""
    named = exhibits(report).values()
    return latex_file([one.for_latex() for one in named if "latex" in one.formats])


FORMATS = {"html": html_page, "markdown": Report.markdown, "latex": report_latex}
"""The forms in which a whole report is written."""
