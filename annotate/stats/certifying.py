"""Which items a judge may label within a stated error, and which go to people."""

from collections.abc import Collection, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from annotate.stats.audit.blind import FairLabels
from annotate.stats.audit.stress import label_for
from annotate.stats.core.lookup import among
from annotate.stats.dataset import Dataset
from annotate.stats.draw import Draw, sample_so_far
from annotate.stats.error_bound import GRID, AuditPlan, ErrorCurve, kept_until, plan_audit
from annotate.stats.estimate import Flags, Floats, Ints
from annotate.stats.gold import DECIDED, derive_gold
from annotate.stats.sampling.design import drawn
from annotate.wording import counted

FEWEST_LABELS = 20
"""A price needs this many labels, or else the judge's confidence."""
SPARE, SPARE_WITHIN = 0.99, 0.85
"""The parts of the budgets that are used, so that a few items or labels fewer do not void them."""
_AFTER_PART, _AFTER_VALUE = "\x1e", "\x1f"


@dataclass(frozen=True)
class Request:
    judges: Sequence[str]
    """Each answers the items that those before it leave."""
    question: str
    error: float = 0.05
    within: str | None = None
    """A label whose own errors are bounded too."""
    seed: int = 0


@dataclass(frozen=True)
class Audit:
    """All that is fixed before an audit's first label. The lists follow the ranking."""

    items: list[str]
    judges: list[int]
    answers: list[str]
    sample: list[str]
    others: list[str]
    """The study's other items, which are people's in any case."""
    budgets: list[int]
    allowed: list[int]
    expected: int
    """How many items the judges were expected to keep."""
    rule: str
    """The study's rule for gold, against which the bound holds."""


@dataclass(frozen=True)
class Ranking:
    """Every item that a judge may answer, labelled or not, surest first."""

    rows: Ints
    judges: Ints
    unasked: dict[str, list[str]]
    """For the first judge that lacks answers: the items that it has still to be asked about."""


@dataclass(frozen=True)
class Outcome:
    """What an audit shows, on the labels as they are now. The flags are by item."""

    waiting: Flags
    """The items that people are to label next."""
    keeper: Ints
    """The place of the judge whose answer stands, or -1."""
    is_audited: bool = False
    bounds: list[float] = field(default_factory=list)
    """The most that can be wrong: as a share of all labels, and of those that are `within`."""
    void: str = ""
    """Why the audit no longer gives the bound."""
    checked: Ints = field(default_factory=lambda: np.zeros(0, dtype=np.intp))
    """The sampled items among those that the judges keep."""


