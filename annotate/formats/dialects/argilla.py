"""Argilla's records, nested or flattened, from versions 1 and 2."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from annotate.errors import UserError
from annotate.formats.dialects.answers import is_free_text, mention_free_text
from annotate.formats.mapping.layouts import spelled_answer
from annotate.formats.mapping.messages import objects, section, structured
from annotate.formats.reading import Label, Reading, ReadOptions, label_frame
from annotate.formats.table import Row, Table, as_text
from annotate.wording import counted, listing

_FLAT_COLUMN = re.compile(r"(.+)\.(responses|suggestion)(\.(users|status|agent|score))?")
_BOOKKEEPING = ("status", "_server_id", "vectors", "inserted_at", "updated_at")
_MOST_RANKED = 5
"""More options have too many orders for agreement on the whole order to mean much."""

Answer = tuple[str, str, str, Any, Any]
"""Question, rater, kind, value and status."""


def read(table: Table, request: ReadOptions) -> Reading | None:
    nested = table.has("fields") and table.find("responses", "suggestions") is not None
    if not nested and (asked := _listed_questions(table)):
        table, nested = _as_records(table, asked), True
    if not nested and not any(map(_FLAT_COLUMN.fullmatch, table.cells)):
        return None
    rows = []
    given: dict[str, list[tuple[Label, Any]]] = defaultdict(list)
    shown: dict[str, None] = {}
    drafts = unmarked = 0
    for position, (place, row) in enumerate(table.rows("fields", "responses", "suggestions")):
        for question, rater, kind, value, status in (_nested if nested else _flat)(row, place):
            if status in ("draft", "discarded"):
                drafts += 1
            else:
                label = Label(position, question, rater, kind, spelled_answer(value), place)
                given[question].append((label, value))
                unmarked += kind == "human" and status is None
        if nested:
            fields = section(row, "fields", place)
            shown |= dict.fromkeys(fields)
            named = {"id": row.get("external_id") or row.get("id")}
            row = section(row, "metadata", place) | named | fields
        rows.append({k: v for k, v in row.items() if not _FLAT_COLUMN.fullmatch(k)})
    labels, questions = _read_answers(given, table, request)
    if drafts:
        table.warnings.append(f"Left out {counted(drafts, 'draft or discarded response')}.")
    elif nested and unmarked:
        table.warnings.append(
            "Argilla's nested export does not mark drafts and discarded responses, so all count as "
            "labels. To leave them out, export with `records.to_list(flatten=True)`."
        )
    unnamed = nested and any(row["id"] is None for row in rows)
    return Reading(
        "Argilla records",
        table.with_rows(rows).without(["id"] * unnamed if nested else _BOOKKEEPING),
        labels=label_frame(labels),
        shown=tuple(shown),
        questions=questions,
        judges_keep_to_scale=True,
    )


def _read_answers(
    given: dict[str, list[tuple[Label, Any]]], table: Table, request: ReadOptions
) -> tuple[list[Label], dict[str, dict[str, object]]]:
    """The export leaves out the questions' types, so they are told from the answers."""
    labels: list[Label] = []
    questions: dict[str, dict[str, object]] = {}
    unread, free = [], []
    for name, answers in given.items():
        lists = [value for _, value in answers if isinstance(value, list)]
        asked = request.task.by_name.get(name) if request.task else None
        is_ranking = _is_ranking(lists) and not (asked and asked.is_set)
        if is_ranking and max(map(len, lists)) <= _MOST_RANKED:
            labels += (label._replace(value=_order(value)) for label, value in answers)
            table.warnings.append(
                f"Read {name!r} as a ranking: two answers agree only if their whole order does."
            )
            continue
        if is_ranking or any(isinstance(entry, dict) for value in lists for entry in value):
            unread.append(name)
            continue
        labels += (label for label, _ in answers)
        if lists:
            questions[name] = {"type": "several"}
        elif any(isinstance(value, int) for _, value in answers):
            questions[name] = {"level": "ordinal"}
        elif not asked and is_free_text(a.value for a, _ in answers if a.kind == "human"):
            questions[name] = {"type": "text"}
            free.append(name)
    mention_free_text(table, free, request.columns)
    if unread:
        table.warnings.append(
            f"Left out {listing(unread)}: spans, and rankings of more than {_MOST_RANKED} options, "
            "are not read."
        )
    return sorted(labels, key=lambda label: label.row), questions


