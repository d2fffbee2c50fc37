"""Turn the flags that describe a table into the keywords that the API takes."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

from annotate.api.reading import ColumnOptions, ProposalError
from annotate.errors import UserError
from annotate.options import declared


@contextmanager
def reading(flags: ColumnOptions) -> Iterator[ColumnOptions]:
    """Parse the flags, such as `--field a=b`. Read the file inside this block.

    Where the reader then proposes options, its message is the user's whole command with those.
    """
    given: dict[str, Any] = dict(flags)
    if len(given.get("values", ())) == 1:
        given["values"] = given["values"][0]
    for name in given.keys() & {"field", "relabel", "rename"}:
        given[name] = dict(_pair(name, text) for text in given[name])
    if "kind" in given:
        kinds = (text.rpartition("=") for text in given["kind"])
        given["kind"] = {rater.strip(): kind.strip() for rater, _, kind in kinds}
    try:
        yield cast(ColumnOptions, given)
    except ProposalError as error:
        error.command = ["annotate", *_without_reading_options(sys.argv[1:])]
        raise


def _pair(name: str, text: str) -> tuple[str, str]:
    # A file's own label may hold a `=`, and so may a column's name.
    left, sign, right = text.rpartition("=") if name == "relabel" else text.partition("=")
    if not sign or not left.strip():
        raise UserError(f"--{name} takes {declared(ColumnOptions)[name].metavar}, not {text!r}.")
    return left.strip(), right.strip()


def _without_reading_options(arguments: list[str]) -> Iterator[str]:
    words, options = iter(arguments), declared(ColumnOptions)
    for word in words:
        flag, has_value, _ = word.partition("=")
        name = flag.removeprefix("--").replace("-", "_")
        if not flag.startswith("--") or name not in options:
            yield word
        elif options[name].typed_as is not bool and not has_value:
            next(words, None)
