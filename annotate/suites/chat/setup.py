"""The researcher's side of live chat: open it, close it, and see how it is going."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from sqlmodel import Session, col, select

from annotate.errors import UserError
from annotate.llm.limits import dollars
from annotate.llm.models import Model
from annotate.reports.layout.tables import Table
from annotate.runs.output import distinct_models, existing_study
from annotate.runs.saved_models import check_allowed
from annotate.runs.sources import RunSource
from annotate.store import Database
from annotate.store.tables.chat import Chat, ChatSetup
from annotate.store.tables.people import Member
from annotate.store.tables.runs import Run, RunUnit
from annotate.store.tables.studies import Item, ItemText, Study
from annotate.studies.access import Actor, OpenStudy
from annotate.studies.events import record
from annotate.studies.manage import create_study
from annotate.studies.tallies import retally_items
from annotate.suites.chat.briefs import briefs_of
from annotate.suites.chat.dealing import live_models
from annotate.suites.chat.handover import may_be_finished
from annotate.suites.recovery.queries import is_recovery
from annotate.suites.recovery.user import FEWEST_TURNS, MOST_TURNS, USUAL_TURNS
from annotate.tasks import load_task

USUAL_EACH, MOST_EACH = 6, 1000


@dataclass(frozen=True)
class ChatOverview:
    is_open: bool
    models: list[Model]
    each: int
    turns: int
    states: dict[str, Counter[str]]
    """By model: how many of its chats are open, finished and left."""
    spent: float
    trouble: str
    """Why the latest reply failed, if it did. Annotators are not told, as it names the model."""

    @property
    def table(self) -> Table:
        rows = [(name, n["finished"], n["open"], n["left"]) for name, n in self.states.items()]
        note = f"Spent on models with a known price: {dollars(self.spent)}."
        return Table("", ["Model", "Finished", "Under way", "Left unrated"], rows, note)

    def __str__(self) -> str:
        names = ", ".join(model.label for model in self.models)
        size = f"up to {self.each:,} conversations of {self.turns} turns for each person"
        return (
            f"Live chat is open with {names}: {size}." if self.is_open else "Live chat is closed."
        )


def open_chat(
    db: Database,
    actor: Actor,
    name: str,
    source: RunSource,
    models: Sequence[Model],
    each: int = USUAL_EACH,
    turns: int = USUAL_TURNS,
) -> None:
    """Let the people of the study `name`, which is created if new, chat from `source`'s briefs."""
    task = "recovery" if is_recovery(source.task) else "clarification"
    fewest = FEWEST_TURNS if task == "recovery" else 1
    if not fewest <= turns <= MOST_TURNS:
        raise UserError(f"A {task} chat has from {fewest} to {MOST_TURNS} turns.")
    if not 1 <= each <= MOST_EACH:
        raise UserError(f"Each person has from 1 to {MOST_EACH:,} conversations.")
    models, briefs = distinct_models(models), briefs_of(source)
    study = existing_study(db, actor, name, task)
    with study.write() if study else db.write() as session:
        note = f"Conversations of people with models. {source.provenance}"
        study = study or create_study(session, db, actor, name, load_task(task), provenance=note)
        check_allowed(session, actor, models)
        origin = {"source": source.study.id} if source.study else {}
        setup = ChatSetup(
            study_id=study.id,
            models=[model.model_dump(mode="json") for model in models],
            briefs=[brief.model_dump(mode="json") | origin for brief in briefs],
            each=each,
            turns=turns,
        )
        session.merge(setup)
        record(session, study, "chat", f"Live chat opened with {len(models)} models")
        if task == "recovery":
            _keep_queries_off_the_card(session, study)


def _keep_queries_off_the_card(session: Session, study: OpenStudy) -> None:
    """Where the study's task would ask how a conversation went even of a query with no reply."""
    asked = study.task.by_name.get("failure_modes")
    if asked is None or "assistant_turn" in asked.needs:
        return
    waiting = select(Item, ItemText.content).where(ItemText.item_id == Item.id, col(Item.queued))
    bare = [
        item
        for item, content in session.exec(waiting.where(Item.study_id == study.id))
        if not any(turn["role"] == "assistant" for turn in content.get("messages") or ())
    ]
    for item in bare:
        item.queued = False
    if bare:
        session.flush()
        retally_items(session, study, [item.id for item in bare])
        record(session, study, "chat", f"Queries with no reply left the queue: {len(bare):,}")


def close_chat(study: OpenStudy) -> None:
    """No further message is sent. A conversation that is long enough can still be finished."""
    with study.write() as session:
        if (setup := session.get(ChatSetup, study.id)) and setup.open:
            setup.open = False
            record(session, study, "chat", "Live chat closed")


def is_offered(db: Database, study: str, actor: Actor | None = None) -> bool:
    """For the menu alone: each call of the chat checks the person's role.

    Once it is closed, it is offered only to someone who has a conversation to finish.
    """
    query = select(ChatSetup.study_id, ChatSetup.open).where(ChatSetup.study_id == Study.id)
    with db.read() as session:
        study_id, is_open = session.exec(query.where(Study.name == study)).first() or (None, False)
        if is_open:
            is_open = bool(live_models(session, session.get_one(ChatSetup, study_id)))
        if is_open or study_id is None or actor is None:
            return is_open
        raters = select(Member.rater_id).filter_by(study_id=study_id, person_id=actor.person_id)
        own = select(Chat).where(col(Chat.rater_id).in_(raters), Chat.state == "open")
        return any(map(may_be_finished, session.exec(own).all()))


def overview(study: OpenStudy) -> ChatOverview | None:
    """None where live chat was never set up."""
    with study.read() as session:
        if (setup := session.get(ChatSetup, study.id)) is None:
            return None
        models = live_models(session, setup)
        states: dict[str, Counter[str]] = {model.label: Counter() for model in models}
        for chat in session.exec(select(Chat).filter_by(study_id=study.id)):
            if chat.turns:
                states.setdefault(Model(**chat.model).label, Counter())[chat.state] += 1
        replies = session.exec(
            select(Run.spent, Run.state, Run.message, RunUnit.message)
            .where(Run.study == study.name, Run.kind == "chat", RunUnit.run_id == Run.id)
            .order_by(col(Run.id))
        ).all()
    _, state, stopped, failed = replies[-1] if replies else (0, "", "", "")
    trouble = stopped if state == "failed" else failed
    spent = sum(reply[0] for reply in replies)
    return ChatOverview(
        setup.open and bool(models), models, setup.each, setup.turns, states, spent, trouble
    )
