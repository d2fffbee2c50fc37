"""Labels as a file spells them, to ratings that are checked against the task."""

import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd

from annotate.errors import UserError
from annotate.formats.choices import ChoiceError
from annotate.formats.mapping.inference import fits
from annotate.formats.mapping.spelling import (
    DECIMAL_COMMA,
    NO_ANSWER,
    THOUSANDS,
    folded,
    parse_label,
    relabelled,
)
from annotate.formats.names import snake, squash
from annotate.formats.records import BATCH_RATING_COLUMNS, Columns, ItemRecord
from annotate.options import option
from annotate.tasks import AnswerError, Question, Task, build_form
from annotate.tasks.answers import check_value
from annotate.tasks.options import as_number
from annotate.wording import counted, listing

_IDENTITY = ["item", "part", "question", "rater"]


class OffScaleError(UserError):
    """People's labels that the task lacks: `spellings` by question, for remapping."""

    def __init__(self, message: str, task: Task, spellings: dict[str, list[str]]) -> None:
        super().__init__(message)
        self.task = task
        self.spellings = spellings
        self.presumed: list[str] = []
        """Raters who were taken for people, and may be judges."""


def distinct_answers(labels: pd.DataFrame, columns: Columns) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The labels that are filled in, each with the number of its `answer`, and those answers.

    A file has few distinct answers, so all the work on spelling is done once for each.
    """
    labels = labels[(labels["value"].str.strip() != "") | labels["invalid"]]
    labels = labels.assign(parted=labels["part"] != "").reset_index(drop=True)
    keys = ["question", "kind", "value", "parted", "invalid"]
    numbers = labels.groupby(keys, sort=False).ngroup().to_numpy()
    _, firsts, counts = np.unique(numbers, return_index=True, return_counts=True)
    answers = labels.loc[firsts, [*keys, "place"]].reset_index(drop=True).assign(count=counts)
    _check_numbers(answers)
    asked = [_plain_name(name) or columns.question or "" for name in answers["question"]]
    first = {name.casefold(): name for name in reversed(asked)}
    answers["question"] = pd.array([first[name.casefold()] for name in asked], dtype="str")
    answers["spelled"] = answers["value"]
    if columns.relabel:
        pairs = zip(answers["value"], answers["question"], strict=True)
        answers["value"] = pd.array(relabelled(pairs, columns.relabel), dtype="str")
    return labels.assign(answer=numbers), answers


def _plain_name(name: str) -> str:
    return unicodedata.normalize("NFKC", name).removesuffix(".")


def _check_numbers(answers: pd.DataFrame) -> None:
    values = answers["value"].str.strip()
    grouped = values.str.fullmatch(THOUSANDS.pattern)
    doubtful = answers[grouped & values.str.contains(".", regex=False)]
    if doubtful.size and (values.str.fullmatch(DECIMAL_COMMA.pattern) & ~grouped).any():
        first = doubtful.iloc[0]
        raise UserError(
            f"{first['place']}: other cells have a decimal comma, so {first['value']!r} could be a "
            "fraction or a number of thousands. Write the numbers one way, without grouping."
        )


def read_ratings(
    labels: pd.DataFrame, answers: pd.DataFrame, task: Task, columns: Columns, warnings: list[str]
) -> pd.DataFrame:
    """`labels` has the key of each one's `item`. The ratings keep their reasons and confidence."""
    answers = _parsed(_with_questions(answers, task, columns, warnings), task, warnings)
    chosen = answers.iloc[labels["answer"]].reset_index(drop=True)
    ratings = labels.assign(
        question=chosen["question"], value=chosen["stored"], raw=labels["raw"].fillna(chosen["raw"])
    )[chosen["kept"]]
    _check_kinds(ratings)
    kept = [*BATCH_RATING_COLUMNS, "rationale", "confidence"]
    return _without_repeats(ratings[kept], columns, warnings)


