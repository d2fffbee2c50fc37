"""The table of work and time."""

from io import BytesIO

import streamlit as st

from annotate.api.access import OpenStudy
from annotate.api.people import LONGEST_ANSWER_MINUTES
from annotate.web.context import study_of
from annotate.web.navigation import link_to
from annotate.web.widgets.team import table


def show(study: OpenStudy) -> None:
    place = st.empty()
    controls = place.container(horizontal=True, vertical_alignment="bottom")
    rate = controls.number_input("Pay for an active hour", 0.0, step=1.0, width=220)
    payment = study_of(study).payment(rate=rate)
    rows = payment.by_heading
    if not rows:
        place.info("Nobody has joined yet. Each person's active time and pay will show here.")
        with st.container(horizontal=True):
            link_to("people", "Invite people")
            link_to("crowds", "Open a link for a crowd")
        return
    table(rows, column_config={"Amount": st.column_config.NumberColumn(format="%.2f")})
    for label, extension in (("Download CSV", "csv"), ("Download for Excel", "xlsx")):
        name, file = f"{study.name}-payment.{extension}", BytesIO()
        payment.save(file, name)
        controls.download_button(label, file.getvalue(), name, icon=":material/download:")
    hours = sum(row["Active minutes"] for row in rows) / 60
    total = f", which comes to {sum(row['Amount'] for row in rows):,.2f}" if rate else ""
    st.write(f"In all, {hours:,.1f} active hours{total}.")
    if rate and any(row["Participant id"] for row in rows):
        with st.expander("Bonuses on Prolific"):
            reward = st.number_input("The reward that Prolific pays each", 0.0, step=0.5, width=260)
            if lines := payment.bonuses(reward):
                st.caption("Paste these into its bulk bonus payment.")
                st.code(lines, language=None)
            else:
                st.caption("No participant is owed more than the reward.")
    st.caption(
        "Active time is what each browser reported for answers, corrections, skips and practice, "
        f"at {LONGEST_ANSWER_MINUTES} minutes an answer at most. It leaves out idle time and the "
        "time spent reading the consent page and guidelines, so allow for that. The table holds "
        "names and participant ids: keep it apart from what you publish."
    )
