"""Where an analysis goes: the options that every command with a report shares."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from annotate.cli.common.options import Json, print_json, tell
from annotate.cli.common.printing import print_report
from annotate.errors import UserError

if TYPE_CHECKING:
    from annotate.api.results import Result
    from annotate.reports.layout.document import Report


PANEL = "One table or figure"


def _path(name: str, text: str, panel: str | None = None) -> Any:
    text += " Use - for standard output."
    option = typer.Option(name, metavar="PATH", help=text, rich_help_panel=panel)
    return Annotated[Path | None, option]


Full = Annotated[bool, typer.Option("--full", help="Print every table, not only the main ones.")]
RealNames = Annotated[
    bool, typer.Option("--real-names", help="Name a study's people in what is written, too.")
]
Names = Annotated[
    bool, typer.Option("--list", help="List the tables and figures.", rich_help_panel=PANEL)
]
Only = Annotated[
    str | None,
    typer.Option(
        "--only",
        metavar="NAME",
        help="Print or write only this table or figure, as --list names it.",
        rich_help_panel=PANEL,
    ),
]
_OPTIONS: dict[str, tuple[Any, Any]] = {
    "as_json": (Json, False),
    "full": (Full, False),
    "html": (_path("--html", "Write a report with plots that opens offline."), None),
    "markdown": (_path("--markdown", "Write the report as Markdown."), None),
    "latex": (_path("--latex", "Write the tables as LaTeX."), None),
    "real_names": (RealNames, False),
    "list_names": (Names, False),
    "only": (Only, None),
    "csv": (_path("--csv", "With --only: write the table as CSV.", PANEL), None),
    "pdf": (_path("--pdf", "With --only: write the figure as PDF.", PANEL), None),
    "svg": (_path("--svg", "With --only: write the figure as SVG.", PANEL), None),
}


def with_outputs(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options above, and pass them to it as `outputs: Outputs`.

    The command's first parameter is the study or file that it reads.
    """
    signature = inspect.signature(command)
    own = [parameter for name, parameter in signature.parameters.items() if name != "outputs"]
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=kind)
        for name, (kind, default) in _OPTIONS.items()
    ]

    @wraps(command)
    def wrapped(**given: Any) -> None:
        outputs = Outputs(given[own[0].name], **{name: given.pop(name) for name in _OPTIONS})
        command(**given, outputs=outputs)

    wrapped.__signature__ = signature.replace(parameters=[*own, *added])  # type: ignore[attr-defined]
    wrapped.__annotations__ = {p.name: p.annotation for p in (*own, *added)}
    return wrapped


class Outputs:
    """Where the results go. Checked before the work starts."""

    def __init__(
        self,
        source: str,
        as_json: bool,
        full: bool,
        *,
        list_names: bool = False,
        only: str | None = None,
        real_names: bool = False,
        **paths: Path | None,
    ) -> None:
        self.as_json, self.full, self.list_names, self.only = as_json, full, list_names, only
        self.real_names = real_names
        self.paths = {form: path for form, path in paths.items() if path}
        self.piped = [form for form, path in self.paths.items() if str(path) == "-"]
        if len(self.piped) + as_json > 1:
            raise UserError("Only one format can go to standard output. Give the others a path.")
        files = [path.resolve() for path in self.paths.values() if str(path) != "-"]
        if len({*files, Path(source).resolve()}) <= len(files):
            raise UserError("A report would overwrite the input or another report. Rename it.")
        if list_names and (self.paths or only is not None):
            raise UserError("--list only prints the names. Leave it out to get a table or figure.")
        if only is not None and as_json:
            raise UserError("--json gives all the figures. For one table's numbers, use --csv.")
        if only is None and (single := {"csv", "pdf", "svg"} & set(self.paths)):
            raise UserError(
                f"--{min(single)} holds one table or figure. Name it with --only NAME; "
                "--list gives the names."
            )

    @property
    def only_prints(self) -> bool:
        """Whether `show` is all that is asked for, which needs no figures."""
        return not (self.paths or self.list_names or self.only is not None)

    def deliver_result(self, result: "Result") -> None:
        """The terminal names people, and the files do not."""
        from annotate.reports.layout.exhibits import exhibit
        from annotate.reports.layout.html_page import FORMATS

        if self.list_names:
            self._list(result.report)
        elif self.only is not None and self.paths:
            chosen = result.exhibit(self.only, real_names=self.real_names)
            self._write({form: chosen.to_bytes(form) for form in self.paths})
        elif self.only is not None:
            chosen = exhibit(result.report, self.only)
            if "csv" not in chosen.formats:
                raise UserError(f"{chosen.name!r} is a figure. Add --pdf PATH or --svg PATH.")
            print_report(chosen.alone(), full=True)
        else:
            if self.paths:
                report = result.for_saving(self.real_names).report
                self._write({form: FORMATS[form](report).encode() for form in self.paths})
            if self.as_json:
                print_json(result)
            elif not self.piped:
                self.show(result.report)

    def show(self, report: "Report") -> None:
        print_report(report, full=self.full)
        if not self.full and not self.paths:
            tell(
                "For every table add --full; for a report with plots, --html report.html; "
                "for one table or figure, --list."
            )

    def _write(self, written: dict[str, bytes]) -> None:
        """All are made first, so that a format which does not apply leaves no file."""
        from annotate.formats.writing.atomic import atomic_file

        for form, data in written.items():
            if form in self.piped:
                typer.echo(data, nl=False)
                continue
            with atomic_file(self.paths[form]) as file:
                file.write(data)
            tell(f"Wrote {self.paths[form]}")

    def _list(self, report: "Report") -> None:
        from annotate.reports.layout.exhibits import exhibits

        found = exhibits(report).values()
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
