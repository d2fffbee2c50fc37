"""Read how a study's labels were collected, from its settings and its submissions."""

import numpy as np
from sqlalchemy import Text, cast
from sqlmodel import Session, col, func, select

from annotate.stats.dataset import Corrections, Fieldwork, Timing
from annotate.store.tables.studies import (
    IS_IN_USE,
    IS_MEASURED,
    IS_OF_THE_STUDY,
    IS_STUDY_ITEM,
    Item,
    ItemText,
    PastText,
    Rater,
    Submission,
)
from annotate.studies.access import OpenStudy


def load_fieldwork(session: Session, study: OpenStudy) -> Fieldwork:
    settings = study.settings
    has_rated = select(Submission.id).where(Submission.rater_id == Rater.id).exists()
    excluded = select(func.count()).where(
        Rater.study_id == study.id, Rater.kind == "human", col(Rater.excluded), has_rated
    )
    return Fieldwork(
        recruitment=settings.recruitment,
        pay=settings.pay,
        licence=settings.licence,
        citation=settings.citation,
        timing=_timing(session, study),
        excluded_annotators=session.exec(excluded).one(),
        has_settings=True,
        corrections=_corrections(session, study),
    )


def _corrections(session: Session, study: OpenStudy) -> Corrections:
    by_people = (Rater.id == Submission.rater_id, Rater.kind != "judge")
    answers = select(Submission.id).where(
        Submission.item_id == Item.id, ~col(Submission.skipped), *by_people
    )
    on_other_text = select(PastText.revision).where(
        PastText.item_id == Item.id,
        ItemText.item_id == Item.id,
        cast(PastText.content, Text) != cast(ItemText.content, Text),
    )
    carried = answers.where(
        col(Submission.current),
        col(Submission.text_revision).in_(on_other_text.correlate(Item)),
    )
    flags = select(Item.withdrawn, answers.exists(), on_other_text.exists(), carried.exists())
    query = flags.add_columns(answers.where(col(Submission.outdated)).exists()).where(
        col(Item.study_id) + 0 == study.id,  # A scan is quicker than the study's index.
        (~IS_IN_USE & IS_OF_THE_STUDY) | (IS_MEASURED & (col(Item.text_revision) > 1)),
    )
    rows = session.connection().execute(query).all()
    gone, kept = ([row for row in rows if row[0] == withdrawn] for withdrawn in (True, False))
    edited, standing, set_aside = (sum(row[at] for row in kept) for at in (2, 3, 4))
    return Corrections(len(gone), sum(row[1] for row in gone), edited, standing, set_aside)


def _timing(session: Session, study: OpenStudy) -> Timing | None:
    """The time of going back to change an answer counts towards its item."""
    seconds = session.exec(
        select(func.sum(Submission.seconds))
        .join(Rater, col(Rater.id) == Submission.rater_id)
        .join(Item, col(Item.id) == Submission.item_id)
        .where(Rater.study_id == study.id, Rater.kind == "human", ~col(Rater.excluded))
        .where(IS_STUDY_ITEM, ~col(Submission.skipped))
        .where(col(Submission.seconds).is_not(None))
        .group_by(col(Submission.item_id), col(Submission.rater_id))
    ).all()
    if not seconds:
        return None
    lower, median, upper = np.percentile(np.array(seconds, dtype=float), [25, 50, 75]).tolist()
    return Timing(median, lower, upper, len(seconds))
