"""The options that choose which items and labels an analysis sees."""

from typing import Annotated

import typer

from annotate.api.analysis import IntervalsFor
from annotate.errors import UserError

Where = Annotated[
    list[str] | None,
    typer.Option(
        metavar="COLUMN=VALUE",
        help="Only items with this value. Repeatable: any of a column's values, in every column.",
    ),
]
Relabel = Annotated[
    list[str] | None,
    typer.Option(
        metavar="OLD=NEW",
        help="Read one label as another, here only. OLD can be QUESTION:LABEL. Repeatable.",
    ),
]
By = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN", help="Give the figures for each of its values. Repeatable."),
]
Population = Annotated[
    IntervalsFor,
    typer.Option(
        help="What gold and corrected intervals are for: the process that produced the items, or "
        "these very items, as for a fixed benchmark's score."
    ),
]


def conditions(where: list[str] | None) -> dict[str, list[str]]:
    """Parse `--where` into the values to keep, by column."""
    found: dict[str, list[str]] = {}
    for text in where or ():
        column, sign, value = text.partition("=")
        if not (sign and column.strip()):
            raise UserError(f"--where takes COLUMN=VALUE, not {text!r}.")
        found.setdefault(column.strip(), []).append(value.strip())
    return found


def merges(relabel: list[str] | None) -> dict[str, str]:
    """Parse `--relabel` into each old label's new one."""
    pairs = [text.rpartition("=") for text in relabel or ()]
    if wrong := ["".join(pair) for pair in pairs if not pair[0].strip()]:
        raise UserError(f"--relabel takes OLD=NEW, not {wrong[0]!r}.")
    return {old.strip(): new.strip() for old, _, new in pairs}


At = Annotated[
    str | None,
    typer.Option(metavar="VERSION", help="Read the study as it was frozen under this name."),
]
