"""Validate LLM safety and clarification benchmarks with people, and audit LLM judges."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from annotate.api import Study, Workspace, agreement, audit, connect, load_judge

__all__ = ["Study", "Workspace", "agreement", "audit", "connect", "load_judge"]


def __getattr__(name: str) -> object:
    # Loaded only when they are used, so that every command starts at once.
    if name in __all__:
        from annotate import api

        return getattr(api, name)
    raise AttributeError(f"module 'annotate' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
