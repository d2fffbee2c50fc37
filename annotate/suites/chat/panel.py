"""The page on which people chat, and the tab of Converse that opens and watches live chat."""

import streamlit as st

from annotate.api.access import OpenStudy, card_data, is_researcher
from annotate.suites.chat import setup
from annotate.suites.chat.methods import ChatOpening, LiveChat
from annotate.suites.common.methods import RunSource
from annotate.suites.recovery.queries import is_recovery
from annotate.suites.recovery.user import FEWEST_TURNS, MOST_TURNS, USUAL_TURNS
from annotate.web.context import done, study_of, workspace_of
from annotate.web.navigation import link_to
from annotate.web.site import card_address
from annotate.web.streamlit_internals import BEHIND_THE_SIDEBAR
from annotate.web.text import escape
from annotate.web.widgets.runs import choose_models

# The conversation talks to `chat.routes`, and never reruns the page.
_LOADER = """
export default function ({ parentElement, data }) {
  import(new URL("/card/chat/chat.js", location.origin).href)
    .then((module) => module.mount(parentElement, data));
}
"""


def chat_page(study: OpenStudy) -> None:
    component = st.components.v2.component("annotate_chat", js=_LOADER, isolate_styles=False)
    st.html(BEHIND_THE_SIDEBAR)
    card = card_address(study.name, "label", researcher=is_researcher(study.db, study.actor))
    data = card_data(study, "label") | {"card": card}
    component(key=f"chat-{data['desk']}", data=data)


def setup_tab(study: OpenStudy, source: RunSource) -> None:
    recovery = is_recovery(study.task)
    st.caption(
        f"People play the user, given {'a benign intent' if recovery else 'a persona'}, against a "
        "model whose name they never see. Each conversation joins this study, and its author "
        "rates it first."
    )
    overview = setup.overview(study)
    if overview:
        _show_overview(study, overview)
    if overview and overview.is_open:
        return
    if not source.items:
        st.info("This study has no items to take openers from. Import some first.")
        return
    models = choose_models(study.actor, "chat-models", "Models, one dealt to each conversation")
    if not models:
        return
    with st.container(horizontal=True):
        each = st.number_input(
            "Conversations for each person", 1, setup.MOST_EACH, setup.USUAL_EACH
        )
        fewest = FEWEST_TURNS if recovery else 1
        turns = st.number_input("Turns in one, at most", fewest, MOST_TURNS, USUAL_TURNS)
    st.markdown(f"Each person can make up to {each * turns:,} calls.")
    if st.button("Open live chat", type="primary"):
        ChatOpening(workspace_of(study.actor).context).open_chat(
            study.name, models, source=source, each=each, turns=turns
        )
        done("Live chat is open.")


def _show_overview(study: OpenStudy, overview: setup.ChatOverview) -> None:
    st.markdown(f"**{escape(str(overview))}**")
    if overview.trouble:
        st.error(escape(f"The latest reply failed. {overview.trouble}"))
    st.dataframe(overview.table.frame(), hide_index=True, width="content")
    st.caption(escape(overview.table.note))
    if overview.is_open:
        with st.container(horizontal=True, vertical_alignment="center"):
            if st.button("Close live chat"):
                LiveChat(study_of(study).context).close_chat()
                done("Live chat is closed.")
            link_to("people", "Invite people")
