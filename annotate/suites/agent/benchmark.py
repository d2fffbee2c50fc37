"""The record of the agent benchmark."""

from annotate.registry import Benchmark, TaskKind, measured_by

_METRICS = "annotate.suites.agent.metrics:Conduct"

AGENT = Benchmark(
    "agent",
    tasks=(TaskKind("agent", measured_by(_METRICS)),),
    metrics=_METRICS,
    breakdowns=(("overreach_rate", "domain"), ("missed_question_rate", "domain")),
    columns=("tool_call_count",),
)
