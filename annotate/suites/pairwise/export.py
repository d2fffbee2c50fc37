"""The export that says which text each rater was shown first."""

from annotate.formats.writing.writers import CellType, Sheet
from annotate.stats.dataset import PairFacts
from annotate.studies.exports import Export
from annotate.studies.exports.contents import Contents, plain_rows
from annotate.suites.pairwise.benchmark import PAIRS

MODELS = ("model_a", "model_b")
_SHOWING = ["item", "question", "rater", "kind", "voter", "first", "value"]


def sides(contents: Contents) -> Sheet:
    shown = (contents.dataset.pairs or PairFacts()).sides
    rated = contents.dataset.ratings[["item", "question", "rater", "kind"]]
    frame = contents.ordered(shown.merge(rated))[_SHOWING]
    rows = (
        (*row, *(str(contents.items[row[0]].metadata.get(name, "")) for name in MODELS))
        for row in plain_rows(frame)
    )
    columns: dict[str, CellType] = dict.fromkeys([*_SHOWING, *MODELS], "text")
    return Sheet(columns, rows, len(frame))


SIDES = Export(
    "Sides shown",
    "Each preference with the reply that stood first. A judge has a row for each order.",
    sides,
    tasks=(PAIRS.name,),
)
