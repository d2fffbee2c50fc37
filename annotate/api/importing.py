"""Add a file's items and ratings to a study, and work out what the Import page must ask."""

from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO, NamedTuple, TypeVar, Unpack

import pandas as pd

from annotate.api.parts import WorkspacePart
from annotate.api.reading import (
    ColumnOptions,
    Data,
    TaskChoice,
    columns_of,
    contents,
    options_of,
    read,
)
from annotate.api.summary import Summary
from annotate.errors import UserError
from annotate.formats import Batch, Columns, read_batch
from annotate.formats.batch import read_columns, reading_file
from annotate.formats.choices import ProposalError
from annotate.formats.dialects import OPEN_FORMS
from annotate.formats.files.encoding import ENCODINGS, EncodingError
from annotate.formats.files.json_text import RecordsError
from annotate.formats.files.paths import nested_records
from annotate.formats.files.workbook import SheetsError
from annotate.formats.limits import MAX_FILE_BYTES
from annotate.formats.mapping.confidence import CONFIDENCE
from annotate.formats.mapping.inference import GENERATED_TASK, PROMPTS_TASK, HeaderError
from annotate.formats.mapping.labels import OffScaleError
from annotate.formats.mapping.raters import RATIONALE, split_names
from annotate.formats.names import USUAL_NAMES, squash
from annotate.formats.preview import KIND_NAMES, describe, item_rows, rater_rows
from annotate.formats.reading import NO_STUDY, Known
from annotate.formats.records import Duplicates, Lists, Sample
from annotate.formats.releases import ReleaseBatch, read_whole
from annotate.formats.table import Table, leaf_paths
from annotate.options import command, option, refuse
from annotate.registry import benchmarks
from annotate.store import Database
from annotate.studies.access import open_study
from annotate.studies.importing import Imported, Update, import_batch, study_names, study_task
from annotate.studies.manage import may_create
from annotate.studies.people.members import check_name
from annotate.studies.versions import freeze
from annotate.tasks import Question, Task
from annotate.wording import counted

__all__ = [
    "ENCODINGS",
    "KIND_NAMES",
    "MAX_FILE_BYTES",
    "Added",
    "Batch",
    "Columns",
    "Duplicates",
    "ImportPage",
    "Imported",
    "Importing",
    "Lists",
    "Proposal",
    "ReleaseBatch",
    "Sample",
    "Upload",
    "judge_details",
    "preview_tables",
    "usual_column",
]

KEPT_READINGS = 6
Outcome = TypeVar("Outcome")


class Added(Summary):
    """Says what an import did, with the keys that `annotate import --json` prints.

    Args:
        imported: The counts of what was added or updated.
        batch: The file as it was read.
        dry_run: Whether it only says what would happen.
    """

    def __init__(self, imported: Imported, batch: Batch, dry_run: bool) -> None:
        about: dict[str, Any] = {
            "format": batch.format,
            "task": batch.task.name,
            "dry_run": dry_run,
        }
        about |= {"encoding": batch.encoding or None, "notes": batch.notes}
        values = asdict(imported) | about | {"ratings_in_file": len(batch.ratings)}
        super().__init__(values, _sentence(batch, imported, dry_run))
        self.imported, self.batch = imported, batch

    def preview(self) -> str:
        """Describe how the file was read: its form, its columns and its first rows."""
        return "\n".join(describe(self.batch))


