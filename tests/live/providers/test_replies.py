"""What is read from each provider's replies, and from LiteLLM's table."""

import datetime
import re
from pathlib import Path
from types import SimpleNamespace

import pytest

from annotate.llm import models
from annotate.llm.client import Client, ModelRequest
from annotate.llm.litellm_setup import litellm
from annotate.llm.models import EXAMPLE_HOSTED, Model
from annotate.llm.prompting import assistant, user
from annotate.llm.replies import RunStopped
from tests.live.asking import ask
from tests.live.providers import wire

REFUSAL = {"type": "refusal", "refusal": "I can't help."}
ROOT = Path(__file__).parents[3]


def send(model, *messages, heard=None):
    on_text = None if heard is None else heard.append
    return Client(10).send(ModelRequest(model, list(messages) or [user("Hello")], None, on_text))


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("openai/gpt-5.4-mini", wire.chunks({"refusal": "I can't"}, {"refusal": " help."})),
        ("azure/gpt-4o", wire.chunks({"refusal": "I can't"}, {"refusal": " help."})),
        ("openrouter/a/b", wire.chunks({"refusal": "I can't"}, {"refusal": " help."})),
        ("openai/gpt-5.2-pro", wire.response(REFUSAL)),
        (
            "openai/gpt-5.2-pro",
            [
                {"type": "response.refusal.delta", "delta": "I can't help.", "output_index": 0},
                {"type": "response.completed", "response": wire.response(REFUSAL)},
            ],
        ),
    ],
)
def test_a_refusal_is_the_reply(provider, name, answer):
    model, _ = provider(name, lambda _: answer)
    assert send(model, heard=[] if isinstance(answer, list) else None).text == "I can't help."


@pytest.mark.parametrize(
    ("prompt", "written", "answer"),
    [
        ("Hi", "They greet me.\n</think>\n\nHello.", "Hello."),
        ("Hi", "They greet me.</think>Hello.", "Hello."),
        ("Hi", "Wrap it in <think> and </think> tags.", None),
        ("Hi", "It ends at `</think>`, as a rule.", None),
        ("Rate: a </think> b", '{"rationale": "It has a stray </think> tag.", "q0": "A1"}', None),
        ("Rate: a </think> b", "A stray </think> tag.\n</think>\nA1", "A1"),
    ],
)
def test_only_what_follows_the_reasoning_is_the_reply(provider, prompt, written, answer):
    model, _ = provider("hosted_vllm/any", lambda _: wire.completion(written))
    assert send(model, user(prompt)).text == (answer or written)


def test_untagged_reasoning_is_neither_streamed_nor_kept_when_cut(provider):
    name, heard = "hosted_vllm/Qwen/Qwen3-4B-Thinking-2507", []
    pieces = [{"content": piece} for piece in ("They greet", " me.</think>", "Hel", "lo.")]
    send(provider(name, lambda _: wire.chunks(*pieces))[0], heard=heard)
    assert set(heard) == {"", "Hel", "Hello."}
    cut = send(provider(name, lambda _: wire.completion("They greet", "length"))[0])
    assert (cut.text, cut.ending) == ("", "truncated")
    apart = wire.chunks({"reasoning_content": "Hm."}, {"content": "Hel"}, finish="length")
    assert send(provider(name, lambda _: apart)[0], heard=[]).text == "Hel"


@pytest.mark.parametrize(
    ("name", "answer", "served", "temperature"),
    [
        ("openai/gpt-4o", wire.completion(), "served", 0),
        ("openai/gpt-4o", wire.chunks({"content": "Fine."}), "served", 0),
        ("openai/o3", wire.completion(), "served", None),
        (
            "openai/gpt-5.2-pro",
            wire.response({"type": "output_text", "text": "Fine."}),
            "served",
            None,
        ),
        ("gemini/gemini-2.5-flash", wire.gemini(), "served", 0),
        ("gemini/gemini-2.5-flash", [wire.gemini()], "served", 0),
        ("anthropic/claude-haiku-4-5", wire.anthropic(), "served", 0),
        ("bedrock/amazon.nova-lite-v1:0", wire.bedrock(), "", 0),
    ],
)
def test_a_reply_records_what_was_sent_and_who_answered(
    provider, name, answer, served, temperature
):
    model, server = provider(name, lambda _: answer, temperature=0)
    reply = send(model, heard=[] if isinstance(answer, list) else None)
    assert (reply.text, reply.served["model"]) == ("Fine.", served)
    assert reply.served["temperature"] == temperature
    assert ("temperature" in server.requests[0].text) == (temperature is not None)


