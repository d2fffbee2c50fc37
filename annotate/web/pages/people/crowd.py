"""Open, watch and close a study's crowd links."""

from functools import partial

import streamlit as st

from annotate.api.access import OpenStudy
from annotate.api.crowds import CROWD_DAYS, MAX_COUNT, CrowdPages, CrowdRow
from annotate.api.people import MAX_LINK_DAYS
from annotate.web.context import base_url, done, explained, study_of
from annotate.web.navigation import link_to
from annotate.web.text import escape
from annotate.web.widgets.drafts import Draft
from annotate.web.widgets.invitations import warn_if_local
from annotate.web.widgets.team import action
from annotate.wording import counted


def show(study: OpenStudy) -> None:
    _show_link(study)
    existing, labels_wanted = CrowdPages(study_of(study).context).links()
    for crowd in existing:
        with st.container(border=True):
            _manage(study, crowd)
    if study.archived:
        st.info("An archived study admits nobody new. Those who had joined get their code.")
        link_to("manage", "Take it out of the archive")
        return
    with st.expander("Open another link") if existing else st.container():
        _new_link(study, len(existing), labels_wanted)
    link_to("practice", "Add training, qualification and check items")


def _show_link(study: OpenStudy) -> None:
    links = st.session_state.get(_unsent(study))
    if links is None:
        return
    with st.container(border=True):
        st.markdown("**Copy now: the link is shown only once.** For Prolific, as the study's URL:")
        st.code(links["link"], language=None, wrap_lines=True)
        st.markdown("Anywhere else, this one asks each person for a participant id:")
        st.code(links["plain_link"], language=None, wrap_lines=True)
        warn_if_local()
        if st.button("I have copied it"):
            del st.session_state[_unsent(study)]
            st.rerun()


def _manage(study: OpenStudy, crowd: CrowdRow) -> None:
    def replace() -> None:
        st.session_state[_unsent(study)] = study_of(study).replace_crowd_link(
            crowd.id, base_url=base_url()
        )

    st.progress(min(1.0, crowd.joined / crowd.participants), escape(crowd.summary))
    if crowd.archived:
        return
    with st.container(horizontal=True):
        if crowd.open:
            action(
                "Close",
                partial(study_of(study).close_crowd, crowd.id),
                "The link is closed.",
                key=f"close-{crowd.id}",
                help="Nobody else joins. Those who have joined can finish.",
            )
        label = "Change the limits" if crowd.open else "Open again"
        with st.popover(label), st.form(f"extend-{crowd.id}", border=False):
            places = st.number_input("Places", 1, MAX_COUNT, crowd.participants)
            days = st.number_input("Days from now", 1, MAX_LINK_DAYS, CROWD_DAYS)
            if st.form_submit_button("Save", type="primary"):
                with explained():
                    study_of(study).extend_crowd(crowd.id, places, days)
                    done("The link is open.")
        with st.popover("Make a new link"):
            st.write(
                "For a link that was lost or has leaked. The old one stops admitting newcomers, "
                "and those who have joined can finish through it."
            )
            action("Replace", replace, "The new link is ready.", key=f"replace-{crowd.id}")


def _new_link(study: OpenStudy, number: int, labels_wanted: int) -> None:
    st.write(
        "Many people join through one link, from Prolific or elsewhere. Each gives consent, does "
        "any training and qualification, labels their share and gets a completion code. "
        f"The study still wants {counted(labels_wanted, 'label')}."
    )
    box = Draft(f"crowd-{study.id}-{number}").box
    first, second, third = st.columns(3)
    participants = first.number_input(
        "Participants",
        1,
        MAX_COUNT,
        20,
        help="Set it above the places on Prolific, which replaces people who give up or are "
        "screened out. Here they keep their place until you remove them.",
        **box("participants"),
    )
    items = second.number_input(
        "Items for each", 1, MAX_COUNT, 30, help="Checks included.", **box("items")
    )
    days = third.number_input(
        "Days that the link is open", 1, MAX_LINK_DAYS, CROWD_DAYS, **box("days")
    )
    code = first.text_input(
        "Completion code", help="Copy it from your study on Prolific.", **box("code")
    )
    other = second.text_input(
        "Screened-out code", help="For those who miss the pass mark.", **box("other")
    )
    contact = None
    if not study.settings.consent.strip():
        contact = third.text_input("How participants can reach you", **box("contact"))
        st.caption(
            "A crowd needs a consent page, so this study will get the suggested one, ending "
            "with that contact. Read and reword it on the Consent tab before you send the link."
        )
    if st.button("Open the link", type="primary"):
        if not code.strip():
            first.error("Give the completion code.")
        if contact is not None and not contact.strip():
            third.error("Say how participants can reach you.")
        if not code.strip() or (contact is not None and not contact.strip()):
            return
        with explained():
            st.session_state[_unsent(study)] = study_of(study).open_crowd(
                participants,
                items,
                code,
                screened_out_code=other,
                contact=contact,
                days=days,
                base_url=base_url(),
            )
            done("The link is open.")


def _unsent(study: OpenStudy) -> str:
    return f"crowd-link-{study.id}"
