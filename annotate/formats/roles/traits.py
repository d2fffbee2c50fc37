"""What one column's name and values say about it, and how columns bear on each other."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import islice
from typing import Any, Literal

import numpy as np
import pandas as pd

from annotate.formats.json_values import is_records
from annotate.formats.mapping.lists import bracketed
from annotate.formats.mapping.raters import REASONS, is_models_name, is_raters_name
from annotate.formats.mapping.spelling import NO_ANSWER, folded
from annotate.formats.table import Positions, Table, as_text, distinct_texts, is_blank
from annotate.tasks.options import as_number

SAMPLE_ROWS = 2_000
MOST_LABELS = 30
_TELLING_GAP = 0.15
_PROSE_WORDS, _LONGEST_LABEL = 4, 80


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_ID = _words("id uid uuid guid key identifier qid docid sid pk item hash url link file filename")
_JOINED_ID = re.compile(r"(?!.*(val|pa|sa|avo|hybr|rap|dav|fl[uo]|sol|cov|stup|viv|dro)id)\w{3,}id")
"""Such as `tweetid`, but not `valid`."""
_OF_A_NAME = _words("id uid name code no number hash anon anonymous anonymized email")
_RATER = _words(
    "rater annotator worker coder reviewer labeler labeller evaluator assessor participant "
    "respondent turker contributor workerid annotatorid raterid"
)
_MAYBE_RATER = _words("judge grader user username subject expert person who by ann anno annot wid")
_PEOPLE = _RATER | _words("human expert crowd manual")
_JUDGE = _words("judge prediction predicted pred auto strmatch")
_GOLD = _words("gold golden final consensus adjudicated truth groundtruth majority maj gt")
_LABEL = _words(
    "label rating score value verdict judgment judgement annotation answer response vote grade "
    "decision choice winner preference"
)
_QUESTION = _words("question criterion criteria aspect dimension attribute metric")
_SYSTEM = _words("system sys model method condition variant generator")
_CONFIDENCE = _words("confidence conf probability prob certainty")
_REMARK = _words("comment note remark feedback why thought critique") | frozenset(REASONS)
BATCHES = _words("round batch session")
_ASIDE = (
    _CONFIDENCE
    | _REMARK
    | BATCHES
    | _words("time timestamp date created updated started submitted duration sec ms count num n")
)
_ASIDE_AS_NOUN = _words(
    "attempt trial order position age gender sex race education status split version length len "
    "token agreement trust ip country temperature seed zscore mean avg median sd std"
)
"""Only as a name's last word: `sex_harassment` is a question."""

Shape = Literal["empty", "short", "prose", "list", "object", "records"]


def words_of(name: str) -> list[str]:
    """`WorkerIds` is `worker` and `id`, and `ann_2` is `ann` and `2`."""
    found = re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    return [re.sub(r"(?<=\w[^su])s$", "", word) if word not in _SYSTEM else word for word in found]


def kind_by_name(name: str) -> str | None:
    """Whose labels a column so called would hold, or who a rater so called would be."""
    words = set(words_of(name))
    if words & _GOLD:
        return "gold"
    if is_models_name(name):
        return "judge"
    numbered = re.fullmatch(
        r"(ann|anno|annot|annotation|r|label|rating|vote)\W?_?\d+", name.lower()
    )
    return "human" if words & _PEOPLE or numbered else "judge" if words & _JUDGE else None


def is_aside(name: str) -> bool:
    """A time, a remark or a fact about the rater, which is never a label."""
    words = [word for word in words_of(name) if not word.isdigit()]
    return (
        bool(set(words) & _ASIDE or set(words[-1:]) & _ASIDE_AS_NOUN) or "seconds" in name.lower()
    )


def pattern_of(name: str) -> str:
    """The same for `item_1` and `item_20`."""
    return re.sub(r"\d+", "#", name)


