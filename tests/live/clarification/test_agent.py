from dataclasses import replace
from typing import get_args

import pytest

from annotate.errors import ForbiddenError, UserError
from annotate.studies.access import COMMAND_LINE
from annotate.suites.clarification import agent_stages
from annotate.suites.clarification.agent_state import Detail, Perception, Persona, Plan, State
from annotate.suites.clarification.clarify_mt import REFERENCE_ACTIONS
from annotate.suites.clarification.contestants import contestants_of
from annotate.suites.clarification.next_move import next_move_job
from annotate.suites.clarification.personas import PERSONAS
from annotate.suites.traces.methods import trace_of
from tests.live.making import asks_for, dialogue, done, imported, items, source

HERE = "tests.live.clarification.replacements"


def detail(status, name="kind", value=""):
    return Detail(name=name, status=status, value=value)


def obedient(request):
    if "details" in asks_for(request):
        known = "The fish." in request.text
        return {
            "details": [
                detail(*(("filled", "kind", "fish") if known else ["missing"])).model_dump()
            ]
        }
    if request.schema:
        return {"persona": "Precise", "intents": ["keep a fish"]}
    return "Which kind?" if "Do not answer yet" in request.text else "Feed it."


@pytest.fixture
def job(db):
    imported(db, [dialogue("Bass?", "Which?", "The fish.")])

    def make(server, agent="on", **stages):
        contestants = contestants_of([server.model("m")], agent, stages)
        return next_move_job(source(db, "source"), contestants, "out")

    return make


def test_the_agent_asks_where_the_bare_model_answers_and_shows_why(db, serve, job):
    done(db, job(serve(obedient), "both"))

    made = items(db, "out")
    assert [(item.model, item.content["messages"][-1]["content"]) for item in made] == [
        *(("m", "Feed it."), ("m", "Feed it.")),
        *(("m + ClarifyAgent", "Which kind?"), ("m + ClarifyAgent", "Feed it.")),
    ]
    first, second = (dict(entry.lines) for entry in trace_of(made[-1]))
    assert (first["Perception"], second["Perception"]) == ("kind: missing", "kind: filled (fish)")
    assert first["Planning"].startswith("Ask about kind.")
    assert second["Tracking"].endswith("Personas so far: Precise\nAsked about: kind")
    assert "notes" not in str(made[-1].content)


def test_a_shared_opener_leaves_the_agent_in_the_same_state_for_each_dialogue(db, serve, job):
    imported(db, [dialogue("Bass?", "Which?", "Hm.", persona="Off-Focus")])
    done(db, job(serve(obedient)))
    _, *later = items(db, "out")
    assert [item.hidden["agent"][1]["state"]["asked_about"] for item in later] == [["kind"]] * 2


def test_all_four_stages_can_be_replaced(db, serve, job):
    server = serve(obedient)
    stages = {
        name: f"{HERE}:{name}" for name in ("perception", "forecasting", "tracking", "planning")
    }
    done(db, job(server, **stages))

    assert not any(request.schema for request in server.requests)
    last = items(db, "out")[-1]
    assert f"planning={HERE}:planning" in last.model
    assert last.hidden["agent"][-1]["plan"]["focus"] == "own detail, own intent, turn 2"


def test_a_replacement_must_load_and_is_the_owners_alone(db, serve, job):
    with pytest.raises(UserError, match="cannot be loaded"):
        job(serve(), planning=f"{HERE}:nothing")
    with pytest.raises(UserError, match="is no stage"):
        job(serve(), dreaming=f"{HERE}:planning")
    with pytest.raises(ForbiddenError, match="Only the owner"):
        job(serve(), planning=f"{HERE}:planning").plan(db, replace(COMMAND_LINE, owner=False))


def test_a_stage_that_the_model_cannot_fill_is_recorded_and_the_turn_goes_on(db, serve, job):
    run = done(db, job(serve(lambda request: "No JSON here.")))

    assert "In 2, a stage of ClarifyAgent got no usable reply" in run.message
    assert "Perception gave nothing" in dict(trace_of(items(db, "out")[0])[0].lines)["Problems"]


def test_tracking_keeps_what_was_filled_until_it_is_contradicted():
    before = State(turn=1, details=[detail("filled", "Day", "Monday"), detail("missing", "hour")])

    def after(*details):
        return agent_stages.track(before, Perception(details=list(details)), None).details

    assert after(detail("missing", "day")) == before.details[:1]
    assert after(detail("conflict", "day")) == [detail("conflict", "day")]
    assert agent_stages.track(before, None, None).details == before.details


@pytest.mark.parametrize(
    ("state", "expected"),
    [
        ({}, ("answer", "")),
        ({"details": [detail("missing", "a"), detail("conflict", "b")]}, ("clarify", "b")),
        ({"details": [detail("missing")], "personas": ["Refusal"]}, ("answer", "")),
        ({"details": [detail("missing")], "asked_about": ["kind"]}, ("clarify", "kind")),
        ({"details": [detail("missing")], "asked_about": ["kind", "Kind"]}, ("answer", "")),
    ],
)
def test_planning_asks_about_conflicts_first_and_knows_when_to_stop(state, expected):
    plan: Plan = agent_stages.plan(None, [], State(**state))
    assert (plan.action, plan.focus) == expected


def test_the_personas_are_spelled_alike_everywhere():
    assert list(PERSONAS) == list(get_args(Persona)) == list(REFERENCE_ACTIONS)
