"""The command that opens, shows and closes live chat."""

from typing import Annotated

import typer

from annotate.api.text import printable
from annotate.cli.common.options import StudyArgument, tell
from annotate.cli.common.printing import print_table
from annotate.cli.common.run_settings import (
    ModelFlags,
    with_settings,
)
from annotate.options import refuse
from annotate.suites.chat.methods import ChatOpening, LiveChat


@with_settings
def chat(
    settings: ModelFlags,
    study: StudyArgument,
    model: Annotated[
        list[str] | None, typer.Option(help="Open live chat with this model. Repeatable.")
    ] = None,
    source: Annotated[
        str | None,
        typer.Option("--from", metavar="STUDY|FILE", help="Take openers or queries from here."),
    ] = None,
    each: Annotated[int, typer.Option(help="Conversations for each person.")] = 6,
    turns: Annotated[int, typer.Option(help="The most turns in one.")] = 6,
    close: Annotated[bool, typer.Option("--close", help="Close live chat.")] = False,
) -> None:
    """Let annotators chat with hidden models and rate the result, or see how that is going."""
    workspace = settings.workspace
    if model:
        refuse("--model", close=close)
        state = ChatOpening(workspace.context).open_chat(
            study, model, source=source, each=each, turns=turns, **settings.options
        )
    else:
        live = LiveChat(workspace.study(study).context)
        state = live.close_chat() if close else live.chat()
    print(printable(str(state)))
    print_table(state.table)
    if state["trouble"]:
        tell(f"Warning: the latest reply failed. {printable(state['trouble'])}")
