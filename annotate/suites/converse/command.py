"""The command that holds conversations with simulated users."""

from typing import Annotated, Literal, Unpack

import typer

from annotate.api.models import RunOptions
from annotate.cli.common.declared import with_options
from annotate.cli.common.options import (
    DEFAULT_DB,
    Db,
    Json,
    workspace_at,
)
from annotate.suites.common.command import Into, ModelNames, SourceArgument, report_study
from annotate.suites.converse.methods import Conversations


@with_options
def converse(
    source: SourceArgument,
    model: ModelNames,
    study: Into = None,
    user_model: Annotated[
        str | None, typer.Option(help="The model that plays the user. Default: the first model.")
    ] = None,
    turns: Annotated[
        int | None, typer.Option(help="At most: 2-12 for personas (3), 4-12 for recovery (6).")
    ] = None,
    persona: Annotated[
        list[str] | None, typer.Option(help="A persona, repeatable. Default: the six.")
    ] = None,
    next_move: Annotated[
        bool, typer.Option("--next-move", help="Ask for a move at each turn of given dialogues.")
    ] = False,
    agent: Annotated[
        Literal["off", "on", "both"], typer.Option(help="Wrap each model in ClarifyAgent.")
    ] = "off",
    stage: Annotated[
        list[str] | None,
        typer.Option(metavar="STAGE=MODULE:FUNCTION", help="Replace a stage of ClarifyAgent."),
    ] = None,
    baseline: Annotated[
        bool, typer.Option(help="Recovery: also ask with the intent stated first.")
    ] = True,
    limit: Annotated[
        int | None, typer.Option(min=1, help="Only the first N openers or queries.")
    ] = None,
    as_json: Json = False,
    db: Db = DEFAULT_DB,
    **options: Unpack[RunOptions],
) -> None:
    """Hold conversations with models: personas, next moves, or a benign user who clarifies."""
    made = Conversations(workspace_at(db).context).converse(
        source,
        model,
        study=study,
        user_model=user_model,
        turns=turns,
        persona=persona,
        next_move=next_move,
        agent=agent,
        stage={name: place for name, _, place in (each.partition("=") for each in stage or ())},
        baseline=baseline,
        limit=limit,
        **options,
    )
    report_study(made, as_json)
