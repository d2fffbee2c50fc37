"""What type checkers and editors see: the API, with the built-in benchmarks' methods on it."""

from pathlib import Path

from annotate import api
from annotate.api import agreement, audit, load_judge
from annotate.suites.chat.methods import ChatOpening, LiveChat
from annotate.suites.converse.methods import Conversations
from annotate.suites.pairwise.methods import Pairs
from annotate.suites.recovery.methods import Checklists
from annotate.suites.safe_completion.methods import Responses
from annotate.suites.traces.methods import Traces

__all__ = ["Study", "Workspace", "agreement", "audit", "connect", "load_judge"]

class Study(api.Study, Checklists, LiveChat, Pairs, Traces):
    @property
    def workspace(self) -> Workspace: ...

class Workspace(api.Workspace, ChatOpening, Conversations, Responses):
    def study(self, name: str) -> Study: ...

def connect(db: str | Path = "annotate.db") -> Workspace: ...
