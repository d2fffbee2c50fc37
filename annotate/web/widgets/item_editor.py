"""Correct an item's text, and read or bring back its earlier revisions."""

from functools import partial
from typing import Literal

import streamlit as st

from annotate.api.access import OpenStudy
from annotate.api.items import ItemPages, ItemView, StoredItem
from annotate.errors import UserError
from annotate.web.context import explained, study_of
from annotate.web.text import escape, pieces_of, verbatim
from annotate.web.widgets.item_actions import ask_reason, confirm
from annotate.wording import counted

MOST_BOXES, BOX_CHARACTERS = 20, 30_000
"""An item with more texts, or more characters, is edited a box at a time."""
_GROWS_TO = 5_000
_CHOICES = {
    True: ("They stand", "For a change that would alter nobody's answer."),
    False: ("Set them aside, and ask again", "They stay with the old text, as does its gold."),
}


def edit_button(study: OpenStudy, view: ItemView, widget_key: str) -> None:
    if view.item.content and st.button("Edit", icon=":material/edit:", key=f"{widget_key}-edit"):
        _editor(study, view)


@st.dialog("Edit the item", width="large", dismissible=False)
def _editor(study: OpenStudy, view: ItemView) -> None:
    """Edit the revision that the dialog was opened on, so that a colleague's edit is noticed."""
    item, key = view.item, f"edit-{view.item.id}-{view.item.text_revision}"
    st.caption(escape(f"{item.key}, revision {item.text_revision}"))
    pieces = {place: pieces_of(text, BOX_CHARACTERS) for place, text in view.texts.items()}
    boxes = _chosen_boxes(item, pieces, key)
    with explained(), st.form(key, border=False):
        changes = {}
        for (place, at), title in boxes.items():
            own = pieces[place]
            height: Literal["content"] | int = "content" if len(own[at]) <= _GROWS_TO else 360
            typed = st.text_area(escape(title), own[at], height=height, key=f"{key}-{place}-{at}")
            # A browser's text box changes line endings, which is no edit.
            if _lines(typed) != _lines(own[at]):
                changes[place] = "".join([*own[:at], typed, *own[at + 1 :]])
        keep = _ask_about_ratings(study, item.key)
        reason = ask_reason()
        with st.container(horizontal=True):
            saving = st.form_submit_button("Save the new text", type="primary")
            if st.form_submit_button("Cancel"):
                st.rerun()
        if saving and not changes:
            raise UserError("The text is as it was. Change it, or cancel.")
        if saving:
            edit = partial(study_of(study).edit, item.key, changes, seen=item.text_revision)
            confirm(partial(edit, keep_ratings=keep, reason=reason))


def _chosen_boxes(
    item: StoredItem, pieces: dict[str, list[str]], key: str
) -> dict[tuple[str, int], str]:
    """The titles of the boxes to show, by place and piece. Of a long item, the reader picks one."""
    titles = {
        (place, at): _title(item, place) + f", piece {at + 1} of {len(own)}" * (len(own) > 1)
        for place, own in pieces.items()
        for at in range(len(own))
    }
    size = sum(len(pieces[place][at]) for place, at in titles)
    if len(titles) <= MOST_BOXES and size <= BOX_CHARACTERS:
        return titles
    starts = {
        f"{title}: {' '.join(pieces[place][at][:80].split())}": (place, at)
        for (place, at), title in titles.items()
    }
    chosen = starts[st.selectbox("Text to edit", starts, key=f"{key}-which")]
    st.caption("This item is long, so one text shows at a time. Save it before you choose another.")
    return {chosen: titles[chosen]}


def _lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _ask_about_ratings(study: OpenStudy, key: str) -> bool | None:
    # Read afresh, since someone may have rated the item while the dialog was open.
    now = ItemPages(study_of(study).context).view(key)
    answers = sum(each.current and bool(each.values) for each in now.answers)
    if not answers:
        return None
    return ask_whether_ratings_stand(f"Earlier ratings, by {counted(answers, 'rater')}")


def ask_whether_ratings_stand(label: str) -> bool | None:
    """Ask whether ratings hold for a changed text. Return None until the reader chooses."""
    return st.radio(
        label,
        list(_CHOICES),
        index=None,
        format_func=lambda keep: _CHOICES[keep][0],
        captions=[meaning for _, meaning in _CHOICES.values()],
    )


def _title(item: StoredItem, place: str) -> str:
    field, _, inner = place.partition(".")
    value = item.content[field]
    if (
        isinstance(value, list)
        and isinstance(entry := value[int(inner) - 1], dict)
        and "role" in entry
    ):
        return f"Message {inner}, {entry['role']}"
    return f"{field}{inner and ': '}{inner}".replace("_", " ").capitalize()


def show_revisions(study: OpenStudy, view: ItemView, widget_key: str) -> None:
    item = view.item
    if item.text_revision == 1:
        return
    with st.expander(counted(item.text_revision - 1, "earlier revision")):
        for earlier in view.earlier:
            revision = earlier.revision
            with st.container(horizontal=True, vertical_alignment="center"):
                st.markdown(f"**Revision {revision}**", width="stretch")
                label, key = "Bring back, with its ratings", f"{widget_key}-back-{revision}"
                if st.button(label, key=f"{key}-{item.text_revision}"):
                    confirm(partial(study_of(study).edit, item.key, revision=revision))
            if changed := [f"{place}: {text}" for place, text in earlier.differences.items()]:
                verbatim("\n\n".join(changed))
            if earlier.same_as_now:
                st.caption("The same text as now.")
