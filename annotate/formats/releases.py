"""The record in a release: all that a study's figures rest on, so that it can be restored whole.

Items and raters are named by their place in their lists, from 0. A time is a rank, since figures
depend only on the order of events.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, get_args

import pandas as pd
import pyarrow as pa
from pydantic import BaseModel, ValidationError

from annotate.errors import UserError
from annotate.formats import limits
from annotate.formats.choices import as_keywords
from annotate.formats.files.archives import open_zip
from annotate.formats.files.bundles import (
    FORMAT,
    GOLD,
    ITEMS,
    RATINGS,
    TASK,
    Release,
    open_release,
    spoiled,
)
from annotate.formats.files.parquet import open_parquet
from annotate.formats.records import BATCH_RATING_COLUMNS, Batch, Columns, ItemRecord
from annotate.options import option
from annotate.stats.dataset import ADJUDICATION, Dataset, GoldMethod
from annotate.stats.gold import derive_gold
from annotate.tasks import Task, check_content, parse_task

RELEASE_FORM = "A release of this tool"
TABLES_ALONE = f"To take only its items and ratings, import its {ITEMS} and then its {RATINGS}."
STUDY, FIGURES = "record/study.json", "results/figures.json"
_TEXT, _WHOLE, _NUMBER, _FLAG = pa.large_string(), pa.int64(), pa.float64(), pa.bool_()
TABLES: dict[str, dict[str, Any]] = {
    "items": {
        **dict.fromkeys(("key", "source_id", "model", "cluster", "domain"), _TEXT),
        **dict.fromkeys(("purpose", "origin", "meta", "reference", "hidden", "content"), _TEXT),
        **dict.fromkeys(("wave", "at_least", "text_revision", "basis"), _WHOLE),
        **dict.fromkeys(("origin_at", "set_aside_at", "position", "probability"), _NUMBER),
        **dict.fromkeys(("has_text", "queued", "withdrawn"), _FLAG),
    },
    "submissions": {
        **dict.fromkeys(("item", "rater", "sequence", "task_version", "text_revision"), _WHOLE),
        **dict.fromkeys(("current", "counts", "outdated", "skipped"), _FLAG),
        **dict.fromkeys(("answers", "spellings", "probabilities", "votes", "failure"), _TEXT),
        **dict.fromkeys(("created_at", "seconds"), _NUMBER),
    },
    "second_looks": {
        **dict.fromkeys(("item", "rater"), _WHOLE),
        **dict.fromkeys(("action", "answers", "gold_method"), _TEXT),
        "created_at": _NUMBER,
    },
}
"""An item's `content` is missing where it is plain text, which the table of items has already."""
_MAY_BE_MISSING = {
    "items": {"content", "origin_at", "set_aside_at", "probability"},
    "submissions": {"seconds"},
    "second_looks": {"item"},
}
_PLACE = ["item", "question", "part"]
_WHERE_TO_CALL = ("api_base", "key_env", "improved")
"""With these, a release could send a reader's key to a server of its own choosing."""


class RecordedRater(BaseModel):
    name: str
    kind: Literal["human", "judge", "gold"]
    pseudonym: str = ""
    excluded: bool = False
    details: dict[str, Any] = {}


class RecordedDecision(BaseModel):
    submission: int
    kind: Literal["card", "researcher", "undo", "restated"]
    answers: list[tuple[str, str, str | None]]
    undone: bool


class RecordedText(BaseModel):
    """An item's earlier text, which is not published."""

    item: int
    revision: int
    basis: int
    is_as_now: bool


class RecordedDraw(BaseModel):
    request: dict[str, Any]
    drawn: list[int]
    gains: list[tuple[float, list[int]]]
    for_certify: bool = False


class RecordedCertification(BaseModel):
    question: str
    request: dict[str, Any]
    stage: str
    steps: int
    audits: int
    batches: int
    chosen: list[str]
    audit: dict[str, Any]
    stopped: bool


class RecordedStudy(BaseModel):
    settings: dict[str, Any]
    earlier_tasks: list[Task]
    columns: list[str]
    """The items' own columns that are published."""
    text_columns: dict[str, str]
    """The column of the table of items for each field that is plain text."""
    raters: list[RecordedRater]
    decisions: list[RecordedDecision]
    earlier_texts: list[RecordedText]
    draws: list[RecordedDraw]
    certifications: list[RecordedCertification]


