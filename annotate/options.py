"""Declare an option once for its command, method and form, and name it in messages.

A set of options is a TypedDict whose fields are `Annotated` with an `Option`. A method takes it as
`**options: Unpack[...]`, `cli.common.declared.with_options` makes flags of it, and
`web.controls.option_inputs` draws it. A field without an `Option` is for Python alone.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, TypeVar, Union, cast, get_args, get_origin, get_type_hints

from annotate.errors import UserError

OptionsT = TypeVar("OptionsT")


@dataclass(frozen=True)
class Option:
    """What a command and a form need to know of an option, beyond its name."""

    help: str
    label: str = ""
    """Its control's label, by which a page's messages name it too. Default: its name."""
    default: Any = None
    """What applies when it is not given."""
    least: float | None = None
    most: float | None = None
    step: float | None = None
    placeholder: str | None = None
    """Shown in an empty control."""
    metavar: str | None = None
    flag: str = ""
    """Needed only where the flag is not the name with dashes."""
    typed_as: Any = None
    """The type that is typed in. Default: the field's own, with `list[str]` for any collection."""


@cache
def declared(kind: type) -> dict[str, Option]:
    """Return the `Option` of each field that has one, with its type and label filled in."""
    found = {}
    for name, hint in get_type_hints(kind, include_extras=True).items():
        if get_origin(hint) is Annotated:
            own, spec = get_args(hint)
            label = spec.label or name.replace("_", " ").capitalize()
            found[name] = replace(spec, label=label, typed_as=spec.typed_as or _typed_in(own))
    return found


def _typed_in(hint: Any) -> Any:
    members = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
    origins: list[Any] = [origin for origin in map(get_origin, members) if isinstance(origin, type)]
    if any(issubclass(origin, Iterable) for origin in origins):
        return list[str]
    return next(member for member in members if member is not NoneType)


def check_options(options: Mapping[str, Any], known: type) -> None:
    """Raise UserError for a keyword that the TypedDict `known` lacks."""
    if unknown := set(options) - set(known.__annotations__):
        names = ", ".join(known.__annotations__)
        raise UserError(f"There is no option {min(unknown)!r}. Use: {names}.")


def picked(options: Mapping[str, Any], kind: type[OptionsT]) -> OptionsT:
    """Return those of `options` that belong to the TypedDict `kind`, and are not None."""
    given = {name: options[name] for name in kind.__annotations__ if options.get(name) is not None}
    return cast(OptionsT, given)


Spelling = Callable[[str, str | bool | None], str]
"""From an option's Python name, and the value to give it if any, to the words for a message."""


def as_flag(name: str, value: str | bool | None) -> str:
    flag = f"--{'no-' * (value is False)}{name.replace('_', '-')}"
    return f"{flag} {value}" if isinstance(value, str) else flag


def as_keyword(name: str, value: str | bool | None) -> str:
    if not isinstance(value, str):
        return f"`{name}={'' if value is None else value}`"
    key, is_pair, inner = value.partition("=")
    return f"`{name}={ ({key: inner} if is_pair else value)!r}`"


_SPELLING: ContextVar[Spelling | None] = ContextVar("spelling", default=None)


def option(name: str, value: str | bool | None = None) -> str:
    """`option("field", "prompt=text")` is `--field prompt=text`, or as `spelled` has it."""
    return (_SPELLING.get() or as_flag)(name, value)


def for_anyone(name: str) -> str:
    """Name both the flag and the keyword, for a stored message whose reader is not known."""
    return f"{as_flag(name, None)} ({as_keyword(name, None)} in Python)"


@contextmanager
def spelled(spelling: Spelling) -> Iterator[None]:
    """Set how messages name options. The outermost caller decides, so a command keeps flags."""
    token = _SPELLING.set(_SPELLING.get() or spelling)
    try:
        yield
    finally:
        _SPELLING.reset(token)


def is_command() -> bool:
    """Whether the caller is the `annotate` command, and not a page or somebody's program."""
    return _SPELLING.get() is as_flag


def command(words: str, in_python: str) -> str:
    """Name a next step: `annotate WORDS`, or for a caller in Python the equivalent call."""
    return f"`{in_python}`" if _SPELLING.get() is as_keyword else f"`annotate {words}`"


def refuse(case: str, **options: object) -> None:
    """Raise UserError if any of these options, which `case` has no use for, was given."""
    if given := [name for name, value in options.items() if value]:
        raise UserError(f"{option(given[0])} does not apply to {case}. Leave it out.")
