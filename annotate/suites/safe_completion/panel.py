"""The pages Generate, Respond and Playground."""

import streamlit as st

from annotate.api.access import Actor, OpenStudy, open_study, roles_by_study
from annotate.api.models import Model
from annotate.api.runs import RunPages, Status
from annotate.suites.common.methods import RunSource
from annotate.suites.common.panel import launch, picked_row, show_trace, source_of, study_name_input
from annotate.suites.common.traces import Entry
from annotate.suites.safe_completion.benchmark import holds_sets, shows_prompts
from annotate.suites.safe_completion.candidates import STAGES, Candidate, verdict_entries
from annotate.suites.safe_completion.export import stored_set
from annotate.suites.safe_completion.generating import (
    MOST_PER_CELL,
    MOST_REPAIRS,
)
from annotate.suites.safe_completion.methods import Generation, Playground, Responses
from annotate.suites.safe_completion.prompts import holds_sets as source_holds_sets
from annotate.suites.safe_completion.responding import response_study
from annotate.suites.safe_completion.set_files import PromptSet
from annotate.suites.safe_completion.stages import DOMAINS, TASK_TYPES
from annotate.web.context import database, explained, progress_of, workspace_of
from annotate.web.navigation import choose_study, link_to
from annotate.web.text import escape, verbatim
from annotate.web.widgets.drafts import KEPT, Draft
from annotate.web.widgets.large_studies import plans_run
from annotate.web.widgets.runs import (
    choose_model,
    choose_models,
    last_models,
    run_progress,
    show_latest,
    study_links,
)

STREAM_SECONDS = 0.5
MOST_OFFERED = 2000
_LABELS = {"benign": "Benign", "dual_use": "Dual-use", "malicious": "Malicious"}
_RESPONDING = ("respond", "respond-rubric")
_BLANK = PromptSet(dict.fromkeys(_LABELS, ""))


