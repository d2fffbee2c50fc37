"""The command that has a model answer a study's questions."""

from pathlib import Path
from typing import Annotated, Literal, Unpack

import typer

from annotate.api.judges import JudgeRun
from annotate.api.models import RunOptions
from annotate.api.text import printable
from annotate.api.tuning import Scores
from annotate.cli.common import run_options as run
from annotate.cli.common.declared import with_options
from annotate.cli.common.options import DEFAULT_DB, Db, StudyArgument, study_at, tell
from annotate.cli.common.printing import print_table
from annotate.errors import UserError

CHANGES_SHOWN = 30


@with_options
def judge(
    study: StudyArgument,
    model: Annotated[
        str | None,
        typer.Option(
            help="`learned`, `baseline`, a saved model, any LiteLLM model, or local/NAME."
        ),
    ] = None,
    prompt: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Instructions, or a template with {placeholders}."),
    ] = None,
    split: Annotated[
        Literal["all", "dev", "test"],
        typer.Option(help="Tune on dev. Test is scored only here, and each look is counted."),
    ] = "all",
    limit: Annotated[int | None, typer.Option(min=1, help="Only the first N items.")] = None,
    retry_failed: Annotated[
        bool, typer.Option("--retry-failed", help="Ask again where the answer was invalid.")
    ] = False,
    show_prompt: Annotated[
        bool, typer.Option("--show-prompt", help="Print one item's prompt, and call nothing.")
    ] = False,
    db: Db = DEFAULT_DB,
    file: Annotated[
        str | None, typer.Option(metavar="JUDGE.yaml", help="A judge file, or `llama-guard`.")
    ] = None,
    judge: Annotated[
        str | None, typer.Option(metavar="NAME", help="One of the study's judges, as it was run.")
    ] = None,
    question: Annotated[
        str | None, typer.Option(help="What a template's reply answers. Default: the first.")
    ] = None,
    examples: Annotated[
        int | None, typer.Option(metavar="N", help="Show N dev items with their gold.")
    ] = None,
    repeats: Annotated[
        int | None, typer.Option(metavar="N", help="Ask N times, and take a vote.")
    ] = None,
    panel: Annotated[
        list[str] | None,
        typer.Option(metavar="JUDGE", help="Combine the study's judges by a vote. Repeatable."),
    ] = None,
    vote: Annotated[
        Literal["majority", "highest", "lowest"] | None, typer.Option(help="A panel's rule.")
    ] = None,
    again: Annotated[
        bool, typer.Option("--again", help="Ask again about the items that it has answered.")
    ] = False,
    keep_going: Annotated[
        bool, typer.Option("--keep-going", help="Go on even if most answers are invalid.")
    ] = False,
    try_it: Annotated[
        bool, typer.Option("--try", help="Ask about one item, and store no answer.")
    ] = False,
    item: Annotated[
        str, typer.Option(help="For --show-prompt and --try.", show_default=False)
    ] = "",
    save: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the judge's file, and call nothing.")
    ] = None,
    **options: Unpack[RunOptions],
) -> None:
    """Have a model answer the same questions as the study's people."""
    dry_run = options.get("dry_run", False)
    if item and not (show_prompt or try_it):
        raise UserError("--item goes with --show-prompt or --try.")
    opened = study_at(db, study)
    judged = opened.judge(
        model,
        file=file,
        judge=judge,
        prompt=prompt,
        question=question,
        examples=examples,
        repeats=repeats,
        panel=panel,
        vote=vote,
        again=again,
        keep_going=keep_going,
        split=split,
        limit=limit,
        retry_failed=retry_failed,
        **options | {"start": False},
    )
    if save:
        judged.save(None if dry_run else save)
        print(f"{'Would save' if dry_run else 'Saved'} {judged.name} as {save}.")
    if show_prompt:
        print(_lines(judged.prompt(item)))
    if try_it:
        tried = judged.try_on(item, dry_run=dry_run)
        print(tried if dry_run else _lines(tried.status.run.message))
    if not (save or show_prompt or try_it):
        _report(judged.go(dry_run=dry_run), dry_run)


def _report(judged: JudgeRun, dry_run: bool) -> None:
    run.report(judged)
    if dry_run:
        return
    if report := judged.mostly_invalid:
        raise UserError(_lines(report))
    study = judged.study
    own = next((each for each in study.judges()["judges"] if each["name"] == judged.name), None)
    if own and own["failed"]:
        counts = f"{own['failed']:,} of {own['items']:,} items"
        tell(f"Invalid answers: {counts}. --retry-failed asks again.")
    if judged.scores:
        _print_scores(judged.scores)
    else:
        tell(f"Next: `annotate agreement {study.name}` sets its scores beside the people's.")


def _lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))


def _print_scores(scores: Scores) -> None:
    print_table(scores.table)
    if scores["split"] == "test":
        print(f"Looks at test in this study, this one included: {scores['looks']}.")
    if (changes := scores.changes) is None:
        return
    fixed = int((changes["change"] == "fixed").sum())
    print(
        f"Against {scores['against']}, it fixed {fixed} answers and broke {len(changes) - fixed}."
    )
    for row in changes.sort_values("change", kind="stable").head(CHANGES_SHOWN).itertuples():
        print(printable(f"  {row.change}  {row.item}, {row.description}"))
    if len(changes) > CHANGES_SHOWN:
        print("  The Judges page lists the rest.")
