"""A benchmark from outside the package, with one of each part.

This module holds only the record, since every command reads it.
"""

from annotate.registry import Benchmark, Command, Page, TaskKind, measured_by

_METRICS = f"{__name__}.letters:Courtesy"

COURTESY = Benchmark(
    "courtesy",
    tasks=(TaskKind("courtesy", measured_by(_METRICS)),),
    metrics=_METRICS,
    breakdowns=(("polite_rate", "tone"),),
    plots=f"{__name__}.letters:plots",
    dialects=(f"{__name__}.letters:read",),
    exports={"letters": f"{__name__}.letters:EXPORT"},
    runs={"letter": f"{__name__}.letters:WriteJob"},
    study_parts=(f"{__name__}.methods:Tones",),
    commands=(Command("tones", f"{__name__}.command:tones", stage="Report"),),
    pages=(Page("Analyse", "Tones", "tones", "mail", place=f"{__name__}.panel:tones_page"),),
)
