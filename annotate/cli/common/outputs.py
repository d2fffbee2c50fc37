"""Where an analysis goes: the options that every command with a report shares."""

import sys
from pathlib import Path
from typing import Annotated, Any, BinaryIO, TypedDict

from annotate.api.results import Report, Result
from annotate.cli.common.options import print_json, tell
from annotate.cli.common.printing import print_report
from annotate.errors import UserError
from annotate.options import Option

_FORMS = ("html", "markdown", "latex", "csv", "pdf", "svg")


def _file(text: str) -> Option:
    return Option(f"{text} Use - for standard output.", metavar="PATH")


class OutputOptions(TypedDict, total=False):
    """What to print, and which files to write."""

    as_json: Annotated[bool, Option("Print JSON.", flag="--json")]
    full: Annotated[bool, Option("Print every table, not only the main ones.")]
    html: Annotated[Path, _file("Write a report with plots that opens offline.")]
    markdown: Annotated[Path, _file("Write the report as Markdown.")]
    latex: Annotated[Path, _file("Write the tables as LaTeX.")]
    real_names: Annotated[bool, Option("Name a study's people in what is written, too.")]
    list_names: Annotated[bool, Option("List the tables and figures.", flag="--list")]
    only: Annotated[
        str, Option("Print or write only this table or figure, as --list names it.", metavar="NAME")
    ]
    csv: Annotated[Path, _file("With --only: write the table as CSV.")]
    pdf: Annotated[Path, _file("With --only: write the figure as PDF.")]
    svg: Annotated[Path, _file("With --only: write the figure as SVG.")]


class Outputs:
    """Delivers a result. Make it before the work starts, as it refuses options that conflict."""

    def __init__(self, source: str, options: OutputOptions) -> None:
        """`source` is the study or the file that the command reads."""
        given: dict[str, Any] = dict(options)
        self.as_json, self.full = options.get("as_json", False), options.get("full", False)
        self.list_names, self.only = options.get("list_names", False), options.get("only")
        self.real_names = options.get("real_names", False)
        self.paths: dict[str, Path] = {form: given[form] for form in _FORMS if given.get(form)}
        self.piped = [form for form, path in self.paths.items() if str(path) == "-"]
        self._check(Path(source))

    def _check(self, source: Path) -> None:
        if len(self.piped) + self.as_json > 1:
            raise UserError("Only one format can go to standard output. Give the others a path.")
        files = [path.resolve() for path in self.paths.values() if str(path) != "-"]
        if len({*files, source.resolve()}) <= len(files):
            raise UserError("A report would overwrite the input or another report. Rename it.")
        if self.list_names and (self.paths or self.only is not None):
            raise UserError("--list only prints the names. Leave it out to get a table or figure.")
        if self.only is not None and self.as_json:
            raise UserError("--json gives all the figures. For one table's numbers, use --csv.")
        if self.only is None and (single := {"csv", "pdf", "svg"} & set(self.paths)):
            raise UserError(
                f"--{min(single)} holds one table or figure. Name it with --only NAME; "
                "--list gives the names."
            )

    @property
    def only_prints(self) -> bool:
        """Whether no file, list or single exhibit is asked for, so that no plot is needed."""
        return not (self.paths or self.list_names or self.only is not None)

    def deliver_result(self, result: Result) -> None:
        """Print and write what was asked for. The terminal names people, and the files do not."""
        if self.paths:
            self._write(result)
        if self.list_names:
            self._list(result)
        elif self.as_json:
            print_json(result)
        elif self.only is None and not self.piped:
            self.show(result.report)
        elif self.only is not None and not self.paths:
            chosen = result.exhibit(self.only, real_names=True)
            if "csv" not in chosen.formats:
                raise UserError(f"{chosen.name!r} is a figure. Add --pdf PATH or --svg PATH.")
            print_report(chosen.alone(), full=True)

    def show(self, report: Report) -> None:
        """Print a report's main tables, or all of them with --full."""
        print_report(report, full=self.full)
        if not self.full and not self.paths:
            tell(
                "For every table add --full; for a report with plots, --html report.html; "
                "for one table or figure, --list."
            )

    def _write(self, result: Result) -> None:
        files: dict[str, Path | BinaryIO] = {
            form: sys.stdout.buffer if form in self.piped else path
            for form, path in self.paths.items()
        }
        result.write(only=self.only, real_names=self.real_names, **files)
        for form, path in self.paths.items():
            if form not in self.piped:
                tell(f"Wrote {path}")

    def _list(self, result: Result) -> None:
        found = result.exhibits(real_names=True).values()
        if self.as_json:
            listed = [{"name": e.name, "title": e.title, "formats": e.formats} for e in found]
            print_json({"exhibits": listed})
            return
        if not found:
            tell("This report has no table or figure yet.")
        # Plain lines, as a table would fold the names that are there to be copied.
        width = max((len(one.name) for one in found), default=0)
        for one in found:
            print(f"{one.name:{width}}  {' '.join(one.formats)}")
