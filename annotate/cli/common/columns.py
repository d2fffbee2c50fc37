"""The options that describe a table, for every command that reads one."""

import inspect
import sys
from collections.abc import Callable, Iterator
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from annotate.api.reading import columns_of
from annotate.errors import UserError

if TYPE_CHECKING:
    from annotate.formats import Columns


def _option(name: str, metavar: str | None, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text, rich_help_panel="Reading a file")


_ONE, _MANY = str | None, list[str] | None
_LEVEL = Literal["nominal", "ordinal", "interval"] | None
_LISTS = Literal["sets", "votes", "counts"] | None
_SAMPLE = Literal["random", "chosen"] | None
_DUPLICATES = Literal["first", "last"] | None
_OPTIONS: dict[str, tuple[Any, str | None, str]] = {
    "item": (_MANY, "COLUMN", "The item's id. Repeatable, for an id of several columns."),
    "human": (_MANY, "COLUMN", "One person's labels. Repeatable."),
    "judge": (_MANY, "COLUMN", "One judge's labels. Repeatable."),
    "gold": (_ONE, "COLUMN", "Settled labels."),
    "cluster": (_ONE, "COLUMN", "Groups items that are not independent, such as one prompt's."),
    "by": (_MANY, "COLUMN", "Groups the figures; an audit's default is the model. Repeatable."),
    "level": (_LEVEL, None, "The level of measurement. The default is nominal."),
    "values": (_MANY, "A,B,C", "The scale, in order. The default is what the people used."),
    "question": (_ONE, "NAME", "The question that the labels answer."),
    "rater": (_ONE, "NAME", "Who gave the labels. It goes before the names of several raters."),
    "kind": (_MANY, "[RATER=]KIND", "human, judge or gold, for one rater or all. Repeatable."),
    "lists": (_LISTS, None, "A list in a cell: one rater's labels, votes, or votes counted."),
    "sample": (_SAMPLE, None, "How the labelled items were picked, where others have no label."),
    "duplicates": (_DUPLICATES, None, "Which of one rater's repeated answers counts."),
    "raters_as_rows": (bool, None, "Each row is a rater, and each column an item."),
    "join_by_text": (bool, None, "Tell items apart by their text, and not by the file's ids."),
    "records": (_ONE, "PATH", "Where a nested file has its records, as in results.results."),
    "model": (_ONE, "NAME", "The model that wrote the responses, where no column says."),
    "field": (_MANY, "FIELD=COLUMN", "The column for a field, as in response=text. Repeatable."),
    "relabel": (_MANY, "OLD=NEW", "Read one label as another, as in refusal=A1. Repeatable."),
    "rename": (_MANY, "OLD=NEW", "Read one rater's or model's name as another. Repeatable."),
    "header": (_ONE, "A,B,C", "The columns' names, for a table with no header row."),
    "sheet": (_ONE, "NAME", "The sheet of a workbook, or the file of a ZIP, that has several."),
    "encoding": (_ONE, "NAME", "The text's encoding, where the one that is detected is wrong."),
}


def with_columns(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options above, and pass them to it as `columns: "Columns"`."""
    signature = inspect.signature(command)
    own = [parameter for name, parameter in signature.parameters.items() if name != "columns"]
    added = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=False if kind is bool else None,
            annotation=Annotated[kind, _option(f"--{name.replace('_', '-')}", metavar, text)],
        )
        for name, (kind, metavar, text) in _OPTIONS.items()
    ]

    @wraps(command)
    def wrapped(**given: Any) -> None:
        columns = _columns({name: given.pop(name) for name in _OPTIONS})
        try:
            command(**given, columns=columns)
        except UserError as error:
            from annotate.formats.choices import ProposalError

            if isinstance(error, ProposalError):
                error.command = ["annotate", *_without_reading_options(sys.argv[1:])]
            raise

    wrapped.__signature__ = signature.replace(parameters=[*own, *added])  # type: ignore[attr-defined]
    wrapped.__annotations__ = {p.name: p.annotation for p in (*own, *added)}
    return wrapped


def _without_reading_options(arguments: list[str]) -> Iterator[str]:
    words = iter(arguments)
    for word in words:
        flag, has_value, _ = word.partition("=")
        name = flag.removeprefix("--").replace("-", "_")
        if not flag.startswith("--") or name not in _OPTIONS:
            yield word
        elif _OPTIONS[name][0] is not bool and not has_value:
            next(words, None)


def _columns(given: dict[str, Any]) -> "Columns":
    values = given["values"] or []
    given["values"] = values[0] if len(values) == 1 else values
    given["field"] = dict(_pair(text, "field", str.partition) for text in given["field"] or ())
    relabel = given["relabel"] or ()
    given["relabel"] = dict(_pair(text, "relabel", str.rpartition) for text in relabel)
    given["rename"] = dict(_pair(text, "rename", str.partition) for text in given["rename"] or ())
    kinds = (text.rpartition("=") for text in given["kind"] or ())
    given["kind"] = {rater.strip(): kind.strip() for rater, _, kind in kinds}
    return columns_of(given)


def _pair(
    text: str, option: str, split: Callable[[str, str], tuple[str, str, str]]
) -> tuple[str, str]:
    left, sign, right = split(text, "=")
    if not sign or not left.strip():
        raise UserError(f"--{option} takes {_OPTIONS[option][1]}, not {text!r}.")
    return left.strip(), right.strip()
