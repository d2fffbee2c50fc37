"""Where a figure's labels come from: gold, a judge, or a judge corrected by people."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Literal

import numpy as np
import pandas as pd

from annotate.metrics.labels import Labels
from annotate.stats.blocked import blocked_items, refusal
from annotate.stats.core.lookup import among
from annotate.stats.dataset import Dataset
from annotate.stats.estimate import Ints
from annotate.stats.panels.panel import STEPS, Panel

CELL = ["item", "part", "question"]


@dataclass(frozen=True)
class Source:
    kind: Literal["gold", "judge", "corrected"]
    judge: str = ""

    @property
    def name(self) -> str:
        """Its key in JSON. A judge's own name never takes the place of another source's."""
        if self.kind != "judge":
            return "gold" if self.kind == "gold" else f"corrected:{self.judge}"
        reserved = self.judge == "gold" or self.judge.startswith(("corrected:", "judge:"))
        return f"judge:{self.judge}" if reserved else self.judge

    @property
    def title(self) -> str:
        if self.kind == "gold":
            return "Gold"
        return self.name if self.kind == "judge" else f"{self.judge} (corrected)"


GOLD = Source("gold")


def sources_with(judges: Sequence[str]) -> list[Source]:
    pairs = ((Source("judge", judge), Source("corrected", judge)) for judge in judges)
    return [GOLD, *chain.from_iterable(pairs)]


def refusals(dataset: Dataset) -> pd.DataFrame:
    """The answers that a blocked reply counts as."""
    blocked = dataset.items.index[blocked_items(dataset.items)]
    rows = [
        (item, "", question.name, value)
        for question in dataset.task.questions
        if (value := refusal(question))
        for item in blocked
    ]
    return pd.DataFrame(rows, columns=[*CELL, "value"], dtype="str")


def overruled(rows: pd.DataFrame, by: pd.DataFrame) -> pd.DataFrame:
    """`by` has the same questions for each of its items."""
    if by.empty:
        return rows
    replaced = among(rows["item"], by["item"]) & among(rows["question"], by["question"])
    return pd.concat([rows[~replaced], by], ignore_index=True)


def judge_answers(dataset: Dataset, judge: str, panels: Sequence[Panel]) -> Labels:
    return Labels(dataset.items.index, _judge_rows(dataset, judge, panels))


def judge_draws(dataset: Dataset, judge: str, panels: Sequence[Panel]) -> Iterator[Labels]:
    """Draws from its probabilities, if any. Each label comes up exactly as often as they say."""
    sides = [(p, p.with_refusals(p.judges[judge]).chances) for p in panels if judge in p.judges]
    stated = [(panel, chances) for panel, chances in sides if chances is not None]
    if not stated:
        return
    rows = _judge_rows(dataset, judge, panels)
    tables = [rows[~rows["question"].isin([panel.question.name for panel, _ in stated])]]
    random, ranges = np.random.default_rng(0), []
    for panel, chances in stated:
        steps = (np.nan_to_num(chances) * STEPS).round().astype(np.intp)
        unit, label = np.nonzero(steps)
        tables.append(_rows(panel, unit, label))
        # An odd stride visits every step once, in an order of the unit's own.
        stride, offset = random.integers(STEPS, size=(2, panel.size))[:, unit]
        end = steps.cumsum(axis=1)[unit, label]
        ranges.append(np.stack([2 * stride + 1, offset, end - steps[unit, label], end]))
    labels, plain = (
        Labels(dataset.items.index, pd.concat(tables)),
        np.ones(len(tables[0]), dtype=bool),
    )
    stride, offset, start, end = np.hstack(ranges)
    for draw in range(STEPS):
        step = (draw * stride + offset) % STEPS
        yield labels.keeping(np.concatenate([plain, (start <= step) & (step < end)]))


def _rows(panel: Panel, units: Ints, labels: Ints) -> pd.DataFrame:
    columns = {
        "item": panel.items.index[panel.item[units]],
        "part": pd.Index(panel.parts, dtype="str")[panel.part[units]],
        "question": panel.question.name,
        "value": pd.Index(panel.labels, dtype="str")[labels],
    }
    return pd.DataFrame(columns, dtype="str")


def _judge_rows(dataset: Dataset, judge: str, panels: Sequence[Panel]) -> pd.DataFrame:
    """Scores on a scale of its own are read as the audit reads them."""
    ratings = dataset.ratings
    rows = ratings.loc[(ratings["kind"] == "judge") & (ratings["rater"] == judge), [*CELL, "value"]]
    for panel in panels:
        answers = panel.judges.get(judge)
        if answers is None or answers.own_scale is None:
            continue
        units = np.flatnonzero(answers.valid)
        read = _rows(panel, units, answers.label[units])
        rows = pd.concat([rows[rows["question"] != panel.question.name], read])
    return overruled(rows, refusals(dataset))
