"""Sort a provider's error: try again, fail this unit, or stop the run and name the remedy."""

import os
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any, TypeGuard

from annotate.formats.endings import FILTER_CODES
from annotate.llm.models import Model
from annotate.llm.replies import Reply, RunStopped, UnitFailed
from annotate.options import for_anyone

_ACCOUNT_CODES = frozenset({"access_terminated", "account_deactivated"})
_CREDIT_CODES = frozenset({"insufficient_quota", "billing_hard_limit_reached", "Arrearage"})
_UNREACHABLE = frozenset({"ConnectError", "ConnectTimeout", "ConnectionRefusedError"})
_NO_CLOUD_CREDENTIALS = frozenset({"DefaultCredentialsError", "RefreshError", "NoCredentialsError"})

_POLICY = re.compile(
    r"content.?(policy|filter|management)|safety system|flagged|moderation|ResponsibleAI"
    r"|Content Exists Risk|data.?inspection.?failed|inappropriate content|for safety reasons"
    r"|SAFETY_CHECK_TYPE|violates usage guidelines"
    r"|request blocked(:| by)|blocked by.{0,40}guardrail|guardrail.{0,40}(block|interven|violat)",
    re.I,
)
_ACCOUNT_BLOCKED = re.compile(
    r"(resource|account|organi[sz]ation|subscription|your access) (has been|was|is) (temporarily )?"
    r"(blocked|suspended|disabled|deactivated|terminated)",
    re.I,
)
_SPENDING_LIMIT = re.compile(
    r"API usage limit|reached.{0,40}usage limit|spend(ing)?.(limit|cap)|(budget|key) limit", re.I
)
_QUOTA_ID = re.compile(r"quotaId\W+(\w+)")
_RETRY_DELAY = re.compile(r"retryDelay\W+(\d+(?:\.\d+)?)s")
_TOO_LONG = re.compile(r"context.?(window|length|size)|prompt is too long|too many tokens", re.I)
_NO_CREDIT = re.compile(r"insufficient.quota|exceeded your current quota|credit balance", re.I)
_BAD_KEY = re.compile(r"api.?key.{0,20}(not valid|invalid)|(invalid|incorrect).{0,5}api.?key", re.I)
_BAD_MODEL = re.compile(
    r"model.{0,100}(not found|does not exist)|(invalid|unknown|not a valid) model", re.I
)
_PREFIXES = re.compile(r"^(?:(?:litellm\.)?\w*(?:Error|Exception|Timeout)(?::| -) )+")
_MESSAGE = re.compile(r'"(?:message|error)":\s*"((?:[^"\\]|\\[^n])+)')
_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSWORD", re.I)
_KEY_LIKE = re.compile(r"\b(?:sk-|hf_|AIza)[\w*.-]{6,}")


class Transient(Exception):
    """Worth another try. `final` is what it comes to once the tries are used up."""

    def __init__(
        self,
        final: UnitFailed | RunStopped,
        retry_after: float | None = None,
        billed: Reply | None = None,
    ) -> None:
        """`billed` is a reply that broke off, whose tokens are paid for all the same."""
        self.final, self.retry_after, self.billed = final, retry_after, billed


@dataclass(frozen=True)
class _Fault:
    """What the provider sent, from under LiteLLM's wrapping, which changes statuses by words."""

    model: Model
    status: int | None
    types: set[str]
    codes: set[str]
    words: str
    detail: str

    def stop(self, problem: str, remedy: str) -> RunStopped:
        return RunStopped(f"{problem} {remedy} The server said: {self.detail}")

    def says(self, pattern: re.Pattern[str], *statuses: int) -> bool:
        return self.status in statuses and bool(pattern.search(self.words))


def diagnose(error: Exception, model: Model) -> Transient | UnitFailed | RunStopped:
    """By its type, status and code, and only then by its words."""
    fault = _read(error, model)
    if found := _of_the_worker(error, fault) or _of_a_quota(fault) or _of_the_account(fault):
        return found
    if cause := _of_the_prompt(fault):
        return UnitFailed(fault.detail, cause)
    if fault.status in (401, 403) or fault.says(_BAD_KEY, 400):
        return fault.stop(f"The key for {model.label} was refused.", _key_remedy(model))
    if fault.status in (404, 405, 410) or fault.says(_BAD_MODEL, 400):
        address = ", and the address, which often ends in /v1" if model.api_base else ""
        remedy = f"{model.retirement} Check its name{address}.".strip()
        return fault.stop(f"The model {model.name} was not found.", remedy)
    if fault.status in (400, 422):
        return UnitFailed(fault.detail, "rejected")
    cause = {408: "timeout", 429: "rate_limited"}.get(fault.status or 0, "server_error")
    return Transient(UnitFailed(fault.detail, cause), _retry_after(error))


