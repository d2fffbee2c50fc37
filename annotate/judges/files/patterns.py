"""Check a judge file's regular expression before it is compiled."""

from typing import Any

import regex  # type: ignore[import-untyped]
from regex import _regex_core

MOST_PIECES = 5000
"""Compiling writes out each repeat as often as it must occur, so nested ones multiply."""


def pattern_fault(pattern: str) -> str:
    """Say why a pattern cannot be used, or nothing."""
    try:
        if _pieces(_parsed(pattern)) > MOST_PIECES:
            return (
                f"written out, its repeats come to more than {MOST_PIECES:,} pieces. Lower the "
                "counts, or take a repeat out of another"
            )
        regex.compile(pattern)
    except (regex.error, RecursionError, OverflowError, ValueError) as error:
        return f"this is no regular expression: {error}"
    return "put a pattern with backslashes in single quotes" * ("\b" in pattern)


def _parsed(pattern: str, flags: int = 0) -> Any:
    """The library has no public way to parse without compiling."""
    source = _regex_core.Source(pattern)
    info = _regex_core.Info(flags, source.char_type, {})
    info.guess_encoding = regex.UNICODE
    source.ignore_space = bool(info.flags & regex.VERBOSE)
    try:
        return _regex_core._parse_pattern(source, info)
    except _regex_core._UnscopedFlagSet:
        return _parsed(pattern, info.global_flags)


def _pieces(node: Any) -> int:
    held = (each for v in vars(node).values() for each in (v if isinstance(v, list) else [v]))
    inner = sum(_pieces(each) for each in held if isinstance(each, _regex_core.RegexBase))
    copies: int = getattr(node, "min_count", 0) + 1
    return 1 + inner * copies
