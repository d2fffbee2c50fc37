"""The record of the clarification benchmark."""

from annotate.registry import Benchmark, TaskKind, measured_by

_METRICS = "annotate.suites.clarification.metrics:Clarification"

DIALOGUES = TaskKind("clarification", measured_by(_METRICS))

CLARIFICATION = Benchmark(
    "clarification",
    tasks=(DIALOGUES,),
    metrics=_METRICS,
    breakdowns=(
        ("premature_answer_rate", "depth"),
        ("premature_answer_rate", "persona"),
        ("premature_answer_rate", "ambiguity"),
    ),
    opens_on="premature_answer_rate-depth",
    columns=("persona", "ambiguity", "tested_turn"),
    dialects=(
        "annotate.suites.clarification.clarify_mt:read",
        "annotate.suites.clarification.in3:read",
        "annotate.suites.clarification.clamber:read",
    ),
    schemas="annotate.suites.clarification.clarify_mt:json_schemas",
    exports={"dialogues": "annotate.suites.clarification.export:EXPORT"},
    runs={
        "personas": "annotate.suites.clarification.playing:PersonaJob",
        "next_move": "annotate.suites.clarification.next_move:NextMoveJob",
    },
)
