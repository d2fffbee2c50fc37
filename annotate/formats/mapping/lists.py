"""Cells that hold a list: one rater's set of labels, or several raters' votes."""

import ast
import random
import re
import warnings as python_warnings
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from annotate.errors import UserError
from annotate.formats import limits
from annotate.formats.choices import ChoiceError
from annotate.formats.json_values import parse_json
from annotate.formats.mapping.raters import is_raters_name
from annotate.formats.mapping.spelling import DECIMAL_COMMA, NO_ANSWER, folded, parse_label
from annotate.formats.names import squash
from annotate.formats.reading import Reading, ReadOptions
from annotate.formats.records import Columns
from annotate.formats.table import as_text
from annotate.options import option
from annotate.tasks import NONE, SEPARATOR, Question
from annotate.tasks.loading import tasks_known_by_answers
from annotate.tasks.options import as_number
from annotate.wording import counted, listing

JOINERS = ("|", ";", ",")
_LONGEST_CELL = 100_000
_LONGEST_JOINED_LABEL = 80
_VOTES_REPEAT = 0.2
"""The share of lists with a label twice, from which that is no slip in a set."""
_ENOUGH_FOR_SETS = 3
_MARKS = {"", "true", "false", "yes", "no"}
_QUOTED = r"""'[^']*'|"[^"]*\""""


class Listed(NamedTuple):
    entries: list[str]
    keys: list[str] | None = None
    """Where the cell is an object."""


def read_lists(reading: Reading, request: ReadOptions) -> Reading:
    """Give each vote a label of its own, and each set the stored spelling."""
    labels = reading.labels
    distinct = pd.Series(labels["value"].unique(), dtype="str")
    marked = distinct[distinct.str.contains(r"[\[{|;,]")]
    told_sets = request.columns.lists == "sets"
    if marked.empty and not told_sets:
        if request.columns.lists == "counts":
            raise ChoiceError(f"no label is a list. Leave out {option('lists')}.", lists=None)
        return reading
    changed = set(labels["question"][labels["value"].isin(marked) | told_sets])
    questions = dict(reading.questions)
    frames = []
    for name, rows in labels.groupby("question", sort=False):
        asked = str(name) or request.columns.question or ""
        if name in changed and "type" not in questions.get(asked, {}):
            rows, is_set = _read_question(rows, _asked(asked, request), request, reading)
            if told_sets:
                rows, is_set = _one_row_a_set(rows), True
            if is_set:
                questions[asked] = questions.get(asked, {}) | {"type": "several"}
        frames.append(rows)
    read = pd.concat(frames, ignore_index=True)
    has_lists = not read["rater"].isin(labels["rater"].unique()).all()
    return replace(reading, labels=read, questions=questions, has_lists=has_lists)


def rows_as_votes(labels: pd.DataFrame, warnings: list[str]) -> pd.DataFrame:
    """Where an item has a row for each vote, and no names: number its raters by their rows."""
    places = labels.groupby(["item", "part", "question", "rater"], sort=False).cumcount() + 1
    numbered = labels["rater"].isin(labels["rater"][places > 1].unique()) & (
        labels["kind"] == "human"
    )
    if not numbered.any():
        raise ChoiceError(f"no item has several votes. Leave out {option('lists')}.", lists=None)
    warnings.append(
        "Read an item's rows as several raters' votes. The file does not say who cast them, so "
        "figures for all raters hold, and those for one rater or a pair may mix several people."
    )
    return labels.assign(
        rater=labels["rater"].mask(numbered, labels["rater"] + " " + places.astype("str"))
    )


def _one_row_a_set(rows: pd.DataFrame) -> pd.DataFrame:
    """A long file may have a row for each label of a set."""
    keys = ["row", "part", "rater"]
    rows = rows[rows["value"].str.strip() != ""]
    if not rows.duplicated(keys).any():
        return rows
    joined = rows.groupby(keys)["value"].transform(SEPARATOR.join)
    return rows.assign(value=joined).drop_duplicates(keys)


def _asked(name: str, request: ReadOptions) -> Question | None:
    if request.task is None:
        # The task is yet to be told from the answers, and may be a built-in one that has sets.
        known = (q for task in tasks_known_by_answers() for q in task.questions)
        return next((q for q in known if q.is_set and squash(q.name) == squash(name)), None)
    questions = request.task.questions
    if not name and len(questions) == 1:
        return questions[0]
    return next((q for q in questions if squash(q.name) == squash(name or "label")), None)


