"""What the app says about who is signed in."""

import streamlit as st

from annotate.api.access import Actor, SignIns
from annotate.web import oidc
from annotate.web.context import database, sign_in_token
from annotate.web.text import escape


def signed_out(reason: str = "") -> None:
    st.title("intent-annotate")
    st.info(escape(reason), icon=":material/login:")
    if oidc.is_enabled():
        oidc.offer()
    st.caption("If you run this installation, `annotate owner` prints a link for you.")


def no_study() -> None:
    st.title("intent-annotate")
    st.info("You are not in any study at the moment. Ask the study's researcher for a new link.")


def signed_in_as(actor: Actor) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(escape(actor.name))
        if st.button("Sign out", type="tertiary", icon=":material/logout:"):
            SignIns(database()).end(sign_in_token())
            st.rerun()
