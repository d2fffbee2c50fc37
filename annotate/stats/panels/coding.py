"""From a dataset's tables of text to a panel of numbers."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from annotate.errors import UserError
from annotate.options import option
from annotate.stats.columns import natural_order
from annotate.stats.core.lookup import locate
from annotate.stats.core.scale import nearest
from annotate.stats.dataset import Dataset
from annotate.stats.estimate import Floats, Ints
from annotate.stats.gold import DECIDED, derive_gold
from annotate.stats.gold.votes import picked
from annotate.stats.panels.judge_scales import read_own_scale
from annotate.stats.panels.panel import (
    INVALID,
    MISSING,
    STEPS,
    YES_NO,
    Answers,
    Panel,
    Votes,
    positions,
)
from annotate.stats.sampling.population import Design
from annotate.tasks import Question
from annotate.tasks.options import as_number

MAX_LABELS = 500
MAX_JUDGES = 100
"""An audit compares every two, and each has two columns in every table of metrics."""


def measurable(dataset: Dataset, names: Collection[str] | None = None) -> list[Question]:
    """The task's questions, or those named, that have labels to compare: all but free text."""
    known = [question for question in dataset.task.questions if question.comparable]
    if unknown := set(names or ()) - {question.name for question in known}:
        raise UserError(
            f"There is no question {min(unknown)!r} with labels to compare. "
            f"Use one of: {', '.join(question.name for question in known)}."
        )
    return [question for question in known if not names or question.name in names]


def judges_of(dataset: Dataset) -> list[str]:
    """For an audit or for metrics, which refuse too many."""
    ratings = dataset.ratings
    judges = sorted(ratings["rater"][ratings["kind"] == "judge"].unique())
    check_judge_count(len(judges))
    return judges


def check_judge_count(count: int) -> None:
    if count > MAX_JUDGES:
        raise UserError(
            f"There are {count:,} judges, and an audit or a table of metrics takes "
            f"{MAX_JUDGES} at most. Name fewer of a file's columns with {option('judge')}, or "
            "exclude some of a study's judges."
        )


def judges_by_question(dataset: Dataset) -> dict[str, list[str]]:
    """Each question with labels to compare, and the judges that have answered it."""
    ratings = dataset.ratings
    judged = ratings["kind"] == "judge"
    return {
        question.name: sorted(
            ratings["rater"][judged & (ratings["question"] == question.name)].unique()
        )
        for question in measurable(dataset)
    }


def judged_panel(dataset: Dataset, judge: str | None, question: str | None) -> Panel:
    """The panel of `question`, or else of the first question that `judge`, if any, answered."""
    judges = judges_by_question(dataset)
    questions = measurable(dataset, [question] if question else None)
    if not questions:
        raise UserError("This task asks only for free text, so it has no rates to sample for.")
    for candidate in questions:
        if judge is None or judge in judges[candidate.name]:
            return build_panel(dataset, candidate)
    known = ", ".join(sorted({name for one in questions for name in judges[one.name]}))
    remedy = f"Use one of: {known}." if known else "Run a judge first, or draw at random."
    raise UserError(f"No judge called {judge!r} has answered {question or 'here'}. {remedy}")


def always_asked(question: Question) -> bool:
    """Whether every item must get an answer, so that an item without one is a gap."""
    return question.required and not (question.when or question.only_with)


def question_units(
    items: pd.Index, ratings: pd.DataFrame, question: Question
) -> tuple[Ints, Ints, tuple[str, ...]]:
    """Each unit's item and part, in order, and the parts' names. `ratings` are of this question.

    An item that nobody answered gets as many parts as the others have on average, unless the
    question is one that not every item is asked.
    """
    return _units(len(items), locate(ratings["item"], items), ratings["part"], question)


def _units(
    items: int, item: Ints, part: "pd.Series[str]", question: Question
) -> tuple[Ints, Ints, tuple[str, ...]]:
    parts = sorted(part.unique(), key=natural_order) or [""]
    rated = np.zeros((items, len(parts)), dtype=bool)
    rated[item, locate(part, pd.Index(parts))] = True
    if always_asked(question):
        reached = rated.any(axis=1)
        rated[~reached, : max(round(rated.sum() / max(reached.sum(), 1)), 1)] = True
    return *np.divmod(np.flatnonzero(rated), len(parts)), tuple(parts)


def sorted_design(dataset: Dataset) -> Design:
    return Design(dataset)


