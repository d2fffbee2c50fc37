"""Labels in a table: long (a row for each rating) or wide (a column for each rater)."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from annotate.errors import UserError
from annotate.formats.mapping.confidence import (
    CONFIDENCE,
    PROBABILITIES,
    by_label,
    exported_cells,
    label_cells,
)
from annotate.formats.mapping.context import is_prose
from annotate.formats.mapping.fields import column_for, id_columns, text_columns
from annotate.formats.mapping.raters import (
    RATIONALE,
    check_details,
    detail_column,
    rationale_column,
    split_names,
)
from annotate.formats.names import squash
from annotate.formats.reading import Label, Reading, ReadOptions
from annotate.formats.records import Columns
from annotate.formats.table import Cells, Positions, Table, as_cells, as_text, distinct_texts
from annotate.options import option
from annotate.stats.panels.coding import check_judge_count
from annotate.tasks import SEPARATOR
from annotate.wording import counted, listing

GOLD_RATER = "gold"
_KINDS = {
    **dict.fromkeys(("", "human", "person", "annotator"), "human"),
    **dict.fromkeys(("judge", "llm", "model", "llmjudge"), "judge"),
    **dict.fromkeys(("gold", "groundtruth"), "gold"),
}
OF_RATING = ("rater", "value", "kind", "question", "part", RATIONALE)
_EXPORTED = ("raw", "invalid", "status", "votes", "raters", "confidence", "agreed", "tied")


def is_long(table: Table, columns: Columns) -> bool:
    if columns.human or columns.judge or columns.gold or not column_for("value", table, columns):
        return False
    return bool(column_for("rater", table, columns) or columns.rater or table.is_export)


def asked_in_columns(table: Table, columns: Columns) -> dict[str, str]:
    """Where a row is one rater's work on one item, the columns of people are its questions."""
    rater = column_for("rater", table, columns)
    if not columns.human:
        beside_judges = (columns.judge or columns.gold) and (rater or columns.rater)
        value = columns.fields.get("value")
        return {table.require(value): ""} if value and beside_judges else {}
    if rater and ("rater" in columns.fields or _raters_share_items(table, rater, columns)):
        several = len(columns.human) > 1
        return {table.require(name): name if several else "" for name in columns.human}
    return {}


def _raters_share_items(table: Table, rater: str, columns: Columns) -> bool:
    if not (ids := id_columns(table, columns)):
        return False
    models = table.names(column_for("model", table, columns))
    items = list(zip(*map(table.ids, ids), models, strict=True))
    return len(set(zip(items, table.names(rater), strict=True))) > len(set(items))


def read_long(reading: Reading, request: ReadOptions) -> Reading:
    table, columns = reading.table, request.columns
    found = {field: column_for(field, table, columns) for field in OF_RATING}
    if found["question"] and _is_prompt(table, found["question"], columns):
        found["question"] = None
    shown = {squash(each.field) for each in request.task.show} if request.task else set()
    if squash(found[RATIONALE] or "") in shown or found[RATIONALE] in reading.asked:
        found[RATIONALE] = None
    extra = [table.find(name) for name in (_EXPORTED if table.is_export else ("raw", "invalid"))]
    if exported_cells(table) is not None:
        extra.append(table.find(PROBABILITIES))
    if reading.asked:
        found["value"] = None
        asks = found["question"] and not is_prose(table, found["question"])
        if any(reading.asked.values()) or not asks or columns.judge or columns.gold:
            found["question"] = None
        frames = [
            long_labels(table, found | {"value": column}, columns) for column in reading.asked
        ]
        if not found["question"]:
            pairs = zip(frames, reading.asked.values(), strict=True)
            frames = [frame.assign(question=question) for frame, question in pairs]
        labels = pd.concat(frames, ignore_index=True)
    else:
        labels = long_labels(table, found, columns)
    if RATIONALE not in columns.fields:
        # Where it is the same for all of an item's rows, it describes that.
        found[RATIONALE] = None
    if not (columns.judge or columns.gold):
        extra += _add_details_by_rater(labels, table, columns)
    items = table.without([*found.values(), *extra, *reading.asked])
    ids = id_columns(items, columns)
    if ids:
        items, codes = _one_row_an_item(items, ids, request)
        labels["row"] = codes[labels["row"]]
    elif not text_columns(items, request.task, columns) and _has_several_raters(labels):
        raise UserError(
            f"no column names the item. It has {listing(table.cells, 40)}: "
            f"choose with {option('item')}, or name its text with "
            f"{option('field', 'prompt=COLUMN')} and {option('field', 'response=COLUMN')}."
        )
    is_plain = not (found["kind"] or table.is_export or reading.columns)
    return replace(
        reading,
        format=reading.format if table.is_export or reading.columns else "Ratings, one a row",
        table=items,
        labels=labels,
        rows_repeat=True,
        presumed=tuple(labels["rater"].unique()) if is_plain else reading.presumed,
        named_by_user=found["rater"] is None,
        kinds_stated=bool(found["kind"]) and not reading.columns,
    )


