"""Plan and draw the items that people label."""

from typing import Annotated

import typer

from annotate.cli.common.options import (
    DEFAULT_DB,
    Db,
    Json,
    StudyArgument,
    print_json,
    study_at,
    tell,
)
from annotate.cli.common.printing import print_blocks
from annotate.cli.common.run_options import tell_new_models
from annotate.cli.common.views import Where, conditions
from annotate.errors import UserError
from annotate.options import refuse


def sample(
    study: StudyArgument,
    size: Annotated[
        int | None, typer.Option("--size", "-n", help="Add about this many items to the sample.")
    ] = None,
    width: Annotated[
        float | None,
        typer.Option(help="Draw nothing; say how many more labels this interval width needs."),
    ] = None,
    judge: Annotated[
        str | None, typer.Option(help="Stratify the draw by this judge's label, or plan with it.")
    ] = None,
    unsure: Annotated[
        bool, typer.Option("--unsure", help="Draw more where the judge's probabilities are unsure.")
    ] = False,
    question: Annotated[
        str | None, typer.Option(help="The question to go by. The default is the first.")
    ] = None,
    by: Annotated[
        str | None, typer.Option(help="Plan for each group of this column, not for each model.")
    ] = None,
    where: Where = None,
    seed: Annotated[int, typer.Option(help="The same seed gives the same draw.")] = 0,
    undo: Annotated[
        bool, typer.Option("--undo", help="Take back the latest draw, if it has no labels yet.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the draw only.")] = False,
    as_json: Json = False,
    db: Db = DEFAULT_DB,
) -> None:
    """Draw the items for people, in whole clusters, or plan how many are needed."""
    if not undo and (size is None) == (width is None):
        raise UserError(
            "Give either --size to draw that many items, or --width (such as 0.1 for ±5 points) "
            "to see how many are needed."
        )
    opened = study_at(db, study)
    if undo:
        refuse("--undo", size=size is not None, width=width is not None, judge=judge, unsure=unsure)
        refuse("--undo", question=question, by=by, where=where, seed=seed)
        result = opened.undo_sample(dry_run=dry_run)
    elif width is not None:
        refuse("a plan, which --width asks for", seed=seed, unsure=unsure, where=where)
        result = opened.plan_sample(width, judge=judge, question=question, by=by)
    else:
        refuse("a draw, which --size asks for", by=by)
        result = opened.sample(
            size or 0,
            judge=judge,
            question=question,
            seed=seed,
            unsure=unsure,
            where=conditions(where),
            dry_run=dry_run,
        )
    if as_json:
        print_json(result)
    else:
        print_blocks(result.report.chapters[0].sections[0].blocks)
    if size is not None:
        tell("Nothing was changed." if dry_run else "People now get only the sampled items.")
        if where and not dry_run:
            tell_new_models(opened)
