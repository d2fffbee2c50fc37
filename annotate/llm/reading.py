"""Make a `Reply` of what LiteLLM returns, whole or as a stream."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from annotate.formats.endings import ending_of, is_broken
from annotate.llm.exchange import Exchange
from annotate.llm.logprobs import Tokens, read_tokens
from annotate.llm.models import Message, Model, count_characters, estimate_tokens
from annotate.llm.reasoning import answer_in, starts_untagged
from annotate.llm.replies import Ending, Reply
from annotate.wording import storable


@dataclass
class ReplyReading:
    """One reply, as far as it has come."""

    model: Model
    prompt: list[Message]
    text: str = ""
    refusal: str = ""
    reasons: list[str] = field(default_factory=list)
    """Why it ended, the provider's own word first. LiteLLM calls some failures `stop`."""
    usage: Any = None
    logprobs: Tokens = field(default_factory=list)
    served_model: str | None = None
    fingerprint: str | None = None
    reasons_apart: bool = False
    """The server gives the reasoning a field of its own."""

    def read_whole(self, response: Any, exchange: Exchange, *, logprobs: bool) -> None:
        choice, received = response.choices[0], exchange.received
        self._take(choice.message, choice.finish_reason)
        self.reasons = [*_sent_reasons(received), *_own_reasons(choice), *self.reasons]
        self.text = self.text or _gemini_text(received)
        self.refusal = getattr(choice.message, "refusal", None) or _refusal_parts(received)
        self.usage = getattr(response, "usage", None)
        self.logprobs = read_tokens(choice) if logprobs else []
        # Where the server names no model, LiteLLM's result names the one that was asked for.
        self.served_model = received.get("model") or received.get("modelVersion")
        self.fingerprint = response.system_fingerprint

    def read_stream(self, chunks: Any, on_text: Callable[[str], None]) -> None:
        if chunks.completion_stream is not None:
            chunks.completion_stream = self._watched(chunks.completion_stream)
        elif connect := chunks.make_call:
            chunks.make_call = lambda **options: self._watched(connect(**options))
        for chunk in chunks:
            self.usage = getattr(chunk, "usage", None) or self.usage
            self.served_model = self.served_model or chunk._hidden_params.get(
                "provider_response_model"
            )
            self.fingerprint = chunk.system_fingerprint or self.fingerprint
            for choice in chunk.choices:
                self._take(choice.delta, choice.finish_reason)
            on_text(self._answer())
        if not self.reasons:
            raise ConnectionError("The reply broke off.")

    @property
    def breakdown(self) -> str:
        """The reason, where the server says that it failed amid the reply."""
        return next(r for r in self.reasons if ending_of(r)) if is_broken(*self.reasons) else ""

    def reply(self, temperature: float | None) -> Reply:
        answer = self._answer()
        ending: Ending = ending_of(*self.reasons) or ("ok" if answer else "empty")
        if self.refusal and not answer:
            answer, ending = storable(self.refusal).strip(), "filtered"
        read = getattr(self.usage, "prompt_tokens", 0)
        written = _written(self.usage)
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
        self.reasons += [finish] if finish else []
        self.reasons_apart |= bool(getattr(message, "reasoning_content", None))

    def _answer(self) -> str:
        is_mixed = starts_untagged(self.model) and not self.reasons_apart
        may_be_reasoning = is_mixed and not (self.reasons and ending_of(*self.reasons) is None)
        return storable(
            answer_in(self.text, self.prompt, may_be_reasoning=may_be_reasoning)
        ).strip()

    def _watched(self, stream: Any) -> Any:
        """This one stream, changed so that each event is seen before LiteLLM parses it."""
        if parse := getattr(stream, "chunk_parser", None):

            def noted(chunk: Any) -> Any:
                self.reasons += _sent_reasons(chunk) if isinstance(chunk, dict) else []
                return parse(chunk=chunk)

            stream.chunk_parser = noted
        return self._noting(stream) if isinstance(stream, Iterator) else stream

    def _noting(self, raw_chunks: Iterator[Any]) -> Iterator[Any]:
        """LiteLLM drops a chunk that holds only a refusal, and rewords the reason for the end."""
        for chunk in raw_chunks:
            for choice in getattr(chunk, "choices", None) or ():
                self.refusal += getattr(choice.delta, "refusal", None) or ""
                self.reasons += _own_reasons(choice)
            yield chunk


def _own_reasons(choice: Any) -> list[str]:
    fields = getattr(choice, "provider_specific_fields", None) or {}
    native = getattr(choice, "native_finish_reason", None) or fields.get("native_finish_reason")
    return [
        reason for reason in (native, choice.finish_reason) if reason and isinstance(reason, str)
    ]


def _sent_reasons(received: dict[str, Any]) -> list[str]:
    """From the body itself: OpenRouter's and OpenAI's, or Gemini's."""
    first: Any = next(iter(received.get("choices") or received.get("candidates") or ()), {})
    reasons = [first.get(key) for key in ("native_finish_reason", "finish_reason", "finishReason")]
    if received.get("object") == "response":
        reasons += [
            (received.get("incomplete_details") or {}).get("reason"),
            received.get("status"),
        ]
    return [reason for reason in reasons if reason and isinstance(reason, str)]


def _gemini_text(received: dict[str, Any]) -> str:
    """LiteLLM drops what Gemini wrote before a filter stopped it."""
    first: Any = next(iter(received.get("candidates") or ()), {})
    parts = (first.get("content") or {}).get("parts") or ()
    return "".join(part.get("text", "") for part in parts if not part.get("thought"))


def _written(usage: Any) -> int:
    """With its reasoning, which some servers count only in the total, or only by itself."""
    read, written, total = (
        getattr(usage, f"{name}_tokens", 0) or 0 for name in ("prompt", "completion", "total")
    )
    details = getattr(usage, "completion_tokens_details", None)
    thought = getattr(details, "reasoning_tokens", 0) or 0
    is_apart = thought > written
    return max(written + thought * is_apart, total - read if read else 0)


def _refusal_parts(received: dict[str, Any]) -> str:
    """From a body of OpenAI's Responses API, of which LiteLLM keeps only the text parts."""
    if received.get("object") != "response":
        return ""
    parts = [part for entry in received["output"] for part in entry.get("content") or ()]
    return "".join(part["refusal"] for part in parts if part.get("type") == "refusal")
