"""What only says gold over again, and is therefore left out of tables and plots."""

import math
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from annotate.metrics import MetricFigure, Source
from annotate.metrics.sources import GOLD
from annotate.stats.audit.slices import Slice
from annotate.stats.estimate import Estimate, Ints

MIN_PER_SLICE = 5
"""With fewer on average, a column may match gold by chance."""
NOTE = "Corrected figures that only repeat people's own are left out."


def is_repeat(corrected: Estimate, people: Estimate) -> bool:
    """As when people have labelled every item, which leaves a judge nothing to add."""
    ends = ((one.value, one.low, one.high) for one in (corrected, people))
    return all(
        a is b if a is None or b is None else math.isclose(a, b, abs_tol=1e-6)
        for a, b in zip(*ends, strict=True)
    )


def without_repeats(
    figures: Sequence[Mapping[Source, MetricFigure]], sources: Sequence[Source]
) -> list[Source]:
    def repeats(source: Source) -> bool:
        pairs = [(found[source].estimate, found[GOLD].estimate) for found in figures]
        has_any = any(own.value is not None for own, _ in pairs)
        return has_any and all(is_repeat(*pair) for pair in pairs)

    return [s for s in sources if not (s.kind == "corrected" and GOLD in sources and repeats(s))]


def slices_are_gold(slices: Collection[Slice], gold: Ints) -> bool:
    """Whether each slice is one gold label, as with a column that gold was imported from."""
    held = [labels for one in slices if len(labels := gold[one.units][gold[one.units] >= 0])]
    distinct = [np.unique(labels) for labels in held]
    return (
        len(held) > 1
        and sum(map(len, held)) >= MIN_PER_SLICE * len(held)
        and all(len(labels) == 1 for labels in distinct)
        and len(np.unique(distinct)) == len(held)
    )