def build_panel(
    dataset: Dataset,
    question: Question,
    design: Design | None = None,
    gold: pd.DataFrame | None = None,
) -> Panel:
    """Units, raters and clusters are sorted, so no result depends on the order of the rows.

    Several panels can share one `sorted_design`, and one `derive_gold` with `keep_open`.
    """
    design = design or sorted_design(dataset)
    items = design.items
    ratings = dataset.ratings[dataset.ratings["question"] == question.name]
    if gold is None:
        gold = derive_gold(dataset, [question.name], keep_open=True)
    gold = gold[gold["question"] == question.name]
    rated = design.locate(ratings["item"])
    item, part, parts = _units(len(items), rated, ratings["part"], question)
    cells = item * len(parts) + part

    def units(rows: pd.DataFrame, at: Ints | None = None) -> Ints:
        keys = (design.locate(rows["item"]) if at is None else at) * len(parts)
        keys += locate(rows["part"], pd.Index(parts)) if len(parts) > 1 else 0
        return keys if len(cells) == len(items) * len(parts) else np.searchsorted(cells, keys)

    unit, gold_unit = units(ratings, rated), units(gold)
    labels = _labels(question, ratings["value"])
    scale = pd.Index(labels)
    unresolved, decided = np.zeros((2, len(item)), dtype=bool)
    unresolved[gold_unit] = gold["value"].isna().to_numpy()
    decided[gold_unit] = gold["status"].isin(DECIDED).to_numpy()

    human = ((ratings["kind"] == "human") & ratings["value"].notna()).to_numpy()
    rater, people = pd.factorize(ratings["rater"][human], sort=True)
    label = locate(ratings["value"][human], scale)
    if (label < 0).any():
        stray = ratings["value"][human].iloc[label.argmin()]
        raise UserError(f"{stray!r} is not an answer to {question.name!r}. Add it to the scale.")
    # By label before rater, so that no sum's order depends on what the people are called.
    order = np.lexsort((rater, label, unit[human]))
    panel = Panel(
        question=question,
        labels=labels,
        people=tuple(people),
        votes=Votes(unit[human][order], rater[order], label[order]),
        judges={},
        gold=np.full(len(item), MISSING),
        unresolved=unresolved,
        items=items,
        item=item,
        parts=parts,
        part=part,
        choice=np.zeros_like(item),
        cluster=design.cluster[item],
        weight=design.weight[item],
        design=design,
        gold_score=np.full(len(item), np.nan),
        decided=decided,
    )
    settled = _answers(panel, gold_unit, gold["value"])
    gold_label = np.where(settled.valid, settled.label, MISSING)
    tied_entries = np.full(len(item), MISSING)
    if question.is_set:
        # A set that votes decide option by option may be one that nobody gave.
        agreed, tied = gold["value"].fillna(gold["agreed"]), gold["tied"]
        sets = tuple(dict.fromkeys([*labels, *agreed.dropna().unique(), *tied.dropna().unique()]))
        gold_label[gold_unit] = locate(agreed, pd.Index(sets, dtype="str"))
        tied_entries[gold_unit] = locate(tied, pd.Index(sets, dtype="str"))
        panel = replace(panel, labels=sets)
    panel = replace(panel, gold=gold_label, gold_score=settled.score)
    judged = np.flatnonzero(ratings["kind"] == "judge")
    judge, names = pd.factorize(ratings["rater"], sort=True)
    written = ratings[[column for column in ("value", "raw") if column in ratings]]
    judges = {
        str(name): _judge(panel, unit[judged[own]], written.iloc[judged[own]])
        for name, own in zip(names, positions(judge[judged], len(names)), strict=True)
        if len(own)
    }
    if question.picks_one_option and len(dataset.probabilities):
        stated = dataset.probabilities[dataset.probabilities["question"] == question.name]
        for name, rows in stated.groupby("rater"):
            if name in judges:
                judges[str(name)] = _with_chances(panel, judges[str(name)], units(rows), rows)
    panel = replace(panel, judges=judges)
    return _as_yes_no(panel, dataset, tied_entries) if question.is_set else panel


def _labels(question: Question, values: "pd.Series[str]") -> tuple[str, ...]:
    if len(question.values) > MAX_LABELS and not question.is_set:
        raise UserError(
            f"{question.name!r} has {len(question.values):,} different values, and agreement needs "
            f"{MAX_LABELS} at most. Check that the column holds labels, or round the scores."
        )
    return question.labels(values.dropna().unique())


def _judge(panel: Panel, unit: Ints, written: pd.DataFrame) -> Answers:
    answers = _answers(panel, unit, written["value"])
    if not panel.question.picks_one_option:
        return answers
    texts = written["value"]
    if "raw" in written and texts.hasnans:
        texts = texts.fillna(written["raw"])
    numbers = np.full(panel.size, np.nan)
    numbers[unit] = _numbers(texts)
    if "raw" in written and len(panel.labels) == 2:
        # A probability of exactly 0 or 1 is stored as `no` or `yes`, and is still a score.
        spelled = _numbers(written["raw"])
        ends = np.isin(spelled, (0, 1)) & np.isnan(numbers[unit])
        numbers[unit[ends]] = spelled[ends]
    return read_own_scale(panel, answers, numbers)


