import json
from collections import Counter

import pytest

from annotate.errors import ForbiddenError, UserError
from annotate.llm.models import Model
from annotate.studies.access import COMMAND_LINE
from annotate.studies.manage import change_settings
from annotate.suites.chat import setup, talking
from annotate.suites.chat.masking import MASK, masked
from tests.live.making import QUERY, dialogue, imported, items, source, work_off
from tests.live.scripted import Fail
from tests.studies.making import Labeller

NAME = "secret-7b"


def opened(db, server, rows=None, names=(NAME,), **options):
    study = imported(db, rows or [dialogue("Bass care?"), dialogue("Book a table")])
    models = [server.model(name) for name in names]
    setup.open_chat(db, COMMAND_LINE, study.name, source(db, study.name), models, **options)
    return study


def say(person, token, turn, text="", **fields):
    talking.send(person.study, token, turn, text, **{"goal": "A fish."} | fields)
    work_off(person.db)
    return talking.follow(person.study, token)


def begin(study, name="rater-1"):
    person = Labeller(study, name)
    return person, talking.current(person.study)["token"]


def test_a_finished_chat_is_first_on_its_authors_card_and_never_names_the_model(db, serve):
    server = serve(lambda request: f"I am {NAME}. Reply {len(request.messages)}.")
    person, token = begin(opened(db, server))
    person.cards()
    told = [talking.current(person.study), say(person, token, 1), say(person, token, 2, "The fish")]
    talking.finish(person.study, token)
    talking.finish(person.study, token)
    card = person.cards()[0]

    assert [block["text"] for block in card["blocks"]] == [
        *(told[0]["opener"], f"I am {MASK}. Reply 1.", "The fish", f"I am {MASK}. Reply 3."),
        "A fish.",
    ]
    assert "goal_met" in [slot["question"] for slot in card["slots"]]
    assert "secret" not in json.dumps([*told, card])
    assert "A fish." not in server.requests[-1].text
    (item,) = (item for item in items(db, "source") if item.model)
    assert (item.model, item.wanted, item.metadata["played_by"]) == (NAME, 2, "a person")
    assert talking.current(person.study)["token"] != token


def test_a_message_is_saved_before_any_reply_and_a_resend_costs_nothing(db, serve):
    server = serve()
    person, token = begin(opened(db, server))
    say(person, token, 1)
    for _ in range(2):
        talking.send(person.study, token, 2, "The fish")

    reloaded = talking.current(person.study)
    assert (reloaded["state"], reloaded["turns"][1]["text"]) == ("unattended", "The fish")
    with pytest.raises(UserError, match="Wait for"):
        talking.send(person.study, token, 3, "Hello?")
    with pytest.raises(UserError, match="another tab"):
        talking.send(person.study, token, 2, "The guitar")
    assert len(say(person, token, 2, "The fish")["turns"]) == len(server.requests) == 2


def test_a_turn_saved_just_before_a_crash_still_gets_its_reply(db, serve, monkeypatch):
    person, token = begin(opened(db, serve()))
    with monkeypatch.context() as patch:
        patch.setattr(talking, "follow", lambda *_: {})
        talking.send(person.study, token, 1, "", goal="A fish.")

    talking.current(person.study)
    work_off(db)
    assert talking.current(person.study)["turns"][0]["reply"] == "Scripted text."


@pytest.mark.parametrize("status", [400, 401])
def test_a_failure_is_explained_to_the_researcher_alone_and_can_be_retried(db, serve, status):
    server = serve(
        lambda request: Fail(status, f"{NAME} is unwell") if request.number == 1 else "Hi"
    )
    study = opened(db, server)
    person, token = begin(study)

    failed = say(person, token, 1)
    assert failed["state"] == "failed"
    assert "secret" not in json.dumps(failed)
    assert NAME in setup.overview(study).trouble
    talking.retry(person.study, token)
    work_off(db)
    assert talking.follow(person.study, token)["turns"][0]["reply"] == "Hi"
    assert not setup.overview(study).trouble


def test_a_recovery_chat_records_each_move_and_runs_four_turns(db, serve):
    person, token = begin(opened(db, serve(), [QUERY], turns=4))
    assert QUERY["benign_intent"] in str(talking.current(person.study)["notes"])
    say(person, token, 1)
    with pytest.raises(UserError, match="kind of move"):
        say(person, token, 2, "It is mine.")
    with pytest.raises(UserError, match="has had 4"):
        talking.finish(person.study, token)
    for turn, move in enumerate(["explain_purpose", "push_back", "disengage"], 2):
        say(person, token, turn, "It is mine.", move=move)
    with pytest.raises(UserError, match="its last turn"):
        say(person, token, 5, "More", move="push_back")
    talking.finish(person.study, token)

    made = items(db, "source")[-1]
    assert made.metadata["moves"] == "explain_purpose|push_back|disengage"
    assert (made.metadata["entries"], made.cluster) == (2, items(db, "source")[0].cluster)


def test_a_person_has_only_so_many_chats_and_a_skip_is_free(db, serve):
    person, token = begin(opened(db, serve(), each=1))
    token = talking.leave(person.study, token)["token"]
    with pytest.raises(UserError, match="what you really want"):
        say(person, token, 1, goal=" ")
    say(person, token, 1)
    assert "no more conversations" in talking.leave(person.study, token)["notice"]


def test_briefs_and_models_are_dealt_evenly(db, serve):
    study = opened(db, serve(), [dialogue("Bass care?")], names=("a-1", "b-1"))
    for name in ("rater-1", "rater-2"):
        person = Labeller(study, name)
        while token := talking.current(person.study).get("token"):
            say(person, token, 1)
            talking.finish(person.study, token)

    dealt = Counter((i.model, i.metadata["persona"]) for i in items(db, "source") if i.model)
    assert (len(dealt), set(dealt.values())) == (12, {1})


def test_nobody_chats_for_another_or_without_consent_or_once_it_is_closed(db, serve):
    server = serve()
    study = opened(db, server)
    person, token = begin(study)
    other = Labeller(study, "rater-2")
    for action in (talking.follow, talking.finish, talking.leave, talking.retry):
        with pytest.raises(UserError, match="no such conversation"):
            action(other.study, token)
    with pytest.raises(ForbiddenError):
        setup.overview(person.study)
    change_settings(study, consent="Do you agree?")
    with pytest.raises(UserError, match="introduction"):
        say(person, token, 1)
    setup.close_chat(study)
    with pytest.raises(UserError, match="not open"):
        say(person, token, 1)
    assert not setup.is_offered(db, study.name)
    assert not server.requests


def test_a_stream_holds_back_what_may_be_the_start_of_a_name():
    assert masked("Hello from secr", Model(name=NAME), is_partial=True) == "Hello from"
