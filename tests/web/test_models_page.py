from annotate.llm.models import Model
from annotate.runs.saved_models import save_model, saved_models
from annotate.studies.access import COMMAND_LINE
from tests.web.test_model_pages import labelled

LAB = Model(
    name="tiny",
    api_base="http://127.0.0.1:9/v1",
    input_price=0.125,
    output_price=0,
    temperature=0.5,
)


def test_editing_changes_only_what_was_typed(db, open_page):
    saved = save_model(db, COMMAND_LINE, "lab", LAB)
    page = open_page("models")
    labelled(page.button, "Edit").click().run()
    labelled(page.text_input, "Address").set_value("http://127.0.0.1:8/v1")
    labelled(page.button, "Save").click().run()
    corrected = saved.model_copy(update={"api_base": "http://127.0.0.1:8/v1"})
    assert saved_models(db, COMMAND_LINE) == [corrected]
    assert "Edit" in [button.label for button in page.button]


def test_adding_under_a_used_name_replaces_nothing(db, open_page):
    saved = save_model(db, COMMAND_LINE, "lab", LAB)
    page = open_page("models")
    labelled(page.text_input, "Model").set_value("openai/gpt-4o")
    labelled(page.text_input, "Save as").set_value("lab")
    labelled(page.button, "Save").click().run()
    assert "Edit that one" in page.error[0].value
    assert saved_models(db, COMMAND_LINE) == [saved]


def test_a_retired_model_is_marked(db, open_page):
    save_model(db, COMMAND_LINE, "old", Model(name="openai/gpt-5-codex"))
    assert "retired since" in open_page("models").warning[0].value
