"""The marked sentences, each with its place in the item's text."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from annotate.formats.writing.export_columns import OF_ITEM
from annotate.formats.writing.writers import CellType, Sheet
from annotate.studies.exports.contents import Contents, plain_rows, typed
from annotate.tasks import NONE, build_form
from annotate.tasks.marks import evidence_slots, marked_block, sentences_of

SETTLED = "settled"
"""The `kind` of the study's own gold, which has no rater."""
TIED = "tied"
"""The `kind` of a sentence on which the votes tie. The answer's other sentences are settled."""
_ANSWER = ["item", "part", "question", "rater", "kind"]
_PLACE: dict[str, CellType] = {
    "field": "text",
    "sentence": "integer",
    "start": "integer",
    "end": "integer",
    "text": "text",
}


def evidence(contents: Contents) -> Sheet:
    rows = list(_rows(contents))
    return Sheet(typed(_ANSWER) | _PLACE | typed(OF_ITEM), rows, len(rows))


def _rows(contents: Contents) -> Iterator[list[Any]]:
    """An answer that marks nothing has a row too, which tells it from no answer."""
    task = contents.study.task
    names = [question.name for question in task.questions if question.marks_sentences]
    gold = contents.gold.assign(rater="", kind=SETTLED)
    agreed = gold["agreed"].mask(gold["agreed"] == NONE)
    tied = gold.assign(kind=TIED, value=gold["tied"])
    gold = gold.assign(value=gold["value"].fillna(agreed))
    answers = pd.concat([gold, tied, contents.dataset.ratings])
    answers = answers[answers["question"].isin(names) & answers["value"].notna()]
    last, texts = None, {}
    for *answer, value in plain_rows(contents.ordered(answers)[[*_ANSWER, "value"]]):
        key, part, name = answer[:3]
        if key != last:
            last, form = key, build_form(task, contents.items[key].content)
            texts = {
                (slot.question.name, slot.part): (
                    marked_block(form, slot).field,
                    sentences_of(slot),
                )
                for slot in evidence_slots(form)
            }
        field, sentences = texts.get((name, part), (None, {}))
        for number in task.by_name[name].picks(value) or [""]:
            found = sentences.get(number)
            place = (found.start, found.end, found.label) if found else (None, None, None)
            yield [
                *answer,
                field,
                int(number) if number else None,
                *place,
                *contents.item_cells[key],
            ]
