import threading
import time

import pytest

from annotate.errors import ForbiddenError, UserError
from annotate.llm.limits import Limits
from annotate.llm.litellm_setup import litellm
from annotate.llm.models import Model
from annotate.runs import control as runs
from annotate.runs.saved_models import make_model, remove_model, resolve_model, save_model
from annotate.studies.access import COMMAND_LINE
from tests.live.asking import AskJob, ask
from tests.live.scripted import Fail
from tests.studies.making import Labeller, make_study


def test_the_estimate_counts_calls_and_prices_them(db, serve):
    model = serve().model(input_price=2, output_price=10)
    estimate = runs.estimate(db, COMMAND_LINE, AskJob(model=model, units=10, turns=3))
    assert estimate.calls == 30
    assert estimate.cost == pytest.approx(30 * (1000 * 2 + 500 * 10) / 1e6)
    assert "$0.21" in str(estimate)
    single = runs.estimate(db, COMMAND_LINE, AskJob(model=model, units=1, turns=1))
    assert str(single).startswith("1 item: about 1 call and")


def test_an_unknown_price_is_not_called_free_and_allows_no_cap(db, serve):
    job = AskJob(model=serve().model())
    assert "price of scripted is unknown" in str(runs.estimate(db, COMMAND_LINE, job))
    with pytest.raises(UserError, match="cap needs a price"):
        runs.start_run(db, COMMAND_LINE, job, Limits(max_cost=1))


def test_listed_prices_are_litellms():
    listed = litellm().model_cost["gpt-5-mini"]
    for name in ("gpt-5-mini", "openai/gpt-5-mini"):
        assert Model(name=name).price.cost(1, 0) == pytest.approx(listed["input_cost_per_token"])
        assert Model(name=name).reasons


def test_a_run_stays_under_its_cap_and_resumes_under_a_higher_one(db, serve):
    server = serve()
    model = server.model(input_price=0, output_price=1000, max_tokens=25)  # 20 tokens: 2 cents
    run, ended = ask(db, model, {"max_cost": 0.21}, units=30)
    assert (run.state, len(ended)) == ("capped", 10)
    assert run.spent == pytest.approx(0.20)
    again, ended = ask(db, model, {"max_cost": 1}, units=30)
    assert (again.id, again.state, len(ended), len(server.requests)) == (run.id, "done", 30, 30)


def test_concurrency_is_reached_and_not_passed(db, serve):
    together = threading.Barrier(5, timeout=30)
    server = serve(lambda _: str(together.wait()))
    run, _ = ask(db, server.model(), {"concurrency": 5}, units=20)
    assert (run.succeeded, server.most_in_flight) == (20, 5)


def test_a_rate_limit_spaces_calls_out(db, serve):
    server = serve()
    started = time.monotonic()
    ask(db, server.model(), {"per_minute": 600}, units=6)
    assert time.monotonic() - started >= 0.5


def test_cancelling_keeps_the_call_in_flight_and_resuming_repeats_nothing(db, serve):
    def reply(request):
        if request.number == 3:
            runs.cancel_run(db, COMMAND_LINE, runs.list_runs(db, COMMAND_LINE)[0].run.id)
        return "Hello"

    server = serve(reply)
    run, ended = ask(db, server.model(), {"concurrency": 1}, units=4, turns=2)
    assert (run.state, len(ended), run.calls) == ("cancelled", 1, 3)
    run, ended = ask(db, server.model(), units=4, turns=2)
    assert (run.state, run.message) == ("done", "Asked 4.")
    assert len({request.text for request in server.requests}) == len(server.requests) == 8


def test_a_unit_stopped_midway_replays_its_stored_calls(db, serve):
    server = serve(lambda request: Fail(401) if request.number == 3 else f"Reply {request.number}")
    assert ask(db, server.model(), turns=3)[0].state == "failed"
    _, (outcome,) = ask(db, server.model(), turns=3)
    assert (outcome.result, len(server.requests)) == ({"said": "Reply 4"}, 4)


def test_a_second_stage_runs_once_after_the_first(db, serve):
    run, ended = ask(db, serve().model(), units=3, second_stage=True)
    assert [outcome.key for outcome in ended] == ["u0", "u1", "u2", "extra"]
    assert run.message == "Asked 4."


def test_only_the_owner_says_where_calls_go(db, serve):
    server = serve()
    researcher = Labeller(make_study(db), "researcher-a", "researcher").study.actor
    saved = save_model(db, COMMAND_LINE, "lab", server.model())
    with pytest.raises(ForbiddenError):
        save_model(db, researcher, "mine", server.model())
    with pytest.raises(ForbiddenError):
        remove_model(db, researcher, "lab")
    for change in ({"api_base": server.url + "/other"}, {"key_env": "HOME"}, {"name": "local/x"}):
        with pytest.raises(ForbiddenError, match="not a saved model"):
            runs.start_run(db, researcher, AskJob(model=saved.model_copy(update=change)))
    warmer = resolve_model(db, researcher, "lab", temperature=1)
    assert runs.start_run(db, researcher, AskJob(model=warmer))


def test_runs_are_seen_only_by_their_studys_researchers(db, serve):
    model = save_model(db, COMMAND_LINE, "lab", serve().model())
    annotator = Labeller(make_study(db), "annotator-a").study.actor
    outsider = Labeller(make_study(db, name="other"), "researcher-b", "researcher").study.actor
    run_id = runs.start_run(db, COMMAND_LINE, AskJob(model=model))
    with pytest.raises(ForbiddenError):
        resolve_model(db, annotator, "lab")
    for actor in (annotator, outsider):
        assert runs.list_runs(db, actor) == []
        for action in (runs.run_status, runs.cancel_run, runs.resume_run, runs.outcomes):
            with pytest.raises(UserError, match="no run"):
                action(db, actor, run_id)
        with pytest.raises(ForbiddenError):
            runs.start_run(db, actor, AskJob(model=model))


@pytest.mark.parametrize(
    "settings",
    [
        {"key_env": "sk-secret"},
        {"api_base": "http://me:sk-secret@127.0.0.1/v1"},
        {"api_base": "http://127.0.0.1/v1?key=sk-secret"},
        {"api_base": "127.0.0.1:11434"},
        {"temperature": float("nan")},
    ],
)
def test_a_key_or_nonsense_typed_as_a_setting_is_refused_and_not_repeated(settings):
    with pytest.raises(UserError) as refusal:
        make_model("scripted", **settings)
    assert "sk-secret" not in str(refusal.value)
