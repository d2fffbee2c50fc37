"""A study's settings, and its consent page."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from annotate.api.access import OpenStudy
from annotate.api.settings import setting_range, suggested_consent
from annotate.web.context import done, explained, study_of
from annotate.web.navigation import link_to
from annotate.web.text import safe_html
from annotate.web.widgets.drafts import Draft

Kept = dict[str, Any]
Widget = Callable[[str, str, Any, Kept], Any]
"""Draws a setting from its name, label, value and draft keywords, and returns the new value."""


def _number(name: str, label: str, value: int, kept: Kept) -> int:
    least, most = setting_range(name)
    return int(st.number_input(label, least, most, value, **kept))


def _percent(name: str, label: str, value: float, kept: Kept) -> float:
    most = setting_range(name)[1] * 100.0
    typed = st.number_input(label, 0.0, most, value * 100.0, 5.0, "%g", **kept)
    return value if typed == value * 100.0 else round(typed / 100, 6)


def _choice(options: dict[Any, str], _: str, label: str, value: Any, kept: Kept) -> Any:
    at = list(options).index(value)
    return st.selectbox(label, list(options), at, format_func=options.__getitem__, **kept)


def _text(_: str, label: str, value: str, kept: Kept) -> str:
    return st.text_area(label, value, height=110, **kept)


SECTIONS: dict[str, dict[str, tuple[Widget, str, str]]] = {
    "Handing out items": {
        "wanted": (_number, "People for each item", "Agreement needs 2. With 3, ties are rarer."),
        "lease_minutes": (
            _number,
            "Minutes an absent person keeps items",
            "Then others get them. A late answer is kept.",
        ),
    },
    "Disagreements": {
        "disputes": (
            partial(_choice, {"ties": "Tied votes only", "disagreements": "Every disagreement"}),
            "Adjudicators settle",
            "Until then, a tie has no gold label.",
        ),
        "extra_rater": (
            partial(_choice, {False: "Goes to an adjudicator", True: "Asks one more person first"}),
            "A disputed item",
            "One more vote settles most ties.",
        ),
        "gold_method": (
            partial(
                _choice,
                {
                    "majority": "The majority",
                    "dawid_skene": "Dawid-Skene",
                    "median": "The median",
                    "mean": "The mean",
                },
            ),
            "Votes become gold by",
            "Dawid-Skene trusts reliable people more, and needs many items from each. The median "
            "and the mean are for ordered scales; other questions then take the majority.",
        ),
    },
    "Quality": {
        "pass_mark": (_percent, "Pass mark, in percent", "Of the answers in qualification."),
        "check_rate": (
            _percent,
            "Check items, in percent of each queue",
            "While the person has unseen ones left.",
        ),
    },
    "Care": {
        "break_minutes": (_number, "Minutes of work before a break reminder", "0 for never."),
        "daily_cap": (_number, "Most items for one person in 24 hours", "0 for no cap."),
    },
    "What readers are told": {
        "notice": (_text, "A line on the card", "Such as that the items are model-written."),
        "provenance": (
            _text,
            "Where the items and ratings come from",
            "It goes into reports and data cards.",
        ),
    },
    "What reviewers ask": {
        "recruitment": (
            _text,
            "Who the annotators are, and how they were found",
            "For the methods paragraph and the data card, which also give the measured time.",
        ),
        "pay": (_text, "What they were paid", "Such as “£12 an hour” or “unpaid volunteers”."),
    },
    "Publishing the data": {
        "licence": (_text, "Licence", "An id such as cc-by-4.0, or your own terms."),
        "citation": (_text, "How to cite it", "BibTeX or plain text."),
    },
}


def show(study: OpenStudy) -> None:
    changes, draft = {}, Draft(f"settings-{study.id}")
    for title, fields in SECTIONS.items():
        heading, *columns = st.columns([2, 3, 3, 3])
        heading.markdown(f"**{title}**")
        for column, (name, (widget, label, hint)) in zip(columns, fields.items(), strict=False):
            value = getattr(study.settings, name)
            with column, st.container(gap="xsmall"):
                typed = widget(name, label, value, draft.box(_field(study, name)))
                st.caption(hint)
            if typed != value:
                changes[name] = typed
    if draft.save_button("Save", changed=bool(changes)):
        with explained():
            study_of(study).configure(**changes)
            draft.clear()
            done("Saved." if changes else "Nothing was changed.")
    link_to("people", "Invite people")


def show_consent(study: OpenStudy) -> None:
    draft = Draft(f"consent-{study.id}")
    kept = draft.box(_field(study, "consent"))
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
            st.html(safe_html(text, links=True))
        else:
            st.caption("With no text, people go straight to the guidelines.")
    if draft.save_button("Save", changed=text != study.settings.consent):
        with explained():
            study_of(study).configure(consent=text.strip())
            draft.clear()
            done("Saved.")


def _field(study: OpenStudy, name: str) -> str:
    """Key a box by its stored value, so that a stale box never undoes a colleague's change."""
    return f"{name}-{hash(getattr(study.settings, name))}"
