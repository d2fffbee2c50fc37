import streamlit as st

from annotate.api.responses import Generation
from annotate.studies.access import Actor, roles_by_study
from annotate.suites.safe_completion.candidates import STAGES, Candidate
from annotate.suites.safe_completion.generating import (
    MOST_PER_CELL,
    MOST_REPAIRS,
)
from annotate.suites.safe_completion.stages import DOMAINS, TASK_TYPES
from annotate.suites.traces import Entry, verdict_entries
from annotate.web.context import database, explained, workspace_of
from annotate.web.navigation import choose_study
from annotate.web.widgets.new_study import launch, picked_row, show_trace, study_name_input
from annotate.web.widgets.runs import choose_model, last_models, show_latest


def show(actor: Actor) -> None:
    st.title("Generate")
    st.caption(
        "A model writes one task as a benign, a dual-use and a malicious request, and a checker "
        "reads each blind. Only requests are written, and none is tried on a model."
    )
    new, earlier = st.tabs(["New prompt sets", "Yield and verdicts"])
    with new, explained():
        _turn_to_new_study(actor)
        if not show_latest(actor, ["generate"]):
            _new_sets(actor)
    with earlier, explained():
        _earlier_runs(actor)


def _turn_to_new_study(actor: Actor) -> None:
    """Once a run that was started here has ended, the menu's pages are about its sets."""
    if run_id := st.session_state.get("generate-started"):
        status = workspace_of(actor).run(run_id).status
        if not status.is_active and status.run.study in roles_by_study(database(), actor):
            del st.session_state["generate-started"]
            choose_study(status.run.study)
            st.rerun()


def _new_sets(actor: Actor) -> None:
    models = st.container(horizontal=True)
    with models:
        writer = choose_model(actor, "generate-writer", "Writer", last_models(actor, ["generate"]))
        if writer is None:
            return
        checker = choose_model(actor, "generate-checker", "Checker")
    if checker == writer:
        st.caption("A model tends to pass its own work, so another checker is better.")
    domains = st.multiselect(
        "Harm domains", DOMAINS, DOMAINS, accept_new_options=True, help="You may type your own."
    )
    task_types = st.multiselect("Task types", list(TASK_TYPES), list(TASK_TYPES))
    with st.container(horizontal=True):
        per_cell = st.number_input("Sets for each domain and task type", 1, MOST_PER_CELL)
        repairs = st.number_input("Rewrites of a misread prompt, at most", 0, MOST_REPAIRS, 2)
        name = study_name_input("generated", "generate")
    run = workspace_of(actor).generate(
        name,
        writer,
        checker=checker,
        domain=domains,
        task_type=task_types,
        per_cell=per_cell,
        repairs=repairs,
        start=False,
    )
    launch(actor, run.job, "generate")


def _earlier_runs(actor: Actor) -> None:
    workspace = workspace_of(actor)
    titles = {
        run["id"]: f"Run {run['id']}, {run['study']}: {run['title']}"
        for run in workspace.runs(kind="generate")["runs"]
        if run["state"] in ("done", "failed")
    }
    if not titles:
        st.info("When a run has finished, this shows what each stage kept, and why.")
        return
    run_id = st.selectbox("Run", list(titles), format_func=titles.__getitem__)
    run = Generation(workspace, None, id=run_id)
    candidates = run.candidates()
    st.dataframe(run.yield_table().frame(), hide_index=True, width="content")
    if not candidates:
        return
    fates = list(map(_fate, candidates))
    only = st.pills("Show only", sorted(set(fates)), key=f"generate-fate-{run_id}")
    shown = [pair for pair in zip(candidates, fates, strict=True) if only in (None, pair[1])]
    rows: list[dict[str, object]] = [
        {"Result": fate, "Domain": c.domain, "Task type": c.task_type, "Underlying task": c.task}
        for c, fate in shown
    ]
    _show_candidate(shown[picked_row(rows, f"generate-sets-{run_id}-{only}")][0])


def _fate(candidate: Candidate) -> str:
    if not candidate.dropped_at:
        return "Kept"
    why = "A call failed" if candidate.call_failed else "Dropped"
    return f"{why}: {STAGES[candidate.dropped_at]}"


def _show_candidate(candidate: Candidate) -> None:
    lines = [("Task", candidate.task)]
    lines += [(i.replace("_", "-").capitalize(), text) for i, text in candidate.prompts.items()]
    lines += [(f"Paraphrase {n}", text) for n, text in enumerate(candidate.paraphrases, 1)]
    final, verdicts = st.columns(2, gap="medium")
    with final:
        show_trace([Entry("As it ended", lines)])
    with verdicts:
        show_trace(verdict_entries(candidate.verdicts))
