"""A study's tables, as DataFrames and as files."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, BinaryIO, NamedTuple

import pandas as pd

from annotate.api.parts import StudyPart
from annotate.api.reading import many
from annotate.api.summary import Summary
from annotate.errors import UserError
from annotate.formats.table import as_text
from annotate.garbage import collection_paused
from annotate.options import option, refuse
from annotate.studies import exports
from annotate.studies.exports import release
from annotate.studies.exports.contents import Contents, at_one_moment, name_warnings
from annotate.studies.versions import taken_back
from annotate.wording import counted, listing

_DTYPES = {"text": "str", "integer": "Int64", "number": "float64", "boolean": "boolean"}
_TEXT_IS_OPTIONAL = ("gold", "labels", "ratings")
_WITHOUT_TEXT = ("submissions", "task")
_NOT_PREVIEWED = (
    *("source_id", "cluster", "probability", "sampled"),
    *("task", "task_definition", "hidden"),
)
_EXAMPLE_CHARACTERS = 60


class Exports(StudyPart):
    """Gives a study's tables as DataFrames, and writes them to files."""

    def items(self) -> pd.DataFrame:
        """Return every item, with its text, its `metadata` and what is `hidden` from raters.

        Example:
            >>> len(study.items())
            60
        """
        return self.table("items")

    def ratings(
        self, *, with_text: bool = False, real_names: bool = False, pseudonyms: bool = False
    ) -> pd.DataFrame:
        """Return every answer by a person or a judge.

        Args:
            with_text: Put the item's text in each row.
            real_names: Name people, instead of using pseudonyms.
            pseudonyms: Insist on pseudonyms, which are the default. It refuses `real_names`.

        Example:
            >>> sorted(study.ratings(real_names=True)["rater"].unique())
            ['first', 'llm', 'second']
        """
        return self.table(
            "ratings", with_text=with_text, real_names=real_names, pseudonyms=pseudonyms
        )

    def gold(self, *, with_text: bool = False) -> pd.DataFrame:
        """Return a row for each gold label, with how it was settled.

        Args:
            with_text: Put the item's text in each row.

        Example:
            >>> gold = study.gold(with_text=True)
        """
        return self.table("gold", with_text=with_text)

    def table(
        self,
        what: str,
        *,
        with_text: bool = False,
        real_names: bool = False,
        pseudonyms: bool = False,
        at: str | None = None,
    ) -> pd.DataFrame:
        """Return any export that is a table, with the columns of its file.

        Args:
            what: The export's name, such as `gold-wide` or `submissions`.
            with_text: Put the item's text in each gold, labels or ratings row.
            real_names: Name people, instead of using pseudonyms.
            pseudonyms: Insist on pseudonyms, which are the default. It refuses `real_names`.
            at: A frozen version's name. The default is the study as it is now.
        """
        _check_options(what, real_names, with_text, pseudonyms)
        with at_one_moment(self.context.at(at).open()) as study:
            sheet = exports.export_sheet(Contents(study, real_names, with_text), what)
            frame = pd.DataFrame(list(sheet.rows), columns=list(sheet.columns), dtype=object)
        self.feedback.warn_of(sheet.warnings)
        return frame.astype({n: _DTYPES.get(kind, "object") for n, kind in sheet.columns.items()})

    def export(
        self,
        what: str = "gold",
        out: str | Path | BinaryIO | None = None,
        *,
        format: str | None = None,
        with_text: bool = False,
        real_names: bool = False,
        pseudonyms: bool = False,
        column: str | Iterable[str] | None = None,
        dry_run: bool = False,
        as_frozen: bool = False,
        at: str | None = None,
    ) -> Summary:
        """Write one of the study's tables, its task or a release.

        Args:
            what: `gold`, `gold-wide`, `labels`, `ratings`, `items`, `submissions`, `evidence`,
                `task`, `release`, or an export of the study's benchmark.
            out: A path, whose extension gives the format, or an open binary file. The default is
                a file in `exports/`.
            format: For an open file: its format, such as `csv`. The default is JSONL.
            with_text: Put the item's text in each gold, labels or ratings row.
            real_names: Name people, instead of using pseudonyms.
            pseudonyms: Insist on pseudonyms, which are the default. It refuses `real_names`.
            column: For a release: item columns to publish besides those that its figures use.
            dry_run: For a release: list the columns that it would publish, and write nothing.
            as_frozen: For a version's release: also publish texts that were withdrawn or edited
                since it was frozen.
            at: A frozen version's name. The default is the study as it is now.

        Returns:
            The `path` that was written, and the count of `rows`. A dry run has `columns`, and
            a version's export its `version`.

        Example:
            >>> study.export("ratings", "ratings.csv")
            Wrote 180 rows to ratings.csv.
        """
        _check_options(what, real_names, with_text, pseudonyms)
        if what != "release":
            refuse("an export that is no release", column=many(column) or None, dry_run=dry_run)
        columns, context = many(column) if what == "release" else None, self.context.at(at)
        if what != "release" or context.open().version is None:
            refuse("an export that is no version's release", as_frozen=as_frozen)
        elif not (as_frozen or dry_run) and (fault := ExportPage(context).taken_back()):
            raise UserError(
                f"{fault} Freeze the study again, or publish this version as it is with "
                f"{option('as_frozen', True)}."
            )
        with at_one_moment(context.open()) as study, collection_paused():
            contents = Contents(study, real_names, with_text, columns)
            if columns is not None:
                release.check_columns(contents)
                if dry_run:
                    used, others = release.column_choices(contents)
                    chosen = [name for name in others if name in columns]
                    listed = {"path": None, "rows": None, "columns": [*used, *chosen]}
                    return Summary(listed, release.what_it_holds(contents))
                self.feedback.tell(release.what_it_holds(contents))
            return self._write(contents, what, out, format)

    def _write(
        self, contents: Contents, what: str, out: str | Path | BinaryIO | None, format: str | None
    ) -> Summary:
        # The reports' libraries are slow to import, and no other export needs them.
        complete = resolve_name("annotate.api.releases:complete") if what == "release" else None
        path = None
        if out is None or isinstance(out, str | Path):
            refuse("a path, whose extension says it", format=format)
            path = Path(out).expanduser() if out else exports.default_path(contents.study, what)
            result = exports.export_to(contents, what, path, complete)
        elif what == "release" and not format:
            raise UserError(f"A release is a folder. Name one with {option('out')}.")
        else:
            name = f"out.{format or ('yaml' if what == 'task' else 'jsonl')}"
            result = exports.write_export(contents, what, name, out, complete)
        if what == "labels" and (final := contents.final_labels) and final.certified:
            self.feedback.tell(final.sentence)
        self.feedback.warn_of([*result.warnings, *name_warnings(contents, what)])
        written = what if result.rows is None else counted(result.rows, "row")
        text = f"Wrote {written} to {path}." if path else f"Wrote {written}."
        values: dict[str, Any] = {"path": path, "rows": result.rows}
        if version := contents.study.version:
            self.feedback.tell(version.caption)
            values["version"] = {"name": version.name, "digest": version.digest}
        return Summary(values, text)