def _has_several_raters(labels: pd.DataFrame) -> bool:
    return bool((labels["rater"] != labels["rater"].iloc[0]).any())


def _add_details_by_rater(labels: pd.DataFrame, table: Table, columns: Columns) -> list[str]:
    """Judges' confidence and reasons, in place. Returns the columns that they came from."""
    used: list[str] = []
    if not any(field.startswith((CONFIDENCE, RATIONALE)) for field in columns.fields):
        return used
    names = labels["rater"].replace(columns.rename)
    of_labels = by_label(columns, set(names.unique()))
    for rater, fields in of_labels.items():
        sources, own = _label_columns(table, columns, fields), names == rater
        labels.loc[own, CONFIDENCE] = label_cells(table, sources)[labels["row"][own]]
        used += sources.values()
    for field, name in _without_fields(columns, of_labels).fields.items():
        detail, _, rater = field.partition(".")
        if name and (detail == CONFIDENCE or (detail == RATIONALE and rater)):
            own = names == rater if rater else labels["row"] >= 0
            if not own.any():
                raters = listing(labels["rater"].unique())
                raise UserError(f"{field!r} names no judge. The raters are {raters}.")
            used.append(table.require(name))
            labels.loc[own, detail] = table.texts(used[-1])[labels["row"][own]]
    return used


def _label_columns(table: Table, columns: Columns, fields: dict[str, str]) -> dict[str, str]:
    return {label: table.require(columns.fields[field]) for label, field in fields.items()}


def _without_fields(columns: Columns, of_labels: dict[str, dict[str, str]]) -> Columns:
    taken = {field for fields in of_labels.values() for field in fields.values()}
    return replace(columns, fields={f: c for f, c in columns.fields.items() if f not in taken})


def _is_prompt(table: Table, column: str, columns: Columns) -> bool:
    """`question` beside `answer` holds what the model was asked, not what the rater was."""
    if "question" in columns.fields or table.is_export:
        return False
    has_response = column_for("response", table, columns) is not None
    return has_response and column_for("prompt", table, columns) == column


def long_labels(table: Table, found: dict[str, str | None], columns: Columns) -> pd.DataFrame:
    """A label for each row. `found` has the column, or None, for each of `OF_RATING`."""
    codes, spellings = distinct_texts(table.names(found["kind"]))
    for code, spelling in enumerate(spellings):
        if squash(spelling) not in _KINDS:
            raise UserError(
                f"{table.place(np.argmax(codes == code))}: the kind is {spelling!r}, and must be "
                "human, judge or gold. If the column means something else, set it aside: "
                f"{option('field', 'kind=')}"
            )
    kinds = as_cells([_KINDS[squash(spelling)] for spelling in spellings])[codes]
    raters = table.names(found["rater"])
    if table.is_export and found["rater"] is None:
        kinds[:], raters[:] = "gold", GOLD_RATER
    elif columns.rater and found["rater"] is None:
        raters[:] = columns.rater
    labels = column_labels(table, found["value"], raters, kinds, table.names(found["question"]))
    labels["part"] = _strings(table.names(found["part"]), len(table))
    if found[RATIONALE]:
        labels[RATIONALE] = _strings(table.texts(found[RATIONALE]), len(table))
    if (stated := exported_cells(table)) is not None:
        labels[CONFIDENCE] = _strings(stated, len(table))
    if raw := table.find("raw"):
        labels["raw"] = pd.Series(table.texts(raw), dtype="str").replace("", None)
    if invalid := table.find("invalid"):
        marks = pd.Series(table.names(invalid), dtype="str").str.lower()
        labels["invalid"] = marks.isin(["true", "1", "yes"]) & (labels["kind"] == "judge")
    filled = labels["value"].str.strip() != ""
    unasked = filled & (labels["question"] == "")
    if unasked.any() and (labels["question"] != "").any() and not columns.question:
        place = labels["place"][unasked].iloc[0]
        raise UserError(f"{place}: the rating names no question, though other rows do. Fill it in.")
    nameless = filled & (labels["rater"] == "")
    if nameless.any():
        raise UserError(f"{labels['place'][nameless].iloc[0]}: the rating has no rater. Name one.")
    return labels


