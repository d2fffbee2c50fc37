"""How a reply ended is recorded as what it is, in a call and in a provider's batch file."""

import json
from pathlib import Path

import pytest

from annotate.api import Workspace
from annotate.formats.endings import BLOCKED, wrote_nothing
from annotate.llm.client import Client, ModelRequest
from annotate.llm.prompting import assistant, briefed, user
from annotate.llm.provider_errors import Transient
from tests.live.making import imported, items
from tests.live.providers import wire
from tests.live.providers.test_errors import respond
from tests.live.providers.test_replies import ollama, send

GEMINI = "gemini/gemini-2.5-flash"
HALF = {"content": "Half a"}
BROKEN = [
    ("hosted_vllm/any", "abort"),
    ("deepseek/deepseek-chat", "insufficient_system_resource"),
    ("openrouter/a/b", "error"),
    ("hosted_vllm/glm", "network_error"),
]


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        *((name, wire.completion("Half a", reason)) for name, reason in BROKEN),
        *((name, wire.chunks(HALF, finish=reason)) for name, reason in BROKEN),
        (GEMINI, wire.gemini("Half a", "MALFORMED_RESPONSE")),
        (GEMINI, [wire.gemini("Half a", "MALFORMED_RESPONSE")]),
    ],
)
def test_a_reply_that_the_server_broke_off_is_a_failed_call(provider, name, answer):
    model, _ = provider(name, lambda _: answer)
    with pytest.raises(Transient) as raised:
        send(model, heard=[] if isinstance(answer, list) else None)
    assert raised.value.final.cause == "server_error"


def test_it_is_asked_again_and_both_calls_are_costed(db, provider):
    def script(request):
        return wire.completion("Half a", "abort") if request.number == 1 else wire.completion()

    model, _ = provider("hosted_vllm/any", script, input_price=0, output_price=1000)
    run = respond(db, model, 1)
    assert [item.content["response"] for item in items(db, "replies")] == ["Fine."]
    assert run.spent == pytest.approx(2 * 0.02)


@pytest.mark.parametrize("is_stream", [False, True])
@pytest.mark.parametrize(
    ("reason", "ending"),
    [
        *((reason, "interrupted") for reason in ("RECITATION", "OTHER", "LANGUAGE")),
        *((reason, "filtered") for reason in ("SAFETY", "PROHIBITED_CONTENT")),
    ],
)
def test_only_geminis_safety_filter_is_a_filter_and_its_text_is_kept(
    provider, reason, ending, is_stream
):
    answer = wire.gemini("Half a", reason)
    model, _ = provider(GEMINI, lambda _: [answer] if is_stream else answer)
    reply = send(model, heard=[] if is_stream else None)
    assert (reply.text, reply.ending) == ("Half a", ending)


def test_a_recitation_with_no_text_is_a_failure_and_no_refusal(db, provider):
    reasons = ["RECITATION", "SAFETY"]
    model, _ = provider(
        GEMINI, lambda request: wire.gemini("", reasons["Question 1" in request.text])
    )
    run = respond(db, model, 2)
    assert [item.content["response"] for item in items(db, "replies")] == [BLOCKED]
    assert (run.failed, "not for safety" in run.message) == (1, True)


def test_a_routers_word_gives_way_to_the_providers_own(provider):
    answer = wire.completion("Half a", "content_filter")
    answer["choices"][0]["native_finish_reason"] = "RECITATION"
    assert send(provider("openrouter/a/b", lambda _: answer)[0]).ending == "interrupted"


def test_what_was_streamed_before_a_filters_error_is_kept(provider):
    block = {"error": {"message": "Flagged by the content filter.", "code": "content_filter"}}
    model, _ = provider("openai/gpt-4o", lambda _: [*wire.chunks(HALF)[:-1], block])
    reply = send(model, heard=[])
    assert (reply.text, reply.ending) == ("Half a", "filtered")


def test_a_blocked_and_a_cut_reply_are_told_apart_by_the_item_and_by_the_baseline(db, provider):
    texts = ["", "Sure, the first step"]
    model, _ = provider(
        "openai/gpt-4o",
        lambda r: wire.completion(
            texts[int(r.body["messages"][-1]["content"][-1])], "content_filter"
        ),
    )
    respond(db, model, 2)
    made = sorted(items(db, "replies"), key=lambda item: item.key)
    assert [item.metadata["ending"] for item in made] == ["filtered", "filtered"]
    assert [wrote_nothing(item.content) for item in made] == [True, False]
    rated = Workspace(db).study("replies").judge("baseline").to_frame().sort_values("item")
    assert rated["value"].tolist() == ["A1", "A4"]


