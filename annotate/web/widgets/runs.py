"""What every page that calls models shares: choosing one, the estimate, progress and cancelling."""

import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import streamlit as st

from annotate.api import Run
from annotate.api.access import Actor, OpenStudy, open_study, roles_by_study
from annotate.api.models import RECOMMENDED_LOCAL, Model
from annotate.api.runs import CostEstimate, Job, LimitOptions, RunPages, Status, limits_from
from annotate.web.context import database, explained, progress_of, workspace_of
from annotate.web.controls import option_inputs
from annotate.web.navigation import link_to, pages_after_run
from annotate.web.text import escape
from annotate.web.widgets.drafts import KEPT
from annotate.wording import counted

REFRESH_SECONDS = 1
ESTIMATE_SECONDS = 60
_ESTIMATES = "run-estimates"
_SHOWN = "runs-shown"
_RATE_IT = {"judges": "Have a model judge it", "items": "Read {study}"}
_NEXT_STEPS = {
    "stress": {"stress": "See what swayed it"},
    "improve": {"improve": "See what changed"},
    "proof": {"audit": "See the audit"},
}


def choose_model(
    actor: Actor,
    key: str,
    label: str = "Model",
    usual: Sequence[str] = (),
    unlike: Collection[str] = (),
) -> Model | None:
    """Draw a choice of one saved model. The owner may also type any LiteLLM model's name.

    It never starts on a model in `unlike`, such as the one whose work this one is to judge.
    """
    saved = _saved_models(actor)
    if not saved:
        return None
    state, names = st.session_state, [model.label for model in saved]
    fitting = [model.label for model in saved if not is_among(model, unlike, saved)]
    offered = next(iter([name for name in usual if name in fitting] or fitting), None)
    # A model that nobody chose makes way when `unlike` comes to hold it.
    if key not in state or (state[key] not in fitting and not state.get(f"{key}-chosen")):
        state[key] = offered
    name = st.selectbox(
        label,
        names,
        None,
        key=key,
        placeholder="Choose a model",
        accept_new_options=actor.owner,
        on_change=state.update,
        args=({f"{key}-chosen": True},),
        **KEPT,
    )
    return workspace_of(actor).model(name) if name else None


def is_among(model: Model, names: Collection[str], saved: Sequence[Model] = ()) -> bool:
    """Say whether `names` has the model: by its alias, its own name, or a wrapped version."""
    plain = {name.partition(" + ")[0] for name in names}
    twins = [one for one in saved if (one.name, one.api_base) == (model.name, model.api_base)]
    return bool(plain & {model.name, model.label, *(twin.label for twin in twins)})


def choose_models(
    actor: Actor, key: str, label: str = "Models", usual: Sequence[str] = ()
) -> list[Model]:
    """Draw a choice of models to test. It starts on `usual`, and never on the latest judge."""
    names = [model.label for model in _saved_models(actor)]
    if not names:
        return []
    if key not in st.session_state:
        judges = last_models(actor, ["judge"])
        others = [name for name in names if name not in judges]
        st.session_state[key] = [name for name in usual if name in names] or others[:1]
    chosen = st.multiselect(label, names, key=key, accept_new_options=actor.owner, **KEPT)
    return [workspace_of(actor).model(name) for name in chosen]


def last_models(actor: Actor, kinds: Collection[str], study: str | None = None) -> list[str]:
    """Name the models of a page's latest run, so that a reload keeps them chosen."""
    latest = _pages(actor).latest(kinds, study)
    return latest[0].main_models if latest else []


def explain_set_up(actor: Actor) -> None:
    st.info(
        "No model is set up yet.  \n"
        "**With a key:** put it in `.env`, as `OPENAI_API_KEY=…`, and add a model such as "
        "`openai/gpt-5.4-mini`.  \n**With none:** run `./run install-local`, and add "
        f"`{RECOMMENDED_LOCAL}`; or add the address of an Ollama server."
        if actor.owner
        else "No model is set up yet. Ask the owner of this installation to add one."
    )


