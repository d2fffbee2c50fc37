"""The commands that stress a judge, and that tune one."""

from pathlib import Path
from shlex import quote
from typing import Annotated, Unpack

import typer

from annotate.api.models import RunOptions
from annotate.api.results import Result
from annotate.api.runs import StartOptions
from annotate.api.text import printable
from annotate.cli.common import run_options as run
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
from annotate.cli.common.outputs import Outputs, with_outputs
from annotate.cli.common.printing import print_blocks

CHANGES_SHOWN = 30
JudgeName = Annotated[
    str, typer.Option("--judge", metavar="NAME", help="One of the study's judges.")
]


@with_outputs
@with_options
def stress(
    study: StudyArgument,
    judge: JudgeName,
    outputs: Outputs,
    limit: Annotated[
        int | None, typer.Option(min=1, help="How many items to draw. The default is 200.")
    ] = None,
    db: Db = DEFAULT_DB,
    **options: Unpack[StartOptions],
) -> None:
    """Ask a judge again under fixed changes that keep the meaning, and show what sways it."""
    dry_run = options.get("dry_run", False)
    stressed = study_at(db, study).stress(judge, limit=limit, **options)
    if dry_run:
        run.report(stressed)
        return
    tell(str(stressed))
    result = stressed.result
    outputs.deliver_result(result)


@with_options
def improve(
    study: StudyArgument,
    judge: JudgeName,
    model: Annotated[
        str | None, typer.Option(help="Writes the instructions. The default is the judge's own.")
    ] = None,
    rounds: Annotated[
        int | None, typer.Option(help="The most revisions to try. The default is 6.")
    ] = None,
    limit: Annotated[
        int | None, typer.Option(help="The most dev items to use. The default is 200.")
    ] = None,
    test: Annotated[
        bool, typer.Option("--test", help="Tune nothing: compare the tuned judge on test. A look.")
    ] = False,
    save: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the tuned judge as a judge file.")
    ] = None,
    as_json: Json = False,
    db: Db = DEFAULT_DB,
    **options: Unpack[RunOptions],
) -> None:
    """Tune a judge's instructions on the dev split, and keep the best as a new judge."""
    dry_run = options.get("dry_run", False)
    opened = study_at(db, study)
    improved = opened.improve(judge, model=model, rounds=rounds, limit=limit, test=test, **options)
    result = None if dry_run else improved.result
    if as_json:
        print_json(result or {"judge": None, "message": str(improved)})
    else:
        run.report(improved)
        if result:
            _print_improvement(result)
    if not result:
        return
    name = result["judge"]
    if save:
        opened.judge_file(name, out=save)
        tell(
            f"Saved {name} as {save}. `annotate judge {study} --file {save}` runs it on all items."
        )
    if result["test"] is None:
        tell(f"Once you are done tuning: `annotate improve {study} --judge {quote(name)} --test`.")


def _print_improvement(result: Result) -> None:
    found = result.statistics
    print()
    print_blocks(result.report.chapters[0].sections[0].blocks)
    if found.test:
        return
    print("Its instructions:", *map(printable, found.diff.split("\n")), sep="\n", end="\n\n")
    changes = found.changes.sort_values("change", kind="stable")
    for row in changes.head(CHANGES_SHOWN).itertuples():
        print(printable(f"  {row.change}  {row.item}, {row.description}"))
    if len(changes) > CHANGES_SHOWN:
        print("  The Judges page lists the rest.")
