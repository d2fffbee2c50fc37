"""The command that tells how items came about."""

from typing import Annotated

import typer

from annotate.cli.common.options import DEFAULT_DB, Db, Json, StudyArgument, print_result, study_at
from annotate.suites.traces.methods import Traces


def trace(
    study: StudyArgument,
    item: Annotated[str | None, typer.Argument(help="An item's key. Default: all.")] = None,
    as_json: Json = False,
    db: Db = DEFAULT_DB,
) -> None:
    """Print generation's verdicts on each set, or ClarifyAgent's state at each turn."""
    traced = Traces(study_at(db, study).context).trace(item)
    print_result(traced, as_json)