def _with_chances(panel: Panel, answers: Answers, unit: Ints, rows: pd.DataFrame) -> Answers:
    width, label = len(panel.labels), locate(rows["value"], pd.Index(panel.labels))
    cells, stated = (unit * width + label)[label >= 0], rows["probability"].to_numpy()[label >= 0]
    chances = np.bincount(cells, stated, panel.size * width).reshape(-1, width)
    total = chances.sum(axis=1, keepdims=True)
    certain = answers.label[:, None] == np.arange(width)
    reached = np.where(total > 0, chances / np.maximum(total, 1e-12), certain).cumsum(axis=1)
    steps = np.diff((reached * STEPS).round(), axis=1, prepend=0)
    is_stated = answers.valid & (total[:, 0] > 0)
    return replace(
        answers,
        chances=np.where(answers.valid[:, None], steps / STEPS, np.nan),
        confidence=np.where(is_stated, np.minimum((chances * certain).sum(axis=1), 1), np.nan),
    )


def _numbers(texts: "pd.Series[str]") -> Floats:
    codes, distinct = pd.factorize(texts)
    return np.array([*(as_number(str(text)) for text in distinct), None], dtype=float)[codes]


def _answers(panel: Panel, unit: Ints, values: "pd.Series[str]") -> Answers:
    codes, distinct = pd.factorize(values)
    exact = pd.Index(panel.labels).get_indexer(distinct)
    numbers = np.append(panel.numbers, np.nan)[exact]
    if panel.ordered and panel.question.numbers:
        numbers = np.array([as_number(text) for text in distinct], dtype=float)
        numbers[(numbers < panel.bounds[0]) | (numbers > panel.bounds[1])] = np.nan
        exact = nearest(numbers, panel.numbers)
    label, score = np.full(panel.size, MISSING), np.full(panel.size, np.nan)
    score[unit] = np.append(numbers, np.nan)[codes]
    label[unit] = np.where(np.isnan(score[unit]), INVALID, np.append(exact, INVALID)[codes])
    return Answers(label, score)


def _entry_counts(sets: Panel, dataset: Dataset, highest: int) -> Ints:
    if sets.question.marks_sentences:
        # A guess would add sentences that nobody marked, and with them agreement.
        name, units = sets.question.name, zip(sets.items.index[sets.item], sets.part, strict=True)
        counts = [dataset.sentences.get((item, name, sets.parts[part]), 0) for item, part in units]
        return np.array(counts, dtype=np.intp)
    known = sets.items.get("entries", pd.Series(np.nan, sets.items.index))
    return np.asarray(known.astype(float).fillna(highest), dtype=np.intp)[sets.item]


def _as_yes_no(sets: Panel, dataset: Dataset, tied_entries: Ints) -> Panel:
    """Split each set-valued answer into a yes or no for each option or checklist entry."""
    options = sets.question.options_in(sets.labels)
    lengths = np.full(sets.size, len(options))
    if sets.question.unit == "entry":
        lengths = _entry_counts(sets, dataset, int(options[-1]) if options else 0)
        options = [str(entry) for entry in range(1, lengths.max(initial=0) + 1)]
    said = picked(sets.labels, options).astype(np.intp)
    source, choice = _spread(lengths)

    def split(label: Ints) -> Ints:
        result = label[source]
        has = result >= 0
        result[has] = said[result[has], choice[has]]
        return result

    def answers(label: Ints) -> Answers:
        return Answers(label, np.where(label >= 0, label + 1, np.nan))

    vote, vote_choice = _spread(lengths[sets.votes.unit])
    unit = (np.cumsum(lengths) - lengths)[sets.votes.unit[vote]] + vote_choice
    order, ties = np.argsort(unit, kind="stable"), split(tied_entries)
    gold = answers(np.where(ties == 1, MISSING, split(sets.gold)))
    label = said[sets.votes.label[vote], vote_choice]
    return replace(
        sets,
        labels=YES_NO,
        votes=Votes(unit[order], sets.votes.rater[vote][order], label[order]),
        judges={name: answers(split(given.label)) for name, given in sets.judges.items()},
        gold=gold.label,
        gold_score=gold.score,
        decided=sets.decided[source],
        unresolved=sets.unresolved[source] & (ties != 0),
        item=sets.item[source],
        part=sets.part[source],
        choice=choice,
        cluster=sets.cluster[source],
        weight=sets.weight[source],
    )


def _spread(lengths: Ints) -> tuple[Ints, Ints]:
    """For lengths [2, 1]: the rows [0, 0, 1] and the places within them [0, 1, 0]."""
    source = np.repeat(np.arange(len(lengths)), lengths)
    return source, np.arange(len(source)) - (np.cumsum(lengths) - lengths)[source]
