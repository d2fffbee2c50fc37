"""The record of live chat, which serves both clarification and recovery."""

from annotate.registry import Benchmark, Command, Page

CHAT = Benchmark(
    "chat",
    runs={"chat": "annotate.suites.chat.replying:ReplyJob"},
    study_parts=("annotate.suites.chat.methods:LiveChat",),
    workspace_parts=("annotate.suites.chat.methods:ChatOpening",),
    commands=(Command("chat", "annotate.suites.chat.command:chat"),),
    pages=(
        Page(
            "Rate",
            "Chat",
            "chat",
            "chat",
            role="annotator",
            place="annotate.suites.chat.panel:chat_page",
            when="annotate.suites.chat.setup:is_offered",
            under="collect",
            before="adjudicate",
        ),
    ),
    routes="annotate.suites.chat.routes:ROUTES",
)
