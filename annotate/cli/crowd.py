"""Commands that recruit a crowd, and list the work to pay for."""

from pathlib import Path
from typing import Annotated

import typer

from annotate.api.results import Table
from annotate.cli.common.options import (
    DEFAULT_DB,
    BaseUrl,
    Db,
    Json,
    StudyArgument,
    print_json,
    print_result,
    study_at,
    tell,
)
from annotate.cli.common.printing import print_table
from annotate.errors import UserError
from annotate.options import refuse


def crowd(
    study: StudyArgument,
    participants: Annotated[int | None, typer.Option(help="How many may join.")] = None,
    items: Annotated[int | None, typer.Option(help="How many items each one labels.")] = None,
    code: Annotated[str, typer.Option(help="The completion code.")] = "",
    screened_out_code: Annotated[str, typer.Option(help="For those who miss the pass mark.")] = "",
    contact: Annotated[
        str | None,
        typer.Option(help="How to reach you: a study without a consent page gets a suggested one."),
    ] = None,
    days: Annotated[float | None, typer.Option(help="How long the link is open: 14 days.")] = None,
    close: Annotated[bool, typer.Option("--close", help="Let nobody else join.")] = False,
    base_url: BaseUrl = None,
    as_json: Json = False,
    db: Db = DEFAULT_DB,
    replace: Annotated[
        bool,
        typer.Option(
            "--replace", help="Make the newest link anew. The old one stops admitting newcomers."
        ),
    ] = False,
) -> None:
    """Print one link for a crowd, ready for Prolific. Without options, list the study's links."""
    opened = study_at(db, study)
    if (participants, items, contact, days) == (None,) * 4 and not code + screened_out_code:
        if close and replace:
            raise UserError("Give --close or --replace, not both.")
        if replace:
            print_result(opened.replace_crowd_link(base_url=base_url), as_json)
        else:
            refuse("listing or closing links, which prints no link", base_url=base_url)
            print_result(opened.close_crowd() if close else opened.crowds(), as_json)
        return
    if close or replace or participants is None or items is None:
        raise UserError(
            "A new link needs --participants, --items and --code. --close goes alone, "
            "as does --replace."
        )
    link = opened.open_crowd(
        participants,
        items,
        code,
        screened_out_code=screened_out_code,
        contact=contact,
        days=days,
        base_url=base_url,
    )
    print_result(link, as_json)


def payment(
    study: StudyArgument,
    rate: Annotated[float, typer.Option(help="Pay for an active hour, to add the amounts.")] = 0,
    bonuses: Annotated[
        float | None,
        typer.Option(metavar="REWARD", help="Print Prolific's bonuses: each amount less REWARD."),
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Write a .csv or .xlsx file instead.")] = None,
    as_json: Json = False,
    db: Db = DEFAULT_DB,
) -> None:
    """Show each person's work and active time."""
    if bonuses is not None:
        refuse("--bonuses, which prints lines to paste", out=out, json=as_json)
    paid = study_at(db, study).payment(rate=rate, out=out)
    rows = paid.by_heading
    if bonuses is not None:
        if lines := paid.bonuses(bonuses):
            print(lines)
        else:
            tell("No participant is owed more than the reward.")
    elif as_json:
        print_json(paid)
    elif out:
        print(out)
    elif rows:
        brief = ("Name", "Participant id", "Status", "Items", "Active minutes", "Amount")
        shown = [heading for heading in brief if any(row[heading] is not None for row in rows)]
        print_table(Table("", shown, [[row[heading] for heading in shown] for row in rows]))
    else:
        print("Nobody has joined this study yet.")
