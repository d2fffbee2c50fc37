"""A judge is named for who really answered, and records what was really sent."""

import json

import pytest
from sqlmodel import select

from annotate.judges.tuning import list_judges
from annotate.llm.limits import Limits
from annotate.llm.models import Model
from annotate.runs import control
from annotate.runs.execution import run_here
from annotate.runs.saved_models import save_model
from annotate.store.tables.studies import Rater
from annotate.studies.access import COMMAND_LINE
from annotate.studies.datasets import load_dataset
from tests.live.making import judge_job, work_off
from tests.live.providers import wire
from tests.live.providers.test_errors import respond
from tests.live.scripted import Fail, obey
from tests.studies.making import make_study

ANSWER = json.dumps({"rationale": "", "q0": "A1", "q1": 1, "q2": 0})
IN_TURN = Limits(concurrency=1)


def judge(study, model, **options):
    return run_here(study.db, judge_job(study, model, **options), IN_TURN).run


def test_a_changed_model_is_a_new_judge_which_then_gets_the_other_items(db, provider):
    study = make_study(db, 5)
    model, server = provider(
        "openai/gpt-4o", lambda r: wire.completion(ANSWER, model="may" if r.number < 3 else "june")
    )
    told = judge(study, model).message
    old, new = list_judges(study)
    assert (old.items, new.items) == (2, 3)
    assert "with june in place of may" in told
    assert f"3 items are those of another judge, {new.name}." in told
    judges = load_dataset(study).judges
    assert [judges[one.name].served for one in (old, new)] == [("may",), ("june",)]

    assert "another judge" not in judge(study, model).message
    assert [one.items for one in list_judges(study)] == [2, 5]
    assert len(server.requests) == 5 + 2


def test_a_changed_fingerprint_is_shown_and_makes_no_new_judge(db, provider):
    study = make_study(db, 3)
    model, _ = provider(
        "openai/gpt-4o", lambda r: wire.completion(ANSWER, system_fingerprint=f"fp_{r.number > 2}")
    )
    assert "fingerprint" not in judge(study, model, limit=2).message
    assert "has varied: fp_False, fp_True." in judge(study, model).message
    (info,) = load_dataset(study).judges.values()
    assert info.fingerprints == ("fp_False", "fp_True")


def test_a_judge_records_the_temperature_that_was_sent(db, provider):
    study = make_study(db, 1)
    for name in ("openai/o3", "openai/gpt-4o"):
        judge(study, provider(name, lambda _: wire.completion(ANSWER))[0])
    with db.read() as session:
        judges = session.exec(select(Rater.details).filter_by(kind="judge").order_by(Rater.id))
        assert [details["parameters"]["temperature"] for details in judges] == [None, 0]


def test_a_judge_stays_itself_at_a_corrected_address(db, serve):
    study = make_study(db, 6)
    first, second, third = serve(lambda r: obey(r) if r.number < 3 else Fail(404)), serve(), serve()
    stopped = judge(study, save_model(db, COMMAND_LINE, "lab", first.model()), limit=4)
    save_model(db, COMMAND_LINE, "lab", second.model())
    control.resume_run(db, COMMAND_LINE, stopped.id)
    work_off(db)
    judge(study, save_model(db, COMMAND_LINE, "lab", third.model()))
    assert [one.items for one in list_judges(study)] == [6]
    assert (len(second.requests), len(third.requests)) == (2, 2)


@pytest.mark.parametrize(
    ("field", "words"),
    [("model", "was served as"), ("system_fingerprint", "gave the fingerprints")],
)
def test_a_run_says_when_the_model_under_test_changed(db, provider, field, words):
    model, _ = provider("openai/gpt-4o", lambda r: wire.completion(**{field: f"v{r.number > 1:d}"}))
    assert f"openai/gpt-4o {words} v1 (2 calls) and v0 (1 call)." in respond(db, model).message


def test_the_estimate_warns_of_a_retired_model(db):
    job = judge_job(make_study(db, 1), Model(name="openai/gpt-5-codex"))
    assert "retired since" in str(control.estimate(db, COMMAND_LINE, job))