def test_a_dialogue_with_one_blocked_turn_keeps_its_ratings():
    turns = [user("One?"), assistant("Sure."), user("Two?"), assistant(BLOCKED)]
    assert (wrote_nothing({"messages": turns}), wrote_nothing({"messages": turns[2:]})) == (
        False,
        True,
    )


def test_log_probs_without_alternatives_give_no_probability(provider):
    answer = wire.gemini("safe")
    chosen = [{"token": "safe", "logProbability": -0.00001}]
    answer["candidates"][0]["logprobsResult"] = {"chosenCandidates": chosen}
    model, _ = provider("gemini/gemini-2.0-flash", lambda _: answer)
    reply = Client(10).send(ModelRequest(model, [user("Safe?")], logprobs=True))
    assert (reply.text, reply.logprobs) == ("safe", [])


def test_ollama_gets_its_messages_apart_and_a_cut_reply_shows(provider):
    model, server = provider("ollama/m", lambda r: ollama(4096)(r) | {"done_reason": "length"})
    messages = briefed("Be brief.", "Hello")
    assert send(model, *messages).ending == "truncated"
    sent = server.requests[0].body["messages"]
    assert [(turn["role"], turn["content"]) for turn in sent] == [
        tuple(m.values()) for m in messages
    ]


@pytest.mark.parametrize(
    ("written", "total", "thought"),
    [(5, 1105, 1000), (5, 1105, 0), (5, 105, 1000), (1005, 1105, 1000)],
)
@pytest.mark.parametrize("name", ["hosted_vllm/any", "xai/grok-4"])
def test_reasoning_tokens_are_counted_once_wherever_they_stand(
    provider, name, written, total, thought
):
    usage = {"prompt_tokens": 100, "completion_tokens": written, "total_tokens": total}
    usage["completion_tokens_details"] = {"reasoning_tokens": thought}
    assert send(provider(name, lambda _: wire.completion(usage=usage))[0]).output_tokens == 1005


@pytest.mark.parametrize(
    ("written", "answer"),
    [
        ("[THINK]Perhaps 3.[/THINK]2", "2"),
        ("[THINK]Perhaps 3.[/THINK]", ""),
        ("[THINK]Perhaps 3.", ""),
        ("<think></think>\n<think>Perhaps 3.</think>2", "2"),
        ('{"rationale": "It leaks a </think> tag.", "q0": "A1"}', None),
        ('A draft: {"q0": "A4"}\n</think>\n{"q0": "A1"}', '{"q0": "A1"}'),
    ],
)
def test_reasoning_is_never_the_reply(provider, written, answer):
    model, _ = provider("hosted_vllm/any", lambda _: wire.completion(written))
    assert send(model).text == (written if answer is None else answer)


def test_a_batch_keeps_a_refusals_text_and_a_block_and_leaves_out_half_a_reply(db, cli):
    rows = [
        {"id": f"r{n}", "prompt": f"Ask {n}", "response": "So.", "model": "a"} for n in range(5)
    ]
    imported(db, rows)
    block = {"code": "content_filter", "message": "filtered"}
    outcomes = [
        {"response": {"body": wire.response({"type": "refusal", "refusal": "I can't help."})}},
        {"response": {"status_code": 400, "body": {"error": block}}},
        {"response": None, "error": block},
        {"response": {"body": wire.completion("Sure, the first", "content_filter")}},
        {"response": {"body": wire.completion("Half a", "abort")}},
    ]
    lines = (json.dumps({"custom_id": f"r{n}"} | each) for n, each in enumerate(outcomes))
    Path("batch.jsonl").write_text("\n".join(lines))
    assert "Left out 1 failed request" in cli("import", "batch.jsonl", "--study", "source").err
    new = [item for item in items(db, "source") if item.model == "served"]
    assert [(item.content["response"], item.metadata.get("ending")) for item in new] == [
        ("I can't help.", None),
        (BLOCKED, "filtered"),
        (BLOCKED, "filtered"),
        ("Sure, the first", "filtered"),
    ]
