"""One item laid out for one rater: blocks of text to read, and slots to answer.

The card and a judge's prompt are both drawn from a form, so people and judges see the same thing.
Ids are positions after shuffling, and so tell nothing about a part.
"""

import random
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import groupby
from typing import cast

from annotate.tasks.content import Content
from annotate.tasks.dialogue import dialogue_blocks, stops_of
from annotate.tasks.model import Task
from annotate.tasks.options import Option
from annotate.tasks.questions import Question
from annotate.tasks.questions.checklist import entries_of
from annotate.tasks.questions.evidence import EvidenceQuestion
from annotate.tasks.sentences import split_sentences
from annotate.tasks.shown import SIDES, TURN_ROLES, Block, Shown, block_id


@dataclass(frozen=True)
class Slot:
    id: str
    question: Question
    options: tuple[Option, ...]
    block: Block | None
    """The part that the question is about; None for the whole item."""
    step: int = 0
    locks: bool = False
    """The answer is final once the next step shows."""
    depends_on: str | None = None
    """The slot whose answer decides, by `question.when`, whether this one is asked."""

    @property
    def part(self) -> str:
        return self.block.part if self.block else ""

    def is_asked(self, answers: Mapping[str, str]) -> bool:
        when = self.question.when
        return when is None or answers.get(self.depends_on or "") in when.values


@dataclass(frozen=True)
class Form:
    blocks: tuple[Block, ...]
    slots: tuple[Slot, ...]

    @property
    def steps(self) -> list[int]:
        return sorted({slot.step for slot in self.slots})


def build_form(task: Task, content: Content, seed: str = "", *, lettered: bool = False) -> Form:
    """The same task, content and seed always give the same form.

    A pair is shuffled and numbered, unless there is no seed or it is to stay `lettered` A and B.
    """
    blocks = blocks_of(task, content, seed, lettered=lettered)
    stops = stops_of(task)
    last_step = sum(block.role in stops for block in blocks)
    asked = [question for question in task.questions if _applies(question, content, blocks)]
    slots: list[Slot] = []
    # Neighbouring questions about the same parts are asked part by part.
    for per, neighbours in groupby(asked, key=lambda question: question.per):
        questions = list(neighbours)
        locks = TURN_ROLES.get(per or "") in stops
        slots += [
            Slot(
                id="",
                question=question,
                options=question.options_for(content, blocks, block),
                block=block,
                step=block.step if locks and block else last_step,
                locks=locks,
            )
            for block in _subjects(per, blocks)
            for question in questions
        ]
    slots.sort(key=lambda slot: slot.step)
    ids = {(slot.question.name, slot.part): f"q{index}" for index, slot in enumerate(slots)}
    return Form(blocks, tuple(_linked(slot, ids) for slot in slots))


def blocks_of(
    task: Task, content: Content, seed: str = "", *, lettered: bool = False
) -> tuple[Block, ...]:
    """A form's blocks, without the cost of its slots."""
    return _with_sides(task, _blocks(task, content, seed), "" if lettered else seed)


def tick_count(task: Task, content: Content) -> int:
    """How many checklist entries and sentences the form would offer, without building it."""
    blocks, count = blocks_of(task, content), 0
    for question in task.questions:
        if question.unit != "entry" or not _applies(question, content, blocks):
            continue
        for about in _subjects(question.per, blocks):
            if question.marks_sentences:
                marked = cast(EvidenceQuestion, question).marked_block(blocks, about)
                count += len(split_sentences(marked.text))
            else:
                count += question.entry_count(content)
    return count


def _linked(slot: Slot, ids: dict[tuple[str, str], str]) -> Slot:
    parent = slot.question.when.question if slot.question.when else ""
    return replace(
        slot,
        id=ids[slot.question.name, slot.part],
        depends_on=ids.get((parent, slot.part)) or ids.get((parent, "")),
    )


def _blocks(task: Task, content: Content, seed: str) -> tuple[Block, ...]:
    blocks: list[Block] = []
    step = 0
    for shown in task.show:
        if content.get(shown.field) is None:
            continue
        if shown.type == "dialogue":
            blocks += dialogue_blocks(task, shown, content[shown.field], len(blocks))
            stops = stops_of(task)
            step = sum(block.role in stops for block in blocks)
        else:
            blocks += [replace(block, step=step) for block in _texts(shown, content, seed)]
    return tuple(replace(block, id=block_id(index)) for index, block in enumerate(blocks))


def _with_sides(task: Task, blocks: tuple[Block, ...], seed: str) -> tuple[Block, ...]:
    """The fields' own labels could tell the two texts apart, and so are never shown."""
    if (pair := task.pair) is None:
        return blocks
    places = [at for at, block in enumerate(blocks) if block.field in pair.between]
    swapped = bool(seed) and random.Random(f"pair/{seed}").random() < 0.5
    shown = list(blocks)
    sources = places[::-1] if swapped else places
    for at, source, side, mark in zip(places, sources, SIDES, "12" if seed else "AB", strict=False):
        shown[at] = replace(
            blocks[source], id=blocks[at].id, heading=f"{pair.noun} {mark}", role=side
        )
    return tuple(shown)


def _texts(shown: Shown, content: Content, seed: str) -> list[Block]:
    value = content[shown.field]
    if shown.type == "text":
        return [Block("", shown.heading, value, shown.field)]
    if shown.type == "list":
        numbered = "\n".join(f"{n}. {entry.text}" for n, entry in enumerate(entries_of(value), 1))
        return [Block("", shown.heading, numbered, shown.field)]
    parts = list(value)
    if shown.shuffle:
        # Only `random()` is promised to give the same numbers in every Python version.
        generator = random.Random(seed)
        parts = sorted(sorted(parts), key=lambda _: generator.random())
    return [
        Block("", f"{shown.heading} {number}", value[part], shown.field, part)
        for number, part in enumerate(parts, 1)
    ]


def _applies(question: Question, content: Content, blocks: tuple[Block, ...]) -> bool:
    roles = {block.role for block in blocks}
    return all(content.get(name) or TURN_ROLES.get(name) in roles for name in question.needs)


def _subjects(per: str | None, blocks: tuple[Block, ...]) -> list[Block | None]:
    if per is None:
        return [None]
    if per in TURN_ROLES:
        return [block for block in blocks if block.role == TURN_ROLES[per]]
    return [block for block in blocks if block.field == per]