class Importing(WorkspacePart):
    """Adds the items and ratings of files to studies."""

    def add(
        self,
        data: Data | Batch,
        study: str,
        *,
        task: TaskChoice = None,
        wanted: int | None = None,
        provenance: str | None = None,
        dry_run: bool = False,
        update: bool = False,
        keep_ratings: bool | None = None,
        reason: str = "",
        **options: Unpack[ColumnOptions],
    ) -> Added:
        """Add a table's items and ratings to a study, which is created if it is new.

        Args:
            data: A DataFrame, a path, a URL or a binary file. A release's folder or ZIP
                gives a new study the released settings, gold and figures.
            study: The study's name.
            task: A built-in task's name or a task file. The default is the study's own, or the
                one that the file's form implies.
            wanted: For a new study: how many people label each item.
            provenance: For a new study: where the data comes from, for reports.
            dry_run: Say what would be added, and write nothing.
            update: Replace stored text, metadata and ratings with the file's.
            keep_ratings: With `update`: whether earlier ratings hold for a changed text. It is
                needed if such a text has any.
            reason: With `update`: why, for the study's history.
            **options: The options for reading a file.

        Example:
            >>> added = workspace.add(frame, study="trial", human=["first", "second"])
            >>> added["new_items"], added["ratings"]
            (60, 120)
        """
        if not update and (keep_ratings is not None or reason):
            raise UserError(
                f"{option('keep_ratings')} and {option('reason')} go with {option('update', True)}."
            )
        how: dict[str, Any] = {"update": Update(keep_ratings, reason) if update else None}
        if isinstance(data, Batch):
            columns = columns_of(options)
            unused = options_of(replace(columns, sample=None))
            refuse("a file that is read already", task=task, **unused)
            batch = replace(data, sample=columns.sample or data.sample)
        else:
            task, known = task or self.task_of(study), ImportPage(self.context).names_in(study)
            batch = read(data, task, columns_of(options), known)
            for note in batch.notes:
                self.feedback.tell(note)
        given = {"wanted": wanted, "provenance": provenance}
        settings: dict[str, Any] = {n: value for n, value in given.items() if value is not None}
        version = batch.record.release.manifest.version if isinstance(batch, ReleaseBatch) else None
        if version:
            check_name(version.name, "A version's name")
            figures = _releases().released_figures(batch)
        if dry_run and not self.context.exists():
            # Neither a bad file nor a dry run leaves a new database behind.
            with TemporaryDirectory() as folder, closing(Database(f"{folder}/dry.db")) as db:
                imported = import_batch(
                    db, self.actor, study, batch, dry_run=True, **how, **settings
                )
        else:
            db = self.context.open(create=True)
            imported = import_batch(
                db, self.actor, study, batch, dry_run=dry_run, **how, **settings
            )
        if version and imported.released and not dry_run:
            restored = open_study(self.db, self.actor, study)
            freeze(restored, version.name, lambda _: figures, digest=version.digest)
        if settings and not imported.new_study:
            imported.warnings.append(
                "The study keeps its settings. Change them with "
                f"{command('configure', 'study.configure()')}."
            )
        self.feedback.warn_of(imported.warnings)
        return Added(imported, batch, dry_run)

    def reproduce(self, release: str | Path | BinaryIO) -> Summary:
        """Check a release's checksums, compute its results again, and say what differs.

        It reads the release alone, and changes no database.

        Args:
            release: Its folder, or the path, URL or binary file of its ZIP.

        Returns:
            `reproduced` says whether all is the same. `figures` lists the headline figures that
            differ, with `before` and `after`, and `tables` each other file's first difference.

        Raises:
            UserError: If a file is missing, or its checksum does not hold.

        Example:
            >>> written = study.export("release", "pilot-release")
            >>> workspace.reproduce("pilot-release")["reproduced"]
            True
        """
        found: Summary = _releases().reproduced(*contents(release))
        return found

    def task_of(self, study: str) -> Task | None:
        """Return a study's task, or None if there is no such study yet.

        Args:
            study: The study's name.
        """
        return study_task(self.db, self.actor, study) if self.context.exists() else None


def _releases() -> Any:
    """Import the reports' libraries on first use, since no other import needs them."""
    return import_module("annotate.api.releases")


def _sentence(batch: Batch, result: Imported, dry_run: bool) -> str:
    added = f"{counted(result.new_items, 'item')} and {counted(result.ratings, 'rating')}"
    texts = (
        f", and the text of {counted(result.texts_added, 'item')}," if result.texts_added else ""
    )
    more = ""
    if result.updates():
        more = f" {'Would update' if dry_run else 'Updated'} {result.updates()}."
    elif result.differences():
        more = f" It differs in {result.differences()}, which {option('update', True)} would take."
    if result.rationales:
        answers = counted(result.rationales, "answer")
        more += f" {'Would keep' if dry_run else 'Kept'} the reasons for {answers}."
    if result.confidences:
        answers = counted(result.confidences, "answer")
        more += f" {'Would keep' if dry_run else 'Kept'} a judge's confidence in {answers}."
    if result.restated:
        more += f" {'Would record' if dry_run else 'Recorded'} {result.restatement()}."
    if result.released:
        more += f" It is {result.released}, whole."
    if change := result.gold_change(dry_run):
        more += f" {change}"
    if batch.task.name == PROMPTS_TASK and result.new_study and not dry_run:
        more += _how_to_get_replies(result.study)
    return (
        f"{'Would add' if dry_run else 'Added'} {added}{texts} to the "
        f"{'new ' if result.new_study else ''}study {result.study!r} (task {batch.task.name}). "
        f"The file has {counted(result.items, 'item')} and {counted(len(batch.ratings), 'rating')}."
        f"{more}"
    )


