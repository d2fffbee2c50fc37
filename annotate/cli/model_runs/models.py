"""Commands that save, list and test models."""

from typing import Annotated, Unpack

import typer

from annotate.api.models import AddressOptions, ModelOptions
from annotate.cli.common import run_options as run
from annotate.cli.common.declared import with_options
from annotate.cli.common.options import DEFAULT_DB, Db, Json, print_result, workspace_at

app = typer.Typer(help="List, save and test the models that runs may use.")
Name = Annotated[str, typer.Argument(metavar="NAME", help="What the model is saved as.")]
Price = Annotated[float | None, typer.Option(metavar="USD", help="For a million tokens.")]


@app.callback(invoke_without_command=True)
def models(context: typer.Context, as_json: Json = False, db: Db = DEFAULT_DB) -> None:
    if context.invoked_subcommand:
        return
    saved = workspace_at(db).models()
    print_result(saved, as_json)


@app.command()
@with_options
def add(
    name: Name,
    model: Annotated[str | None, typer.Option(help="The default is NAME.")] = None,
    input_price: Price = None,
    output_price: Price = None,
    db: Db = DEFAULT_DB,
    **options: Unpack[ModelOptions],
) -> None:
    """Save a model, or replace one, for every researcher to use."""
    saved = workspace_at(db).add_model(
        name, model, input_price=input_price, output_price=output_price, **options
    )
    print(f"Saved {saved.label}. Try it with: annotate models test {saved.label}")


@app.command("test")
@with_options
def check(
    name: Annotated[str, typer.Argument(metavar="MODEL", help="A saved or a LiteLLM model.")],
    db: Db = DEFAULT_DB,
    **options: Unpack[AddressOptions],
) -> None:
    """Make one small call, and say whether the model answered."""
    tested = workspace_at(db).test_model(name, **options)
    run.report(tested)
    if tested.failed:
        raise typer.Exit(1)


@app.command()
def remove(name: Name, db: Db = DEFAULT_DB) -> None:
    """Forget a saved model. What it has judged or written stays."""
    workspace_at(db).remove_model(name)
    print(f"Removed {name}.")
