"""Read disagreements one at a time, worst first."""

import io
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import streamlit as st

from annotate.reports.layout.numbers import words
from annotate.stats.dataset import Dataset
from annotate.stats.review import ORDERS, SURE, Between, Disagreement, Place
from annotate.studies.access import OpenStudy
from annotate.studies.exports import file_name
from annotate.studies.history.changes import question_title
from annotate.studies.history.events import revision
from annotate.studies.review import listing
from annotate.studies.review.listing import UNTAGGED, ReviewFilter
from annotate.studies.review.remarks import CAUSES, Remarks, cause_title, list_remarks
from annotate.web.context import dataset_of, study_of
from annotate.web.navigation import link_to
from annotate.web.pages.review import keys
from annotate.web.pages.review.case import show_case
from annotate.web.widgets.row_table import row_table
from annotate.web.widgets.text import escape

LISTED = 100
_BETWEEN: dict[Between, str] = {"people": "People against people", "judge": "Judge against gold"}


@dataclass
class Reading:
    """The list as it was when it was asked for, so that a change moves nothing under the reader."""

    asked: tuple[ReviewFilter, str | None]
    seen: dict[Place, Disagreement] = field(default_factory=dict)
    at: int = 0

    def move(self, by: int) -> None:
        self.at = min(max(self.at + by, 0), len(self.seen) - 1)


def show(study: OpenStudy) -> None:
    st.title("Review")
    if earlier := st.session_state.get(f"review-{study.id}"):
        keys.obey(study, earlier.move)
    keys.listen(study)
    dataset, remarks = dataset_of(study), list_remarks(study)
    if dataset.ratings.empty:
        st.info("Nothing is labelled yet. Disagreements show here once items have two answers.")
        link_to("people", "Invite annotators")
        return
    # Streamlit forgets a widget when its page is left, so each visit starts a new reading.
    returning = f"review-question-{study.id}" in st.session_state
    wanted, cause = _filters(study, dataset, remarks)
    reading = st.session_state.get(f"review-{study.id}")
    if not (returning and reading and reading.asked == (wanted, cause)):
        reading = st.session_state[f"review-{study.id}"] = Reading((wanted, cause))
    found = _found(study, dataset, wanted, remarks)
    for one in listing.with_cause(found, remarks, cause):
        reading.seen[one.place] = one
    if not reading.seen:
        narrowed = (wanted, cause) != (ReviewFilter(), None)
        st.info("No disagreement matches." if narrowed else "Nobody differs on any answer so far.")
        return
    places = list(reading.seen)
    _follow_table(study, reading, places)
    place = places[reading.at]
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button(
            "Previous",
            key="previous-repeats",
            shortcut="K",
            on_click=reading.move,
            args=(-1,),
            disabled=not reading.at,
        )
        last = reading.at == len(places) - 1
        st.button(
            "Next",
            key="next-repeats",
            shortcut="J",
            on_click=reading.move,
            args=(1,),
            disabled=last,
        )
        title = f"{place[0]} · {question_title(*place[1:])}"
        st.markdown(f"**{reading.at + 1:,} of {len(places):,}** · {escape(title)}", width="stretch")
        _download(study, wanted, cause)
    show_case(study, place, remarks.get(place, Remarks()), wanted.judge)
    _show_list(study, reading, found, remarks)


def _found(
    study: OpenStudy, dataset: Dataset, wanted: ReviewFilter, remarks: Mapping[Place, Remarks]
) -> Sequence[Disagreement]:
    # Most remarks are on what is listed anyway, and then a new one costs no new search.
    key = revision(study)
    found = _cached(key, wanted, (), dataset)
    others = sorted(remarks.keys() - {one.place for one in found})
    return _cached(key, wanted, tuple(others), dataset)


@st.cache_resource(max_entries=8, ttl=1800, show_spinner="Finding the disagreements…")
def _cached(
    key: tuple[str, int, int], wanted: ReviewFilter, remarked: tuple[Place, ...], _dataset: Dataset
) -> Sequence[Disagreement]:
    return listing.find_disagreements(_dataset, wanted, remarked)