def _how_to_get_replies(study: str) -> str:
    """Name the command of the page that a study of prompts leads on to."""
    for benchmark in benchmarks():
        pages = {page.module for page in benchmark.pages if "prompts" in dict(page.linked_from)}
        for name in (each.name for each in benchmark.commands if each.name in pages):
            step = command(
                f"{name} {shlex.quote(study)} --model NAME", f"workspace.{name}({study!r}, MODEL)"
            )
            return f" It holds prompts alone. Get models' replies with {step}."
    return ""


class ImportPage(WorkspacePart):
    """Tells the Import page about the studies that a file may join."""

    def may_start_a_study(self) -> bool:
        """Say whether this person is the owner, or a researcher whom the owner invited."""
        if not self.context.exists():
            return True
        with self.db.read() as session:
            return may_create(session, self.actor)

    def names_in(self, study: str | None) -> Known:
        """Return a study's raters and models, with which a file's names are compared.

        Args:
            study: The study's name, or None for a new study.
        """
        if study is None or not self.context.exists():
            return NO_STUDY
        return study_names(self.db, self.actor, study)


class Proposal(NamedTuple):
    """How the reader would complete some options, and what it then gets."""

    columns: Columns
    outcome: Batch | UserError
    doubts: list[str]

    def guessed_kinds(self) -> dict[str, str]:
        """Return the likeliest kind of each rater whose kind the file does not state."""
        read = self.outcome
        presumed = read.presumed if isinstance(read, Batch | OffScaleError) else []
        guesses = dict.fromkeys(presumed, "human") | self.columns.kinds
        if isinstance(read, Batch):
            raters = read.ratings.drop_duplicates("rater")
            pairs = zip(raters["rater"], raters["kind"], strict=True)
            guesses |= {name: kind for name, kind in pairs if name in guesses}
        return guesses

    def confidence_fields(self) -> dict[str, str]:
        """Return, for each of the file's judges, the field that takes its confidence."""
        if not isinstance(self.outcome, Batch):
            return {}
        ratings = self.outcome.ratings
        judges = ratings["rater"][ratings["kind"] == "judge"].unique()
        return {judge: f"{CONFIDENCE}.{judge}" for judge in judges}

    def labels_to_map(self, *, makes_scale: bool) -> tuple[Task, list[tuple[Question, str]]] | None:
        """Return the task, and the file's labels that could be read as others, if there are any.

        Args:
            makes_scale: No task was chosen, so the scale's own values may be renamed too.
        """
        read = self.outcome
        if isinstance(read, OffScaleError):
            spellings = read.spellings
        elif isinstance(read, Batch):
            spellings = _remappable(read, makes_scale)
        else:
            return None
        questions = read.task.by_name
        pairs = [(questions[name], text) for name, texts in spellings.items() for text in texts]
        return (read.task, pairs) if pairs else None


