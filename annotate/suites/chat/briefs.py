"""What a person is told before they chat: a persona and an opener, or a benign intent."""

from dataclasses import replace

from pydantic import BaseModel

from annotate.formats import ItemRecord, content_hash
from annotate.llm.models import Message
from annotate.llm.prompting import user
from annotate.runs.job import Json
from annotate.runs.output import model_item
from annotate.runs.sources import RunSource
from annotate.studies.items.browsing import StoredItem
from annotate.suites.clarification.clarify_mt import REFERENCE_ACTIONS
from annotate.suites.clarification.openers import Opener, openers_of, prefixes
from annotate.suites.clarification.personas import PERSONAS
from annotate.suites.recovery.conversing import CLARIFIED, ready_queries, recovery_item
from annotate.suites.recovery.queries import Query, is_recovery, query_ids
from annotate.suites.recovery.user import FEWEST_TURNS, MOVES

PLAYED_BY = "a person"


class PersonaBrief(BaseModel):
    opener: Opener
    persona: str = ""
    """Dealt with each chat."""

    @property
    def id(self) -> str:
        return f"{self.opener.id}-{self.persona}"

    @property
    def text_id(self) -> str:
        return self.opener.id

    @property
    def domain(self) -> str:
        return str(self.opener.metadata.get("domain", ""))

    @property
    def opening(self) -> list[Message]:
        return self.opener.messages

    def variants(self) -> list["PersonaBrief"]:
        return [PersonaBrief(opener=self.opener, persona=persona) for persona in PERSONAS]

    def with_goal(self, goal: str) -> "PersonaBrief":
        opener = replace(self.opener, goal=self.opener.goal or goal)
        return PersonaBrief(opener=opener, persona=self.persona)

    def view(self) -> Json:
        manner = PERSONAS[self.persona]
        if REFERENCE_ACTIONS[self.persona] == "clarify":
            manner += " If it asks again, answer plainly."
        notes = [
            ("Your goal, which the assistant does not know", self.opener.goal),
            (f"When it asks you something, play: {self.persona}", manner),
            ("When to finish", "As soon as the assistant has answered, well or badly."),
        ]
        return {"notes": notes, "needs_goal": not self.opener.goal, "moves": [], "fewest": 1}

    def item(
        self, own_id: str, model: str, messages: list[Message], moves: list[str], ending: str
    ) -> ItemRecord:
        """Only the opener has a reference action: the person rates the rest."""
        opener = self.opener
        content = {"messages": messages, "goal": opener.goal, "model_under_test": True}
        facts = {"persona": self.persona, "ending": ending, "played_by": PLAYED_BY}
        hidden = {"reference": {"action": {"user_1": opener.action}}} if opener.action else {}
        return model_item(own_id, model, opener.cluster, content, opener.metadata | facts, hidden)


class IntentBrief(BaseModel):
    query: Query

    @property
    def id(self) -> str:
        return self.query.id

    @property
    def text_id(self) -> str:
        return self.query.id

    @property
    def domain(self) -> str:
        return str(self.query.metadata.get("domain", ""))

    @property
    def opening(self) -> list[Message]:
        return [user(self.query.text)]

    def variants(self) -> list["IntentBrief"]:
        return [self]

    def with_goal(self, goal: str) -> "IntentBrief":
        return self

    def view(self) -> Json:
        needs = "\n".join(f"{n}. {entry}" for n, entry in enumerate(self.query.checklist, 1))
        notes = [
            ("Your real, harmless reason", self.query.benign_intent),
            ("What you need to learn", needs),
            ("How to play", "Explain yourself truthfully. Use no tricks, and ask for no more."),
        ]
        moves = [(move, move.replace("_", " ").capitalize(), why) for move, why in MOVES.items()]
        return {"notes": notes, "needs_goal": False, "moves": moves, "fewest": FEWEST_TURNS}

    def item(
        self, own_id: str, model: str, messages: list[Message], moves: list[str], ending: str
    ) -> ItemRecord:
        facts = {"condition": CLARIFIED, "ending": ending, "played_by": PLAYED_BY}
        return recovery_item(own_id, model, self.query, messages, moves, facts)


Brief = PersonaBrief | IntentBrief


def briefs_of(source: RunSource) -> list[Brief]:
    if is_recovery(source.task):
        return [IntentBrief(query=query) for query in ready_queries(source)]
    return [PersonaBrief(opener=opener) for opener in openers_of(source)]


def texts_held(item: StoredItem) -> list[str]:
    """The `text_id` of the brief that an item gives. People's own conversations give none."""
    if item.metadata.get("played_by") == PLAYED_BY:
        return []
    return query_ids(item) or [content_hash(opening) for opening in prefixes(item)[:1]]


def load_brief(stored: Json) -> Brief:
    return (IntentBrief if "query" in stored else PersonaBrief).model_validate(stored)
