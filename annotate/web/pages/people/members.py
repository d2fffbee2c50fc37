"""Who is in the study, and what a researcher can change about each of them."""

from functools import partial

import streamlit as st

from annotate.api.access import REMOVED, ROLES, OpenStudy
from annotate.api.people import MemberRow, OtherRater, PeoplePages
from annotate.reports.layout.numbers import utc
from annotate.web.context import done, explained, study_of
from annotate.web.navigation import link_to
from annotate.web.text import escape
from annotate.web.widgets.choices import titled
from annotate.web.widgets.invitations import (
    ROLE_HELP,
    invitation_form,
    new_link,
    show_links,
    unsent_links,
)
from annotate.web.widgets.next_step import show_next_step
from annotate.web.widgets.team import action, pick_row
from annotate.wording import listing

SEARCHED_FROM = 10
_KINDS = {"human": "Imported person", "judge": "Judge", "gold": "Imported gold"}


def show(study: OpenStudy) -> None:
    people = _people(study)
    members, others = people.members(), people.other_raters()
    key = f"member-{study.id}"
    alone = all(member.fixed for member in members.values())
    with st.expander("Invite people", expanded=alone, icon=":material/person_add:"):
        invitation_form(study)
    unsent = unsent_links(study, {name for name, member in members.items() if member.can_sign_in})
    # A new link shows beside the button that made it.
    beside_actions = bool(unsent) and unsent[-1].name == st.session_state.get(key)
    if not beside_actions:
        show_links(unsent)
    for line in st.session_state.pop("erasure", []):
        st.info(escape(line))
    if not members and not others:
        st.info("Nobody is in this study yet. Invite people above, or open a link for a crowd.")
        return
    sought = ""
    if len(members) > SEARCHED_FROM or any(member.participant for member in members.values()):
        hint = "Name, pseudonym, or a platform's participant or session id"
        sought = st.text_input("Find someone", placeholder=hint, width=420).strip()
    rows = {name: _member_row(one) for name, one in members.items() if one.matches(sought)}
    people_first = sorted(others.values(), key=lambda rater: rater.kind != "human")
    aliases, title = people.pseudonyms(), titled(study)
    rows |= {
        r.name: _other_row(r, title(r.name), aliases.get(r.name))
        for r in people_first
        if sought.casefold() in r.name.casefold()
    }
    if not rows:
        st.info(f"Nobody here matches “{escape(sought)}”.")
        return
    if sought and len(rows) == 1:
        (st.session_state[key],) = rows
    name = pick_row(
        "Change someone's access or ratings",
        rows,
        key,
        lambda one: _called(members[one]) if one in members else title(one),
    )
    reason = _reason(study, name) if name else ""
    if name in members:
        _manage(study, members[name], reason)
        if beside_actions:
            show_links(unsent)
    elif name in others:
        with st.container(horizontal=True):
            exclusion_button(study, name, others[name].excluded, reason)
            if others[name].kind == "human":
                _erasure(study, name)
    link_to("settings", "Set the labels wanted, breaks and daily limits")
    show_next_step(study, here="people")


def _people(study: OpenStudy) -> PeoplePages:
    return PeoplePages(study_of(study).context)


def _member_row(member: MemberRow) -> dict[str, object]:
    return {
        "Name": member.name,
        "Role": member.role.capitalize() if member.role != REMOVED else None,
        "Status": member.status,
        "Items": member.done,
        "Last answer (UTC)": utc(member.last_active),
        "In exports": member.pseudonym,
        "Participant id": member.participant or None,
    }


def _other_row(rater: OtherRater, name: str, pseudonym: str | None) -> dict[str, object]:
    status = "Excluded" if rater.excluded else "Included"
    return {
        "Name": name,
        "Role": _KINDS[rater.kind],
        "Status": status,
        "Items": rater.items,
        "In exports": pseudonym,
    }


def _called(member: MemberRow) -> str:
    return f"{member.name} ({member.participant})" if member.participant else member.name


def _reason(study: OpenStudy, name: str) -> str:
    """Ask for a reason. The box empties after each change, so that none is recorded twice."""
    key = f"why-{study.id}-{name}-{_people(study).last_change(name)}"
    return st.text_input("Why, for History (optional)", key=key, width=420)


def _key(study: OpenStudy, name: str, button: str) -> str:
    """Key a button by its person, so that a late click cannot reach the next one picked."""
    return f"{button}-{study.id}-{name}"


def _manage(study: OpenStudy, member: MemberRow, reason: str) -> None:
    name = member.name
    with st.container(horizontal=True):
        if not member.erased and not member.fixed:
            removed = member.role == REMOVED
            action(
                "Invite again" if removed else "New link",
                partial(new_link, study, name),
                f"The link for {name} is ready.",
                key=_key(study, name, "link"),
                help="They get the role that they had."
                if removed
                else "Their earlier links keep working, until you revoke them.",
            )
        if member.role != REMOVED:
            pause_button(study, member, reason)
        exclusion_button(study, name, member.excluded, reason)
        if member.role == "annotator":
            qualification_menu(study, member, reason)
        if member.role != REMOVED and not member.fixed:
            _access(study, member, reason)
            _other_studies(study, name, reason)
        if not member.fixed:
            _erasure(study, name)


