"""The sentences of an item that its evidence questions ask about."""

from collections.abc import Iterable
from typing import cast

from annotate.tasks.content import Content
from annotate.tasks.form import Form, Slot, build_form
from annotate.tasks.model import Task
from annotate.tasks.questions.evidence import EvidenceQuestion, Sentence
from annotate.tasks.shown import Block

SentenceCounts = dict[tuple[str, str, str], int]
"""By item, question and part."""


def evidence_slots(form: Form) -> list[Slot]:
    return [slot for slot in form.slots if slot.question.marks_sentences]


def marked_block(form: Form, slot: Slot) -> Block:
    return cast(EvidenceQuestion, slot.question).marked_block(form.blocks, slot.block)


def sentences_of(slot: Slot) -> dict[str, Sentence]:
    """By number. An adjudicator's form may offer other numbers too, which have no text."""
    return {option.value: option for option in slot.options if isinstance(option, Sentence)}


def numbered(slot: Slot) -> str:
    """A line for each sentence. None holds a line break, so none can pose as another."""
    return "\n".join(f"[{number}] {each.label}" for number, each in sentences_of(slot).items())


def numbered_texts(form: Form) -> dict[str, str]:
    """Each block's text by its id. Any sentence that can be marked follows its number."""
    marked: dict[str, list[Sentence]] = {}
    for slot in evidence_slots(form):
        if sentences := [*sentences_of(slot).values()]:
            marked.setdefault(sentences[0].block, sentences)
    return {block.id: _with_numbers(block.text, marked.get(block.id, [])) for block in form.blocks}


def _with_numbers(text: str, sentences: list[Sentence]) -> str:
    pieces, done = [], 0
    for sentence in sentences:
        pieces += [text[done : sentence.start], f"[{sentence.value}] "]
        done = sentence.start
    return "".join([*pieces, text[done:]])


def sentence_counts(task: Task, contents: Iterable[tuple[str, Content]]) -> SentenceCounts:
    """`contents` has each item's key and content, and is not read unless the task needs it."""
    if not task.has_evidence:
        return {}
    return {
        (key, slot.question.name, slot.part): len(slot.options)
        for key, content in contents
        for slot in evidence_slots(build_form(task, content))
    }