def _is_ranking(lists: list[list[Any]]) -> bool:
    """Each answer to a ranking has every option, as those to a choice of several hardly would."""
    entries = [entry for value in lists for entry in value]
    if any(isinstance(entry, dict) for entry in entries):
        return all(isinstance(e, dict) and isinstance(e.get("rank"), int) for e in entries)
    chosen = {frozenset(map(as_text, value)) for value in lists}
    orders = {tuple(map(as_text, value)) for value in lists}
    return len(chosen) == 1 and len(lists[0]) > 1 and (len(orders) > 1 or len(lists) > 3)


def _order(value: Any) -> str:
    """`a > b = c`."""
    if not isinstance(value, list):
        return as_text(value)
    ranks: dict[int, list[str]] = defaultdict(list)
    for place, entry in enumerate(value):
        rank, name = (
            (entry["rank"], entry.get("value")) if isinstance(entry, dict) else (place, entry)
        )
        ranks[rank].append(as_text(name))
    return " > ".join(" = ".join(sorted(ranks[rank])) for rank in sorted(ranks))


def _listed_questions(table: Table) -> list[str]:
    """Version 1's data sets have a list of responses, and a suggestion, for each question."""
    if "external_id" not in table.cells:
        return []
    return [name for name in table.cells if f"{name}-suggestion" in table.cells]


def _as_records(table: Table, questions: list[str]) -> Table:
    records = []
    for place, row in table.rows():
        responses, suggestions = {}, {}
        for name in questions:
            given = objects(row.pop(name, None), name, place)
            responses[name] = [each | {"value": _by_entry(each.get("value"))} for each in given]
            about = section(row, f"{name}-suggestion-metadata", place)
            row.pop(f"{name}-suggestion-metadata", None)
            if (value := row.pop(f"{name}-suggestion", None)) not in (None, ""):
                suggestions[name] = about | {"value": _by_entry(value)}
        own = {name: row.pop(name, None) for name in ("external_id", "metadata", "vectors")}
        records.append(own | {"fields": row, "responses": responses, "suggestions": suggestions})
    return table.with_rows(records)


def _by_entry(value: Any) -> Any:
    """A data set keeps a ranking, or spans, as a list for each of their keys."""
    if not isinstance(value, dict) or not all(isinstance(v, list) for v in value.values()):
        return value
    return [dict(zip(value, entry, strict=True)) for entry in zip(*value.values(), strict=False)]


def _nested(row: Row, place: str) -> Iterator[Answer]:
    if isinstance(row.get("responses"), list) or isinstance(row.get("suggestions"), list):
        yield from _by_user(row, place)
        return
    for question, responses in section(row, "responses", place).items():
        for response in objects(responses, "responses", place):
            user = as_text(response.get("user_id")) or "unknown user"
            yield question, user, "human", response.get("value"), response.get("status")
    suggestions = section(row, "suggestions", place)
    for question in suggestions:
        if suggestion := section(suggestions, question, place):
            agent = as_text(suggestion.get("agent")) or "suggestion"
            yield question, agent, "judge", suggestion.get("value"), None


def _by_user(row: Row, place: str) -> Iterator[Answer]:
    """Version 1 has one response for each user, with their answers to all the questions."""
    for response in objects(row.get("responses"), "responses", place):
        user = as_text(response.get("user_id")) or "unknown user"
        values = section(response, "values", place)
        for question in values:
            value = section(values, question, place).get("value")
            yield question, user, "human", value, response.get("status")
    for suggestion in objects(row.get("suggestions"), "suggestions", place):
        agent = as_text(suggestion.get("agent")) or "suggestion"
        yield (
            as_text(suggestion.get("question_name")),
            agent,
            "judge",
            suggestion.get("value"),
            None,
        )


def _flat(row: Row, place: str) -> Iterator[Answer]:
    for column, cell in row.items():
        question, _, what = column.rpartition(".")
        if question and what == "suggestion":
            agent = as_text(row.get(f"{column}.agent")) or "suggestion"
            yield question, agent, "judge", cell, None
        elif question and what == "responses" and cell:
            values, users, statuses = (
                structured(row.get(column + suffix), place) for suffix in ("", ".users", ".status")
            )
            lists = [values, users, statuses or values]
            if not all(isinstance(each, list) and len(each) == len(values) for each in lists):
                raise UserError(f"{place}: {column!r} needs one user and status for each response.")
            for value, user, status in zip(values, users, statuses or users, strict=True):
                yield question, as_text(user), "human", value, status
