"""The plots of a rubric study."""

from collections.abc import Sequence

from annotate.metrics import Results, Source
from annotate.reports.layout.document import Figure
from annotate.reports.plots.result_plots import MAX_ROWS, breakdown_plots, metric_plots
from annotate.suites.rubric.metrics import SCORE, TAG, RubricResults


def rubric_plots(results: Results, sources: Sequence[Source]) -> list[Figure]:
    """The metrics themselves, and then the score by tag, where the tags fit into one plot."""
    if not isinstance(results, RubricResults) or TAG not in results.dimensions(SCORE.name):
        return []
    if len(results.groups(SCORE.name, TAG)) > MAX_ROWS:
        return []
    return metric_plots(results, sources) + breakdown_plots(results, SCORE.name, TAG, sources)
