"""The run in which simulated users, each with a persona and a hidden goal, talk to models."""

from collections.abc import Collection
from dataclasses import asdict
from typing import ClassVar

from pydantic import Field
from sqlmodel import Session, col, select

from annotate.errors import UserError
from annotate.formats import ItemRecord
from annotate.llm.calls import Calls
from annotate.llm.models import Model, count_characters
from annotate.llm.prompting import assistant, user
from annotate.runs.job import Expected, Json, Outcome, Progress, Unit
from annotate.runs.ledger import ENDED
from annotate.runs.output import distinct_models, failure_note, first_fault, model_item
from annotate.runs.sources import RunSource
from annotate.store import Database
from annotate.store.tables.runs import RunUnit
from annotate.studies.access import Actor
from annotate.suites.clarification.clarify_mt import REFERENCE_ACTIONS
from annotate.suites.clarification.contestants import Assistant, ClarificationJob, Contestant
from annotate.suites.clarification.openers import Opener, openers_of
from annotate.suites.clarification.personas import SimulatedUser, manner, named_personas

USUAL_TURNS, FEWEST_TURNS, MOST_TURNS = 3, 2, 12
_CHARACTERS_A_TURN = 700


class PersonaJob(ClarificationJob):
    """An opener's goal is settled first, so that every persona and model gets the same one."""

    noun: ClassVar[str] = "opener"
    starts_from: ClassVar[str] = "opener"

    user_model: Model
    personas: list[str]
    turns: int = Field(ge=FEWEST_TURNS, le=MOST_TURNS)

    def title(self) -> str:
        return f"Play the personas against {self.names}"

    def plan(self, db: Database, actor: Actor) -> list[Unit]:
        stored = self.stored(db, actor)
        played = {(item.source_id, item.model) for item in stored}
        goals = {item.hidden.get("opener"): item.content.get("goal") for item in stored}
        units = []
        for opener in self.inputs:
            games = [
                (persona, index)
                for persona in self.personas
                for index, contestant in enumerate(self.contestants)
                if (_game_id(opener, persona), contestant.label) not in played
            ]
            goal = goals.get(opener.id) or opener.goal
            size = count_characters(opener.messages)
            expects = [] if goal else [Expected(self.user_model, size + 300, 50)]
            expects += [call for _, at in games for call in self._expected(at, size)]
            payload = {"opener": asdict(opener) | {"goal": goal}, "games": games}
            units += [Unit(opener.id, payload, expects)] if games else []
        return units

    def texts_sent(self, payload: Json) -> Collection[str]:
        return [payload["opener"]["id"]]

    def work(self, calls: Calls, payload: Json) -> Json:
        opener, player = Opener(**payload["opener"]), SimulatedUser(calls, self.user_model)
        if "games" in payload:
            return {"goal": opener.goal or player.goal(opener.messages[-1]["content"])}
        tested = Assistant(calls, self.contestants[payload["contestant"]])
        messages, endings = list(opener.messages), []
        actions = {"user_1": opener.action} if opener.action else {}
        for turn in range(1, self.turns + 1):
            reply = tested.reply(turn, messages)
            messages.append(assistant(reply.text))
            endings.append(reply.ending)
            if turn == self.turns or not player.was_asked(turn, messages):
                break
            style = manner(payload["persona"], turn + 1, self.turns)
            messages.append(user(player.reply(turn + 1, messages, opener.goal, style)))
            actions[f"user_{turn + 1}"] = REFERENCE_ACTIONS[style]
        hidden = tested.hidden | {"reference": {"action": actions}}
        return {"messages": messages, "ending": first_fault(endings), "hidden": hidden}

    def more(self, outcomes: list[Outcome]) -> list[Unit]:
        return [
            Unit(
                f"{self.contestants[index].label}/{o.key}-{persona}",
                {"opener": o.payload["opener"] | o.result, "persona": persona, "contestant": index},
                self._expected(index, count_characters(o.payload["opener"]["messages"])),
            )
            for o in outcomes
            if o.result
            for persona, index in o.payload.get("games", ())
        ]

    def progress(self, session: Session, run_id: int) -> Progress:
        own = select(RunUnit.state, col(RunUnit.payload)["games"]).filter_by(run_id=run_id)
        done = total = 0
        for state, games in session.exec(own):
            total += len(games or ())
            # An opener that got no goal takes its conversations with it.
            done += len(games) * (state == "failed") if games else state in ENDED
        return Progress(done, total, "conversation")

    def finish(self, db: Database, actor: Actor, outcomes: list[Outcome]) -> str:
        return self.added(self.items(outcomes), "conversation") + failure_note(outcomes)

    def items(self, outcomes: list[Outcome]) -> list[ItemRecord]:
        return [
            self._item(o.payload, o.result) for o in outcomes if o.result and "persona" in o.payload
        ]

    def _item(self, payload: Json, result: Json) -> ItemRecord:
        opener, persona = Opener(**payload["opener"]), payload["persona"]
        facts = {"persona": persona, "ending": result["ending"], "played_by": self.user_model.label}
        return model_item(
            _game_id(opener, persona),
            self.contestants[payload["contestant"]].label,
            opener.cluster,
            {"messages": result["messages"], "goal": opener.goal, "model_under_test": True},
            opener.metadata | facts,
            result["hidden"] | {"opener": opener.id},
        )

    def _expected(self, contestant: int, size: int) -> list[Expected]:
        """For a conversation that runs its full length."""
        sizes = [size + turn * _CHARACTERS_A_TURN for turn in range(self.turns)]
        own = [call for each in sizes for call in self.contestants[contestant].expected(each)]
        return own + [Expected(self.user_model, each + 500, 35) for each in sizes[1:]] * 2


def persona_job(
    source: RunSource,
    contestants: list[Contestant],
    study: str | None = None,
    *,
    user_model: Model | None = None,
    personas: list[str] | None = None,
    turns: int = USUAL_TURNS,
    limit: int | None = None,
) -> PersonaJob:
    if not FEWEST_TURNS <= turns <= MOST_TURNS:
        raise UserError(f"A persona's conversation has from {FEWEST_TURNS} to {MOST_TURNS} turns.")
    (player,) = distinct_models([user_model or contestants[0].model])
    return PersonaJob(
        study=study or source.study_name("personas"),
        source=source.name if source.study else "",
        inputs=openers_of(source, limit),
        contestants=contestants,
        user_model=player,
        personas=named_personas(personas),
        turns=turns,
        provenance=f"Conversations of models with simulated users. {source.provenance}",
    )


def _game_id(opener: Opener, persona: str) -> str:
    return f"{opener.id}-{persona}"