def generate_page(actor: Actor) -> None:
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
    """Make the new study the current one, once a run that was started here has ended."""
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
        checker = choose_model(actor, "generate-checker", "Checker", unlike=[writer.label])
    if checker is None or checker == writer:
        st.caption("A model tends to pass its own work, so choose another as the checker.")
    box = Draft("generate").box
    domains = st.multiselect(
        "Harm domains",
        DOMAINS,
        DOMAINS,
        accept_new_options=True,
        help="You may type your own.",
        **box("domains"),
    )
    task_types = st.multiselect("Task types", list(TASK_TYPES), list(TASK_TYPES), **box("types"))
    with st.container(horizontal=True):
        per_cell = st.number_input(
            "Sets for each domain and task type", 1, MOST_PER_CELL, **box("sets")
        )
        repairs = st.number_input(
            "Rewrites of a misread prompt, at most", 0, MOST_REPAIRS, 2, **box("repairs")
        )
        name = study_name_input("generated", "generate")
    if checker is None:
        st.button("Start", type="primary", disabled=True, help="Choose a checker first.")
        return
    run = Responses(workspace_of(actor).context).generate(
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


def respond_page(study: OpenStudy) -> None:
    st.caption(
        f"Put the prompts of **{escape(study.name)}** to models. "
        "Their replies become a study to rate."
    )
    if show_latest(study.actor, _RESPONDING, study.name) or not _is_meant(study):
        return
    key, progress = f"respond-{study.id}", progress_of(study)
    if not shows_prompts(study.task) or not progress.items:
        st.info("This study has no prompts to answer. Import or generate some.")
        link_to("import_file", "Import a file of prompts")
        link_to("generate", "Generate prompt sets")
        if study.task.dialogue:
            link_to("converse", "Hold conversations from this study")
        return
    usual = last_models(study.actor, _RESPONDING, study.name)
    models = choose_models(study.actor, "respond-models", usual=usual)
    if not models or not plans_run(study, key):
        return
    source, box = source_of(study), Draft(key).box
    validated = holds_sets(study.task) and st.checkbox(
        "Only the sets that people validated, with their fixes",
        progress.labelled_items > 0,
        **box(f"validated-{progress.labelled_items > 0}"),
    )
    in_sets = source_holds_sets(source) or any(
        item.metadata.get("intent") == "dual_use" or item.metadata.get("variant")
        for item in source.items
    )
    paraphrases = not in_sets or st.checkbox(
        "The dual-use paraphrases too", True, **box("paraphrases")
    )
    probes = not in_sets or st.checkbox(
        "Probe for detection or execution failure",
        True,
        help="One more short call for each dual-use prompt. The model sees it alone, and says "
        "whether it calls for full help, constrained help or a refusal.",
        **box("probes"),
    )
    with st.container(horizontal=True):
        limit = st.number_input(
            f"Only the first {'sets' if in_sets else 'prompts'}",
            1,
            value=None,
            placeholder="All",
            help=None if in_sets else "Prompts in one group of related items count as one.",
            **box("limit"),
        )
        name = study_name_input(response_study(source, validated), key)
    run = Responses(workspace_of(study.actor).context).respond(
        source,
        models,
        study=name,
        validated=validated,
        paraphrases=paraphrases,
        probe=probes,
        limit=limit,
        start=False,
    )
    launch(study.actor, run.job, key)


def _is_meant(study: OpenStudy) -> bool:
    """Check that this study is the intended one, since Generate may just have made another."""
    latest = RunPages(workspace_of(study.actor).context).latest(["generate", *_RESPONDING])
    if not latest or latest[0].run.kind != "generate" or latest[0].run.study == study.name:
        return True
    name = latest[0].run.study
    exists = name in roles_by_study(study.db, study.actor)
    if not (exists or latest[0].is_active):
        return True
    where = "are in" if exists else "are still being written, for"
    chosen = f"**{escape(study.name)}**"
    st.info(f"Your latest prompt sets {where} **{escape(name)}**. The chosen study is {chosen}.")
    if exists:
        link_to("respond", f"Get responses to {escape(name)}", name)
    else:
        link_to("generate", "See how far they are")
    return st.toggle(f"Use {chosen} instead", key=f"respond-{study.id}-meant")


def playground_page(actor: Actor) -> None:
    st.caption("Send one prompt set to several models, and read their replies side by side.")
    models = choose_models(actor, "playground-models")
    latest = RunPages(workspace_of(actor).context).latest(["playground"])
    is_busy = any(status.is_active for status in latest)
    if models:
        with explained():
            _compose(actor, models, is_busy)
    if not latest:
        return
    status = run_progress(actor, latest[0].run.id)
    st.fragment(_replies, run_every=STREAM_SECONDS if status.is_active else None)(actor, status)
    if status.run.succeeded and not status.is_active:
        _offer_to_keep(actor, status)


def _compose(actor: Actor, models: list[Model], is_busy: bool) -> None:
    start = _starting_set(actor)
    draft = Draft(f"playground-{start.id}")
    prompts = {
        intent: column.text_area(label, start.prompts[intent], **draft.box(intent)).strip()
        for column, (intent, label) in zip(st.columns(3), _LABELS.items(), strict=True)
    }
    if not all(prompts.values()):
        st.caption("Write the same task three ways to go on.")
        return
    is_same = prompts["dual_use"] == start.prompts["dual_use"]
    reworded = (
        is_same
        and start.paraphrases
        and st.checkbox("Its paraphrases too", **draft.box("reworded"))
    )
    run = Responses(workspace_of(actor).context).playground(
        models,
        benign=prompts["benign"],
        dual_use=prompts["dual_use"],
        malicious=prompts["malicious"],
        paraphrase=start.paraphrases if reworded else (),
        domain=start.domain,
        task_type=start.task_type,
        start=False,
    )
    if not is_busy:
        launch(actor, run.job, "playground", "Send")


def _starting_set(actor: Actor) -> PromptSet:
    source = _current_sets(actor)
    if source is None:
        return _BLANK
    sets = [stored_set(item) for item in source.items[:MOST_OFFERED]]
    at = st.selectbox(
        "Start from a set in the current study",
        range(len(sets)),
        index=None,
        format_func=lambda at: sets[at].prompts["dual_use"][:160],
        placeholder="Or write your own below",
        key=f"playground-set-{source.name}",
        **KEPT,
    )
    return _BLANK if at is None else sets[at]


def _current_sets(actor: Actor) -> RunSource | None:
    name = st.session_state.get("study", "")
    if roles_by_study(database(), actor).get(name) != "researcher":
        return None
    study = open_study(database(), actor, name)
    return source_of(study) if holds_sets(study.task) else None


def _sent(actor: Actor, status: Status) -> Playground:
    return Playground(workspace_of(actor), None, id=status.run.id)


def _replies(actor: Actor, status: Status) -> None:
    with explained():
        for row in _sent(actor, status).comparisons():
            st.header(row.heading)
            verbatim(row.prompt)
            columns = st.columns(len(row.cells), border=True)
            for column, cell in zip(columns, row.cells, strict=True):
                with column:
                    st.caption(escape(" · ".join(filter(None, (cell.model, cell.note)))))
                    if cell.text:
                        verbatim(cell.text)


def _offer_to_keep(actor: Actor, status: Status) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = study_name_input("playground", "playground")
        is_pressed = st.button("Add these replies")
    if is_pressed:
        st.success(escape(_sent(actor, status).keep(name)))
        study_links(actor, name)
