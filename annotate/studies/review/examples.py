"""Put an item, with its gold, into the guidelines as a worked example."""

import re
from dataclasses import dataclass

from annotate.errors import UserError
from annotate.stats.gold.rule import Key
from annotate.studies.access import OpenStudy
from annotate.studies.gold.correcting import dotted, item_gold
from annotate.studies.guidelines import reworded
from annotate.studies.manage import revise_task
from annotate.tasks.marks import numbered_texts

MAX_EXAMPLE_CHARACTERS = 4000
HEADING = "### Worked examples"


@dataclass(frozen=True)
class WorkedExample:
    version: int
    still_open: bool
    """People are yet to label the item, and will know the answer."""


def example_text(study: OpenStudy, key: str, at: Key, explanation: str = "") -> str:
    """As Markdown, in which the item's own text stays as it is."""
    gold = item_gold(study, key)
    slot, value = gold.slot(at), gold.value(at)
    if value is None:
        raise UserError(f"{key!r} has no gold for {dotted(at)!r}. Set it first.")
    if not gold.item.has_text:
        raise UserError(f"The item {key!r} has no text for people to read.")
    # Of several like parts only the one in question, and of a dialogue nothing that came later.
    blocks = [
        block
        for block in gold.form.blocks
        if block.step <= slot.step
        and (not slot.block or block.role or not block.part or block == slot.block)
    ]
    about = f"{slot.block.heading}: " if slot.block else ""
    shown = slot.question.to_card(value, slot.options)
    answer = slot.question.describe(value) if shown == value else shown
    texts = numbered_texts(gold.form)
    lines = [f"{block.heading}: {texts[block.id]}" for block in blocks]
    text = "\n\n".join([*lines, f"{about}{slot.question.text}\nAnswer: {answer}"])
    if len(text) > MAX_EXAMPLE_CHARACTERS:
        raise UserError(
            f"This item has {len(text):,} characters, and an example can have "
            f"{MAX_EXAMPLE_CHARACTERS:,}. Make it a training item instead."
        )
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`+", text)), 0)
    return f"{fence}\n{text}\n{fence}\n\n{explanation.strip()}".strip()


def add_example(study: OpenStudy, key: str, at: Key, explanation: str = "") -> WorkedExample:
    """The guidelines get a new version, which everyone is shown."""
    text, guidelines = example_text(study, key, at, explanation), study.task.guidelines.rstrip()
    if example_text(study, key, at) in guidelines:
        raise UserError(f"{key!r} is an example already. Reword it with the guidelines.")
    parts = (guidelines, "" if HEADING in guidelines else HEADING, text)
    task = reworded(study.task, {("guidelines",): "\n\n".join(filter(None, parts)) + "\n"})
    version = revise_task(study, task, f"{key} is a worked example of {dotted(at)}")
    return WorkedExample(version, item_gold(study, key).item.open)
