"""How sure a judge was, as a probability for each label of the scale.

A rating's `confidence` is the text of one number, for the judge's own label, or of a JSON object
with a number for each label.
"""

import json
from collections.abc import Collection, Mapping
from decimal import Decimal
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from annotate.errors import UserError
from annotate.formats.mapping.spelling import NO_ANSWER, folded, parse_label, relabelled
from annotate.formats.records import Columns
from annotate.formats.table import Cells, Table, as_cells
from annotate.options import option
from annotate.stats.dataset import PROBABILITY_TYPES
from annotate.tasks import Question, Task
from annotate.tasks.options import as_number
from annotate.wording import listing

CONFIDENCE = "confidence"
PROBABILITIES = "probabilities"
"""The column in which an export of ratings has a judge's probability for each label."""
_ROUNDING = 0.005
"""How far a probability that was written with two decimals may be from its true value."""


def as_share(text: str) -> float | None:
    """`0.8`, `0,8` and `80%` are one number."""
    digits = text.strip().removesuffix("%")
    number = as_number(digits.strip().replace(",", "."))
    return number / 100 if number is not None and digits != text.strip() else number


def by_label(columns: Columns, raters: Collection[str]) -> dict[str, dict[str, str]]:
    """The fields `confidence.JUDGE.LABEL`, by judge and label. Either may hold a dot itself."""
    found: dict[str, dict[str, str]] = {}
    for field, column in columns.fields.items():
        detail, _, rest = field.partition(".")
        if detail != CONFIDENCE or rest in raters or not column:
            continue
        if judge := max((r for r in raters if rest.startswith(f"{r}.")), key=len, default=""):
            if columns.fields.get(f"{CONFIDENCE}.{judge}") or columns.fields.get(CONFIDENCE):
                raise UserError(
                    f"{judge!r} has a column for its confidence, and also one for a label's "
                    "probability. Give one or the other."
                )
            found.setdefault(judge, {})[rest[len(judge) + 1 :]] = field
    return found


def label_cells(table: Table, sources: Mapping[str, str]) -> Cells:
    """Each row's probabilities as one object. `sources` has the column of each label."""
    rows = zip(*map(table.texts, sources.values()), strict=True)
    filled = ({k: v for k, v in zip(sources, row, strict=True) if v.strip()} for row in rows)
    return as_cells([json.dumps(row) if row else "" for row in filled])


def exported_cells(table: Table) -> Cells | None:
    """What an export of ratings says of its judges' confidence. Gold's is of people's votes."""
    if not (table.is_export and table.has("rater", CONFIDENCE, PROBABILITIES)):
        return None
    whole, own = (table.texts(table.find(name)) for name in (PROBABILITIES, CONFIDENCE))
    return np.where(whole != "", whole, own)


def judges_by_label(ratings: pd.DataFrame) -> list[str]:
    """The judges that have a probability for each label, and not only for their own."""
    return list(ratings["rater"][_is_object(ratings) & (ratings["kind"] == "judge")].unique())


def _is_object(ratings: pd.DataFrame) -> "pd.Series[bool]":
    return ratings[CONFIDENCE].str.lstrip().str.startswith("{", na=False)


def read_probabilities(ratings: pd.DataFrame, task: Task, columns: Columns) -> pd.DataFrame:
    """The labels that are given no probability share the rest equally.

    The judge's own label always has a row, so that a confidence of 0 differs from none.
    """
    given = ratings[ratings[CONFIDENCE].notna()]
    is_named = any(field.partition(".")[0] == CONFIDENCE for field in columns.fields)
    if is_named and len(given) and not (given["kind"] == "judge").any():
        raise UserError(
            f"a confidence is read only for a judge, and {given['rater'].iloc[0]!r} is none. Say "
            f"so with {option('kind')}, or leave out {option('field', f'{CONFIDENCE}=COLUMN')}."
        )
    given = given[(given["kind"] == "judge") & given["value"].notna()]
    given = given[given[CONFIDENCE].isin([t for t in given[CONFIDENCE].unique() if _is_filled(t)])]
    frames = [pd.DataFrame(columns=[*PROBABILITY_TYPES]).astype(PROBABILITY_TYPES)]
    for name, rows in given.groupby("question", sort=False):
        question = task.by_name[str(name)]
        if not question.picks_one_option:
            raise UserError(
                f"{name!r} does not take one label from a scale, so a confidence has no meaning "
                f"for it. Leave out {option('field', f'{CONFIDENCE}=COLUMN')}."
            )
        is_object = _is_object(rows)
        frames += _of_own_label(rows[~is_object], question)
        frames += [_of_each_label(rows[is_object], question, columns)] if is_object.any() else []
    return pd.concat(frames, ignore_index=True).astype(PROBABILITY_TYPES)