def _with_questions(
    answers: pd.DataFrame, task: Task, columns: Columns, warnings: list[str]
) -> pd.DataFrame:
    known = {squash(_plain_name(name)): name for name in task.by_name}
    names: dict[object, str] = {}
    for name, rows in answers.groupby("question"):
        if name == "":
            names[name] = _unnamed_question(rows, task, columns, warnings)
        elif name in task.by_name or squash(str(name)) in known:
            names[name] = str(name) if name in task.by_name else known[squash(str(name))]
        else:
            raise UserError(
                f"{rows['place'].iloc[0]}: the task {task.name!r} has no question {name!r}. "
                f"It asks {listing(task.by_name)}."
            )
    return answers.assign(question=answers["question"].map(names).astype("str"))


def _unnamed_question(
    answers: pd.DataFrame, task: Task, columns: Columns, warnings: list[str]
) -> str:
    if len(task.questions) == 1 or "label" in task.by_name:
        return "label" if "label" in task.by_name else task.questions[0].name
    fitting = [q for q in task.questions if q.options and fits(q, answers)]
    # Numbers that happen to fit one scale could as well be another, shifted by one.
    if len(fitting) != 1 or fitting[0].numbers:
        doubt = (
            f"the task {task.name!r} asks {listing(task.by_name)}. "
            f"Say which of them the labels answer, with {option('question')}."
        )
        words = snake(" ".join([*columns.named, columns.rater or ""]))
        likeliest = [question for question in fitting if question.name[:4] in words] or fitting
        # Between two scales that both fit, a suggestion would be the toss of a coin.
        raise (
            ChoiceError(doubt, question=likeliest[0].name)
            if len(likeliest) == 1
            else UserError(doubt)
        )
    warnings.append(
        f"The labels are taken as answers to {fitting[0].name!r}, whose scale they fit."
    )
    return fitting[0].name


def _parsed(answers: pd.DataFrame, task: Task, warnings: list[str]) -> pd.DataFrame:
    stored, raws = [], []
    for name, kind, value, spelled, invalid in zip(
        *(answers[key] for key in ("question", "kind", "value", "spelled", "invalid")), strict=True
    ):
        question = task.by_name[name]
        label = None if invalid else parse_label(question, value, judge=kind != "human")
        stored.append(label)
        respelled = label is None or (label != spelled and folded(label) != folded(spelled))
        raws.append(spelled if respelled and spelled else None)
    answers = answers.assign(stored=pd.array(stored, dtype="str"), raw=pd.array(raws, dtype="str"))
    unread = answers["stored"].isna() & ~answers["invalid"]
    absent = unread & answers["value"].map(folded).isin([*NO_ANSWER, ""])
    if (off := answers[unread & ~absent & (answers["kind"] != "judge")]).size:
        raise _off_scale(off, task)
    if (unsaid := answers[absent & (answers["value"] != "")]).size:
        warnings.append(
            f"Read {_summary(unsaid)} as no answer. "
            f"If that is a label, put it on the scale with {option('values')}."
        )
    if (off := answers[unread & ~absent]).size:
        numbers = sum(as_number(value) is not None for value in off["value"])
        unless = ", unless they are scores on a scale of the judge's own" * (2 * numbers > len(off))
        warnings.append(f"Judges' off-scale answers count as invalid{unless}: {_summary(off)}.")
    return answers.assign(kept=~absent)


def _summary(answers: pd.DataFrame) -> str:
    spelled = listing(dict.fromkeys(answers["spelled"]), 2)
    cells = counted(int(answers["count"].sum()), "cell")
    return f"{cells} ({spelled}; first in {answers['place'].iloc[0]})"


def _off_scale(answers: pd.DataFrame, task: Task) -> OffScaleError:
    first = answers.iloc[0]
    question = task.by_name[first["question"]]
    spellings = {
        str(name): list(dict.fromkeys(rows["spelled"].str.strip()))
        for name, rows in answers.groupby("question", sort=False)
    }
    others = spellings[question.name][1:]
    scale = listing(question.values) or "numbers from 1, or 'none'"
    return OffScaleError(
        f"{first['place']}: {first['spelled'][:80]!r} is not on the scale of {question.name!r} "
        f"({scale}){f', nor is {listing(others, 5)}' if others else ''}. "
        f"Correct it, or map it with {option('relabel', 'OLD=NEW')}.",
        task,
        spellings,
    )


