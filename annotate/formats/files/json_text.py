"""JSON and JSONL, told apart by their content."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from annotate.errors import UserError
from annotate.formats import limits
from annotate.formats.choices import ChoiceError
from annotate.formats.files.encoding import open_text
from annotate.formats.files.grid import FENCE
from annotate.formats.json_values import (
    DECODER,
    check_value,
    explained,
    is_records,
    parse_json,
    unfenced,
)
from annotate.formats.names import TRANSCRIPT_NAMES, USUAL_NAMES, squash
from annotate.formats.records import Columns
from annotate.formats.table import Row, Table, as_text
from annotate.options import option
from annotate.wording import listing

UNFOLLOWED = "rest of the path to the records"
"""The key, in a table's envelope, of the steps that lead on inside its rows."""
_MANY_RECORDS = 10
_RECORD_FIELDS = {
    squash(name)
    for name in (*USUAL_NAMES["messages"], "actions", "annotations", "prompt", "query", "rater")
} | {"generatedprompts", "promptdualuse", "questionid", "taskhash", "text"}
_MESSAGE_KEYS = (
    *({"role", key} for key in ("content", "tool_calls", "function_call")),
    {"from", "value"},
    {"type", "call_id"},
)
_ITEM_FIELDS = {squash(name) for name in ("text", *USUAL_NAMES["prompt"], *USUAL_NAMES["response"])}


class RecordsError(ChoiceError):
    """The file needs a choice among the lists of records at `paths`."""

    def __init__(self, message: str, paths: list[str]) -> None:
        super().__init__(message, records=next(iter(paths), None))
        self.paths = paths


