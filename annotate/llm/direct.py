"""Call a server of one's own without LiteLLM, which takes seconds to load and most of a call's CPU.

Only an ordinary reply is read here. Any other, and any error, is handed to LiteLLM as it came, so
that there is one reading of providers' quirks and nothing is asked twice.
"""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import urllib3
from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError
from urllib3.exceptions import ConnectTimeoutError, HTTPError, ReadTimeoutError

from annotate.llm.litellm_setup import litellm
from annotate.llm.models import Model

_REWORDED = re.compile(r"gpt-(?!oss|4o|4\.1)|(^|/)o\d|responses/|chat-latest|audio|search")
"""OpenAI's models for which LiteLLM changes a request's fields or its path."""
_FOR_LITELLM = ("model", "api_base", "api_key", "max_retries", "drop_params")
_MOST_CONNECTIONS = 256


class _Strict(BaseModel):
    model_config = ConfigDict(strict=True, defer_build=True)


class _Message(_Strict):
    content: str = Field(pattern=r"^\s*[^<\s]")
    """LiteLLM takes reasoning out of a text that opens with a tag."""
    refusal: None = None
    reasoning_content: str | None = Field(
        None, validation_alias=AliasChoices("reasoning_content", "reasoning")
    )


class _Choice(_Strict):
    message: _Message
    finish_reason: Literal["stop", "length"]


class _Thought(_Strict):
    reasoning_tokens: int | None = None


class _Usage(_Strict):
    prompt_tokens: int
    completion_tokens: int
    total_tokens: int
    completion_tokens_details: _Thought | None = None


class OrdinaryReply(_Strict):
    """With the names of LiteLLM's own result."""

    choices: list[_Choice] = Field(min_length=1, max_length=1)
    usage: _Usage | None = None
    system_fingerprint: str | None = None
    error: None = None


@dataclass(frozen=True)
class Posted:
    """A request that has been made, and what came of it."""

    body: dict[str, Any]
    answer: urllib3.BaseHTTPResponse | HTTPError

    @cached_property
    def ordinary(self) -> OrdinaryReply | None:
        if isinstance(self.answer, HTTPError) or self.answer.status != 200:
            return None
        try:
            return OrdinaryReply.model_validate_json(self.answer.data)
        except ValidationError:
            return None

    @property
    def received(self) -> bytes:
        return b"" if isinstance(self.answer, HTTPError) else self.answer.data

    def replaying_client(self, arguments: dict[str, Any]) -> Any:
        """For LiteLLM: its first request gets this answer. A further one, as after a redirect,
        is really sent."""
        session = litellm().client_session
        import httpx
        from openai import OpenAI

        unread = [self.answer]

        def respond(request: httpx.Request) -> httpx.Response:
            if not unread:
                return (session or httpx.Client()).send(request)
            answer = unread.pop()
            if isinstance(answer, ConnectTimeoutError):  # urllib3 counts a refusal as one too.
                raise httpx.ConnectError(str(answer))
            if isinstance(answer, ReadTimeoutError):
                raise httpx.ReadTimeout(str(answer))
            if isinstance(answer, HTTPError):
                raise httpx.RemoteProtocolError(str(answer))
            headers = [(k, v) for k, v in answer.headers.items() if k.lower() != "content-encoding"]
            return httpx.Response(answer.status, headers=headers, content=answer.data)

        transport = httpx.MockTransport(respond)
        client: Any = httpx.Client(transport=transport, follow_redirects=True, trust_env=False)
        key, address = arguments["api_key"], arguments["api_base"]
        return OpenAI(api_key=key, base_url=address, max_retries=0, http_client=client)


class DirectCalls:
    def __init__(self, timeout: float) -> None:
        self._pool = urllib3.PoolManager(maxsize=_MOST_CONNECTIONS, timeout=timeout, retries=False)
        self._reaches: dict[Model, bool] = {}

    def post(self, model: Model, arguments: dict[str, Any]) -> Posted | None:
        """Send what LiteLLM would send for these arguments. None where it has to do that itself."""
        if model not in self._reaches:
            self._reaches[model] = _is_plain(model)
        key = arguments.get("api_key", "")
        is_special = "stream" in arguments or "logprobs" in arguments
        if is_special or not (self._reaches[model] and key.isascii() and key.isprintable()):
            return None
        body = {name: value for name, value in arguments.items() if name not in _FOR_LITELLM}
        body["model"] = model.route.removeprefix("openai/")
        headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
        address = f"{model.api_base.rstrip('/')}/chat/completions"
        try:
            sent = json.dumps(body).encode()
            answer = self._pool.urlopen("POST", address, False, body=sent, headers=headers)
        except HTTPError as error:
            return Posted(body, error)
        return Posted(body, answer)


def _is_plain(model: Model) -> bool:
    """It speaks OpenAI's protocol as it stands, with no certificate or proxy to set up."""
    address = urlsplit(model.api_base)
    if address.scheme != "http" or not model.route.startswith("openai/"):
        return False
    is_proxied = getproxies().keys() & {"http", "all"} and not proxy_bypass(address.netloc)
    return not (is_proxied or model.reasons or _REWORDED.search(model.name))