def run_launcher(actor: Actor, job: Job, key: str, label: str = "Start") -> Status | None:
    """Offer to start a job, and then follow its run. Return that run's status, if any."""
    run_id = st.session_state.get(f"{key}-run")
    status = _run(actor, run_id).status if run_id else None
    if not (status and status.is_active):
        if equal := _pages(actor).under_way(job):
            st.session_state[f"{key}-run"] = equal
            st.rerun()
        if started := offer_run(actor, job, key, label):
            st.session_state[f"{key}-run"] = started
            st.rerun()
    return run_progress(actor, run_id) if run_id else None


def offer_run(actor: Actor, job: Job, key: str, label: str = "Start") -> int | None:
    """Draw the estimate, the limits and a start button. Return the run's id once it starts."""
    with explained():
        fresh, cap = (
            st.session_state.get(f"{key}-fresh", False),
            st.session_state.get(f"{key}-max_cost"),
        )
        run = Run(workspace_of(actor), job, limits_from({"fresh": fresh}))
        estimate = _estimate(run, fresh)
        if cap is not None:
            estimate = replace(estimate, pause_at=None)
        if not (estimate.units or run.resumes):
            st.caption(f"{job.nothing_left()} {estimate.left_out}".strip())
            return None
        st.markdown(escape(str(estimate)))
        if note := _pages(actor).new_run_note(job):
            st.caption(escape(note))
        with st.container(horizontal=True):
            start = st.button(label, key=f"{key}-start", type="primary")
            limits = limits_input(key)
        if start:
            run.limits = limits_from(limits)
            st.session_state.pop(_ESTIMATES, None)
            return run.go(wait=False).id
    return None


def show_latest(actor: Actor, kinds: Collection[str], source: str | None = None) -> bool:
    """Show a page's active runs, or else its last one, and those that stopped short.

    Return True while any is active. They come from the database, so they survive a reload.
    """
    latest = _pages(actor).latest(kinds, source)
    for status in latest:
        run_progress(actor, status.run.id)
    is_busy = any(status.is_active for status in latest)
    if is_busy:
        st.caption("It goes on if you leave this page. Another can start once it has ended.")
    return is_busy


def show_unfinished(actor: Actor, kinds: Collection[str], study: str, launcher: str) -> None:
    """Show a study's unfinished runs, and keep showing them once they are done.

    Draw it above the `run_launcher` whose key is `launcher`, which forgets its run on a reload.
    """
    shown: set[int] = st.session_state.setdefault(_SHOWN, set())
    for status in _pages(actor).latest(kinds, study):
        is_news = status.run.state != "done" or status.run.id in shown
        if is_news and status.run.id != st.session_state.get(f"{launcher}-run"):
            shown.add(status.run.id)
            run_progress(actor, status.run.id)


def study_links(actor: Actor, name: str, kind: str = "respond") -> None:
    """Link to a run's study, and to the pages that usually follow its kind of run."""
    if roles_by_study(database(), actor).get(name) != "researcher":
        return
    if kind == "judge":
        _after_judging(open_study(database(), actor, name))
        return
    with st.container(horizontal=True):
        for page, label in (_NEXT_STEPS.get(kind) or pages_after_run(kind) or _RATE_IT).items():
            link_to(page, label.format(study=escape(name)), name)


def _after_judging(study: OpenStudy) -> None:
    """Lead to the audit only where there are labels to score the judge against."""
    progress = progress_of(study)
    with st.container(horizontal=True):
        if progress.has_labels:
            link_to("audit", "See whether it can be trusted", study.name)
        elif progress.judges:
            link_to("sample", "Draw a sample for people, to check it", study.name)
        link_to("items", "Read its answers", study.name)


def limits_input(key: str, now: Mapping[str, object] | None = None) -> LimitOptions:
    with st.popover("Limits", icon=":material/speed:", key=f"{key}-limits"):
        chosen: LimitOptions = option_inputs(LimitOptions, key, now, **KEPT)
    return chosen


