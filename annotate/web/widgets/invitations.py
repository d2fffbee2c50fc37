"""Invite people, and show their links once."""

from typing import NamedTuple
from urllib.parse import urlsplit

import streamlit as st

from annotate.api.access import ROLES, OpenStudy
from annotate.api.people import LINK_DAYS, MAX_LINK_DAYS
from annotate.web.context import base_url, done, explained, study_of
from annotate.web.widgets.drafts import Draft
from annotate.wording import counted

ROLE_HELP = (
    "An annotator labels. An adjudicator also settles disputes. "
    "A researcher also sees and changes everything in this study."
)
LISTED_ONE_BY_ONE = 8


class NewLink(NamedTuple):
    name: str
    link: str


def invitation_form(study: OpenStudy) -> None:
    draft = Draft(f"invite-{study.id}")
    left, right = st.columns([3, 2])
    lines = left.text_area(
        "Names, one a line",
        height="stretch",
        help="Researchers see these names. Exports use pseudonyms.",
        **draft.box("names"),
    )
    role = right.selectbox(
        "Role", ROLES, format_func=str.capitalize, help=ROLE_HELP, **draft.box("role")
    )
    days = right.number_input(
        "Days that the links work", 1, MAX_LINK_DAYS, LINK_DAYS, **draft.box("days")
    )
    if st.button("Invite", type="primary"):
        with explained():
            names = [" ".join(line.split()) for line in lines.splitlines() if line.strip()]
            made = study_of(study).invite_newcomers(names, role=role, days=days)
            keep_links(study, {row["name"]: row["link"] for row in made["people"]})
            draft.clear()
            done(f"Invited {counted(len(names), 'person', 'people')}.")


def new_link(study: OpenStudy, name: str, same_as: str | None = None) -> None:
    keep_links(study, {name: study_of(study).invite(name, same_as=same_as)})


def keep_links(study: OpenStudy, links: dict[str, str]) -> None:
    """Keep people's links until they are copied, at the address by which this browser came."""
    here = base_url().rstrip("/")
    kept_links(study).extend(
        NewLink(name, f"{here}/{link.rpartition('/')[2]}") for name, link in links.items()
    )


def unsent_links(study: OpenStudy, with_access: set[str]) -> list[NewLink]:
    """Return the links made in this tab that are neither dismissed nor revoked."""
    unsent = kept_links(study)
    unsent[:] = [each for each in unsent if each.name in with_access]
    return unsent


def show_links(links: list[NewLink]) -> None:
    """Show links to copy, with a button that dismisses them by emptying the list."""
    if not links:
        return
    with st.container(border=True):
        st.markdown(
            "**Copy now: links are shown only once.** "
            "Each signs in as its person, so send it to them alone."
        )
        for person, link in links if len(links) <= LISTED_ONE_BY_ONE else []:
            left, right = st.columns([1, 5], vertical_alignment="center")
            left.text(person)
            right.code(link, language=None, wrap_lines=True)
        if len(links) > 1:
            with st.expander("All in one list", expanded=len(links) > LISTED_ONE_BY_ONE):
                st.code("\n".join(map("\t".join, links)), language=None)
        warn_if_local()
        if st.button("I have copied them"):
            links.clear()
            st.rerun()


def warn_if_local() -> None:
    if urlsplit(base_url()).hostname in ("127.0.0.1", "localhost", "::1"):
        st.caption(
            "This address works only on this computer. For people elsewhere, start the app with "
            "`annotate serve --host` or behind a proxy, and give its address as `--base-url`."
        )


def kept_links(study: OpenStudy) -> list[NewLink]:
    unsent: list[NewLink] = st.session_state.setdefault(f"unsent-{study.id}", [])
    return unsent
