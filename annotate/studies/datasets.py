"""Load a study as the plain tables that statistics, metrics and exports work on."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sqlalchemy import Integer, Text, cast, func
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
from annotate.stats.estimate import Floats, Ints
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
    Study,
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


@dataclass(frozen=True)
class _Draw:
    drawn: Ints
    gains: list[tuple[float, Ints]]
    """What it added to some items' probabilities. Items are given by their ids."""


@dataclass(frozen=True)
class _Standing:
    """The bulk of a large study, which a person's answer leaves as it is."""

    ids: "pd.Index[int]"
    items: pd.DataFrame
    references: pd.DataFrame
    origin_at: Floats
    judged: pd.DataFrame
    probabilities: pd.DataFrame
    draws: list[_Draw]
    sentences: dict[tuple[str, str, str], int]
    entries: dict[str, tuple[Entry, ...]]


class Kept:
    """Give one to each load of a study, and a new label makes it read only people's ratings."""

    def __init__(self) -> None:
        self._held: tuple[object, _Standing] | None = None

    def standing(
        self,
        session: Session,
        study: OpenStudy,
        raters: Sequence[Rater],
        questions: Sequence[str] | None,
    ) -> _Standing:
        judges = [rater.id for rater in raters if rater.kind == "judge"]
        changes = session.exec(select(Study.revision).where(Study.id == study.id)).one()
        answers = select(func.count(), func.max(Submission.created_at))
        judged = tuple(session.exec(answers.where(col(Submission.rater_id).in_(judges))).one())
        state = (
            study.db.name,
            study.secret,
            study.task_version,
            changes,
            judges,
            judged,
            questions,
        )
        held = self._held
        if held is None or held[0] != state:
            self._held = held = None  # The old one's memory is free for the new.
            self._held = held = state, _standing(session, study, raters, questions, IS_MEASURED)
        return held[1]


