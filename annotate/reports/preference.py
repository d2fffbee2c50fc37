"""What Results says of a study of pairs, beyond the tables that any metric has."""

from collections.abc import Iterator

from annotate.metrics import Results
from annotate.metrics.preference import PreferenceResults
from annotate.reports.layout.document import Block, Callout
from annotate.reports.layout.numbers import show
from annotate.reports.layout.tables import Cell, Percent, Table
from annotate.stats.estimate import Estimate
from annotate.stats.pairs import Biases, PairBias

BIAS_TITLE = "Position and length bias"
HOW_TO_READ = (
    "The first two columns leave ties out, and 50% is no leaning. First is on the left, or on top "
    "on a phone. A longer text may be the better one, so the last column is the test of a judge: "
    "the longer text's win rate by the judge, less that by people on the same pairs, in points."
)


def has_pairs(results: Results) -> bool:
    return isinstance(results, PreferenceResults)


def bias_blocks(results: Results, *, persons: bool = False) -> Iterator[Block]:
    """With `persons`, each person gets a row too."""
    by_question = results.biases if isinstance(results, PreferenceResults) else {}
    for question, found in by_question.items():
        variant = question if len(by_question) > 1 else ""
        of = f" on {variant}" if variant else ""
        if lines := list(_findings(found)):
            yield Callout(f"Clear biases{of}", lines, "caution")
        columns = ["Rater", "Prefers the first", "Prefers the longer"]
        rows: list[list[Cell]] = [
            [name, *_cells(own), Percent(own.consistent), Percent(own.longer_than_people)]
            for name, own in found.judges.items()
        ]
        rows[:0] = [["People", *_cells(found.people), None, None]] * bool(found.persons)
        more = ["Same in both orders", "Longer, beyond people"]
        yield Table(BIAS_TITLE + of, [*columns, *more], rows, HOW_TO_READ, variant=variant)
        if persons and len(found.persons) > 1:
            rows = [[name, *_cells(own), own.first.n] for name, own in found.persons.items()]
            yield Table(f"Each person{of}", [*columns, "Sides recorded"], rows, variant=variant)


def method_sentences(results: Results) -> list[str]:
    if not has_pairs(results):
        return []
    sentences = [
        "A tie counted as half a win. Bradley-Terry strengths were fitted by maximum likelihood, "
        "with sandwich intervals over clusters."
    ]
    sides = results.dataset.pairs.sides if results.dataset.pairs else None
    if sides is not None and sides["rater"].isin(results.judges).any():
        ties = all("tie" in question.values for question in results.dataset.task.pairs)
        counted_as = "a tie" if ties else "no answer"
        sentences.append(f"Model judges saw both orders, and a change of answer was {counted_as}.")
    return sentences


def _cells(bias: PairBias) -> list[Cell]:
    return [Percent(bias.first), Percent(bias.longer)]


def _findings(found: Biases) -> Iterator[str]:
    raters: list[tuple[str, PairBias]] = [("People", found.people), *found.judges.items()]
    for name, own in raters:
        if side := _side_of(own.first, 0.5):
            place = "first" if side > 0 else "second"
            yield (
                f"{name}: a leaning to the text shown {place}. The first gets "
                f"{show(own.first, percent=True)} of preferences."
            )
    for name, judge in found.judges.items():
        if side := _side_of(judge.longer_than_people, 0):
            gap = show(judge.longer_than_people, percent=True).replace("%", " points")
            yield (
                f"{name}: the longer text wins {'more' if side > 0 else 'less'} often than with "
                f"people, by {gap}."
            )


def _side_of(estimate: Estimate, neutral: float) -> int:
    """1 or -1 where the whole interval lies above or below `neutral`."""
    if estimate.low is None or estimate.high is None:
        return 0
    return (estimate.low > neutral) - (estimate.high < neutral)
