"""What the commands that make a study from a source share."""

from typing import Annotated

import typer

from annotate.api import Run
from annotate.cli.common.options import tell
from annotate.cli.common.run_options import report, tell_new_models

SourceArgument = Annotated[str, typer.Argument(metavar="STUDY|FILE", help="What to start from.")]
ModelNames = Annotated[
    list[str],
    typer.Option("--model", help="A saved model, any LiteLLM model, or local/NAME. Repeatable."),
]
Into = Annotated[
    str | None,
    typer.Option("--study", help="The study to add to, or to create. Default: after the source."),
]


def report_study(made: Run, as_json: bool) -> None:
    """Print the outcome of a run that makes a study, and what to do with that next."""
    report(made, as_json)
    if made.succeeded and not tell_new_models(made.study):
        study = made.job.study
        tell(f"Next: `annotate judge {study}` or `annotate invite NAME --study {study}`.")
