"""Search a study's items, and read or correct them."""

import streamlit as st

from annotate.api.access import OpenStudy
from annotate.api.items import STATES, ItemFilter, ItemPages
from annotate.reports.layout.numbers import words
from annotate.web.context import progress_of, study_of
from annotate.web.navigation import link_to, show_panels
from annotate.web.widgets.item_view import item_browser


def show(study: OpenStudy) -> None:
    if not progress_of(study).items and not ItemPages(study_of(study).context).find(ItemFilter()):
        st.info("This study has no items yet.")
        link_to("import_file", "Import items")
        return
    items = ItemPages(study_of(study).context)
    models, domains = items.filter_choices()
    show_panels("items", study, models)
    with st.container(horizontal=True):
        text = st.text_input("Search", st.query_params.get("item", ""), placeholder="Id or text")
        state = st.selectbox("State", STATES, index=None, placeholder="Any")
        model = st.selectbox("Model", models, index=None, placeholder="Any") if models else None
        domain = st.selectbox("Domain", domains, index=None, placeholder="Any") if domains else None
        answers = {
            f"{words(q.name)}: {q.describe(value)}": (q.name, value)
            for q in study.task.questions
            if not q.is_set
            for value in q.values
        }
        chosen = st.selectbox("Someone answered", answers, index=None, placeholder="Anything")
    wanted = ItemFilter(text.strip(), state, model, domain)
    keys = items.find(wanted, answers[chosen] if chosen else None)
    item_browser(study, keys, "items")
