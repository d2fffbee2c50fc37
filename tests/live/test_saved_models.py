"""Saving a model again: what it may replace, and what takes the correction."""

import pytest

from annotate.api import Workspace
from annotate.errors import UserError
from annotate.runs import control
from annotate.runs.execution import run_here
from annotate.runs.saved_models import remove_model, save_model, saved_models
from annotate.studies.access import COMMAND_LINE
from annotate.suites.chat import setup, talking
from annotate.suites.safe_completion.responding import respond_job
from tests.live.chat.test_chat import begin, say
from tests.live.making import dialogue, imported, items, source, work_off
from tests.live.scripted import Fail


def save(db, model):
    return save_model(db, COMMAND_LINE, "lab", model)


def respond(db, model):
    imported(db, [{"prompt": f"Question {n}", "response": "-"} for n in range(3)], "asked")
    return run_here(db, respond_job(source(db, "asked"), [model], "replies")).run


def test_a_name_that_replies_stand_under_is_refused_to_another_model(db, serve):
    server = serve()
    respond(db, save(db, server.model("first")))
    with pytest.raises(UserError, match="stands for first in the study 'replies'"):
        save(db, server.model("second"))
    assert [model.name for model in saved_models(db, COMMAND_LINE)] == ["first"]
    remove_model(db, COMMAND_LINE, "lab")
    with pytest.raises(UserError, match="another name"):
        save(db, server.model("second"))
    assert save(db, server.model("first", input_price=1, output_price=2)).price.input == 1


def test_replacing_an_unused_model_says_what_changed(db, capsys):
    workspace = Workspace(db)
    workspace.add_model("lab", "first", api_base="http://127.0.0.1:9/v1")
    workspace.add_model("lab", "second", api_base="http://127.0.0.1:9/v1")
    assert "the model from first to second" in capsys.readouterr().err


@pytest.mark.parametrize("mistyped", ["right", "wrnog"])
def test_resuming_uses_the_corrected_model(db, serve, mistyped):
    wrong, right = serve(lambda _: Fail(404)), serve()
    stopped = respond(db, save(db, wrong.model(mistyped)))
    assert stopped.state == "failed"
    save(db, right.model("right"))
    control.resume_run(db, COMMAND_LINE, stopped.id)
    work_off(db)
    assert [request.body["model"] for request in right.requests] == ["right"] * 3
    assert [item.model for item in items(db, "replies")] == ["lab"] * 3


def test_a_finished_run_keeps_the_address_that_it_used(db, serve):
    first = serve()
    done = respond(db, save(db, first.model()))
    save(db, serve().model())
    assert first.url in str(control.run_status(db, COMMAND_LINE, done.id).run.parameters)


def test_an_open_chat_takes_the_corrected_address(db, serve):
    study = imported(db, [dialogue("Bass care?")])
    model = save(db, serve(lambda _: Fail(404)).model())
    setup.open_chat(db, COMMAND_LINE, study.name, source(db, study.name), [model])
    person, token = begin(study)
    assert say(person, token, 1)["state"] == "failed"
    right = save(db, serve().model())
    talking.retry(person.study, token)
    work_off(db)
    assert talking.follow(person.study, token)["turns"][0]["reply"] == "Scripted text."
    assert setup.overview(study).models == [right]
