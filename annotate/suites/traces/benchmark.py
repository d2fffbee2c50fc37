"""The record of traces, which both safe completion and clarification leave."""

from annotate.registry import Benchmark, Command

TRACES = Benchmark(
    "traces",
    study_parts=("annotate.suites.traces.methods:Traces",),
    commands=(Command("trace", "annotate.suites.traces.command:trace"),),
)
