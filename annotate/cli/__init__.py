"""The `annotate` command. Only the module of the command that is run is imported."""

import ast
import atexit
import codecs
import gc
import io
import os
import sys
import textwrap
from collections.abc import Collection
from contextlib import suppress
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated

import typer

from annotate.errors import UserError
from annotate.options import as_flag, spelled
from annotate.registry import benchmarks

ABOUT = "Validate LLM safety and clarification benchmarks with people, and audit LLM judges."
STAGES = {
    "Start": {"demo": "serve:demo", "serve": "serve:serve", "status": "studies:status"},
    "Get items": {
        "import": "files:import_file",
        "items": "items:app",
    },
    "Have people label them": {
        "configure": "studies:configure",
        "sample": "sample:sample",
        "practice": "practice:practice",
        "invite": "people:invite",
        "crowd": "crowd:crowd",
        "people": "people:people",
        "payment": "crowd:payment",
    },
    "Run models and judges": {
        "models": "model_runs.models:app",
        "judge": "model_runs.judge:judge",
        "stress": "model_runs.judge_work:stress",
        "improve": "model_runs.judge_work:improve",
        "runs": "model_runs.runs:app",
        "worker": "model_runs.runs:worker",
    },
    "Check the labels": {
        "agreement": "analysis:agreement",
        "review": "review:review",
        "remark": "review:remark",
        "gold": "review:gold",
        "example": "review:example",
        "round": "rounds:new_round",
        "rounds": "rounds:rounds",
    },
    "Report": {
        "audit": "analysis:audit",
        "certify": "certifying:certify",
        "metrics": "metrics:metrics",
        "compare": "metrics:compare",
        "export": "files:export",
        "reproduce": "files:reproduce",
    },
    "Look after the data": {
        "study": "lifecycle:app",
        "revoke": "people:revoke",
        "erase": "people:erase",
        "owner": "people:owner",
        "backup": "upkeep:backup",
        "restore": "upkeep:restore",
        "doctor": "upkeep:doctor",
    },
}
"""The package's own commands, by the stage of a study. Each is a function or a Typer app."""


def stages() -> dict[str, dict[str, str]]:
    """List each command's place, as `module:name`, by stage. Benchmarks' commands are included."""
    listed = {
        stage: {name: f"{__name__}.{place}" for name, place in commands.items()}
        for stage, commands in STAGES.items()
    }
    for benchmark in benchmarks():
        for command in benchmark.commands:
            if any(command.name in commands for commands in STAGES.values()):
                raise ValueError(
                    f"There is a command {command.name!r} already. "
                    f"Choose another name for that of the benchmark {benchmark.name!r}."
                )
            listed.setdefault(command.stage, {})[command.name] = command.place
    return listed


def build_app(only: Collection[str] | None = None) -> typer.Typer:
    """Make the Typer app, with these commands or by default with all."""
    app = typer.Typer(
        name="annotate",
        help=ABOUT,
        add_completion=False,
        # A traceback's local variables could hold a key.
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(_general_options)
    for name, place in (pair for commands in stages().values() for pair in commands.items()):
        if only is None or name in only:
            found = resolve_name(place)
            if isinstance(found, typer.Typer):
                app.add_typer(found, name=name)
            else:
                app.command(name)(found)
    return app


def overview() -> str:
    """Write the text of `annotate --help`."""
    lines = ["Usage: annotate [--version] COMMAND [ARGS]...", "", textwrap.fill(ABOUT, 80)]
    for stage, commands in stages().items():
        lines += ["", f"{stage}:"]
        lines += [
            textwrap.fill(
                _summary(place), 80, initial_indent=f"  {name:12}", subsequent_indent=" " * 14
            )
            for name, place in commands.items()
        ]
    return "\n".join([*lines, "", "`annotate COMMAND --help` lists a command's options."])


def _summary(place: str) -> str:
    """Read the first paragraph of a command's docstring, or its module's, without importing it."""
    module, _, name = place.partition(":")
    spec = find_spec(module)
    tree = ast.parse(Path((spec and spec.origin) or "").read_text(encoding="utf-8"))
    functions = (node for node in tree.body if isinstance(node, ast.FunctionDef))
    own = next((node for node in functions if node.name == name), tree)
    return " ".join((ast.get_docstring(own) or "").partition("\n\n")[0].split())


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"intent-annotate {metadata.version('intent-annotate')}")
        raise typer.Exit


def _general_options(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    context.with_resource(spelled(as_flag))


def _collect_seldom() -> None:
    """Collect garbage seldom. During imports it finds little, and takes a fifth of the time."""

    def after_imports(*_: object) -> None:
        gc.callbacks.remove(after_imports)
        gc.set_threshold(50_000)

    gc.set_threshold(700_000)
    gc.callbacks.append(after_imports)
    atexit.register(gc.freeze)  # The last collection would take as long, and free nothing of use.


def _print_any_text() -> None:
    """Let the output take any character, even under an ASCII locale or a Windows code page."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            is_ascii = codecs.lookup(stream.encoding).name == "ascii"
            stream.reconfigure(encoding="utf-8" if is_ascii else None, errors="backslashreplace")


def main() -> None:
    # Our matrices are small: more threads only spin, which nearly doubles an audit's CPU time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    _print_any_text()
    _collect_seldom()
    first = next(iter(sys.argv[1:]), None)
    if first in (None, "--help"):
        with suppress(BrokenPipeError):
            typer.echo(overview(), err=first is None)
        sys.exit(0 if first else 2)
    known = first == "--version" or any(first in commands for commands in stages().values())
    try:
        build_app({first} if first and known else None)()
    except UserError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
