"""A package for each benchmark, and for what serves several: Converse, live chat, traces, the demo.

The rest of `annotate` reaches them only through their records. Only a package's `methods`,
`command`, `panel` and `routes` import the API, Typer or Streamlit, so a worker loads none of these.
"""

BENCHMARKS = (
    "annotate.suites.safe_completion.benchmark:SAFE_COMPLETION",
    "annotate.suites.clarification.benchmark:CLARIFICATION",
    "annotate.suites.recovery.benchmark:RECOVERY",
    "annotate.suites.pairwise.benchmark:PAIRWISE",
    "annotate.suites.rubric.benchmark:RUBRIC",
    "annotate.suites.agent.benchmark:AGENT",
    "annotate.suites.converse.benchmark:CONVERSE",
    "annotate.suites.chat.benchmark:CHAT",
    "annotate.suites.traces.benchmark:TRACES",
    "annotate.suites.demo.benchmark:DEMO",
)
"""The built-in records, which `annotate.registry` loads."""
