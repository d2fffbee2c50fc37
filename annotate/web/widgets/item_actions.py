"""Buttons that put items right, for one item or for several."""

from collections.abc import Callable, Sequence

import streamlit as st

from annotate.api import Summary
from annotate.studies.access import REMOVED, OpenStudy
from annotate.studies.items.browsing import Standing, standing_of
from annotate.studies.progress import list_members
from annotate.web.context import done, explained, study_of
from annotate.web.widgets.text import escape
from annotate.wording import counted

Form = Callable[[OpenStudy, list[str], Standing, str], None]
_ONE_MORE, _AFRESH, _CLOSE = "Ask for one more label", "Ask everyone afresh", "Ask for no more"
_MEANINGS = {
    _ONE_MORE: "From someone who has not labelled it. Those who skipped it are asked again.",
    _AFRESH: "Its ratings and gold are set aside. Its earlier revision keeps them.",
    _CLOSE: "Takes back an earlier reopening.",
}


def show_actions(study: OpenStudy, keys: Sequence[str], widget_key: str) -> None:
    """Only those that apply to some of the items."""
    standing = standing_of(study, keys)
    # Tied to these very items, so that a half-filled form never acts on others.
    widget_key = f"{widget_key}-{hash(tuple(keys))}"
    forms: list[tuple[str, str, Form, int]] = [
        ("Restore", "undo", _restore, standing.withdrawn),
        ("Reopen", "replay", _reopen, standing.for_people),
        ("Assign", "person_add", _assign, standing.for_people),
        ("Withdraw", "block", _withdraw, len(keys) - standing.withdrawn),
    ]
    named = ", ".join(keys[:3]) + (f" and {len(keys) - 3:,} more" if len(keys) > 3 else "")
    for label, icon, form, applies in forms:
        if applies:
            key = f"{widget_key}-{label}-{st.session_state.get('item_changes', 0)}"
            with st.popover(label, icon=f":material/{icon}:", key=key):
                st.markdown(f"**{escape(named)}**")
                form(study, list(keys), standing, f"{key}-form")


def ask_reason() -> str:
    return st.text_input("Reason, for the history")


def confirm(change: Callable[[], Summary]) -> None:
    with explained():
        result = change()
        # New keys close the form and empty it.
        st.session_state["item_changes"] = st.session_state.get("item_changes", 0) + 1
        done(result.text)


def _withdraw(study: OpenStudy, keys: list[str], standing: Standing, key: str) -> None:
    with st.form(key, border=False, width=380):
        st.caption(
            "Out of queues, statistics, gold, exports and runs. The ratings are kept, reports "
            "count what was withdrawn, and it can be restored."
        )
        reason, number = ask_reason(), len(keys) - standing.withdrawn
        if st.form_submit_button(f"Withdraw {counted(number, 'item')}", type="primary"):
            confirm(lambda: study_of(study).withdraw(keys, reason=reason))


def _restore(study: OpenStudy, keys: list[str], standing: Standing, key: str) -> None:
    with st.form(key, border=False, width=380):
        st.caption("Back in the study, with all ratings.")
        reason = ask_reason()
        if st.form_submit_button(f"Restore {counted(standing.withdrawn, 'item')}", type="primary"):
            confirm(lambda: study_of(study).restore(keys, reason=reason))


def _reopen(study: OpenStudy, keys: list[str], standing: Standing, key: str) -> None:
    ways = [_ONE_MORE, _AFRESH, *[_CLOSE] * bool(standing.reopened)]
    with st.form(key, border=False, width=380):
        way = st.radio(
            "How", ways, captions=[_MEANINGS[w] for w in ways], label_visibility="collapsed"
        )
        reason, more = ask_reason(), int(way != _CLOSE)
        if st.form_submit_button(
            f"Apply to {counted(standing.for_people, 'item')}", type="primary"
        ):
            api = study_of(study)
            confirm(lambda: api.reopen(keys, more=more, afresh=way == _AFRESH, reason=reason))


def _assign(study: OpenStudy, keys: list[str], standing: Standing, key: str) -> None:
    names = [
        member.name
        for member in list_members(study)
        if member.role != REMOVED and not (member.paused or member.excluded)
    ]
    if not names:
        st.write("Nobody is in this study yet. Invite people first.")
        return
    with st.form(key, border=False, width=380):
        st.caption("They get it before any other item, even if it has enough labels.")
        name = st.selectbox("To", names, index=None, placeholder="Choose a person")
        reason = ask_reason()
        with st.container(horizontal=True):
            label = f"Assign {counted(standing.for_people, 'item')}"
            assigning = st.form_submit_button(label, type="primary")
            ending = bool(standing.assigned) and st.form_submit_button("Unassign")
        if ending:
            confirm(lambda: study_of(study).unassign(keys, reason=reason))
        elif assigning and name is None:
            st.error("Choose a person first.")
        elif assigning and name is not None:
            confirm(lambda: study_of(study).assign(keys, to=name, reason=reason))
