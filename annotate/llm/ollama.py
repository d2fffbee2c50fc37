"""Notice that Ollama read only part of a prompt, which it does without a word.

Past its context it drops a conversation's earlier turns, and then the front of what is left.
"""

from typing import Any

from annotate.llm.litellm_setup import litellm
from annotate.llm.models import Message, Model
from annotate.llm.replies import Reply, RunStopped

_FINGERPRINT = "fp_ollama"
_CONTEXT_STEP = 1024


class ContextCheck:
    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._fitted: dict[Model, int] = {}
        """The most tokens that each model is known to have read whole."""

    def check(
        self, access: dict[str, Any], model: Model, sent: list[Message], reply: Reply
    ) -> None:
        """Raises RunStopped where `reply` answers less than was `sent`."""
        read = reply.input_tokens
        is_ollama = (
            model.route.startswith("ollama") or reply.served.get("fingerprint") == _FINGERPRINT
        )
        # A proxy hides Ollama's name, but not a count that stops at a round size.
        if not (is_ollama or (model.api_base and read % _CONTEXT_STEP == 0)):
            return
        words = sum(len(message["content"].split()) for message in sent)
        has_turns = sum(message["role"] != "system" for message in sent) > 1
        is_in_doubt = is_ollama and (has_turns or read > self._fitted.get(model, 0))
        if read < words or (is_in_doubt and self._overflows(access, model, sent)):
            raise RunStopped(
                f"The server of {model.label} cut the start off a prompt that is longer than its "
                f"context, and read only {read:,} tokens. That reply was not kept. Start Ollama "
                "with a larger context, as in `OLLAMA_CONTEXT_LENGTH=16384 ollama serve`, or "
                "raise `num_ctx` where the model sets its own, and resume."
            )
        self._fitted[model] = max(read, self._fitted.get(model, 0))

    def _overflows(self, access: dict[str, Any], model: Model, sent: list[Message]) -> bool:
        """Ask again for one token, forbidding the cut. Only Ollama's own API can forbid it."""
        import httpx

        name, _, _, usual = litellm().get_llm_provider(model.route)
        address = model.api_base or usual or litellm().get_secret_str("OLLAMA_API_BASE")
        root = (address or "http://localhost:11434").rstrip("/").removesuffix("/v1")
        body = {"model": name, "messages": sent, "stream": False, "truncate": False}
        try:
            answer = (litellm().client_session or httpx).post(
                f"{root}/api/chat",
                json=body | {"options": {"num_predict": 1}},
                headers={"Authorization": f"Bearer {access.get('api_key', 'none')}"},
                timeout=self._timeout,
            )
        except httpx.HTTPError:
            return False  # The count of words has already had its say.
        return bool(answer.is_error and "context length" in answer.text)
