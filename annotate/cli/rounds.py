"""Commands that start a study's next round, and compare its rounds."""

from typing import Annotated, Literal

import typer

from annotate.cli.common.declared import with_options
from annotate.cli.common.options import (
    DEFAULT_DB,
    BaseUrl,
    Db,
    Json,
    Reason,
    StudyArgument,
    print_result,
    study_at,
)
from annotate.cli.common.outputs import OutputOptions, Outputs
from annotate.cli.common.printing import print_report
from annotate.cli.common.views import Relabel, merges
from annotate.options import refuse


def new_round(
    study: StudyArgument,
    new: Annotated[str, typer.Argument(help="The name of the new round's study.")],
    task: Annotated[str | None, typer.Option(metavar="FILE", help="The changed task.")] = None,
    relabel: Annotated[
        list[str] | None,
        typer.Option(
            metavar="OLD=NEW",
            help="What a label becomes, or QUESTION:OLD=NEW. Without --task, the options are "
            "merged too. Repeatable.",
        ),
    ] = None,
    items: Annotated[
        Literal["same", "disputed", "fresh"],
        typer.Option(help="All, those on which people differed, or those that nobody labelled."),
    ] = "same",
    limit: Annotated[
        int | None, typer.Option(help="Take this many disputed or fresh items, at random.")
    ] = None,
    keep_ratings: Annotated[
        bool, typer.Option("--keep-ratings", help="People are asked only what is new.")
    ] = False,
    ask_again: Annotated[
        list[str] | None,
        typer.Option(metavar="QUESTION", help="Keep no rating of this question. Repeatable."),
    ] = None,
    reason: Reason = "",
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what it would do, and what merging would.")
    ] = False,
    base_url: BaseUrl = None,
    as_json: Json = False,
    db: Db = DEFAULT_DB,
) -> None:
    """Start a new round: a study with the same people and settings, under a changed task."""
    opened = study_at(db, study)
    made = opened.round(
        new,
        task=task,
        relabel=merges(relabel),
        items=items,
        limit=limit,
        keep_ratings=keep_ratings,
        ask_again=ask_again,
        reason=reason,
        dry_run=dry_run,
        base_url=base_url,
    )
    tried = opened.merges(merges(relabel)) if dry_run and relabel else None
    made.update(tried or {})
    print_result(made, as_json)
    if tried is not None and not as_json:
        print_report(tried.report, full=True)


@with_options
def rounds(
    study: StudyArgument,
    output: OutputOptions,
    likely: Annotated[
        bool,
        typer.Option("--merges", help="Instead, what merging the most confused labels would do."),
    ] = False,
    relabel: Relabel = None,
    question: Annotated[
        list[str] | None, typer.Option(help="Try merges only in this question. Repeatable.")
    ] = None,
    db: Db = DEFAULT_DB,
) -> None:
    """Show alpha by round, with its change; or, with --relabel, what a merge would do to it."""
    outputs, opened = Outputs(study, output), study_at(db, study)
    if likely or relabel:
        outputs.deliver_result(opened.merges(merges(relabel), question=question))
    else:
        refuse("alpha by round", question=question)
        outputs.deliver_result(opened.rounds())
