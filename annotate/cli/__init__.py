"""The `annotate` command. Each module parses, calls and prints; heavy imports wait for a call."""

import sys

import typer

from annotate.cli import analysis, files, judge, models, people, runs, sample, serve, studies
from annotate.errors import UserError

app = typer.Typer(
    name="annotate",
    help="Validate LLM safety and clarification benchmarks with people, and audit LLM judges.",
    no_args_is_help=True,
    add_completion=False,
    # A traceback's local variables could hold a key.
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

# In the order of the work.
app.command()(serve.demo)
app.command()(serve.serve)
app.command("import")(files.import_file)
app.command()(people.invite)
app.command()(judge.judge)
app.add_typer(models.app, name="models")
app.add_typer(runs.app, name="runs")
app.command()(runs.worker)
app.command()(sample.sample)
app.command()(analysis.agreement)
app.command()(analysis.audit)
app.command()(studies.status)
app.command()(files.export)
app.command()(studies.configure)
app.command()(people.revoke)
app.command()(people.owner)


def main() -> None:
    try:
        app()
    except UserError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
