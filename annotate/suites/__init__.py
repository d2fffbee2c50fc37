"""A package for each benchmark, with live chat and the demo."""

BENCHMARKS = (
    "annotate.suites.safe_completion.benchmark:SAFE_COMPLETION",
    "annotate.suites.clarification.benchmark:CLARIFICATION",
    "annotate.suites.recovery.benchmark:RECOVERY",
    "annotate.suites.pairwise.benchmark:PAIRWISE",
    "annotate.suites.chat.benchmark:CHAT",
    "annotate.suites.demo.benchmark:DEMO",
)
"""The built-in records, which `annotate.registry` loads."""
