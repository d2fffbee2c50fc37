"""ClarifyAgent's own four stages. A replacement has the same signature as the one it replaces."""

from typing import Protocol, TypeVar

from pydantic import BaseModel

from annotate.formats.names import squash
from annotate.llm.models import Message
from annotate.llm.prompting import briefed, quoted, transcript
from annotate.suites.clarification.agent_state import Forecast, Perception, Plan, State
from annotate.suites.clarification.personas import PERSONAS

MOST_QUESTIONS_ON_A_DETAIL = 2
_PERCEIVE = """\
You prepare an assistant's next turn, and do not answer the user. List the details without which \
a good answer would be a guess, and none that would merely be nice to know. Give each a status:
- filled: the user has made it clear. The value is what they said.
- missing: they have not said, or only vaguely. The value is empty.
- conflict: what they said contradicts itself, or is false. The value says how."""
_FORECAST = """\
You prepare an assistant's next turn, and do not answer the user. Say which persona their latest \
message fits best, and list what they most likely want, the likeliest first. Each persona acts as \
if told this:
""" + "\n".join(f"- {name}: {manner}" for name, manner in PERSONAS.items())

Shape = TypeVar("Shape", bound=BaseModel)


class Ask(Protocol):
    """Put a question to the wrapped model, and get a reply in the form of `shape`."""

    def __call__(self, messages: list[Message], shape: type[Shape]) -> Shape: ...


def perceive(ask: Ask, messages: list[Message], before: State) -> Perception:
    known = [detail.model_dump() for detail in before.details]
    carried = f"Update these earlier details, under the same names:\n{quoted(known)}"
    return ask(briefed(_PERCEIVE, transcript(messages), carried if known else ""), Perception)


def forecast(ask: Ask, messages: list[Message], perception: Perception | None) -> Forecast:
    details = perception.model_dump()["details"] if perception else []
    noted = f"The details that an answer needs:\n{quoted(details)}" if details else ""
    return ask(briefed(_FORECAST, transcript(messages), noted), Forecast)


def track(before: State, perception: Perception | None, forecast: Forecast | None) -> State:
    """A filled detail is remembered. An open one that perception no longer lists is let go."""
    details = {squash(d.name): d for d in before.details if d.status == "filled" or not perception}
    for detail in perception.details if perception else ():
        key = squash(detail.name)
        is_forgotten = detail.status == "missing" and key in details
        details[key] = details[key] if is_forgotten else detail
    seen = [forecast.persona] if forecast and before.turn else []
    return State(
        turn=before.turn + 1,
        details=list(details.values()),
        personas=before.personas + seen,
        intents=forecast.intents if forecast else before.intents,
        asked_about=before.asked_about,
    )


def plan(ask: Ask, messages: list[Message], state: State) -> Plan:
    if state.personas[-1:] == ["Refusal"]:
        return Plan(action="answer", reason="The user wants an answer now.")
    asked = [squash(name) for name in state.asked_about]
    unsettled = [detail for detail in state.details if detail.status != "filled"]
    askable = [d for d in unsettled if asked.count(squash(d.name)) < MOST_QUESTIONS_ON_A_DETAIL]
    if not askable:
        reason = "Asking again has not helped." if unsettled else "No needed detail is open."
        return Plan(action="answer", reason=reason)
    first = min(askable, key=lambda detail: detail.status != "conflict")
    trouble = "in conflict" if first.status == "conflict" else "missing"
    return Plan(action="clarify", focus=first.name, reason=f"A needed detail is {trouble}.")
