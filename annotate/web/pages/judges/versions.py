"""Two versions of a judge on the dev split, what changed between them, and the test score."""

import pandas as pd
import streamlit as st

from annotate.api.access import CacheKey, OpenStudy, cache_key
from annotate.api.tuning import Scores, VersionPages
from annotate.web.context import explained, study_of
from annotate.web.navigation import link_to
from annotate.web.text import escape, verbatim
from annotate.web.widgets.choices import titled
from annotate.web.widgets.item_view import item_browser
from annotate.wording import counted


def show(study: OpenStudy) -> None:
    pages = VersionPages(study_of(study).context)
    st.caption(
        "The items are split in two halves. Compare a judge's versions on **dev** as often as you "
        "like, and keep **test** for the one that you choose."
    )
    if not (previous := pages.versions()):
        st.info(
            "There are no versions to compare yet. Run a model as a judge on the dev split. Then "
            "edit its instructions, and run it again."
        )
        link_to("judges", "Run a judge")
        return
    left, right = st.columns(2)
    judge = left.selectbox("Judge", list(previous), format_func=titled(study))
    others = [name for name in previous if name != judge]
    first = others.index(before) if (before := previous[judge]) else None
    against = right.selectbox(
        "Against", others, first, titled(study), placeholder="No earlier version"
    )
    on_dev = _on_dev(cache_key(study), against or "", judge, study)
    st.header("On dev")
    if judge not in on_dev["judges"]:
        st.info("It has answered no dev item that people have labelled.")
    else:
        _show_scores(on_dev)
        if against and on_dev.changes is not None:
            _show_changes(study, on_dev.changes, pages.instruction_changes(against, judge))
    _show_test(study, judge)
    st.markdown(escape(f"So far: {pages.looks(judge)}."))


@st.cache_resource(max_entries=8, show_spinner="Scoring on dev…")
def _on_dev(key: CacheKey, before: str, after: str, _study: OpenStudy) -> Scores:
    return study_of(_study).judge_scores(after, against=before)


def _show_scores(scores: Scores) -> None:
    st.dataframe(scores.table.frame(), hide_index=True, height="content")
    st.caption(escape(scores.table.footnote))


def _show_changes(study: OpenStudy, changes: pd.DataFrame, diff: str) -> None:
    if diff:
        with st.expander("What changed in the instructions"):
            verbatim(diff)
    by_kind = {kind: changes[changes["change"] == kind] for kind in ("fixed", "broke")}
    if changes.empty:
        st.info("On the dev items that both have answered, it fixed nothing and broke nothing.")
        return
    kind = st.radio(
        "Changes",
        list(by_kind),
        int(by_kind["fixed"].empty),
        format_func=lambda kind: f"{kind.capitalize()} {counted(len(by_kind[kind]), 'answer')}",
        horizontal=True,
        label_visibility="collapsed",
    )
    described = by_kind[kind].groupby("item", sort=False)["description"].agg("; ".join)
    cells = {str(key): text for key, text in described.items()}
    item_browser(study, list(cells), "changes", {"Change": cells})


def _show_test(study: OpenStudy, judge: str) -> None:
    st.header("On test")
    st.caption(
        "A prompt that was picked for its test score no longer has an honest one. Score only your "
        "final version: each look is counted, and the audit reports the count."
    )
    key = f"test-scores-{study.id}-{judge}"
    if st.button("Score it on test"):
        with explained():
            st.session_state[key] = study_of(study).judge_scores(judge, split="test")
    if key in st.session_state:
        _show_scores(st.session_state[key])
