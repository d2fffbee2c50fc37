"""A study's settings."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from annotate.api.access import OpenStudy
from annotate.api.settings import setting_range
from annotate.web.context import done, explained, study_of
from annotate.web.navigation import link_to
from annotate.web.widgets.drafts import Draft

Kept = dict[str, Any]
Widget = Callable[[str, str, Any, Kept], Any]
"""Draws a setting from its name, label, value and draft keywords, and returns the new value."""
Sections = dict[str, dict[str, tuple[Widget, str, str]]]
"""By heading and setting: its widget, its label and a hint."""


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


SECTIONS: Sections = {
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
PRACTICE: Sections = {
    "Passing and checks": {
        "pass_mark": (_percent, "Pass mark, in percent", "Of the answers in qualification."),
        "check_rate": (
            _percent,
            "Check items, in percent",
            "Of each queue, while the person has unseen ones left.",
        ),
    },
}


def show(study: OpenStudy) -> None:
    if study.archived:
        st.info("This study is archived, and hands out no items. The last tab opens it again.")
    edit_settings(study, SECTIONS, "settings")
    link_to("people", "Invite people")


def edit_settings(study: OpenStudy, sections: Sections, key: str) -> None:
    changes, draft = {}, Draft(f"{key}-{study.id}")
    for title, fields in sections.items():
        st.header(title)
        columns = st.columns(len(fields), gap="medium", width=900)
        for column, (name, (widget, label, hint)) in zip(columns, fields.items(), strict=True):
            value = getattr(study.settings, name)
            with column, st.container(gap="xsmall"):
                typed = widget(name, label, value, draft.box(box_name(study, name)))
                st.caption(hint)
            if typed != value:
                changes[name] = typed
    if draft.save_button("Save", changed=bool(changes)):
        with explained():
            study_of(study).configure(**changes)
            draft.clear()
            done("Saved." if changes else "Nothing was changed.")


def box_name(study: OpenStudy, name: str) -> str:
    """Key a box by its stored value, so that a stale box never undoes a colleague's change."""
    return f"{name}-{hash(getattr(study.settings, name))}"