def column_labels(
    table: Table, column: str | None, rater: Cells | str, kind: Cells | str, question: Cells | str
) -> pd.DataFrame:
    """The answers in one column. Each of the others is one text, or one for each row."""
    texts = {"value": table.texts(column), "rater": rater, "kind": kind, "question": question}
    nothing = _strings(None, len(table))
    own = {name: _strings(cells, len(table)) for name, cells in (texts | {"part": ""}).items()}
    frame: dict[str, Any] = own | dict.fromkeys(("raw", "rationale", "confidence"), nothing)
    frame |= {"row": np.arange(len(table)), "place": table.places(), "invalid": False}
    return pd.DataFrame({name: frame[name] for name in Label._fields})


def _strings(cells: Cells | str | None, count: int) -> "pd.Series[str]":
    """Through Arrow directly, as pandas would first look at each cell's type."""
    if isinstance(cells, np.ndarray):
        return pd.Series(pa.array(cells, pa.large_string()), dtype="str")
    return pd.Series(pa.repeat(pa.scalar(cells, pa.large_string()), count), dtype="str")


def spelled_answer(value: Any) -> str:
    """A JSON value as a label; a list is an answer to a several-of question."""
    if isinstance(value, list):
        return SEPARATOR.join(map(as_text, value))
    return as_text(value)


def _one_row_an_item(table: Table, ids: list[str], request: ReadOptions) -> tuple[Table, Positions]:
    columns = request.columns
    model = column_for("model", table, columns)
    identity = table.ids(ids[0])
    for column in ids[1:]:
        identity = identity + "\0" + table.ids(column)
    if model:
        models = table.names(model)
        if not table.is_export:
            _check_models(table, identity, models, model)
        identity = identity + "\0" + models
    codes, _ = distinct_texts(identity)
    firsts = np.unique(codes, return_index=True)[1]
    items = table.take(firsts)
    shown = [shown.field for shown in request.task.show] if request.task else []
    fields = ("cluster", "probability", "prompt", "response", "messages", "text", "context", *shown)
    fixed = {column_for(field, table, columns) for field in fields}
    fixed |= set(
        map(table.named, filter(None, (*columns.by_columns, *columns.judge, columns.gold)))
    )
    fixed |= {table.named(name) for f, name in columns.fields.items() if f.startswith(CONFIDENCE)}
    if (prompt := column_for("prompt", table, columns)) and squash(prompt) == "instruction":
        fixed.add(table.find("input"))
    for column in table.without([*ids, model]).cells:
        cells = table.cells[column]
        filled = np.flatnonzero(np.not_equal(cells, as_cells([None])) & (cells != ""))
        sources = firsts.copy()
        sources[codes[filled[::-1]]] = filled[::-1]
        differing = filled[cells[filled] != cells[sources[codes[filled]]]]
        if not len(differing):
            items.cells[column] = cells[sources]
        elif column in fixed:
            row = differing[0]
            raise UserError(
                f"{table.place(row)}: the item {table.ids(ids[0])[row]!r} has another "
                f"{column!r} in {table.place(sources[codes[row]])}. Give each item its own id, "
                f"or name all the columns that tell items apart with {option('item')}."
            )
        else:
            # It describes the rating, as a time or a note does, and not the item.
            del items.cells[column]
    return items, codes


def _check_models(table: Table, ids: Cells, models: Cells, column: str) -> None:
    """An item whose model is on only some of its rows would be read as two items."""
    named = set(ids[models != ""])
    for row in np.flatnonzero(models == ""):
        if ids[row] in named:
            raise UserError(
                f"{table.place(row)}: {column!r} is empty, but other rows of this item have one. "
                "Fill it in. If it is not the model that wrote the response, set it aside: "
                f"{option('field', 'model=')}"
            )


