"""The record of pairwise preference. Its metrics go with the question type, in `metrics`."""

from annotate.registry import Benchmark, Command, TaskKind

PAIRS = TaskKind("pairwise", lambda task: task.pair is not None)

PAIRWISE = Benchmark(
    "pairwise",
    tasks=(PAIRS,),
    columns=("model_a", "model_b"),
    plots="annotate.reports.plots.preference_plots:preference_plots",
    opens_on="strength",
    exports={"sides": "annotate.suites.pairwise.export:SIDES"},
    study_parts=("annotate.suites.pairwise.methods:Pairs",),
    commands=(Command("pairs", "annotate.suites.pairwise.command:pairs"),),
    panels={"items": "annotate.suites.pairwise.panel:offer_pairs"},
)
