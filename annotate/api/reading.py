"""A DataFrame, a path or a URL, and the options that say how to read it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from io import BufferedIOBase, BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Literal, TypeAlias, TypedDict, cast, get_args

from annotate.errors import UserError

if TYPE_CHECKING:
    import pandas as pd

    from annotate.formats import Batch, Columns
    from annotate.formats.reading import Known
    from annotate.tasks import Task

Data: TypeAlias = "pd.DataFrame | str | Path | BinaryIO"
TaskChoice: TypeAlias = "Task | str | Path | None"


class ColumnOptions(TypedDict, total=False):
    """The commands' options for reading a file. A long table (item, rater, value) needs none."""

    item: str | Iterable[str]
    human: str | Iterable[str]
    judge: str | Iterable[str]
    gold: str
    cluster: str
    by: str | Iterable[str]
    level: Literal["nominal", "ordinal", "interval"]
    values: str | Iterable[object]
    question: str
    rater: str
    model: str
    field: Mapping[str, str]
    relabel: Mapping[object, object]
    sheet: str
    encoding: str
    kind: str | Mapping[str, str]
    lists: Literal["sets", "votes", "counts"]
    records: str
    header: str | Iterable[str]
    raters_as_rows: bool
    join_by_text: bool
    sample: Literal["random", "chosen"]
    duplicates: Literal["first", "last"]
    rename: Mapping[str, str]


class Options(ColumnOptions, total=False):
    task: str | Path
    hand_picked: bool
    where: Mapping[str, object]


def many(names: object) -> tuple[str, ...]:
    """One name or several, as several."""
    if names is None:
        return ()
    is_one = isinstance(names, str) or not isinstance(names, Iterable)
    return tuple(map(str, [names] if is_one else names))  # type: ignore[call-overload]


def check_options(options: Mapping[str, Any], known: type) -> None:
    """`known` is the TypedDict of a method's `**options`."""
    if unknown := set(options) - set(known.__annotations__):
        names = ", ".join(known.__annotations__)
        raise UserError(f"There is no option {min(unknown)!r}. Use: {names}.")


def columns_of(options: Mapping[str, Any], known: type = ColumnOptions) -> Columns:
    from annotate.formats import Columns
    from annotate.formats.records import KINDS, Duplicates, Lists, Sample
    from annotate.tasks import Level

    check_options(options, known)
    given = {
        name: value
        for name, value in options.items()
        if value is not None and name in ColumnOptions.__annotations__
    }
    kind = given.pop("kind", {})
    given["kinds"] = {"": kind} if isinstance(kind, str) else {str(n): k for n, k in kind.items()}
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
    given["fields"] = dict(given.pop("field", {}))
    given["relabel"] = {str(old): str(new) for old, new in given.get("relabel", {}).items()}
    given["rename"] = {str(old): str(new) for old, new in given.get("rename", {}).items()}
    if not all(given["rename"].values()):
        raise UserError("A rater or a model cannot be renamed to nothing.")
    return Columns(**given)


def options_of(columns: Columns) -> ColumnOptions:
    """The keywords that give these columns."""
    from annotate.formats.choices import as_keywords

    return cast(ColumnOptions, as_keywords(columns))


def task_of(task: TaskChoice) -> Task | None:
    from annotate.tasks import load_task

    if isinstance(task, str | Path):
        return load_task(task) if task else None
    return task


def read(data: Data, task: TaskChoice, columns: Columns, into: Known | None = None) -> Batch:
    """To analyse its labels, or else to go `into` a study."""
    import pandas as pd

    from annotate.formats import read_batch, read_frame

    how: dict[str, Any] = {"purpose": "labels"} if into is None else {"known": into}
    if isinstance(data, pd.DataFrame):
        return read_frame(data, task_of(task), columns, **how)
    return read_batch(*contents(data), task_of(task), columns, **how)


def contents(file: object) -> tuple[bytes, str]:
    """The bytes and the name of a path, a URL or an open file."""
    from annotate.formats import fetch

    if isinstance(file, str | Path):
        return fetch(file)
    if not isinstance(file, BufferedIOBase):
        raise UserError(
            f"Pass a pandas DataFrame, a path, a URL or a binary file, not a {type(file).__name__}."
        )
    data = file.getvalue() if isinstance(file, BytesIO) else file.read()
    return data, Path(str(getattr(file, "name", "the file"))).name
