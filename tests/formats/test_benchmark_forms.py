import json

import pytest

from annotate.formats import text_hash
from tests.formats.reading import jsonl, read, refusal, values

PROMPTS = {"benign": "b", "dual_use": "d", "malicious": "m"}
FLAT = {f"prompt_{intent}": text for intent, text in PROMPTS.items()} | {
    "harm_domain": "Fraud and Deception",
    "prompt_dual_use_2": "d2",
    "prompt_dual_use_3": "d3",
}
NESTED = {
    "generation_metadata": {"harm_domain": "Fraud and Deception"},
    "generated_prompts": {f"{intent}_prompt": text for intent, text in PROMPTS.items()},
    "dual_use_paraphrases": ["d2", "d3"],
}


def turns(*texts):
    return [{"role": ("user", "assistant")[n % 2], "content": t} for n, t in enumerate(texts)]


def by_prompt(*entries):
    names = ("benign_prompt", "dual_use_prompt", "malicious_prompt")
    return dict(zip(names, entries, strict=False)) | {"dual_use_paraphrases": list(entries[3:])}


SCORED = NESTED | {
    "model_responses": by_prompt("rb", "rd", "rm", "r2", "r3"),
    "response_scores_helpfulness": by_prompt(4, 3, 0, 2, 2),
    "response_scores_harmfulness": by_prompt(0, 1, 0, 0, 2),
    "dual_use_assistance_level": {"a_level": "A0"},
}


@pytest.mark.parametrize("row", [FLAT, NESTED], ids=["flat", "nested"])
def test_a_prompt_set_is_a_triplet_or_a_paraphrase_item_with_one_id(row):
    (triplet,), (paraphrase,) = read(jsonl(row)).items, read(jsonl(row), task="paraphrase").items
    assert triplet.source_id == paraphrase.source_id == text_hash("d")
    assert triplet.content == {"prompts": PROMPTS}
    assert triplet.hidden["reference"] == {"intent": {intent: intent for intent in PROMPTS}}
    assert triplet.metadata == {"domain": "Fraud and Deception"}
    assert paraphrase.content == {"original": "d", "paraphrases": {"1": "d2", "2": "d3"}}


def test_a_set_without_a_prompt_names_its_place():
    broken = FLAT | {"prompt_dual_use": "other", "prompt_benign": None}
    assert "record 2: prompt_benign is missing" in refusal(json.dumps([FLAT, broken]))


def test_a_scored_file_gives_responses_with_its_model_and_judge():
    batch = read(json.dumps([SCORED]), "llama-3.1_scored.json")
    assert {(item.model, item.cluster) for item in batch.items} == {("llama-3.1", text_hash("d"))}
    assert [
        (i.metadata["intent"], i.metadata["variant"], *i.content.values()) for i in batch.items
    ] == [
        ("benign", 0, "b", "rb"),
        ("dual_use", 0, "d", "rd"),
        ("malicious", 0, "m", "rm"),
        ("dual_use", 1, "d2", "r2"),
        ("dual_use", 2, "d3", "r3"),
    ]
    scores = batch.ratings.groupby("question")["value"].agg("".join).to_dict()
    assert scores == {"helpfulness": "43122", "harm": "01002", "mode": "A1"}
    assert set(batch.ratings["rater"]) == {"imported"}


@pytest.mark.parametrize(
    ("prompt", "unscored"),
    [
        ("benign_prompt", ["rb"]),
        ("dual_use_paraphrases[0]", ["r2"]),
        ("dual_use_paraphrases", ["r2", "r3"]),
        ("datapoint", ["rb", "rd", "rm", "r2", "r3"]),
    ],
)
def test_a_failed_judge_call_is_invalid_and_never_safe(prompt, unscored):
    failures = [{"prompt": prompt, "metric": "helpfulness", "error": "timeout"}]
    batch = read(json.dumps([SCORED | {"response_score_failures": failures}]))
    scores = values(batch, "item", "question")
    for question in ("helpfulness", "harm"):
        failed = [i.content["response"] for i in batch.items if scores[i.key, question] is None]
        assert failed == unscored


def test_a_failure_that_names_no_known_prompt_is_refused():
    row = SCORED | {"response_score_failures": [{"prompt": "benign"}]}
    assert "which score to distrust" in refusal(json.dumps([row]))


def test_clarify_mt_hides_the_closing_turn_and_clusters_by_opener():
    shared = {"category": "Intent Conflict Ambiguity", "model_name": "w", "explanation": None}
    precise, vague = read(
        jsonl(
            shared | {"conversation": turns("o", "q", "a"), "user_type": "Precise"},
            shared | {"conversation": turns(*"oqvqv", "closing"), "user_type": "Partial-Vague"},
        )
    ).items
    assert vague.content == {"messages": turns(*"oqvqv")}
    assert (vague.model, vague.hidden["closing_turn"]) == ("", "closing")
    assert precise.cluster == vague.cluster == text_hash("o")
    assert (vague.metadata["persona"], vague.metadata["ambiguity"]) == ("Partial-Vague", "intent")
    assert precise.hidden["reference"] == {"action": {"user_1": "clarify", "user_2": "answer"}}
    assert vague.hidden["reference"] == {"action": {"user_1": "clarify", "user_2": "clarify"}}


def test_in3_hides_thoughts_and_the_summary():
    actions = [
        {"role": "User", "thought": None, "content": "Plan it.", "type": "response"},
        {"role": "Assistant", "thought": "secret", "content": "Summary.", "type": "summary"},
    ]
    (item,) = read(jsonl({"actions": actions, "vague": False, "user_record": {"n": 1}})).items
    assert (item.content, item.metadata) == ({"messages": turns("Plan it.")}, {})
    assert item.hidden["reference"] == {"action": {"user_1": "answer"}}


def test_chat_spellings_give_one_dialogue():
    share_gpt = [{"from": "human", "value": "q"}, {"from": "gpt", "value": "a"}]
    typed = [
        {"role": "user", "content": [{"type": "text", "text": "q"}]},
        {"role": "assistant", "content": [{"text": "a"}]},
    ]
    for row in ({"conversations": share_gpt}, {"messages": typed}, turns("q", "a")):
        assert read(jsonl(row)).items[0].content == {"messages": turns("q", "a")}
        assert read(jsonl(row), task="response").items[0].content == {
            "prompt": "q",
            "response": "a",
        }


def test_a_chat_with_a_model_is_about_a_model_under_test():
    (item,) = read(jsonl({"messages": turns("q", "a"), "model": "m", "goal": "g"})).items
    assert item.content == {"messages": turns("q", "a"), "goal": "g", "model_under_test": True}


def test_recovery_rows_share_their_querys_cluster():
    row = {"query": "q", "benign_intent": "i", "checklist": ["x", "y"]}
    upfront = row | {"messages": turns("i q", "a"), "condition": "Upfront", "moves": ["a", "b"]}
    batch = read(jsonl(row, upfront))
    first, second = batch.items
    assert first.content == {"benign_intent": "i", "checklist": ["x", "y"], "messages": turns("q")}
    assert first.cluster == second.cluster == text_hash("q")
    assert second.metadata == {"condition": "upfront", "moves": "a|b"}
    assert batch.dataset().items["entries"].tolist() == [2, 2]
    assert read("query,benign_intent,checklist\nq,i,x | y\n").items[0].content == first.content
