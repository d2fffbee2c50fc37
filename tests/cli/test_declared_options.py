"""An option that is declared once reaches a command and a form."""

import json
from collections.abc import Iterable
from typing import Annotated, Literal, TypedDict, Unpack

import typer
from streamlit.testing.v1 import AppTest
from typer.testing import CliRunner

from annotate.cli.common.declared import with_options
from annotate.options import Option


class Picking(TypedDict, total=False):
    size: Annotated[int | None, Option("How many.", default=3)]
    by: Annotated[str | Iterable[str], Option("Columns.")]
    keep: Annotated[Literal["first", "last"], Option("Which.")]
    shuffle: Annotated[bool, Option("Mix them.", default=True)]
    only_in_python: bool


class Showing(TypedDict, total=False):
    as_json: Annotated[bool, Option("Print JSON.", flag="--json")]


def test_a_command_gets_the_options_that_were_given_and_no_others():
    app = typer.Typer(rich_markup_mode=None)

    @app.command()
    @with_options
    def pick(name: str, showing: Showing, **options: Unpack[Picking]):
        print(json.dumps([name, showing, options]))

    def run(words):
        return CliRunner().invoke(app, words.split()).output

    assert json.loads(run("x")) == ["x", {}, {}]
    assert json.loads(run("x --size 0 --by a --by b --keep last --no-shuffle --json")) == [
        "x",
        {"as_json": True},
        {"size": 0, "by": ["a", "b"], "keep": "last", "shuffle": False},
    ]
    assert "The default is 3." in run("--help")
    assert "only-in-python" not in run("--help")


def test_a_form_starts_at_the_defaults_and_returns_what_was_chosen():
    def form():
        import streamlit as st

        from annotate.web.controls import option_inputs
        from tests.cli.test_declared_options import Picking

        st.session_state["chosen"] = option_inputs(Picking, "pick", {"by": ["a"]})

    page = AppTest.from_function(form, default_timeout=60).run()
    assert page.session_state["chosen"] == {"size": 3, "by": ["a"], "keep": None, "shuffle": True}
    page.selectbox(key="pick-keep").set_value("last").run()
    assert page.session_state["chosen"]["keep"] == "last"
