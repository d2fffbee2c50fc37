"""Gold labels: an adjudicator's decision, else an imported one, else people's votes."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from annotate.stats.dataset import ADJUDICATION, Dataset, GoldMethod
from annotate.stats.estimate import Ints
from annotate.stats.gold.rule import GoldOutcome, Said, asked_after, decide, is_weighed
from annotate.stats.gold.votes import Partly, VoteCount, joined, method_for, settle, tally
from annotate.tasks import Question, Task

__all__ = ["GOLD_COLUMNS", "STATUSES", "derive_gold", "partly_of", "settle"]

GOLD_COLUMNS = [
    *("item", "part", "question", "value", "status", "votes", "raters", "confidence"),
    *("agreed", "tied"),
]
STATUSES = ("unanimous", "majority", "estimated", "adjudicated", "imported", "single", "unresolved")
"""`estimated` stands in for `majority` under Dawid-Skene, which may overrule a majority.

So it does for a median or a mean."""
DECIDED = ("adjudicated", "imported")
_VOTED = ("unanimous", "majority", "estimated")
_PEOPLE, _IMPORTED, _ADJUDICATED = range(3)


def derive_gold(
    dataset: Dataset, questions: Collection[str] | None = None, *, keep_open: bool = False
) -> pd.DataFrame:
    """A row for each item, part and question that a person answered or that has given gold.

    `value` is missing where `status` is unresolved. `votes` of `raters` people gave that value.
    `confidence` is its share of the votes, or its probability under Dawid-Skene (for a set of
    options, that of the least sure one), and is missing unless two or more people's votes decided.

    A set is settled entry by entry. While some entries tie it has no `value`: `tied` names those,
    `agreed` those that are settled as picked, and the rest are settled as not picked.

    An answer whose condition is tied has no row; with `keep_open` it has an unresolved one.
    """
    ratings = dataset.unjudged[dataset.unjudged["value"].notna()]
    wanted = set(dataset.task.by_name if questions is None else questions)
    needed = _with_conditions(dataset.task, wanted)
    decided: dict[str, _Decided] = {}
    for question in dataset.task.questions:
        if question.name in needed:
            own = ratings[ratings["question"] == question.name]
            condition = decided[question.when.question] if question.when else None
            decided[question.name] = _derive(dataset, question, own, condition)
    tables = [each.table(keep_open) for name, each in decided.items() if name in wanted]
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=GOLD_COLUMNS)


def partly_of(question: Question, agreed: str, tied: str) -> Partly:
    """From those two cells of a row of gold."""
    return Partly(tuple(question.picks(agreed)), tuple(question.picks(tied)))


def weigh_split_votes(dataset: Dataset) -> dict[tuple[str, str, str], str | Partly | None]:
    """What Dawid-Skene makes of each item, question and part on which people differ."""
    ratings = dataset.unjudged[dataset.unjudged["value"].notna()]
    weighed = {}
    for question in dataset.task.questions:
        if is_weighed(question, "dawid_skene"):
            own = ratings[ratings["question"] == question.name]
            places, unit = _units(own)
            people = _people(question, own, unit, len(places), "dawid_skene")
            split = ~people.unanimous
            for (item, part), value in zip(places[split], people.value[split], strict=True):
                weighed[item, question.name, part] = value
    return weighed


def _with_conditions(task: Task, names: set[str]) -> set[str]:
    needed = set(names)
    for question in reversed(task.questions):
        if question.name in needed and question.when:
            needed.add(question.when.question)
    return needed


@dataclass(frozen=True)
class _Decided:
    """One question's gold, also where its condition rules it out."""

    rows: pd.DataFrame
    outcomes: list[GoldOutcome]
    pattern: Ints
    """Each row's place in `outcomes`."""

    def table(self, keep_open: bool) -> pd.DataFrame:
        asked = np.array([outcome.asked for outcome in self.outcomes], dtype=object)[self.pattern]
        is_open = (asked == "open") & keep_open
        opened = self.rows.assign(
            **{name: self.rows[name].mask(is_open) for name in ("value", "agreed", "tied")},
            status=self.rows["status"].mask(is_open, "unresolved"),
        )
        kept: pd.DataFrame = opened[(asked == "yes") | is_open]
        return kept


