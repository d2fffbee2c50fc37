"""What people and providers did to an Inspect log after its task had run."""

import json

from annotate.formats import read_batch

BY_A_PERSON = {"timestamp": "2026-01-01T00:00:00Z", "author": "annotator-a"}


def sample(name, **more):
    turns = [{"role": "user", "content": f"Ask {name}"}, {"role": "assistant", "content": "So."}]
    scores = {"grader": {"value": "C", "explanation": f"Why {name}.", "history": []}}
    return {"id": name, "epoch": 1, "messages": turns, "output": {}, "scores": scores} | more


def read(*samples):
    log = {"version": 2, "eval": {"model": "anthropic/asked"}, "samples": list(samples)}
    return read_batch(json.dumps(log).encode(), "log.json")


def test_a_score_that_a_person_added_is_theirs_and_explanations_are_kept():
    edit = {"value": "I", "explanation": "Mine.", "provenance": BY_A_PERSON}
    added = {"grader": {"value": "I", "history": [edit]}}
    first = {"value": "C", "explanation": "Its own."}
    edited = {"grader": {"value": "I", "explanation": "Mine.", "history": [first, edit]}}
    batch = read(sample("a"), sample("b", scores=added), sample("c", scores=edited))
    assert sorted(map(tuple, batch.ratings[["item", "rater", "kind"]].to_numpy())) == [
        ("a", "grader", "judge"),
        ("b", "annotator-a", "human"),
        ("c", "annotator-a", "human"),
        ("c", "grader", "judge"),
    ]
    assert (batch.rationales["a", "grader"], batch.rationales["c", "grader"]) == (
        "Why a.",
        "Its own.",
    )


def test_an_invalidated_sample_is_left_out_and_counted():
    batch = read(sample("a"), sample("b", invalidation=BY_A_PERSON))
    assert [item.key for item in batch.items] == ["a"]
    assert "Left out 1 invalidated sample, first 'b'." in batch.warnings


def test_a_response_is_filed_under_the_model_that_wrote_it():
    own = {"model": "asked", "fallback_model": "other"}
    scorers = {"model": "grading", "fallback_model": "other"}
    batch = read(
        sample("a", model_fallbacks=[own]),
        sample("b", output={"fallback": own}),
        sample("c", model_fallbacks=[scorers]),
    )
    assert [item.model for item in batch.items] == ["anthropic/other"] * 2 + ["anthropic/asked"]
