"""Rename, archive, delete or recover a study."""

from pathlib import Path
from typing import Annotated

import typer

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
from annotate.errors import UserError

app = typer.Typer(help=__doc__, no_args_is_help=True, rich_markup_mode=None)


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
