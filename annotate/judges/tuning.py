"""Improve a judge honestly: compare its versions on dev, and count each look at test."""

from dataclasses import dataclass

import pandas as pd
from sqlalchemy import distinct, func
from sqlmodel import col, select

from annotate.errors import UserError
from annotate.judge_names import judge_titles
from annotate.judges.spec import JudgeDetails
from annotate.reports.layout.numbers import words
from annotate.reports.layout.tables import Percent, Table
from annotate.stats.audit.blind import FairLabels
from annotate.stats.audit.scores import JudgeScore, answers_of, score_judge
from annotate.stats.audit.two_judges import judge_changes
from annotate.stats.dataset import Dataset
from annotate.stats.panels.coding import build_panel, measurable
from annotate.stats.split import Split, restrict
from annotate.store.tables.studies import Item, Rater, Rating
from annotate.studies.access import OpenStudy
from annotate.studies.events import record
from annotate.studies.probabilities import load_votes


@dataclass(frozen=True)
class JudgeSummary:
    name: str
    model: str
    """Empty for an imported judge."""
    instructions: str
    """Empty where no prompt was ours: an imported judge, or the baseline."""
    items: int
    failed: int
    looks: int


def list_judges(study: OpenStudy) -> list[JudgeSummary]:
    """Oldest first."""
    with study.read() as session:
        raters = session.exec(
            select(Rater).filter_by(study_id=study.id, kind="judge").order_by(col(Rater.id))
        ).all()
        items = (
            select(Rating.rater_id, func.count(distinct(col(Rating.item_id))))
            .where(Rating.study_id == study.id, col(Rating.rater_id).in_([r.id for r in raters]))
            .group_by(col(Rating.rater_id))
        )
        judged = dict(session.exec(items).all())
        failed = dict(session.exec(items.where(col(Rating.value).is_(None))).all())
    stored = [(rater, JudgeDetails.model_validate(rater.details)) for rater in raters]
    return [
        JudgeSummary(
            rater.name,
            details.label or details.model,
            details.instructions,
            judged.get(rater.id, 0),
            failed.get(rater.id, 0),
            details.test_looks,
        )
        for rater, details in stored
    ]


def judge_details(study: OpenStudy) -> dict[str, JudgeDetails]:
    """By name, oldest first."""
    judges = select(Rater.name, Rater.details).filter_by(study_id=study.id, kind="judge")
    with study.read() as session:
        stored = session.exec(judges.order_by(col(Rater.id))).all()
    return {name: JudgeDetails.model_validate(details) for name, details in stored}


def titles_in(study: OpenStudy) -> dict[str, str]:
    """The name that people know each of the study's judges by, by its stored name."""
    names = select(Rater.name).filter_by(study_id=study.id, kind="judge").order_by(col(Rater.id))
    with study.read() as session:
        return judge_titles(session.exec(names))


def judge_votes(study: OpenStudy) -> pd.DataFrame:
    with study.read() as session:
        raters = session.exec(select(Rater).filter_by(study_id=study.id, kind="judge")).all()
        keys = session.exec(select(Item.id, Item.key).filter_by(study_id=study.id)).all()
        return load_votes(session, raters, pd.Series(dict(keys), dtype="str"))


def count_look(rater: Rater, *, by_run: bool) -> None:
    """A run on test is a look, since Agreement then shows it. Its first scoring is the same one."""
    if not rater.details.get("is_look_open"):
        rater.details["test_looks"] = rater.details.get("test_looks", 0) + 1
    if by_run != rater.details.get("is_look_open", False):
        rater.details["is_look_open"] = by_run


def previous_version(judges: list[JudgeSummary], name: str) -> JudgeSummary | None:
    """The same model's latest judge before `name`."""
    position = [judge.name for judge in judges].index(name)
    model = judges[position].model
    return next((j for j in reversed(judges[:position]) if model and j.model == model), None)


def dev_scores(dataset: Dataset, judges: list[str]) -> dict[str, dict[str, JudgeScore]]:
    """By judge, then by question. A judge with nothing to score is left out."""
    return scores_on(dataset, "dev", judges)


def dev_changes(dataset: Dataset, before: str, after: str) -> pd.DataFrame:
    """The answers on dev that `after` fixed or broke, each with a `description`."""
    changes = judge_changes(restrict(dataset, "dev"), before, after).fillna("invalid")
    descriptions = [
        f"{row.question} {row.part}".strip().replace("_", " ")
        + f": {row.before} to {row.after}, gold {row.gold}"
        for row in changes.itertuples()
    ]
    return changes.assign(description=pd.array(descriptions, dtype="str"))


def look_at_test(study: OpenStudy, dataset: Dataset, judge: str) -> dict[str, JudgeScore]:
    """A judge's scores on test, by question. The look is counted, and goes into the audit."""
    scores = scores_on(dataset, "test", [judge]).get(judge)
    if not scores:
        raise UserError(
            f"{judge} has answered no labelled item of the test split. Run it on that split first."
        )
    with study.write() as session:
        named = select(Rater).filter_by(study_id=study.id, name=judge)
        count_look(session.exec(named).one(), by_run=False)
        record(session, study, "judge", f"Looked at the test score of {judge}")
    return scores


def score_table(title: str, scores: dict[str, dict[str, JudgeScore]]) -> Table:
    questions = dict.fromkeys(name for by_question in scores.values() for name in by_question)
    rows = [
        (words(question), judge, s.n, s.invalid, Percent(s.accuracy), s.kappa)
        for question in questions
        for judge, by_question in scores.items()
        if (s := by_question.get(question))
    ]
    columns = ["Question", "Judge", "Compared", "Invalid", "Accuracy", "Kappa"]
    return Table(title, columns, rows, "Against gold, with 95% intervals.")


def scores_on(
    dataset: Dataset, split: Split, judges: list[str]
) -> dict[str, dict[str, JudgeScore]]:
    """Tuning goes by gold as it is now. Only labels made blind to a judge can test it."""
    half = restrict(dataset, split)
    readings = FairLabels(half)
    scores: dict[str, dict[str, JudgeScore]] = {judge: {} for judge in judges}
    for question in measurable(half):
        panel = build_panel(half, question)
        for judge in scores.keys() & panel.judges.keys():
            fair = readings.fair(judge)
            own = readings.panel(panel, fair.blind if split == "test" else fair.after_review)
            score = score_judge(own, answers_of(own, judge))
            if score.n or any(score.invalid_by_gold.values()):
                scores[judge][question.name] = score
    return {judge: found for judge, found in scores.items() if found}
