"""Where a file can be read in several ways: the choices, and options that settle them all."""

import shlex
from collections.abc import Iterator, Sequence
from typing import Any

from annotate.errors import UserError
from annotate.formats.preview import contents_in_words
from annotate.formats.records import Batch, Columns
from annotate.options import as_flag, option

_OPTION_NAMES = {"fields": "field", "kinds": "kind"}


class ChoiceError(UserError):
    """The reading needs a choice, and `changes` to its `Columns` make the likeliest one."""

    def __init__(self, message: str, *, clear: bool = False, **changes: Any) -> None:
        super().__init__(message)
        self.changes = changes
        self.clear = clear
        """No other choice makes sense, so the user is told and not asked."""


class ProposalError(UserError):
    """All that is in doubt about a file, and the options that would read it."""

    def __init__(self, doubts: Sequence[str], columns: Columns, outcome: Batch | UserError) -> None:
        super().__init__()
        self.doubts, self.columns = list(doubts), columns
        self.outcome = outcome
        """What reading with `columns` gives: a batch, or a fault that no option is sure to mend."""
        self.command: Sequence[str] = ()
        """The words of the user's command, less its options for reading a file."""
        self._in_shell = option("item") == as_flag("item", None)

    def __str__(self) -> str:
        if self._in_shell:
            options = shlex.join([*self.command, *as_flags(self.columns)])
        else:
            options = ", ".join(
                f"{name}={value!r}" for name, value in as_keywords(self.columns).items()
            )
        if isinstance(self.outcome, UserError):
            lead = f"{self.outcome}\nOnce that is put right, start from"
        else:
            lead = f"This reads it as {contents_in_words(self.outcome)}"
        return "\n".join([*self.doubts, f"{lead}:", f"  {options}"])


def as_keywords(columns: Columns) -> dict[str, Any]:
    return {_OPTION_NAMES.get(name, name): value for name, value in vars(columns).items() if value}


def as_flags(columns: Columns) -> Iterator[str]:
    for name, given in as_keywords(columns).items():
        flag = as_flag(name, None)
        if given is True:
            yield flag
            continue
        if isinstance(given, dict):
            values = [f"{key}={value}" if key else value for key, value in given.items()]
        elif name in ("header", "values") and not any("," in value for value in given):
            values = [",".join(given)]
        else:
            values = [given] if isinstance(given, str) else given
        for value in values:
            yield from (flag, value)