def _read_question(
    rows: pd.DataFrame, question: Question | None, request: ReadOptions, reading: Reading
) -> tuple[pd.DataFrame, bool]:
    """The rows with their lists read, and whether those were sets."""
    if question and not question.comparable:
        return rows, False
    columns = request.columns
    is_set = bool(question and question.is_set)
    on_scale = {folded(value) for value in columns.values}
    texts = [
        text
        for text in rows["value"].unique()
        if folded(text[:_LONGEST_CELL]) not in on_scale
        and not (question and parse_label(question, text))
    ]
    lists = {text: found for text in texts if (found := bracketed(text))}
    nested = {text for text in texts if text not in lists and _is_nested(text)}
    _refuse_nested(rows, nested)
    texts = [text for text in texts if text not in nested]
    if lists:
        words = (text for text in texts if re.fullmatch(r"\[[^\[\],]+\]", text.strip()))
        lists = {text: Listed([text.strip()[1:-1].strip()]) for text in words} | lists
    by_judges = (rows["kind"] == "judge").to_numpy()
    said = rows["value"] if by_judges.all() else rows["value"][~by_judges]
    if not is_set and (joiner := _joiner(said, set(texts) - set(lists), columns)):
        joined = (text for text in texts if text not in lists and joiner in text)
        lists |= {text: Listed(pieces) for text in joined if (pieces := _split(text, joiner))}
    has_list = rows["value"].isin(list(lists)).to_numpy()
    # One rater's odd list among plain labels is a slip, or a judge's prose.
    filled = (rows["value"].str.strip() != "").to_numpy()
    shares = pd.Series(has_list[filled]).groupby(rows["rater"].to_numpy()[filled]).mean()
    mostly = has_list & rows["rater"].isin(shares.index[shares > 0.5]).to_numpy()
    telling = (has_list & ~by_judges) if question is None else (mostly & ~by_judges)
    telling = telling if telling.any() else mostly
    if is_set:
        meaning = "sets"
    elif not telling.any():
        return rows, False
    elif columns.lists:
        meaning = columns.lists
    else:
        takes_one = bool(question or (by_judges[telling].all() and not by_judges.all()))
        meaning = _meaning(rows[telling], lists, takes_one, columns)
    if meaning == "sets" and telling.any() and _by_rater(rows[telling], lists):
        meaning = "votes"
    if meaning in ("sets", "single"):
        empty = NONE if meaning == "sets" else ""
        spelled = {text: _as_set(found) or empty for text, found in lists.items()}
        values = rows["value"].map(spelled).where(has_list, rows["value"]).astype("str")
        return rows.assign(value=values), meaning == "sets"
    spread = (has_list & ~by_judges) | mostly
    votes = _votes(rows[spread], lists, meaning, columns, reading.table.warnings)
    rows = pd.concat([rows[~spread], votes])
    if meaning == "votes" and columns.lists != "votes" and any(c.keys for c in lists.values()):
        # What stands under a rater's name may itself be a set.
        return _read_question(rows, question, request, reading)
    return rows, False


def _is_nested(text: str) -> bool:
    """`[[A]]`, with no comma, is a verdict as judges write it."""
    return "," in text and bool(
        re.fullmatch(r"[\[{][^\[\]{}]*[\[{].*[\]}]", text.strip(), re.DOTALL)
    )


def _refuse_nested(rows: pd.DataFrame, nested: set[str]) -> None:
    if nested and (own := rows[rows["value"].isin(nested) & (rows["kind"] != "judge")]).size:
        raise UserError(
            f"{own['place'].iloc[0]}: {own['value'].iloc[0][:60]!r} has lists or objects inside "
            "it, and is no label. Name a path to the labels, such as COLUMN.KEY or COLUMN.*.KEY. "
            f"If it holds several items, say where they are with {option('records')}."
        )


def _by_rater(rows: pd.DataFrame, lists: dict[str, Listed]) -> bool:
    """Whether objects hold labels by their rater, and not a tick or a score for each label."""
    cells = (lists[text] for text in rows["value"].unique())
    entries = {folded(entry) for cell in cells if cell.keys for entry in cell.entries}
    return any(as_number(entry) is None for entry in entries - _MARKS - NO_ANSWER)


def bracketed(text: str) -> Listed | None:
    """A flat list or object, as JSON, Python or NumPy prints it."""
    text = text.replace("\N{NO-BREAK SPACE}", " ").strip()
    if text[:1] + text[-1:] not in ("[]", "{}") or len(text) > _LONGEST_CELL:
        return None
    value = _literal(text)
    entries = list(value.values()) if isinstance(value, dict) else value
    if not isinstance(entries, list) or any(isinstance(e, dict | list) for e in entries):
        return None
    keys = [as_text(key) for key in value] if isinstance(value, dict) else None
    return Listed([as_text(entry).strip() for entry in entries], keys)


