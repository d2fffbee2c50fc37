"""Freeze a study and compare its versions, or rename, archive, delete or recover it."""

from pathlib import Path
from typing import Annotated

import typer

from annotate.cli.common.declared import with_options
from annotate.cli.common.options import (
    DEFAULT_DB,
    Db,
    Json,
    KeepLinks,
    Reason,
    StudyArgument,
    print_result,
    study_at,
    tell,
    workspace_at,
)
from annotate.cli.common.outputs import OutputOptions, Outputs
from annotate.errors import UserError

app = typer.Typer(help=__doc__, no_args_is_help=True, rich_markup_mode=None)

VersionArgument = Annotated[str, typer.Argument(metavar="NAME", help="The version's name.")]


@app.command()
def freeze(
    study: StudyArgument,
    name: VersionArgument,
    reason: Reason = "",
    as_json: Json = False,
    db: Db = DEFAULT_DB,
) -> None:
    """Keep a study as it is now under a name, so that its reports can be read --at that name."""
    print_result(study_at(db, study).freeze(name, reason=reason), as_json)


@app.command()
def versions(study: StudyArgument, as_json: Json = False, db: Db = DEFAULT_DB) -> None:
    """List a study's frozen versions, each with its digest."""
    print_result(study_at(db, study).versions(), as_json)


@app.command()
@with_options
def diff(
    study: StudyArgument,
    name: VersionArgument,
    output: OutputOptions,
    other: Annotated[
        str | None,
        typer.Argument(metavar="OTHER", help="Another version. The default is the study now."),
    ] = None,
    db: Db = DEFAULT_DB,
) -> None:
    """Say what has changed since a version was frozen, and which headline figures moved."""
    outputs = Outputs(study, output)
    outputs.deliver_result(study_at(db, study).diff(name, other))


@app.command()
def unfreeze(
    study: StudyArgument,
    name: VersionArgument,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    reason: Reason = "",
    as_json: Json = False,
    db: Db = DEFAULT_DB,
) -> None:
    """Remove a frozen version for good. The study itself does not change."""
    opened = study_at(db, study)
    if not yes:
        try:
            question = f"The figures of {name!r} can then not be had again. Remove it?"
            typer.confirm(question, abort=True, err=True)
        except typer.Abort:
            raise UserError("Nothing was removed. In a script, give --yes.") from None
    print_result(opened.unfreeze(name, reason=reason), as_json)


@app.command()
def rename(
    study: StudyArgument,
    name: Annotated[str, typer.Argument(metavar="NEW", help="Its new name.")],
    reason: Reason = "",
    as_json: Json = False,
    db: Db = DEFAULT_DB,
) -> None:
    """Give a study another name. People's links and its runs follow."""
    print_result(study_at(db, study).rename(name, reason=reason), as_json)


@app.command()
def archive(
    study: StudyArgument, reason: Reason = "", as_json: Json = False, db: Db = DEFAULT_DB
) -> None:
    """Stop handing out items, and hide a study from the menus. It can still be analysed."""
    print_result(study_at(db, study).archive(reason=reason), as_json)


@app.command()
def unarchive(
    study: StudyArgument, reason: Reason = "", as_json: Json = False, db: Db = DEFAULT_DB
) -> None:
    """Open an archived study to its people again."""
    print_result(study_at(db, study).unarchive(reason=reason), as_json)


@app.command()
def delete(
    study: StudyArgument,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask for the study's name.")] = False,
    backup: Annotated[
        Path | None,
        typer.Option(help="A new file or a folder. The default is beside a SQLite database."),
    ] = None,
    reason: Reason = "",
    as_json: Json = False,
    db: Db = DEFAULT_DB,
) -> None:
    """Back up the database, then delete a study with its items, ratings, people and runs."""
    opened, typed = study_at(db, study), study
    if not yes:
        tell(str(opened.status()))
        try:
            typed = typer.prompt("To delete all of it, type the study's name", err=True)
        except typer.Abort:
            raise UserError("Nothing was deleted. In a script, give --yes.") from None
    print_result(opened.delete(typed, backup=backup, reason=reason), as_json)


@app.command()
def recover(
    backup: Annotated[str, typer.Argument(metavar="BACKUP", help="A backup that has the study.")],
    study: Annotated[str, typer.Argument(metavar="STUDY", help="Its name in the backup.")],
    name: Annotated[
        str | None, typer.Option("--as", metavar="NEW", help="What to call it here.")
    ] = None,
    keep_links: KeepLinks = False,
    as_json: Json = False,
    db: Db = DEFAULT_DB,
) -> None:
    """Bring one study back from a backup, with its people, history and runs."""
    print_result(workspace_at(db).recover(backup, study, name=name, keep_links=keep_links), as_json)
