"""A form's blocks and slots as a browser gets them."""

from typing import Any

from annotate.studies.labelling.remainder import Given, still_to_ask
from annotate.tasks import Form, Slot


def block_views(form: Form) -> list[dict[str, Any]]:
    """`offered_by` is the slot whose options repeat a list, which the card then shows once."""
    offered = {
        (slot.question.entries, slot.step): slot.id
        for slot in form.slots
        if slot.question.entries and not (slot.block or slot.question.when)
    }
    marked = {getattr(slot.question, "within", None) for slot in form.slots}
    views = []
    for b in form.blocks:
        view = {"id": b.id, "heading": b.heading, "text": b.text, "role": b.role, "step": b.step}
        if (b.field, b.step) in offered and b.field not in marked:
            view["offered_by"] = offered[b.field, b.step]
        views.append(view | dict(b.details))
    return views


def slot_views(form: Form, earlier: Given | None = None) -> list[dict[str, Any]]:
    """Someone who has answered some of the questions is asked only the others."""
    if not earlier:
        return [slot_view(slot) for slot in form.slots]
    slots = still_to_ask(form, earlier)
    asked = {slot.id for slot in slots}
    decided = {"parent": None, "always": True}
    return [slot_view(slot) | ({} if slot.depends_on in asked else decided) for slot in slots]


def slot_view(slot: Slot) -> dict[str, Any]:
    view: dict[str, Any] = {
        "id": slot.id,
        "question": slot.question.name,
        "block": slot.block.id if slot.block else None,
        "step": slot.step,
        "locks": slot.locks,
        "parent": slot.depends_on,
    }
    return view | slot.question.card_keys(slot.options)
