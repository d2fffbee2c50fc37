"""What changed since a study was frozen, as sentences and tables."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from annotate.reports.layout.document import Block, Callout, Chapter, Report, Section
from annotate.reports.layout.numbers import number, words
from annotate.reports.layout.tables import Table
from annotate.wording import counted, in_words, listing

MOST_ROWS = 50


def diff_report(found: Mapping[str, Any], provenance: str) -> Report:
    since, until = found["from"], found["to"]
    title = f"From the version {since['name']} to "
    title += f"the version {until['name']}" if until else "now"
    lines = [*_changes(found)]
    opening = Callout("What changed" if lines else "Nothing has changed.", lines, "unknown")
    if not lines and (found["figures"] or found["recomputed"]):
        opening = Callout("The items, labels and judges have not changed.", [], "unknown")
    figures = found["figures"]
    headline = [one for one in figures if one["report"] == "metrics"]
    others = [one for one in figures if one["report"] != "metrics"]
    blocks: list[Block] = [opening]
    if found["recomputed"]:
        note = (
            f"These differ on the very same data: intent-annotate {since['release']} computed them "
            "by another method. The changelog says why."
        )
        blocks.append(moved_table("Figures that a new method moved", found["recomputed"], note))
    if headline:
        blocks.append(moved_table("Metrics that moved", headline))
    if others:
        blocks.append(moved_table("Agreement and audit figures that moved", others))
    if lines and not figures:
        blocks.append("No headline figure has moved.")
    if found["gold"]:
        blocks.append(_gold_table(found["gold"]))
    return Report(
        f"Changes in {found['study']}", provenance, [Chapter(title, [Section("", blocks)])]
    )


def moved_table(title: str, changes: Sequence[Mapping[str, Any]], note: str = "") -> Table:
    """Verdicts first, and then the largest changes."""

    def size(one: Mapping[str, Any]) -> float:
        is_verdict = one["figure"] == "verdict"
        return float("inf") if is_verdict else -1 if one["change"] is None else abs(one["change"])

    rows = [
        [
            *(one["of"], one["source"].replace("corrected:", "corrected: "), words(one["figure"])),
            *(_shown(one[side], one["percent"]) for side in ("before", "after")),
            _change(one),
        ]
        for one in sorted(changes, key=size, reverse=True)[:MOST_ROWS]
    ]
    if any(one["change"] == 0 for one in changes):
        note = f"{note} Where the change is 0, only the interval or the count differs.".strip()
    columns = ["Of", "By", "Figure", "Before", "After", "Change"]
    return Table(title, columns, rows, f"{note} {_left_out(len(changes))}".strip())


def _left_out(rows: int) -> str:
    return f"These are {MOST_ROWS} of {rows:,}. The JSON has them all." * (rows > MOST_ROWS)


def _shown(figure: Mapping[str, Any] | None, percent: bool) -> str:
    if figure is None:
        return "none"
    if figure["value"] is None or isinstance(figure["value"], str):
        return figure["value"] or "undefined"
    value = number(figure["value"], percent) + "%" * percent
    if figure["low"] is None or figure["high"] is None:
        return value
    return f"{value} [{number(figure['low'], percent)}, {number(figure['high'], percent)}]"


def _change(one: Mapping[str, Any]) -> str:
    if (change := one["change"]) is None:
        return ""
    return f"{change * 100:+.1f} points" if one["percent"] else f"{change:+.3f}"


def _gold_table(gold: Sequence[Mapping[str, Any]]) -> Table:
    """Corrections come before new labels."""
    rows = [
        [
            one["item"],
            " ".join(filter(None, (one["question"], one["part"]))),
            *("none" if one[side] is None else one[side] for side in ("before", "after")),
        ]
        for one in sorted(gold, key=lambda one: one["before"] is None)[:MOST_ROWS]
    ]
    columns = ["Item", "Question", "Before", "After"]
    return Table("Gold that changed", columns, rows, _left_out(len(gold)))


def _tally(counts: Mapping[str, int]) -> str:
    parts = [f"{count:,} {what}" for what, count in counts.items() if count]
    return in_words(parts) if parts else ""


def _changes(found: Mapping[str, Any]) -> Iterator[str]:
    for what, keys in found["items"].items():
        if keys:
            what = "withdrawn or removed" if what == "removed" else what
            yield f"{counted(len(keys), 'item')} {what}: {listing(keys, 5)}."
    if labels := _tally(found["labels"]):
        yield f"People's ratings: {labels}."
    sides = [(one["before"] is None, one["after"] is None) for one in found["gold"]]
    kinds = {"changed": (False, False), "new": (True, False), "no longer settled": (False, True)}
    if gold := _tally({what: sides.count(side) for what, side in kinds.items()}):
        yield f"Gold labels: {gold}."
    judges = found["judges"]
    for what in ("added", "removed"):
        if judges[what]:
            yield f"{counted(len(judges[what]), 'judge')} {what}: {listing(judges[what], 5)}."
    for name, counts in judges["changed"].items():
        yield f"Answers of the judge {name}: {_tally(counts)}."
    if (draws := found["draws"])["before"] != draws["after"]:
        yield f"Draws of a sample: {draws['before']} before, and {draws['after']} after."
    if found["settings"]:
        yield f"Settings changed: {in_words(found['settings'])}."
    if found["task_changed"]:
        yield "The task or its guidelines changed."
