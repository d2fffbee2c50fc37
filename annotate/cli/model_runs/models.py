"""List, save and test the models that runs may use."""

from typing import Annotated, Unpack

import typer

from annotate.api import Summary
from annotate.api.models import AddressOptions, ModelOptions
from annotate.cli.common import run_options as run
from annotate.cli.common.declared import with_options
from annotate.cli.common.options import DEFAULT_DB, Db, Json, print_result, workspace_at

app = typer.Typer(help=__doc__)
Name = Annotated[str, typer.Argument(metavar="NAME", help="What the model is saved as.")]
Price = Annotated[float | None, typer.Option(metavar="USD", help="For a million tokens.")]


@app.callback(invoke_without_command=True)
def models(context: typer.Context, as_json: Json = False, db: Db = DEFAULT_DB) -> None:
    if run.defers_to_subcommand(context):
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
    as_json: Json = False,
    db: Db = DEFAULT_DB,
    **options: Unpack[ModelOptions],
) -> None:
    """Save a model, or replace one, for every researcher to use."""
    saved = workspace_at(db).add_model(
        name, model, input_price=input_price, output_price=output_price, **options
    )
    text = f"Saved {saved.label}. Try it with: annotate models test {saved.label}"
    print_result(Summary(saved.model_dump(), text), as_json)


@app.command("test")
@with_options
def check(
    name: Annotated[str, typer.Argument(metavar="MODEL", help="A saved or a LiteLLM model.")],
    as_json: Json = False,
    db: Db = DEFAULT_DB,
    **options: Unpack[AddressOptions],
) -> None:
    """Make one small call, and say whether the model answered."""
    tested = workspace_at(db).test_model(name, **options)
    run.report(tested, as_json)
    if tested.failed:
        raise typer.Exit(1)


@app.command()
def remove(name: Name, as_json: Json = False, db: Db = DEFAULT_DB) -> None:
    """Forget a saved model. What it has judged or written stays."""
    workspace_at(db).remove_model(name)
    print_result(Summary({"removed": name}, f"Removed {name}."), as_json)
