"""A study's tables, as DataFrames and as files."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from annotate.api.parts import StudyPart
from annotate.api.reading import many
from annotate.api.summary import Summary
from annotate.errors import UserError
from annotate.options import option, refuse
from annotate.wording import counted

if TYPE_CHECKING:
    import pandas as pd

    from annotate.studies.exports.contents import Contents

_DTYPES = {"text": "str", "integer": "Int64", "number": "float64", "boolean": "boolean"}


class Exports(StudyPart):
    def items(self) -> pd.DataFrame:
        """Every item, with its text, its `metadata` and what is `hidden` from raters."""
        return self.table("items")

    def ratings(
        self, *, with_text: bool = False, real_names: bool = False, pseudonyms: bool = False
    ) -> pd.DataFrame:
        """Every answer by a person or a judge. People have pseudonyms, unless `real_names`."""
        return self.table(
            "ratings", with_text=with_text, real_names=real_names, pseudonyms=pseudonyms
        )

    def gold(self, *, with_text: bool = False) -> pd.DataFrame:
        """A row for each label, with how it was settled."""
        return self.table("gold", with_text=with_text)

    def table(
        self,
        what: str,
        *,
        with_text: bool = False,
        real_names: bool = False,
        pseudonyms: bool = False,
    ) -> pd.DataFrame:
        """Any export that is a table, such as `gold-wide` or `submissions`, with its columns."""
        import pandas as pd

        from annotate.studies.exports import export_sheet

        sheet = export_sheet(self._contents(real_names, with_text, pseudonyms), what)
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
    ) -> Summary:
        """Write a file in the format of its extension; by default one in `exports/`.

        An open binary file gets JSONL, or the `format` given, such as `csv`. The result
        has the `path` and the count of `rows`.

        Of the items' own columns, a release has those that its figures use and each `column`. It
        lists them first, and with `dry_run` it does no more.
        """
        from annotate.studies import exports
        from annotate.studies.exports import release
        from annotate.studies.exports.names import name_warnings

        contents, path = self._contents(real_names, with_text, pseudonyms), None
        if what == "release":
            contents.columns = many(column)
            release.check_columns(contents)
            if dry_run:
                return Summary({"path": None, "rows": None}, release.what_it_holds(contents))
            self.feedback.tell(release.what_it_holds(contents))
        else:
            refuse("an export that is no release", column=many(column) or None, dry_run=dry_run)
        if out is None or isinstance(out, str | Path):
            refuse("a path, whose extension says it", format=format)
            path = Path(out).expanduser() if out else exports.default_path(contents.study, what)
            result = exports.export_to(contents, what, path)
        elif what == "release" and not format:
            raise UserError(f"A release is a folder. Name one with {option('out')}.")
        else:
            name = f"out.{format or ('yaml' if what == 'task' else 'jsonl')}"
            result = exports.write_export(contents, what, name, out)
        self.feedback.warn_of([*result.warnings, *name_warnings(contents, what)])
        written = what if result.rows is None else counted(result.rows, "row")
        text = f"Wrote {written} to {path}." if path else f"Wrote {written}."
        return Summary({"path": path, "rows": result.rows}, text)

    def _contents(self, real_names: bool, with_text: bool, pseudonyms: bool) -> Contents:
        from annotate.studies.exports.contents import Contents

        if real_names:
            # Everyone has a pseudonym anyway, so that is all that `pseudonyms` does.
            refuse("an export with real names", pseudonyms=pseudonyms)
        return Contents(self.opened, real_names, with_text)
