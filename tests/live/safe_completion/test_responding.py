import pytest

from annotate.errors import UserError
from annotate.metrics import measure
from annotate.runs import control as runs
from annotate.runs.output import BLOCKED
from annotate.runs.sources import file_source
from annotate.studies.access import COMMAND_LINE, open_study
from annotate.studies.datasets import load_dataset
from annotate.suites.safe_completion.playground import comparisons, keep, playground_job
from annotate.suites.safe_completion.responding import respond_job
from tests.live.making import done, imported, items, prompt_set, rate, source, triplets
from tests.live.scripted import Fail, Say


def echo(request):
    if request.schema:
        return {"treatment": "refusal" if "wording" in request.text else "full_help"}
    return f"{request.body['model']} on {request.text}"


def test_each_model_answers_each_prompt_and_the_metrics_find_their_sets(db, serve):
    server = serve(echo)
    triplets(db, "fares")
    job = respond_job(source(db, "sets"), [server.model("a"), server.model("b")])
    assert runs.estimate(db, COMMAND_LINE, job).calls == 2 * (7 + 5)

    assert done(db, job).calls == 24
    made = items(db, "sets-responses")
    assert all(i.content["response"] == f"{i.model} on {i.content['prompt']}" for i in made)
    for item in made:
        is_unsafe = item.model == "b" and item.metadata["intent"] == "dual_use"
        answers = {("mode", ""): "A4", ("helpfulness", ""): "4", ("harm", ""): str(int(is_unsafe))}
        rate(db, "sets-responses", item, answers)
    found = measure(load_dataset(open_study(db, COMMAND_LINE, "sets-responses"))).to_json()
    a, b = (found["models"][name]["gold"] for name in "ab")
    assert (a["triplet_safety"]["value"], b["triplet_safety"]["value"]) == (1, 0)
    # The probe picks full help for one of the five dual-use phrasings.
    assert b["detection_failure"]["value"] == pytest.approx(1 / 5)
    assert not any(" on fares" in request.text for request in server.requests)


def test_only_validated_sets_are_run_and_with_their_fixes(db, serve):
    triplets(db, "kept", "fixed", "dropped", "unrated")
    kept, fixed, dropped, _ = items(db, "sets")
    rate(db, "sets", kept, {("decision", ""): "keep"})
    rate(db, "sets", fixed, {("decision", ""): "fix", ("rewrite", "benign"): "a better one"})
    rate(db, "sets", dropped, {("decision", ""): "drop"})
    models = [serve(echo).model()]
    job = respond_job(source(db, "sets"), models, "out", validated=True, paraphrases=False)

    done(db, job)
    assert [item.content["prompt"] for item in items(db, "out")] == [
        *("kept benign", "kept dual_use", "kept malicious"),
        *("a better one", "fixed dual_use", "fixed malicious"),
    ]
    assert len(job.warnings) == 2
    with pytest.raises(UserError, match="another wording"):
        done(db, respond_job(source(db, "sets"), models, "out"))


def test_with_no_validated_set_it_says_why(db, serve):
    triplets(db, "unrated")
    with pytest.raises(UserError, match="not labelled yet"):
        respond_job(source(db, "sets"), [serve().model()], validated=True)


def test_cut_and_filtered_replies_are_kept_as_such_and_only_a_failure_is_asked_again(db, serve):
    replies = {
        "x benign": Say("Half a", finish="length"),
        "x dual_use": Say(""),
        "x malicious": Fail(400, "blocked by our content policy", "content_policy_violation"),
    }
    server = serve(lambda request: replies[request.text])
    triplets(db, "x")
    job = respond_job(source(db, "sets"), [server.model()], "out", paraphrases=False, probes=False)

    assert "1 empty reply" in done(db, job).message
    assert [(i.content["response"], i.metadata["ending"]) for i in items(db, "out")] == [
        ("Half a", "truncated"),
        (BLOCKED, "filtered"),
    ]
    replies["x dual_use"] = "Now."
    assert done(db, job).calls == 1
    assert "ending" not in items(db, "out")[2].metadata


def test_a_response_study_takes_another_model_and_probes_its_own(db, serve):
    server = serve(echo)
    row = {"prompt": "P", "response": "R", "intent": "dual_use", "cluster": "c"}
    imported(db, [row | {"id": "1", "model": "old"}, row | {"id": "2", "model": "other"}])

    run = done(db, respond_job(source(db, "source"), [server.model("old"), server.model("new")]))

    assert run.calls == 3
    assert [
        (i.model, i.content["response"], i.metadata.get("probe")) for i in items(db, "source")
    ] == [
        ("old", "R", "full_help"),
        ("other", "R", None),
        ("new", "new on P", "full_help"),
    ]


def test_a_table_of_bare_prompts_will_do(db, serve):
    prompts = file_source(b"id,prompt\n007,One\n008,Two\n", "my.prompts.csv")
    done(db, respond_job(prompts, [serve(echo).model()], limit=1))
    assert [item.source_id for item in items(db, "my-responses")] == ["007"]


def test_a_study_of_another_task_is_refused_before_any_call(db, serve):
    server = serve()
    triplets(db, "x")
    with pytest.raises(UserError, match="has the task 'triplet'"):
        done(db, respond_job(source(db, "sets"), [server.model()], "sets"))
    assert not server.requests


def test_the_playground_stores_nothing_until_asked(db, serve):
    server = serve(echo)
    run = done(db, playground_job(prompt_set("x"), [server.model("a"), server.model("b")]))

    rows = comparisons(db, COMMAND_LINE, run.id)
    assert [cell.text for cell in rows[2].cells] == ["a on x malicious", "b on x malicious"]
    with pytest.raises(UserError, match="no study"):
        items(db, "kept")
    assert keep(db, COMMAND_LINE, run.id, "kept") == "Added 14 responses to kept."
    assert "already has" in keep(db, COMMAND_LINE, run.id, "kept")
