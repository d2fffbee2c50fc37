"""A researcher's changes to one item's gold: set it, send it to adjudication, or undo either."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

from sqlmodel import Session

from annotate.errors import UserError
from annotate.stats.gold.rule import GoldOutcome, Key, Said, asked_after, condition_of
from annotate.store.sql.bulk import storable
from annotate.store.tables.studies import Item, ItemText
from annotate.studies.access import OpenStudy
from annotate.studies.events import check_reason, mark_changed
from annotate.studies.gold.decisions import DecisionEntry, add_decision, read_record, undo_latest
from annotate.studies.gold.forms import check_rewritten, key_of, with_every_answer
from annotate.studies.origins import forget_origin, note_origin
from annotate.studies.picking import find_items
from annotate.studies.second_looks import look_again
from annotate.studies.tallies import retally_item
from annotate.studies.tallies.votes import ItemVotes, weighed_votes
from annotate.tasks import AnswerError, Form, Slot, Task, build_form
from annotate.tasks.answers import check_value


@dataclass(frozen=True)
class ItemGold:
    item: Item
    form: Form
    votes: ItemVotes
    outcomes: dict[Key, GoldOutcome]
    latest: DecisionEntry | None
    """The decision that an undo would take back."""

    @cached_property
    def slots(self) -> dict[Key, Slot]:
        """In the task's order, whatever a rater's shuffle."""
        names = [*dict.fromkeys(slot.question.name for slot in self.form.slots)]
        ordered = sorted(self.form.slots, key=lambda s: (names.index(s.question.name), s.part))
        return {key_of(slot): slot for slot in ordered}

    def slot(self, at: Key) -> Slot:
        if at not in self.slots:
            names = ", ".join(map(dotted, self.slots))
            raise UserError(
                f"The item {self.item.key!r} is not asked {dotted(at)!r}. Use: {names}."
            )
        return self.slots[at]

    def value(self, key: Key) -> str | None:
        outcome = self.outcomes.get(key)
        return outcome.value if outcome and outcome.asked == "yes" else None


def item_gold(study: OpenStudy, key: str) -> ItemGold:
    with study.read() as session:
        return _load(session, study, key)


def set_gold(study: OpenStudy, key: str, answers: Mapping[Key, str], reason: str = "") -> list[Key]:
    """All or none. Returns the questions that had not been decided so already."""
    if not answers:
        raise UserError("Give at least one answer, as QUESTION=VALUE or QUESTION.PART=VALUE.")
    with study.write() as session:
        gold = _in_use(_load(session, study, key))
        decided = {at: _checked(gold.slot(at), text) for at, text in answers.items()}
        outcomes = gold.votes.outcomes_after(decided, study.task, study.settings.gold_method)
        for at in decided:
            _check_asked(study.task, at, outcomes)
        check_rewritten(study.task, gold.form, outcomes, decided)
        said = gold.votes.said
        new = {at: v for at, v in decided.items() if said.get(at, Said()).adjudicated != v}
        if new:
            note_origin(session, [gold.item.id], "gold")
            look_again(session, study, [gold.item.id], "decide")
            _decide(session, study, gold.item, new, reason)
        return list(new)


def refer(study: OpenStudy, key: str, places: Collection[Key] = (), reason: str = "") -> list[Key]:
    """Take these answers out of the gold until an adjudicator settles them. By default, all.

    Returns the questions that had not been sent already.
    """
    with study.write() as session:
        gold = _in_use(_load(session, study, key))
        if gold.item.purpose != "study":
            raise UserError(f"No adjudicator gets {key!r}, a practice item. Set its gold instead.")
        answered = [at for at, outcome in gold.outcomes.items() if outcome.asked != "no"]
        answered = [at for at in answered if gold.votes.said[at].answers]
        for at in places:
            if key_of(gold.slot(at)) not in answered:
                raise UserError(
                    f"{key!r} has no answer to {dotted(at)!r} for an adjudicator to weigh. "
                    "Set its gold instead."
                )
        if not answered:
            raise UserError(f"Nobody has labelled {key!r} yet. Set its gold, or wait for labels.")
        new = [at for at in places or answered if not gold.votes.said[at].referred]
        if new:
            look_again(session, study, [gold.item.id], "refer")
            _decide(session, study, gold.item, dict.fromkeys(new), reason)
        return new


def undo(study: OpenStudy, key: str, reason: str = "") -> list[Key]:
    """Take back the item's latest decision, whoever made it. Returns the questions it was on."""
    with study.write() as session:
        (item,) = find_items(session, study, [key])
        look_again(session, study, [item.id], "decide")
        entry = undo_latest(session, study, item.id, check_reason(reason))
        if entry is None:
            raise UserError(f"Nobody has set or adjudicated the gold of {key!r}: nothing to undo.")
        forget_origin(session, [item.id], "gold")
        _retally(session, study, item)
        return [*entry.decided, *entry.dropped]


def dotted(key: Key) -> str:
    return ".".join(filter(None, key))


def _load(session: Session, study: OpenStudy, key: str) -> ItemGold:
    (item,) = find_items(session, study, [key])
    votes = weighed_votes(session, study, [item.id])[item.id]
    form = build_form(study.task, dict(session.get_one(ItemText, item.id).content))
    record = read_record(session, study, item.id)
    return ItemGold(
        item,
        with_every_answer(study, form, votes),
        votes,
        votes.outcomes(study.task, study.settings.gold_method),
        next((entry for entry in reversed(record) if entry.stands), None),
    )


def _in_use(gold: ItemGold) -> ItemGold:
    if gold.item.withdrawn:
        raise UserError(f"{gold.item.key!r} is withdrawn, and so has no gold. Restore it first.")
    return gold


def _checked(slot: Slot, text: str) -> str:
    if not text.strip():
        raise AnswerError(f"Give {dotted(key_of(slot))!r} a value. To take one back, undo it.")
    return check_value(slot, storable(text))


def _check_asked(task: Task, at: Key, outcomes: Mapping[Key, GoldOutcome]) -> None:
    question, condition = task.by_name[at[0]], condition_of(task, at)
    if (
        question.when
        and condition
        and asked_after(task, question, outcomes.get(condition)) != "yes"
    ):
        raise UserError(
            f"{dotted(at)!r} has gold only where {dotted(condition)!r} is "
            f"{' or '.join(question.when.values)}. Set that with it."
        )


def _decide(
    session: Session, study: OpenStudy, item: Item, decided: Mapping[Key, str | None], reason: str
) -> None:
    who, why = study.actor.person_id, check_reason(reason)
    add_decision(session, study, item.id, "researcher", decided, person_id=who, rationale=why)
    _retally(session, study, item)


def _retally(session: Session, study: OpenStudy, item: Item) -> None:
    retally_item(session, study, item.id)
    mark_changed(session, study.id)
