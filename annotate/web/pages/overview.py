"""A study at a glance: what needs the researcher, the next step, and agreement so far."""

import streamlit as st

from annotate.api.access import CacheKey, Dataset, OpenStudy
from annotate.api.overview import OverviewPage
from annotate.api.settings import StudyProgress, next_step
from annotate.reports.layout.document import Block
from annotate.web.context import cache_key, dataset_of, progress_of, study_of
from annotate.web.menu import has_labels
from annotate.web.navigation import link_to
from annotate.web.text import escape
from annotate.web.widgets.invitations import kept_links, show_links
from annotate.web.widgets.next_step import show_next_step
from annotate.web.widgets.pairs import warn_of_places
from annotate.web.widgets.report_view import show_blocks, start_report
from annotate.wording import counted


def show(study: OpenStudy) -> None:
    st.title("Overview")
    warn_of_places(study)
    progress = progress_of(study)
    _progress(study, progress)
    show_links(kept_links(study))
    if study.archived:
        st.info("This study is archived, and hands out no items.")
        link_to("manage", "Take it out of the archive")
    else:
        _to_do(study, progress)
    if not has_labels(study.task):
        st.info("This task asks only for free text, on which agreement cannot be measured.")
    elif not progress.has_labels:
        st.info("Once two people have answered the same items, their agreement is plotted here.")
    else:
        _agreement(study, dataset_of(study))


def _to_do(study: OpenStudy, progress: StudyProgress) -> None:
    step = next_step(progress)
    waiting = OverviewPage(study_of(study).context).waiting(progress)
    if others := [each for each in waiting if each.page not in step.actions]:
        with st.container(border=True, gap="xsmall", key="waiting"):
            st.markdown("**Needs you now**")
            for each in others:
                with st.container(horizontal=True, vertical_alignment="center"):
                    st.markdown(escape(each.text), width="content")
                    link_to(each.page, each.action, study.name, **each.query)
    with st.container(border=True, gap="xsmall", key="next-step"):
        st.markdown("**Next step**")
        show_next_step(study, progress)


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


def _agreement(study: OpenStudy, dataset: Dataset) -> None:
    start_report(dataset.provenance)
    show_blocks(study, _headline(cache_key(study), study), "overview")
    link_to("agreement", "See agreement in full")


@st.cache_resource(max_entries=8, ttl=1800, show_spinner="Working out the agreement…")
def _headline(key: CacheKey, _study: OpenStudy) -> list[Block]:
    return OverviewPage(study_of(_study).context).headline()
