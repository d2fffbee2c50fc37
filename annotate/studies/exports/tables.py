"""The exports that every study has: gold, ratings, items, submissions and evidence."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import pandas as pd
from sqlmodel import col, select

from annotate.formats.limits import MAX_CELLS, MAX_EXPORT_COLUMNS
from annotate.formats.names import GOLD_PREFIX, META_PREFIX, STATUS_PREFIX
from annotate.formats.table import as_text
from annotate.formats.writing.export_columns import (
    ENTRY_PREFIXES,
    GOLD,
    ITEMS,
    OF_ITEM,
    RATINGS,
    SUBMISSIONS,
)
from annotate.formats.writing.writers import CellType, Sheet
from annotate.stats.dataset import PROBABILITY_TYPES, Dataset
from annotate.store.tables.studies import Item, Rater, Submission
from annotate.studies.exports.contents import Contents, plain_rows, shown, typed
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


def gold(contents: Contents) -> Sheet:
    return _long(contents, contents.gold, GOLD)


def ratings(contents: Contents) -> Sheet:
    rows = contents.ordered(_with_confidence(contents.dataset))
    return _long(contents, rows.assign(invalid=rows["value"].isna()), RATINGS)


def _with_confidence(dataset: Dataset) -> pd.DataFrame:
    """A judge that has only a confidence gets no `probabilities`, and so is imported as it was."""
    stated: dict[tuple[str, ...], dict[str, float]] = defaultdict(dict)
    for *answer, value, chance in plain_rows(dataset.probabilities[[*PROBABILITY_TYPES]]):
        stated[tuple(answer)][value] = chance
    rated = dataset.ratings if stated else dataset.ratings[:0]
    judged = rated[rated["kind"] == "judge"].dropna(subset="value")
    answers = judged[["item", "part", "question", "rater", "value"]]
    own: dict[Any, float] = {}
    whole: dict[Any, str] = {}
    for at, (item, part, question, rater, value) in zip(
        answers.index, plain_rows(answers), strict=True
    ):
        if chances := stated.get((item, part, question, rater)):
            own[at] = chances.get(value, 0.0)
            if dataset.has_probabilities(rater):
                # With its zeros, since on import a label that is left out shares what remains.
                zeros = dict.fromkeys(dataset.task.by_name[question].values, 0)
                whole[at] = json.dumps(zeros | chances, ensure_ascii=False)
    return dataset.ratings.assign(
        confidence=pd.Series(own, dtype=float), probabilities=pd.Series(whole, dtype="str")
    )


def _long(contents: Contents, frame: pd.DataFrame, names: tuple[str, ...]) -> Sheet:
    text_cells, warnings = contents.text_of_rows(frame["item"] if contents.with_text else ())

    def rows() -> Iterator[list[Any]]:
        key, about = None, []
        for row in plain_rows(frame[list(names[: -len(OF_ITEM)])]):
            if row[0] != key:
                key = row[0]
                about = [*contents.item_cells[key]]
            yield row + about + text_cells(row[0]) if contents.with_text else row + about

    def by_column() -> list[Any]:
        places = contents.keys.get_indexer(pd.Index(frame["item"]))
        own = [frame[name].array for name in names[: -len(OF_ITEM)]]
        return [*own, *(cells.array.take(places) for _, cells in contents.item_frame.items())]

    text = contents.text_columns() if contents.with_text else {}
    sheet = contents.sheet(typed(names) | text, rows(), len(frame), None if text else by_column)
    sheet.warnings += warnings
    return sheet


def items(contents: Contents) -> Sheet:
    rows = (
        (key, *contents.item_cells[key], *contents.text_cells(key), item.metadata, item.hidden)
        for key, item in contents.items.items()
    )

    def by_column() -> list[Any]:
        own = [*contents.items.values()]
        texts = ([shown(item.content, *field) for item in own] for field in contents.fields.items())
        about = (cells.array for _, cells in contents.item_frame.items())
        hidden = [item.hidden or "{}" for item in own]
        return [contents.keys.array, *about, *texts, [item.metadata for item in own], hidden]

    columns = typed(ITEMS) | contents.text_columns() | typed(["metadata", "hidden"])
    return contents.sheet(columns, rows, len(contents.items), by_column)


def gold_wide(contents: Contents) -> Sheet:
    settled: dict[str, dict[tuple[str, str], list[Any]]] = defaultdict(dict)
    cells = contents.gold[["item", "question", "part", "value", "status", "agreed", "tied"]]
    for key, question, part, *cell in plain_rows(cells):
        settled[key][question, part] = cell
    order = list(contents.study.task.by_name)
    slots = sorted(
        {slot for own in settled.values() for slot in own}, key=lambda s: (order.index(s[0]), s[1])
    )
    facts = sorted({name for key in settled for name in contents.items[key].metadata})
    partly = {slot for own in settled.values() for slot, cell in own.items() if cell[-1]}
    own: dict[str, CellType] = {}
    for slot in slots:
        prefixes = (GOLD_PREFIX, STATUS_PREFIX, *(ENTRY_PREFIXES if slot in partly else ()))
        own |= {prefix + ".".join(filter(None, slot)): "text" for prefix in prefixes}
    widths = {slot: 4 if slot in partly else 2 for slot in slots}
    own |= {META_PREFIX + name: "text" for name in facts}
    rows = (
        (
            key,
            *contents.text_cells(key),
            *(cell for slot in slots for cell in values.get(slot, [None] * 4)[: widths[slot]]),
            *(as_text(contents.items[key].metadata.get(name)) or None for name in facts),
            *contents.item_cells[key],
        )
        for key, values in settled.items()
    )
    columns = typed(["item"]) | contents.text_columns() | own | typed(OF_ITEM)
    sheet = contents.sheet(columns, rows, len(settled))
    width = len(sheet.columns)
    if width > MAX_EXPORT_COLUMNS or width * sheet.count > MAX_CELLS:
        sheet.warnings.append(
            f"With {width:,} columns, this file is too large to import again. Export gold, with "
            "its text, to move these labels to another study."
        )
    return sheet


def submissions(contents: Contents) -> Sheet:
    details = SUBMISSIONS[3 : -len(OF_ITEM)]
    query = (
        select(Item.key, Rater.name, Rater.kind)
        .add_columns(*(getattr(Submission, name) for name in details))
        .join(Submission, col(Submission.item_id) == Item.id)
        .join(Rater, col(Rater.id) == Submission.rater_id)
        .where(col(Submission.study_id) == contents.study.id, col(Submission.current))
        .where(~col(Rater.excluded))
    )
    with contents.study.read() as session:
        found = session.connection().execute(query).all()
    rank = {key: position for position, key in enumerate(contents.items)}
    rows = []
    for key, name, kind, *rest in found:
        cells = dict(zip(details, rest, strict=True))
        if kind != "judge":
            cells |= {text: contents.remark(cells[text]) for text in ("note", "rationale")}
        if key in rank:
            rater = contents.rater(name, kind)
            rows.append((key, rater, kind, *cells.values(), *contents.item_cells[key]))
    rows.sort(key=lambda row: (rank[row[0]], row[1]))
    return Sheet(typed(SUBMISSIONS), rows, len(rows))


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
