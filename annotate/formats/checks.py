"""A last look at a batch, whatever its form, for signs that it was misread."""

import re
from collections.abc import Iterator

import pandas as pd

from annotate.formats.choices import ChoiceError
from annotate.formats.mapping.raters import EVERYONE, is_models_name
from annotate.formats.reading import ReadOptions
from annotate.formats.records import Batch, Columns
from annotate.options import option
from annotate.tasks import Question
from annotate.wording import listing

_ENOUGH_RATINGS = 4
_MOST_LABELS = 30
"""On a finer scale, two raters may well never give the same value."""


def check_people(labels: pd.DataFrame, models: set[str], request: ReadOptions) -> None:
    """A model among the people would decide the gold."""
    kinds = request.columns.kinds
    if EVERYONE in kinds:
        return
    doubtful = [
        name
        for name in labels["rater"][labels["kind"] == "human"].unique()
        if name not in kinds and name not in request.known.raters
        if is_models_name(name) or (name in models and not name.isdigit())
    ]
    if doubtful:
        raise ChoiceError(
            f"{listing(doubtful, 3)} would count among the people, whose labels decide the gold, "
            f"but {'is named like a model' if len(doubtful) == 1 else 'are named like models'}. "
            f"Say which, with {option('kind', f'{doubtful[0]}=judge')}, or `human` in place of "
            "`judge`.",
            kinds=dict.fromkeys(doubtful, "judge"),
        )


def suspicions(batch: Batch, columns: Columns, own_scale: bool) -> Iterator[str]:
    """`own_scale` says that the scales were made from the file's values."""
    ratings = batch.ratings
    if ratings.empty:
        return
    uses = ratings.groupby(["question", "rater", "kind", "value"], sort=False).size()
    for name, rows in uses.reset_index(name="count").groupby("question", sort=False):
        question = batch.task.by_name[str(name)]
        if question.picks_one_option and rows["value"].nunique() <= _MOST_LABELS:
            yield from _without_a_shared_label(question, rows)
        if own_scale and not columns.values:
            yield from _lists_on_the_scale(question)


def _without_a_shared_label(question: Question, uses: pd.DataFrame) -> Iterator[str]:
    camps: list[set[str]] = []
    for own in {frozenset(values) for _, values in uses.groupby("rater")["value"]}:
        touched = [camp for camp in camps if camp & own]
        camps = [camp for camp in camps if not camp & own] + [set(own).union(*touched)]
    sides = [uses[uses["value"].isin(camp)] for camp in sorted(camps, key=sorted)]
    sides = [side for side in sides if side["count"].sum() >= _ENOUGH_RATINGS]
    # A judge's score between two points of the scale is none of people's labels, and is no fault.
    sides = [side for side in sides if side["value"].isin(question.values).any()]
    if len(sides) > 1:
        first, second = (
            f"{listing(side['rater'].unique(), 3)} used {listing(side['value'].unique(), 4)}"
            for side in sides[:2]
        )
        yield (
            f"Some raters share no label on {question.name!r}, so they can never agree: {first}, "
            f"and {second}. If these are spellings of the same labels, map them with "
            f"{option('relabel', 'OLD=NEW')}. If they answer different questions, read each by "
            f"itself with {option('question')}."
        )


def _lists_on_the_scale(question: Question) -> Iterator[str]:
    alone = {value.casefold() for value in question.values}
    for value in question.values:
        pieces = [piece.strip().casefold() for piece in re.split(r"[,;#+&/]", value)]
        is_joined = len(pieces) > 1 and all(piece in alone for piece in pieces)
        if is_joined or re.fullmatch(
            r"\[.*\]|.*\[.*,.*\].*|\{.*\}|\(.*,.*\)|.+\|.+", value, re.DOTALL
        ):
            yield (
                f"{value[:60]!r} counts as one label of {question.name!r}, though it looks like a "
                f"list. If it is one, separate its labels with `|` and give "
                f"{option('lists', 'sets')} or {option('lists', 'votes')}. For a value inside it, "
                "name a path such as COLUMN.KEY."
            )
            return
