"""Read disagreements, note their causes, and learn from them."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Literal

from annotate.api.gold import QuestionPart, place_of
from annotate.api.parts import StudyPart
from annotate.api.reading import many
from annotate.api.summary import Summary
from annotate.formats.writing.atomic import atomic_file
from annotate.formats.writing.writers import writer_for
from annotate.judge_names import stored_name
from annotate.options import refuse
from annotate.stats.dataset import ADJUDICATION
from annotate.stats.review import ORDERS, SURE, Between, Disagreement, Place
from annotate.studies.exports import file_name
from annotate.studies.exports.contents import Contents
from annotate.studies.gold.correcting import item_gold
from annotate.studies.history import names_by_person, question_title
from annotate.studies.items.browsing import RaterAnswer, answers_to
from annotate.studies.review import listing
from annotate.studies.review.examples import add_example
from annotate.studies.review.listing import UNTAGGED, ReviewFilter
from annotate.studies.review.remarks import CAUSES, Remarks, add_remark, cause_title, list_remarks
from annotate.tasks import Form, Slot
from annotate.wording import counted

__all__ = [
    "CAUSES",
    "Between",
    "Case",
    "Disagreement",
    "Place",
    "Review",
    "ReviewChoices",
    "ReviewFilter",
    "ReviewPages",
]


class Review(StudyPart):
    """List disagreements, tag their causes, and turn them into examples."""

    def review(
        self,
        *,
        question: str | None = None,
        between: Literal["people", "judge"] | None = None,
        judge: str | None = None,
        label: str | Iterable[str] | None = None,
        cause: str | None = None,
        order: str = "worst",
        out: str | Path | BinaryIO | None = None,
        format: str | None = None,
        real_names: bool = False,
    ) -> Summary:
        """List the disagreements, worst first and with their text, and count their tags.

        Args:
            question: Only this question.
            between: Only `people` against people, or a `judge` against gold.
            judge: Only this judge against gold.
            label: Only where one side gave this answer to the `question`. Give two for a pair.
            cause: Only those with this tag, or with `none`.
            order: `worst` first, by `item`, or where a judge is `sure` that gold is wrong.
            out: Also write them to this path or open binary file.
            format: The format of an open file, as an extension. By default, `jsonl`.
            real_names: Name people, instead of giving their pseudonyms.

        Returns:
            The `disagreements`, and the count of each tag under `causes`.

        Example:
            >>> study.review(between="people")
            4 disagreements.
            >>> table = study.review(judge="llm").to_frame()
        """
        if out is None or isinstance(out, str | Path):
            refuse("a path, whose extension says it" if out else "a plain list", format=format)
        study = self.opened
        remarks = list_remarks(study)
        dataset = self.dataset()
        judge = judge and stored_name(judge, dataset.judge_titles)
        wanted = ReviewFilter(question, between, judge, many(label), order)
        found = listing.find_disagreements(dataset, wanted, remarks)
        causes = listing.count_causes(found, remarks)
        sheet = listing.review_sheet(
            Contents(study, real_names),
            listing.with_cause(found, remarks, cause),
        )
        sheet.rows = list(sheet.rows)
        tags = ", ".join(f"{cause_title(name)} {count:,}" for name, count in causes.items())
        text = f"{counted(sheet.count, 'disagreement')}." + (f" Tags: {tags}." if tags else "")
        if isinstance(out, str | Path):
            path = Path(out).expanduser()
            write = writer_for(path.name)
            with atomic_file(path) as file:
                write(sheet, file)
            text += f" Wrote them to {path}."
        elif out is not None:
            writer_for(f"out.{format or 'jsonl'}")(sheet, out)
        self.feedback.warn_of(sheet.warnings)
        rows = [dict(zip(sheet.columns, row, strict=True)) for row in sheet.rows]
        return Summary({"disagreements": rows, "causes": causes}, text, rows, list(sheet.columns))

    def remark(
        self,
        item: str,
        question: str | QuestionPart,
        *,
        cause: str | None = None,
        comment: str | None = None,
    ) -> Summary:
        """Tag the cause of a disagreement, or comment on it.

        Args:
            item: The item's key.
            question: Which of its answers, as `question` or `question.part`.
            cause: `slip`, `guidelines`, `ambiguous`, `broken`, `judge`, `gold`, or a word of your
                own. It replaces the tag, and "" clears it.
            comment: It replaces your earlier one, and "" clears it.

        Returns:
            The `cause` and everyone's `comments`, as they now stand.

        Example:
            >>> study.remark("0", "label", cause="slip")["cause"]
            'slip'
        """
        study = self.opened
        now = add_remark(study, (item, *place_of(study.task, question)), cause, comment)
        comments = list(now.comments.values())
        tag = f"Tagged “{cause_title(now.cause)}”" if now.cause else "No tag"
        text = f"{tag}, with {counted(len(comments), 'comment')}."
        return Summary({"cause": now.cause, "comments": comments}, text)

    def example(self, item: str, question: str | QuestionPart, *, explanation: str = "") -> Summary:
        """Add an item and its gold to the guidelines, as a worked example.

        Args:
            item: The item's key.
            question: Which of its answers, as `question` or `question.part`.
            explanation: Why that is the answer.

        Returns:
            The guidelines' new `version`.
        """
        study = self.opened
        added = add_example(study, item, place_of(study.task, question), explanation)
        text = f"{item} is an example in version {added.version} of the guidelines."
        if added.still_open:
            text += " People are yet to label it, and will now know its answer."
        return Summary({"version": added.version}, text)


@dataclass(frozen=True)
class ReviewChoices:
    """What the list can be narrowed or ordered by. Each mapping gives titles by name."""

    judges: list[str]
    causes: dict[str, str]
    orders: dict[str, str]


@dataclass(frozen=True)
class Case:
    """One disagreement in full."""

    form: Form
    slot: Slot | None
    """None if the item has been edited, and is no longer asked this."""
    has_text: bool
    withdrawn: bool
    purpose: str
    gold: str | None
    gold_text: str
    status: str
    gold_reason: str
    answers: list[RaterAnswer]
    """Those that count: imported gold, then people, then judges."""
    cause: str
    own_comment: str
    other_comments: list[tuple[str, str]]
    """Each with its author's name first."""


