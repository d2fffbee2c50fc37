"""The options of a command that calls several models, gathered into one argument."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import wraps
from typing import Annotated, Any

import typer

from annotate.api import Run, Workspace
from annotate.cli.common import run_options as run
from annotate.cli.common.options import DEFAULT_DB, Db, tell, workspace_at

ApiBase = Annotated[
    str | None, typer.Option(metavar="URL", help="An Ollama, vLLM or llama.cpp server.")
]
KeyEnv = Annotated[
    str | None, typer.Option(metavar="NAME", help="The environment variable that holds the key.")
]
Temperature = Annotated[float | None, typer.Option(help="Left out for models that take none.")]
MaxTokens = Annotated[int | None, typer.Option(help="The longest reply, in tokens.")]
Concurrency = Annotated[int | None, typer.Option(help="Calls at once. The default is 8.")]
PerMinute = Annotated[float | None, typer.Option(help="The most calls to start in a minute.")]
MaxCost = Annotated[float | None, typer.Option(metavar="USD", help="A spending cap.")]
Retries = Annotated[int | None, typer.Option(help="For each call. The default is 5.")]
Timeout = Annotated[float | None, typer.Option(help="Seconds for a call. The default is 180.")]
Fresh = Annotated[
    bool, typer.Option("--fresh", help="Make every call, even one that an earlier run paid for.")
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Print the estimate, and call nothing.")]
SourceArgument = Annotated[str, typer.Argument(metavar="STUDY|FILE", help="What to start from.")]
Models = Annotated[
    list[str],
    typer.Option("--model", help="A saved model, any LiteLLM model, or local/NAME. Repeatable."),
]
Into = Annotated[
    str | None,
    typer.Option("--study", help="The study to add to, or to create. Default: after the source."),
]


@dataclass(frozen=True)
class ModelFlags:
    api_base: ApiBase = None
    key_env: KeyEnv = None
    temperature: Temperature = None
    max_tokens: MaxTokens = None
    db: Db = DEFAULT_DB

    @property
    def workspace(self) -> Workspace:
        return workspace_at(self.db)

    @property
    def options(self) -> Any:
        """As the API's keywords."""
        return {name: value for name, value in vars(self).items() if name != "db"}


@dataclass(frozen=True)
class RunFlags(ModelFlags):
    concurrency: Concurrency = None
    per_minute: PerMinute = None
    max_cost: MaxCost = None
    retries: Retries = None
    timeout: Timeout = None
    fresh: Fresh = False
    dry_run: DryRun = False


def with_settings(command: Callable[..., None]) -> Callable[..., None]:
    """Turn the fields of the command's `settings` argument into options."""
    signature = inspect.signature(command)
    kind = signature.parameters["settings"].annotation
    own = [parameter for name, parameter in signature.parameters.items() if name != "settings"]
    added = [
        inspect.Parameter(
            f.name, inspect.Parameter.KEYWORD_ONLY, default=f.default, annotation=f.type
        )
        for f in fields(kind)
    ]

    @wraps(command)
    def wrapped(**given: Any) -> None:
        settings = kind(**{parameter.name: given.pop(parameter.name) for parameter in added})
        command(settings=settings, **given)

    wrapped.__signature__ = signature.replace(parameters=[*own, *added])  # type: ignore[attr-defined]
    wrapped.__annotations__ = {p.name: p.annotation for p in (*own, *added)}
    return wrapped


def report_study(made: Run) -> None:
    """For a run that makes a study."""
    run.report(made)
    if made.succeeded:
        study = made.job.study
        tell(f"Next: `annotate judge {study}` or `annotate invite NAME --study {study}`.")
