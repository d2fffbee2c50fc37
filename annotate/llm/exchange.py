"""What went over the wire in one call. LiteLLM's own result leaves some of it out."""

import json
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any
from uuid import uuid4

_SETTINGS = ("generationConfig", "inferenceConfig", "options", "parameters")
"""Where Gemini, Bedrock, Ollama and Hugging Face keep a request's temperature."""


@dataclass
class Exchange:
    """The two bodies, as LiteLLM's hooks give them: as JSON text, or already parsed."""

    request: object = None
    response: object = None

    def log_of(self, arguments: dict[str, Any]) -> Any:
        """LiteLLM's log of one call, which fills this in. A global callback would hear others'."""
        from litellm.litellm_core_utils.litellm_logging import Logging

        return Logging(
            model=arguments["model"],
            messages=arguments["messages"],
            stream=arguments.get("stream", False),
            call_type="completion",
            start_time=datetime.now(),  # noqa: DTZ005 - LiteLLM subtracts it from a local time
            litellm_call_id=str(uuid4()),
            function_id="",
            dynamic_input_callbacks=[_recorder_type()(self)],
        )

    @property
    def sent(self) -> dict[str, Any]:
        return _as_object(self.request)

    @property
    def received(self) -> dict[str, Any]:
        """Empty for a stream."""
        return _as_object(self.response)

    def temperature(self, asked: float | None) -> float | None:
        """The one that was sent. LiteLLM silently drops it for a model that takes none."""
        if not (sent := self.sent):
            return asked
        places = [sent, *(_as_object(sent.get(name)) for name in _SETTINGS)]
        return next((place["temperature"] for place in places if "temperature" in place), None)


@cache
def _recorder_type() -> Any:
    from litellm.integrations.custom_logger import CustomLogger

    class Recorder(CustomLogger):
        def __init__(self, exchange: Exchange) -> None:
            super().__init__()
            self._exchange = exchange

        def log_pre_api_call(self, model: Any, messages: Any, kwargs: Any) -> None:
            self._exchange.request = kwargs["additional_args"].get("complete_input_dict")

        def log_post_api_call(self, kwargs: Any, *_: Any, **__: Any) -> None:
            self._exchange.response = kwargs.get("original_response")

    return Recorder


def _as_object(body: object) -> dict[str, Any]:
    if isinstance(body, str | bytes):
        with suppress(ValueError):
            body = json.loads(body)
    return body if isinstance(body, dict) else {}
