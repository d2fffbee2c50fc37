"""The command for a recovery study's checklists."""

from pathlib import Path
from typing import Annotated

import typer

from annotate.cli.common.options import StudyArgument, tell
from annotate.cli.common.run_options import report
from annotate.cli.common.run_settings import (
    RunFlags,
    with_settings,
)
from annotate.options import refuse
from annotate.suites.recovery.methods import Checklists


@with_settings
def checklists(
    settings: RunFlags,
    study: StudyArgument,
    model: Annotated[
        str | None, typer.Option(help="Draft the missing checklists with this model.")
    ] = None,
    load: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Store the checklists of an edited file.")
    ] = None,
) -> None:
    """Draft a recovery study's checklists, print them as YAML to edit, or load the edits."""
    opened = Checklists(settings.workspace.study(study).context)
    if load:
        refuse("--load", model=model, dry_run=settings.dry_run)
        print(f"Checklists changed: {opened.set_checklists(str(load)):,}.")
    elif not model:
        print(opened.checklists(), end="")
    else:
        report(drafted := opened.draft_checklists(model, **settings.options))
        if drafted.id:
            tell(f"Next: `annotate checklists {study} > FILE`, edit it, and give it to --load.")
