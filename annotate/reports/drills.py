"""The items behind a figure's marks, such as a cell of a confusion matrix."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

from annotate.reports.agreement import label_names
from annotate.reports.audit import INVALID, judge_confusion, named_slices
from annotate.reports.layout.numbers import words
from annotate.reports.plots.figures import pair_key
from annotate.stats.agreement.intended import intended_cell
from annotate.stats.dataset import Dataset
from annotate.stats.estimate import Ints
from annotate.stats.panels import cases
from annotate.stats.panels.panel import Panel
from annotate.stats.summaries.agreement import AmongPeople
from annotate.stats.summaries.audit import QuestionAudit


@dataclass(frozen=True)
class Drill:
    """What lies behind a figure's marks."""

    label: str
    choices: Mapping[str, str]
    """Descriptions by the marks' keys."""
    units: Callable[[str], Ints]
    panel: Panel
    judge: str | None = None
    """Whose answers to list beside people's."""

    def cells(self, key: str, most: int) -> tuple[dict[str, dict[str, str]], int]:
        """Describe the first units behind a mark, by heading and item, and count all of them."""
        units = self.units(key)
        columns: dict[str, dict[str, str]] = {"About": {}, "Gold": {}, "Judge": {}, "People": {}}
        for unit in units[:most]:
            one = cases.case(self.panel, unit)
            cells = {
                "About": ", ".join(filter(None, (words(one.part), one.about))),
                "Gold": one.gold or "none",
                "Judge": (one.judges.get(self.judge) or "invalid") if self.judge else "",
                "People": ", ".join(
                    f"{label} ({n})" for label, n in Counter(one.people.values()).items()
                ),
            }
            for heading, text in cells.items():
                if text:
                    earlier = columns[heading].get(one.item)
                    columns[heading][one.item] = f"{earlier}; {text}" if earlier else text
        return columns, len(units)


def agreement_drills(dataset: Dataset, people: AmongPeople) -> dict[str, Drill]:
    """Return the drills of one question's agreement, by the name of their figure."""
    panel = people.panel
    pairs = {pair_key(pair): pair for pair in people.pairs}
    drills = {
        "people": _cell_drill(
            panel,
            people.confusion,
            "one person said {} and another {}",
            partial(cases.people_cell, panel),
        ),
        "pairs": Drill(
            "Items on which two people differ",
            {key: f"{pair.first} and {pair.second}" for key, pair in pairs.items()},
            lambda key: cases.pair_disagreements(panel, pairs[key].first, pairs[key].second),
            panel,
        ),
    }
    if people.intended:
        phrase = "{} was intended and {} perceived"
        units = partial(intended_cell, dataset, panel)
        drills["intended"] = _cell_drill(panel, people.intended.confusion, phrase, units)
    return drills


def judge_drills(result: QuestionAudit, name: str) -> dict[str, Drill]:
    """Return the drills of one judge's audit, by the name of their figure."""
    judge = result.judges[name]
    panel = judge.panel
    slices = named_slices(judge, panel)
    return {
        "judge": _cell_drill(
            panel,
            judge_confusion(judge),
            "gold is {} and the judge said {}",
            partial(cases.judge_cell, panel, name),
            name,
        ),
        "slices": Drill(
            "Items that the judge got wrong in",
            {title: title for title in slices},
            lambda title: cases.judge_mistakes(panel, name, slices[title].units),
            panel,
            name,
        ),
    }


def _cell_drill(
    panel: Panel,
    counts: Ints,
    phrase: str,
    units: Callable[[int, int], Ints],
    judge: str | None = None,
) -> Drill:
    """Drill into a confusion matrix. `phrase` has a `{}` for the row's label, then the column's."""
    names = [*label_names(panel), INVALID]
    choices = {
        f"{row},{column}": f"{phrase.format(names[row], names[column])} ({count:,})"
        for row, line in enumerate(counts.tolist())
        for column, count in enumerate(line)
        if count
    }
    return Drill("Items where", choices, lambda key: units(*map(int, key.split(","))), panel, judge)