class Evidence:
    """People's and judges' answers to one question. An item's parts make one answer together."""

    def __init__(
        self,
        dataset: Dataset,
        request: Request,
        wanted: int,
        skipped: Collection[str],
        learned: str,
    ) -> None:
        """`learned` names the judge that is fitted to these labels, if the study has it."""
        self.dataset, self.request, self.learned = dataset, request, learned
        self.items = dataset.items.sort_index()
        self.keys, self.question = self.items.index, dataset.task.by_name[request.question]
        self.rule = f"{wanted} {dataset.gold_method}"
        gold = derive_gold(dataset, [request.question])
        is_enough = (gold["raters"] >= wanted) | gold["status"].isin(DECIDED)
        self.begun = among(self.keys, gold["item"]) | among(self.keys, pd.Index([*skipped]))
        labelled = among(self.keys, gold["item"]) & ~among(self.keys, gold["item"][~is_enough])
        self.answered = labelled | among(self.keys, pd.Index([*skipped]))
        """Nothing more is awaited from annotators, though a tie or a skip leaves no label."""
        self.people = np.where(labelled, self._whole(gold), "")
        self.settled: Flags = self.people != ""
        self.gold = gold[among(gold["item"], self.keys[self.settled])]
        ratings = dataset.ratings
        ratings = ratings[(ratings["kind"] == "judge") & (ratings["question"] == request.question)]
        self.said = [self._said(ratings[ratings["rater"] == name], name) for name in request.judges]
        self.answers = np.array([self._whole(said) for said in self.said])
        counts = [self._by_item(one.groupby("item").size()) for one in (gold, *self.said)]
        self.parts: Ints = np.nan_to_num(np.array(counts), nan=1).max(axis=0).astype(np.intp)

    def _said(self, ratings: pd.DataFrame, judge: str) -> pd.DataFrame:
        chances = self.dataset.probabilities
        own = chances[(chances["rater"] == judge) & (chances["question"] == self.question.name)]
        place = ["item", "part", "value"]
        said = ratings[place].merge(own[[*place, "probability"]], "left", place)
        return said.assign(value=self._labels(said["value"]))

    def _labels(self, values: "pd.Series[str]") -> "pd.Series[str]":
        labels = {value: label_for(self.question, value) for value in values.dropna().unique()}
        return values.map(labels).astype("str").where(values.notna())

    def _whole(self, rows: pd.DataFrame) -> np.ndarray:
        """Each item's answer as one text, which is empty unless every part has a value."""
        rows = rows[~among(rows["item"], rows["item"][rows["value"].isna()])].sort_values("part")
        texts = rows["part"].astype("str") + _AFTER_PART + self._labels(rows["value"])
        texts = (texts + _AFTER_VALUE).set_axis(pd.Index(rows["item"]))
        whole = texts if texts.index.is_unique else texts.astype(object).groupby(level=0).sum()
        return whole.reindex(self.keys).fillna("").to_numpy(dtype=object)

    def _by_item(self, values: pd.Series) -> Floats:
        return values.reindex(self.keys).to_numpy(dtype=float)

    def _count_within(self, answers: np.ndarray) -> Ints:
        mark = f"{_AFTER_PART}{self.request.within}{_AFTER_VALUE}"
        codes, distinct = pd.factorize(answers)
        return np.array([one.count(mark) for one in distinct], dtype=np.intp)[codes]

    def _wrong(self, said: np.ndarray, people: np.ndarray) -> list[Flags]:
        """For each budget. No label, as after a tie, a skip or a withdrawal, is an error too."""
        wrong = said != people
        if self.request.within is None:
            return [wrong]
        concerns = (self._count_within(said) + self._count_within(people) > 0) | (people == "")
        return [wrong, wrong & concerns]

    @cached_property
    def _confidence(self) -> list[Floats]:
        return [self._by_item(said.groupby("item")["probability"].min()) for said in self.said]

    @cached_property
    def ranking(self) -> Ranking:
        """A judge that is not the last keeps what it should get right within half the error."""
        left = np.ones(len(self.keys), dtype=bool)
        rows, judges, unasked = [], [], dict[str, list[str]]()
        for number, name in enumerate(self.request.judges):
            lacking = left & ~among(self.keys, self.said[number]["item"])
            if (lacking & ~self.begun).any() and not unasked:
                unasked[name] = self.keys[lacking if number else lacking & ~self.begun].tolist()
            own = self._ranked(number, np.flatnonzero(left & (self.answers[number] != "")))
            if number < len(self.said) - 1 and len(own):
                own = own[: self._sure_enough(own, number)]
            left[own] = False
            rows.append(own)
            judges.append(np.full(len(own), number))
        return Ranking(np.concatenate(rows), np.concatenate(judges), unasked)

    def _ranked(self, judge: int, rows: Ints) -> Ints:
        """By confidence, then by how often people gave the same answer, and then at random."""
        answer, known = pd.factorize(self.answers[judge][rows])[0], self.answered[rows]
        right = np.bincount(answer, known & (self.answers[judge] == self.people)[rows])
        precision = ((right + 1) / (np.bincount(answer, known) + 2))[answer]
        luck = np.random.default_rng([self.request.seed, len(rows)]).random(len(rows))
        confidence = np.nan_to_num(self._confidence[judge][rows], nan=-1)
        return rows[np.lexsort((luck, -precision, -confidence))]

    def _sure_enough(self, rows: Ints, judge: int) -> int:
        if not (curves := self._curves(rows, np.full(len(rows), judge))):
            return 0
        counts = np.linspace(0, len(rows), GRID + 1)
        errors = curves[0].errors(_places(len(rows))).mean(axis=0)
        return int(counts[errors <= counts * self.request.error / 2].max())

    def _curves(self, rows: Ints, judges: Ints) -> list[ErrorCurve]:
        places, known = _places(len(rows)), self.answered[rows]
        wrong = self._wrong(self.answers[judges, rows], self.people[rows])
        doubt = (1 - np.array(self._confidence)[judges, rows])[~known]
        is_stated = len(doubt) > 0 and not np.isnan(doubt).any()
        curves = [ErrorCurve.fitted(places[known], one[known] * 1.0) for one in wrong]
        if known.sum() < FEWEST_LABELS:
            stated = (
                [ErrorCurve.fitted(places[~known], doubt, 50 / len(doubt))] if is_stated else []
            )
            return stated * len(wrong)
        # Labels that it chose are harder than the rest, but its probabilities are calibrated.
        if is_stated and all(self.request.judges[n] == self.learned for n in np.unique(judges)):
            curves[0] = ErrorCurve.fitted(places[~known], doubt, known.sum() / len(doubt))
        return curves

    @cached_property
    def curves(self) -> list[ErrorCurve]:
        """For each budget. There are none while nothing says how often the judge errs."""
        return self._curves(self.ranking.rows, self.ranking.judges)

    @cached_property
    def _so_far(self) -> tuple[Flags, Floats]:
        return sample_so_far(self.dataset, self.items, self.request.seed)

    @cached_property
    def pool(self) -> Ints:
        """The places in the ranking of the items that people have neither begun nor been given."""
        return np.flatnonzero(~(self.begun | self._so_far[0])[self.ranking.rows])

    def budgets(self, error: float) -> list[int]:
        """How many items may keep a wrong answer: in all, and about the label `within`."""
        labels = [SPARE * self.parts.sum()]
        if self.request.within is not None:
            rows = self.ranking.rows
            said = self.answers[self.ranking.judges, rows]
            counts, known = self._count_within(said), self.settled[rows]
            right = counts[known & (said == self.people[rows])].sum()
            precision = (right + 1) / (counts[known].sum() + 2)
            so_far = self._count_within(self.people).sum()
            labels.append(SPARE_WITHIN * (so_far + precision * counts[~known].sum()))
        return [int(error * count / self.parts.max()) for count in labels]

    def plan(self, error: float, risk: float) -> AuditPlan:
        budgets = self.budgets(error)
        curves = self.curves or [ErrorCurve.fitted(np.zeros(0), np.zeros(0))] * len(budgets)
        places = _places(len(self.ranking.rows))[self.pool]
        return plan_audit(places, [*zip(budgets, curves, strict=True)], risk)

    def errors_in_pool(self) -> float:
        if not (self.curves and len(self.pool)):
            return 0
        places = _places(len(self.ranking.rows))[self.pool]
        return float(self.curves[0].errors(places)[:, -1].mean())

    def least_sure(self, count: int) -> list[str]:
        return [*self.keys[self.ranking.rows[self.pool[::-1][:count]]]]

    def draw_audit(self, plan: AuditPlan, earlier_audits: int) -> tuple[Audit, Draw]:
        """Draw among all items outside the sample, so that the draw serves corrected rates too."""
        before, prior = self._so_far
        rows, judges = self.ranking.rows[self.pool], self.ranking.judges[self.pool]
        random = np.random.default_rng([self.request.seed, earlier_audits, int(before.sum()), 1])
        order = random.permutation(np.flatnonzero(~before))
        in_pool = np.isin(order, rows)
        now = order[: np.flatnonzero(in_pool)[plan.size - 1] + 1 if plan.size else 0]
        audit = Audit(
            self.keys[rows].tolist(),
            judges.tolist(),
            self.answers[judges, rows].tolist(),
            self.keys[order[in_pool][: plan.size]].tolist(),
            self.keys.delete(rows).tolist(),
            self.budgets(self.request.error),
            [*plan.allowed],
            plan.kept,
            self.rule,
        )
        chance = pd.Series(prior + (1 - prior) * len(now) / max(len(order), 1), self.keys)
        positions = pd.Series(random.random(len(now)), self.keys[now])
        earlier = self.keys[before].tolist()
        return audit, Draw(chance, chance - prior, earlier, positions, {}, self.request.seed)

    def after(self, draw: Draw) -> "Evidence":
        """The same labels once a draw is stored, which spares loading a large study again."""
        later, sample = copy(self), pd.Index([*draw.earlier, *draw.positions.index])
        later.items = self.items.assign(
            probability=draw.probability, sampled=among(self.keys, sample)
        )
        return later

    def outcome(self, audit: Audit | None, chosen: Collection[str]) -> Outcome:
        keeper = np.full(len(self.keys), -1)
        if audit is None:
            is_queued = drawn(self.items) | among(self.keys, pd.Index([*chosen]))
            return Outcome(is_queued & ~self.answered, keeper)
        nobody = np.zeros(len(self.keys), dtype=bool)
        if audit.rule != self.rule:
            reason = "The number of labels for an item, or the method for gold, has changed."
            return Outcome(nobody, keeper, void=reason)
        rows = self.keys.get_indexer(pd.Index(audit.items))
        judges, said = np.array(audit.judges, dtype=np.intp), np.array(audit.answers, dtype=object)
        is_here, sampled = rows >= 0, among(pd.Index(audit.items), pd.Index(audit.sample))
        is_same = is_here & (self.answers[judges, rows] == said)
        changed = int((is_here & ~is_same & ~self.begun[rows]).sum())
        is_known = among(self.keys, pd.Index([*audit.items, *audit.others]))
        late = int((~is_known & ~self.begun).sum())
        if changed + late > max(len(audit.sample), FEWEST_LABELS):
            return Outcome(nobody, keeper, void=_uncovered(changed, late))
        if (waiting := among(self.keys, pd.Index(audit.sample)) & ~self.answered).any():
            return Outcome(waiting | (drawn(self.items) & ~self.answered), keeper)
        versions = [np.where(is_here, people[rows], "") for people in self._every_gold()]
        wrong = np.any([self._wrong(said, people) for people in versions], axis=0)
        end = min(map(kept_until, [sampled] * 2, wrong, audit.allowed, audit.budgets))
        is_early = np.arange(len(rows)) < end
        stands = is_early & is_same & ~sampled & ~self.settled[rows]
        keeper[rows[stands]] = judges[stands]
        waiting = (keeper < 0) & ~self.answered
        bounds, void = self._bounds(audit, keeper), ""
        if bounds[0] > self.request.error:
            void = "So many items were withdrawn that the errors allowed are too large a share."
        elif bounds[-1] > self.request.error and not waiting.any():
            void = f"Fewer items have the label {self.request.within!r} than the audit allowed for."
        if void:
            return Outcome(nobody, np.full(len(self.keys), -1), void=void)
        return Outcome(waiting, keeper, True, bounds, checked=rows[is_early & sampled & is_here])

    def _every_gold(self) -> list[np.ndarray]:
        """Gold as it is, and as it was before each judge's answers could sway a correction."""
        labels = FairLabels(self.dataset)
        blind = {
            replace(labels.fair(judge).blind, unscored=frozenset(), withdrawn=frozenset())
            for judge in self.request.judges
        }
        earlier = (labels.dataset(choice) for choice in blind if choice.looks)
        return [self.people, *(self._whole(derive_gold(d, [self.question.name])) for d in earlier)]

    def _bounds(self, audit: Audit, keeper: Ints) -> list[float]:
        kept = np.flatnonzero(keeper >= 0)
        labels = [self.parts.sum()]
        if self.request.within is not None:
            final = (self.people, self.answers[keeper[kept], kept])
            labels.append(sum(self._count_within(answers).sum() for answers in final))
        return [
            float(min(budget, len(kept)) * self.parts.max() / max(count, 1))
            for budget, count in zip(audit.budgets, labels, strict=True)
        ]

    def final_labels(self, keeper: Ints) -> pd.DataFrame:
        """A row for each label and its source. An item that has none yet gets an empty one."""
        tables = [self.gold[["item", "part", "value"]].assign(source="people", judge="")]
        for number, (name, said) in enumerate(zip(self.request.judges, self.said, strict=True)):
            own = said[among(said["item"], self.keys[keeper == number])]
            own = own.rename(columns={"probability": "confidence"})
            tables.append(own.assign(source="judge", judge=name))
        empty = pd.DataFrame({"item": self.keys[(keeper < 0) & ~self.settled]})
        table = pd.concat([*tables, empty.assign(part="", source="", judge="")])
        table = table.assign(question=self.question.name).sort_values("part", kind="stable")
        in_order = np.argsort(
            self.dataset.items.index.get_indexer(pd.Index(table["item"])), kind="stable"
        )
        columns = ["item", "part", "question", "value", "source", "judge", "confidence"]
        return table.iloc[in_order][columns].reset_index(drop=True)

    def fares(self, outcome: Outcome, audit: Audit | None) -> dict[str, pd.DataFrame]:
        """By `value` and by `model`: the labels from each source, and what the audit saw."""
        if not outcome.is_audited:
            return {"value": pd.DataFrame(), "model": pd.DataFrame()}
        final = self.final_labels(outcome.keeper)
        judges = dict(zip(audit.items, audit.judges, strict=True)) if audit else {}
        checked = self.keys[outcome.checked]
        said = pd.concat(
            one[among(one["item"], pd.Index([key for key in checked if judges[key] == number]))]
            for number, one in enumerate(self.said)
        )
        seen = self.gold.merge(said, on=["item", "part"], suffixes=("", "_said"))
        seen = seen.assign(value=self._labels(seen["value"]))
        final = final.assign(value=self._labels(final["value"]))
        final, seen = (
            one.assign(model=one["item"].map(self.items["model"])) for one in (final, seen)
        )
        counts = {
            "by_people": final[final["source"] == "people"],
            "by_judge": final[final["source"] == "judge"],
            "checked": seen,
            "wrong": seen[seen["value"] != seen["value_said"]],
        }
        each_stands_for = len(counts["by_judge"]) / max(len(seen), 1)

        def table(by: str) -> pd.DataFrame:
            sizes = pd.DataFrame({name: rows.groupby(by).size() for name, rows in counts.items()})
            sizes = sizes.assign(expected_wrong=sizes["wrong"] * each_stands_for)
            return sizes.fillna(0).round().astype(int).sort_index()

        return {by: table(by) for by in ("value", "model")}


def _places(count: int) -> Floats:
    return (np.arange(count) + 0.5) / max(count, 1)


def _uncovered(changed: int, late: int) -> str:
    reasons = [f"The judge's answer has changed on {counted(changed, 'item')}."] * bool(changed)
    return " ".join([*reasons, *[f"{counted(late, 'item')} came after the audit."] * bool(late)])
