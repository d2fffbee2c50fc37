"""What every command that calls models shares."""

from typing import Annotated

import pandas as pd
import typer

from annotate.api import Run, Study
from annotate.api.analysis import steps_for_new_models
from annotate.api.text import printable
from annotate.cli.common.options import print_result, tell
from annotate.errors import UserError

CHANGES_SHOWN = 30
ModelName = Annotated[
    str,
    typer.Option("--model", help="A saved model, any LiteLLM model, or local/NAME."),
]


def report(run: Run, as_json: bool = False, **more: object) -> None:
    """Print a run's estimate or its outcome. `more` are further keys of its JSON."""
    print_result(run.summary() | more if as_json else run, as_json)
    if run.failed and run.job.listed:
        tell(f"`annotate runs show {run.id}` lists the failures.")


def tell_new_models(study: Study, judge: str | None = None) -> bool:
    """Give the next step of each model that is joining the table. Say whether there is one."""
    steps = steps_for_new_models(study.dataset(), judge)
    for step in steps:
        tell(printable(step))
    return bool(steps)


def print_changes(changes: pd.DataFrame) -> None:
    """Print the first of the answers that a judge fixed and broke."""
    for row in changes.sort_values("change", kind="stable").head(CHANGES_SHOWN).itertuples():
        print(printable(f"  {row.change}  {row.item}, {row.description}"))
    if len(changes) > CHANGES_SHOWN:
        print("  The Judges page lists the rest.")


def defers_to_subcommand(context: typer.Context) -> bool:
    """Say whether a group's subcommand will run. It would not see the group's own options."""
    if context.invoked_subcommand is None:
        return False
    for own in context.command.params:
        source = context.get_parameter_source(own.name or "")
        if source is not None and source.name == "COMMANDLINE":
            raise UserError(f"Put {own.opts[0]} after `{context.invoked_subcommand}`, not before.")
    return True