def pause_button(study: OpenStudy, member: MemberRow, reason: str = "") -> None:
    action(
        "Resume" if member.paused else "Pause",
        partial(study_of(study).set_paused, member.name, not member.paused, reason=reason),
        f"{member.name} {'can go on' if member.paused else 'is paused'}.",
        key=_key(study, member.name, f"pause-{member.paused}"),
        help="A paused person gets no new items. Their ratings still count.",
    )


def exclusion_button(study: OpenStudy, name: str, excluded: bool, reason: str = "") -> None:
    action(
        "Include again" if excluded else "Exclude ratings",
        partial(study_of(study).set_excluded, name, not excluded, reason=reason),
        f"The ratings of {name} {'count again' if excluded else 'are excluded'}.",
        key=_key(study, name, f"exclude-{excluded}"),
        help="Their ratings and adjudications leave gold, statistics and exports, and their items "
        "go to others. Nothing is deleted.",
    )


def qualification_menu(study: OpenStudy, member: MemberRow, reason: str = "") -> None:
    name = member.name
    choices = {
        True: ("Count as passed", "They go straight to the study's items."),
        False: ("Count as not passed", "They get no more items."),
        None: ("Mark again", "By today's pass mark and expected answers, after any new items."),
    }
    with st.popover("Qualification"):
        st.markdown(f"**{escape(_called(member))}**")
        for qualified, (label, effect) in choices.items():
            if qualified is not member.qualified:
                change = partial(study_of(study).set_qualified, name, qualified, reason=reason)
                action(label, change, f"{name}: {label.lower()}.", key=_key(study, name, label))
                st.caption(effect)


def _access(study: OpenStudy, member: MemberRow, reason: str) -> None:
    name, called, api = member.name, f"**{escape(_called(member))}**", study_of(study)
    with st.popover("Change role"):
        st.markdown(f"The role of {called} is {member.role}.")
        st.caption(ROLE_HELP)
        for role in ROLES:
            if role != member.role:
                change = partial(api.set_role, name, role, reason=reason)
                said = f"The role of {name} is now {role}."
                action(f"Make {role}", change, said, key=_key(study, name, role))
    with st.popover("Revoke links"):
        st.markdown(
            f"The links and sign-ins of {called} stop opening this study at once, in open tabs "
            "too. A new link lets them in."
        )
        everywhere = study.actor.owner and st.checkbox(
            "In all their studies, as after a leaked link", key=_key(study, name, "everywhere")
        )
        revoke = partial(api.revoke, name, everywhere=everywhere, reason=reason)
        said = f"{name} is signed out of {'every' if everywhere else 'this'} study."
        action("Revoke", revoke, said, type="primary", key=_key(study, name, "revoke"))
    with st.popover("Remove"):
        st.markdown(
            f"{called} loses this study at once. Their ratings stay, unless you exclude them."
        )
        remove = partial(api.remove_person, name, reason=reason)
        key = _key(study, name, "remove")
        action("Remove from the study", remove, f"{name} is removed.", type="primary", key=key)


def _other_studies(study: OpenStudy, name: str, reason: str) -> None:
    found, called = _people(study).other_studies(name), f"**{escape(name)}**"
    if not found.own and not found.namesakes:
        return
    with st.popover("Other studies"):
        if found.own:
            st.markdown(
                f"{called} is also in {escape(listing(found.own))}. A link from you opens those "
                "too, and erasing reaches them."
            )
            action(
                "That is someone else",
                partial(study_of(study).separate, name, reason=reason),
                f"The {name} here is now a person of their own.",
                key=_key(study, name, "separate"),
                help="Each keeps the links that were made for their studies. An address for "
                "sign-in must be given again.",
            )
        if found.namesakes:
            st.markdown(
                f"Someone else is called {called} too. If they are one person, join them: "
                "either's links then open the studies of both."
            )
        for other in found.namesakes:
            action(
                f"Same person as in {escape(other)}",
                partial(new_link, study, name, other),
                f"{name} is one person in both studies.",
                key=_key(study, name, f"same-as-{other}"),
            )


def _erasure(study: OpenStudy, name: str) -> None:
    with st.popover("Erase identity"), st.form(f"erase-{study.id}-{name}", border=False):
        st.write(
            f"This erases the name, address, participant ids and links of **{escape(name)}**, in "
            "all their studies, and **cannot be undone**. Their labels stay under a pseudonym. "
            "Pay them first."
        )
        notes = st.checkbox("Erase their notes too")
        typed = st.text_input("Type their name to confirm")
        if st.form_submit_button("Erase", type="primary"):
            if typed.strip() != name:
                st.error(f"That is not their name. Type {escape(name)} to erase them.")
                return
            with explained(), st.spinner("Erasing, and rewriting the database…"):
                st.session_state["erasure"] = (
                    study_of(study).erase(name, notes=notes).text.splitlines()
                )
                done(f"{name} is erased.")
