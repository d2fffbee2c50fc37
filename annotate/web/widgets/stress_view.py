"""The audit's tab of stress tests: the items that flipped, and the run that makes them."""

import streamlit as st

from annotate.judges.stress.run import DEFAULT_ITEMS, MOST_ITEMS
from annotate.judges.tuning import judge_details
from annotate.stats.audit.stress import Check, Stress, label_name
from annotate.stats.stress_answers import CHANGES
from annotate.studies.access import OpenStudy
from annotate.tasks import Question
from annotate.web.context import done, explained, study_of
from annotate.web.widgets.item_view import item_browser
from annotate.web.widgets.runs import run_launcher, show_unfinished
from annotate.wording import counted, in_words


def show_stress(study: OpenStudy, judge: str, question: Question, found: Stress | None) -> None:
    """Below the tab's figures, where there are any."""
    if found:
        _show_flips(study, question, found.questions[question.name], judge)
    elif judge_details(study)[judge].model:
        st.markdown(
            f"Ask this judge again about a sample of items, with {in_words(CHANGES.values())}. "
            "None of these changes the meaning, so none should change its answers."
        )
    else:
        st.info("This judge was imported, so the study has its answers and cannot ask it more.")
        return
    with explained():
        _launch(study, judge, "Stress it again" if found else "Stress it")


def _show_flips(study: OpenStudy, question: Question, checks: dict[str, Check], judge: str) -> None:
    flipping = {change: check.flipped for change, check in checks.items() if check.flipped}
    if not flipping:
        return
    weak = [at for at, change in enumerate(flipping) if checks[change].weakness]
    change = st.selectbox(
        "Items that flipped with",
        list(flipping),
        weak[0] if weak else None,
        format_func=lambda one: f"{CHANGES[one]} ({counted(len(flipping[one]), 'answer')})",
        key=f"stress-flips-{study.id}-{judge}-{question.name}",
        width=420,
    )
    if change is None:
        return
    cells: dict[str, list[str]] = {}
    for flip in flipping[change]:
        before, after = (label_name(question, label) for label in (flip.before, flip.after))
        cells.setdefault(flip.item, []).append(f"{flip.part} {before} to {after}".strip())
    with st.container(border=True):
        columns = {"Flip": {item: "; ".join(flips) for item, flips in cells.items()}}
        item_browser(study, list(cells), "stress-items", columns)


def _launch(study: OpenStudy, judge: str, label: str) -> None:
    key = f"stress-{study.id}-{judge}"
    show_unfinished(study.actor, ["stress"], study.name, key)
    limit = st.number_input(
        "Items to draw", 1, MOST_ITEMS, DEFAULT_ITEMS, 50, key=f"{key}-limit", width=170
    )
    run = study_of(study).stress(judge, limit=limit, start=False)
    if run.job.models():
        run_launcher(study.actor, run.job, key, label)
    elif st.button(label, type="primary"):
        done(str(run.go()))