class ReviewPages(StudyPart):
    """What the Review page shows. An instance reads the tags and comments once."""

    _remarks: dict[Place, Remarks] | None = None

    @property
    def remarks(self) -> Mapping[Place, Remarks]:
        """The tags and comments that stand."""
        if self._remarks is None:
            self._remarks = list_remarks(self.opened)
        return self._remarks

    def choices(self) -> ReviewChoices:
        """List the judges, tags and orders that this study has."""
        dataset = self.dataset()
        judges = dataset.ratings.loc[dataset.ratings["kind"] == "judge", "rater"].unique().tolist()
        own = {one.cause: cause_title(one.cause) for one in self.remarks.values() if one.cause}
        orders = {name: order.title for name, order in ORDERS.items()}
        if dataset.probabilities.empty:
            del orders[SURE]
        return ReviewChoices(judges, {UNTAGGED: "No tag", **CAUSES, **own}, orders)

    def find(self, wanted: ReviewFilter, also: Iterable[Place]) -> list[Disagreement]:
        """Search for disagreements, and keep the places in `also` although they are settled."""
        return listing.find_disagreements(self.dataset(), wanted, also)

    def tagged(self, found: Sequence[Disagreement], cause: str | None) -> list[Disagreement]:
        """Keep those with this tag, or all if it is None."""
        return listing.with_cause(found, self.remarks, cause)

    def tag_counts(self, found: Sequence[Disagreement]) -> list[tuple[str, int]]:
        """Count each tag by its title, the commonest first, and then those without one."""
        causes = listing.count_causes(found, self.remarks)
        counts = [(cause_title(cause), count) for cause, count in causes.items()]
        return [*counts, ("No tag", len(found) - sum(causes.values()))]

    def rows(
        self, shown: Sequence[Disagreement], found: Sequence[Disagreement]
    ) -> list[dict[str, str | None]]:
        """Sum up each of `shown` in a row. One that is no longer `found` has changed since."""
        task, still, rows = self.opened.task, {one.place for one in found}, []
        for one in shown:
            question, noted = task.by_name[one.question], self.remarks.get(one.place, Remarks())
            gold = "Unresolved" if one.gold is None else question.describe(one.gold)
            gold = one.partly.describe(question) if one.partly else gold
            judges = (question.describe(v) if v else "invalid" for v in one.judges.values())
            rows.append(
                {
                    "Item": one.item,
                    "Question": question_title(one.question, one.part),
                    "Tag": cause_title(noted.cause) or None,
                    "Gold": gold if one.place in still else "Changed since",
                    "People": _tally(map(question.describe, one.people.values())),
                    "Judges": _tally(judges),
                    "Comments": " · ".join(noted.comments.values()) or None,
                }
            )
        return rows

    def title(self, place: Place) -> str:
        """Name a disagreement by its item and question."""
        return f"{place[0]} · {question_title(*place[1:])}"

    def download_name(self) -> str:
        """Name the file that holds the list."""
        return file_name(self.opened, "review", "csv")

    def case(self, place: Place, judge: str | None) -> Case:
        """Load one disagreement. With a `judge`, the other judges' answers are left out."""
        study, at = self.opened, place[1:]
        gold, noted = item_gold(study, place[0]), self.remarks.get(place, Remarks())
        slot, value, outcome = gold.slots.get(at), gold.value(at), gold.outcomes.get(at)
        shown = "unresolved" if value is None or slot is None else slot.question.describe(value)
        if slot and outcome and outcome.partly:
            shown = outcome.partly.describe(slot.question)
        decision = gold.latest.submission if gold.latest and at in gold.latest.decided else None
        answers = [
            one
            for one in answers_to(study, gold.item.id)
            if one.current and at in one.values and not one.excluded and one.rater != ADJUDICATION
            if one.kind != "judge" or judge in (None, one.rater)
        ]
        with study.read() as session:
            names = names_by_person(session, study) if noted.comments else {}
        me = study.actor.person_id
        return Case(
            form=gold.form,
            slot=slot,
            has_text=gold.item.has_text,
            withdrawn=gold.item.withdrawn,
            purpose=gold.item.purpose,
            gold=value,
            gold_text=shown,
            status=outcome.status if outcome and value is not None else "",
            gold_reason=(decision.note or decision.rationale) if decision else "",
            answers=sorted(answers, key=lambda one: ("gold", "human", "judge").index(one.kind)),
            cause=noted.cause,
            own_comment=noted.comments.get(me, ""),
            other_comments=[
                (names.get(who, "(command)"), text)
                for who, text in noted.comments.items()
                if who != me
            ],
        )


def _tally(answers: Iterable[str]) -> str | None:
    counts = Counter(answers).most_common()
    return ", ".join(f"{text} ({n})" if n > 1 else text for text, n in counts) or None
