"""Load a study as the plain tables that statistics, metrics and exports work on."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sqlalchemy import Text, cast, func
from sqlmodel import Session, col, select

from annotate.formats.endings import wrote_nothing
from annotate.garbage import collection_paused
from annotate.stats.dataset import (
    ADJUDICATION,
    BLOCKED,
    CHOSEN,
    ORIGIN,
    PRACTICE,
    REFERENCE_COLUMNS,
    WAVE,
    WITHDRAWN,
    WORTH,
    Dataset,
    JudgeInfo,
    StressAnswers,
)
from annotate.stats.estimate import Floats
from annotate.stats.sampling.design import chosen_worths, has_origin
from annotate.store.sql.frames import fetch_frame
from annotate.store.tables.studies import (
    IS_MEASURED,
    IS_OF_THE_STUDY,
    Item,
    ItemText,
    Rater,
    Rating,
    Sample,
    Submission,
)
from annotate.studies.access import OpenStudy
from annotate.studies.fieldwork import load_fieldwork
from annotate.studies.hindsight import load_hindsight
from annotate.studies.probabilities import BY_LABEL, load_probabilities
from annotate.studies.sides import load_pair_facts
from annotate.tasks import Content
from annotate.tasks.marks import sentence_counts
from annotate.tasks.questions.checklist import Entry, entries_of


def load_dataset(
    study: OpenStudy, *, questions: Sequence[str] | None = None, pseudonyms: bool = False
) -> Dataset:
    """Without excluded raters, and without what people answered as training or as a check.

    The ratings also have the column `raw`, and the items `sampled`.
    """
    with study.read() as session:
        raters = _raters(session, study)
        names = {r.id: r.pseudonym if pseudonyms and r.pseudonym else r.name for r in raters}
        dataset = _read(session, study, [r for r in raters if not r.excluded], names, questions)

        def everything() -> Dataset:
            if not (dataset.fieldwork.corrections.withdrawn or any(r.excluded for r in raters)):
                return dataset
            return _read(session, study, raters, names, questions, IS_OF_THE_STUDY)

        hindsight = load_hindsight(session, study, raters, names, questions, everything)
    picked = {name for name, shown in hindsight.shown.items() if shown.picked}
    judges = {
        name: replace(info, tuned=True, by_examples=not info.tuned) if name in picked else info
        for name, info in dataset.judges.items()
    }
    return replace(dataset, hindsight=hindsight, judges=judges)


def read_dataset(session: Session, study: OpenStudy) -> Dataset:
    """For gold, within a transaction whose caller has checked the role. It has no hindsight."""
    raters = [rater for rater in _raters(session, study) if not rater.excluded]
    return _read(session, study, raters, {rater.id: rater.name for rater in raters}, None)


def _raters(session: Session, study: OpenStudy) -> Sequence[Rater]:
    return session.exec(select(Rater).filter_by(study_id=study.id).order_by(col(Rater.id))).all()


@collection_paused()
def _read(
    session: Session,
    study: OpenStudy,
    raters: Sequence[Rater],
    names: Mapping[int, str],
    questions: Sequence[str] | None,
    which_items: Any = IS_MEASURED,
) -> Dataset:
    ids, items, references, origin_at = _items(session, study, which_items)
    query = (
        select(Rating.item_id, Rating.rater_id, Rating.part, Rating.question)
        .add_columns(col(Rating.value), col(Rating.raw))
        .where(col(Rating.study_id) == study.id)
        .order_by(*map(col, (Rating.item_id, Rating.rater_id, Rating.question, Rating.part)))
    )
    if questions is not None:
        query = query.where(col(Rating.question).in_(questions))
    rows = fetch_frame(session, query)
    draws = session.exec(select(Sample.design).where(Sample.study_id == study.id)).all()
    in_practice = _practice_answers(session, study) if PRACTICE in items else []
    probabilities = load_probabilities(session, raters, pd.Series(items.index, index=ids))
    if questions is not None:
        probabilities = probabilities[probabilities["question"].isin(questions)]
    item_at = ids.get_indexer(pd.Index(rows["item_id"]))
    rater_ids = pd.Index([rater.id for rater in raters], dtype=np.int64)
    rater_at = rater_ids.get_indexer(pd.Index(rows["rater_id"]))
    kept = (item_at >= 0) & (rater_at >= 0)
    if in_practice:
        kept &= ~pd.MultiIndex.from_frame(rows[["item_id", "rater_id"]]).isin(in_practice)
    adjudication = [rater.id for rater in raters if rater.name == ADJUDICATION]
    waiting = kept & (rows["rater_id"].isin(adjudication) & rows["value"].isna()).to_numpy()
    referred = zip(
        items.index[item_at[waiting]], rows["question"][waiting], rows["part"][waiting], strict=True
    )
    kept &= ~waiting
    ratings = pd.DataFrame(
        {
            "item": items.index.array.take(item_at[kept]),
            "part": rows["part"].array[kept],
            "question": rows["question"].array[kept],
            "rater": _text([names[rater.id] for rater in raters]).take(rater_at[kept]),
            "kind": _text([rater.kind for rater in raters]).take(rater_at[kept]),
            "value": rows["value"].array[kept],
            "raw": rows["raw"].array[kept],
        }
    )
    by_people = np.array([rater.kind != "judge" for rater in raters], dtype=bool)
    labelled = ids[np.unique(item_at[kept][by_people[rater_at[kept]]])]
    is_chosen = has_origin(items, *CHOSEN)
    if draws:
        at_random = labelled.difference(ids[is_chosen])
        to_come = _still_to_come(draws, ids, at_random, ids[is_chosen])
        items["reached"] = items["probability"] - to_come
        if study.settings.hand_picked:
            items["sampled"] &= items["probability"].notna()
    if is_chosen.any():
        labelled_at = _first_labelled(session, study).reindex(labelled).reindex(ids).to_numpy()
        items[WORTH] = chosen_worths(items, origin_at, labelled_at)
    if "ending" in items:
        items[BLOCKED] = ids.isin(_blocked(session, ids[items["ending"].isin(["filtered"])]))
    return Dataset(
        task=study.task,
        items=items,
        ratings=ratings,
        references=references,
        name=study.name,
        provenance=study.provenance,
        version=study.version,
        gold_method=study.settings.gold_method,
        hand_picked=study.settings.hand_picked and not draws,
        judges={rater.name: _judge_info(rater, raters) for rater in raters if rater.details},
        fieldwork=load_fieldwork(session, study),
        probabilities=probabilities,
        referred=frozenset(referred),
        sentences=sentence_counts(study.task, _contents(session, study, questions, which_items)),
        entries=_entries(session, study, which_items),
        pairs=load_pair_facts(session, study, raters),
        stress={
            rater.name: StressAnswers.from_stored(rater.details["stress"])
            for rater in raters
            if "stress" in rater.details
        },
    )


def _first_labelled(session: Session, study: OpenStudy) -> "pd.Series[float]":
    people = select(Rater.id).where(Rater.study_id == study.id, Rater.kind != "judge")
    query = (
        select(Submission.item_id, func.min(Submission.created_at))
        .where(col(Submission.rater_id).in_(people), ~col(Submission.skipped))
        .group_by(col(Submission.item_id))
    )
    return pd.Series(dict(session.exec(query).all()), dtype=float)


def _blocked(session: Session, filtered: "pd.Index[int]") -> list[int]:
    """A reply that the filter only cut is rated like any other."""
    texts = select(ItemText.item_id, ItemText.content)
    return [
        item
        for some in np.array_split(filtered.to_numpy(), len(filtered) // 5000 + 1)
        for item, content in session.exec(texts.where(col(ItemText.item_id).in_(some.tolist())))
        if wrote_nothing(content)
    ]


def _contents(
    session: Session, study: OpenStudy, questions: Sequence[str] | None, which_items: Any
) -> Iterator[tuple[str, Content]]:
    """Sentences are counted from the present text, so that no edit can leave a count behind."""
    marking = {question.name for question in study.task.questions if question.marks_sentences}
    if questions is None or marking & set(questions):
        query = select(Item.key, ItemText.content).where(ItemText.item_id == Item.id)
        for key, content in session.exec(query.where(Item.study_id == study.id, which_items)):
            yield key, dict(content)


def _entries(session: Session, study: OpenStudy, which_items: Any) -> dict[str, tuple[Entry, ...]]:
    question = study.task.by_entry
    if question is None or question.entries is None:
        return {}
    query = select(Item.key, col(ItemText.content)[question.entries])
    own = query.where(ItemText.item_id == Item.id, Item.study_id == study.id, which_items)
    return {key: entries_of(stored) for key, stored in session.exec(own) if stored}


def _practice_answers(session: Session, study: OpenStudy) -> list[tuple[int, int]]:
    """Each item and person whose first answer came after the item was set aside."""
    query = (
        select(Submission.item_id, Submission.rater_id)
        .where(Item.study_id == study.id, Submission.item_id == Item.id)
        .where(col(Item.set_aside_at).is_not(None))
        .where(Rater.id == Submission.rater_id, Rater.kind == "human")
        .group_by(col(Submission.item_id), col(Submission.rater_id), col(Item.set_aside_at))
        .having(func.min(Submission.created_at) > col(Item.set_aside_at))
    )
    return [(item, rater) for item, rater in session.exec(query)]


def _still_to_come(
    draws: Sequence[Mapping[str, Any]],
    ids: "pd.Index[int]",
    labelled: "pd.Index[int]",
    chosen: "pd.Index[int]",
) -> np.ndarray:
    """The part of each item's probability that comes from draws that people have yet to label.

    Weighting by the whole probability would be wrong while a second draw is under way.
    """
    pending = np.zeros(len(ids))
    for design in draws:
        drawn = ids.intersection(design["drawn"]).difference(chosen)
        waiting = 1 - drawn.isin(labelled).mean() if len(drawn) else 0
        for gain, gainers in design["gains"]:
            pending[ids.isin(gainers)] += waiting * gain
    return pending


def _text(values: Any) -> Any:
    return pd.array(values, dtype="str")


def _items(
    session: Session, study: OpenStudy, which: Any
) -> tuple["pd.Index[int]", pd.DataFrame, pd.DataFrame, Floats]:
    """Their ids, their table, their references, and when each got its origin."""
    query = (
        select(Item.id, Item.key, Item.cluster, Item.model)
        .add_columns(col(Item.probability), col(Item.queued))
        .add_columns(cast(Item.meta, Text), cast(Item.reference, Text))
        .add_columns(col(Item.wave), col(Item.purpose), col(Item.withdrawn))
        .add_columns(col(Item.origin), col(Item.origin_at))
        .where(col(Item.study_id) == study.id, which)
        .order_by(col(Item.id))
    )
    rows = [*map(tuple, session.connection().execute(query).all())]
    columns = np.array(rows, dtype=object).reshape(-1, 13).T
    ids, keys, clusters, models, probabilities, queued, meta, intended = columns[:8]
    waves, purposes, withdrawn, origins, origin_at = columns[8:]
    index = pd.Index(keys, dtype="str", name="item")
    items = pd.DataFrame(json.loads(f"[{','.join(meta)}]"), index=index).assign(
        cluster=_text(np.where(clusters == "", keys, clusters)),
        model=_text(models),
        probability=probabilities.astype(float),
        sampled=queued.astype(bool),
    )
    items[ORIGIN] = _text(origins)
    if withdrawn.any():
        items[WITHDRAWN] = withdrawn.astype(bool)
    if len(set(waves)) > 1:
        items[WAVE] = waves.astype(np.intp)
    if (purposes != "study").any():
        items[PRACTICE] = purposes != "study"
    references = [
        (key, part, question, value)
        for key, reference in zip(keys, json.loads(f"[{','.join(intended)}]"), strict=True)
        for question, by_part in reference.items()
        for part, value in by_part.items()
    ]
    return (
        pd.Index(ids.astype(np.int64)),
        items,
        pd.DataFrame(references, columns=REFERENCE_COLUMNS, dtype="str"),
        origin_at.astype(float),
    )


def _judge_info(rater: Rater, raters: Sequence[Rater]) -> JudgeInfo:
    """A prompt counts as tuned if it was made from dev, or if its model had another before it."""

    def version(one: Rater) -> tuple[str, str]:
        return one.details.get("model", ""), one.details.get("instructions", "")

    model, instructions = version(rater)
    earlier = {version(other) for other in raters if other.id < rater.id}
    revised = bool(instructions) and any(m == model and i != instructions for m, i in earlier)
    return JudgeInfo(
        model=rater.details.get("model", ""),
        prompt_hash=rater.details.get("prompt_hash", ""),
        test_looks=rater.details.get("test_looks", 0),
        tuned=revised or bool(rater.details.get("tuned")),
        served=tuple(rater.details.get("served", {}).values()),
        fingerprints=tuple(rater.details.get("fingerprints", ())),
        confidence_only=not (rater.details.get("model") or rater.details.get(BY_LABEL)),
    )
