"""The commands that stress a judge, and that tune one."""

from pathlib import Path
from shlex import quote
from typing import Annotated, Unpack

import typer

from annotate.api.improving import ImproveOptions
from annotate.api.results import Result
from annotate.api.stressing import StressOptions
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
from annotate.cli.common.outputs import OutputOptions, Outputs
from annotate.cli.common.printing import print_blocks
from annotate.errors import UserError

JudgeName = Annotated[
    str, typer.Option("--judge", metavar="NAME", help="One of the study's judges.")
]


@with_options
def stress(
    study: StudyArgument,
    judge: JudgeName,
    output: OutputOptions,
    db: Db = DEFAULT_DB,
    **options: Unpack[StressOptions],
) -> None:
    """Ask a judge again under fixed changes that keep the meaning, and show what sways it."""
    outputs, dry_run = Outputs(study, output), options.get("dry_run", False)
    if dry_run and not outputs.only_prints:
        raise UserError(
            "--dry-run only prints an estimate, so there is no report to write or list."
        )
    stressed = study_at(db, study).stress(judge, **options)
    if dry_run:
        run.report(stressed, outputs.as_json)
        return
    tell(str(stressed))
    outputs.deliver_result(stressed.result)


@with_options
def improve(
    study: StudyArgument,
    judge: JudgeName,
    save: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the tuned judge as a judge file.")
    ] = None,
    as_json: Json = False,
    db: Db = DEFAULT_DB,
    **options: Unpack[ImproveOptions],
) -> None:
    """Tune a judge's instructions on the dev split, and keep the best as a new judge."""
    dry_run = options.get("dry_run", False)
    opened = study_at(db, study)
    improved = opened.improve(judge, **options)
    result = None if dry_run else improved.result
    if as_json:
        print_json(result or {"judge": None, **improved.summary(), "message": str(improved)})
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
    run.print_changes(found.changes)
