"""Read a DataFrame, a path or a URL, with the options that describe its table."""

from collections.abc import Iterable, Mapping
from io import BufferedIOBase, BytesIO
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, Any, BinaryIO, TypeAlias, TypedDict, cast, get_args

import pandas as pd

from annotate.errors import UserError
from annotate.formats import Batch, Columns, fetch, read_batch, read_frame
from annotate.formats.choices import ProposalError, as_keywords
from annotate.formats.reading import Known
from annotate.formats.records import KINDS, Duplicates, Lists, Sample
from annotate.formats.releases import ReleaseBatch
from annotate.options import Option, check_options, option
from annotate.tasks import Level, Task, load_task

__all__ = [
    "ColumnOptions",
    "Data",
    "Options",
    "ProposalError",
    "TaskChoice",
    "columns_of",
    "contents",
    "many",
    "options_of",
    "pairs_of",
    "read",
    "task_of",
]

Data: TypeAlias = pd.DataFrame | str | Path | BinaryIO
TaskChoice: TypeAlias = Task | str | Path | None
_PAIRS = {
    "field": {"response": "completion"},
    "kind": {"gpt-4": "judge"},
    "relabel": {"refusal": "A1"},
    "rename": {"GPT4": "gpt-4"},
    "where": {"domain": "fraud"},
}
"""An example of each option that takes a dict."""
_SINGLE_NAMES = {"gold", "cluster", "question", "rater", "model", "sheet", "encoding", "records"}


_Several: TypeAlias = str | Iterable[str]


class ColumnOptions(TypedDict, total=False):
    """How to read a file. A long table (item, rater, value) needs none of these."""

    item: Annotated[
        _Several,
        Option(
            "The item's id. Repeatable, for an id of several columns.", "Item id", metavar="COLUMN"
        ),
    ]
    human: Annotated[
        _Several, Option("One person's labels. Repeatable.", "People", metavar="COLUMN")
    ]
    judge: Annotated[
        _Several, Option("One judge's labels. Repeatable.", "Judges", metavar="COLUMN")
    ]
    gold: Annotated[str, Option("Settled labels.", metavar="COLUMN")]
    cluster: Annotated[
        str,
        Option(
            "Groups items that are not independent, such as one prompt's.",
            "Group of related items",
            metavar="COLUMN",
        ),
    ]
    by: Annotated[
        _Several,
        Option(
            "Groups the figures; an audit's default is the model. Repeatable.", metavar="COLUMN"
        ),
    ]
    level: Annotated[
        Level, Option("The level of measurement. The default is nominal.", "Level of measurement")
    ]
    values: Annotated[
        str | Iterable[object],
        Option(
            "The scale, in order. The default is what the people used.",
            "The scale, in order, with commas",
            metavar="A,B,C",
        ),
    ]
    question: Annotated[
        str,
        Option(
            "The question that the labels answer.",
            "The question that the labels answer",
            metavar="NAME",
        ),
    ]
    rater: Annotated[
        str,
        Option(
            "Who gave the labels. It goes before the names of several raters.",
            "Rater's name",
            metavar="NAME",
        ),
    ]
    kind: Annotated[
        str | Mapping[str, str],
        Option(
            "human, judge or gold, for one rater or all. Repeatable.",
            "Who gave these labels?",
            metavar="[RATER=]KIND",
        ),
    ]
    lists: Annotated[
        Lists,
        Option(
            "A list in a cell: one rater's labels, votes, or votes counted.", "A list in a cell is"
        ),
    ]
    sample: Annotated[
        Sample,
        Option(
            "How the labelled items were picked, where others have no label.",
            "How were the labelled items picked?",
        ),
    ]
    duplicates: Annotated[
        Duplicates,
        Option(
            "Which of one rater's repeated answers counts.", "Of a rater's repeated answers, keep"
        ),
    ]
    raters_as_rows: Annotated[
        bool, Option("Each row is a rater, and each column an item.", "A row for each rater")
    ]
    join_by_text: Annotated[
        bool,
        Option(
            "Tell items apart by their text, and not by the file's ids.", "Join items by their text"
        ),
    ]
    records: Annotated[
        str,
        Option(
            "Where a nested file has its records, as in results.results.",
            "Where the records are",
            metavar="PATH",
        ),
    ]
    model: Annotated[
        str,
        Option(
            "The model that wrote the responses, where no column says.",
            "Model's name, where no column has it",
            metavar="NAME",
        ),
    ]
    field: Annotated[
        Mapping[str, str],
        Option("The column for a field, as in response=text. Repeatable.", metavar="FIELD=COLUMN"),
    ]
    relabel: Annotated[
        Mapping[Any, Any],
        Option(
            "Read one label as another, as in refusal=A1. Repeatable.",
            "Label values",
            metavar="OLD=NEW",
        ),
    ]
    rename: Annotated[
        Mapping[str, str],
        Option(
            "Read one rater's or model's name as another. Repeatable.",
            "The same or different",
            metavar="OLD=NEW",
        ),
    ]
    header: Annotated[
        _Several,
        Option(
            "The columns' names, for a table with no header row.",
            "Names of the columns",
            metavar="A,B,C",
            typed_as=str,
        ),
    ]
    sheet: Annotated[
        str,
        Option("The sheet of a workbook, or the file of a ZIP, that has several.", metavar="NAME"),
    ]
    encoding: Annotated[
        str, Option("The text's encoding, where the one that is detected is wrong.", metavar="NAME")
    ]


