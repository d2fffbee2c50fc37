"""A model under test, bare or inside ClarifyAgent, and what both kinds of conversation share."""

from collections.abc import Collection, Mapping, Sequence
from typing import ClassVar, Literal

from pydantic import BaseModel, ConfigDict

from annotate.errors import ForbiddenError, UserError
from annotate.formats import ItemRecord, content_hash
from annotate.llm.calls import Calls
from annotate.llm.models import Message, Model
from annotate.llm.replies import Reply
from annotate.options import option
from annotate.runs.job import Expected, Json
from annotate.runs.output import ArrivingJob, distinct_models, reply_under_test
from annotate.store import Database
from annotate.studies.access import Actor
from annotate.studies.items.browsing import StoredItem
from annotate.suites.clarification.agent import ClarifyAgent, load_stages
from annotate.suites.clarification.openers import prefixes

Wrapping = Literal["off", "on", "both"]


class Contestant(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    model: Model
    stages: dict[str, str] | None = None
    """None for the bare model. Otherwise the agent, with any replaced stages by name."""

    @property
    def label(self) -> str:
        """Its own name in a study, so that results set it beside the bare model."""
        if self.stages is None:
            return self.model.label
        replaced = ", ".join(f"{stage}={place}" for stage, place in sorted(self.stages.items()))
        return f"{self.model.label} + ClarifyAgent" + (f" ({replaced})" if replaced else "")

    def expected(self, characters: int) -> list[Expected]:
        """For one turn, after this much conversation."""
        stages = [] if self.stages is None else [Expected(self.model, characters + 1400, 100)] * 2
        return [*stages, Expected(self.model, characters + 250 * len(stages), 250)]


class Assistant:
    """A contestant in one conversation."""

    def __init__(self, calls: Calls, contestant: Contestant) -> None:
        self._calls, self._model, stages = calls, contestant.model, contestant.stages
        self._agent = (
            None if stages is None else ClarifyAgent(calls, self._model, **load_stages(stages))
        )

    def overhear(self, messages: list[Message]) -> None:
        """Take in a user's turn without replying to it."""
        if self._agent:
            self._agent.consider(messages)

    def reply(self, turn: int, messages: list[Message]) -> Reply:
        if self._agent:
            messages = self._agent.carry_out(self._agent.consider(messages), messages)
        return reply_under_test(self._calls, f"assistant/{turn}", self._model, messages)

    @property
    def hidden(self) -> Json:
        """The agent's state at each turn so far, which raters must not see."""
        return {"agent": [step.model_dump() for step in self._agent.steps]} if self._agent else {}


class ClarificationJob(ArrivingJob):
    task_name: ClassVar[str] = "clarification"

    contestants: list[Contestant]

    @property
    def names(self) -> str:
        return ", ".join(contestant.label for contestant in self.contestants)

    @property
    def rehearses(self) -> bool:
        """A replaced stage is someone's own code, which only a worker runs."""
        return not any(contestant.stages for contestant in self.contestants)

    def stored(self, db: Database, actor: Actor) -> list[StoredItem]:
        if not actor.owner and any(contestant.stages for contestant in self.contestants):
            raise ForbiddenError("Only the owner replaces a stage, since that runs their code.")
        return super().stored(db, actor)

    def texts_held(self, item: StoredItem) -> Collection[str]:
        return [content_hash(prefix) for prefix in prefixes(item)]

    def added(self, items: list[ItemRecord], noun: str) -> str:
        summary = super().added(items, noun)
        steps = (item.hidden.get("agent", ()) for item in items)
        if troubled := sum(any(step["problems"] for step in own) for own in steps):
            summary += f" In {troubled:,}, a stage of ClarifyAgent got no usable reply."
        return summary


def contestants_of(
    models: Sequence[Model], agent: Wrapping = "off", stages: Mapping[str, str] | None = None
) -> list[Contestant]:
    if stages and agent == "off":
        raise UserError(
            f"A stage belongs to ClarifyAgent: add {option('agent', 'on')}, "
            f"or {option('agent', 'both')}."
        )
    load_stages(stages or {})
    wrappings = [None] * (agent != "on") + [dict(stages or {})] * (agent != "off")
    return [Contestant(model=m, stages=each) for m in distinct_models(models) for each in wrappings]
