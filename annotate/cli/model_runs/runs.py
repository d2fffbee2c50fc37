"""List, inspect, cancel and resume runs of model calls."""

from typing import Annotated, Unpack

import typer

from annotate.api.runs import LimitOptions, WorkerProcess
from annotate.cli.common import run_options as run
from annotate.cli.common.declared import with_options
from annotate.cli.common.options import DEFAULT_DB, Db, Json, print_result, workspace_at

app = typer.Typer(help=__doc__)
RunId = Annotated[int, typer.Argument(metavar="RUN", help="The run's number.")]


def worker(
    child_for: Annotated[str, typer.Option(hidden=True)] = "",
    db: Db = DEFAULT_DB,
) -> None:
    """Make the model calls of every run in a database, beside any other workers."""
    WorkerProcess(workspace_at(db).context).work(child_for)


@app.callback(invoke_without_command=True)
def runs(
    context: typer.Context,
    study: Annotated[str | None, typer.Option(help="One study's runs.")] = None,
    as_json: Json = False,
    db: Db = DEFAULT_DB,
) -> None:
    if run.defers_to_subcommand(context):
        return
    listed = workspace_at(db).runs(study)
    print_result(listed, as_json)


@app.command()
def show(run_id: RunId, as_json: Json = False, db: Db = DEFAULT_DB) -> None:
    """Show a run, and why each of its failures failed."""
    shown = workspace_at(db).run(run_id).show()
    print_result(shown, as_json)


@app.command()
def cancel(run_id: RunId, as_json: Json = False, db: Db = DEFAULT_DB) -> None:
    """Stop a run. What it has done is kept, and it can be resumed."""
    cancelled = workspace_at(db).run(run_id).cancel()
    print_result(cancelled.summary() if as_json else cancelled.line, as_json)


@app.command()
@with_options
def resume(
    run_id: RunId,
    as_json: Json = False,
    db: Db = DEFAULT_DB,
    **options: Unpack[LimitOptions],
) -> None:
    """Go on with a run that was stopped or killed. It keeps any limit that is not given."""
    run.report(workspace_at(db).run(run_id).resume(**options), as_json)