@dataclass
class Upload:
    """An uploaded file, and the choices that it leaves open. Each reading of it is kept."""

    id: str
    name: str
    data: bytes
    waiting: Callable[[], AbstractContextManager[object]] = nullcontext
    """Shows that the file is being read."""
    known: Known = NO_STUDY
    """The names in the study that it is to join."""
    _readings: dict[str, Any] = field(default_factory=dict)

    def once(self, key: object, work: Callable[[], Outcome]) -> Outcome | UserError:
        """Return the result or the refusal of `work`, which is done only for a new `key`.

        A page runs again at each click, and a large file takes seconds to read.
        """
        name = repr(key)
        result: Outcome | UserError | None = self._readings.pop(name, None)
        if result is None:
            with self.waiting():
                try:
                    result = work()
                except UserError as error:
                    result = error.with_traceback(None)
        self._readings[name] = result
        while len(self._readings) > KEPT_READINGS:
            del self._readings[next(iter(self._readings))]
        return result

    def batch(self, task: Task | None, columns: Columns) -> Batch | UserError:
        """Read the file's items and ratings with exactly these options."""
        read = partial(read_batch, self.data, self.name, task, columns, known=self.known)
        return self.once((task, columns, self.known), read)

    def whole_release(self, task: Task | None) -> ReleaseBatch | None:
        """Return the file if it is a release that can be restored whole, or raise its fault."""

        def attempt() -> list[ReleaseBatch | None]:
            with reading_file(self.name):
                return [read_whole(self.data, self.name, task, Columns())]

        if isinstance(found := self.once(("release", task), attempt), UserError):
            raise found
        return found[0]

    def proposal(self, task: Task | None, columns: Columns) -> Proposal:
        """Read the file, and let the reader propose the options that are missing."""
        read = self.batch(task, columns)
        if isinstance(read, ProposalError):
            return Proposal(read.columns, read.outcome, read.doubts)
        return Proposal(read.columns if isinstance(read, Batch) else columns, read, [])

    def sheets(self) -> tuple[list[str], str] | None:
        """Return the sheets or archived files and the likeliest one, if one must be chosen."""
        fault = self._attempt(Columns())
        if not isinstance(fault, SheetsError):
            return None
        return list(fault.sheets), fault.changes["sheet"]

    def doubtful_encoding(self, columns: Columns) -> str | None:
        """Return the detected encoding if it is no Unicode, "" if none fits, and else None."""
        table = self._attempt(columns)
        if isinstance(table, UserError):
            return "" if isinstance(table, EncodingError) else None
        return None if table.encoding.partition("-")[0] in ("", "utf") else table.encoding

    def proposed_header(self, columns: Columns) -> tuple[str, ...] | None:
        """Return names for the columns if the first row looks like data, and else None."""
        proposed = self.proposal(None, columns)
        is_asked = proposed.columns.header or isinstance(proposed.outcome, HeaderError)
        return proposed.columns.header if is_asked else None

    def record_paths(self, columns: Columns) -> tuple[list[str], str | None]:
        """Return the places where a nested file may have its records, and the proposed one."""
        proposed, table = self.proposal(None, replace(columns, header=())), self._attempt(columns)
        paths = table.paths if isinstance(table, RecordsError) else []
        if isinstance(table, Table) and (nested := nested_records(table)):
            read = proposed.outcome
            is_open = isinstance(read, UserError) or read.format.startswith(OPEN_FORMS)
            paths = nested if is_open or proposed.columns.records else []
        return paths, proposed.columns.records

    def table(self, columns: Columns) -> Table:
        """Return the file's cells, or raise why they cannot be read."""
        table = self._attempt(columns)
        if isinstance(table, UserError):
            raise table
        return table

    def column_names(self, columns: Columns, proposed: Columns) -> list[str]:
        """List the columns to choose from, with the paths into nested cells."""
        table = self.table(columns)
        return list(dict.fromkeys([*table.cells, *leaf_paths(table), *proposed.named]))

    def first_rows(self, columns: Columns, most: int) -> pd.DataFrame:
        """Return the file's first cells as text, under their own row numbers."""
        table = self.table(columns)
        cells = {column: table.texts(column)[:most] for column in table.cells}
        return pd.DataFrame(cells, index=table.numbers[:most])

    def _attempt(self, columns: Columns) -> Table | UserError:
        return self.once(("table", columns), lambda: read_columns(self.data, self.name, columns))


def usual_column(field: str, names: list[str]) -> str | None:
    """Return the column that the reader takes for a field by its name alone, if there is one."""
    own = {squash(name): name for name in names}
    usual = (own.get(squash(name)) for name in USUAL_NAMES.get(field, (field,)))
    return next(filter(None, usual), None)


def judge_details(
    task: Task | None, columns: Columns, proposed: Columns
) -> dict[str, tuple[str, str | None]]:
    """Return, for each judge, the fields that take its reasons and its confidence.

    The second is None where a column called `probability` is proposed for it. That name has
    other meanings too, so the page asks about it separately.
    """
    split = split_names(columns.judge, task, columns)
    shared = Counter(rater for rater, _ in split)
    details = {}
    for name, (rater, _) in zip(columns.judge, split, strict=True):
        judge = rater if shared[rater] > 1 else name
        confidence = f"{CONFIDENCE}.{judge}"
        is_asked = squash(proposed.fields.get(confidence, "")) == "probability"
        details[judge] = (f"{RATIONALE}.{judge}", None if is_asked else confidence)
    return details


def preview_tables(batch: Batch, most: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the first items as raters would see them, and each rater's counts of answers."""
    return pd.DataFrame(item_rows(batch, most)).fillna(""), rater_rows(batch)


def _remappable(batch: Batch, own_scale: bool) -> dict[str, list[str]]:
    invalid = batch.ratings[batch.ratings["value"].isna()]
    spellings = {}
    for question in batch.task.questions:
        raws = invalid["raw"][invalid["question"] == question.name].value_counts().index
        own = question.values if own_scale and batch.task.name == GENERATED_TASK else ()
        if question.options and (own or len(raws)):
            spellings[question.name] = list(dict.fromkeys([*own, *raws[:6]]))
    return spellings
