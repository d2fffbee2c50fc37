"""Open, watch and close a study's live chat."""

from typing import Unpack

from annotate.api.models import ModelChoices, ModelOptions, Models
from annotate.api.parts import StudyPart
from annotate.api.summary import Summary
from annotate.errors import UserError
from annotate.options import check_options, command
from annotate.suites.chat.setup import USUAL_EACH, ChatOverview, close_chat, open_chat, overview
from annotate.suites.common.methods import Source, read_source
from annotate.suites.recovery.user import USUAL_TURNS


class ChatState(Summary):
    """The settings of live chat. Its table counts each model's conversations by their state."""

    def __init__(self, overview: ChatOverview) -> None:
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


class LiveChat(StudyPart):
    """Watch and close a study's live chat."""

    def chat(self) -> ChatState:
        """Report how live chat is going: its models, their conversations and the cost."""
        found = overview(self.opened)
        if found is None:
            opening = command("chat STUDY --model MODEL", "workspace.open_chat(study, model)")
            raise UserError(f"{self.name} has no live chat. Open it with {opening}.")
        return ChatState(found)

    def close_chat(self) -> ChatState:
        """Close live chat, so that no further message is sent. What people wrote is kept."""
        close_chat(self.opened)
        return self.chat()


class ChatOpening(Models):
    """Open live chat, which may start a study."""

    def open_chat(
        self,
        study: str,
        model: ModelChoices,
        *,
        source: Source | None = None,
        each: int = USUAL_EACH,
        turns: int = USUAL_TURNS,
        **options: Unpack[ModelOptions],
    ) -> ChatState:
        """Let a study's people chat with models whose names they never see, and rate the result.

        Args:
            study: The study that the conversations join. With a `source`, it may be new.
            model: A saved model's name, any LiteLLM model or `local/NAME`, or several.
            source: A study, a file or a DataFrame with openers or queries. By default, `study`.
            each: How many conversations each person may have.
            turns: The most turns in one conversation.
            **options: The models' address and sampling.
        """
        check_options(options, ModelOptions)
        start = read_source(self.context, study if source is None else source)
        open_chat(self.db, self.actor, study, start, self._tested(model, options), each, turns)
        return LiveChat(self._study(study).context).chat()
