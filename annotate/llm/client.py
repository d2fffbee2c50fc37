"""One call, through LiteLLM or straight to a server of one's own."""

import os
import re
import socket
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from annotate.llm.direct import DirectCalls
from annotate.llm.exchange import Exchange
from annotate.llm.litellm_setup import litellm, offer_local_models
from annotate.llm.logprobs import ALTERNATIVES
from annotate.llm.models import Message, Model, Price
from annotate.llm.ollama import ContextCheck
from annotate.llm.provider_errors import Transient, diagnose
from annotate.llm.reading import ReplyReading
from annotate.llm.replies import Reply, RunStopped, UnitFailed
from annotate.options import for_anyone

_FALLBACKS = {
    "logprobs": re.compile(r"log.?prob", re.I),
    "temperature": re.compile(r"temperature", re.I),
    "max_tokens": re.compile(r"max_completion_tokens", re.I),
    "stream_options": re.compile(r"stream_options", re.I),
    "system": re.compile(r"system.{0,20}(role|message|instruction)|role.{0,40}system", re.I),
    "json_schema": re.compile(r"response.?format|schema|grammar|structured|tool", re.I),
    "json_object": re.compile(r"response.?format|json.?(object|mode)", re.I),
}
"""Features that a model may lack, each with the words that a refusal of it contains."""


@dataclass(frozen=True)
class ModelRequest:
    model: Model
    messages: list[Message]
    schema: dict[str, Any] | None = None
    on_text: Callable[[str], None] | None = None
    """Given, the reply is streamed, and this hears all of the text so far."""
    logprobs: bool = False
    """Ask for `Reply.logprobs`. A server that refuses them is asked without."""

    @property
    def most_it_can_cost(self) -> float:
        # Three bytes a token is more tokens than prose takes, in any script.
        size = len(str((self.messages, self.schema)).encode(errors="replace"))
        return (self.model.price or Price(0, 0)).cost(size / 3, self.model.token_limit)


class Client:
    """Learns, as it goes, what each model cannot do, and does without."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._lacking: dict[Model, frozenset[str]] = {}
        self._context = ContextCheck(timeout)
        self._direct = DirectCalls(timeout)

    def send(self, request: ModelRequest) -> Reply:
        """Raises what `diagnose` makes of an error."""
        model = request.model
        access = _access(model)
        while True:
            lacking = self._lacking.get(model, frozenset())
            used, arguments = _arguments(request, lacking)
            reading = ReplyReading(model, request.messages)
            try:
                reply = self._complete(request, access | arguments, reading)
            except Exception as error:
                fault = _own_error(error) or diagnose(error, model)
                if reading.text and isinstance(fault, UnitFailed) and fault.cause == "filtered":
                    # What was streamed before the filter stepped in has been read by someone.
                    reading.reasons = ["content_filter"]
                    return reading.reply(arguments.get("temperature"))
                if reading.text and isinstance(fault, Transient):
                    fault.billed = reading.reply(None)
                rejected = isinstance(fault, UnitFailed) and fault.cause == "rejected"
                blamed = [name for name in used if _FALLBACKS[name].search(str(error))]
                # OpenAI refuses log-probs with a 403, which otherwise means a wrong key.
                if not (blamed and (rejected or blamed[0] == "logprobs")):
                    raise fault from None
                self._lacking[model] = self._lacking.get(model, lacking) | {blamed[0]}
            else:
                if reason := reading.breakdown:
                    message = f"The server broke the reply off, with the reason {reason!r}."
                    raise Transient(UnitFailed(message, "server_error"), billed=reply)
                self._context.check(access, model, arguments["messages"], reply)
                return reply

    def _complete(
        self, request: ModelRequest, arguments: dict[str, Any], reading: ReplyReading
    ) -> Reply:
        posted = self._direct.post(request.model, arguments)
        if posted and posted.ordinary:
            exchange, response = Exchange(posted.body, posted.received), posted.ordinary
        else:
            if request.model.is_local:
                offer_local_models()
            complete, exchange = litellm().completion, Exchange()
            response = complete(
                **arguments,
                timeout=self._timeout,
                litellm_logging_obj=exchange.log_of(arguments),
                client=posted and posted.replaying_client(arguments),
            )
        if request.on_text:
            reading.read_stream(response, request.on_text)
        else:
            reading.read_whole(response, exchange, logprobs=request.logprobs)
        return reading.reply(exchange.temperature(arguments.get("temperature")))


def _access(model: Model) -> dict[str, Any]:
    """Where the call goes, and with which key."""
    access: dict[str, Any] = {"model": model.route}
    missing = [] if model.api_base or model.is_local else _missing_settings(model.route)
    if model.key_env:
        access["api_key"] = os.environ.get(model.key_env)
        missing = [] if access["api_key"] else [model.key_env]
    if missing:
        raise RunStopped(
            f"{model.label} needs {' and '.join(missing)}, which the worker on "
            f"{socket.gethostname()} lacks. Set it in the environment or in .env, and start again."
        )
    if model.api_base:
        # Without a stand-in, LiteLLM would send the provider's own key to this address.
        access = {"api_key": "none", **access, "api_base": model.api_base}
    return access


def _missing_settings(route: str) -> list[str]:
    try:
        litellm().get_llm_provider(route)
    except litellm().BadRequestError:
        raise RunStopped(
            f"No provider is known for the model {route}. Write it as PROVIDER/NAME, such as "
            f"ollama_chat/qwen3, or give its server's address with {for_anyone('api_base')}."
        ) from None
    # Other settings have defaults, or sources such as a cloud's own credentials.
    needed = litellm().validate_environment(route)["missing_keys"]
    keys = [name for name in needed if name.endswith("_API_KEY")]
    return [] if route.startswith(("azure", "ollama")) else keys[:1]


def _arguments(request: ModelRequest, lacking: frozenset[str]) -> tuple[list[str], dict[str, Any]]:
    """The optional features in use, and the call's arguments."""
    model, messages = request.model, [dict(message) for message in request.messages]
    arguments: dict[str, Any] = {"messages": messages, "max_retries": 0, "drop_params": True}
    used: list[str] = []

    def use(feature: str) -> bool:
        if feature not in lacking:
            used.append(feature)
        return feature not in lacking

    if request.logprobs and not model.is_local and use("logprobs"):
        arguments |= {"logprobs": True, "top_logprobs": ALTERNATIVES}
    if model.temperature is not None and use("temperature"):
        arguments["temperature"] = model.temperature
    arguments["max_tokens" if use("max_tokens") else "max_completion_tokens"] = model.token_limit
    if request.on_text:
        arguments["stream"] = True
        if use("stream_options"):
            arguments["stream_options"] = {"include_usage": True}
    if len(messages) > 1 and messages[0]["role"] == "system" and not use("system"):
        system = messages.pop(0)["content"]
        messages[0]["content"] = f"{system}\n\n{messages[0]['content']}"
    if request.schema and use("json_schema"):
        shape = {"name": "answer", "strict": True, "schema": request.schema}
        arguments["response_format"] = {"type": "json_schema", "json_schema": shape}
    elif request.schema and use("json_object"):
        arguments["response_format"] = {"type": "json_object"}
    return used, arguments


def _own_error(error: BaseException | None) -> RunStopped | UnitFailed | None:
    """What the local provider or a stream's listener raised, from under LiteLLM's wrapping."""
    for _ in range(10):
        if error is None or isinstance(error, RunStopped | UnitFailed):
            return error
        error = error.__cause__ or error.__context__
    return None
