"""Choose a question or a judge, starting on one that has something to show."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import streamlit as st

from annotate.api.access import CacheKey, Dataset, OpenStudy, cache_key
from annotate.judge_names import with_titles
from annotate.web.context import dataset_of, judge_titles_of

Evidence = tuple[int, int]
"""The answers that can be compared with someone else's, and all answers."""


@dataclass(frozen=True)
class _Counts:
    people: dict[str, Evidence]
    """By question."""
    judges: dict[tuple[str, str], Evidence]
    """By question and judge."""


def usual_question(study: OpenStudy, names: Sequence[str], *, judged: bool) -> int:
    """Return the index of the first question that has answers to compare."""
    counts = _counts(cache_key(study), dataset_of(study))
    if not (judged and counts.judges):
        return _first_with_data(names, counts.people, share=0)
    best: dict[str, Evidence] = {}
    for (question, _), found in counts.judges.items():
        best[question] = max(found, best.get(question, found))
    return _first_with_data(names, best, share=0)


def choose_judge(
    study: OpenStudy, label: str, names: Sequence[str], question: str | None = None, **style: Any
) -> Any:
    """Draw a choice of judge that starts on a full run, not a trial. None without names."""
    best: dict[str, Evidence] = {}
    for (asked, judge), found in _counts(cache_key(study), dataset_of(study)).judges.items():
        if question in (None, asked):
            best[judge] = max(found, best.get(judge, found))
    at = _first_with_data(names, best, share=0.5)
    return st.selectbox(
        label, names, at, format_func=titled(study), key=f"judge-{study.id}", **style
    )


def titled(study: OpenStudy) -> Callable[[str], str]:
    """Make a function that puts the judges' titles in a text, in place of their stored names."""
    return partial(with_titles, titles=judge_titles_of(study))


def _first_with_data(names: Sequence[str], evidence: Mapping[str, Evidence], share: float) -> int:
    """Return the index of the first name with more than `share` of the best one's evidence."""
    for kind in zip(*(evidence.get(name, (0, 0)) for name in names), strict=True):
        if max(kind):
            return next(at for at, count in enumerate(kind) if count > share * max(kind))
    return 0


@st.cache_resource(max_entries=8, ttl=1800, show_spinner=False)
def _counts(key: CacheKey, _dataset: Dataset) -> _Counts:
    ratings = _dataset.ratings
    judged, valid = ratings["kind"] == "judge", ratings["value"].notna()
    cell = ratings.groupby(["item", "question"], sort=False).ngroup()
    labelled = (~judged & valid).groupby(cell).transform("any")
    voted = ratings[(ratings["kind"] == "human") & valid]
    shared = voted.duplicated(["item", "part", "question"], keep=False)
    people = shared.groupby(voted["question"]).agg(["sum", "size"])
    answers = ratings[judged & valid]
    judges = labelled[judged & valid].groupby([answers["question"], answers["rater"]])
    return _Counts(_pairs(people), _pairs(judges.agg(["sum", "size"])))


def _pairs(table: Any) -> dict[Any, Evidence]:
    return {name: (int(compared), int(given)) for name, compared, given in table.itertuples()}
