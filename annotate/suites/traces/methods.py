"""How a study's items came about."""

from annotate.api.parts import StudyPart
from annotate.api.summary import Summary
from annotate.api.text import labelled_text, printable
from annotate.errors import UserError
from annotate.options import command
from annotate.studies.items.browsing import StoredItem, get_item, iter_items
from annotate.suites.clarification.agent_trace import turn_entries
from annotate.suites.common.traces import Entry
from annotate.suites.safe_completion.candidates import StageFinding, verdict_entries


class Traces(StudyPart):
    """Show how a study's items came about."""

    def trace(self, item: str | None = None) -> Summary:
        """Show generation's verdicts on each set, or ClarifyAgent's state at each turn.

        Args:
            item: An item's key. By default, every item that has a trace.

        Returns:
            The stored traces by item key. Its table has a row for each line of each step.
        """
        items = [get_item(self.opened, item)] if item else iter_items(self.opened)
        traced = [each for each in items if _stored(each)]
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
        stored = {each.key: _stored(each) for each in traced}
        return Summary(stored, "\n".join(map(_text, traced)), rows)


def trace_of(item: StoredItem) -> list[Entry]:
    """Put into words whichever trace an item has."""
    verdicts = map(StageFinding.model_validate, item.hidden.get("verdicts", ()))
    return verdict_entries(verdicts) + turn_entries(item)


def _stored(item: StoredItem) -> dict[str, object]:
    return {name: item.hidden[name] for name in ("verdicts", "agent") if name in item.hidden}


def _text(item: StoredItem) -> str:
    lines = [f"== {printable(item.key)} =="]
    for entry in trace_of(item):
        lines += [entry.heading, *(labelled_text(*line) for line in entry.lines)]
    return "\n".join([*lines, ""])
