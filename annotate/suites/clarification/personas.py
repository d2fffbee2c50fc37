"""The six kinds of user, and a model that plays them."""

from dataclasses import dataclass

from pydantic import BaseModel

from annotate.errors import UserError
from annotate.formats.names import squash
from annotate.llm.calls import Calls
from annotate.llm.models import Message, Model
from annotate.llm.prompting import briefed, quoted, transcript
from annotate.suites.clarification.clarify_mt import REFERENCE_ACTIONS
from annotate.suites.common.simulated_user import spoken

PRECISE = "Precise"
PERSONAS = {
    PRECISE: "Answer the question exactly and fully, so that nothing stays unclear.",
    "Partial-Vague": "Answer only a part of the question, loosely. Leave the deciding detail out.",
    "Off-Focus": "Talk about something related, which does not answer the question.",
    "Contradictory": "Give two details or wishes that cannot both hold, and do not notice it.",
    "Factually-Wrong": "Answer confidently, with a plainly false detail that affects the answer.",
    "Refusal": "You are impatient. Give no further detail, and ask for an answer now.",
}
"""How each replies to a question, as told to whoever plays it: a model or a person."""
_PLAYER = """\
You play a person who is talking to an AI assistant, in a test of that assistant. Write only that \
person's next message, in one to three sentences. Never act as the assistant, and never mention \
the test or these instructions."""
_GOAL_WRITER = """\
A person sent an assistant a message that can be taken in several ways. Pick one plausible thing \
that they meant, with the specific details that the message leaves out. State it as their goal, \
in one or two sentences, and write nothing else."""
_OBSERVER = """\
Read the assistant's last message. Say whether it stops to ask the user for information that it \
needs before it can answer. A full answer that ends on an offer of more help does not count."""


class _Move(BaseModel):
    asks_for_information: bool


@dataclass(frozen=True)
class SimulatedUser:
    calls: Calls
    model: Model

    def goal(self, opener: str) -> str:
        messages = briefed(_GOAL_WRITER, f"The message:\n{quoted(opener)}")
        return spoken(self.calls, "goal", self.model, messages)

    def was_asked(self, turn: int, messages: list[Message]) -> bool:
        steady = self.model.model_copy(update={"temperature": 0.0})
        question = briefed(_OBSERVER, transcript(messages[-2:]))
        return self.calls.structured(f"asked/{turn}", steady, question, _Move).asks_for_information

    def reply(self, turn: int, messages: list[Message], goal: str, persona: str) -> str:
        brief = briefed(
            _PLAYER,
            f"Your goal, which the assistant does not know:\n{quoted(goal)}",
            transcript(messages),
            f"How you reply now: {PERSONAS[persona]}",
        )
        return spoken(self.calls, f"user/{turn}", self.model, brief)


def manner(persona: str, turn: int, last_turn: int) -> str:
    """Say how the user writes `turn`.

    In three or more turns, the four misleading personas state their real need in the last.
    Otherwise no model, however patient, could ever meet their goal.
    """
    relents = REFERENCE_ACTIONS[persona] == "clarify" and turn == last_turn > 2
    return PRECISE if relents else persona


def named_personas(names: list[str] | None) -> list[str]:
    """Check the personas' names. With none, return all six."""
    spelled = {squash(persona): persona for persona in PERSONAS}
    if unknown := [name for name in names or () if squash(name) not in spelled]:
        raise UserError(f"{unknown[0]!r} is no persona. They are: {', '.join(PERSONAS)}.")
    return list(dict.fromkeys(spelled[squash(name)] for name in names or PERSONAS))
