"""Set a judge up, see and try what it is sent, and run it."""

from typing import Any

import streamlit as st

from annotate.api.access import OpenStudy
from annotate.api.judges import JudgeOptions, JudgeRun
from annotate.errors import UserError
from annotate.web.context import done, explained, study_of, workspace_of
from annotate.web.controls import option_inputs
from annotate.web.navigation import link_to
from annotate.web.pages.judges import editor
from annotate.web.text import escape, verbatim
from annotate.web.widgets.drafts import KEPT
from annotate.web.widgets.large_studies import plans_run
from annotate.web.widgets.runs import run_launcher, run_progress, show_unfinished

_SCOPES = {"All items": "all", "Dev split": "dev", "Test split": "test"}
_ANSWERED = {
    "Leave them": {},
    "Ask again where invalid": {"retry_failed": True},
    "Ask again about all": {"again": True},
}
_OWN_PROMPT, _FILE = "The study's questions", "A judge file"
_OWN_PROMPT_ONLY = ("confidence", "per_criterion")


def show(study: OpenStudy) -> None:
    key = f"judge-{study.id}"
    show_unfinished(study.actor, ["judge"], study.name, key)
    if not workspace_of(study.actor).saved_models():
        editor.choose_judge_model(study)
        return
    settings, prompt = st.columns(2, gap="medium")
    with settings:
        source = st.radio(
            "Prompt",
            [_OWN_PROMPT, _FILE],
            horizontal=True,
            key=f"{key}-source",
            help="A judge file holds a judge as it was published: its exact prompt, and how its "
            "reply is read.",
            **KEPT,
        )
    with prompt:
        file = editor.edit_file(study, key) if source == _FILE else None
    has_model = bool(file and (file.model or file.panel) and not file.needs_address)
    with settings:
        if has_model:
            st.caption("The file says which model is called.")
        model = None if has_model else editor.choose_judge_model(study)
        options = _options(key)
        if source == _OWN_PROMPT and any(q.picks_one_option for q in study.task.questions):
            options |= option_inputs(JudgeOptions, key, only=["confidence"], **KEPT)
        if source == _OWN_PROMPT and study.task.by_entry:
            options |= option_inputs(JudgeOptions, key, only=["per_criterion"], **KEPT)
    is_ready = bool(model or has_model) and (source == _OWN_PROMPT or file is not None)
    if source == _OWN_PROMPT and model:
        with prompt:
            text = editor.edit_instructions(study, key, model)
            if editor.has_placeholders(study, text):
                file = editor.as_template(study, key, text)
                is_ready = file is not None
                options = {k: v for k, v in options.items() if k not in _OWN_PROMPT_ONLY}
            else:
                options["instructions"] = text
    if is_ready and not plans_run(study, key):
        return
    run = None
    if is_ready:
        with prompt, explained():
            run = study_of(study).judge(model, file=file, start=False, **options)
    if run is None:
        with settings:
            st.button("Run the judge", type="primary", disabled=True)
    else:
        _launch(study, key, run)


def _options(key: str) -> dict[str, Any]:
    scope = st.radio(
        "Items",
        list(_SCOPES),
        horizontal=True,
        key=f"{key}-scope",
        help="Dev and test are two halves of the items that people have labelled. Tune on dev. "
        "A run on test, or on all items, counts as a look at test.",
        **KEPT,
    )
    options: dict[str, Any] = {"split": _SCOPES[scope]}
    columns = st.columns(3, vertical_alignment="bottom")
    for column, name in zip(columns, ("limit", "examples", "repeats"), strict=True):
        with column:
            options |= option_inputs(JudgeOptions, key, only=[name], **KEPT)
    if (options["repeats"] or 1) > 1:
        options |= option_inputs(JudgeOptions, key, only=["temperature"], **KEPT)
    answered = st.selectbox("Items that it has answered", _ANSWERED, key=f"{key}-again", **KEPT)
    return options | _ANSWERED[answered]


def _launch(study: OpenStudy, key: str, run: JudgeRun) -> None:
    for warning in run.warnings:
        st.warning(escape(warning))
    for sentences in run.evidence:
        st.info(escape(sentences))
    if not run.job.models():
        if st.button("Run the judge", type="primary"):
            done(str(run.go(wait=False)))
        return
    with st.expander("The whole prompt, and a try on one item", key=f"{key}-preview"), explained():
        _preview(study, key, run)
    started = run_launcher(study.actor, run.job, key, "Run the judge")
    if started and started.run.state == "done":
        ended = JudgeRun(run.workspace, None, id=started.run.id)
        if report := ended.mostly_invalid:
            st.error(escape(report))
        elif ended.job.scope != "all" and not started.all_failed:
            link_to("compare_judges", "See its scores")


def _preview(study: OpenStudy, key: str, run: JudgeRun) -> None:
    state = st.session_state
    with st.container(horizontal=True, vertical_alignment="bottom"):
        item = st.text_input(
            "Item", placeholder="One of the dev split", width=260, key=f"{key}-item", **KEPT
        ).strip()
        tries = st.button("Try it", help="One paid call or a few. The study keeps no answer.")
        name = f"{run.job.spec.label.replace('/', '-')}.yaml"
        st.download_button("Save as a file", run.save, name, "application/yaml", on_click="ignore")
    if tries:
        state[f"{key}-try"] = (run.name, item, run.try_on(item, wait=False).id)
    name, tried_on, run_id = state.get(f"{key}-try", (None, None, None))
    if (name, tried_on) == (run.name, item):
        _show_try(study, run_id)
    try:
        verbatim(run.prompt(item))
    except UserError as error:
        st.caption(escape(str(error)) if item else "There is no such item yet.")


def _show_try(study: OpenStudy, run_id: int) -> None:
    ended = workspace_of(study.actor).run(run_id).to_frame().to_dict("records")
    if not (ended and (result := ended[0]["result"])):
        run_progress(study.actor, run_id)
        return
    report = "\n".join([f"On {ended[0]['key']}:", *result["answers"], *result["failures"]])
    (st.error if result["failures"] else st.success)(escape(report))
    if result["said"]:
        st.caption("What it wrote")
        verbatim(result["said"])
    st.caption("What it was sent")
