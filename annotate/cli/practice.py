"""The command that sets items aside for training, qualification and checks."""

from typing import Annotated, Literal, Unpack

import typer

from annotate.api.reading import ColumnOptions
from annotate.api.results import Table
from annotate.cli.common.columns import reading
from annotate.cli.common.declared import with_options
from annotate.cli.common.options import (
    DEFAULT_DB,
    Db,
    Json,
    StudyArgument,
    print_json,
    study_at,
    tell,
)
from annotate.cli.common.printing import print_table
from annotate.cli.review import answers_by_place
from annotate.errors import UserError
from annotate.options import refuse
from annotate.wording import counted


@with_options
def practice(
    study: StudyArgument,
    keys: Annotated[
        list[str] | None, typer.Argument(metavar="[ITEM]...", help="The items' keys.")
    ] = None,
    purpose: Annotated[
        Literal["training", "qualification", "check", "study"] | None,
        typer.Option("--as", help="What they are for; `study` returns them to the study."),
    ] = None,
    draw: Annotated[
        int | None, typer.Option(help="Take this many at random, from the items with gold.")
    ] = None,
    file: Annotated[
        str | None, typer.Option(metavar="FILE|URL", help="Add a file's items, with its gold.")
    ] = None,
    only: Annotated[
        list[str] | None, typer.Option(metavar="QUESTION", help="Mark only this. Repeatable.")
    ] = None,
    expect: Annotated[
        list[str] | None,
        typer.Option(metavar="QUESTION[.PART]=VALUE", help="Instead of the gold. Repeatable."),
    ] = None,
    explanation: Annotated[str | None, typer.Option(help="Shown after a training answer.")] = None,
    as_json: Json = False,
    db: Db = DEFAULT_DB,
    **flags: Unpack[ColumnOptions],
) -> None:
    """Make items training, qualification or check items, and list those that there are."""
    opened = study_at(db, study)
    if bool(keys) + (draw is not None) + (file is not None) != (purpose is not None):
        raise UserError("Give --as together with one of: items' keys, --draw or --file.")
    changed: list[str] = []
    if purpose in (None, "study"):
        case = "--as study" if purpose else "the list of practice items, without --as"
        refuse(case, draw=draw is not None, file=file is not None, only=only, expect=expect)
        refuse(case, explanation=explanation is not None, **dict.fromkeys(flags, True))
        if purpose:
            changed = opened.end_practice(keys or [])
            tell(f"Returned {counted(len(changed), 'item')} to the study.")
    else:
        with reading(flags) as options:
            changed = opened.add_practice(
                purpose,
                keys,
                draw=draw,
                file=file,
                only=only,
                expect=answers_by_place(expect or []),
                explanation=explanation,
                **options,
            )
    listed = opened.practice()
    if as_json:
        print_json(listed | {"changed": changed})
    elif rows := [list(item.values()) for item in listed["items"]]:
        print_table(Table("", ["Item", "For", "Expected", "Explanation"], rows))
    else:
        print("This study has no practice items. Add some with --as.")
