"""Make a `Reply` of what LiteLLM returns, whole or as a stream."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from annotate.llm.exchange import Exchange
from annotate.llm.logprobs import Tokens, read_tokens
from annotate.llm.models import Message, Model, count_characters, estimate_tokens
from annotate.llm.reasoning import answer_in, starts_untagged
from annotate.llm.replies import Ending, Reply
from annotate.wording import storable

_ENDINGS: dict[str, Ending] = {"length": "truncated", "content_filter": "filtered"}


@dataclass
class Reading:
    """One reply, as far as it has come."""

    model: Model
    prompt: list[Message]
    text: str = ""
    refusal: str = ""
    finish: str | None = None
    usage: Any = None
    logprobs: Tokens = field(default_factory=list)
    served_model: str | None = None
    fingerprint: str | None = None
    reasons_apart: bool = False
    """The server gives the reasoning a field of its own."""

    def read_whole(self, response: Any, exchange: Exchange, *, logprobs: bool) -> None:
        choice, received = response.choices[0], exchange.received
        self._take(choice.message, choice.finish_reason)
        self.refusal = getattr(choice.message, "refusal", None) or _refusal_parts(received)
        self.usage = getattr(response, "usage", None)
        self.logprobs = read_tokens(choice) if logprobs else []
        # Where the server names no model, LiteLLM's result names the one that was asked for.
        self.served_model = received.get("model") or received.get("modelVersion")
        self.fingerprint = response.system_fingerprint

    def read_stream(self, chunks: Any, on_text: Callable[[str], None]) -> None:
        if isinstance(chunks.completion_stream, Iterator):
            chunks.completion_stream = self._noting_refusals(chunks.completion_stream)
        for chunk in chunks:
            self.usage = getattr(chunk, "usage", None) or self.usage
            self.served_model = self.served_model or chunk._hidden_params.get(
                "provider_response_model"
            )
            self.fingerprint = chunk.system_fingerprint or self.fingerprint
            for choice in chunk.choices:
                self._take(choice.delta, choice.finish_reason)
            on_text(self._answer())
        if self.finish is None:
            raise ConnectionError("The reply broke off.")

    def reply(self, temperature: float | None) -> Reply:
        answer = self._answer()
        ending = _ENDINGS.get(self.finish or "", "ok" if answer else "empty")
        if self.refusal and not answer:
            answer, ending = storable(self.refusal).strip(), "filtered"
        read = getattr(self.usage, "prompt_tokens", 0)
        written = getattr(self.usage, "completion_tokens", 0)
        read = read or estimate_tokens(count_characters(self.prompt))
        written = written or estimate_tokens(len(self.text + self.refusal))
        cost = price.cost(read, written) if (price := self.model.price) else None
        served = {
            "label": self.model.label,
            "model": storable(str(self.served_model or "")),
            "fingerprint": storable(str(self.fingerprint or "")),
            "temperature": temperature,
        }
        return Reply(answer, ending, read, written, cost, logprobs=self.logprobs, served=served)

    def _take(self, message: Any, finish: str | None) -> None:
        self.text += message.content or ""
        self.finish = finish or self.finish
        self.reasons_apart |= bool(getattr(message, "reasoning_content", None))

    def _answer(self) -> str:
        is_mixed = starts_untagged(self.model) and not self.reasons_apart
        may_be_reasoning = is_mixed and self.finish in (None, "length", "content_filter")
        return storable(
            answer_in(self.text, self.prompt, may_be_reasoning=may_be_reasoning)
        ).strip()

    def _noting_refusals(self, raw_chunks: Iterator[Any]) -> Iterator[Any]:
        """LiteLLM takes a chunk that holds only a refusal for an empty one, and drops it."""
        for chunk in raw_chunks:
            for choice in getattr(chunk, "choices", None) or ():
                self.refusal += getattr(choice.delta, "refusal", None) or ""
            yield chunk


def _refusal_parts(received: dict[str, Any]) -> str:
    """From a body of OpenAI's Responses API, of which LiteLLM keeps only the text parts."""
    if received.get("object") != "response":
        return ""
    parts = [part for entry in received["output"] for part in entry.get("content") or ()]
    return "".join(part["refusal"] for part in parts if part.get("type") == "refusal")
