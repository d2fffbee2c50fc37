"""Every change to the study, newest first."""

import streamlit as st

from annotate.api.access import OpenStudy
from annotate.api.quality import CHANGES_A_PAGE, KINDS, USUAL_KINDS, ChangeFilter, QualityPages
from annotate.reports.layout.numbers import utc
from annotate.reports.layout.tables import Cell, Table
from annotate.web.context import study_of
from annotate.web.text import verbatim
from annotate.web.widgets.choices import titled
from annotate.web.widgets.team import pick_page, text_table
from annotate.wording import counted

LONGEST_TEXT = 200


def show(study: OpenStudy) -> None:
    pages = QualityPages(study_of(study).context)
    names = pages.rater_names()
    with st.container(horizontal=True):
        kinds = st.multiselect("Kind", KINDS, placeholder="All but first answers")
        rater = st.selectbox("By or about", names, index=None, placeholder="Anyone")
        item = st.text_input("Item", placeholder="Its exact id")
        wanted = ChangeFilter(kinds or USUAL_KINDS, rater, item.strip())
        total = pages.count_changes(wanted)
        page = pick_page(total, CHANGES_A_PAGE, f"history-{study.id}")
    if not total:
        st.info("No change matches. For answers that were never changed, choose First answers.")
        return
    found, title = pages.history(wanted, page), titled(study)
    rows: list[list[Cell]] = [
        [
            utc(change.at) or "",
            change.kind,
            change.by,
            title(change.about),
            title(change.text)[:LONGEST_TEXT] + "…" * (len(change.text) > LONGEST_TEXT),
            change.guidelines and f"Version {change.guidelines}",
        ]
        for change in found
    ]
    st.caption(f"{counted(total, 'change')}, newest first")
    with st.container(key="history"):
        text_table(Table("", ["When (UTC)", "Kind", "By", "About", "What", "Guidelines"], rows))
    if long := [change for change in found if len(change.text) > LONGEST_TEXT]:
        with st.expander("Long entries in full"):
            for change in long:
                verbatim(f"{utc(change.at)}, {change.by}\n{change.text}")
