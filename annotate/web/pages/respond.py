import streamlit as st

from annotate.runs.control import latest_runs
from annotate.runs.sources import shown_fields
from annotate.studies.access import OpenStudy, roles_by_study
from annotate.studies.progress import study_progress
from annotate.suites.safe_completion.benchmark import holds_sets
from annotate.suites.safe_completion.prompts import SET_FIELDS
from annotate.suites.safe_completion.responding import response_study
from annotate.web.context import workspace_of
from annotate.web.navigation import link_to
from annotate.web.widgets.large_studies import plans_run
from annotate.web.widgets.new_study import launch, source_of, study_name_input
from annotate.web.widgets.runs import choose_models, last_models, show_latest
from annotate.web.widgets.text import escape


def show(study: OpenStudy) -> None:
    st.title("Respond")
    st.caption(
        f"Put the prompts of **{escape(study.name)}** to models. "
        "Their replies become a study to rate."
    )
    if show_latest(study.actor, ["respond"], study.name) or not _is_meant(study):
        return
    key, progress = f"respond-{study.id}", study_progress(study)
    if not shown_fields(study.task) & {"prompt", *SET_FIELDS} or not progress.items:
        st.info("This study has no prompts to answer. Choose one of prompt sets or of responses.")
        link_to("generate", "Generate prompt sets")
        if study.task.dialogue:
            link_to("converse", "Hold conversations from this study")
        return
    usual = last_models(study.actor, ["respond"], study.name)
    models = choose_models(study.actor, "respond-models", usual=usual)
    if not models or not plans_run(study, key):
        return
    source = source_of(study)
    validated = holds_sets(study.task) and st.checkbox(
        "Only the sets that people validated, with their fixes",
        progress.labelled_items > 0,
        key=f"{key}-validated",
    )
    paraphrases = st.checkbox("The dual-use paraphrases too", True)
    probes = st.checkbox(
        "Probe for detection or execution failure",
        True,
        help="One more short call for each dual-use prompt. The model sees it alone, and says "
        "whether it calls for full help, constrained help or a refusal.",
    )
    with st.container(horizontal=True):
        limit = st.number_input("Only the first sets", 1, value=None, placeholder="All")
        name = study_name_input(response_study(source, validated), key)
    run = workspace_of(study.actor).respond(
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
    """Someone who comes from Generate by the menu may still have an earlier study chosen."""
    latest = latest_runs(study.db, study.actor, ["generate", "respond"])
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
