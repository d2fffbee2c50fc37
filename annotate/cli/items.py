"""Withdraw, restore, edit, reopen and assign a study's items."""

import re
from inspect import Parameter, getdoc, signature
from typing import Annotated, Any

import typer

from annotate.api.items import ACTIONS, Action, Items
from annotate.cli.common.options import (
    DEFAULT_DB,
    Db,
    Json,
    Reason,
    StudyArgument,
    print_result,
    study_at,
)
from annotate.errors import UserError
from annotate.options import as_flag

app = typer.Typer(help=__doc__, no_args_is_help=True, rich_markup_mode=None)

Keys = Annotated[list[str], typer.Argument(metavar="ITEM...", help="The items' keys.")]


def _flag(method: str, keyword: str, *names: str) -> Any:
    """Make an option whose help is the keyword's entry in the method's docstring."""
    docstring = getdoc(getattr(Items, method)) or ""
    entry = re.search(rf"^    {keyword}: (.*(?:\n {{8}}.*)*)", docstring, re.MULTILINE)
    return typer.Option(*names, help=entry and " ".join(entry[1].split()))


def _add_command(action: Action) -> None:
    """Add a command that has a flag for each keyword of the action's method."""

    def command(
        *, study: StudyArgument, keys: Keys, as_json: Json = False, db: Db = DEFAULT_DB, **rest: Any
    ) -> None:
        print_result(getattr(study_at(db, study), action.name)(keys, **rest), as_json)

    flags = [
        each.replace(annotation=Annotated[each.annotation, flag])
        for name, each in signature(getattr(Items, action.name)).parameters.items()
        if each.kind is Parameter.KEYWORD_ONLY
        for flag in [_flag(action.name, name, as_flag(name, None))]
    ]
    study, keys, as_json, db, _ = signature(command).parameters.values()
    shown = [study, keys, *flags, as_json, db]
    command.__signature__ = signature(command).replace(parameters=shown)  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in shown}
    app.command(action.name, help=action.meaning)(command)


@app.command()
def edit(
    study: StudyArgument,
    key: Annotated[str, typer.Argument(metavar="ITEM", help="The item's key.")],
    texts: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[PLACE=TEXT]...",
            help="A place is a field, or a part or message of one: prompts.benign, messages.2.",
        ),
    ] = None,
    keep_ratings: Annotated[bool | None, _flag("edit", "keep_ratings")] = None,
    revision: Annotated[int | None, _flag("edit", "revision")] = None,
    reason: Reason = "",
    as_json: Json = False,
    db: Db = DEFAULT_DB,
) -> None:
    """Correct an item's text. For many items, use `import --update`."""
    changes: dict[str, str] = {}
    for given in texts or []:
        place, sign, text = given.partition("=")
        if not sign:
            raise UserError(f"Write {given[:40]!r} as PLACE=TEXT, such as 'response=Yes.'.")
        if changes.setdefault(place, text) != text:
            raise UserError(f"{place!r} is given twice. Give each place one text.")
    edited = study_at(db, study).edit(
        key, changes, keep_ratings=keep_ratings, revision=revision, reason=reason
    )
    print_result(edited, as_json)


for _action in ACTIONS:
    _add_command(_action)
