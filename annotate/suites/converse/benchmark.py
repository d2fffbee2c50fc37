"""The record of Converse."""

from annotate.registry import Benchmark, Command, Page

CONVERSE = Benchmark(
    "converse",
    workspace_parts=("annotate.suites.converse.methods:Conversations",),
    commands=(Command("converse", "annotate.suites.converse.command:converse"),),
    pages=(
        Page(
            "Prepare",
            "Converse",
            "converse",
            "forum",
            place="annotate.suites.converse.panel:converse_page",
            applies=lambda task: task.dialogue is not None,
            under="collect",
            before="playground",
        ),
    ),
)