def _units(ratings: pd.DataFrame) -> tuple[pd.MultiIndex, Ints]:
    """The items and parts that are rated, and each rating's place among them."""
    item, items = pd.factorize(ratings["item"])
    part, parts = pd.factorize(ratings["part"], sort=True)
    width = max(len(parts), 1)
    keys, unit = np.unique(item * width + part, return_inverse=True)
    levels: Any = [items, parts]
    codes: Any = [keys // width, keys % width]
    return pd.MultiIndex(levels, codes, verify_integrity=False), unit


def _people(
    question: Question, ratings: pd.DataFrame, unit: Ints, units: int, method: GoldMethod
) -> VoteCount:
    human = (ratings["kind"] == "human").to_numpy()
    return tally(question, unit[human], ratings.loc[human, ["rater", "value"]], units, method)


def _derive(
    dataset: Dataset, question: Question, ratings: pd.DataFrame, condition: _Decided | None
) -> _Decided:
    places, unit = _units(ratings)
    units, method = len(places), method_for(question, dataset.gold_method)
    people = _people(question, ratings, unit, units, method)
    human = (ratings["kind"] == "human").to_numpy()
    source = np.where(human, _PEOPLE, _IMPORTED + (ratings["rater"] == ADJUDICATION).to_numpy())
    code, distinct = pd.factorize(ratings["value"])
    values = np.array(distinct, dtype=object)[code]
    sent = [(item, part) for item, name, part in dataset.referred if name == question.name]
    referred = places.isin(sent) if sent else np.zeros(units, dtype=bool)
    asked = _asked(dataset.task, question, places, condition)
    weighed = people.value if is_weighed(question, method) else np.full(units, None)
    readers = _readers(dataset, question, places)
    first, pattern = _patterns(unit, code * 3 + source, referred, asked, weighed, readers)

    order = np.argsort(unit, kind="stable")
    starts = np.searchsorted(unit[order], np.arange(units + 1))
    outcomes = []
    for one in first.tolist():
        rows = order[starts[one] : starts[one + 1]]
        given: list[list[str]] = [[], [], []]
        for kind, text in zip(source[rows].tolist(), values[rows].tolist(), strict=True):
            given[kind].append(text)
        adjudicated = next(iter(given[_ADJUDICATED]), None)
        said = Said(given[_PEOPLE], given[_IMPORTED], adjudicated, referred[one], weighed[one])
        outcomes.append(decide(question, said, method, asked[one], readers[one]))

    value = np.array([outcome.value for outcome in outcomes], dtype=object)[pattern]
    status = np.array([STATUSES.index(o.status) for o in outcomes], dtype=np.intp)[pattern]
    by_votes = np.isin(status, [STATUSES.index(name) for name in _VOTED])
    agreed = [joined(o.partly.agreed) if o.partly else None for o in outcomes]
    tied = [joined(o.partly.tied) if o.partly else None for o in outcomes]
    table = {
        "item": places.get_level_values(0).astype("str"),
        "part": places.get_level_values(1).astype("str"),
        "question": question.name,
        "value": pd.array(value, dtype="str"),
        "status": pd.Index(STATUSES).take(status),
        "votes": np.bincount(unit[human & (values == value[unit])], minlength=units),
        "raters": people.raters,
        "confidence": np.where(by_votes, people.confidence, np.nan),
        "agreed": pd.array(agreed, dtype="str").take(pattern),
        "tied": pd.array(tied, dtype="str").take(pattern),
    }
    return _Decided(pd.DataFrame(table), outcomes, pattern)


def _readers(dataset: Dataset, question: Question, places: pd.MultiIndex) -> Ints:
    """For a rewrite: how many people answered the question that asks for it, or else any."""
    if not question.prefill:
        return np.zeros(len(places), dtype=np.intp)
    ratings, when = dataset.ratings, question.when
    asking = ratings["question"] == when.question if when else True
    votes = ratings[(ratings["kind"] == "human") & ratings["value"].notna() & asking]
    counts = votes.groupby(["item", "part", "question"]).size()
    if when and dataset.task.by_name[when.question].per:
        found = counts.droplevel("question").reindex(places)
    else:
        found = counts.groupby("item").max().reindex(places.get_level_values(0))
    return np.asarray(found.fillna(0), dtype=np.intp)


def _asked(
    task: Task, question: Question, places: pd.MultiIndex, condition: _Decided | None
) -> NDArray[np.object_]:
    if question.when is None or condition is None:
        return np.full(len(places), "yes", dtype=object)
    above = pd.MultiIndex.from_frame(condition.rows[["item", "part"]])
    if not task.by_name[question.when.question].per:
        places = pd.MultiIndex.from_arrays([places.get_level_values(0), [""] * len(places)])
    # The last of each is for a condition that nobody answered.
    pattern = np.append(condition.pattern, -1)[above.get_indexer(places)]
    answers = [asked_after(task, question, outcome) for outcome in (*condition.outcomes, None)]
    return np.array(answers, dtype=object).take(pattern)


def _patterns(unit: Ints, answer: Ints, *facts: NDArray[Any]) -> tuple[Ints, Ints]:
    """One unit for each distinct set of answers and facts, and each unit's place among those.

    A sum of random 64-bit numbers names a set of answers, whatever their number and order.
    """
    random = np.random.default_rng(0)

    def marks(codes: Ints) -> NDArray[np.uint64]:
        kinds = int(codes.max(initial=0)) + 2  # The last is for a code of -1.
        return random.integers(2**64, size=kinds, dtype=np.uint64).take(codes)

    names = np.zeros(len(facts[0]), dtype=np.uint64)
    np.add.at(names, unit, marks(answer))
    for fact in facts:
        names += marks(pd.factorize(fact)[0])
    _, first, pattern = np.unique(names, return_index=True, return_inverse=True)
    return first, pattern
