"""Mount the labelling card. It talks to `routes.card`, and never reruns the page."""

import streamlit as st

from annotate.api.access import Mode, OpenStudy, card_data
from annotate.web.streamlit_internals import BEHIND_THE_SIDEBAR, CARD_STYLE

_LOADER = """
export default function ({ parentElement, data }) {
  const mounted = import(new URL("/card/card.js", location.origin).href)
    .then((module) => module.mount(parentElement, data));
  return () => mounted.then((unmount) => unmount());
}
"""


def show_card(study: OpenStudy, mode: Mode) -> None:
    card = st.components.v2.component("annotate_card", js=_LOADER, isolate_styles=False)
    st.html(CARD_STYLE + BEHIND_THE_SIDEBAR)
    data = card_data(study, mode)
    card(key=f"card-{mode}-{data['desk']}", data=data)