def load_dataset(
    study: OpenStudy,
    *,
    questions: Sequence[str] | None = None,
    pseudonyms: bool = False,
    kept: Kept | None = None,
) -> Dataset:
    """Without excluded raters, and without what people answered as training or as a check.

    The ratings also have the column `raw`, and the items `sampled`.
    """
    with study.read() as session:
        raters = _raters(session, study)
        names = {r.id: r.pseudonym if pseudonyms and r.pseudonym else r.name for r in raters}
        included = [rater for rater in raters if not rater.excluded]
        dataset = _read(session, study, included, names, questions, kept=kept)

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
    order = tuple(rater.name for rater in raters if rater.kind == "judge")
    return replace(dataset, hindsight=hindsight, judges=judges, judge_order=order)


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
    kept: Kept | None = None,
) -> Dataset:
    standing = (
        kept.standing(session, study, raters, questions)
        if kept
        else _standing(session, study, raters, questions, which_items)
    )
    ids, items, draws = standing.ids, standing.items.copy(deep=False), standing.draws
    people = [rater.id for rater in raters if rater.kind != "judge"]
    rows = _ratings(session, study, people, questions)
    if len(standing.judged):
        rows = pd.concat([rows, standing.judged], ignore_index=True)
    in_practice = _practice_answers(session, study) if PRACTICE in items else []
    item_at = ids.get_indexer(pd.Index(rows["item_id"]))
    rater_ids = pd.Index([rater.id for rater in raters], dtype=np.int64)
    rater_at = rater_ids.get_indexer(pd.Index(rows["rater_id"]))
    counts = item_at >= 0
    if in_practice:
        counts &= ~pd.MultiIndex.from_frame(rows[["item_id", "rater_id"]]).isin(in_practice)
    adjudication = [rater.id for rater in raters if rater.name == ADJUDICATION]
    waiting = counts & (rows["rater_id"].isin(adjudication) & rows["value"].isna()).to_numpy()
    referred = zip(
        items.index[item_at[waiting]], rows["question"][waiting], rows["part"][waiting], strict=True
    )
    order = np.flatnonzero(counts & ~waiting)
    order = order[np.argsort((item_at * len(raters) + rater_at)[order], kind="stable")]
    item_at, rater_at = item_at[order], rater_at[order]
    ratings = pd.DataFrame(
        {
            "item": items.index.array.take(item_at),
            "part": _text(rows["part"]).take(order),
            "question": _text(rows["question"]).take(order),
            "rater": _text([names[rater.id] for rater in raters]).take(rater_at),
            "kind": _text([rater.kind for rater in raters]).take(rater_at),
            "value": _text(rows["value"]).take(order),
            "raw": _text(rows["raw"]).take(order),
        }
    )
    by_people = np.array([rater.kind != "judge" for rater in raters], dtype=bool)
    labelled = ids[np.flatnonzero(np.bincount(item_at[by_people[rater_at]]))]
    is_chosen = has_origin(items, *CHOSEN)
    if draws:
        at_random = labelled.difference(ids[is_chosen])
        to_come = _still_to_come(draws, ids, at_random, ids[is_chosen])
        items["reached"] = items["probability"] - to_come
        if study.settings.hand_picked:
            items["sampled"] &= items["probability"].notna()
    if is_chosen.any():
        labelled_at = _first_labelled(session, study).reindex(labelled).reindex(ids).to_numpy()
        items[WORTH] = chosen_worths(items, standing.origin_at, labelled_at)
    if "ending" in items:
        items[BLOCKED] = ids.isin(_blocked(session, ids[items["ending"].isin(["filtered"])]))
    return Dataset(
        task=study.task,
        items=items,
        ratings=ratings,
        references=standing.references,
        name=study.name,
        provenance=study.provenance,
        version=study.version,
        gold_method=study.settings.gold_method,
        hand_picked=study.settings.hand_picked and not draws,
        judges={rater.name: _judge_info(rater, raters) for rater in raters if rater.details},
        fieldwork=load_fieldwork(session, study),
        probabilities=standing.probabilities,
        referred=frozenset(referred),
        sentences=standing.sentences,
        entries=standing.entries,
        pairs=load_pair_facts(session, study, raters),
        stress={
            rater.name: StressAnswers.from_stored(rater.details["stress"])
            for rater in raters
            if "stress" in rater.details
        },
    )


def _standing(
    session: Session,
    study: OpenStudy,
    raters: Sequence[Rater],
    questions: Sequence[str] | None,
    which_items: Any,
) -> _Standing:
    ids, items, references, origin_at = _items(session, study, which_items)
    judges = [rater.id for rater in raters if rater.kind == "judge"]
    probabilities = load_probabilities(session, raters, pd.Series(items.index, index=ids))
    if questions is not None:
        probabilities = probabilities[probabilities["question"].isin(questions)]
    draws = [
        _Draw(
            np.array(design["drawn"], dtype=np.intp),
            [(gain, np.array(gainers, dtype=np.intp)) for gain, gainers in design["gains"]],
        )
        for design in session.exec(select(Sample.design).where(Sample.study_id == study.id))
    ]
    return _Standing(
        ids=ids,
        items=items,
        references=references,
        origin_at=origin_at,
        judged=_ratings(session, study, judges, questions),
        probabilities=probabilities,
        draws=draws,
        sentences=sentence_counts(study.task, _contents(session, study, questions, which_items)),
        entries=_entries(session, study, which_items),
    )


