"""An adjudicator's card: the questions in dispute, with the votes and without who cast them."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any

from annotate.stats.gold.rule import NO_WORDING, Key, Said, condition_of, decide
from annotate.stats.gold.votes import Partly, by_entry, split_entries
from annotate.studies.gold.forms import check_rewritten, is_original, key_of, with_every_answer
from annotate.studies.labelling.desk import Desk
from annotate.studies.labelling.views import block_views, slot_view
from annotate.studies.settings import Settings
from annotate.studies.tallies.votes import ItemVotes, load_votes
from annotate.tasks import Form, Question, Slot, Task, slot_answers
from annotate.tasks.answers import Ratings, check_card_value

REJECTED = "\0none"
"""`NO_WORDING` on the card, where an empty answer is no answer. No stored text holds a NUL."""


def dispute_view(
    desk: Desk, form: Form, votes: ItemVotes, decided: Collection[Key]
) -> dict[str, Any]:
    """With each question that follows one in dispute, since a decision lets its answers in."""
    task, settings = desk.study.task, desk.study.settings
    outcomes = votes.outcomes(task, settings.gold_method)
    disputed = set(votes.disputes(task, settings))
    # Whoever finds no rewrite good enough must be able to take back the Fix that asked for one.
    reopened = {_fix_behind(task, key) for key in (*disputed, *decided)} - disputed
    views: dict[str, dict[str, Any]] = {}
    blocks = block_views(form)
    for slot in form.slots:
        key, question, follows = key_of(slot), slot.question, slot.depends_on in views
        outcome, cast = outcomes.get(key), votes.said.get(key, Said()).answers
        ruled_out = outcome is not None and outcome.asked == "no" and outcome.value != NO_WORDING
        if not (key in disputed or follows or (key in {*decided, *reopened} and not ruled_out)):
            continue
        required = question.required or bool(cast) or not follows
        view: dict[str, Any] = slot_view(slot) | {"locks": False, "required": required}
        if not follows:
            view |= {"parent": None, "always": True}
        if outcome and outcome.value is not None and key not in disputed:
            view["settled"] = question.to_card(outcome.value, slot.options) or REJECTED
        elif partly := _entries_in_dispute(question, votes.said.get(key, Said()), settings):
            view |= _entry_keys(slot, partly)
        view |= question.dispute_keys(cast, slot.options, slot.block)
        if cast and _may_have_no_wording(question):
            view["options"] = [
                *view.get("options", ()),
                {"value": REJECTED, "label": "None of these"},
            ]
        views[slot.id] = view
        if follows and question.prefill and slot.block:
            after = next(at for at, block in enumerate(blocks) if block["id"] == slot.block.id) + 1
            blocks[after:after] = _proposals(slot, cast)
    last = {slot.id for slot in form.slots if key_of(slot) in reopened - {*decided}}
    return {"blocks": blocks, "slots": sorted(views.values(), key=lambda view: view["id"] in last)}


def _entries_in_dispute(question: Question, said: Said, settings: Settings) -> Partly | None:
    """None where the whole answer is for the adjudicator to give."""
    if not by_entry(question) or said.referred or not said.answers:
        return None
    if settings.disputes == "disagreements" and said.is_split and not said.imported:
        return split_entries(question, said.people, outvote=False)
    return decide(question, said, settings.gold_method).partly


def _entry_keys(slot: Slot, partly: Partly) -> dict[str, list[str]]:
    return {
        "agreed": [slot.question.to_card(entry, slot.options) for entry in partly.agreed],
        "tied": [slot.question.to_card(entry, slot.options) for entry in partly.tied],
    }


def _may_have_no_wording(question: Question) -> bool:
    """A rewrite has "Keep the original" instead."""
    return not (question.comparable or question.required or question.prefill)


def decided_answers(form: Form, decided: Ratings) -> dict[str, str]:
    """Decisions by slot id, as the card holds them."""
    return {id: value or REJECTED for id, value in slot_answers(form, decided).items()}


def _fix_behind(task: Task, key: Key) -> Key | None:
    """The question whose answer asks for this rewrite."""
    return condition_of(task, key) if task.by_name[key[0]].prefill else None


def _proposals(slot: Slot, cast: Collection[str]) -> list[dict[str, Any]]:
    """Rewrites stand below their original, to be read before the choice that asks for them."""
    assert slot.block
    counts = sorted(Counter(text for text in cast if not is_original(slot, text)).items())
    return [
        {
            "id": f"{slot.id}-{number}",
            "heading": f"{slot.block.heading}, as {'one person' if n == 1 else f'{n} people'} "
            "rewrote it",
            "text": text,
            "role": "rewrite",
            "step": slot.block.step,
        }
        for number, (text, n) in enumerate(counts)
    ]


def read_decisions(desk: Desk, item_id: int, form: Form, answers: Mapping[str, str]) -> Ratings:
    """What a card's answers decide. An adjudicator answers some questions only."""
    study = desk.study
    votes = load_votes(desk.session, study.id, item_id)[item_id]
    form = with_every_answer(study, form, votes)
    decided = {}
    for slot in form.slots:
        if answers.get(slot.id) == REJECTED and _may_have_no_wording(slot.question):
            decided[key_of(slot)] = NO_WORDING
        elif answers.get(slot.id, "").strip():
            value = check_card_value(slot, answers[slot.id])
            if key_of(slot) in votes.said or not is_original(slot, value):
                decided[key_of(slot)] = value
    outcomes = votes.outcomes_after(decided, study.task, study.settings.gold_method)
    check_rewritten(study.task, form, outcomes, decided)
    # A Fix that the votes had settled, and that the adjudicator let stand, is still theirs.
    before = votes.outcomes(study.task, study.settings.gold_method)
    fixes = {_fix_behind(study.task, key) for key in decided}
    fixes -= {*votes.disputes(study.task, study.settings)}
    stood = {key for key in before if key in fixes and before[key].status != "adjudicated"}
    return {key: v for key, v in decided.items() if not (key in stood and before[key].value == v)}
