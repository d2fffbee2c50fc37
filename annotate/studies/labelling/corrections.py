"""An answer from a tab that may not know what the person has saved elsewhere since."""

from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict

from annotate.store.tables.studies import Lease
from annotate.studies.labelling.cards import build_cards
from annotate.studies.labelling.desk import Desk
from annotate.tasks.answers import MAX_TEXT_CHARACTERS

Value = TypeVar("Value")


class Shown(BaseModel):
    """What an answered item's card showed as saved, before the person changed it."""

    model_config = ConfigDict(extra="forbid")

    answers: dict[str, str] = {}
    flagged: bool = False
    note: str = ""


def reconciled(desk: Desk, lease: int, base: Shown, sent: Shown, sequence: int) -> dict[str, Any]:
    """The fields of an answer that makes only the changes from `base` to `sent`.

    Where two devices changed the same thing, the later `sequence` wins. Two new notes both stay.
    """
    (card,) = build_cards(desk, [desk.session.get_one(Lease, lease)], answered=True)
    saved = card.get("saved")
    if saved is None:
        return {}
    is_late = sequence < card["sequence"]

    def merged(before: Value, mine: Value, stored: Value) -> Value:
        return stored if mine == before or (is_late and stored != before) else mine

    note = merged(base.note, sent.note, saved["note"])
    if not base.note:
        note = _both(saved["note"], sent.note)
    remarks = {"flagged": merged(base.flagged, sent.flagged, saved["flagged"]), "note": note}
    if saved["skipped"]:
        return remarks
    answers = dict(sent.answers)
    for slot in card["slots"]:
        values = (each.get(slot["id"], "") for each in (base.answers, answers, saved["answers"]))
        value = merged(*values)
        # The other device may have ruled out a question that this change asks again.
        if value or not slot.get("required", desk.study.task.by_name[slot["question"]].required):
            answers[slot["id"]] = value
    return {
        "answers": {id: value for id, value in answers.items() if value},
        **remarks,
        "skipped": False,
        "sequence": max(sequence, card["sequence"]),
    }


def _both(stored: str, new: str) -> str:
    """Two notes, of which neither was written in view of the other."""
    if new in stored or stored in new:
        return max(stored, new, key=len)
    return f"{stored}\n{new}"[-MAX_TEXT_CHARACTERS:]