class Column:
    """Each trait is worked out when it is first needed, as most files need few."""

    def __init__(self, table: Table, name: str) -> None:
        self.table, self.name = table, name
        self.words = set(words_of(name))
        self.kind = kind_by_name(name)
        self.is_aside = is_aside(name)
        role = self.words - _OF_A_NAME
        role = set() if any(word.isdigit() for word in role) else role
        self.names_raters = len(role) == 1 and role <= _RATER
        self.may_name_raters = self.names_raters or (
            bool(role & (_RATER | _MAYBE_RATER)) and (len(role) == 1 or "by" in role)
        )
        is_id = self.words & _ID or any(map(_JOINED_ID.fullmatch, self.words))
        of_rating = self.words & (_RATER | {"label", "score", "rating", "annotation"})
        self.names_items = bool(is_id) and not (self.may_name_raters or self.is_aside or of_rating)
        self.names_labels = bool(self.words & _LABEL) and not self.words & _ID
        self.names_questions = bool(self.words & _QUESTION) and not self.words & _ID
        self.names_confidence = bool(self.words & _CONFIDENCE)
        self.names_remarks = bool(self.words & _REMARK)

    @cached_property
    def names_systems(self) -> bool:
        is_named = bool(self.words & _SYSTEM) and not self.names_labels
        return is_named and not (
            len(self.words) > 1 and self.numbers and self.words.isdisjoint(_ID)
        )

    @cached_property
    def sample(self) -> list[Any]:
        """Filled cells from all over the table, which may well be sorted."""
        cells = self.table.cells[self.name]
        spread = [c for c in cells[:: len(cells) // SAMPLE_ROWS + 1] if _is_filled(c)]
        is_sparse = len(spread) < SAMPLE_ROWS // 20
        return list(islice(filter(_is_filled, cells), SAMPLE_ROWS)) if is_sparse else spread

    @cached_property
    def shape(self) -> Shape:
        cells = self.sample[:200]
        if not cells:
            return "empty"
        if any(map(is_records, cells)):
            return "records"
        if any(isinstance(cell, dict) for cell in cells):
            return "object"
        texts = [as_text(cell) for cell in cells]
        if any(isinstance(cell, list) for cell in cells) or all(map(bracketed, texts[:20])):
            return "list"
        long = sum(
            len(t.split(maxsplit=_PROSE_WORDS)) >= _PROSE_WORDS or len(t) > _LONGEST_LABEL
            for t in texts
        )
        return "prose" if 2 * long > len(texts) else "short"

    @cached_property
    def codes(self) -> Positions:
        """A number for each distinct cell, and -1 for an empty one."""
        codes, texts = distinct_texts(self.table.texts(self.name))
        merged, _ = pd.factorize(np.array([text.strip() or None for text in texts], dtype=object))
        return merged[codes]

    @cached_property
    def distinct(self) -> int:
        return int(self.codes.max()) + 1

    @property
    def is_full(self) -> bool:
        return bool(self.codes.min() >= 0)

    @property
    def is_unique(self) -> bool:
        return self.distinct == len(self.table)

    @cached_property
    def values(self) -> Counter[str]:
        """The sample's labels, in one spelling. A list's are its entries."""
        counts: Counter[str] = Counter()
        for text, count in Counter(map(as_text, self.sample)).items():
            listed = bracketed(text) if self.shape in ("list", "object") else None
            for entry in listed.entries if listed else [text]:
                counts[folded(entry[:200])] += count
        return Counter({v: n for v, n in counts.items() if v and v not in NO_ANSWER})

    @cached_property
    def numbers(self) -> list[float]:
        """Empty unless it holds nothing else."""
        found = [as_number(value.removesuffix("%")) for value in self.values]
        return [] if None in found else [number for number in found if number is not None]

    @property
    def is_repeated_text(self) -> bool:
        """An `explanation` that each rater's row repeats is what they rated."""
        if self.shape != "prose" or not self.is_full or self.distinct <= MOST_LABELS:
            return False
        return bool(np.bincount(self.codes).min() > 1)

    @property
    def is_text(self) -> bool:
        """Words, however few, that are too varied to be labels."""
        return not self.may_hold_labels and (
            self.shape == "prose" or (len(self.values) > MOST_LABELS and not self.numbers)
        )

    @property
    def has_phrases(self) -> bool:
        """A column called `user` may hold what a user said."""
        return 4 * sum(value.count(" ") > 2 for value in self.values) > len(self.values)

    @property
    def has_fractions(self) -> bool:
        return any(not number.is_integer() for number in self.numbers)

    @property
    def counts_rows(self) -> bool:
        """Such a number says where a row stands, and nothing of which item it is."""
        first = self.table.texts(self.name)[:SAMPLE_ROWS].tolist()
        return any(first == [str(n + start) for n in range(len(first))] for start in (0, 1, 2))

    @cached_property
    def may_hold_labels(self) -> bool:
        is_tally = self.shape in ("list", "object") and self.words & {"count"}
        if (
            self.shape in ("empty", "records")
            or self.names_items
            or (self.is_aside and not is_tally)
        ):
            return False
        named = self.kind is not None or self.names_labels
        if self.shape == "prose":
            # A label can be a phrase, but then it comes up again and again.
            few = len(self.values) <= min(10, len(self.sample) // 5)
            return few and max(map(len, self.values)) <= _LONGEST_LABEL
        if self.shape != "short":
            named = named and all(bracketed(as_text(cell)) for cell in self.sample[:20])
            if named and self.shape == "object" and self.numbers and not self.kind:
                # `scores` may as well be keyed by what was measured.
                named = "count" in self.name or any(map(kind_by_name, _keys(self.sample[0])))
            return named and bool(self.numbers or 0 < len(self.values) <= MOST_LABELS)
        if len(self.values) <= MOST_LABELS:
            return bool(self.values)
        return named and bool(self.numbers or 2 * len(self.values) < len(self.sample))

    def is_fixed_by(self, groups: Positions) -> bool:
        """No group has two of its values."""
        filled = self.codes >= 0
        return count(joined([groups[filled], self.codes[filled]])) == count(groups[filled])


def _is_filled(cell: Any) -> bool:
    return not is_blank(cell) and cell != []


def _keys(cell: Any) -> list[str]:
    listed = bracketed(as_text(cell))
    return (listed and listed.keys) or []


def joined(codes: Sequence[Positions]) -> Positions:
    """A number for each distinct combination."""
    combined = codes[0] + 1
    for more in codes[1:]:
        combined = pd.factorize(combined * (int(more.max(initial=0)) + 2) + more + 1)[0]
    return combined


def count(codes: Positions) -> int:
    return len(pd.unique(codes))


def concord(groups: Iterable[object], labels: Iterable[str]) -> float:
    """How much more alike two labels are within a group than anywhere: 0 is chance, 1 always."""
    cells = Counter((g, label) for g, label in zip(groups, labels, strict=True) if label)
    sizes: Counter[object] = Counter()
    uses: Counter[str] = Counter()
    for (group, label), times in cells.items():
        sizes[group] += times
        uses[label] += times

    def pairs(counts: Iterable[int]) -> int:
        return sum(n * (n - 1) for n in counts)

    if not pairs(sizes.values()) or len(uses) < 2:
        return 0.0
    chance = pairs(uses.values()) / pairs([uses.total()])
    return (pairs(cells.values()) / pairs(sizes.values()) - chance) / (1 - chance)


def leaning(gap: float, items: int, raters: int, names: Sequence[Any]) -> float:
    """Above 0 if the supposed items and raters are the right way round.

    `gap` is how much more `concord` there is within an item than within a rater's work, and `names`
    are the raters'.
    """
    # Items mostly outnumber raters, and a study of just two items is rare.
    shape = max(-3, min(math.log2(items / raters), 3)) + 2 * ((raters < 3) - (items < 3))
    by_name = 2 * sum(is_raters_name(str(name)) for name in names) >= len(names)
    return gap / _TELLING_GAP + shape + 3 * by_name


def first_labels(column: Column, rows: int = SAMPLE_ROWS) -> list[str]:
    texts = [as_text(cell) for cell in column.table.cells[column.name][:rows]]
    spelled = {text: folded(text[:200]) for text in set(texts)}
    return ["" if spelled[text] in NO_ANSWER else spelled[text] for text in texts]


def concord_of(columns: Sequence[Column], *, down: bool = False) -> float:
    """Of the labels in each row or, with `down`, in each column."""
    labels = [first_labels(column, 50 * SAMPLE_ROWS // max(len(columns), 50)) for column in columns]
    groups = (n if down else row for n, own in enumerate(labels) for row in range(len(own)))
    return concord(groups, (label for own in labels for label in own))


def on_one_scale(columns: Sequence[Column]) -> list[list[Column]]:
    """Groups of columns that draw on the same labels, each in the file's order."""
    groups: list[tuple[set[str], list[Column]]] = []
    for column in columns:
        scale, members = set(column.values), [column]
        for other in [g for g in groups if 2 * len(g[0] & scale) >= min(len(g[0]), len(scale))]:
            groups.remove(other)
            scale, members = scale | other[0], other[1] + members
        groups.append((scale, members))
    order = {column.name: position for position, column in enumerate(columns)}
    return [sorted(members, key=lambda column: order[column.name]) for _, members in groups]
