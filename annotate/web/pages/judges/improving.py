"""Have a model tune a judge on dev, read what that did, and prove it on test."""

import streamlit as st

from annotate.api.access import CacheKey, OpenStudy, cache_key
from annotate.api.improving import ImproveOptions, ImprovePages
from annotate.api.results import Result
from annotate.web.context import done, explained, study_of, until_changed, workspace_of
from annotate.web.controls import option_inputs
from annotate.web.navigation import link_to
from annotate.web.text import verbatim
from annotate.web.widgets.choices import titled
from annotate.web.widgets.drafts import KEPT
from annotate.web.widgets.item_view import item_browser
from annotate.web.widgets.large_studies import plans_run
from annotate.web.widgets.report_view import show_blocks, start_report
from annotate.web.widgets.runs import run_launcher, show_unfinished
from annotate.wording import counted

_OWN = "The judge's own model"


def show(study: OpenStudy) -> None:
    names, tuned = ImprovePages(study_of(study).context).choices()
    if not names:
        st.info("Run a model as a judge first. Its instructions can then be tuned here.")
        link_to("judges", "Run a judge")
        return
    st.caption(
        "A model reads the judge's mistakes on the dev split, with adjudicators' reasons and "
        "review comments, and rewrites its instructions. The best version becomes a new judge."
    )
    with explained():
        _launch(study, names)
    if tuned:
        st.header("Tuned judges")
        start_report("")
        name = st.selectbox(
            "Tuned judge", tuned, format_func=titled(study), width=420, label_visibility="collapsed"
        )
        with explained():
            _show_result(study, _improvement(cache_key(study), name, study))


def _launch(study: OpenStudy, names: list[str]) -> None:
    key, saved = f"improve-{study.id}", workspace_of(study.actor).saved_models()
    show_unfinished(study.actor, ["improve"], study.name, key)
    with st.container(horizontal=True):
        judge = st.selectbox(
            "Judge to improve",
            names,
            format_func=titled(study),
            key=f"{key}-judge",
            width=320,
            **KEPT,
        )
        writers = [_OWN, *(model.label for model in saved)]
        writer = st.selectbox("Who rewrites", writers, key=f"{key}-writer", width=260, **KEPT)
        options = option_inputs(ImproveOptions, key, only=["rounds"], width=170, **KEPT)
    if plans_run(study, key):
        model = None if writer == _OWN else writer
        run = study_of(study).improve(judge, model=model, start=False, **options)
        st.caption(
            "The estimate is for the longest search, with every revision tried on all items."
        )
        run_launcher(study.actor, run.job, key, "Improve it")


@until_changed(8, "Comparing the two versions…")
def _improvement(key: CacheKey, judge: str, _study: OpenStudy) -> Result:
    return study_of(_study).improvement(judge)


def _show_result(study: OpenStudy, result: Result) -> None:
    found = result.statistics
    show_blocks(study, result.report.chapters[0].sections[0].blocks, "improvement")
    with st.expander("What changed in the instructions", expanded=True):
        verbatim(found.diff)
    described = found.changes["change"].str.capitalize() + " " + found.changes["description"]
    by_item = described.sort_values().groupby(found.changes["item"], sort=False).agg("; ".join)
    if cells := {str(item): text for item, text in by_item.items()}:
        with st.expander(f"What it fixed and broke on dev: {counted(len(cells), 'item')}"):
            item_browser(study, list(cells), "improved", {"Change": cells})
    if found.test is None:
        st.caption("Test only your final version: each look is counted, and raises the bar.")
        proof = study_of(study).improve(found.judge, test=True, start=False)
        key = f"proof-{study.id}-{found.judge}"
        show_unfinished(study.actor, ["proof"], study.name, key)
        if proof.units:
            run_launcher(study.actor, proof.job, key, "Try it on test")
        elif st.button("Try it on test", type="primary"):
            done(str(proof.go()))
