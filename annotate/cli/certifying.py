"""Label every item within a stated error."""

from typing import Annotated

import typer

from annotate.cli.common.options import (
    DEFAULT_DB,
    Db,
    Json,
    StudyArgument,
    print_json,
    print_result,
    study_at,
    tell,
)
from annotate.cli.common.printing import print_blocks
from annotate.options import refuse


def certify(
    study: StudyArgument,
    judge: Annotated[
        list[str] | None,
        typer.Option(help="One of the study's judges, or `learned`. Repeatable, cheapest first."),
    ] = None,
    question: Annotated[
        str | None, typer.Option(help="The default is the first that the judge has answered.")
    ] = None,
    error: Annotated[
        float | None,
        typer.Option(help="The share of labels that may differ from people's. Default: 0.05."),
    ] = None,
    within: Annotated[
        str | None, typer.Option(help="Also bound the error within this label.", metavar="LABEL")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="The same seed gives the same draws.")] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the price of each error, and change nothing.")
    ] = False,
    stop: Annotated[bool, typer.Option("--stop", help="End the certification.")] = False,
    as_json: Json = False,
    db: Db = DEFAULT_DB,
) -> None:
    """Have people label some items and a judge the rest, within a stated error."""
    opened = study_at(db, study)
    if stop:
        refuse("--stop", judge=judge, error=error, within=within, seed=seed, dry_run=dry_run)
        print_result(opened.stop_certifying(question=question), as_json)
        return
    result = opened.certify(
        judge, question=question, error=error, within=within, seed=seed, dry_run=dry_run
    )
    if as_json:
        print_json(result)
    else:
        print_blocks(result.report.chapters[0].sections[0].blocks)
    if dry_run:
        tell("Nothing was changed.")
    elif result["state"] == "certified":
        tell(f"`annotate export {study} --what labels` writes every item's label.")
    else:
        tell("While the app is served it goes on by itself. Otherwise run this again afterwards.")