def _filters(
    study: OpenStudy, dataset: Dataset, remarks: Mapping[Place, Remarks]
) -> tuple[ReviewFilter, str | None]:
    def choose(label: str, titles: Mapping[Any, str], unset: str, width: int = 165) -> Any:
        key = f"review-{label.lower()}-{study.id}"
        shown = titles.__getitem__
        return st.selectbox(label, titles, None, shown, key, placeholder=unset, width=width)

    ratings, task = dataset.ratings, study.task
    judges = ratings.loc[ratings["kind"] == "judge", "rater"].unique().tolist()
    sides: dict[tuple[Between, str | None], str] = {(b, None): t for b, t in _BETWEEN.items()}
    sides |= {("judge", name): f"{name} against gold" for name in judges if len(judges) > 1}
    causes = {UNTAGGED: "No tag", **CAUSES}
    causes |= {each.cause: cause_title(each.cause) for each in remarks.values() if each.cause}
    with st.container(horizontal=True):
        name = choose("Question", {name: words(name) for name in task.by_name}, "Any")
        name = name or (task.questions[0].name if len(task.questions) == 1 else None)
        question = task.by_name[name] if name else None
        labels = st.multiselect(
            "Labels",
            question.values if question else (),
            format_func=question.describe if question else str,
            max_selections=2,
            placeholder="Any pair" if question else "Choose a question first",
            disabled=not (question and question.values),
            key=f"review-labels-{study.id}-{name}",
            width=230,
        )
        between, judge = (judges and choose("Between", sides, "Anyone", 230)) or (None, None)
        cause = choose("Tag", causes, "Any")
        titles = {key: order.title for key, order in ORDERS.items()}
        if dataset.probabilities.empty:
            del titles[SURE]
        width = 290 if SURE in titles else 180
        order = st.selectbox("Order", titles, format_func=titles.__getitem__, width=width)
    return ReviewFilter(name, between, judge, tuple(labels), order), cause


def _download(study: OpenStudy, wanted: ReviewFilter, cause: str | None) -> None:
    def written() -> bytes:
        study_of(study).review(
            question=wanted.question,
            between=wanted.between,
            judge=wanted.judge,
            label=wanted.labels,
            cause=cause,
            order=wanted.order,
            out=(file := io.BytesIO()),
            format="csv",
        )
        return file.getvalue()

    st.download_button(
        "Download the list",
        written,
        file_name(study, "review", "csv"),
        "text/csv",
        icon=":material/download:",
        on_click="ignore",
        help="With each item's text, the judges' rationales, tags and comments.",
    )


def _follow_table(study: OpenStudy, reading: Reading, places: Sequence[Place]) -> None:
    """The table below marks the open row, and a click there opens another."""
    key = f"review-list-{study.id}-opened"
    if st.session_state.get(key) != st.session_state.get(f"{key}-marked"):
        reading.at = min(int(st.session_state[key]), len(places) - 1)
    st.session_state[key] = st.session_state[f"{key}-marked"] = str(reading.at)


def _show_list(
    study: OpenStudy,
    reading: Reading,
    found: Sequence[Disagreement],
    remarks: Mapping[Place, Remarks],
) -> None:
    st.subheader("The list")
    causes = listing.count_causes(found, remarks)
    counts = [f"{cause_title(cause)}: {count:,}" for cause, count in causes.items()]
    st.write(escape(" · ".join([*counts, f"No tag: {len(found) - sum(causes.values()):,}"])))
    start, still = reading.at // LISTED * LISTED, {one.place for one in found}
    rows = {}
    for at, one in enumerate(list(reading.seen.values())[start : start + LISTED], start):
        describe, noted = (
            study.task.by_name[one.question].describe,
            remarks.get(one.place, Remarks()),
        )
        gold = "Unresolved" if one.gold is None else describe(one.gold)
        gold = one.partly.describe(study.task.by_name[one.question]) if one.partly else gold
        rows[str(at)] = {
            "No.": at + 1,
            "Item": one.item,
            "Question": question_title(one.question, one.part),
            "Tag": cause_title(noted.cause) or None,
            "Gold": gold if one.place in still else "Changed since",
            "People": _counted(map(describe, one.people.values())),
            "Judges": _counted(describe(v) if v else "invalid" for v in one.judges.values()),
            "Comments": " · ".join(noted.comments.values()) or None,
        }
    row_table(rows, f"review-list-{study.id}", ticks=False)
    st.caption(
        "Worst means the widest gaps among people, plus the judges' gap from a gold that people "
        "back. Models' metrics use corrected gold. A judge that had answered is still scored on "
        "the gold as it stood."
    )


def _counted(answers: Iterable[str]) -> str | None:
    counts = Counter(answers).most_common()
    return ", ".join(f"{text} ({n})" if n > 1 else text for text, n in counts) or None
