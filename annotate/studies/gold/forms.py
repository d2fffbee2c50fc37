"""An item's form as whoever decides its gold needs it, and what a decision must hold."""

import hashlib
from collections.abc import Collection, Mapping
from dataclasses import replace

from annotate.stats.gold.rule import GoldOutcome, Key, condition_of
from annotate.studies.access import OpenStudy
from annotate.studies.tallies.votes import ItemVotes
from annotate.tasks import AnswerError, Form, Slot, Task
from annotate.tasks.options import Option
from annotate.tasks.shown import Block


def key_of(slot: Slot) -> Key:
    return slot.question.name, slot.part


def with_every_answer(study: OpenStudy, form: Form, votes: ItemVotes) -> Form:
    """Imported labels can be about parts, turns or entries whose text the study does not have."""
    slots = {key_of(slot): slot for slot in form.slots}
    blocks = list(form.blocks)
    by_part = {block.part: block for block in form.blocks if block.part}

    def blind(*words: str) -> str:
        return "x" + hashlib.sha256("/".join((study.secret, *words)).encode()).hexdigest()[:10]

    order, step = list(study.task.by_name), max(form.steps, default=0)
    for key in sorted(votes.said, key=lambda key: (order.index(key[0]), blind(key[1]))):
        question, part = study.task.by_name[key[0]], key[1]
        if key not in slots:
            if part and part not in by_part:
                block = Block(blind(part), f"Part {len(by_part) + 1}", "", question.per or "", part)
                by_part[part] = block
                blocks.append(block)
            above = slots.get(condition_of(study.task, key) or key)
            follows = above.id if above else None
            about = by_part.get(part)
            slots[key] = Slot(blind(*key), question, question.options, about, step, False, follows)
        if question.depends_on_item:
            known = {option.value for option in slots[key].options}
            picks = {pick for value in votes.said[key].answers for pick in question.picks(value)}
            more = (Option(value=v, label=question.describe(v)) for v in sorted(picks - known))
            slots[key] = replace(slots[key], options=(*slots[key].options, *more))
    return Form(tuple(blocks), tuple(slots.values()))


def is_original(slot: Slot, text: str) -> bool:
    """Whether the answer to a rewrite leaves the part as it was, but for white space."""
    return bool(slot.question.prefill and slot.block and text.split() == slot.block.text.split())


def check_rewritten(
    task: Task, form: Form, outcomes: Mapping[Key, GoldOutcome], decided: Collection[Key]
) -> None:
    """Refuse a decision, such as Fix, that asks for rewrites while every part stays as it was."""
    for key in decided:
        value = outcomes[key].value if key in outcomes else None
        rewrites = [
            slot
            for slot in form.slots
            if slot.question.prefill
            and slot.question.when
            and condition_of(task, key_of(slot)) == key
            and value in slot.question.when.values
        ]
        given = [(slot, outcomes.get(key_of(slot))) for slot in rewrites]
        if given and all(o is None or (o.value and is_original(s, o.value)) for s, o in given):
            name = rewrites[0].question.name
            raise AnswerError(
                f"{task.by_name[key[0]].describe(value or '')} needs a rewrite, and nothing is "
                f"rewritten. Answer {name!r} for at least one part, or choose something else."
            )
