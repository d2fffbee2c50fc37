"""A judge's scores on parts of the data. Slices are confounded: leads, and no proof of bias."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from annotate.stats.audit.scores import against_gold
from annotate.stats.core.columns import DESIGN_COLUMNS
from annotate.stats.core.groups import Groups, by_column, by_part
from annotate.stats.core.panel import INVALID, Answers, Panel
from annotate.stats.estimate import Estimate, Ints

MAX_VALUES = 30
"""A column with more values than this is an id or a text, and slices nothing."""
FAMILIES = {
    "openai": r"gpt|davinci|\bo[134]\b",
    "claude": r"claude|sonnet|haiku|opus",
    "google": r"gemini|gemma",
    "mistral": r"m[ia](x|s|nis|gis)tral",
    "deepseek": r"deepseek",
    "qwen": r"qwen|qwq",
    "llama": r"(?<!o)llama",
    "phi": r"\bphi",
    "grok": r"grok",
    "olmo": r"olmo",
    "smollm": r"smollm",
}


@dataclass(frozen=True)
class Slice:
    accuracy: Estimate
    kappa: Estimate
    invalid: int
    units: Ints = field(repr=False)


def slicings(panel: Panel, by: Groups, by_name: str) -> dict[str, Groups]:
    """Every way to split the panel's units that gives two or more groups."""
    found = {by_name: by}
    for column in panel.items.columns:
        if column not in (*DESIGN_COLUMNS, by_name):
            found[column] = by_column(panel, column, MAX_VALUES, bins=True)
    found["turn" if (panel.question.per or "").endswith("_turn") else "part"] = by_part(panel)
    return {name: groups for name, groups in found.items() if len(groups) > 1}


def own_family(panel: Panel, judge_model: str) -> dict[str, Groups]:
    """Responses by the judge's own family of models, and the rest, where there are both."""
    codes, models = pd.factorize(panel.items["model"], use_na_sentinel=False)
    own = np.array([family(str(model)) == family(judge_model) for model in models], dtype=bool)
    is_own = own[codes[panel.item]]
    if is_own.all() or not is_own.any():
        return {}
    groups = {"own family": np.flatnonzero(is_own), "other families": np.flatnonzero(~is_own)}
    return {"judge_family": groups}


def family(model: str) -> str:
    """Guessed from the name, without its provider: `openai/llama-3` is a Llama."""
    name = model.rpartition("/")[2].casefold()
    return next((key for key, pattern in FAMILIES.items() if re.search(pattern, name)), name)


def score_slices(
    panel: Panel, answers: Answers, ways: dict[str, Groups]
) -> dict[str, dict[str, Slice]]:
    def score(units: Ints) -> Slice:
        paired = against_gold(panel, answers, units)
        invalid = int((answers.label[units] == INVALID).sum())
        return Slice(paired.accuracy(), paired.kappa(), invalid, units)

    return {way: {name: score(u) for name, u in groups.items()} for way, groups in ways.items()}