def read_rationales(labels: pd.DataFrame) -> dict[tuple[str, str], str]:
    """By item and rater. A rater's reasons for several questions are joined."""
    given = labels.loc[
        labels["rationale"].str.strip().str.len() > 0, ["item", "rater", "rationale"]
    ]
    joined: dict[tuple[str, str], str] = {}
    for item, rater, text in given.drop_duplicates().itertuples(index=False):
        joined[item, rater] = (
            f"{joined[item, rater]}\n\n{text}" if (item, rater) in joined else text
        )
    return joined


def _check_kinds(ratings: pd.DataFrame) -> None:
    firsts = ratings.drop_duplicates(["rater", "kind"])
    if (twice := firsts[firsts.duplicated("rater")]).size:
        row = twice.iloc[0]
        other = firsts[firsts["rater"] == row["rater"]].iloc[0]
        raise UserError(
            f"{row['place']}: {row['rater']!r} is of kind {row['kind']} here, but {other['kind']} "
            f"in {other['place']}. Give each rater one kind."
        )


def _without_repeats(ratings: pd.DataFrame, columns: Columns, warnings: list[str]) -> pd.DataFrame:
    repeated = ratings.duplicated(_IDENTITY, keep=columns.duplicates or "first")
    if not repeated.any():
        return ratings.reset_index(drop=True)
    conflicts = ratings[repeated & ~ratings.duplicated([*_IDENTITY, "value"])]
    if conflicts.size and not columns.duplicates:
        row = conflicts.iloc[0]
        first = ratings[(ratings[_IDENTITY] == row[_IDENTITY]).all(axis=1)].iloc[0]
        here, there = (str(r["raw"] if pd.isna(r["value"]) else r["value"]) for r in (row, first))
        raise ChoiceError(
            f"{row['place']}: {row['rater']!r} answers {row['question']!r} twice for the item "
            f"{row['item']!r}: {here[:40]!r} here, and {there[:40]!r} in {first['place']}. Keep "
            f"one with {option('duplicates', 'last')} or {option('duplicates', 'first')}, "
            f"or name all the columns that tell items apart with {option('item')}. If the "
            f"rows together are one set of labels, give {option('lists', 'sets')}.",
            duplicates="last",
        )
    warnings.append(
        f"Left out {counted(int(repeated.sum()), 'repeated rating')}, "
        f"first in {ratings['place'][repeated].iloc[0]}."
    )
    return ratings[~repeated].reset_index(drop=True)


def check_parts(ratings: pd.DataFrame, items: Sequence[ItemRecord], task: Task) -> None:
    """Refuse a rating of a part, turn or checklist entry that its item lacks."""
    contents = {item.key: item.content for item in items if item.content}
    for name, question in task.by_name.items():
        rows = ratings[ratings["question"] == name]
        if question.per and (bare := rows[rows["part"] == ""]).size:
            raise UserError(
                f"{bare['place'].iloc[0]}: {name!r} is asked about each part of an item. "
                "Name the part in a column `part`."
            )
    varying = [question.name for question in task.questions if _depends_on_item(question)]
    rows = ratings[ratings["question"].isin(varying) & ratings["item"].isin(list(contents))]
    key, slots = None, {}
    for item, part, name, value, place in rows.sort_values("item", kind="stable")[
        ["item", "part", "question", "value", "place"]
    ].itertuples(index=False):
        if item != key:
            key = item
            slots = {(s.question.name, s.part): s for s in build_form(task, contents[key]).slots}
        if (name, part) not in slots:
            parts = listing(part for question, part in slots if question == name and part)
            raise UserError(
                f"{place}: {name!r} is not asked about {f'the part {part!r} of ' if part else ''}"
                f"the item {item!r}.{f' Its parts are {parts}.' if parts else ''}"
            )
        if not task.by_name[name].options and isinstance(value, str):
            try:
                check_value(slots[name, part], value)
            except AnswerError as error:
                raise UserError(f"{place}: {error}") from None


def _depends_on_item(question: Question) -> bool:
    return question.per is not None or question.depends_on_item
