import streamlit as st

from annotate.api.access import OpenStudy
from annotate.web.pages.people import crowd, members, payment
from annotate.web.widgets.team import show_tabs


def show(study: OpenStudy) -> None:
    st.title("People")
    tabs = {"Members": members.show, "Crowd": crowd.show, "Payment": payment.show}
    show_tabs(study, "people_tab", tabs)
