"""The run that gets one reply in a chat. A worker makes the call, and saves the turn."""

from typing import ClassVar

from sqlmodel import Session

from annotate.errors import UserError
from annotate.llm.calls import Calls
from annotate.llm.limits import Limits
from annotate.llm.models import Message, Model
from annotate.llm.prompting import assistant, user
from annotate.runs.job import Job, Json, Outcome, Unit
from annotate.runs.output import reply_under_test
from annotate.store import Database
from annotate.store.tables.chat import Chat
from annotate.studies.access import Actor
from annotate.suites.chat.briefs import load_brief
from annotate.suites.chat.dealing import is_cut_off

CHAT_LIMITS = Limits(concurrency=1, retries=2, timeout=90)
"""Someone is waiting, so it gives up sooner than a batch does."""


class ReplyJob(Job):
    listed: ClassVar[bool] = False
    noun: ClassVar[str] = "turn"

    model: Model
    chat: int
    turn: int
    tries: int

    def title(self) -> str:
        return "A reply in live chat"

    def plan(self, db: Database, actor: Actor) -> list[Unit]:
        return [Unit("reply", {})]

    def load(self, session: Session, payload: Json) -> Json:
        chat = session.get_one(Chat, self.chat)
        if is_cut_off(session, chat):
            raise UserError("Its model was removed, or its opener withdrawn.")
        return {"messages": messages_of(chat, chat.turns[: self.turn], last_reply=False)}

    def work(self, calls: Calls, payload: Json) -> Json:
        reply = reply_under_test(calls, "reply", self.model, payload["messages"], streamed=True)
        return {"reply": reply.text, "ending": reply.ending}

    def save(self, db: Database, session: Session, outcome: Outcome) -> None:
        chat = session.get_one(Chat, self.chat, with_for_update=True)
        is_awaited = chat.state == "open" and len(chat.turns) == self.turn and awaits_reply(chat)
        if outcome.result and is_awaited:
            chat.turns = [*chat.turns[:-1], chat.turns[-1] | outcome.result]
            chat.run_id = None

    def finish(self, db: Database, actor: Actor, outcomes: list[Outcome]) -> str:
        return outcomes[0].message or "Replied."


def awaits_reply(chat: Chat) -> bool:
    return bool(chat.turns) and "reply" not in chat.turns[-1]


def messages_of(chat: Chat, turns: list[Json], *, last_reply: bool = True) -> list[Message]:
    messages = load_brief(chat.brief).opening[:-1]
    for turn in turns:
        messages += [user(turn["text"]), assistant(turn.get("reply", ""))]
    return messages if last_reply else messages[:-1]
