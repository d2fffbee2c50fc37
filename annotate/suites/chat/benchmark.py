"""The record of live chat, which serves both clarification and recovery."""

from annotate.registry import Benchmark

CHAT = Benchmark(
    "chat",
    runs={"chat": "annotate.suites.chat.replying:ReplyJob"},
    routes="annotate.web.routes.chat:ROUTES",
)
