"""A call that goes straight to a server sends and reads what it would through LiteLLM."""

import pytest

from annotate.llm import client, direct
from annotate.llm.client import Client, ModelRequest
from annotate.llm.models import Model
from annotate.llm.prompting import briefed
from annotate.llm.provider_errors import Transient
from annotate.llm.replies import RunStopped, UnitFailed
from tests.live.providers import wire
from tests.live.scripted import Fail

SCHEMA = {"type": "object", "properties": {"a": {"type": "string"}}, "additionalProperties": False}


def with_message(**fields):
    answer = wire.completion()
    answer["choices"][0]["message"] |= fields
    return answer


def outcome(model):
    try:
        return Client(10).send(ModelRequest(model, briefed("Be brief.", "H\u00e9llo"), SCHEMA))
    except Transient as fault:
        return "again", str(fault.final), fault.billed
    except (UnitFailed, RunStopped) as fault:
        return type(fault), getattr(fault, "cause", ""), str(fault)


def assert_alike(monkeypatch, name, answer):
    with wire.WireServer(lambda _: answer) as server:
        model = Model(name=name, api_base=f"{server.url}/v1/", temperature=0)
        straight, sent = outcome(model), [(r.path, r.body) for r in server.requests]
        server.requests.clear()
        monkeypatch.setattr(direct, "_is_plain", lambda _: False)
        assert (straight, sent) == (outcome(model), [(r.path, r.body) for r in server.requests])


@pytest.mark.parametrize(
    "name", ["m", "openai/m", "Qwen/Qwen3-4B", "gpt-4o-mini", "gpt-oss-20b", "o3", "gpt-5.4-mini"]
)
def test_the_request_is_the_same(monkeypatch, name):
    assert_alike(monkeypatch, name, wire.completion())


@pytest.mark.parametrize(
    "answer",
    [
        wire.completion("Half a", "length", system_fingerprint="fp"),
        wire.completion("Half a", "abort"),
        wire.completion("<budget:thinking>Hm.</budget:thinking>Fine."),
        wire.completion("Hm.</think>Fine."),
        wire.completion("a\ud800b"),
        wire.completion(usage=None),
        wire.completion(usage={"total_tokens": 7}),
        wire.completion(error={"message": "It broke.", "code": 500}),
        wire.completion(choices=[]),
        with_message(reasoning="Hm."),
        with_message(content=None, refusal="No."),
        wire.error(400, "This model's maximum context length is 8 tokens."),
        wire.error(400, "Words.", code="invalid_prompt"),
        wire.error(400, "response_format is not supported"),
        wire.error(401, "Wrong key."),
        wire.error(422, "Odd."),
        wire.error(503, "Busy."),
    ],
)
def test_the_answer_is_read_alike_and_asked_for_as_often(monkeypatch, answer):
    assert_alike(monkeypatch, "m", answer)


def test_an_ordinary_call_needs_no_litellm(serve, monkeypatch):
    monkeypatch.setattr(client, "litellm", None)
    assert outcome(serve(lambda _: "Fine.").model()).text == "Fine."


def test_a_redirect_is_followed(serve):
    there = serve(lambda _: "Fine.")
    moved = serve(lambda _: Fail(307, headers={"Location": f"{there.url}/chat/completions"}))
    assert outcome(moved.model()).text == "Fine."
    assert (len(moved.requests), len(there.requests)) == (1, 1)
