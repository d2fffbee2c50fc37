"""Commands that bring files in and write them out."""

import sys
from pathlib import Path
from typing import Annotated, Unpack

import typer

from annotate.api.reading import ColumnOptions
from annotate.cli.common.columns import reading
from annotate.cli.common.declared import with_options
from annotate.cli.common.options import (
    DEFAULT_DB,
    Db,
    Json,
    StudyArgument,
    StudyOption,
    print_json,
    print_result,
    study_at,
    tell,
    workspace_at,
)
from annotate.cli.common.views import At
from annotate.errors import UserError
from annotate.wording import counted


@with_options
def import_file(
    file: Annotated[str, typer.Argument(metavar="FILE|URL", help="Items, ratings or both.")],
    study: StudyOption,
    task: Annotated[
        str | None,
        typer.Option(help="A built-in task, or a task file. Known forms need none."),
    ] = None,
    wanted: Annotated[int | None, typer.Option(help="How many people label each item.")] = None,
    provenance: Annotated[
        str | None, typer.Option(help="Where the data comes from, for reports.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show how the file is read, and write nothing.")
    ] = False,
    update: Annotated[
        bool, typer.Option("--update", help="Take its text, metadata and ratings over the stored.")
    ] = False,
    keep_ratings: Annotated[
        bool | None,
        typer.Option(
            help="Whether earlier ratings hold for an updated text. Needed if it has any."
        ),
    ] = None,
    reason: Annotated[str, typer.Option(help="Why it is updated.", show_default=False)] = "",
    as_json: Json = False,
    db: Db = DEFAULT_DB,
    **flags: Unpack[ColumnOptions],
) -> None:
    """Add a file's items and ratings to a study, which is created if it is new."""
    with reading(flags) as options, workspace_at(db) as workspace:
        added = workspace.add(
            file,
            study,
            task=task,
            wanted=wanted,
            provenance=provenance,
            dry_run=dry_run,
            update=update,
            keep_ratings=keep_ratings,
            reason=reason,
            **options,
        )
    if as_json:
        print_json(added)
        return
    if dry_run:
        print(added.preview())
    print(added)


def export(
    study: StudyArgument,
    what: Annotated[
        str,
        typer.Option(
            help="gold, gold-wide (a row for each item, with its text), labels (every item's, "
            "from people or a certified judge), ratings, items, "
            "submissions (notes and flags), evidence, task, release, or one of the "
            "benchmark's own: sides, prompt-sets or dialogues."
        ),
    ] = "gold",
    out: Annotated[
        Path | None,
        typer.Option(
            help="The format follows the extension: .jsonl, .csv, .parquet, .xlsx, .json or .tsv. "
            "`-` prints JSONL. The default is a file in exports/."
        ),
    ] = None,
    with_text: Annotated[
        bool,
        typer.Option(
            "--with-text", help="Put the item's text in each gold, labels or ratings row."
        ),
    ] = False,
    real_names: Annotated[
        bool, typer.Option("--real-names", help="Name people, instead of using pseudonyms.")
    ] = False,
    db: Db = DEFAULT_DB,
    pseudonyms: Annotated[bool, typer.Option("--pseudonyms", hidden=True)] = False,
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="For a release: also publish this column. Repeatable."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="For a release: only list its columns.")
    ] = False,
    as_frozen: Annotated[
        bool,
        typer.Option(
            "--as-frozen",
            help="For a version's release: also publish texts withdrawn or edited since.",
        ),
    ] = False,
    at: At = None,
    as_json: Json = False,
) -> None:
    """Write a study's gold, ratings or items to a file, and print its path."""
    if as_json and str(out) == "-":
        raise UserError("--json and `--out -` both print. Give --out a path, or leave out --json.")
    target = sys.stdout.buffer if str(out) == "-" else out
    written = study_at(db, study).export(
        what,
        target,
        with_text=with_text,
        real_names=real_names,
        pseudonyms=pseudonyms,
        column=column,
        dry_run=dry_run,
        as_frozen=as_frozen,
        at=at,
    )
    if as_json:
        print_json(written | {"path": written["path"] and str(written["path"])})
    elif written["path"] or dry_run:
        print(written["path"] or written.text)
    if written["rows"] is not None:
        tell(f"Wrote {counted(written['rows'], 'row')}.")


def reproduce(
    release: Annotated[
        str, typer.Argument(metavar="RELEASE", help="Its folder, or its ZIP's path or URL.")
    ],
    as_json: Json = False,
) -> None:
    """Check a release's checksums, and compute its results again.

    It needs no database, and exits with 1 where anything differs.
    """
    found = workspace_at(DEFAULT_DB).reproduce(release)
    print_result(found, as_json)
    if not found["reproduced"]:
        raise typer.Exit(1)