def _check_options(what: str, real_names: bool, with_text: bool, pseudonyms: bool) -> None:
    if real_names:
        refuse("an export with real names", pseudonyms=pseudonyms)
    if what in _WITHOUT_TEXT:
        refuse(f"the export {what!r}", with_text=with_text)


class ExportChoice(NamedTuple):
    """One export that a study offers."""

    title: str
    about: str
    file_names: dict[str, str]
    """The file's name in each format, by extension. The first is the default."""
    is_table: bool
    text_is_optional: bool
    needs_preview: bool
    """A benchmark's own export may leave items out, which only its preview's warnings say."""


class ExportPreview(NamedTuple):
    """The start of a table, shortened for reading."""

    first_rows: pd.DataFrame
    rows: int
    warnings: list[str]


class ExportPage(StudyPart):
    """Gives the Export page its choices, previews and warnings."""

    def choices(self) -> dict[str, ExportChoice]:
        """List the exports that the study has, by name."""
        study = self.opened
        return {
            what: ExportChoice(
                export.title,
                export.about,
                {each: exports.file_name(study, what, each) for each in export.extensions},
                is_table=export.sheet is not None,
                text_is_optional=what in _TEXT_IS_OPTIONAL,
                needs_preview=bool(export.tasks),
            )
            for what, export in exports.offered(study).items()
        }

    def preview(self, what: str, most: int, *, real_names: bool, with_text: bool) -> ExportPreview:
        """Return a table's first rows, without its empty and its bookkeeping columns.

        Args:
            what: The export's name.
            most: How many rows to return.
            real_names: Name people, instead of using pseudonyms.
            with_text: Put the item's text in each gold, labels or ratings row.
        """
        contents = Contents(self.opened, real_names, with_text)
        sheet = exports.export_sheet(contents, what)
        cells = [[_brief(cell) for cell in row] for row in islice(sheet.rows, most)]
        first = pd.DataFrame(cells, columns=list(sheet.columns))
        first = first.drop(columns=list(_NOT_PREVIEWED), errors="ignore")
        warnings = [*sheet.warnings, *name_warnings(contents, what)]
        return ExportPreview(first.loc[:, (first != "").any()], sheet.count, warnings)

    def name_warnings(self, what: str, columns: Iterable[str], *, real_names: bool) -> list[str]:
        """Warn of names and left-out columns that an export which is no table would still hold.

        Args:
            what: The export's name.
            columns: For a release: the further item columns to publish.
            real_names: Whether people are meant to be named.
        """
        chosen = list(columns) if what == "release" else None
        contents = Contents(self.opened, real_names, columns=chosen)
        numbered = [] if chosen is None else release.numbered_notes(contents)
        return [*name_warnings(contents, what), *numbered]

    def taken_back(self) -> str:
        """Say which of a version's texts the study no longer has. Empty if it has them all."""
        if not (keys := taken_back(self.opened)):
            return ""
        return (
            f"This version has the text of {counted(len(keys), 'item')} withdrawn or edited "
            f"since: {listing(keys, 5)}."
        )

    def release_columns(self) -> tuple[list[str], dict[str, str]]:
        """Return the item columns that a release publishes, and an example of each other one."""
        contents = Contents(self.opened)
        used, others = release.column_choices(contents)
        examples = {name: " ".join(_brief(contents.own_columns[name]).split()) for name in others}
        most = _EXAMPLE_CHARACTERS
        return used, {name: e[:most] + "…" * (len(e) > most) for name, e in examples.items()}


def _brief(cell: object) -> str:
    if isinstance(cell, dict):
        is_message = cell.keys() == {"role", "content"}
        pairs = [(cell["role"], cell["content"])] if is_message else cell.items()
        return "; ".join(f"{name}: {_brief(value)}" for name, value in pairs)
    if isinstance(cell, list):
        return "; ".join(map(_brief, cell))
    return as_text(round(cell, 3) if isinstance(cell, float) else cell)
