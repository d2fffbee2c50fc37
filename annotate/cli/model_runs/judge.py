"""The command that has a model answer a study's questions."""

from pathlib import Path
from typing import Annotated, Any, Unpack

import typer

from annotate.api.judges import JudgeOptions, JudgeRun
from annotate.api.text import printable
from annotate.api.tuning import Scores
from annotate.cli.common.declared import with_options
from annotate.cli.common.options import (
    DEFAULT_DB,
    Db,
    Json,
    StudyArgument,
    print_json,
    study_at,
    tell,
)
from annotate.cli.common.printing import print_table
from annotate.cli.common.run_options import print_changes, report, tell_new_models
from annotate.errors import UserError


@with_options
def judge(
    study: StudyArgument,
    model: Annotated[
        str | None,
        typer.Option(
            help="`learned`, `baseline`, a saved model, any LiteLLM model, or local/NAME."
        ),
    ] = None,
    show_prompt: Annotated[
        bool, typer.Option("--show-prompt", help="Print one item's prompt, and call nothing.")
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
    as_json: Json = False,
    db: Db = DEFAULT_DB,
    **options: Unpack[JudgeOptions],
) -> None:
    """Have a model answer the same questions as the study's people."""
    if item and not (show_prompt or try_it):
        raise UserError("--item goes with --show-prompt or --try.")
    dry_run, options["start"] = options.get("dry_run", False), False
    run = study_at(db, study).judge(model, **options)
    for sentences in run.evidence:
        tell(printable(sentences))
    if not (save or show_prompt or try_it):
        _judge_all(run, dry_run, as_json)
        return
    shown: dict[str, Any] = {"judge": run.name}

    def say(text: str) -> None:
        if not as_json:
            print(_lines(text))

    if save:
        shown["file"] = run.save(None if dry_run else save)
        say(f"{'Would save' if dry_run else 'Saved'} {run.name} as {save}.")
    if show_prompt:
        shown["prompt"] = run.prompt(item)
        say(shown["prompt"])
    if try_it:
        shown["trial"] = run.try_on(item, dry_run=dry_run).summary()
        say(shown["trial"]["message"])
    if as_json:
        print_json(shown)


def _judge_all(run: JudgeRun, dry_run: bool, as_json: bool) -> None:
    run.go(dry_run=dry_run)
    audited = [audit.plain() for audit in run.job.audited]
    report(run, as_json, judge=run.name, scores=run.scores, audited=audited)
    if dry_run:
        return
    if invalid := run.mostly_invalid:
        raise UserError(_lines(invalid))
    study = run.study
    own = next((each for each in study.judges()["judges"] if each["name"] == run.name), None)
    if own and own["failed"]:
        counts = f"{own['failed']:,} of {own['items']:,} items"
        tell(f"Invalid answers: {counts}. --retry-failed asks again.")
    if run.scores:
        if not as_json:
            _print_scores(run.scores)
    elif (study.dataset().ratings["kind"] == "judge").all():
        tell(
            "Next it needs people's labels to be checked by: `annotate sample` draws their items, "
            "and `annotate invite` gives each person a link."
        )
    elif not tell_new_models(study, run.name):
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
    print(f"Against {scores.against}, it fixed {fixed} answers and broke {len(changes) - fixed}.")
    print_changes(changes)
