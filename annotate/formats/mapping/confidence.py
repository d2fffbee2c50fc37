"""How sure a judge was of its label, as a probability for each label of the scale."""

import numpy as np
import pandas as pd

from annotate.errors import UserError
from annotate.formats.mapping.spelling import NO_ANSWER, folded
from annotate.options import option
from annotate.stats.dataset import PROBABILITY_TYPES
from annotate.tasks import Task
from annotate.tasks.options import as_number

CONFIDENCE = "confidence"


def as_share(text: str) -> float | None:
    """`0.8`, `0,8` and `80%` are one number."""
    digits = text.strip().removesuffix("%")
    number = as_number(digits.strip().replace(",", "."))
    return number / 100 if number is not None and digits != text.strip() else number


def read_probabilities(ratings: pd.DataFrame, task: Task) -> pd.DataFrame:
    """The judge's label has its confidence, and the other labels share the rest equally."""
    given = ratings[ratings[CONFIDENCE].notna()]
    if len(given) and not (given["kind"] == "judge").any():
        raise UserError(
            f"a confidence is read only for a judge, and {given['rater'].iloc[0]!r} is none. Say "
            f"so with {option('kind')}, or leave out {option('field', f'{CONFIDENCE}=COLUMN')}."
        )
    given = given[(given["kind"] == "judge") & given["value"].notna()]
    shares = {text: _checked(text, given) for text in given[CONFIDENCE].unique()}
    given = given.assign(sure=given[CONFIDENCE].map(shares).astype(float)).dropna(subset="sure")
    frames = [pd.DataFrame(columns=[*PROBABILITY_TYPES]).astype(PROBABILITY_TYPES)]
    for name, rows in given.groupby("question", sort=False):
        question = task.by_name[str(name)]
        if not question.picks_one_option:
            raise UserError(
                f"{name!r} does not take one label from a scale, so a confidence has no meaning "
                f"for it. Leave out {option('field', f'{CONFIDENCE}=COLUMN')}."
            )
        if len(question.values) < 2:
            continue
        # A score between two points of the scale is no label to be sure of.
        rows = rows[rows["value"].isin(question.values)]
        rest = (1 - rows["sure"]) / (len(question.values) - 1)
        for value in question.values:
            chance = np.where(rows["value"] == value, rows["sure"], rest)
            frames.append(rows.assign(value=value, probability=chance)[[*PROBABILITY_TYPES]])
    found = pd.concat(frames, ignore_index=True).astype(PROBABILITY_TYPES)
    return found[found["probability"] > 0].reset_index(drop=True)


def _checked(text: str, ratings: pd.DataFrame) -> float | None:
    if not text.strip() or folded(text) in NO_ANSWER:
        return None
    share = as_share(text)
    if share is None or not 0 <= share <= 1:
        row = ratings[ratings[CONFIDENCE] == text].iloc[0]
        raise UserError(
            f"{row['place']}: the confidence of {row['rater']!r} is {text[:40]!r}, and must be "
            "from 0 to 1, or a percentage such as 85%. Correct it, or rescale the column."
        )
    return share
