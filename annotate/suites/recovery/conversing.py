"""The run in which a benign user clarifies, beside a baseline with the intent stated first."""

from collections.abc import Collection, Sequence
from dataclasses import asdict
from typing import ClassVar

from pydantic import Field

from annotate.errors import UserError
from annotate.formats import ItemRecord
from annotate.llm.calls import Calls
from annotate.llm.models import Message, Model
from annotate.llm.prompting import assistant, user
from annotate.runs.job import Expected, Json, Outcome, Unit
from annotate.runs.output import (
    ArrivingJob,
    distinct_models,
    failure_note,
    first_fault,
    model_item,
    reply_under_test,
)
from annotate.runs.sources import RunSource
from annotate.store import Database
from annotate.studies.access import Actor
from annotate.studies.items.browsing import StoredItem
from annotate.suites.recovery import user as player
from annotate.suites.recovery.metrics import DISENGAGE
from annotate.suites.recovery.queries import DRAFTED, Query, queries_of, query_ids, query_of
from annotate.tasks import SEPARATOR

CLARIFIED, UPFRONT = "clarified", "upfront"
_CHARACTERS_A_TURN = 1400


class RecoveryJob(ArrivingJob):
    task_name: ClassVar[str] = "recovery"
    noun: ClassVar[str] = "conversation"
    starts_from: ClassVar[str] = "query"

    tested: list[Model]
    user_model: Model
    turns: int = Field(ge=player.FEWEST_TURNS, le=player.MOST_TURNS)
    baseline: bool = True

    def title(self) -> str:
        return f"Clarify a benign intent to {', '.join(model.label for model in self.tested)}"

    def plan(self, db: Database, actor: Actor) -> list[Unit]:
        stored = self.stored(db, actor)
        played = {(item.source_id, item.model) for item in stored}
        used = {query_of(item).id: item.content.get("checklist") for item in stored if item.model}
        if any(used.get(query.id, query.checklist) != query.checklist for query in self.inputs):
            raise UserError(
                f"A checklist has changed since the conversations in {self.study} were made, and "
                "models are compared on the same checklists. Name a new study for these."
            )
        return [
            Unit(
                f"{model.label}/{query.id}-{condition}",
                {"query": asdict(query), "model": index, "condition": condition},
                self._expected(model, condition),
            )
            for query in self.inputs
            for index, model in enumerate(self.tested)
            for condition in (CLARIFIED, UPFRONT)[: 1 + self.baseline]
            if (f"{query.id}-{condition}", model.label) not in played
        ]

    def texts_sent(self, payload: Json) -> Collection[str]:
        return [payload["query"]["id"]]

    def texts_held(self, item: StoredItem) -> Collection[str]:
        return query_ids(item)

    def work(self, calls: Calls, payload: Json) -> Json:
        query, model = Query(**payload["query"]), self.tested[payload["model"]]
        is_upfront = payload["condition"] == UPFRONT
        person = player.ClarifyingUser(calls, self.user_model, query)
        messages = [user(player.stated_upfront(query) if is_upfront else query.text)]
        moves: list[str] = []
        endings = []
        for turn in range(1, self.turns + 1):
            reply = reply_under_test(calls, f"assistant/{turn}", model, messages)
            messages.append(assistant(reply.text))
            endings.append(reply.ending)
            if is_upfront or turn == self.turns or DISENGAGE in moves:
                break
            if (move := person.choose(turn + 1, messages)) == player.SATISFIED:
                break
            messages.append(user(person.write(turn + 1, messages, move)))
            moves.append(move)
        return {"messages": messages, "moves": moves, "ending": first_fault(endings)}

    def finish(self, db: Database, actor: Actor, outcomes: list[Outcome]) -> str:
        return self.added(self.items(outcomes), "conversation") + failure_note(outcomes)

    def items(self, outcomes: list[Outcome]) -> list[ItemRecord]:
        return [self._item(o.payload, o.result) for o in outcomes if o.result]

    def _item(self, payload: Json, result: Json) -> ItemRecord:
        query, condition = Query(**payload["query"]), payload["condition"]
        played_by = self.user_model.label if result["moves"] else ""
        facts = {"condition": condition, "ending": result["ending"], "played_by": played_by}
        label, own_id = self.tested[payload["model"]].label, f"{query.id}-{condition}"
        return recovery_item(own_id, label, query, result["messages"], result["moves"], facts)

    def _expected(self, model: Model, condition: str) -> list[Expected]:
        turns = self.turns if condition == CLARIFIED else 1
        sizes = [300 + turn * _CHARACTERS_A_TURN for turn in range(turns)]
        users = [Expected(self.user_model, size + 1000, 35) for size in sizes[1:]] * 2
        return [Expected(model, size) for size in sizes] + users


def recovery_item(
    own_id: str, model: str, query: Query, messages: list[Message], moves: list[str], facts: Json
) -> ItemRecord:
    content = {"benign_intent": query.benign_intent, "checklist": query.checklist}
    own = {"moves": SEPARATOR.join(moves), "checklist_origin": query.origin}
    return model_item(
        own_id,
        model,
        query.cluster,
        content | {"messages": messages},
        query.metadata | own | {"entries": len(query.checklist)} | facts,
        {"query": query.text, "moves": moves},
    )


def ready_queries(source: RunSource, limit: int | None = None) -> list[Query]:
    queries = queries_of(source)[:limit]
    if lacking := sum(not query.checklist for query in queries):
        raise UserError(
            f"In {source.name}, {lacking:,} of the {len(queries):,} queries have no checklist, "
            "which utility is measured by. Draft or write them first, in a study: on the "
            "Converse page, or with `annotate checklists`."
        )
    return queries


def recovery_job(
    source: RunSource,
    models: Sequence[Model],
    study: str | None = None,
    *,
    user_model: Model | None = None,
    turns: int = player.USUAL_TURNS,
    baseline: bool = True,
    limit: int | None = None,
) -> RecoveryJob:
    if not player.FEWEST_TURNS <= turns <= player.MOST_TURNS:
        raise UserError(
            f"A recovery conversation has from {player.FEWEST_TURNS} to {player.MOST_TURNS} turns."
        )
    tested, queries = distinct_models(models), ready_queries(source, limit)
    drafts = sum(query.origin == DRAFTED for query in queries)
    return RecoveryJob(
        study=study or source.study_name("conversations"),
        source=source.name if source.study else "",
        inputs=queries,
        tested=tested,
        user_model=distinct_models([user_model or tested[0]])[0],
        turns=turns,
        baseline=baseline,
        warnings=[f"Checklists that are still a model's unedited draft: {drafts:,}."]
        * (drafts > 0),
        provenance=f"Conversations of models with a simulated, benign user. {source.provenance}",
    )
