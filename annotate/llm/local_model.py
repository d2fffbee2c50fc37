"""Run a Hugging Face chat model in this process, holding its output to a JSON schema if asked."""

import inspect
import json
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import Any

import llguidance
import llguidance.hf
import torch
import transformers

from annotate.llm.models import Message
from annotate.llm.replies import RunStopped, UnitFailed

MOST_LIST_ENTRIES = 8


class _Loaded:
    def __init__(self, name: str) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        device = torch.accelerator.current_accelerator(check_available=True)
        try:
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(
                name, trust_remote_code=False
            )
            # Pickled weights and a repository's own code could run anything.
            self.model = transformers.AutoModelForCausalLM.from_pretrained(
                name,
                dtype="auto" if device else torch.float32,
                use_safetensors=True,
                trust_remote_code=False,
            ).to(device or "cpu")
        except Exception as error:
            cause = str(error).partition("\n")[0][:200]
            raise RunStopped(
                f"local/{name} cannot be loaded. Give a Hugging Face chat model as "
                f"local/OWNER/NAME, or a folder as local/PATH. The cause: {cause}"
            ) from None
        if not self.tokenizer.chat_template:
            raise RunStopped(
                f"local/{name} is no chat model. Choose its instruction-tuned version."
            )
        ends = self.model.generation_config.eos_token_id
        ends = [self.tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])]
        self.end_tokens = [token for token in dict.fromkeys(ends) if token is not None]
        # Transformers is renaming it, one model at a time.
        takes = inspect.signature(self.model.forward).parameters
        self._cache_name = "cache" if "cache" in takes else "past_key_values"
        self._last: tuple[list[int], Any] = ([], None)

    @cached_property
    def vocabulary(self) -> Any:
        size = max(self.model.config.get_text_config().vocab_size, len(self.tokenizer))
        return llguidance.hf.from_tokenizer(self.tokenizer, size, self.end_tokens)

    def next_scores(self, tokens: list[int]) -> Any:
        """What `tokens` shares with the last call, such as a rubric, is not computed again."""
        (known, cache), self._last = self._last, ([], None)
        pairs = enumerate(zip(known, tokens[:-1], strict=False))
        shared = next((at for at, (a, b) in pairs if a != b), min(len(known), len(tokens) - 1))
        if shared < len(known):
            if shared and all(type(layer) is transformers.DynamicLayer for layer in cache.layers):
                cache.crop(shared - len(known))
            else:
                cache, shared = None, 0
        new = torch.tensor([tokens[shared:]], device=self.model.device)
        with torch.inference_mode():
            output = self.model(new, use_cache=True, logits_to_keep=1, **{self._cache_name: cache})
        self._last = (list(tokens), output[self._cache_name])
        return output.logits[0, -1].float().cpu()


load = lru_cache(maxsize=2)(_Loaded)


class LocalReply:
    """Iterate for the reply, piece by piece. `finish` and `usage` are then set.

    A process runs one at a time, which `limits.Gate` sees to.
    """

    def __init__(
        self,
        name: str,
        messages: list[Message],
        max_tokens: int,
        temperature: float | None,
        schema: dict[str, Any] | None,
    ) -> None:
        self._name, self._messages, self._schema = name, messages, schema
        self._max_tokens, self._temperature = max_tokens, temperature
        self.finish = "length"
        self.usage: dict[str, int] = {}

    def __iter__(self) -> Iterator[str]:
        loaded = load(self._name)
        prompt = self._prompt(loaded)
        written: list[int] = []
        sent = ""
        for tokens in self._tokens(loaded, prompt):
            written += tokens
            text = loaded.tokenizer.decode(written, clean_up_tokenization_spaces=False)
            if not text.endswith("\ufffd"):  # Half of a character: wait for the rest.
                yield text[len(sent) :]
                sent = text
        counts = {"prompt_tokens": len(prompt), "completion_tokens": len(written)}
        self.usage = {**counts, "total_tokens": sum(counts.values())}

    def _prompt(self, loaded: _Loaded) -> list[int]:
        messages = [
            {"role": message["role"], "content": _inert(message["content"], loaded.tokenizer)}
            for message in self._messages
        ]
        try:
            prompt: list[int] = loaded.tokenizer.apply_chat_template(
                messages, add_generation_prompt=True, return_dict=False, enable_thinking=False
            )
        except Exception as error:
            raise UnitFailed(f"The model's chat template refused: {error}", "rejected") from None
        room = getattr(loaded.model.config.get_text_config(), "max_position_embeddings", None)
        if room and len(prompt) + self._max_tokens > room:
            raise UnitFailed(
                f"The prompt has {len(prompt):,} tokens, and the model reads {room:,}.", "too_long"
            )
        return prompt

    def _tokens(self, loaded: _Loaded, prompt: list[int]) -> Iterator[list[int]]:
        matcher = self._matcher(loaded)
        tokens = list(prompt)
        while len(tokens) - len(prompt) < self._max_tokens:
            # What the schema leaves no choice about needs no pass through the model.
            new = matcher.compute_ff_tokens() if matcher else []
            new = new or [self._choose(loaded, loaded.next_scores(tokens), matcher)]
            if new[0] in loaded.end_tokens:
                self.finish = "stop"
                return
            yield new
            tokens += new
            if matcher and (not matcher.consume_tokens(new) or matcher.is_stopped()):
                self.finish = "stop"
                return

    def _choose(self, loaded: _Loaded, scores: Any, matcher: Any) -> int:
        if matcher:
            allowed = torch.frombuffer(bytearray(matcher.compute_logit_bias()), dtype=torch.uint8)
            scores = scores.masked_fill(allowed[: len(scores)] == 0, -torch.inf)
        own = loaded.model.generation_config
        temperature = self._temperature
        if temperature is None:
            temperature = (own.temperature or 1.0) if own.do_sample else 0.0
        if temperature == 0:
            return int(scores.argmax())
        best = scores.topk(own.top_k or 50)
        return int(best.indices[torch.multinomial((best.values / temperature).softmax(0), 1)])

    def _matcher(self, loaded: _Loaded) -> Any:
        if self._schema is None:
            return None
        # A small model can ramble without end, so the free texts share out the token limit.
        texts = max(1, json.dumps(self._schema).count('"type": "string"}'))
        schema = _bounded(self._schema, max(40, self._max_tokens * 3 // 2 // texts))
        layout: Any = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
        grammar = llguidance.LLMatcher.grammar_from_json_schema(schema, layout | {"lenient": True})
        matcher = llguidance.LLMatcher(loaded.vocabulary, grammar, log_level=0)
        if matcher.is_error():
            raise UnitFailed(f"The schema cannot be enforced: {matcher.get_error()}", "rejected")
        return matcher


def _bounded(schema: Any, characters: int) -> Any:
    if isinstance(schema, list):
        return [_bounded(part, characters) for part in schema]
    if not isinstance(schema, dict):
        return schema
    bounded = {name: _bounded(part, characters) for name, part in schema.items()}
    if schema.get("type") == "string" and "enum" not in schema:
        bounded.setdefault("maxLength", max(characters, schema.get("minLength", 0)))
    if schema.get("type") == "array":
        choices = len(schema.get("items", {}).get("enum", ())) or MOST_LIST_ENTRIES
        bounded.setdefault("maxItems", max(choices, schema.get("minItems", 0)))
    return bounded


def _inert(text: str, tokenizer: Any) -> str:
    """Break up a control token that a text spells out, or it could end its turn."""
    for token in tokenizer.added_tokens_decoder.values():
        if token.special:
            text = text.replace(token.content, f"{token.content[0]}\u200b{token.content[1:]}")
    return text