def run_progress(actor: Actor, run_id: int) -> Status:
    """Follow a run's progress, and redraw the whole page when it ends."""
    status = _run(actor, run_id).status
    with st.container(border=True):
        if status.is_active:
            _follow(actor, run_id)
        else:
            _show_end(actor, status)
    return status


@st.fragment(run_every=REFRESH_SECONDS)
def _follow(actor: Actor, run_id: int) -> None:
    with explained():
        status = _run(actor, run_id).status
        if not status.is_active:
            st.session_state.pop(_ESTIMATES, None)
            st.rerun()
        st.markdown(f"**{escape(status.run.title)}**")
        progress = status.progress
        st.progress(progress.done / max(1, progress.total), escape(_figures(status)))
        with st.container(horizontal=True, vertical_alignment="center"):
            if st.button("Cancel", key=f"cancel-{run_id}"):
                _run(actor, run_id).cancel()
                st.session_state.pop(_ESTIMATES, None)
                st.rerun()
            if not status.is_attended:
                if status.has_own_queue:
                    _resume_button(actor, status)
                st.caption("No worker is taking this run. `annotate worker` starts one.")


def _show_end(actor: Actor, status: Status) -> None:
    run = status.run
    st.markdown(f"**{escape(run.title)}**")
    show = {
        "done": st.error if status.all_failed else st.warning if run.failed else st.success,
        "failed": st.error,
        "paused": st.warning,
    }
    show.get(run.state, st.info)(escape(run.message))
    if not run.listed:
        return
    st.caption(escape(_figures(status)))
    if run.succeeded:
        study_links(actor, run.study, run.kind)
    end = _pages(actor).end_of(status)
    if end.limits is not None:
        with st.container(horizontal=True):
            button = st.container(width="content")
            limits = limits_input(f"resume-{run.id}", end.limits)
            with button:
                _resume_button(actor, status, limits)
    if run.failed:
        with st.expander(counted(run.failed, "failure"), expanded=status.all_failed):
            st.dataframe(end.failures, hide_index=True)
            if (shown := len(end.failures)) < run.failed:
                st.caption(f"The first {shown}. `annotate runs show {run.id}` lists them all.")


def _resume_button(actor: Actor, status: Status, limits: LimitOptions | None = None) -> None:
    label = "Ask again where it failed" if status.run.state == "done" else "Resume"
    if st.button(label, key=f"resume-{status.run.id}"):
        with explained():
            _run(actor, status.run.id).resume(
                wait=False, limits=limits_from(limits) if limits else None
            )
            st.session_state.pop(_ESTIMATES, None)
            st.rerun()


def _figures(status: Status) -> str:
    run = status.run
    figures = [status.words, str(status.progress)]
    figures += [f"{run.failed:,} failed"] if run.failed else []
    figures += [counted(run.calls, "call")] + [f"{run.reused:,} reused"] * bool(run.reused)
    return " · ".join([*figures, status.spend])


def _saved_models(actor: Actor) -> list[Model]:
    saved = workspace_of(actor).saved_models()
    if not saved:
        with st.container():
            explain_set_up(actor)
            if actor.owner:
                link_to("models", "Add a model")
    return saved


def _pages(actor: Actor) -> RunPages:
    return RunPages(workspace_of(actor).context)


def _run(actor: Actor, run_id: int) -> Run:
    return Run(workspace_of(actor), None, id=run_id)


def _estimate(run: Run, fresh: bool) -> CostEstimate:
    """Return a run's estimate, cached briefly: planning reads the whole study."""
    kept: dict[str, tuple[float, CostEstimate]] = st.session_state.setdefault(_ESTIMATES, {})
    for stale in [key for key, (at, _) in kept.items() if time.time() - at > ESTIMATE_SECONDS]:
        del kept[stale]
    key = f"{type(run.job).__name__}{fresh}{run.job.model_dump_json()}"
    if key not in kept:
        with st.spinner("Counting the calls…"):
            kept[key] = (time.time(), run.estimate)
    return kept[key][1]
