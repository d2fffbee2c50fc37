"""Watch and close a study's live chat. `Workspace.open_chat` opens it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from annotate.api.parts import StudyPart
from annotate.api.summary import Summary
from annotate.errors import UserError
from annotate.options import command

if TYPE_CHECKING:
    from annotate.suites.chat.setup import Overview


class ChatState(Summary):
    """Its table counts each model's conversations by their state."""

    def __init__(self, overview: Overview) -> None:
        values = {
            "open": overview.is_open,
            "models": [model.label for model in overview.models],
            "each": overview.each,
            "turns": overview.turns,
            "spent": overview.spent,
            "trouble": overview.trouble,
        }
        self.table = overview.table
        rows = [dict(zip(self.table.columns, row, strict=True)) for row in self.table.rows]
        super().__init__(values, str(overview), rows, self.table.columns)


class Chat(StudyPart):
    def chat(self) -> ChatState:
        """How live chat is going."""
        from annotate.suites.chat.setup import overview

        found = overview(self.opened)
        if found is None:
            opening = command("chat STUDY --model MODEL", "workspace.open_chat(study, model)")
            raise UserError(f"{self.name} has no live chat. Open it with {opening}.")
        return ChatState(found)

    def close_chat(self) -> ChatState:
        """No further message is sent. What people have written so far stays."""
        from annotate.suites.chat.setup import close_chat

        close_chat(self.opened)
        return self.chat()