def _of_own_label(rows: pd.DataFrame, question: Question) -> list[pd.DataFrame]:
    shares = {}
    for row in rows.drop_duplicates(CONFIDENCE).itertuples():
        text = str(row.confidence)
        shares[text] = _share(text, f"{row.place}: the confidence of {row.rater!r}")
    if len(question.values) < 2:
        return []
    # A score between two points of the scale is no label to be sure of.
    rows = rows[rows["value"].isin(question.values)]
    sure = rows[CONFIDENCE].map(shares).astype(float)
    frames = []
    for value in question.values:
        is_own = rows["value"] == value
        chance = sure.where(is_own, (1 - sure) / (len(question.values) - 1))
        frame = rows.assign(value=value, probability=chance)[[*PROBABILITY_TYPES]]
        frames.append(frame[is_own | (chance > 0)])
    return frames


def _of_each_label(rows: pd.DataFrame, question: Question, columns: Columns) -> pd.DataFrame:
    @cache
    def value_of(label: str) -> str | None:
        (meant,) = relabelled([(label, question.name)], columns.relabel)
        return parse_label(question, meant, judge=True)

    known: dict[str, dict[str, float]] = {}
    found: list[tuple[Any, ...]] = []
    cells = rows[["item", "part", "rater", "value", "place", CONFIDENCE]].to_numpy().tolist()
    for item, part, rater, own, place, text in cells:
        if text not in known:
            stated: dict[str, float] = {}
            for label, share in _shares(text, place, rater).items():
                if (value := value_of(label)) is None:
                    raise UserError(
                        f"{place}: {rater!r} has a probability for {label[:40]!r}, and the labels "
                        f"of {question.name!r} are {listing(question.values)}. Correct the name, "
                        f"or give the whole scale with {option('values')}."
                    )
                stated[value] = stated.get(value, 0.0) + share
            known[text] = _completed(stated, question, f"{place}: the probabilities of {rater!r}")
        if chances := known[text]:
            for value, chance in (chances | {own: chances.get(own, 0.0)}).items():
                found.append((item, part, question.name, rater, value, chance))
    return pd.DataFrame(found, columns=[*PROBABILITY_TYPES]).astype(PROBABILITY_TYPES)


def _shares(text: str, place: str, rater: str) -> dict[str, float]:
    try:
        cells = json.loads(text)
    except (ValueError, RecursionError):
        raise UserError(
            f"{place}: the probabilities of {rater!r} are {text[:40]!r}, which is not a JSON "
            'object such as {"yes": 0.8, "no": 0.2}. Correct it.'
        ) from None
    return {
        label: _share(str(cell), f"{place}: the probability of {label[:40]!r} for {rater!r}")
        for label, cell in cells.items()
        if cell is not None and _is_filled(str(cell))
    }


def _completed(stated: dict[str, float], question: Question, whose: str) -> dict[str, float]:
    """Those above 0. They are not rescaled, which would break ties between rows."""
    if not stated:
        return {}
    # In decimals, so that what 0.7 leaves ties with a written 0.3.
    total = sum(Decimal(repr(share)) for share in stated.values())
    others = [value for value in question.values if value not in stated]
    slack = _ROUNDING * len(stated)
    if float(total - 1) > slack or (not others and float(1 - total) > slack):
        raise UserError(
            f"{whose} add up to {float(total):.4g}, and must add up to 1. Rescale them, or name "
            f"one column for its own label: {option('field', f'{CONFIDENCE}.JUDGE=COLUMN')}."
        )
    whole = stated | {value: float((1 - total) / len(others)) for value in others}
    return {value: min(chance, 1.0) for value, chance in whole.items() if chance > 0}


def _is_filled(text: str) -> bool:
    return bool(text.strip()) and folded(text) not in NO_ANSWER


def _share(text: str, whose: str) -> float:
    share = as_share(text)
    if share is None or not 0 <= share <= 1:
        raise UserError(
            f"{whose} is {text[:40]!r}, and must be from 0 to 1, or a percentage such as 85%. "
            "Correct it, or rescale the column."
        )
    return share
