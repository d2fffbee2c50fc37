"""Plan how many human labels are needed, and draw the items."""

import math
from dataclasses import asdict
from typing import Any

import streamlit as st

from annotate.api.access import CacheKey, Dataset, OpenStudy
from annotate.api.results import Result
from annotate.api.sampling import SamplePage, SamplePlan, SampleRequest
from annotate.errors import UserError
from annotate.reports.layout.numbers import words
from annotate.reports.sampling import plan_blocks
from annotate.web.context import cache_key, dataset_of, done, explained, study_of, until_changed
from annotate.web.navigation import link_to
from annotate.web.text import escape
from annotate.web.widgets.choices import choose_judge
from annotate.web.widgets.next_step import show_next_step
from annotate.web.widgets.report_view import choose_question, show_blocks, start_report
from annotate.web.widgets.view import analysis_of
from annotate.wording import counted

RANDOM, STRATIFIED = "At random", "Stratified by the judge's label"
UNSURE = "Where the judge is unsure"
USUAL_POINTS, MOST_POINTS = 5, 20
FIRST_DRAW = 100
_IMPORT = ("import_file", "Import items")
_ADD_QUESTION = ("rounds", "Add a question with options, in a new round")


def show(study: OpenStudy) -> None:
    key, dataset = cache_key(study), dataset_of(study)
    judges = analysis_of(study).judges()
    if dataset.items.empty or not judges:
        st.info("There is nothing to sample: the study needs items, and a question with labels.")
        link_to(*(_IMPORT if dataset.items.empty else _ADD_QUESTION))
        return
    st.write(
        "A judge labels everything, people label a random sample, and together they give rates "
        "that you can report. Once a sample is drawn, people get only its items."
    )
    start_report("")
    with st.container(horizontal=True):
        question = choose_question(study, list(judges), judged=True)
        judge = choose_judge(
            study, "Judge", judges[question], question, placeholder="None yet", width=230
        )
    st.header("How many labels")
    start = _reachable(_plan(key, USUAL_POINTS / 50, judge, question, study))
    label = "Wanted precision of each rate, in points either way"
    half = st.slider(label, 1, max(MOST_POINTS, start), start, width=420)
    plan = _plan(key, half / 50, judge, question, study)
    show_blocks(study, plan_blocks(plan, wanted=study.settings.wanted), "plan")
    st.header("Draw")
    _draw(study, key, dataset, plan)
    show_next_step(study, here="sample")
    _history(study)


def _reachable(usual: SamplePlan) -> int:
    """The usual precision, or else the finest that labelling can reach in every group."""
    short = [need.best_width for need in usual.groups.values() if need.more is None]
    return min(math.ceil(max(short) * 50), 49) if short else USUAL_POINTS


def _page(study: OpenStudy) -> SamplePage:
    return SamplePage(study_of(study).context)


def _draw(study: OpenStudy, key: CacheKey, dataset: Dataset, plan: SamplePlan) -> None:
    suggested = min(plan.more or FIRST_DRAW, len(dataset.items))
    is_first = not (plan.waiting or any(need.labelled for need in plan.groups.values()))
    if is_first and plan.judge and suggested > FIRST_DRAW:
        suggested = FIRST_DRAW
        st.write(
            f"That is without the judge's help, so start with {FIRST_DRAW} items. Their labels "
            "will show how much it helps, and so how many more are needed."
        )
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        size = st.number_input("Items to add", 1, value=suggested, step=10, width=160)
        seed = st.number_input("Seed", 0, width=130)
        has_doubts = _page(study).has_probabilities(plan.judge)
        method = st.radio(
            "Method",
            [RANDOM, STRATIFIED, *[UNSURE] * has_doubts],
            horizontal=True,
            disabled=plan.judge is None,
            help="Stratifying finds rare labels sooner, which the audit needs. It takes a judge.",
        )
    where = _choose_items(_filters(key, study))
    judge = None if method == RANDOM else plan.judge
    request = SampleRequest(size, judge, plan.question, seed, method == UNSURE, where)
    try:
        preview = _preview(key, request, study)
    except UserError as error:
        st.info(escape(str(error)))
        return
    show_blocks(study, preview.report.chapters[0].sections[0].blocks, "draw")
    label = f"Draw {counted(preview['drawn'], 'item')}"
    # Items that wait for labels come before any further draw.
    if st.button(label, type="secondary" if plan.waiting else "primary"):
        with explained():
            done(f"Drew {counted(_sample(study, request)['drawn'], 'item')}.")


def _choose_items(columns: dict[str, list[str]]) -> tuple[tuple[str, tuple[str, ...]], ...]:
    if not columns:
        return ()
    with st.container(horizontal=True, gap="medium"):
        chosen = st.multiselect(
            "Draw only among some items, by",
            list(columns),
            format_func=words,
            placeholder="All items",
            width=306,
            help="Such as one new model's. The other items keep their probabilities.",
        )
        where = [
            (
                c,
                tuple(
                    st.multiselect(
                        escape(words(c)), columns[c], key=f"among-{c}", placeholder="Any", width=260
                    )
                ),
            )
            for c in chosen
        ]
    return tuple((column, values) for column, values in where if values)


def _history(study: OpenStudy) -> None:
    if draws := _page(study).history():
        show_blocks(study, [draws], "past")
        hint = "Possible until people label one of its items."
        if _page(study).can_undo() and st.button(
            "Undo the latest draw", icon=":material/undo:", help=hint
        ):
            with explained():
                done(
                    f"Undid the draw of {counted(study_of(study).undo_sample()['undone'], 'item')}."
                )
    elif _page(study).has_labels():
        picked = st.toggle(
            "The items labelled so far were picked by hand, and are no random sample",
            study.settings.hand_picked,
        )
        if picked != study.settings.hand_picked:
            study_of(study).configure(hand_picked=picked)
            done("Saved.")


@until_changed(16, "Planning…")
def _plan(
    key: CacheKey, width: float, judge: str | None, question: str, _study: OpenStudy
) -> SamplePlan:
    plan: SamplePlan = (
        study_of(_study).plan_sample(width, judge=judge, question=question).statistics
    )
    return plan


@until_changed(4)
def _preview(key: CacheKey, request: SampleRequest, _study: OpenStudy) -> Result:
    return _sample(_study, request, dry_run=True)


def _sample(study: OpenStudy, request: SampleRequest, *, dry_run: bool = False) -> Result:
    options: dict[str, Any] = asdict(request) | {"where": dict(request.where)}
    return study_of(study).sample(**options, dry_run=dry_run)


@st.cache_resource(max_entries=4, ttl=1800, show_spinner=False)
def _filters(key: CacheKey, _study: OpenStudy) -> dict[str, list[str]]:
    return analysis_of(_study).filters()
