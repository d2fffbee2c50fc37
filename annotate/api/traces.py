"""How a study's items came about."""

from __future__ import annotations

from typing import TYPE_CHECKING

from annotate.api.parts import StudyPart
from annotate.api.summary import Summary
from annotate.api.text import labelled_text, printable
from annotate.errors import UserError
from annotate.options import command

if TYPE_CHECKING:
    from annotate.studies.items.browsing import StoredItem


class Traces(StudyPart):
    def trace(self, item: str | None = None) -> Summary:
        """Generation's verdicts on each set, or ClarifyAgent's state at each turn, by item."""
        from annotate.studies.items.browsing import get_item, iter_items
        from annotate.suites.traces import stored_trace, trace_of

        items = [get_item(self.opened, item)] if item else iter_items(self.opened)
        traced = [each for each in items if stored_trace(each)]
        if not traced:
            raise UserError(
                f"{item or self.name} has no trace. Only {command('generate', 'generate()')} and "
                f"{command('converse --agent', 'converse(agent=...)')} leave one."
            )
        rows = [
            {"item": each.key, "step": entry.heading, "name": name, "text": text}
            for each in traced
            for entry in trace_of(each)
            for name, text in entry.lines
        ]
        stored = {each.key: stored_trace(each) for each in traced}
        return Summary(stored, "\n".join(map(_text, traced)), rows)


def _text(item: StoredItem) -> str:
    from annotate.suites.traces import trace_of

    lines = [f"== {printable(item.key)} =="]
    for entry in trace_of(item):
        lines += [entry.heading, *(labelled_text(*line) for line in entry.lines)]
    return "\n".join([*lines, ""])
