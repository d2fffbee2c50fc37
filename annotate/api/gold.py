"""Correct an item's gold."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from annotate.api.parts import StudyPart
from annotate.api.practice import Expected, answers_of
from annotate.api.reading import many
from annotate.api.summary import Summary
from annotate.wording import counted

if TYPE_CHECKING:
    from annotate.tasks import Task

COLUMNS = ["question", "part", "value", "status"]


class Gold(StudyPart):
    def item_gold(self, item: str) -> Summary:
        """One item's gold, with how each answer was settled."""
        return self._gold_of(item)

    def set_gold(self, item: str, answers: Expected, *, reason: str = "") -> Summary:
        """Decide `answers`, given by `question` or `question.part`, as an adjudicator would."""
        from annotate.studies.gold.correcting import set_gold

        study = self.opened
        changed = set_gold(study, item, answers_of(study.task, answers), reason)
        news = f"Set {counted(len(changed), 'answer')} of {item}."
        return self._gold_of(item, news if changed else f"{item} was decided so already.")

    def send_to_adjudication(
        self, item: str, questions: str | Iterable[str] | None = None, *, reason: str = ""
    ) -> Summary:
        """Leave answers unresolved until an adjudicator settles them: by default, all of them."""
        from annotate.studies.gold.correcting import refer

        study = self.opened
        sent = refer(study, item, [place_of(study.task, text) for text in many(questions)], reason)
        news = f"Sent {counted(len(sent), 'answer')} of {item} to adjudication."
        return self._gold_of(item, news if sent else f"{item} waits for an adjudicator already.")

    def undo_gold(self, item: str, *, reason: str = "") -> Summary:
        """Take back the item's latest decision, by a researcher or an adjudicator."""
        from annotate.studies.gold.correcting import dotted, undo

        undone = ", ".join(map(dotted, undo(self.opened, item, reason)))
        return self._gold_of(item, f"Undid the latest decision on {item}: {undone}.")

    def _gold_of(self, item: str, news: str = "") -> Summary:
        from annotate.studies.gold.correcting import dotted, item_gold

        gold, rows, lines = item_gold(self.opened, item), [], []
        for at, slot in gold.slots.items():
            if at in gold.outcomes and gold.outcomes[at].asked != "no":
                value = gold.value(at)
                status = "unresolved" if value is None else gold.outcomes[at].status
                rows.append(dict(zip(COLUMNS, (*at, value, status), strict=True)))
                shown = "" if value is None else f"{slot.question.describe(value)}, "
                if (partly := gold.outcomes[at].partly) and gold.outcomes[at].asked == "yes":
                    shown = f"{partly.describe(slot.question)}, "
                lines.append(f"{dotted(at)}: {shown}{status}")
        text = "\n".join(filter(None, [news, *lines])) or f"{item} has no gold yet."
        return Summary({"item": item, "gold": rows}, text, rows, COLUMNS)


def place_of(task: Task, text: str) -> tuple[str, str]:
    """`question` or `question.part`, as a question and a part."""
    (place,) = answers_of(task, {text: ""})
    return place
