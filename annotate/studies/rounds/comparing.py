"""Alpha from round to round, and what merging labels would do to it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

from annotate.reports.layout.numbers import words
from annotate.reports.layout.tables import Cell, Table
from annotate.stats.agreement.alpha import alpha, alpha_change
from annotate.stats.dataset import Dataset
from annotate.stats.estimate import Estimate
from annotate.stats.panels.coding import build_panel, measurable
from annotate.stats.panels.panel import Panel
from annotate.stats.views import label_changes, view
from annotate.studies.access import OpenStudy
from annotate.studies.datasets import load_dataset
from annotate.studies.series import Link, all_rounds
from annotate.wording import in_words

SUGGESTED = 5


@dataclass(frozen=True)
class RoundAlpha:
    question: str
    round: int
    study: str
    alpha: Estimate
    change: Estimate | None
    """From the round that it follows, where that has the question."""
    note: str


@dataclass(frozen=True)
class Merge:
    question: str
    relabel: dict[str, str]
    alpha_before: Estimate
    alpha: Estimate
    change: Estimate
    split_before: int
    """Units on which people differ."""
    split: int


def alpha_by_round(
    study: OpenStudy, load: Callable[[OpenStudy], Dataset] = load_dataset
) -> list[RoundAlpha]:
    """By question, then by round."""
    panels: dict[tuple[int | None, str], Panel] = {}
    by_question: dict[str, list[RoundAlpha]] = {}
    rounds = {each.study.id: each for each in all_rounds(study)}
    for each in rounds.values():
        dataset, link = load(each.study), each.link
        for question in measurable(dataset):
            name = question.name
            panel = panels[each.study.id, name] = build_panel(dataset, question)
            before = panels.get((link.previous, name))
            earlier = rounds[link.previous].link if link.previous in rounds else None
            change = alpha_change(before, panel) if before else None
            note = _note(link, earlier, before, panel)
            found = RoundAlpha(name, link.number, each.study.name, alpha(panel), change, note)
            by_question.setdefault(name, []).append(found)
    return [found for own in by_question.values() for found in own]


def _note(link: Link, earlier: Link | None, before: Panel | None, panel: Panel) -> str:
    """What else than people's agreement can have moved the figure."""
    if earlier is None:
        return ""
    if before is None:
        return "A new question."
    name = panel.question.name
    notes = {
        "Only items that were disputed, which are harder.": link.items == "disputed",
        "The round before had only disputed items.": earlier.items == "disputed"
        and link.items == "fresh",
        "Other items.": link.items == "fresh",
        "Ratings kept.": name in link.kept,
        "Labels merged or renamed.": name in link.relabel,
        f"Now {panel.question.level}.": panel.question.level != before.question.level,
    }
    return " ".join(note for note, holds in notes.items() if holds)


def merging(dataset: Dataset, relabel: Mapping[str, str]) -> list[Merge]:
    """For each question that `relabel` changes. Nothing is stored."""
    merged, found = view(dataset, relabel=relabel), []
    for name, changes in label_changes(dataset.task, relabel).items():
        before, after = (build_panel(d, d.task.by_name[name]) for d in (dataset, merged))
        figures = alpha(before), alpha(after), alpha_change(before, after)
        found.append(Merge(name, changes, *figures, _split(before), _split(after)))
    return found


def likely_merges(dataset: Dataset, name: str) -> list[Merge]:
    """The pairs of labels that people confuse most. On an ordered scale, only neighbours."""
    (question,) = measurable(dataset, [name])
    if not question.picks_one_option or question.compares_two or len(question.values) < 3:
        return []
    panel = build_panel(dataset, question)
    used = (panel.counts > 0).astype(float)
    together = used.T @ used
    pairs = [
        (first, second)
        for first, second in combinations(range(len(panel.labels)), 2)
        if together[first, second] and (second == first + 1 or not panel.ordered)
    ]
    pairs.sort(key=lambda pair: -together[pair])
    return [
        merge
        for first, second in pairs[:SUGGESTED]
        for merge in merging(dataset, {f"{name}:{panel.labels[second]}": panel.labels[first]})
    ]


def _split(panel: Panel) -> int:
    return int(((panel.counts > 0).sum(axis=1) > 1).sum())


def rounds_table(found: Sequence[RoundAlpha]) -> Table:
    rows: list[list[Cell]] = [
        [words(one.question), one.round, one.study, one.alpha, one.alpha.n, one.change, one.note]
        for one in found
    ]
    return Table(
        "Alpha by round",
        ["Question", "Round", "Study", "Alpha", "n", "Change", "Note"],
        rows,
        "Brackets hold 95% intervals. A change is from the round that this one follows, and is "
        "paired on the items that both have.",
    )


def merges_table(found: Sequence[Merge]) -> Table:
    rows: list[list[Cell]] = [
        [
            words(one.question),
            in_words(f"{old} into {new}" for old, new in one.relabel.items()),
            *(one.alpha_before, one.alpha, one.change),
            f"{one.split_before:,} → {one.split:,}",
        ]
        for one in found
    ]
    return Table(
        "What merging would do",
        ["Question", "Merge", "Alpha now", "Alpha then", "Change", "Disagreements"],
        rows,
        "From the present ratings. A merge that is picked for its gain here will gain less on "
        "fresh items, and the benchmark's metrics may need the labels apart.",
    )
