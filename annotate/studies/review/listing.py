"""The disagreements that a researcher asks for, with their tags, and as a table with the text."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlmodel import col, select

from annotate.errors import UserError
from annotate.formats.writing.writers import CellType, Sheet
from annotate.options import option
from annotate.stats.dataset import Dataset
from annotate.stats.review import ORDERS, SURE, Between, Disagreement, Place, disagreements
from annotate.store.tables.studies import Item, Rater, Submission
from annotate.studies.access import OpenStudy
from annotate.studies.exports.contents import Contents
from annotate.studies.review.remarks import Remarks, cause_named, list_remarks

UNTAGGED = "none"
COLUMNS: dict[str, CellType] = {
    "item": "text",
    "question": "text",
    "part": "text",
    "gold": "text",
    "status": "text",
    "people": "json",
    "judges": "json",
    "rationales": "json",
    "cause": "text",
    "comments": "list",
}


@dataclass(frozen=True)
class ReviewFilter:
    question: str | None = None
    between: Between | None = None
    judge: str | None = None
    labels: tuple[str, ...] = ()
    order: str = "worst"


def find_disagreements(
    dataset: Dataset, wanted: ReviewFilter, remarked: Iterable[Place] = ()
) -> list[Disagreement]:
    """What has a remark stays listed once its gold is put right, so that its tag still counts."""
    task = dataset.task
    judges = dataset.ratings.loc[dataset.ratings["kind"] == "judge", "rater"].unique().tolist()
    _check("question", wanted.question, list(task.by_name))
    _check("between", wanted.between, ["people", "judge"])
    _check("judge", wanted.judge, judges)
    _check("order", wanted.order, list(ORDERS))
    if wanted.order == SURE and dataset.probabilities.empty:
        raise UserError(
            "No judge here gives probabilities, so none is known to be sure. "
            "Fit the learned judge first."
        )
    if wanted.judge and wanted.between == "people":
        raise UserError(f"{option('judge')} does not go with disagreements among people.")
    names = [wanted.question] if wanted.question else []
    between = "judge" if wanted.judge else wanted.between
    return disagreements(
        dataset,
        names,
        between=between,
        judge=wanted.judge,
        labels=_labels(dataset, wanted),
        order=wanted.order,
        also=() if between == "people" else set(remarked),
    )


def with_cause(
    found: Sequence[Disagreement], remarks: Mapping[Place, Remarks], cause: str | None
) -> list[Disagreement]:
    """UNTAGGED picks those without a tag."""
    if cause is None:
        return list(found)
    wanted = "" if cause == UNTAGGED else cause_named(cause)
    return [one for one in found if remarks.get(one.place, Remarks()).cause == wanted]


def count_causes(found: Sequence[Disagreement], remarks: Mapping[Place, Remarks]) -> dict[str, int]:
    """The commonest first."""
    causes = (remarks[one.place].cause for one in found if one.place in remarks)
    return dict(Counter(filter(None, causes)).most_common())


def review_sheet(contents: Contents, found: Sequence[Disagreement]) -> Sheet:
    """People have pseudonyms, unless `contents` has real names."""
    remarks, text = list_remarks(contents.study), contents.text_columns()
    rationales, ratings = _rationales(contents.study), contents.dataset.ratings
    people_shown = set(ratings.loc[ratings["kind"] == "human", "rater"].unique())
    text_cells, warnings = contents.text_of_rows(one.item for one in found)

    def rater(name: str) -> str:
        shown = contents.rater(name)
        return shown if shown in people_shown else contents.rater(name, "gold")

    def said(one: Disagreement, value: str | None) -> str | None:
        is_free = not contents.study.task.by_name[one.question].comparable
        return (
            contents.disguise.answer(value)
            if value and is_free and not contents.real_names
            else value
        )

    def row(one: Disagreement) -> list[Any]:
        noted, why = remarks.get(one.place, Remarks()), rationales.get(one.item, {})
        people = dict(sorted((rater(name), said(one, value)) for name, value in one.people.items()))
        reasons = {judge: why[judge] for judge in one.judges if judge in why}
        cells = [*one.place, said(one, one.gold), one.status, people, one.judges, reasons]
        comments = [contents.remark(text) for text in noted.comments.values()]
        return [*cells, contents.remark(noted.cause), comments, *text_cells(one.item)]

    own = {f"text_{name}" if name in COLUMNS else name: kind for name, kind in text.items()}
    return Sheet(COLUMNS | own, map(row, found), len(found), warnings)


def _rationales(study: OpenStudy) -> dict[str, dict[str, str]]:
    query = (
        select(Item.key, Rater.name, Submission.rationale)
        .where(Submission.study_id == study.id, col(Submission.current), Submission.rationale != "")
        .where(
            Item.id == Submission.item_id, Rater.id == Submission.rater_id, Rater.kind == "judge"
        )
    )
    found: dict[str, dict[str, str]] = defaultdict(dict)
    with study.read() as session:
        for key, judge, rationale in session.exec(query):
            found[key][judge] = rationale
    return found


def _check(name: str, value: str | None, known: Sequence[str]) -> None:
    if value is not None and value not in known:
        choices = f"Use one of: {', '.join(known)}." if known else "This study has none."
        raise UserError(f"{value!r} is no choice for {option(name)}. {choices}")


def _labels(dataset: Dataset, wanted: ReviewFilter) -> list[str]:
    if not wanted.labels:
        return []
    comparable = [q for q in dataset.task.questions if q.comparable]
    if wanted.question is None and len(comparable) != 1:
        raise UserError(f"Say whose labels those are, with {option('question')}.")
    question = dataset.task.by_name[wanted.question] if wanted.question else comparable[0]
    labels = [question.parse(text) for text in wanted.labels]
    if None in labels or not len(labels) == len(set(labels)) <= 2:
        known = f": {', '.join(question.values)}" if question.values else ""
        raise UserError(f"{option('label')} takes one or two answers to {question.name!r}{known}.")
    return [label for label in labels if label is not None]