def read_wide(reading: Reading, request: ReadOptions) -> Reading:
    table, columns = reading.table, request.columns
    named = [
        *((table.require(name), "human") for name in columns.human),
        *((table.require(name), "judge") for name in columns.judge),
        *([(table.require(columns.gold), "gold")] if columns.gold else []),
    ]
    uses = Counter(column for column, _ in named)
    if twice := [column for column, count in uses.items() if count > 1]:
        raise UserError(f"the column {twice[0]!r} is named twice. Each has one rater.")
    spelled = [name.strip() for name in (*columns.human, *columns.judge, columns.gold) if name]
    split = split_names(spelled, request.task, columns)
    shared = Counter(rater for rater, _ in split)
    by_row = {f: detail_column(table, columns, f, ()) for f in ("question", "part")}
    shown = {each.field for each in request.task.show} if request.task else set()
    by_row = {field: column for field, column in by_row.items() if column and field not in shown}
    frames, used, judges = [reading.labels], [*uses, *by_row.values()], []
    raters = {columns.rater or "", *spelled, *(rater for rater in shared if shared[rater] > 1)}
    of_labels, claimed = by_label(columns, raters), {}
    whose_labels = [
        columns.rater or (rater if rater and shared[rater] > 1 else name)
        for name, (rater, _) in zip(spelled, split, strict=True)
    ]
    if request.purpose == "labels":
        # Before their cells are read, which can take a minute.
        kinds = zip(whose_labels, (kind for _, kind in named), strict=True)
        judging = {rater for rater, kind in kinds if columns.kinds.get(rater, kind) == "judge"}
        check_judge_count(len({columns.rename.get(rater, rater) for rater in judging}))
    unlabelled = table.without(uses)
    for (column, kind), name, rater, (_, question) in zip(
        named, spelled, whose_labels, split, strict=True
    ):
        labels = column_labels(table, column, rater, kind, question)
        filled = labels["value"].str.strip() != ""
        if not filled.any():
            table.warnings.append(f"The column {column!r} has no labels in it.")
        details = dict(by_row)
        if f"rater.{name}" in columns.fields or (kind == "judge" and not columns.human):
            details |= _named({"rater": detail_column(table, columns, "rater", [name])})
        for field, source in details.items():
            labels[field] = _strings(table.names(source), len(table))
            if (blank := filled & (labels[field] == "")).any() and field != "part":
                place = labels["place"][blank].iloc[0]
                raise UserError(
                    f"{place}: {column!r} has a label, and {source!r} is empty. Fill it in."
                )
        if columns.kinds.get(rater, kind) == "judge" or len(named) == 1:
            judges.append((name, rater))
            beside = {
                RATIONALE: rationale_column(unlabelled, columns, (name, rater)),
                CONFIDENCE: detail_column(table, columns, CONFIDENCE, (name, rater)),
            }
            for field, source in _named(beside).items():
                labels[field] = _strings(table.texts(source), len(table))
                used.append(source)
            if whose := next((each for each in (name, rater) if each in of_labels), None):
                claimed[whose] = of_labels[whose]
                sources = _label_columns(table, columns, of_labels[whose])
                labels[CONFIDENCE] = _strings(label_cells(table, sources), len(table))
                used += sources.values()
        used += details.values()
        frames.append(labels)
    for detail in (RATIONALE, CONFIDENCE):
        check_details(_without_fields(columns, claimed), detail, judges)
    items, labels = table.without(used), pd.concat(frames, ignore_index=True)
    rows_repeat = bool(by_row) or any(
        f.partition(".")[0] == "rater" and c for f, c in columns.fields.items()
    )
    if rows_repeat and (ids := id_columns(items, columns)):
        items, codes = _one_row_an_item(items, ids, request)
        labels["row"] = codes[labels["row"]]
    return replace(
        reading,
        format=f"{reading.format}, with {counted(len(named), 'column')} of labels",
        table=items,
        labels=labels,
        named_by_user=True,
        rows_repeat=reading.rows_repeat or rows_repeat,
    )


def _named(columns: dict[str, str | None]) -> dict[str, str]:
    return {field: column for field, column in columns.items() if column}
