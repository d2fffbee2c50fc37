"""A model to call, and its price. Nothing here imports LiteLLM, so pages may use it."""

import json
import re
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

BASELINE = "baseline"
LEARNED = "learned"
LOCAL_PREFIX = "local/"
LOCAL_EXTRA = ("torch", "transformers", "llguidance")
EXAMPLE_HOSTED = "openai/gpt-5.4-mini"
RECOMMENDED_LOCAL = "local/Qwen/Qwen3-4B-Instruct-2507"
DEFAULT_MAX_TOKENS = 2048
LOCAL_MAX_TOKENS = 512
REASONING_MAX_TOKENS = 16_384
RETIREMENT_NOTICE_DAYS = 60

Message = dict[str, str]
"""`role` and `content`."""


@dataclass(frozen=True)
class Price:
    """US dollars for a million tokens."""

    input: float
    output: float

    def cost(self, input_tokens: float, output_tokens: float) -> float:
        return (input_tokens * self.input + output_tokens * self.output) / 1e6


FREE = Price(0.0, 0.0)


class Model(BaseModel):
    """Where a call goes, and with which settings. It names a key's variable, never the key."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    name: str = Field(min_length=1, max_length=150)
    """As LiteLLM knows it, or as the server at `api_base` does."""
    alias: str = ""
    """The name that it was saved under, if any."""
    api_base: str = ""
    key_env: str = ""
    input_price: float | None = Field(default=None, ge=0)
    output_price: float | None = Field(default=None, ge=0)
    temperature: float | None = Field(default=None, ge=0, le=2)
    max_tokens: int | None = Field(default=None, ge=1)

    @property
    def label(self) -> str:
        """What people call it, in studies and results."""
        return self.alias or self.name

    @property
    def is_local(self) -> bool:
        return self.name.startswith(LOCAL_PREFIX) and not self.api_base

    @property
    def route(self) -> str:
        """The name with its provider. A server of no known provider speaks OpenAI's protocol."""
        if self.name.startswith("ollama/"):
            # LiteLLM's `ollama/` joins the messages into one, and calls a cut reply whole.
            return self.name.replace("ollama/", "ollama_chat/", 1)
        if not self.api_base or self.name.partition("/")[0] in _SERVER_PROVIDERS:
            return self.name
        return f"openai/{self.name}"

    @property
    def price(self) -> Price | None:
        """None where nobody knows it. A side that was not given is as listed."""
        given = {"input": self.input_price, "output": self.output_price}
        own = {side: price for side, price in given.items() if price is not None}
        if len(own) == len(given):
            return Price(**own)
        return replace(listed, **own) if (listed := self._listed_price) else None

    @property
    def missing_price(self) -> str:
        """`input` or `output`, where only the other's price is known."""
        if self.price or (self.input_price is None) == (self.output_price is None):
            return ""
        return "input" if self.input_price is None else "output"

    @property
    def _listed_price(self) -> Price | None:
        if self.is_local or self.name == BASELINE:
            return FREE
        listed = _listing(self.name)
        if "input_cost_per_token" not in listed:
            return None
        return Price(
            listed["input_cost_per_token"] * 1e6, listed.get("output_cost_per_token", 0.0) * 1e6
        )

    @property
    def place(self) -> str:
        return self.api_base or ("on the worker's machine" if self.is_local else "at its provider")

    @property
    def price_words(self) -> str:
        price = self.price
        if price is None or price == FREE:
            return "free" if price else "price unknown"
        return f"${price.input:.4g} in and ${price.output:.4g} out for a million tokens"

    @property
    def retirement(self) -> str:
        """A warning, where its provider has retired it or soon will."""
        try:
            day = date.fromisoformat(_listing(self.name).get("deprecation_date", ""))
        except ValueError:
            return ""
        left = (day - datetime.now(UTC).date()).days
        if left > RETIREMENT_NOTICE_DAYS:
            return ""
        if left > 0:
            return f"{self.name} is due to be retired on {day}, after which no run can be repeated."
        return f"{self.name} is listed as retired since {day}, so its calls may fail."

    @property
    def reasons(self) -> bool:
        """Known to spend tokens on thinking before it answers."""
        return not self.is_local and bool(_listing(self.name).get("supports_reasoning"))

    @property
    def token_limit(self) -> int:
        if self.max_tokens is not None:
            return self.max_tokens
        if self.is_local:
            return LOCAL_MAX_TOKENS
        wanted = REASONING_MAX_TOKENS if self.reasons else DEFAULT_MAX_TOKENS
        return min(wanted, int(_listing(self.name).get("max_output_tokens") or wanted))

    def with_defaults(self, **settings: Any) -> "Model":
        """A copy with these settings wherever the user chose none."""
        unset = {name: value for name, value in settings.items() if getattr(self, name) is None}
        return self.model_copy(update=unset)


_SETTINGS = {
    "name": "the model",
    "api_base": "the address",
    "key_env": "the key's variable",
    "input_price": "the input price",
    "output_price": "the output price",
    "temperature": "the temperature",
    "max_tokens": "the token limit",
}


def describe_change(old: Model, new: Model) -> str:
    """What saving `new` did, where `old` had its name."""
    changes = [
        f"{words} from {_shown(was)} to {_shown(now)}"
        for setting, words in _SETTINGS.items()
        if (was := getattr(old, setting)) != (now := getattr(new, setting))
    ]
    if not changes:
        return f"{new.label} was saved already, with these settings."
    return f"Replaced {new.label}, changing {', '.join(changes)}."


def _shown(value: object) -> str:
    return "none" if value in (None, "") else str(value)


def estimate_tokens(characters: int) -> int:
    """About four characters a token, which holds for English in current tokenizers."""
    return characters // 4 + 1


def count_characters(messages: list[Message]) -> int:
    return sum(len(message["content"]) for message in messages)


_SERVER_PROVIDERS = frozenset(
    {
        "anthropic",
        "azure",
        "azure_ai",
        "gemini",
        "hosted_vllm",
        "huggingface",
        "litellm_proxy",
        "llamafile",
        "lm_studio",
        "ollama",
        "ollama_chat",
        "openai",
        "openrouter",
    }
)
_ROUTED = ("bedrock", "vertex_ai")


def _listing(name: str) -> dict[str, Any]:
    provider, _, bare = name.partition("/")
    table = _price_table()
    if name in table:
        return table[name]
    # A route or a region may stand in the middle, as in bedrock/converse/NAME.
    last = bare.rpartition("/")[2] if provider in _ROUTED or bare.startswith("responses/") else bare
    if f"{provider}/{last}" in table:
        return table[f"{provider}/{last}"]
    listed = table.get(last, {})
    # The table splits some providers, as in bedrock_converse and vertex_ai-language-models.
    family = re.sub(r"(_converse|_chat|-.+)$", "", listed.get("litellm_provider", ""))
    return listed if provider.removesuffix("_chat") == family else {}


@cache
def _price_table() -> dict[str, dict[str, Any]]:
    """The table that LiteLLM ships, read as a file: importing LiteLLM takes seconds and 240 MB."""
    spec = find_spec("litellm")
    assert spec is not None
    assert spec.origin is not None
    path = Path(spec.origin).with_name("model_prices_and_context_window_backup.json")
    table: dict[str, dict[str, Any]] = json.loads(path.read_bytes())
    return table
