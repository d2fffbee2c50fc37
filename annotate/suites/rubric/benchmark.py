"""The record of rubric grading."""

from annotate.registry import Benchmark, TaskKind, measured_by

_METRICS = "annotate.suites.rubric.metrics:Rubric"
EXAMPLE_TAGS = "example_tags"
"""An item's own tags, joined by `|`. They hold for all of its criteria."""

GRADED = TaskKind(
    "rubric", measured_by(_METRICS), respond="annotate.suites.rubric.responding:respond_job"
)

RUBRIC = Benchmark(
    "rubric",
    tasks=(GRADED,),
    metrics=_METRICS,
    columns=(EXAMPLE_TAGS,),
    plots="annotate.suites.rubric.plots:rubric_plots",
    dialects=("annotate.suites.rubric.files:read",),
    runs={"respond-rubric": "annotate.suites.rubric.responding:RubricRespondJob"},
)
