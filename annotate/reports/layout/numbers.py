"""Estimates, times and names as people read them."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

from annotate.stats.estimate import Estimate
from annotate.wording import number as number


def show(estimate: Estimate, percent: bool = False) -> str:
    """`0.63 [0.59, 0.67]`, or `38.1% [34.8, 41.6]`. The caller gives the reason for a gap."""
    if estimate.covered:
        return show(estimate.covered, percent)
    if estimate.scope:
        return f"{show(replace(estimate, scope=''), percent)} ({estimate.scope})"
    if estimate.value is None:
        return "undefined"
    value = number(estimate.value, percent) + "%" * percent
    if estimate.low is None or estimate.high is None:
        return f"{value} (no interval)"
    return f"{value} [{number(estimate.low, percent)}, {number(estimate.high, percent)}]"


def signed(value: float, percent: bool = False) -> str:
    text = number(value, percent)
    return f"+{text}" if float(text) > 0 else text


def adjudicated(estimate: Estimate, percent: bool = False) -> str:
    """`41.0 to 65.0%`: what settling the ties could make of it. Empty where it would not move."""
    return from_to((estimate.covered or estimate).if_adjudicated or (), percent)


def from_to(ends: Sequence[float], percent: bool = False) -> str:
    """Empty where the ends print alike."""
    printed = dict.fromkeys(number(end, percent) for end in ends)
    return " to ".join(printed) + "%" * percent if len(printed) > 1 else ""


def p_value(p: float | None) -> str:
    return "" if p is None else "under 0.001" if p < 0.001 else f"{p:.3f}"


def words(name: str) -> str:
    """A question's, column's or part's name as a heading."""
    spaced = name.replace("_", " ")
    return spaced[:1].upper() + spaced[1:]


def utc(seconds: float | None) -> str | None:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M}" if seconds else None
