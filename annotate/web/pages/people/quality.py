"""How each person works: all of them in a table, and one in full."""

import time

import streamlit as st

from annotate.api.access import REMOVED, CacheKey, OpenStudy
from annotate.api.quality import QUALIFIED, Quality, QualityPages
from annotate.reports.plots.charts import drift_chart
from annotate.web.context import cache_key, study_of
from annotate.web.navigation import link_to
from annotate.web.pages.people.members import exclusion_button, pause_button, qualification_menu
from annotate.web.text import escape
from annotate.web.widgets.item_view import item_browser
from annotate.web.widgets.team import pick_row, text_table
from annotate.wording import counted

LARGE_STUDY = 10_000
"""Past this many submissions, the figures are refreshed once a minute, and not after each."""
_SHARES = ("Too fast", "Checks right", "Agreement", "Drift")


def show(study: OpenStudy) -> None:
    name_of_study, changes, submissions = cache_key(study)
    large = submissions > LARGE_STUDY
    moment = -int(time.time() // 60) if large else submissions
    everyone = _qualities((name_of_study, changes, moment), study)
    if large:
        st.caption("These figures are up to a minute old.")
    if not everyone:
        st.info("Nobody has answered yet. Each person's pace and accuracy will show here.")
        link_to("people", "Invite people")
        return
    if study.settings.provenance:
        st.caption(escape(study.settings.provenance))
    if waiting := QualityPages(study_of(study).context).count_messages():
        link_to("flags", f"Read {counted(waiting, 'flag or note', 'flags and notes')}")
    formats = {heading: st.column_config.NumberColumn(format="%.0f%%") for heading in _SHARES}
    formats["Drift"] = st.column_config.NumberColumn(format="%+.0f", help="In percentage points.")
    formats["Seconds an item"] = st.column_config.NumberColumn(format="%.1f")
    rows = {name: _row(one) for name, one in everyone.items()}
    name = pick_row("Look at one person", rows, f"annotator-{study.id}", column_config=formats)
    if name:
        _show_person(study, everyone[name])
    else:
        st.caption(
            "Pick someone for each figure's interval, and to pause or exclude them. A concern is a "
            "reason to read their work, and no verdict: careful people disagree too."
        )


@st.cache_resource(max_entries=2, ttl=1800, show_spinner="Going through everyone's answers…")
def _qualities(key: CacheKey, _study: OpenStudy) -> dict[str, Quality]:
    return QualityPages(study_of(_study).context).everyone()


def _row(one: Quality) -> dict[str, object]:
    work = one.work
    shares = (work.too_fast, one.practice["check"], work.agreement, work.drift)
    return {
        "Name": one.name + " (excluded)" * one.excluded,
        "Concerns": ", ".join(one.concerns).capitalize() or None,
        "Items": one.items,
        "Seconds an item": work.pace.value,
        **{
            heading: None if share.value is None else share.value * 100
            for heading, share in zip(_SHARES, shares, strict=True)
        },
        "Qualification": QUALIFIED[one.qualified],
    }


def _show_person(study: OpenStudy, one: Quality) -> None:
    report = QualityPages(study_of(study).context).person(one)
    member = report.member
    with st.container(horizontal=True):
        if member and member.role != REMOVED:
            pause_button(study, member)
        exclusion_button(study, one.name, one.excluded)
        if member and member.role == "annotator":
            qualification_menu(study, member)
    text_table(report.figures)
    if one.work.stretches:
        left, right = st.columns(2, gap="large")
        left.altair_chart(drift_chart(one.work.stretches, pace=False))
        right.altair_chart(drift_chart(one.work.stretches, pace=True))
    if report.by_question.rows:
        text_table(report.by_question)
    if hasty := one.work.hasty_items:
        st.markdown("**Answered too fast to have been read**")
        item_browser(study, hasty, f"hasty-{study.id}")
