"""`local/NAME` as a LiteLLM provider. PyTorch is imported only once such a model is called."""

import os
from collections.abc import Iterator
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from litellm.llms.custom_llm import CustomLLM
from litellm.types.utils import GenericStreamingChunk, ModelResponse

from annotate.llm.models import LOCAL_EXTRA, LOCAL_MAX_TOKENS
from annotate.llm.replies import RunStopped

if TYPE_CHECKING:
    from annotate.llm.local_model import LocalReply


class LocalProvider(CustomLLM):
    def completion(self, *_: Any, **call: Any) -> ModelResponse:
        generation = _generation(call)
        message = {"role": "assistant", "content": "".join(generation)}
        return ModelResponse(
            model=call["model"],
            choices=[{"index": 0, "message": message, "finish_reason": generation.finish}],
            usage=generation.usage,
        )

    def streaming(self, *_: Any, **call: Any) -> Iterator[GenericStreamingChunk]:
        generation = _generation(call)
        for piece in generation:
            yield {"text": piece, "is_finished": False, "finish_reason": "", "usage": None}
        usage: Any = generation.usage
        yield {"text": "", "is_finished": True, "finish_reason": generation.finish, "usage": usage}


def _generation(call: dict[str, Any]) -> "LocalReply":
    if not all(map(find_spec, LOCAL_EXTRA)):
        raise RunStopped(
            "Local models need the `local` extra. Run `./run install-local`, or "
            "install intent-annotate again with `[local]` after its path or address."
        )
    # PyTorch's threads spin while they wait, which is ruinous beside a busy server.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    from annotate.llm.local_model import LocalReply

    settings = call["optional_params"]
    return LocalReply(
        call["model"],
        call["messages"],
        settings.get("max_tokens") or LOCAL_MAX_TOKENS,
        settings.get("temperature"),
        settings.get("response_format", {}).get("json_schema", {}).get("schema"),
    )
