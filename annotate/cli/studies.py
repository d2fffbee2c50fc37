"""Commands that show a study's progress and change its settings."""

from typing import Annotated

import typer

from annotate.cli.common.options import (
    DEFAULT_DB,
    Db,
    Json,
    StudyArgument,
    print_result,
    study_at,
    workspace_at,
)
from annotate.errors import UserError


def status(
    study: Annotated[str | None, typer.Argument(help="One study, instead of all.")] = None,
    as_json: Json = False,
    db: Db = DEFAULT_DB,
) -> None:
    """Show how far each study has come."""
    progress = workspace_at(db).status(study)
    print_result(progress, as_json)


def configure(
    study: StudyArgument,
    changes: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME=VALUE]...", help="Such as wanted=3.")
    ] = None,
    task: Annotated[
        str | None,
        typer.Option(help="A reworded task file, as the next version of the guidelines."),
    ] = None,
    as_json: Json = False,
    db: Db = DEFAULT_DB,
) -> None:
    """Change a study's settings or guidelines, and print its settings."""
    if malformed := [change for change in changes or [] if "=" not in change]:
        raise UserError(f"Write {malformed[0]!r} as NAME=VALUE, such as wanted=3.")
    settings = dict(change.split("=", 1) for change in changes or [])
    if "task" in settings:
        raise UserError("The task is no setting. Give its file with --task.")
    print_result(study_at(db, study).configure(task=task, **settings), as_json)
