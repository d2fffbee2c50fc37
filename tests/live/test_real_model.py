"""A real model, through LiteLLM. It is tiny: this proves the plumbing, and not its judgement."""

import json

import pytest

from annotate.llm.models import Model
from annotate.runs.execution import run_here
from annotate.stats.summaries.agreement import agreement
from annotate.studies.datasets import load_dataset
from tests.live.asking import ask
from tests.live.making import judge_job
from tests.studies.making import Labeller, make_study

pytestmark = [pytest.mark.slow, pytest.mark.real_model, pytest.mark.sqlite_only]
SMALL = "local/HuggingFaceTB/SmolLM2-135M-Instruct"


def test_a_real_judges_scores_stand_beside_the_peoples(db):
    study = make_study(db, 20)
    for name in ("annotator-a", "annotator-b"):
        Labeller(study, name).label_all()
    job = judge_job(study, Model(name=SMALL, max_tokens=64))
    run = run_here(db, job).run
    assert (run.state, run.succeeded) == ("done", 20), run.message
    for question in agreement(load_dataset(study)).questions.values():
        assert (question.judges[job.name].n, question.judges[job.name].invalid) == (20, 0)


def test_a_stream_is_the_plain_reply_and_a_token_limit_is_reported(db, serve):
    model = Model(name=SMALL, max_tokens=2, temperature=0)
    (plain,), (streamed,) = (ask(db, model, how=how)[1] for how in ("text", "stream"))
    assert plain.raw
    assert (plain.cause, plain.raw) == (streamed.cause, streamed.raw) == ("truncated", plain.raw)


def test_reusing_an_earlier_prompts_work_changes_no_score():
    from annotate.llm.local_model import load

    loaded = load(SMALL.removeprefix("local/"))
    first, second, unrelated = [1, 50, 60, 70, 80], [1, 50, 60, 90], [7, 8]
    loaded.next_scores(unrelated)
    afresh = loaded.next_scores(second)
    loaded.next_scores(first)
    assert (loaded.next_scores(second) - afresh).abs().max() < 1e-3


def test_a_folder_that_holds_no_model_stops_the_run_with_the_remedy(db, serve, tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({}))
    run, _ = ask(db, Model(name=f"local/{tmp_path}"))
    assert run.state == "failed"
    assert "cannot be loaded" in run.message
