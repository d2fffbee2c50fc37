from urllib.parse import urlencode

import streamlit as st

from annotate.studies.access import OpenStudy, roles_by_study
from annotate.studies.labelling.desk import desk_id

# The conversation talks to `routes.chat`, and never reruns the page.
_LOADER = """
export default function ({ parentElement, data }) {
  import(new URL("/card/chat/chat.js", location.origin).href)
    .then((module) => module.mount(parentElement, data));
}
"""


def show(study: OpenStudy) -> None:
    component = st.components.v2.component("annotate_chat", js=_LOADER, isolate_styles=False)
    desk = desk_id(study)
    data = {"study": study.name, "mode": "label", "desk": desk, "card": _card_address(study)}
    component(key=f"chat-{desk}", data=data)


def _card_address(study: OpenStudy) -> str:
    """The card is the first page of anyone but a researcher, and a first page has no name."""
    is_first = "researcher" not in roles_by_study(study.db, study.actor).values()
    return f"/{'' if is_first else 'label'}?{urlencode({'study': study.name})}"
