"""What a notebook, a command and a page can do: `Workspace`, `Study` and their results.

Each module holds one subject. A name here is imported on first use, so that a call loads only the
libraries that it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from annotate.api.analysis import Labels, agreement, audit
    from annotate.api.feedback import Feedback
    from annotate.api.judge_files import load_judge
    from annotate.api.reading import Options
    from annotate.api.results import Result
    from annotate.api.runs import Run
    from annotate.api.summary import Summary
    from annotate.api.workspace import Study, Workspace, connect

_MODULES = {
    "analysis": ("Labels", "agreement", "audit"),
    "feedback": ("Feedback",),
    "judge_files": ("load_judge",),
    "reading": ("Options",),
    "results": ("Result",),
    "runs": ("Run",),
    "summary": ("Summary",),
    "workspace": ("Study", "Workspace", "connect"),
}
__all__ = [
    "Feedback",
    "Labels",
    "Options",
    "Result",
    "Run",
    "Study",
    "Summary",
    "Workspace",
    "agreement",
    "audit",
    "connect",
    "load_judge",
]


def __getattr__(name: str) -> object:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