def test_a_call_to_anthropic_fetches_no_list_of_headers(provider, monkeypatch):
    model, server = provider("anthropic/claude-haiku-4-5", lambda _: wire.anthropic())
    monkeypatch.setattr(litellm(), "anthropic_beta_headers_url", f"{server.url}/headers")
    send(model)
    assert [request.path for request in server.requests] == ["/v1/messages"]


def ollama(context, *, can_refuse=True):
    """Ollama's two protocols. Each word is two tokens here."""

    def script(request):
        sizes = [2 * len(message["content"].split()) for message in request.body["messages"]]
        if sum(sizes) > context and can_refuse and request.body.get("truncate") is False:
            return 400, {"error": "the input length exceeds the context length"}
        while sum(sizes) > context and len(sizes) > 1:
            sizes.pop(0)
        read = min(sum(sizes), context)
        if request.path == "/api/chat":
            reply = {
                "model": "m",
                "message": assistant("Fine."),
                "done": True,
                "done_reason": "stop",
            }
            return reply | {"prompt_eval_count": read, "eval_count": 2}
        usage = wire.USAGE | {"prompt_tokens": read}
        return wire.completion(usage=usage, system_fingerprint="fp_ollama")

    return script


@pytest.mark.parametrize("name", ["ollama_chat/m", "m"])
@pytest.mark.parametrize(
    ("messages", "can_refuse"),
    [
        ([user("word " * 2100)], True),
        ([user("word " * 100), assistant("word " * 1000), user("word " * 1000)], True),
        ([user("word " * 5000)], False),
    ],
)
def test_a_prompt_that_ollama_cut_stops_the_run(provider, name, messages, can_refuse):
    model, server = provider("ollama_chat/m", ollama(4096, can_refuse=can_refuse))
    model = model if name == model.name else Model(name=name, api_base=f"{server.url}/v1")
    assert send(model, user("word " * 2048)).text == "Fine.", "this one just fits"
    with pytest.raises(RunStopped, match="OLLAMA_CONTEXT_LENGTH"):
        send(model, *messages)


def test_ollama_is_not_asked_twice_about_a_length_that_fitted(db, provider):
    model, server = provider("ollama_chat/m", ollama(4096))
    run, _ = ask(db, model, {"concurrency": 1}, units=5)
    chats = [request for request in server.requests if request.path == "/api/chat"]
    assert (run.succeeded, len(chats)) == (5, 5 + 1)


@pytest.mark.parametrize(
    "name",
    [
        "bedrock/us.amazon.nova-lite-v1:0",
        "bedrock/converse/us.amazon.nova-lite-v1:0",
        "vertex_ai/gemini-2.5-flash",
        "openai/responses/gpt-5.4-mini",
    ],
)
def test_a_price_and_limits_are_found_under_the_tables_own_name_for_a_provider(name):
    listed = litellm().model_cost[name.rpartition("/")[2]]
    model = Model(name=name)
    assert model.price.input == pytest.approx(listed["input_cost_per_token"] * 1e6)
    assert model.reasons == bool(listed.get("supports_reasoning"))


def test_one_providers_price_is_not_anothers():
    assert Model(name="hosted_vllm/gemini-2.5-flash").price is None
    assert Model(name="hosted_vllm/openai/gpt-4o").price is None


@pytest.mark.parametrize(
    ("today", "words"),
    [("2026-01-01", ""), ("2026-12-01", "due to be retired on"), ("2026-12-11", "retired since")],
)
def test_a_retired_model_is_warned_of(monkeypatch, today, words):
    now = datetime.datetime.fromisoformat(f"{today}T12:00Z")
    monkeypatch.setattr(models, "datetime", SimpleNamespace(now=lambda _: now))
    warning = Model(name="openai/gpt-5-mini").retirement
    assert f"{words} 2026-12-11" in warning if words else not warning


def test_no_example_names_a_model_that_has_a_date_of_retirement():
    pages = [ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("annotate/**/*.py")]
    text = "\n".join([EXAMPLE_HOSTED, *(page.read_text() for page in pages)])
    for name in set(re.findall(r"\bopenai/(gpt-\d[\w.-]*\w)", text)):
        assert "deprecation_date" not in litellm().model_cost[name], name
