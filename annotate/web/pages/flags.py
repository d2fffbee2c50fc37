"""Flags and notes, to read and tick off."""

from functools import partial

import streamlit as st

from annotate.api.access import OpenStudy
from annotate.api.quality import MESSAGES_A_PAGE, Message, QualityPages
from annotate.reports.layout.numbers import utc
from annotate.web.context import study_of
from annotate.web.text import escape, verbatim
from annotate.web.widgets.item_actions import show_actions
from annotate.web.widgets.item_view import show_item
from annotate.web.widgets.team import action, pick_page
from annotate.wording import counted


def show(study: OpenStudy) -> None:
    st.title("Flags")
    pages = QualityPages(study_of(study).context)
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        box = st.radio(
            "Show", ("Waiting", "Handled"), horizontal=True, label_visibility="collapsed"
        )
        handled, flags_only = box == "Handled", st.checkbox("Flags only")
        total = pages.count_messages(handled=handled, flags_only=flags_only)
        page = pick_page(total, MESSAGES_A_PAGE, f"inbox-{study.id}")
    messages = pages.messages(handled=handled, flags_only=flags_only, page=page)
    if not messages:
        st.info(f"Nothing is {box.lower()}. What people flag or note on the card arrives here.")
        return
    ticked = []
    above = st.container(horizontal=True, vertical_alignment="center")
    for message in messages:
        with st.container(border=True):
            ticked += [message.item] * _show_message(study, pages, message, handled)
    with above:
        if keys := list(dict.fromkeys(ticked)):
            st.markdown(f"**{counted(len(keys), 'item')} ticked**", width="content")
            show_actions(study, keys, "inbox-ticked")
        else:
            st.caption(counted(total, "flag or note", "flags and notes"), width="content")
            st.caption("Tick some to withdraw, reopen or assign their items.")
    if not handled and len(messages) > 1:
        # The key names the messages, so that one that arrives meanwhile is not ticked off unread.
        ids = [message.id for message in messages]
        change = partial(pages.set_handled, ids, True)
        action(f"Mark these {len(ids)} as handled", change, "Handled.", key=f"all-{ids}")


def _show_message(study: OpenStudy, pages: QualityPages, message: Message, handled: bool) -> bool:
    """Show one flag or note, and return whether it is ticked."""
    marks = ":red-badge[Flagged] " * message.flagged + ":gray-badge[Skipped] " * message.skipped
    marks += ":orange-badge[Withdrawn] " * message.item_withdrawn
    with st.container(horizontal=True, vertical_alignment="center"):
        key = f"tick-{message.id}-{st.session_state.get('item_changes', 0)}"
        ticked = st.checkbox(escape(f"Tick {message.item}"), key=key, label_visibility="collapsed")
        st.markdown(
            f"{marks}**{escape(message.author)}** on {escape(message.item)}, "
            f"{escape(utc(message.at) or '')} UTC",
            width="stretch",
        )
    if message.note:
        verbatim(message.note)
    with st.container(horizontal=True, vertical_alignment="center"):
        action(
            "Reopen" if handled else "Mark as handled",
            partial(pages.set_handled, [message.id], not handled),
            "Reopened." if handled else "Handled.",
            key=f"handle-{message.id}",
        )
        opened = st.toggle("Show the item", key=f"item-{message.id}")
    if opened:
        show_item(study, message.item, f"inbox-{message.id}")
    return ticked
