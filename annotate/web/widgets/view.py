"""Choose which items and labels the analysis pages see. The choice holds on all of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import streamlit as st

from annotate.api.access import CacheKey, OpenStudy
from annotate.api.analysis import IntervalsFor, Labels
from annotate.api.study_analysis import AnalysisPages
from annotate.reports.layout.numbers import words
from annotate.web.context import cache_key, study_of
from annotate.web.text import escape

MAX_OPTIONS = 50
POPULATIONS: dict[IntervalsFor, str] = {"process": "Items like these", "items": "These very items"}


@dataclass(frozen=True)
class View:
    """The chosen filter, merged labels and grouping. It can be a cache's key."""

    where: tuple[tuple[str, tuple[str, ...]], ...] = ()
    relabel: tuple[tuple[str, str], ...] = ()
    by: tuple[str, ...] = ()
    population: IntervalsFor = "process"

    def labels(self, study: OpenStudy) -> Labels:
        return study_of(study).view(
            where=dict(self.where), relabel=dict(self.relabel), population=self.population
        )

    def for_saving(
        self, study: OpenStudy, real_names: bool = False
    ) -> tuple[Labels, tuple[str, ...]]:
        """Return the labels and `by` for a download, with pseudonyms unless `real_names`."""
        return analysis_of(study).for_download(self.labels(study), self.by, real_names)


def analysis_of(study: OpenStudy) -> AnalysisPages:
    return AnalysisPages(study_of(study).context)


def choose_view(study: OpenStudy, *, has_rates: bool = True) -> View:
    columns = _columns(cache_key(study), study)
    kept: dict[str, Any] = st.session_state.setdefault(f"view-{study.id}", {})
    labels = {
        f"{question.name}:{value}": f"{words(question.name)}: {question.describe(value)}"
        for question in study.task.questions
        if len(question.values) <= MAX_OPTIONS
        for value in question.values
    }

    def several(label: str, name: str, options: Sequence[str], **style: Any) -> list[str]:
        # Streamlit forgets a widget's value on another page, so it is kept apart.
        key = f"view-{study.id}-{name}"
        earlier = st.session_state.get(key, kept.get(name, []))
        st.session_state[key] = [one for one in earlier if one in options]
        kept[name] = chosen = st.multiselect(escape(label), options, key=key, **style)
        return list(chosen)

    with st.popover("Filter and group", icon=":material/filter_list:", key=f"filter-{study.id}"):
        filtered = several("Keep only some items, by", "where", list(columns), format_func=words)
        where = [
            (c, tuple(several(words(c), f"is-{c}", columns[c], placeholder="Any")))
            for c in filtered
        ]
        by = several("Group by", "by", list(columns), format_func=words, max_selections=3)
        merged = several("Merge labels", "merge", list(labels), format_func=labels.get)
        name = ""
        if merged:
            key = f"view-{study.id}-name"
            st.session_state.setdefault(key, kept.get("name", ""))
            hint = "Nothing stored is changed. Without a name, they are read as the first of them."
            kept["name"] = name = st.text_input("Call them", key=key, help=hint).strip()
        population = _choose_population(study, kept) if has_rates else "process"
    first = {key.partition(":")[0]: key.partition(":")[2] for key in reversed(merged)}
    relabel = {key: name or first[key.partition(":")[0]] for key in merged}
    return View(
        tuple((column, values) for column, values in where if values),
        tuple((key, new) for key, new in relabel.items() if key.partition(":")[2] != new),
        tuple(by),
        population,
    )


def _choose_population(study: OpenStudy, kept: dict[str, Any]) -> IntervalsFor:
    key = f"view-{study.id}-population"
    st.session_state.setdefault(key, kept.get("population", "process"))
    chosen: IntervalsFor = st.radio(
        "Intervals are for",
        list(POPULATIONS),
        format_func=POPULATIONS.__getitem__,
        key=key,
        horizontal=True,
        help="A fixed benchmark's score is about these very items. Its intervals are narrower, "
        "and shrink to nothing once every item is labelled.",
    )
    kept["population"] = chosen
    return chosen


@st.cache_resource(max_entries=8, ttl=1800, show_spinner=False)
def _columns(key: CacheKey, _study: OpenStudy) -> dict[str, list[str]]:
    return analysis_of(_study).filters()