def _read(error: Exception, model: Model) -> _Fault:
    chain = list(_chain(error))
    sent = [cause.response.status_code for cause in chain if _is_http_error(cause)]
    said = _PREFIXES.sub("", str(error)).strip()
    # Some providers' errors are their whole JSON body, over many lines.
    message = found[1] if (found := _MESSAGE.search(said)) else said
    name = model.name.rpartition("/")[2]
    return _Fault(
        model,
        status=sent[-1] if sent else getattr(error, "status_code", None),
        types={type(cause).__name__ for cause in chain},
        codes={str(getattr(cause, name, "")) for cause in chain for name in ("code", "type")},
        # A model's own name, such as a moderation model's, says nothing of the fault.
        words=said.replace(name, "") if _POLICY.search(name) else said,
        detail=redact(message, model).partition("\n")[0][:300],
    )


def _is_http_error(error: BaseException) -> TypeGuard[Any]:
    return type(error).__name__ == "HTTPStatusError"


def _of_the_worker(error: Exception, fault: _Fault) -> Transient | RunStopped | None:
    model = fault.model
    if fault.types & _UNREACHABLE:
        place = model.api_base or f"the provider of {model.label}"
        return Transient(
            RunStopped(f"Cannot reach {place}. Check the address, and that the server is running.")
        )
    if lacking := [cause for cause in _chain(error) if isinstance(cause, ImportError)]:
        module = lacking[-1].name or str(lacking[-1])
        remedy = "Install it"
        if model.route.startswith("vertex_ai"):
            module, remedy = "google-auth", "Run `pip install 'litellm[google]'`"
        return RunStopped(
            f"{model.label} needs a Python package that the worker lacks: {module}. {remedy} in "
            "the worker's environment, and resume."
        )
    if fault.types & _NO_CLOUD_CREDENTIALS:
        return RunStopped(
            f"The worker has no valid cloud credentials for {model.label}. Set them in its "
            f"environment or in .env, and resume. The error: {fault.detail}"
        )
    return None


def _of_a_quota(fault: _Fault) -> Transient | RunStopped | None:
    """Google words every quota as OpenAI words a lack of credit, and tells them apart by id."""
    quotas, delay = _QUOTA_ID.findall(fault.words), _RETRY_DELAY.search(fault.words)
    if fault.status != 429 or not (quotas or delay):
        return None
    label = fault.model.label
    if re.search(r"limit: 0\b", fault.words):
        return fault.stop(
            f"The account's plan has no quota for {label}.", "Enable billing, and resume."
        )
    if any("PerDay" in quota for quota in quotas):
        return fault.stop(f"Today's quota for {label} is used up.", "Resume tomorrow, or raise it.")
    return Transient(UnitFailed(fault.detail, "rate_limited"), float(delay[1]) if delay else None)


def _of_the_account(fault: _Fault) -> RunStopped | None:
    """These would meet any prompt, though some speak of the content policy."""
    account = f"The account for {fault.model.label}"
    if fault.codes & FILTER_CODES and fault.status != 403:
        return None
    if fault.codes & _ACCOUNT_CODES or fault.says(_ACCOUNT_BLOCKED, 400, 401, 403):
        return fault.stop(
            f"{account} is blocked, for every prompt.",
            "Wait until the provider lifts the block, or ask it to, and resume.",
        )
    if fault.says(_SPENDING_LIMIT, 400, 403, 429):
        return fault.stop(
            f"{account} has reached its usage limit.",
            "Raise the limit in the provider's console, or wait until it resets, and resume.",
        )
    if fault.status == 402 or fault.codes & _CREDIT_CODES or fault.says(_NO_CREDIT, 400, 429):
        return fault.stop(f"{account} is out of credit.", "Add credit, and resume.")
    return None


def _of_the_prompt(fault: _Fault) -> str:
    # LiteLLM takes Azure's 500 for a garbled reply to be a block.
    if "HTTPStatusError" in fault.types and (fault.status or 0) >= 500:
        return "too_long" if "ContextWindowExceededError" in fault.types else ""
    if fault.codes & FILTER_CODES or "ContentPolicyViolationError" in fault.types:
        return "filtered"
    if fault.status == 413 or "ContextWindowExceededError" in fault.types:
        return "too_long"
    is_in_stream = "MidStreamFallbackError" in fault.types  # Its status is LiteLLM's guess.
    if fault.says(_POLICY, 400, 403, 422, 451) or (is_in_stream and _POLICY.search(fault.words)):
        return "filtered"
    return "too_long" if fault.says(_TOO_LONG, 400, 422) else ""


def redact(text: str, model: Model) -> str:
    """Some servers quote the key that they refuse."""
    for name, value in os.environ.items():
        if value and (name == model.key_env or (len(value) >= 8 and _SECRET_NAME.search(name))):
            text = text.replace(value, "[key]")
    return _KEY_LIKE.sub("[key]", text)


def _key_remedy(model: Model) -> str:
    if model.key_env:
        return f"Correct {model.key_env} in the environment or in .env."
    if model.api_base:
        return (
            f"Name the variable that holds the key: {for_anyone('key_env')}, or on the Models page."
        )
    return "Correct the provider's key in the environment or in .env."


def _retry_after(error: Exception) -> float | None:
    headers = getattr(error, "litellm_response_headers", None) or getattr(
        getattr(error, "response", None), "headers", {}
    )
    value = headers.get("retry-after", "").strip()
    if re.fullmatch(r"\d+(\.\d+)?", value):
        return float(value)
    try:
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    except ValueError:
        return None


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__
