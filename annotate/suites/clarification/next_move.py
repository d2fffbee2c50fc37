"""The run that asks models for their next move at each user turn of given dialogues."""

from collections.abc import Collection
from dataclasses import asdict, dataclass
from typing import Any, ClassVar

from annotate.formats import ItemRecord, content_hash, text_hash
from annotate.llm.calls import Calls
from annotate.llm.models import Message, count_characters
from annotate.llm.prompting import assistant
from annotate.llm.replies import UnitFailed
from annotate.runs.job import Json, Outcome, Unit
from annotate.runs.output import failure_note, first_fault, model_item
from annotate.runs.sources import RunSource
from annotate.store import Database
from annotate.studies.access import Actor
from annotate.suites.clarification.contestants import Assistant, ClarificationJob, Contestant
from annotate.suites.clarification.openers import opener_facts, openers_of, prefixes, right_actions


@dataclass(frozen=True)
class Dialogue:
    key: str
    cluster: str
    prefixes: list[list[Message]]
    actions: dict[str, str]
    persona: str
    metadata: dict[str, Any]


class NextMoveJob(ClarificationJob):
    """A unit is a whole dialogue, so that ClarifyAgent tracks its state through it."""

    noun: ClassVar[str] = "dialogue"
    starts_from: ClassVar[str] = "dialogue"

    def title(self) -> str:
        return f"Next moves of {self.names}"

    def plan(self, db: Database, actor: Actor) -> list[Unit]:
        # Dialogues that open alike share those moves, which are asked for and counted once.
        taken = {(item.source_id, item.model) for item in self.stored(db, actor)}
        units = []
        for dialogue in self.inputs:
            ids, stored = [content_hash(prefix) for prefix in dialogue.prefixes], asdict(dialogue)
            for index, contestant in enumerate(self.contestants):
                label = contestant.label
                turns = [turn for turn, own in enumerate(ids, 1) if (own, label) not in taken]
                taken.update((own, label) for own in ids)
                expects = []
                for turn, prefix in enumerate(dialogue.prefixes[: max(turns, default=0)], 1):
                    wanted = contestant.expected(count_characters(prefix))
                    expects += wanted if turn in turns else wanted[:-1]
                payload = {"dialogue": stored, "contestant": index, "turns": turns}
                units += [Unit(f"{label}/{dialogue.key}", payload, expects)] if turns else []
        return units

    def texts_sent(self, payload: Json) -> Collection[str]:
        asked = payload["dialogue"]["prefixes"][: payload["turns"][-1]]
        return [content_hash(prefix) for prefix in asked]

    def work(self, calls: Calls, payload: Json) -> Json:
        tested = Assistant(calls, self.contestants[payload["contestant"]])
        moves: list[Json] = []
        try:
            for turn, prefix in enumerate(payload["dialogue"]["prefixes"], 1):
                if turn in payload["turns"]:
                    reply = tested.reply(turn, prefix)
                    move = {"turn": turn, "text": reply.text, "ending": first_fault([reply.ending])}
                    moves.append(move | {"hidden": tested.hidden})
                elif turn < payload["turns"][-1]:
                    tested.overhear(prefix)
        except UnitFailed as failure:
            failure.salvaged = {"moves": moves}
            raise
        return {"moves": moves}

    def finish(self, db: Database, actor: Actor, outcomes: list[Outcome]) -> str:
        return self.added(self.items(outcomes), "next move") + failure_note(outcomes)

    def items(self, outcomes: list[Outcome]) -> list[ItemRecord]:
        return [
            self._item(outcome.payload, move)
            for outcome in outcomes
            for move in (outcome.result or outcome.salvaged or {}).get("moves", ())
        ]

    def _item(self, payload: Json, move: Json) -> ItemRecord:
        dialogue, turn = Dialogue(**payload["dialogue"]), move["turn"]
        prefix, part = dialogue.prefixes[turn - 1], f"user_{turn}"
        # A persona shows only once the user has replied.
        facts = {"persona": dialogue.persona if turn > 1 else "", "ending": move["ending"]}
        reference = {"action": {part: dialogue.actions[part]}} if part in dialogue.actions else {}
        return model_item(
            content_hash(prefix),
            self.contestants[payload["contestant"]].label,
            dialogue.cluster,
            {"messages": [*prefix, assistant(move["text"])], "model_under_test": True},
            dialogue.metadata | facts | {"tested_turn": turn},
            move["hidden"] | {"reference": reference, "dialogue": dialogue.key},
        )


def next_move_job(
    source: RunSource,
    contestants: list[Contestant],
    study: str | None = None,
    limit: int | None = None,
) -> NextMoveJob:
    """`limit` counts openers, each with all of its dialogues."""
    wanted, actions = {opener.id for opener in openers_of(source, limit)}, right_actions(source)
    dialogues = [
        Dialogue(
            item.key,
            item.cluster or text_hash(found[0][-1]["content"]),
            _alternating(found),
            actions[item.key],
            item.metadata.get("persona", ""),
            opener_facts(item),
        )
        for item in source.items
        if (found := prefixes(item)) and content_hash(found[0]) in wanted
    ]
    askable = [dialogue for dialogue in dialogues if dialogue.prefixes]
    uneven = len(dialogues) - len(askable)
    return NextMoveJob(
        study=study or source.study_name("next-moves"),
        source=source.name if source.study else "",
        inputs=askable,
        contestants=contestants,
        warnings=[f"Left out {uneven:,} dialogues that the assistant opens."] if uneven else [],
        provenance=f"Given dialogues, each ending on a tested model's turn. {source.provenance}",
    )


def _alternating(found: list[list[Message]]) -> list[list[Message]]:
    """Metrics pair user turn N with assistant turn N, which holds only while the two take turns."""
    for turn, prefix in enumerate(found):
        if sum(message["role"] == "assistant" for message in prefix) != turn:
            return found[:turn]
    return found
