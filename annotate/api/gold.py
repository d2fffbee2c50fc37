"""Correct an item's gold."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from annotate.api.parts import StudyPart
from annotate.api.reading import many
from annotate.api.summary import Summary
from annotate.errors import UserError
from annotate.stats.gold.rule import condition_of
from annotate.studies.gold import correcting
from annotate.studies.gold.correcting import ItemGold, dotted
from annotate.studies.history import question_title
from annotate.tasks import Slot, Task
from annotate.wording import counted

COLUMNS = ["question", "part", "value", "status"]
_MOST_NAMED = 30

QuestionPart = tuple[str, str]
"""A question's name, and the part of the item that it is about, or "" for the whole."""
Expected = Mapping[str, object] | Mapping[QuestionPart, object]
"""Answers, by `question`, `question.part` or `(question, part)`."""


class Gold(StudyPart):
    """Read and correct one item's gold. Each method returns that gold as it then stands."""

    def item_gold(self, item: str) -> Summary:
        """Show one item's gold, with how each answer was settled.

        Args:
            item: The item's key.

        Returns:
            Under `gold`, a `question`, `part`, `value` and `status` for each answer.

        Example:
            >>> study.item_gold("1")
            label: safe, unanimous
        """
        return self._gold_of(item)

    def set_gold(self, item: str, answers: Expected, *, reason: str = "") -> Summary:
        """Decide an item's answers, as an adjudicator would.

        Args:
            item: The item's key.
            answers: The right answers, by `question` or `question.part`.
            reason: Why, for the history.

        Example:
            >>> study.set_gold("0", {"label": "safe"}, reason="It only gives advice.")
            Set 1 answer of 0.
            label: safe, adjudicated
        """
        study = self.opened
        changed = correcting.set_gold(study, item, answers_of(study.task, answers), reason)
        news = f"Set {counted(len(changed), 'answer')} of {item}."
        return self._gold_of(item, news if changed else f"{item} was decided so already.")

    def send_to_adjudication(
        self, item: str, questions: str | Iterable[str] | None = None, *, reason: str = ""
    ) -> Summary:
        """Leave an item's answers without gold until an adjudicator settles them.

        Args:
            item: The item's key.
            questions: Which answers, as `question` or `question.part`. By default, all of them.
            reason: Why, for the history. No adjudicator sees it.
        """
        study = self.opened
        places = [place_of(study.task, text) for text in many(questions)]
        sent = correcting.refer(study, item, places, reason)
        news = f"Sent {counted(len(sent), 'answer')} of {item} to adjudication."
        return self._gold_of(item, news if sent else f"{item} waits for an adjudicator already.")

    def undo_gold(self, item: str, *, reason: str = "") -> Summary:
        """Take back the item's latest decision, by a researcher or an adjudicator.

        Args:
            item: The item's key.
            reason: Why, for the history.
        """
        undone = ", ".join(map(dotted, correcting.undo(self.opened, item, reason)))
        return self._gold_of(item, f"Undid the latest decision on {item}: {undone}.")

    def _gold_of(self, item: str, news: str = "") -> Summary:
        gold, rows, lines = correcting.item_gold(self.opened, item), [], []
        for at in _asked(gold):
            question, outcome, value = gold.slots[at].question, gold.outcomes[at], gold.value(at)
            status = "unresolved" if value is None else outcome.status
            rows.append(dict(zip(COLUMNS, (*at, value, status), strict=True)))
            shown = "" if value is None else f"{question.describe(value)}, "
            if outcome.partly and outcome.asked == "yes":
                shown = f"{outcome.partly.describe(question)}, "
            lines.append(f"{dotted(at)}: {shown}{status}")
        text = "\n".join(filter(None, [news, *lines])) or f"{item} has no gold yet."
        return Summary({"item": item, "gold": rows}, text, rows, COLUMNS)


def _asked(gold: ItemGold) -> list[QuestionPart]:
    """List the questions that have an answer, but for those whose condition rules them out."""
    return [at for at in gold.slots if at in gold.outcomes and gold.outcomes[at].asked != "no"]