class Options(ColumnOptions, total=False):
    """How to read a table for `annotate.agreement` or `annotate.audit`, and what to keep of it."""

    task: str | Path
    """The task that its labels answer: a built-in name, or a task file."""
    hand_picked: bool
    """The labelled items are no random sample, so correct no rate by them."""
    where: Mapping[str, object]
    """For each item column, the value or the values to keep."""


def many(names: object) -> tuple[str, ...]:
    """Return one name or several as a tuple, and None as an empty one."""
    if names is None:
        return ()
    is_one = isinstance(names, str) or not isinstance(names, Iterable)
    return tuple(map(str, [names] if is_one else names))  # type: ignore[call-overload]


def pairs_of(name: str, given: object) -> dict[str, Any]:
    """Return the dict that was given for the option `name`, with text keys, or raise UserError."""
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise UserError(f"{option(name)} takes a dict, such as {_PAIRS[name]}, not {given!r}.")
    return {str(key): value for key, value in given.items()}


def columns_of(options: Mapping[str, Any], known: type = ColumnOptions) -> Columns:
    """Check the options for reading a file, and return them as the reader takes them."""
    check_options(options, known)
    given = {
        name: value
        for name, value in options.items()
        if value is not None and name in ColumnOptions.__annotations__
    }
    kind = given.pop("kind", {})
    given["kinds"] = {"": kind} if isinstance(kind, str) else pairs_of("kind", kind)
    for what, choices, allowed in (
        ("The level is", many(given.get("level")), get_args(Level)),
        ("Lists are", many(given.get("lists")), get_args(Lists)),
        ("A sample is", many(given.get("sample")), get_args(Sample)),
        ("The duplicate that counts is", many(given.get("duplicates")), get_args(Duplicates)),
        ("A rater's kind is", given["kinds"].values(), KINDS),
    ):
        if wrong := [choice for choice in choices if choice not in allowed]:
            raise UserError(f"{what} one of {', '.join(allowed)}, not {wrong[0]!r}.")
    for name in ("values", "header"):
        if isinstance(given.get(name), str):
            given[name] = given[name].split(",")
    for name in ("item", "human", "judge", "values", "header"):
        given[name] = many(given.get(name))
    if "by" in given and not isinstance(given["by"], str):
        given["by"] = many(given["by"]) or None
    for name in ("field", "relabel", "rename"):
        given[name] = {key: _one(name, new) for key, new in pairs_of(name, given.get(name)).items()}
    given["fields"] = given.pop("field")
    for name in given.keys() & _SINGLE_NAMES:
        given[name] = _one(name, given[name])
    if not all(given["rename"].values()):
        raise UserError("A rater or a model cannot be renamed to nothing.")
    return Columns(**given)


def _one(name: str, value: object) -> str:
    """Return one name as text. A DataFrame's columns and labels may be numbers."""
    if value is None or (isinstance(value, Iterable) and not isinstance(value, str)):
        raise UserError(f"{option(name)} takes one name where it was given {value!r}.")
    return str(value)


def options_of(columns: Columns) -> ColumnOptions:
    """Return the keywords that give these columns, without those at their defaults."""
    return cast(ColumnOptions, as_keywords(columns))


def task_of(task: TaskChoice) -> Task | None:
    """Load a task that is given by its built-in name or its path."""
    if isinstance(task, str | Path):
        return load_task(task) if task else None
    if task is not None and not isinstance(task, Task):
        raise UserError(f"{option('task')} takes a built-in task's name or a path, not {task!r}.")
    return task


def read(data: Data, task: TaskChoice, columns: Columns, into: Known | None = None) -> Batch:
    """Read a table to analyse its labels or, with `into`, to add it to a study with those names."""
    how: dict[str, Any] = {"purpose": "labels"} if into is None else {"known": into}
    if isinstance(data, pd.DataFrame):
        return read_frame(data, task_of(task), columns, **how)
    batch = read_batch(*contents(data), task_of(task), columns, **how)
    if into is None and isinstance(batch, ReleaseBatch):
        # Only a release needs the database's libraries, which are slow to import.
        restore = resolve_name("annotate.studies.importing.restoring:released_dataset")
        batch.restored = restore(batch)
    return batch


def contents(file: object) -> tuple[bytes, str]:
    """Return the bytes and the name of a path, a URL or an open file."""
    if isinstance(file, str | Path):
        return fetch(file)
    if not isinstance(file, BufferedIOBase):
        raise UserError(
            f"Pass a pandas DataFrame, a path, a URL or a binary file, not a {type(file).__name__}."
        )
    data = file.getvalue() if isinstance(file, BytesIO) else file.read()
    return data, Path(str(getattr(file, "name", "the file"))).name