@dataclass(frozen=True)
class Record:
    release: Release
    task: Task
    study: RecordedStudy
    tables: dict[str, dict[str, list[Any]]]
    """The columns of each of TABLES. Every item has its `content` here."""

    @cached_property
    def ratings(self) -> list[tuple[int, int, str, str, str | None, str | None]]:
        """Item, rater, question, part, value and the source's own spelling."""
        own, found = self.tables["submissions"], []
        rows = zip(own["item"], own["rater"], own["current"], strict=True)
        parsed = zip(_parsed(own["answers"], list), _parsed(own["spellings"], list), strict=True)
        for (item, rater, is_current), (answers, spellings) in zip(rows, parsed, strict=True):
            if is_current:
                raw = {(question, part): text for question, part, text in spellings}
                found += [(item, rater, q, p, value, raw.get((q, p))) for q, p, value in answers]
        return found


@dataclass(kw_only=True)
class ReleaseBatch(Batch):
    """A release that can start a study, which then is the released one."""

    record: Record
    restored: Dataset | None = None

    @property
    def source(self) -> str:
        """For a sentence."""
        manifest = self.record.release.manifest
        version = manifest.version
        at = f" at its version {version.name!r}, digest {version.digest}" if version else ""
        return f"the release of {manifest.study!r}{at}"

    def dataset(self) -> Dataset:
        return self.restored or super().dataset()


def table_path(name: str) -> str:
    return f"record/{name}.parquet"


def without_servers(details: Any) -> Any:
    if isinstance(details, dict):
        kept = {k: without_servers(v) for k, v in details.items() if k not in _WHERE_TO_CALL}
        # Or else its texts would go to the model's public provider.
        return kept | ({"needs_address": True} if details.get("api_base") else {})
    return [*map(without_servers, details)] if isinstance(details, list) else details


def release_in(data: bytes) -> Release | None:
    return open_release(open_zip(data)) if data.startswith(b"PK\x03\x04") else None


def read_whole(data: bytes, name: str, task: Task | None, columns: Columns) -> ReleaseBatch | None:
    """None unless it is a release with a record."""
    release = release_in(data)
    if release is None or release.manifest.format < FORMAT:
        return None
    own = parse_task(release.files[TASK], TASK)
    if task and task.model_copy(update={"guidelines": own.guidelines}) != own:
        raise _only_whole("task")
    _check_as_written(columns)
    with checking_record():
        return _batch(_record(release, own), name)


def _check_as_written(columns: Columns) -> None:
    if given := as_keywords(replace(columns, by=None, question=None)):
        raise _only_whole(next(iter(given)))


def _only_whole(name: str) -> UserError:
    return UserError(
        f"a release is read as it was written, or it would not give its own gold and figures. "
        f"Leave out {option(name)}. {TABLES_ALONE}"
    )


def with_released_gold(batch: Batch, data: bytes, columns: Columns) -> Batch:
    """A release without a record shows its gold method and its waiting disputes in its gold."""
    release = release_in(data) if batch.format == RELEASE_FORM else None
    if release is None or GOLD not in release.files:
        return batch
    _check_as_written(replace(columns, sample=None))
    with checking_record():
        gold = read_parquet_of(release, GOLD, [*_PLACE, "value"]).to_pandas()
    dataset = batch.dataset()

    def beside(method: GoldMethod) -> pd.DataFrame:
        derived = derive_gold(replace(dataset, gold_method=method)).astype({"value": "str"})
        return derived.merge(gold, on=_PLACE, suffixes=("", "_released"))

    def misses(method: GoldMethod) -> tuple[int, int]:
        both = tried[method].fillna({"value": "", "value_released": ""})
        wrong, is_settled = both["value"] != both["value_released"], both["value_released"] != ""
        return int((wrong & is_settled).sum()), int(wrong.sum())

    tried = {method: beside(method) for method in get_args(GoldMethod)}
    both = tried[method := min(tried, key=misses)]
    waiting = both[both["value"].notna() & both["value_released"].isna()]
    referred = frozenset(waiting[_PLACE].itertuples(index=False, name=None))
    return replace(batch, gold_method=method, referred=referred)


@contextmanager
def checking_record(name: str = "") -> Iterator[None]:
    """A record whose checksums were made again after an edit can be wrong in any way.

    `name` is the file's, for a caller that does not put it before each error.
    """
    try:
        yield
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"]))
        fault = f"its record has a wrong {place or 'form'!r}"
    except (pa.ArrowException, LookupError, TypeError, ValueError, AttributeError) as error:
        fault = f"its record cannot be read ({str(error)[:200]})"
    else:
        return
    raise UserError(f"{name}: " * bool(name) + str(spoiled(fault)))


def read_parquet_of(release: Release, path: str, names: list[str] | None = None) -> Any:
    """One of its Parquet files as an Arrow table, within the limits on any file."""
    file = open_parquet(release.files[path])
    batches, size = [], 0
    for batch in file.iter_batches(2048, columns=names, use_threads=False):
        batches.append(batch)
        limits.check_unpacked_size(size := size + batch.nbytes)
    return pa.Table.from_batches(batches) if batches else file.read(names)


