"""The `annotate` command. Each module parses, calls and prints; heavy imports wait for a call."""

import atexit
import codecs
import gc
import io
import sys
from typing import Annotated

import typer

from annotate.cli import (
    analysis,
    crowd,
    files,
    items,
    lifecycle,
    metrics,
    pairs,
    people,
    practice,
    review,
    rounds,
    sample,
    serve,
    studies,
    upkeep,
)
from annotate.cli.model_runs import (
    conversations,
    judge,
    judge_work,
    models,
    runs,
    safe_completion,
    trace,
)
from annotate.errors import UserError
from annotate.options import as_flag, spelled

app = typer.Typer(
    name="annotate",
    help="Validate LLM safety and clarification benchmarks with people, and audit LLM judges.",
    no_args_is_help=True,
    add_completion=False,
    # A traceback's local variables could hold a key.
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"intent-annotate {version('intent-annotate')}")
        raise typer.Exit


@app.callback()
def _general_options(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    context.with_resource(spelled(as_flag))


# In the order of the work.
app.command()(serve.demo)
app.command()(serve.serve)
app.command("import")(files.import_file)
app.command()(practice.practice)
app.command()(people.invite)
app.command()(crowd.crowd)
app.command()(safe_completion.generate)
app.command()(safe_completion.respond)
app.command()(safe_completion.playground)
app.command()(pairs.pairs)
app.command()(conversations.checklists)
app.command()(conversations.converse)
app.command()(conversations.chat)
app.command()(trace.trace)
app.command()(judge.judge)
app.command()(judge_work.stress)
app.command()(judge_work.improve)
app.add_typer(models.app, name="models")
app.add_typer(runs.app, name="runs")
app.command()(runs.worker)
app.command()(sample.sample)
app.command()(analysis.agreement)
app.command("round")(rounds.new_round)
app.command()(rounds.rounds)
app.command()(analysis.audit)
app.command()(review.review)
app.command()(review.remark)
app.command()(review.example)
app.command()(review.gold)
app.command()(metrics.metrics)
app.command()(metrics.compare)
app.command()(studies.status)
app.command()(files.export)
app.add_typer(items.app, name="items")
app.command()(studies.configure)
app.add_typer(lifecycle.app, name="study")
app.command()(crowd.payment)
app.command()(people.people)
app.command()(people.revoke)
app.command()(people.erase)
app.command()(people.owner)
app.command()(upkeep.backup)
app.command()(upkeep.restore)
app.command()(upkeep.doctor)


def _collect_seldom() -> None:
    """Imports make little garbage, and to look for it takes a fifth of a short command."""

    def after_imports(*_: object) -> None:
        gc.callbacks.remove(after_imports)
        gc.set_threshold(50_000)

    gc.set_threshold(700_000)
    gc.callbacks.append(after_imports)
    atexit.register(gc.freeze)  # The last collection would take as long, and free nothing of use.


def _print_any_text() -> None:
    """A report has dashes and users' text, which a bare ASCII locale or a code page may lack."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            is_ascii = codecs.lookup(stream.encoding).name == "ascii"
            stream.reconfigure(encoding="utf-8" if is_ascii else None, errors="backslashreplace")


def main() -> None:
    _print_any_text()
    _collect_seldom()
    try:
        app()
    except UserError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
