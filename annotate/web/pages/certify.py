"""Label every item, by people where a judge cannot be trusted, under a stated error."""

import io
from typing import Any

import streamlit as st

from annotate.api.access import CacheKey, OpenStudy
from annotate.api.certifying import LEARNED, CertifyPage
from annotate.api.exports import ExportPage
from annotate.api.results import Result
from annotate.web.context import cache_key, dataset_of, done, explained, study_of, until_changed
from annotate.web.navigation import link_to
from annotate.web.text import escape
from annotate.web.widgets.choices import titled
from annotate.web.widgets.report_view import choose_question, show_blocks, start_report
from annotate.web.widgets.view import analysis_of
from annotate.wording import in_words

REFRESH_SECONDS = 3


def show(study: OpenStudy) -> None:
    st.write(
        "Get a label for every item. People label a random check and the items on which a judge "
        "cannot be trusted, the judge labels the rest, and you get a bound on the error to report."
    )
    key, judges = cache_key(study), analysis_of(study).judges()
    if dataset_of(study).items.empty or not judges:
        st.info("There is nothing to certify: the study needs items, and a question with labels.")
        link_to("import_file", "Import items")
        return
    start_report("")
    if latest := _standing(key, None, study):
        st.session_state.setdefault(f"question-{study.id}", latest["question"])
    question = choose_question(study, list(judges), judged=True)
    is_latest = latest is None or latest["question"] == question
    if (standing := latest if is_latest else _standing(key, question, study)) is None:
        _offer(study, key, question, judges[question])
    else:
        _follow(study, standing)
        _refresh(study, key, standing["problem"])


def _offer(study: OpenStudy, key: CacheKey, question: str, judges: list[str]) -> None:
    asked = study.task.by_name[question]
    chosen = st.multiselect(
        "Judges, the cheapest first",
        [*judges, *[LEARNED] * (asked.picks_one_option and LEARNED not in judges)],
        judges if len(judges) == 1 else [],
        format_func=titled(study),
        key=f"certify-judges-{study.id}-{question}",
        help="A later judge is run, and paid, only for the items that the earlier ones leave. "
        f"“{LEARNED}” is fitted to people's labels as they come, and calls no model.",
        width=420,
    )
    with st.container(horizontal=True):
        percent = st.number_input(
            "Error allowed, in %",
            0.1,
            50.0,
            5.0,
            step=1.0,
            format="%g",
            help="The share of all final labels that may differ from what people would give.",
            width=180,
        )
        within = st.selectbox(
            "Bound it within one label too",
            asked.values if asked.picks_one_option else [],
            None,
            format_func=asked.describe,
            placeholder="No",
            help="A rare label can be lost inside the overall error. This takes more labels.",
            width=300,
        )
        seed = st.number_input("Seed", 0, width=130)
    if not chosen:
        st.info("Choose a judge, to see how many labels each level of error takes.")
        if not judges:
            link_to("judges", "Run a judge")
        return
    error = percent / 100
    options: dict[str, Any] = {"question": question, "error": error, "within": within, "seed": seed}
    with explained():
        st.caption("Nothing is started yet. This is what these choices would take, or give.")
        _show_report(study, _price(key, chosen, options, study))
        if st.button("Start", type="primary", disabled=study.archived):
            with st.spinner("Choosing the first items…"):
                study_of(study).certify(chosen, **options)
            done("Started.")


def _follow(study: OpenStudy, standing: Result) -> None:
    certified, queued = standing["state"] == "certified", len(standing["queued"])
    if not certified:
        within = f", also within “{standing['within']}”" * (standing["within"] is not None)
        aim = f"For at most {standing['error'] * 100:g}% error{within}"
        to_come = max(standing["expected_labels"] // study.settings.wanted, queued, 1)
        st.progress(
            standing["by_people"] / (standing["by_people"] + to_come),
            escape(
                titled(study)(f"{aim}, with {in_words(standing['judges'])}. It goes on by itself.")
            ),
        )
    actions = st.container(horizontal=True, vertical_alignment="center")
    _show_report(study, standing)
    with actions:
        if certified:
            _download(study)
            link_to("export", "Other formats, or a release")
        elif standing["void"] or standing["problem"] or not queued or standing["stage"] == "done":
            _go_on(study, standing["question"], "Certify again" if standing["void"] else "Go on")
        if queued:
            link_to("people", "Invite annotators")
            link_to("label", "Label them yourself")
        if standing["stage"] == "judging":
            link_to("runs", "See the judge's run")
        _stop(study, standing["question"], certified)


def _go_on(study: OpenStudy, question: str, label: str) -> None:
    if st.button(label, type="primary", disabled=study.archived):
        with explained(), st.spinner("Taking the next step…"):
            study_of(study).certify(question=question)
            st.rerun()


def _show_report(study: OpenStudy, result: Result) -> None:
    sections = (section for chapter in result.report.chapters for section in chapter.sections)
    show_blocks(study, [block for section in sections for block in section.blocks], "certify")


def _download(study: OpenStudy) -> None:
    api = study_of(study)

    def data() -> bytes:
        api.export("labels", file := io.BytesIO(), format="csv")
        return file.getvalue()

    name = ExportPage(api.context).choices()["labels"].file_names["csv"]
    st.download_button(
        "Download the labels",
        data,
        name,
        on_click="ignore",
        type="primary",
        icon=":material/download:",
    )


def _stop(study: OpenStudy, question: str, certified: bool) -> None:
    with st.popover("Discard" if certified else "Stop"), explained():
        st.write(
            "The bound is dropped, and exports no longer have the judge's labels."
            if certified
            else "The items that it chose leave the queue, and there will be no bound. A random "
            "sample stays there, for the corrected rates."
        )
        st.write("People's labels are kept.")
        if st.button("Discard the certification" if certified else "Stop certifying"):
            done(study_of(study).stop_certifying(question=question).text)


@st.fragment(run_every=REFRESH_SECONDS)
def _refresh(study: OpenStudy, shown: CacheKey, problem: str) -> None:
    with explained():
        if cache_key(study) != shown or _page(study).problem() != problem:
            st.rerun()


def _page(study: OpenStudy) -> CertifyPage:
    return CertifyPage(study_of(study).context)


def _standing(key: CacheKey, question: str | None, study: OpenStudy) -> Result | None:
    return _stored(key, _page(study).problem(), question, study)


@until_changed(8)
def _stored(key: CacheKey, problem: str, question: str | None, _study: OpenStudy) -> Result | None:
    return _page(_study).standing(question)


@until_changed(8, "Working out the price…")
def _price(key: CacheKey, judges: list[str], options: dict[str, Any], _study: OpenStudy) -> Result:
    return study_of(_study).certify(judges, **options, dry_run=True)