def _record(release: Release, task: Task) -> Record:
    study = RecordedStudy.model_validate_json(release.files[STUDY])
    for rater in study.raters:
        rater.details = without_servers(rater.details)
    tables = {}
    for name, types in TABLES.items():
        table = read_parquet_of(release, table_path(name), list(types)).cast(pa.schema(types))
        if empty := {n for n in types if table[n].null_count} - _MAY_BE_MISSING[name]:
            raise ValueError(f"{name} lack {min(empty)}")
        tables[name] = table.to_pydict()
    items = tables["items"]
    if None in items["content"]:
        fields = study.text_columns
        shown = read_parquet_of(release, ITEMS, ["item", *fields.values()]).to_pydict()
        rows = {key: row for row, key in enumerate(shown["item"])}
        texts = [(field, shown[column]) for field, column in fields.items()]
    items["content"] = [
        json.loads(own)
        if own is not None
        else {field: text for field, cells in texts if (text := cells[rows[key]]) is not None}
        for key, own in zip(items["key"], items["content"], strict=True)
    ]
    record = Record(release, task, study, tables)
    _check(record)
    return record


def _check(record: Record) -> None:
    study, tables = record.study, record.tables
    items, answers, looks = (tables[name] for name in TABLES)
    for what, names in (
        ("items", items["key"]),
        ("items", [*zip(items["source_id"], items["model"], strict=True)]),
        ("raters", [rater.name for rater in study.raters]),
        ("ratings", [rating[:4] for rating in record.ratings]),
        ("decisions", [decision.submission for decision in study.decisions]),
        ("texts", [(text.item, text.revision) for text in study.earlier_texts]),
    ):
        if len(set(names)) < len(names):
            raise ValueError(f"two {what} are the same")
    drawn = [i for draw in study.draws for _, some in [(0, draw.drawn), *draw.gains] for i in some]
    about = [*answers["item"], *drawn, *(text.item for text in study.earlier_texts)]
    for what, places, count in (
        ("an item", about + [at for at in looks["item"] if at is not None], len(items["key"])),
        ("a rater", answers["rater"] + looks["rater"], len(study.raters)),
        ("an answer", [decision.submission for decision in study.decisions], len(answers["item"])),
    ):
        if places and not 0 <= min(places) <= max(places) < count:
            raise ValueError(f"it names {what} that it lacks")
    for column in (answers["probabilities"], answers["votes"], looks["answers"]):
        _parsed([*set(column)], list)
    _parsed([*set(items["reference"])], dict)
    for at, name, value in {(rating[1], rating[2], rating[4]) for rating in record.ratings}:
        rater, question = study.raters[at], record.task.by_name[name]
        if value is None:
            is_valid = rater.kind == "judge" or rater.name == ADJUDICATION
        else:
            is_valid = question.parse(value, fractions=True) is not None or not question.comparable
        if not is_valid:
            raise ValueError(f"{value!r} is no answer to {name!r}")


def _parsed(texts: list[str], kind: type) -> list[Any]:
    found: list[Any] = json.loads(f"[{','.join(texts)}]")
    if len(found) != len(texts) or not all(type(each) is kind for each in found):
        raise ValueError(f"a cell is no {kind.__name__}")
    return found


def _batch(record: Record, name: str) -> ReleaseBatch:
    """With the items and ratings that count, as the release's tables have them."""
    own, raters = record.tables["items"], record.study.raters
    metadata, hidden = _parsed(own["meta"], dict), _parsed(own["hidden"], dict)
    items = []
    for at, (key, content) in enumerate(zip(own["key"], own["content"], strict=True)):
        if content:
            check_content(record.task, content, f"row {at + 1}")
        if not own["withdrawn"][at]:
            about = (own["model"][at], own["cluster"][at], metadata[at], hidden[at])
            drawn = (own["probability"][at], own["queued"][at])
            items.append(
                ItemRecord(key, own["source_id"][at], content, f"row {at + 1}", *about, *drawn)
            )
    rows = [
        (own["key"][item], part, question, rater.name, rater.kind, value, raw, "the record")
        for item, at, question, part, value, raw in record.ratings
        if not ((rater := raters[at]).excluded or own["withdrawn"][item])
        and (value is not None or rater.kind == "judge")
    ]
    ratings = pd.DataFrame(rows, columns=BATCH_RATING_COLUMNS, dtype="str")
    return ReleaseBatch(RELEASE_FORM, record.task, items, ratings, name=name, record=record)