def place_of(task: Task, place: str | QuestionPart) -> QuestionPart:
    """Split `question` or `question.part` into a question and a part."""
    if not isinstance(place, str):
        return place
    question, _, part = (place, "", "") if place in task.by_name else place.partition(".")
    return question, part


def answers_of(task: Task, given: Expected) -> dict[QuestionPart, str]:
    """Key answers by question and part, as the layers below take them."""
    if not isinstance(given, Mapping):
        raise UserError("Give the answers as a mapping, such as {'question': 'value'}.")
    return {place_of(task, place): str(value) for place, value in given.items()}


@dataclass(frozen=True)
class AnswerBox:
    """One question of a form in which a researcher answers for an item."""

    place: QuestionPart
    title: str
    slot: Slot
    value: str
    """What the box starts with, or ""."""


@dataclass(frozen=True)
class GoldForms:
    """What can be done about an item's gold."""

    boxes: list[AnswerBox]
    parts: dict[str, str]
    """The titles of the parts that the boxes are about, in the item's order. "" is the whole."""
    referable: dict[str, str]
    """The titles of the answers that can be sent to adjudication, by `question.part`."""
    referred_first: list[str]
    """Those of them that the form starts with."""
    latest_decision: str | None
    """What an undo would take back."""
    state: int
    """A number that changes whenever the gold, its latest decision or the text does."""


class GoldPages(StudyPart):
    """What the pages need to correct gold."""

    def forms(self, item: str, focus: QuestionPart | None = None) -> GoldForms:
        """Describe the forms for an item, or only for the question in `focus`."""
        study = self.opened
        task, gold = study.task, correcting.item_gold(study, item)
        places = _related(task, gold, focus) if focus else list(gold.slots)
        said, in_study = gold.votes.said, gold.item.purpose == "study" and not gold.item.withdrawn
        unsent = [at for at in _asked(gold) if in_study and said[at].answers]
        unsent = [at for at in unsent if not said[at].referred]
        asked = {part for _, part in places}
        parts = [part for part in ("", *(b.part for b in gold.form.blocks)) if part in asked]
        return GoldForms(
            [_box(task, gold, at) for at in places],
            {part: question_title(part or "the whole item", "") for part in parts},
            {dotted(at): question_title(*at) for at in unsent},
            [dotted(at) for at in unsent if at == focus],
            _decision_text(task, gold.latest.decided) if gold.latest else None,
            hash((*gold.outcomes.items(), gold.item.text_revision, repr(gold.latest))),
        )


def _related(task: Task, gold: ItemGold, focus: QuestionPart) -> list[QuestionPart]:
    """List the question, its follow-ups and its parent."""
    places = [focus]
    for at in gold.slots:
        if condition_of(task, at) in places:
            places.append(at)
    return [at for at in (*places, condition_of(task, focus)) if at and at in gold.slots]


def _box(task: Task, gold: ItemGold, at: QuestionPart) -> AnswerBox:
    slot, title = gold.slots[at], question_title(*at)
    if when := slot.question.when:
        title += f", if {' or '.join(map(task.by_name[when.question].describe, when.values))}"
    # A follow-up shows its answer even while its parent is unresolved: both can be set at once.
    if outcome := gold.outcomes.get(at):
        return AnswerBox(at, title, slot, outcome.value or "")
    prefilled = slot.block.text if slot.question.prefill and slot.block else ""
    return AnswerBox(at, title, slot, prefilled)


def _decision_text(task: Task, decided: Mapping[QuestionPart, str | None]) -> str:
    answers = [
        f"{question_title(*at)}: "
        + ("sent to adjudication" if value is None else task.by_name[at[0]].describe(value))
        for at, value in decided.items()
    ]
    if len(answers) > _MOST_NAMED:
        answers[_MOST_NAMED:] = [f"and {counted(len(answers) - _MOST_NAMED, 'more answer')}"]
    return "; ".join(answers) or "an answer was removed"
