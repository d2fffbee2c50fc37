"""A view of a dataset for one analysis: some of its items, or its labels merged."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from itertools import groupby

import numpy as np
import pandas as pd

from annotate.errors import UserError
from annotate.stats.columns import cell_text
from annotate.stats.core.scale import nearest
from annotate.stats.dataset import Dataset
from annotate.stats.estimate import Flags
from annotate.stats.panels.groups import find_column
from annotate.stats.split import Split, keep_items, restrict
from annotate.tasks import NONE, SEPARATOR, Option, Question, Task
from annotate.tasks.options import as_number, fold
from annotate.wording import in_words, listing


def view(
    dataset: Dataset,
    where: Mapping[str, Collection[str]] | None = None,
    relabel: Mapping[str, str] | None = None,
    split: Split | None = None,
) -> Dataset:
    """Items must have one of the values given for each column of `where`.

    A key of `relabel` is a label, or `question:label`. Votes are merged before they become gold.
    """
    said = [dataset.view]
    for column, values in (where or {}).items():
        dataset = _where(dataset, find_column(dataset.items, column), values)
    if where:
        conditions = (f"{c} is {in_words(v, 'or') or 'blank'}" for c, v in where.items())
        if dataset.items.empty:
            raise UserError("No item meets all of those conditions.")
        said.append(f"Only items whose {in_words(conditions)} are included.")
    if split:
        dataset = restrict(dataset, split)
        said.append(f"Only the {split} split is included.")
    if relabel:
        dataset = dataset.throughout(partial(_relabelled, relabel=relabel))
        said.append(relabel_sentence(relabel))
    words = " ".join(filter(None, said))
    return dataset if words == dataset.view else replace(dataset, view=words)


def relabel_sentence(relabel: Mapping[str, str]) -> str:
    changes = in_words(f"“{old}” as “{new}”" for old, new in relabel.items())
    return f"Before anything was computed, labels were read anew: {changes}."


def _where(dataset: Dataset, column: str, values: Collection[str]) -> Dataset:
    codes, distinct = pd.factorize(dataset.items[column])
    texts = [*map(cell_text, distinct), ""]
    for value in values:
        if fold(value) not in {fold(texts[code]) for code in np.unique(codes)}:
            raise UserError(
                f"No item has {value!r} as its {column}. "
                f"It has {listing(sorted(set(texts) - {''}))}."
            )
    wanted = set(map(fold, values))

    def has_value(items: pd.DataFrame) -> Flags:
        own, found = pd.factorize(items[column])
        return np.array([fold(text) in wanted for text in (*map(cell_text, found), "")])[own]

    return keep_items(dataset, has_value)


def label_changes(task: Task, relabel: Mapping[str, str]) -> dict[str, dict[str, str]]:
    """By question, what each label that `relabel` names becomes."""
    changes: dict[str, dict[str, str]] = {}
    for key, new in relabel.items():
        if not new.strip():
            raise UserError(f"Say what {key!r} should be read as.")
        for question, old in _meant(task, key):
            changes.setdefault(question.name, {})[old] = question.parse(new) or new.strip()
    return changes


def relabelled_task(task: Task, changes: Mapping[str, Mapping[str, str]]) -> Task:
    questions = []
    for question in task.questions:
        merged = _merged(question, changes[question.name]) if question.name in changes else question
        if (when := merged.when) and when.question in changes:
            values = tuple(changes[when.question].get(value, value) for value in when.values)
            merged = merged.model_copy(update={"when": when.model_copy(update={"values": values})})
        questions.append(merged)
    # Not validated again, and made anew: a copy would keep the old questions in its caches.
    keys = {name: getattr(task, name) for name in type(task).model_fields}
    keys["questions"] = tuple(questions)
    return type(task).model_construct(**keys)


def _relabelled(dataset: Dataset, relabel: Mapping[str, str]) -> Dataset:
    changes = label_changes(dataset.task, relabel)
    task = relabelled_task(dataset.task, changes)
    ratings, references, probabilities = dataset.ratings, dataset.references, dataset.probabilities
    stress = dataset.stress
    for name, own in changes.items():
        question, merged = dataset.task.by_name[name], task.by_name[name]
        ratings = _rewritten(ratings, question, merged, own)
        references = _rewritten(references, question, merged, own)
        probabilities = _rewritten(probabilities, question, merged, own)
        stress = {
            judge: replace(one, answers=_rewritten(one.answers, question, merged, own))
            for judge, one in stress.items()
        }
    same = [column for column in probabilities if column != "probability"]
    summed = probabilities.groupby(same, sort=False, as_index=False)[["probability"]].sum()
    return replace(
        dataset,
        task=task,
        ratings=ratings,
        references=references,
        probabilities=summed,
        stress=stress,
    )


def _meant(task: Task, key: str) -> list[tuple[Question, str]]:
    name, colon, label = key.partition(":")
    named = task.by_name.get(name) if colon else None
    asked = [question for question in task.questions if question.options]
    found = [
        (question, value)
        for question in ([named] if named else asked)
        if (value := question.spellings.get(fold(label if named else key)))
    ]
    if not found:
        scales = "; ".join(f"{question.name} has {listing(question.values)}" for question in asked)
        raise UserError(f"There is no label {key!r} to read as another: {scales}.")
    return found


def _merged(question: Question, changes: Mapping[str, str]) -> Question:
    values = [changes.get(value, value) for value in question.values]
    own = {option.value: option for option in question.options}
    # A label that takes in others no longer means what its wording says.
    options = [
        own[value]
        if value in own and value not in {*changes, *changes.values()}
        else Option(value=value)
        for value in dict.fromkeys(values)
    ]
    keys = question.model_dump(exclude={"options", "preselect"}) | {"options": options}
    numbers = [as_number(option.value) for option in options]
    if question.level != "nominal" and None not in numbers:
        keys["options"] = sorted(options, key=lambda option: float(option.value))
    elif question.level != "nominal":
        keeps_order = len(list(groupby(values))) == len(options)
        del keys["type"]
        keys["level"] = "ordinal" if keeps_order else "nominal"
    try:
        return Question.model_validate(keys)
    except ValueError as error:
        cause = str(error).partition("Value error, ")[2].partition(" [type")[0]
        raise UserError(f"Those labels make no scale for {question.name!r}: {cause}.") from None


def read_anew(question: Question, merged: Question, changes: Mapping[str, str], value: str) -> str:
    if question.is_set:
        picks = {changes.get(pick, pick) for pick in question.picks(value)}
        return SEPARATOR.join(option for option in merged.values if option in picks) or NONE
    if value not in question.values and question.numbers:
        # A judge's fraction belongs to the label that it rounds to.
        value = question.values[nearest(np.array([float(value)]), np.array(question.numbers))[0]]
    return changes.get(value, value)


def _rewritten(
    rows: pd.DataFrame, question: Question, merged: Question, changes: Mapping[str, str]
) -> pd.DataFrame:
    own = rows["question"] == question.name
    values = rows.loc[own, "value"]
    anew = {
        value: read_anew(question, merged, changes, value) for value in values.dropna().unique()
    }
    return rows.assign(value=rows["value"].mask(own, values.map(anew)).astype("str"))
