"""What the pages need to write a task for a file, reword a study's, and preview any as a card."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from annotate.api.importing import Columns, Upload, usual_column
from annotate.api.parts import StudyPart
from annotate.errors import UserError
from annotate.formats.mapping.inference import FormError, HeaderError
from annotate.studies import guidelines
from annotate.studies.guidelines import Wording
from annotate.studies.labelling.views import block_views, slot_views
from annotate.tasks import Content, Task, build_form, check_content
from annotate.tasks.drafts import example_content
from annotate.tasks.options import MAX_TEXT_CHARACTERS

TextPlace = guidelines.Place
LOOKED_AT_ROWS = 20
_USUAL_TEXTS = ("prompt", "response")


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


def is_unrecognised(outcome: object) -> bool:
    """Say whether a file was refused only since no known task fits its columns."""
    return isinstance(outcome, FormError) and not isinstance(outcome, HeaderError)


def needs_a_task(upload: Upload) -> bool:
    """Say whether a file is the researcher's own: it has no labels, and no known task's columns."""
    proposed = upload.proposal(None, Columns())
    if isinstance(read := proposed.outcome, UserError):
        return is_unrecognised(read)
    is_guessed = bool(proposed.doubts) and bool({*_USUAL_TEXTS} & {*proposed.columns.fields})
    return is_guessed and read.ratings.empty and not read.replies


def offered_texts(upload: Upload, of_table: Columns) -> tuple[dict[str, str], list[str]]:
    """List the columns that a task could show, those of prose first, each with a first text.

    Also return those that it starts with. A column that is recognised as the prompt or the response
    goes by that name, since judge prompts and runs look for it.
    """
    rows = upload.first_rows(of_table, LOOKED_AT_ROWS).fillna("")
    names = [str(name) for name in rows.columns]
    usual = {usual_column(field, names): field for field in _USUAL_TEXTS}
    usual.pop(None, None)
    is_prose = {name: rows[name].str.count(r"\S+").mean() >= 3 for name in names}
    ordered = sorted(names, key=lambda name: (name not in usual, not is_prose[name]))
    texts = {usual.get(name, name): next(filter(None, rows[name]), "") for name in ordered}
    guessed = upload.proposal(None, of_table).columns.fields
    likely = {*usual, *(guessed.get(field) for field in _USUAL_TEXTS)}
    return texts, [usual.get(name, name) for name in names if name in likely] or [*texts][:1]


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
