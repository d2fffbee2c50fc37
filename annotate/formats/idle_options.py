"""An option that had no effect shows that the file is not read as the user expects."""

from pathlib import PurePath

import pandas as pd

from annotate.errors import UserError
from annotate.formats.choices import ChoiceError
from annotate.formats.mapping.layouts import OF_RATING
from annotate.formats.mapping.spelling import folded
from annotate.formats.names import squash
from annotate.formats.reading import Reading, ReadOptions
from annotate.formats.records import Batch
from annotate.options import option
from annotate.wording import listing

_OF_LABELS = ("rater", "kinds", "lists", "level", "values", "question", "sample", "duplicates")
_OF_TEXT = ("prompt", "response", "messages")


def check_label_fields(reading: Reading, request: ReadOptions) -> None:
    """A column that was read with the labels is no longer among the items' own."""
    told = request.columns
    shown = {each.field for each in request.task.show} if request.task else set()
    for field, name in told.fields.items():
        stem = field.partition(".")[0]
        if stem not in (*OF_RATING, "confidence") or field in shown or not name:
            continue
        if not reading.table.named(name) or name in (*told.item, *told.by_columns):
            continue
        given = option("field", f"{field}={name}")
        if field == "value" and reading.labels.empty:
            raise ChoiceError(
                f"nothing says who gave the labels in {name!r}. Name them with "
                f"{option('rater', 'NAME')}, or their column with "
                f"{option('field', 'rater=COLUMN')}.",
                rater=PurePath(request.name).name.partition(".")[0] or "annotator",
            )
        cause = (
            "no labels were read" if reading.labels.empty else "of the way its labels are laid out"
        )
        raise UserError(
            f"{given} has no effect, because {cause}. Leave it out, or name the columns of labels "
            f"that it goes with, using {option('human')} or {option('judge')}."
        )


def check_options_used(batch: Batch, request: ReadOptions, is_plain: bool) -> None:
    told = request.columns
    for field in _OF_TEXT if is_plain else ():
        if told.fields.get(field) and field not in batch.fields and not batch.replies:
            raise UserError(
                f"the task {batch.task.name!r} shows no {field}. Leave out "
                f"{option('field', f'{field}={told.fields[field]}')}."
            )
    if told.model and not any(item.model == told.model for item in batch.items):
        raise UserError(
            f"each row names its model, so {option('model')} has no effect. Leave it out, or set "
            f"the column aside: {option('field', 'model=')}"
        )
    if batch.ratings.empty:
        if idle := [name for name in _OF_LABELS if getattr(told, name)]:
            # The table was searched for labels, so this is a file of items among others with some.
            name = option(idle[0].replace("kinds", "kind"))
            batch.warnings.append(f"The file has no labels, so {name} has no effect.")
    else:
        _check_scale(batch, request)
    if request.purpose == "import":
        _check_filters(batch, request)


def _check_scale(batch: Batch, request: ReadOptions) -> None:
    told = request.columns
    scale = [folded(value) for value in told.values]
    asked = (batch.task.by_name[name] for name in batch.ratings["question"].unique())
    if (request.task and (told.level or scale)) and not any(
        told.level in (None, question.level) and scale in ([], [*map(folded, question.values)])
        for question in asked
    ):
        raise ChoiceError(
            f"the task {batch.task.name!r} sets the scales, and {option('level')} or "
            f"{option('values')} gives another. Leave that out.",
            level=None,
            values=None,
        )


def _check_filters(batch: Batch, request: ReadOptions) -> None:
    """A report checks these itself."""
    told, answered = request.columns, list(batch.ratings["question"].unique())
    if told.question and answered and squash(told.question) not in map(squash, answered):
        raise UserError(
            f"its labels answer {listing(answered)}, and not {told.question!r}. Leave out "
            f"{option('question')}."
        )
    for name in set(told.by_columns) - {"model", "cluster"}:
        if not any(name in item.metadata for item in batch.items):
            raise UserError(f"no item has a value for {name!r}. Leave out {option('by', name)}.")


def unused_relabels(answers: pd.DataFrame, request: ReadOptions) -> list[str]:
    """One map may serve several files, so a label that this one lacks is only mentioned."""
    spelled = set(map(folded, answers["spelled"])) if request.columns.relabel else set()
    idle = [
        old
        for old in request.columns.relabel
        if not {folded(old), folded(old.partition(":")[2])} & spelled
    ]
    return [f"{option('relabel')} names {listing(idle)}, which no label is."] if idle else []