def _literal(text: str) -> Any:
    try:
        return parse_json(text, "")
    except UserError:
        inner = text[1:-1].strip()
    # Python would run NumPy's ['a' 'b'] together as one text.
    if text[0] == "[" and re.fullmatch(rf"(?>(?:{_QUOTED}|[-+\d.e]+|nan)(?:\s+|$))+", inner):
        return [entry.strip("'\"") for entry in re.findall(rf"{_QUOTED}|\S+", inner)]
    try:
        with python_warnings.catch_warnings(action="ignore"):
            value = ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        is_bare = text[0] == "[" and "," in inner and not re.search(r"[\[\]{}]", inner)
        return [entry.strip(" '\"") for entry in inner.split(",")] if is_bare else None
    value = sorted(value, key=str) if isinstance(value, set) else value
    entries = [*value, *value.values()] if isinstance(value, dict) else value
    is_plain = isinstance(entries, list) and all(
        entry is None or isinstance(entry, str | int | float) for entry in entries
    )
    return value if is_plain else None


def _split(text: str, joiner: str) -> list[str]:
    pieces = [piece.strip() for piece in text.split(joiner)]
    return pieces if max(map(len, pieces)) <= _LONGEST_JOINED_LABEL else []


def _joiner(said: "pd.Series[str]", candidates: set[str], columns: Columns) -> str | None:
    """The character that joins labels, unless it may as well be part of a label's name."""
    texts = [text for text in said.unique() if text in candidates]
    for joiner in JOINERS:
        split = [pieces for text in texts if joiner in text and (pieces := _split(text, joiner))]
        if split and (columns.lists or _are_joined(split, joiner, said.unique(), columns)):
            return joiner
    return None


def _are_joined(
    split: list[list[str]], joiner: str, texts: Iterable[str], columns: Columns
) -> bool:
    cells = [[folded(piece) for piece in pieces if piece] for pieces in split]
    alone = {folded(text) for text in texts if joiner not in text}
    if joiner == "," and all(DECIMAL_COMMA.fullmatch(",".join(pieces)) for pieces in split):
        # `4,7` among 4 and 7 may be two labels. `3,5` is a half, and a score has decimals anyway.
        odd = [cell for cell in cells if cell[1] not in ("0", "5") and set(cell) <= alone]
        return columns.level in (None, "nominal") and 2 * len(odd) > len(cells)
    orders = Counter(frozenset(cell) for cell in set(map(tuple, cells)))
    if max(orders.values()) > 1 or any(len(set(cell)) < len(cell) for cell in cells):
        return True
    if joiner == SEPARATOR:
        return any(alone & set(cell) for cell in cells)
    return 2 * sum(set(cell) <= alone for cell in cells) > len(cells)


def _meaning(
    rows: pd.DataFrame, lists: dict[str, Listed], takes_one: bool, columns: Columns
) -> str:
    cells = [(lists[str(text)], int(n)) for text, n in rows["value"].value_counts().items()]
    given = [
        ([text for text in map(folded, cell.entries) if text and text not in NO_ANSWER], n)
        for cell, n in cells
    ]
    entries = [text for texts, _ in given for text in texts]
    numeric = bool(entries) and all(as_number(text) is not None for text in entries)
    lengths = {len(texts) for texts, _ in given}
    if any(cell.keys for cell, _ in cells):
        names = {key for cell, _ in cells for key in cell.keys or ()}
        if all(map(is_raters_name, names)) or not (numeric or set(entries) <= {"true", "false"}):
            return "votes"
        if any("count" in rater.lower() for rater in rows["rater"].unique()):
            return "counts"
    elif max(lengths) <= 1:
        return "single"
    elif not (numeric and _may_be_counts(given)):
        long = sum(n for texts, n in given if len(texts) > 1)
        repeating = sum(n for texts, n in given if len(set(texts)) < len(texts))
        if (
            takes_one
            or columns.level in ("ordinal", "interval")
            or repeating >= _VOTES_REPEAT * long
        ):
            return "votes"
        varies = len(lengths) > 1 or _has_others(given)
        if not repeating and not numeric and varies and long >= _ENOUGH_FOR_SETS:
            return "sets"
    first = rows.iloc[int(np.argmax([len(lists[text].entries) for text in rows["value"]]))]
    counts = f", or {option('lists', 'counts')} if it counts each label's votes" * numeric
    sets = len(lengths) > 1 and not any(len(set(texts)) < len(texts) for texts, _ in given)
    is_tally = numeric and (_may_be_counts(given) or any(cell.keys for cell, _ in cells))
    raise ChoiceError(
        f"{first['place']}: {first['value'][:60]!r} is a list, and the data does not show of what. "
        f"Give {option('lists', 'sets')} if it is one rater's labels, or "
        f"{option('lists', 'votes')} if each is another rater's{counts}.",
        lists="counts" if is_tally else "sets" if sets else "votes",
    )


