"""What every command that calls models shares."""

from typing import Annotated

import typer

from annotate.api import Run
from annotate.cli.common.options import print_result, tell

ModelName = Annotated[
    str,
    typer.Option("--model", help="A saved model, any LiteLLM model, or local/NAME."),
]


def report(run: Run, as_json: bool = False) -> None:
    """Print a run's estimate or its outcome."""
    print_result(run.summary() if as_json else run, as_json)
    if run.failed and run.job.listed:
        tell(f"`annotate runs show {run.id}` lists the failures.")
