"""Each benchmark's own figures, from a dataset: for each model, by gold and by each judge."""

from pkgutil import resolve_name

from annotate.errors import UserError
from annotate.metrics.answers import AnswerShares
from annotate.metrics.estimates import MetricFigure
from annotate.metrics.model import BenchmarkMetrics, Metric, Thresholds
from annotate.metrics.preference import Preference, PreferenceResults
from annotate.metrics.results import Results
from annotate.metrics.sources import GOLD, Source, sources_with
from annotate.registry import benchmarks
from annotate.stats.dataset import Dataset

__all__ = [
    "GOLD",
    "Metric",
    "MetricFigure",
    "Results",
    "Source",
    "Thresholds",
    "measure",
    "sources_with",
]


def measure(dataset: Dataset, thresholds: Thresholds | None = None) -> Results:
    if dataset.items.empty:
        raise UserError("This study has no items yet. Import a file first.")
    for benchmark in _metric_classes():
        if benchmark is AnswerShares and Preference.fits(dataset.task):
            return PreferenceResults(dataset, Preference(dataset, Thresholds()))
        if benchmark.fits(dataset.task):
            results: type[Results] = getattr(benchmark, "results", Results)
            return results(dataset, benchmark(dataset, thresholds or Thresholds()))
    raise UserError(
        f"The task {dataset.task.name!r} has no choice or scale question, so it has no metrics. "
        "Export its answers instead."
    )


def _metric_classes() -> list[type[BenchmarkMetrics]]:
    """The first whose questions the task asks is used, whatever the task is called."""
    return [*(resolve_name(each.metrics) for each in benchmarks() if each.metrics), AnswerShares]
