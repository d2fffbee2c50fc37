"""The page that each person accepts before they see anything else."""

import streamlit as st

from annotate.api.access import OpenStudy
from annotate.api.settings import suggested_consent
from annotate.web.context import done, explained, study_of
from annotate.web.pages.settings.study import box_name
from annotate.web.text import region, safe_html
from annotate.web.widgets.drafts import Draft


def show(study: OpenStudy) -> None:
    draft = Draft(f"consent-{study.id}")
    kept = draft.box(box_name(study, "consent"))
    key = kept["key"]
    st.session_state.setdefault(key, study.settings.consent)
    st.write(
        "Each person accepts this page before they see anything else, and again whenever you "
        "reword it. Leave it empty for none."
    )
    with st.popover("Start from the suggested text"), st.form("suggest", border=False):
        st.write("It is a start, and no ethics review: your institution may require its own.")
        contact = st.text_input("How participants can reach you")
        if st.form_submit_button("Fill it in"):
            with explained():
                st.session_state[key] = suggested_consent(contact)
    left, right = st.columns(2, gap="medium")
    text = left.text_area("Consent page, in Markdown", height=420, **kept)
    with right.container(border=True, height=448):
        if text.strip():
            st.html(region("The consent page", safe_html(text, links=True)))
        else:
            st.caption("With no text, people go straight to the guidelines.")
    if draft.save_button("Save", changed=text != study.settings.consent):
        with explained():
            study_of(study).configure(consent=text.strip())
            draft.clear()
            done("Saved.")
