"""A study at a glance: how far it has come, and how well people and judges agree."""

import streamlit as st

from annotate.api.access import CacheKey, Dataset, OpenStudy
from annotate.api.overview import OverviewPage
from annotate.api.settings import StudyProgress
from annotate.reports.layout.document import Block
from annotate.web.context import cache_key, dataset_of, progress_of, study_of
from annotate.web.menu import has_labels
from annotate.web.navigation import link_to
from annotate.web.text import escape
from annotate.web.widgets.next_step import show_next_step
from annotate.web.widgets.pairs import warn_of_places
from annotate.web.widgets.report_view import show_blocks, start_report
from annotate.wording import counted


def show(study: OpenStudy) -> None:
    st.title("Overview")
    warn_of_places(study)
    progress = progress_of(study)
    _progress(study, progress)
    if study.archived:
        st.info("This study is archived, and hands out no items. Settings opens it again.")
    else:
        show_next_step(progress)
    if not has_labels(study.task):
        st.info("This task asks only for free text, on which agreement cannot be measured.")
    elif (dataset := dataset_of(study)).ratings.empty:
        st.info("Once two people have answered the same items, their agreement is plotted here.")
    else:
        _agreement(study, dataset, progress)


def _progress(study: OpenStudy, progress: StudyProgress) -> None:
    about, labels = st.columns([3, 2], gap="medium")
    about.markdown(f"**{escape(study.name)}** &nbsp; {escape(study.task.title or study.task.name)}")
    facts = (
        counted(progress.items, "item"),
        f"{progress.labelled_items:,} labelled",
        f"{counted(progress.people, 'person', 'people')} invited",
        counted(len(progress.judges), "judge"),
    )
    about.caption(" · ".join(facts))
    if progress.labels_wanted:
        text = f"{progress.labels:,} of {counted(progress.labels_wanted, 'label')}"
        labels.progress(progress.labels / progress.labels_wanted, text)


def _agreement(study: OpenStudy, dataset: Dataset, progress: StudyProgress) -> None:
    start_report(dataset.provenance)
    show_blocks(study, _headline(cache_key(study), study), "overview")
    with st.container(horizontal=True):
        link_to("review", "Read the disagreements")
        if progress.judges:
            link_to("audit", "See whether each judge can be trusted")
            link_to("certify", "Label everything, with a stated error")
        link_to("quality", "Check the annotators")
        link_to("sample", "Draw a sample")


@st.cache_resource(max_entries=8, ttl=1800, show_spinner="Working out the agreement…")
def _headline(key: CacheKey, _study: OpenStudy) -> list[Block]:
    return OverviewPage(study_of(_study).context).headline()
