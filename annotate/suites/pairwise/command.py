"""The command that builds a study of pairs."""

from typing import Annotated

import typer

from annotate.cli.common.options import DEFAULT_DB, Db, Json, StudyArgument, print_result, study_at
from annotate.suites.pairwise.methods import Pairs


def pairs(
    study: StudyArgument,
    new: Annotated[str, typer.Argument(help="The study of pairs, new or not.")],
    model: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A model to include. Repeatable. The default is all."),
    ] = None,
    baseline: Annotated[
        str | None, typer.Option(metavar="NAME", help="Pair the other models with this one only.")
    ] = None,
    limit: Annotated[int | None, typer.Option(help="Take this many pairs, at random.")] = None,
    task: Annotated[
        str | None, typer.Option(metavar="FILE", help="A task of your own, with a pair question.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what it would add.")] = False,
    as_json: Json = False,
    db: Db = DEFAULT_DB,
) -> None:
    """Pair different models' responses to the same prompt, to ask which is better."""
    made = Pairs(study_at(db, study).context).pairs(
        new, model=model, baseline=baseline, limit=limit, task=task, dry_run=dry_run
    )
    print_result(made, as_json)
