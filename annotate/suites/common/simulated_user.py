"""What a model says when it plays the user."""

from annotate.llm.calls import Calls
from annotate.llm.models import Message, Model
from annotate.llm.replies import UnitFailed


def spoken(calls: Calls, key: str, model: Model, messages: list[Message]) -> str:
    """Get the user's next message. A truncated reply is used, and a blocked one fails the unit."""
    reply = calls.chat(key, model, messages)
    if reply.ending == "truncated" and reply.text:
        return reply.text
    try:
        return reply.complete_text()
    except UnitFailed as failure:
        message = f"The simulated user wrote nothing. {failure}"
        raise UnitFailed(message, failure.cause, failure.raw) from None
