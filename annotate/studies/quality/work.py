"""Gather what each person has done, for the figures on their work."""

import json
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sqlalchemy import Integer, Text, cast
from sqlmodel import Session, col, select

from annotate.stats.agreement.annotators import against_the_rest
from annotate.stats.agreement.work_habits import NO_OVERLAP, Conduct, conduct, shares_agreeing
from annotate.stats.core.lookup import among
from annotate.stats.core.means import rate_estimate
from annotate.stats.dataset import RATING_COLUMNS, Dataset
from annotate.stats.estimate import Estimate
from annotate.stats.panels.coding import build_panel, measurable
from annotate.store.sql.frames import fetch_frame
from annotate.store.tables.people import Member
from annotate.store.tables.studies import (
    IS_IN_USE,
    IS_STUDY_ITEM,
    Item,
    ItemText,
    Rater,
    Rating,
    Submission,
)
from annotate.studies.access import OpenStudy
from annotate.studies.labelling.scoring import marks
from annotate.studies.quality.practice import PURPOSES

HASTY_SHARE = 0.2
AGREEMENT_GAP = 0.1
ENOUGH_PEERS = 3
_NAMES = {"key": "item", "name": "rater"}


@dataclass(frozen=True)
class Quality:
    name: str
    excluded: bool
    qualified: bool | None
    items: int
    work: Conduct
    practice: dict[str, Estimate]
    """The share of answers that were right, by purpose."""
    concerns: list[str]
    """Raised only where a figure's whole interval is on the wrong side."""


def study_quality(study: OpenStudy) -> dict[str, Quality]:
    """Everyone who has answered something, imported and excluded people included."""
    with study.read() as session:
        people = session.exec(
            select(Rater, Member.qualified)
            .outerjoin(Member, col(Member.rater_id) == Rater.id)
            .where(Rater.study_id == study.id, Rater.kind == "human")
            .where(select(Submission.id).where(Submission.rater_id == Rater.id).exists())
            .order_by(col(Rater.id))
        ).all()
        answers = _answers(session, study)
        ratings = _ratings(session, study)
        practice = {rater.id: _practice(session, study, rater) for rater, _ in people}
    agreement = shares_agreeing(ratings).rename("agreement")
    answers = answers.join(agreement, on=["rater", "item"]).astype({"agreement": float})
    rows = answers.groupby("rater").indices
    found = []
    for rater, qualified in people:
        own = answers.iloc[rows.get(rater.name, [])]
        work, right = conduct(own), practice[rater.id]
        found.append(Quality(rater.name, rater.excluded, qualified, len(own), work, right, []))
    return {one.name: replace(one, concerns=_concerns(study, one, found)) for one in found}


def agreement_by_question(
    study: OpenStudy, dataset: Dataset, name: str
) -> dict[str, tuple[Estimate, Estimate]]:
    """One person's raw agreement and kappa with the other people, even if they are excluded."""
    with study.read() as session:
        own = _ratings(session, study, Rater.name == name).assign(kind="human")[RATING_COLUMNS]
    others = dataset.ratings[
        (dataset.ratings["kind"] == "human") & (dataset.ratings["rater"] != name)
    ]
    own = own[among(own["item"], dataset.items.index)]
    beside = others.loc[among(others["item"], own["item"]), RATING_COLUMNS]
    theirs = replace(dataset, ratings=pd.concat([beside, own], ignore_index=True))
    results = {}
    for question in measurable(dataset):
        if (own["question"] == question.name).any():
            panel = build_panel(theirs, question)
            votes = panel.votes_by_person[panel.people.index(name)]
            rest = against_the_rest(panel, votes, NO_OVERLAP)
            results[question.name] = rest.accuracy(), rest.kappa()
    return results


def _answers(session: Session, study: OpenStudy) -> pd.DataFrame:
    """Each person's first answer to each item: a later correction takes no reading."""
    real = [col(Item.study_id) == study.id, IS_IN_USE, col(Item.purpose).in_(["study", "check"])]
    query = (
        select(Rater.name, Item.key, Item.cluster, Submission.seconds)
        .where(*real, Submission.item_id == Item.id, Submission.rater_id == Rater.id)
        .where(Rater.kind == "human", ~col(Submission.skipped))
        .order_by(col(Submission.id))
    )
    frame = fetch_frame(session, query).rename(columns=_NAMES)
    frame = frame.drop_duplicates(["rater", "item"])
    timed = select(Submission.item_id).where(
        Submission.study_id == study.id, col(Submission.seconds).is_not(None)
    )
    texts = select(Item.key, cast(ItemText.content, Text)).where(
        *real, ItemText.item_id == Item.id, col(Item.id).in_(timed)
    )
    fields = [shown.field for shown in study.task.show]
    lengths = {
        key: _characters(list(map(json.loads(content).get, fields)))
        for key, content in session.exec(texts.execution_options(yield_per=2000))
    }
    return frame.assign(
        cluster=pd.factorize(frame["cluster"].where(frame["cluster"] != "", frame["item"]))[0],
        characters=frame["item"].map(lengths).astype(float),
    )


def _characters(shown: Any) -> int:
    if isinstance(shown, dict):
        return _characters(shown["content"] if "role" in shown else list(shown.values()))
    return sum(map(_characters, shown)) if isinstance(shown, list) else len(shown or "")


def _ratings(session: Session, study: OpenStudy, *conditions: Any) -> pd.DataFrame:
    compared = [question.name for question in study.task.questions if question.comparable]
    query = (
        select(Item.key, Rating.part, Rating.question, Rater.name)
        .add_columns(col(Rating.value), cast(Rater.excluded, Integer).label("excluded"))
        .where(col(Rating.study_id) == study.id, col(Rating.question).in_(compared), *conditions)
        .where(col(Item.id) == Rating.item_id, IS_STUDY_ITEM)
        .where(col(Rater.id) == Rating.rater_id, col(Rater.kind) == "human")
    )
    return fetch_frame(session, query).rename(columns=_NAMES)


def _practice(session: Session, study: OpenStudy, rater: Rater) -> dict[str, Estimate]:
    results = {}
    for purpose in PURPOSES:
        by_item = [each or [] for each in marks(session, study.id, rater.id, purpose)]
        results[purpose] = rate_estimate(
            [right for item in by_item for right in item],
            np.repeat(np.arange(len(by_item)), [len(item) for item in by_item]),
            empty=f"They have answered no {purpose} item.",
        )
    return results


def _concerns(study: OpenStudy, one: Quality, everyone: list[Quality]) -> list[str]:
    def below(estimate: Estimate, limit: float) -> bool:
        return estimate.high is not None and estimate.high < limit

    others = [
        each.work.agreement.value for each in everyone if each is not one and not each.excluded
    ]
    peers = [value for value in others if value is not None]
    usual = float(np.median(peers)) if len(peers) + 1 >= ENOUGH_PEERS else 0.0
    concerns = {
        "too fast": (one.work.too_fast.low or 0) > HASTY_SHARE,
        "misses checks": below(one.practice["check"], study.settings.pass_mark),
        "low agreement": below(one.work.agreement, usual - AGREEMENT_GAP),
        "drifting": below(one.work.drift, 0),
    }
    return [concern for concern, raised in concerns.items() if raised]
