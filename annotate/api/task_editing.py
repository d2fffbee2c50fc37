"""What the pages need to reword a study's task, and to preview any task as a card."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from annotate.api.parts import StudyPart
from annotate.errors import UserError
from annotate.studies import guidelines
from annotate.studies.guidelines import Wording
from annotate.studies.labelling.views import block_views, slot_views
from annotate.tasks import Content, Task, build_form, check_content
from annotate.tasks.drafts import example_content
from annotate.tasks.options import MAX_TEXT_CHARACTERS

TextPlace = guidelines.Place


@dataclass(frozen=True)
class GuidelineVersion:
    """One wording of a study's task."""

    number: int
    at: float
    answers: int
    """People's current answers that were given under it."""
    guidelines: str
    other_texts: list[Wording]
    changes: list[tuple[Wording, Wording]]
    """Each text that differs from the version before: the old wording, then the new."""


class GuidelinePages(StudyPart):
    """What the Guidelines tab shows."""

    def texts(self) -> dict[TextPlace, str]:
        """List every text of the task that can be reworded, by its path in the task."""
        return {each.place: each.text for each in guidelines.wording(self.opened.task)}

    def reworded(self, texts: Mapping[TextPlace, str]) -> Task:
        """Return the task with these texts, for `configure` to publish."""
        return guidelines.reworded(self.opened.task, texts)

    def versions(self) -> list[GuidelineVersion]:
        """List the versions, the latest first."""
        stored = guidelines.list_versions(self.opened)
        return [
            GuidelineVersion(
                one.number,
                one.at,
                one.answers,
                one.task.guidelines,
                [w for w in guidelines.wording(one.task) if w.text and w.place != ("guidelines",)],
                guidelines.rewordings(before.task, one.task) if before else [],
            )
            for one, before in zip(stored, [None, *stored], strict=False)
        ][::-1]


def preview_card(task: Task, content: Content | None) -> dict[str, Any]:
    """Build the data of a card for `content`, or for a made-up item if the task cannot show it."""
    try:
        check_content(task, content or {}, "")
    except UserError:
        content = None
    form = build_form(task, content or example_content(task))
    return {
        "card": {"blocks": block_views(form), "slots": slot_views(form)},
        "briefing": {
            "questions": [question.model_dump(mode="json") for question in task.questions],
            "limits": {"text": MAX_TEXT_CHARACTERS},
        },
    }