def _ratings(
    session: Session, study: OpenStudy, raters: Sequence[int], questions: Sequence[str] | None
) -> pd.DataFrame:
    """Each rater's ratings of an item are in the order of their questions and parts."""
    query = (
        select(Rating.item_id, Rating.rater_id, Rating.part, Rating.question)
        .add_columns(col(Rating.value), col(Rating.raw))
        .where(col(Rating.study_id) == study.id, col(Rating.rater_id).in_(raters))
    )
    if questions is not None:
        query = query.where(col(Rating.question).in_(questions))
    # SQLite keeps them in this order, and asking for it would double the time.
    if session.connection().dialect.name != "sqlite":
        key = (Rating.item_id, Rating.rater_id, Rating.question, Rating.part)
        query = query.order_by(*map(col, key))
    return fetch_frame(session, query)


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
    draws: Sequence[_Draw],
    ids: "pd.Index[int]",
    labelled: "pd.Index[int]",
    chosen: "pd.Index[int]",
) -> np.ndarray:
    """The part of each item's probability that comes from draws that people have yet to label.

    Weighting by the whole probability would be wrong while a second draw is under way.
    """
    pending = np.zeros(len(ids))
    for draw in draws:
        drawn = ids[np.isin(ids, draw.drawn)].difference(chosen)
        waiting = 1 - drawn.isin(labelled).mean() if len(drawn) else 0
        for gain, gainers in draw.gains if waiting else ():
            pending[np.isin(ids, gainers)] += waiting * gain
    return pending


def _text(values: Any) -> Any:
    return pd.array(values, dtype="str")


def _items(
    session: Session, study: OpenStudy, which: Any
) -> tuple["pd.Index[int]", pd.DataFrame, pd.DataFrame, Floats]:
    """Their ids, their table, their references, and when each got its origin."""
    span = select(func.min(Item.id), func.max(Item.id)).where(Item.study_id == study.id)
    first, last = session.exec(span).one()
    # `+ 0` rules out the study's indexes, through which the rows would be read in random order.
    own = (col(Item.id).between(first or 0, last or 0), col(Item.study_id) + 0 == study.id, which)
    query = (
        select(Item.id, Item.key, Item.cluster, Item.model)
        .add_columns(col(Item.wave), col(Item.purpose), col(Item.origin))
        .add_columns(cast(Item.queued, Integer), cast(Item.withdrawn, Integer))
        .add_columns(cast(Item.meta, Text), cast(Item.reference, Text))
    )
    rows = fetch_frame(session, query.where(*own))
    if not rows["id"].is_monotonic_increasing:
        rows = rows.sort_values("id")
    # Apart, since `fetch_frame` would round them.
    floats = select(Item.probability, Item.origin_at).where(*own).order_by(col(Item.id))
    with session.connection().execute(floats) as result:
        probabilities, origin_at = np.array(result.cursor.fetchall(), float).reshape(-1, 2).T
    index = pd.Index(rows["key"], dtype="str", name="item")
    meta, kinds = _decoded(rows["meta"])
    items = pd.DataFrame(kinds, index=pd.RangeIndex(len(kinds))).take(meta).set_axis(index)
    items = items.assign(
        cluster=_text(rows["cluster"].mask(rows["cluster"] == "", rows["key"])),
        model=_text(rows["model"]),
        probability=probabilities,
        sampled=rows["queued"].to_numpy(dtype=bool),
    )
    items[ORIGIN] = _text(rows["origin"])
    if rows["withdrawn"].any():
        items[WITHDRAWN] = rows["withdrawn"].to_numpy(dtype=bool)
    if rows["wave"].nunique() > 1:
        items[WAVE] = rows["wave"].to_numpy(dtype=np.intp)
    if (is_practice := rows["purpose"] != "study").any():
        items[PRACTICE] = is_practice.to_numpy(dtype=bool)
    intended = rows.loc[rows["reference"] != "{}", ["key", "reference"]]
    reference, kinds = _decoded(intended["reference"])
    references = [
        (key, part, question, value)
        for key, kind in zip(intended["key"].tolist(), reference.tolist(), strict=True)
        for question, by_part in kinds[kind].items()
        for part, value in by_part.items()
    ]
    return (
        pd.Index(rows["id"].to_numpy(), dtype=np.int64),
        items,
        pd.DataFrame(references, columns=REFERENCE_COLUMNS, dtype="str"),
        origin_at,
    )


def _decoded(texts: "pd.Series[str]") -> tuple[Ints, list[Any]]:
    """Each JSON text's place among the different ones, and those, decoded."""
    codes, distinct = pd.factorize(texts)
    return codes, json.loads(f"[{','.join(distinct.tolist())}]")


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
