"""A plan for more human labels, a draw, and what its intervals are for, in words and tables."""

from annotate.reports.layout.document import Block
from annotate.reports.layout.numbers import words
from annotate.reports.layout.tables import Cell, Table
from annotate.stats.dataset import Dataset
from annotate.stats.draw import DOUBTS, Draw
from annotate.stats.planner import ALL, SamplePlan
from annotate.wording import counted


def describe_intervals(dataset: Dataset) -> str:
    """What the intervals of rates and means are about, for captions and the methods."""
    if dataset.population == "process":
        return "Intervals are for what more items like these would show."
    return (
        "Intervals of people's and corrected figures are for these very items, and shrink to "
        "nothing once all are labelled. A judge's own are for more items like these."
    )


def plan_blocks(plan: SamplePlan, by: str | None = None, wanted: int = 1) -> list[Block]:
    goal = f"{plan.width * 100:.3g} points wide (about ±{plan.width * 50:.3g})"
    short = [need for need in plan.groups.values() if need.more is None]
    if short:
        best = max(need.best_width for need in short)
        sentence = (
            f"Intervals {goal} are out of reach: with every item labelled, the widest would still "
            f"be {best * 100:.1f} points. Add items to the study, or accept wider intervals."
        )
    elif plan.more:
        sentence = (
            f"Draw about {counted(plan.more, 'more item')} at random to make every interval {goal} "
            f"or less. That takes {counted(plan.more * wanted, 'label')}."
        )
    elif any(need.more for need in plan.groups.values()):
        sentence = f"The sample should make every interval {goal} or less, once it is labelled."
    else:
        sentence = f"Every interval is already {goal} or less."
    if plan.waiting:
        sentence += f" Sampled and still to be labelled: {counted(plan.waiting, 'item')}."
    rows: list[list[Cell]] = [
        [
            "All items" if group == ALL else group,
            need.items,
            need.labelled,
            need.label,
            "none yet" if need.width is None else f"{need.width * 100:.1f} points",
            "out of reach" if need.more is None else need.more,
        ]
        for group, need in plan.groups.items()
    ]
    columns = [
        words(by or "model"),
        "Items",
        "Labelled",
        "Hardest label",
        "Width now",
        "More needed",
    ]
    note = "It assumes that further labels look like those so far."
    if any(need.width is None for need in plan.groups.values()):
        note += (
            " Before any label it takes the judge to be no help, so plan again after a first draw."
        )
    return [
        sentence,
        Table(f"Labels needed for the rates of “{plan.question}”", columns, rows, note),
    ]


def draw_blocks(draw: Draw, labels: int, waiting: int, wanted: int, *, extra: bool) -> list[Block]:
    cost = (
        f"This asks people for {counted(labels, 'label')}: {counted(draw.added, 'item')}, "
        f"at {wanted:,} each"
        + ", less those already given" * (labels < draw.added * wanted)
        + "."
        + " An item on which they disagree takes one more." * (extra and wanted > 1)
    )
    if waiting:
        cost += f" The items that were in the sample before still want {waiting:,}."
    return [draw_table(draw), cost]


def undone(items: int, dry_run: bool) -> str:
    if dry_run:
        return f"The latest draw, of {counted(items, 'item')}, can be undone."
    return f"Undid the draw of {counted(items, 'item')}. The sample is as it was before."


def draw_table(draw: Draw) -> Table:
    rows: list[list[Cell]] = [
        [name or "All items", one.items, one.drawn_before, one.drawn_now, f"{one.probability:.3g}"]
        for name, one in draw.strata.items()
    ]
    columns = ["Stratum", "Items", "In the sample before", "This draw", "Probability"]
    note = "Clusters are drawn whole, so the count can differ from the size that was asked for."
    if set(draw.strata) <= set(DOUBTS):
        note += " A cluster's stratum is how sure the judge is of its answers there."
    elif len(rows) > 1:
        note += " A cluster's stratum is the rarest label that the judge gave in it."
    return Table(f"A draw of {counted(draw.added, 'item')}, seed {draw.seed}", columns, rows, note)
