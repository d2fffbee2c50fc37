"""Commands that keep an installation and its database safe."""

from pathlib import Path
from typing import Annotated

import typer

from annotate.api.installation import finding_line
from annotate.cli.common.options import (
    DEFAULT_DB,
    Db,
    Json,
    KeepLinks,
    print_json,
    print_result,
    tell,
    workspace_at,
)


def backup(
    path: Annotated[
        Path, typer.Argument(help="A new file, or a folder for one that is named by the time.")
    ] = Path(),
    as_json: Json = False,
    db: Db = DEFAULT_DB,
) -> None:
    """Copy the whole database to one file, while people go on labelling."""
    made = workspace_at(db).backup(path)
    if as_json:
        print_json(made | {"path": str(made["path"])})
        return
    tell(f"Backed up {made['contents']} to:")
    print(made["path"])


def restore(
    source: Annotated[
        str, typer.Argument(metavar="BACKUP", help="A backup, or another database to copy.")
    ],
    keep_links: KeepLinks = False,
    as_json: Json = False,
    db: Db = DEFAULT_DB,
) -> None:
    """Fill a new SQLite or PostgreSQL database from a backup. Nothing is overwritten."""
    print_result(workspace_at(db).restore(source, keep_links=keep_links), as_json)


def doctor(
    no_calls: Annotated[
        bool, typer.Option("--no-calls", help="Do not make one small call to each saved model.")
    ] = False,
    repair: Annotated[
        bool,
        typer.Option("--repair", help="Mend counts of labels, and the database's permissions."),
    ] = False,
    as_json: Json = False,
    db: Db = DEFAULT_DB,
) -> None:
    """Check the installation, the database and the models. Exits with 1 on a problem."""
    findings = []
    for finding in workspace_at(db).findings(calls=not no_calls, repair=repair):
        findings.append(finding)
        if not as_json:
            print(finding_line(finding), flush=True)
    if as_json:
        print_json({"checks": [finding._asdict() for finding in findings]})
    if any(finding.status == "problem" for finding in findings):
        raise typer.Exit(1)
