"""Why people's labels give no figure for all items, and what to do about it."""

from collections.abc import Collection

from annotate.options import as_flag, as_keyword
from annotate.stats.sampling.design import HAND_PICKED, has_origin
from annotate.stats.sampling.population import IMPORT, UNDRAWN, WAITING, Design, Gap, Imbalance
from annotate.wording import in_words

MAX_NAMED = 3
_NAMELESS = {
    WAITING: "the chosen items that wait for a label",
    UNDRAWN: "the items that no labelled draw covers",
}


def imbalance_reason(design: Design, found: Collection[Imbalance]) -> str:
    traits = [one.trait for one in found if one.trait]
    if not traits:
        return HAND_PICKED
    whose = _whose(design, {model for one in found for model in one.models})
    columns = [f"“{trait.name}”" for trait in traits if trait.kind == "column"]
    judges = dict.fromkeys(trait.name for trait in traits if trait.kind == "judge")
    signs = [f"the column{'s' * (len(columns) > 1)} {_some(columns)}"] * bool(columns)
    signs += [f"the labels of {_some(list(judges))}"] * bool(judges)
    if signs:
        return (
            f"Beyond chance, {in_words(signs)} tell{'s' * (len(columns) == 1 and not judges)} the "
            f"labelled from the unlabelled items{whose}: the sample is not random, so there is no "
            "figure for the whole. Draw a sample, or record the probabilities of this one."
        )
    remedy = "Have the rest labelled, or draw a sample."
    if (has_origin(design.items, "imported") & design.labelled).any():
        remedy = (
            f"If the file was shuffled, read it again with {as_flag('sample', 'random')} "
            f"({as_keyword('sample', 'random')} in Python). Otherwise draw a sample."
        )
    return (
        f"The labelled items{whose} stand together in the order of the rows, which may be sorted, "
        f"so there is no figure for the whole. {remedy}"
    )


def judge_imbalance_reason(design: Design, models: Collection[int]) -> str:
    return (
        f"The judge's labels differ, beyond chance, between the labelled and the unlabelled items"
        f"{_whose(design, models)}: the sample is not random, or the judge changed. Draw a sample, "
        "or record the probabilities of this one."
    )


def gap_reason(gaps: Collection[Gap]) -> str:
    whose = [
        _NAMELESS[column]
        if column in _NAMELESS
        else f"one {column}'s items ({names[0]})"
        if len(names) == 1
        else f"the items of {len(names)} values of {column} ({_some(names)})"
        for column, names in _by_column(gaps).items()
    ]
    remedy = "Have some of them labelled."
    if all(gap.column == WAITING for gap in gaps):
        remedy = "Wait for their labels, or unassign them."
    elif all(gap.column == UNDRAWN for gap in gaps):
        remedy = "Draw a sample that covers them, and have it labelled."
    return (
        f"People labelled none of {' or '.join(whose)}, and no other label stands for those, so "
        f"there is no figure for the whole. {remedy}"
    )


def name_gaps(gaps: Collection[Gap]) -> str:
    return " and ".join(
        _NAMELESS.get(column) or f"{column} {_some(names)}"
        for column, names in _by_column(gaps).items()
    )


def _whose(design: Design, models: Collection[int]) -> str:
    names = [design.models[code] for code in sorted(models)]
    return f" of {_some(names)}" if any(names) else ""


def _by_column(gaps: Collection[Gap]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for gap in gaps:
        name = f"no. {gap.group}" if gap.column == IMPORT else gap.group
        found.setdefault(gap.column.replace("_", " "), []).append(name)
    return found


def _some(names: list[str]) -> str:
    more = len(names) - MAX_NAMED
    return ", ".join(names[:MAX_NAMED]) + (f" and {more:,} more" if more > 0 else "")