def _has_others(given: list[tuple[list[str], int]]) -> bool:
    """Lists of one length that all hold the same labels would be rankings."""
    return len({frozenset(texts) for texts, _ in given}) >= _ENOUGH_FOR_SETS


def _may_be_counts(given: list[tuple[list[str], int]]) -> bool:
    """Counts, shares and one-hot lists have one length and one sum."""
    shapes = {(len(texts), round(sum(map(float, texts)), 1)) for texts, _ in given}
    return len(shapes) == 1 and len(given) > 1


def _as_set(cell: Listed) -> str:
    if cell.keys is None:
        return SEPARATOR.join(dict.fromkeys(filter(None, cell.entries)))
    pairs = zip(cell.keys, cell.entries, strict=True)
    return SEPARATOR.join(key for key, mark in pairs if folded(mark) in ("1", "true", "yes"))


def _votes(
    rows: pd.DataFrame, lists: dict[str, Listed], meaning: str, columns: Columns, notes: list[str]
) -> pd.DataFrame:
    if (gold := rows[rows["kind"] == "gold"]).size:
        raise UserError(
            f"{gold['place'].iloc[0]}: {gold['value'].iloc[0][:60]!r} holds several votes, and "
            f"gold is one label. Name the column with {option('human')}."
        )
    values: list[str] = []
    raters: list[str] = []
    lengths = []
    unnamed: dict[str, None] = {}
    shuffler = random.Random(0)
    for text, rater, place in zip(rows["value"], rows["rater"], rows["place"], strict=True):
        votes, names = lists[text]
        if meaning == "counts":
            votes, names = _counted_out(lists[text], columns, place), None
            # In the file's order, the first "rater" would always give the first label.
            shuffler.shuffle(votes)
        elif names is None and columns.fields.get("rater"):
            names = _named_beside(rater, len(votes), place)
        if names is None:
            unnamed[rater] = None
        values += votes
        raters += names or (f"{rater} {number}" for number in range(1, len(votes) + 1))
        lengths.append(len(votes))
        limits.check_shape(len(values) // 3, 1)
    if unnamed:
        notes.append(
            f"Read each list of {listing(unnamed, 3)} as several raters' votes. The file does not "
            "say who cast them, so raters are numbered by their place in the list: figures for all "
            "raters hold, and those for one rater or a pair may mix several people. If a "
            f"column lists them, name it with {option('field', 'rater=COLUMN')}."
        )
    spread = rows.iloc[np.repeat(np.arange(len(rows)), lengths)]
    return spread.assign(value=pd.array(values, dtype="str"), rater=pd.array(raters, dtype="str"))


def _named_beside(raters: str, votes: int, place: str) -> list[str] | None:
    """The names in a cell that lists who cast each of a row's votes."""
    if listed := bracketed(raters):
        names = listed.entries
    elif joiner := next((joiner for joiner in JOINERS if joiner in raters), None):
        names = [name.strip() for name in raters.split(joiner)]
    else:
        return None
    if len(names) != votes or not all(names):
        raise UserError(
            f"{place}: it has {counted(votes, 'vote')}, and {raters[:60]!r} does not name a rater "
            f"for each. Correct it, or leave out {option('field', 'rater=COLUMN')}."
        )
    return names


def _counted_out(cell: Listed, columns: Columns, place: str) -> list[str]:
    labels = cell.keys or columns.values or [str(n) for n in range(len(cell.entries))]
    counts = [as_number(entry or "0") for entry in cell.entries]
    whole = [int(n) for n in counts if n is not None and n >= 0 and n.is_integer()]
    if len(whole) < len(counts) or sum(whole) > limits.MAX_COLUMNS:
        raise UserError(
            f"{place}: counts of votes must be whole numbers, and add up to "
            f"{limits.MAX_COLUMNS:,} at most. This has {listing(cell.entries, 5)}."
        )
    if whole and len(labels) != len(whole):
        raise UserError(
            f"{place}: it has {len(whole)} counts, and {option('values')} names {len(labels)}."
        )
    return [label for label, count in zip(labels, whole, strict=False) for _ in range(count)]
