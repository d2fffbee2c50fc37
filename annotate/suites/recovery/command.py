"""The command for a recovery study's checklists."""

from pathlib import Path
from typing import Annotated, Unpack

import typer

from annotate.api import Summary
from annotate.api.models import RunOptions
from annotate.cli.common.declared import with_options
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
from annotate.cli.common.run_options import report
from annotate.options import refuse
from annotate.suites.recovery.methods import Checklists


@with_options
def checklists(
    study: StudyArgument,
    model: Annotated[
        str | None, typer.Option(help="Draft the missing checklists with this model.")
    ] = None,
    load: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Store the checklists of an edited file.")
    ] = None,
    as_json: Json = False,
    db: Db = DEFAULT_DB,
    **options: Unpack[RunOptions],
) -> None:
    """Draft a recovery study's checklists, print them as YAML to edit, or load the edits."""
    opened = Checklists(study_at(db, study).context)
    given = dict.fromkeys(options, True)
    if load:
        refuse("--load", model=model, **given)
        changed = opened.set_checklists(str(load))
        print_result(Summary({"changed": changed}, f"Checklists changed: {changed:,}."), as_json)
    elif model:
        report(drafted := opened.draft_checklists(model, **options), as_json)
        if drafted.id:
            tell(f"Next: `annotate checklists {study} > FILE`, edit it, and give it to --load.")
    else:
        refuse("printing checklists, without --model", **given)
        if as_json:
            print_json(opened.checklists())
        else:
            print(opened.checklists(), end="")