def read_json(data: bytes, encoding: str, columns: Columns) -> Table:
    limits.check_shape((data.count(b"{") + data.count(b"[")) // 2 // 3, 1)
    opening = [line for _, line in islice(_lines(data, encoding), 2)]
    if len(opening) == 2 and _is_whole(opening[0]):
        del opening
        if data.count(b"\n") >= limits.MAX_ROWS:
            limits.check_shape(sum(1 for _ in _lines(data, encoding)), 1)
        numbers, rows = [], []
        for number, line in _lines(data, encoding):
            place = f"line {number}"
            numbers.append(number)
            rows.append(_row(parse_json(line, place), place))
        return Table.of_rows(rows, numbers, "line")
    del opening
    document = _document(unfenced(open_text(data, encoding).read()))
    steps = columns.records.split(".") if columns.records else []
    while steps and isinstance(document, dict) and _holds_records(document, steps[0]):
        document = document[steps.pop(0)]
    if _is_map_of_labels(document, columns):
        document = [{"id": key, **labels} for key, labels in document.items()]
    records, envelope = _records(document, named=bool(steps))
    for number, record in enumerate(records, 1):
        check_value(record, f"record {number}")
    check_value(envelope, "its top level")
    rows = [_row(record, f"record {number}") for number, record in enumerate(records, 1)]
    table = Table.of_rows(rows, unit="record")
    table.envelope = envelope | {UNFOLLOWED: ".".join(steps)}
    return table


def _is_map_of_labels(document: Any, columns: Columns) -> bool:
    """`{rater: {item: label}}` or the reverse, whose keys must be kept, whatever they look like."""
    if not isinstance(document, dict) or not document:
        return False
    if not all(isinstance(inner, dict) and "id" not in inner for inner in document.values()):
        return False
    if any(isinstance(cell, dict) for inner in document.values() for cell in inner.values()):
        return False
    if columns.raters_as_rows:
        return True
    # The columns of a DataFrame have the same shape, and are called by their names.
    named = {squash(name) for name in (*columns.named, *chain(*USUAL_NAMES.values()))}
    if any(squash(key) in named and not key.isdigit() for key in document):
        return False
    used = [{as_text(cell) for cell in inner.values()} - {""} for inner in document.values()]
    uses = Counter(label for labels in used for label in labels)
    keys = Counter(key for inner in document.values() for key in inner)
    shared = sum(any(uses[label] > 1 for label in labels) for labels in used)
    is_frame = any(len(labels) > 3 and all(uses[label] == 1 for label in labels) for labels in used)
    return 2 * shared > len(used) and not is_frame and max(keys.values()) > 1


def _holds_records(document: Row, key: str) -> bool:
    """Not where the document is one record, whose other fields its inner records need."""
    is_record = any(squash(name) in _ITEM_FIELDS for name in document)
    return isinstance(document.get(key), dict | list) and not is_record


def record_paths(value: Row, prefix: str = "", depth: int = 0) -> list[str]:
    """Where an object holds lists of records."""
    paths = []
    for key, entry in islice(value.items(), 100):
        if is_records(entry) and not _is_dialogue(entry):
            paths.append(prefix + key)
            paths += record_paths(entry[0], f"{prefix}{key}.", depth + 1) if depth < 2 else []
        elif isinstance(entry, dict) and depth < 2:
            paths += record_paths(entry, f"{prefix}{key}.", depth + 1)
    return paths


def _lines(data: bytes, encoding: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(open_text(data, encoding), 1):
        if not line.isspace() and not FENCE.match(line):
            yield number, line.lstrip("\ufeff")


def _is_whole(line: str) -> bool:
    try:
        DECODER.decode(line)
    except (ValueError, RecursionError):
        return False
    return True


def _document(text: str) -> Any:
    """One value, or a list of those that follow each other, as `jq` prints them."""
    values, position = [], 0
    try:
        while start := re.compile(r"\S").search(text, position):
            value, position = DECODER.raw_decode(text, start.start())
            values.append(value)
    except json.JSONDecodeError as error:
        raise explained(error, f"line {error.lineno}") from None
    except (ValueError, RecursionError) as error:
        line = text.count("\n", 0, position) + 1
        raise explained(error, f"in or after line {line}") from None
    return values[0] if len(values) == 1 else values


def _row(record: Any, place: str) -> Row:
    if isinstance(record, str) and record.lstrip().startswith("{"):
        record = parse_json(record, place)  # It was encoded twice.
    if isinstance(record, dict):
        return record
    if _is_dialogue(record):
        return {"messages": record}
    raise UserError(f'{place}: an object such as {{"prompt": "..."}} is expected here.')


def _is_dialogue(value: Any) -> bool:
    if not is_records(value) or not any(map(_is_message, value)):
        return False
    # Beside its messages, the Responses API has items of many types.
    return all(
        _is_message(entry) or ("type" in entry and entry.keys() & {"id", "summary"})
        for entry in value
    )


def _is_transcript(key: str, entries: list[Row]) -> bool:
    """Then the document that holds it is one record."""
    acts = (entry.keys() & {"tool_calls", "call_id"} for entry in entries)
    return _is_dialogue(entries) and (key in (*TRANSCRIPT_NAMES, "output") or any(acts))


def _is_message(entry: Row) -> bool:
    return any(keys <= entry.keys() for keys in _MESSAGE_KEYS)


def _records(document: Any, named: bool = False) -> tuple[list[Any], Row]:
    """The list of records in a document, and what stands beside it."""
    if _is_dialogue(document):
        return [document], {}
    if not isinstance(document, dict):
        return (document if isinstance(document, list) else [document]), {}
    if "eval" in document and "plan" in document:
        return document.pop("samples", None) or [], document
    if is_records(document.get("instances")) and is_records(document.get("annotations")):
        return document.pop("instances"), document
    if (records := _from_pandas(document)) is not None:
        return records, {}
    if answers := _answers_by_two_keys(document):
        return answers, {}
    lists = [key for key, value in document.items() if is_records(value)]
    if (
        not lists
        or (named and len(lists) > 1)
        or _RECORD_FIELDS & {squash(key) for key in document}
        or any(_is_transcript(key, document[key]) for key in lists)
    ):
        return [document], {}
    if len(lists) > 1:
        lists.sort(key=lambda key: -len(document[key]))
        raise RecordsError(
            f"it holds several lists of records: {listing(lists)}. "
            f"Choose one with {option('records')}.",
            lists,
        )
    return document.pop(lists[0]), document


def _answers_by_two_keys(document: Row) -> list[Row]:
    """`{item: {rater: {question: label}}}`, or raters first: a row for each innermost object."""
    if not all(
        isinstance(inner, dict) and is_records([*inner.values()]) for inner in document.values()
    ):
        return []
    rows = [
        {"outer": outer, "inner": key} | answers
        for outer, inner in document.items()
        for key, answers in inner.items()
    ]
    shared = set(rows[0]).intersection(*rows) if rows else set()
    return rows if len(document) > 1 and len(shared) > 2 else []


def _from_pandas(document: Row) -> list[Row] | None:
    """The layouts of `DataFrame.to_json` and `to_dict`, and records keyed by their id."""
    names, data = document.get("columns"), document.get("data")
    if isinstance(names, list) and isinstance(data, list):
        if all(isinstance(row, list) and len(row) == len(names) for row in data):
            return [dict(zip(map(str, names), row, strict=True)) for row in data]
        return None
    values = list(document.values())
    if len(values) < 2:
        return None
    if all(isinstance(value, list) and len(value) == len(values[0]) for value in values):
        if all(map(is_records, values)):
            return None
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    if not all(isinstance(value, dict) for value in values):
        return None
    if all(key.isdigit() for value in values for key in value):
        keys = dict.fromkeys(key for value in values for key in value)
        limits.check_shape(len(keys), len(values))
        return [{name: column.get(key) for name, column in document.items()} for key in keys]
    # Some records may lack a field, but the sections of a document have next to none in common.
    shared = set(values[0]).intersection(*values)
    if all(value.keys() == values[0].keys() for value in values) or (
        len(values) >= _MANY_RECORDS and 2 * len(shared) > len(values[0])
    ):
        has_id = {squash(key) for key in values[0]} & {squash(n) for n in USUAL_NAMES["item"]}
        return values if has_id else [{"id": key, **value} for key, value in document.items()]
    return None
