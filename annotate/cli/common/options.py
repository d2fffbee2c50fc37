"""What most commands share: the database, the study and JSON output."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer

from annotate.api import Feedback, Study, Workspace
from annotate.api.feedback import Progress
from annotate.cli.common.progress import ProgressBar
from annotate.errors import UserError

DEFAULT_DB = "annotate.db"

Db = Annotated[
    str,
    typer.Option("--db", envvar="ANNOTATE_DB", help="A SQLite file, or a postgresql:// URL."),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
StudyArgument = Annotated[str, typer.Argument(metavar="STUDY", help="The study's name.")]
StudyOption = Annotated[str, typer.Option("--study", help="The study's name.")]
Reason = Annotated[str, typer.Option(help="Why, for the history.")]
KeepLinks = Annotated[
    bool,
    typer.Option(
        "--keep-links", help="Let links and sign-ins work as they did, even those revoked since."
    ),
]
BaseUrl = Annotated[
    str | None,
    typer.Option(
        help="The address at which people reach the app. "
        "The default is ANNOTATE_BASE_URL, or else this computer's."
    ),
]


class Terminal(Feedback):
    def tell(self, message: str) -> None:
        """Print to standard error, so that results can be piped."""
        tell(message)

    def warn(self, message: str) -> None:
        tell(f"Warning: {message}")

    @contextmanager
    def progress(self) -> Iterator[Progress]:
        with ProgressBar() as bar:
            yield bar.show

    def interruption(self, message: str) -> BaseException:
        return UserError(message)


def workspace_at(db: str) -> Workspace:
    return Workspace(db, feedback=Terminal())


def study_at(db: str, name: str) -> Study:
    return workspace_at(db).study(name)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def print_result(result: Any, as_json: bool) -> None:
    if as_json:
        print_json(result)
    else:
        print(result)


def tell(message: str) -> None:
    """Progress and warnings go to standard error, so that results can be piped."""
    typer.echo(message, err=True)
