"""The command that opens, shows and closes live chat."""

from typing import Annotated, Unpack

import typer

from annotate.api.models import ModelOptions
from annotate.api.text import printable
from annotate.cli.common.declared import with_options
from annotate.cli.common.options import (
    DEFAULT_DB,
    Db,
    Json,
    StudyArgument,
    print_json,
    study_at,
    tell,
    workspace_at,
)
from annotate.cli.common.printing import print_table
from annotate.options import refuse
from annotate.suites.chat.methods import ChatOpening, LiveChat
from annotate.suites.chat.setup import USUAL_EACH
from annotate.suites.recovery.user import USUAL_TURNS


@with_options
def chat(
    study: StudyArgument,
    model: Annotated[
        list[str] | None, typer.Option(help="Open live chat with this model. Repeatable.")
    ] = None,
    source: Annotated[
        str | None,
        typer.Option("--from", metavar="STUDY|FILE", help="Take openers or queries from here."),
    ] = None,
    each: Annotated[
        int | None,
        typer.Option(help=f"Conversations for each person. The default is {USUAL_EACH}."),
    ] = None,
    turns: Annotated[
        int | None, typer.Option(help=f"The most turns in one. The default is {USUAL_TURNS}.")
    ] = None,
    close: Annotated[bool, typer.Option("--close", help="Close live chat.")] = False,
    as_json: Json = False,
    db: Db = DEFAULT_DB,
    **options: Unpack[ModelOptions],
) -> None:
    """Let annotators chat with hidden models and rate the result, or see how that is going."""
    if model:
        refuse("--model", close=close)
        state = ChatOpening(workspace_at(db).context).open_chat(
            study,
            model,
            source=source,
            each=USUAL_EACH if each is None else each,
            turns=USUAL_TURNS if turns is None else turns,
            **options,
        )
    else:
        settings = {"from": source, "each": each, "turns": turns, **options}
        given = {name: value is not None for name, value in settings.items()}
        refuse("--close" if close else "showing live chat, without --model", **given)
        live = LiveChat(study_at(db, study).context)
        state = live.close_chat() if close else live.chat()
    if as_json:
        print_json(state)
    else:
        print(printable(str(state)))
        print_table(state.table)
    if state["trouble"]:
        tell(f"Warning: the latest reply failed. {printable(state['trouble'])}")
