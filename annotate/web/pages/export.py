"""Download a study's gold, ratings, items or release."""

import io
from collections.abc import Callable

import streamlit as st

from annotate.api.access import CacheKey, OpenStudy
from annotate.api.exports import ExportChoice, ExportPage, ExportPreview
from annotate.web.context import cache_key, explained, study_of
from annotate.web.navigation import link_to
from annotate.web.text import escape
from annotate.web.theme import table_height
from annotate.web.widgets.downloads import REAL_NAMES
from annotate.web.widgets.large_studies import goes_ahead
from annotate.web.widgets.pairs import warn_of_places
from annotate.wording import counted

PREVIEW_ROWS = 50
TICKS_HEIGHT = 230
_FORMATS = {"xlsx": "Excel", "parquet": "Parquet"}
_RELEASE = """
| In the archive | Holds |
|---|---|
| `README.md` | A data card: task, annotators, agreement, adjudication, provenance and warning |
| `data/` | Labelled items, all items, ratings, gold and any certified labels, as Parquet |
| `results/` | Agreement, the audit and the metrics, as Markdown and CSV |
| `judges/`, `inspect_task.py` | Each judge's file, and a task that scores a reader's own model |
| `record/` | What an import needs to give the same gold and figures |
| `task.yaml` | The questions and guidelines |
| `manifest.json`, `croissant.json` | Each file's checksum, and a description for data portals |

Unpacked, the folder loads with Hugging Face `datasets`. Notes are left out. To check a release,
upload it on the Import page and choose **Reproduce its results**.
"""


def show(study: OpenStudy) -> None:
    warn_of_places(study)
    exports = _page(study).choices()
    left, right = st.columns([1, 2], gap="large")
    what = left.radio(
        "What to export",
        list(exports),
        format_func=lambda name: exports[name].title,
        captions=[export.about for export in exports.values()],
        label_visibility="collapsed",
    )
    with right, explained():
        _offer(study, what, exports[what])


def _page(study: OpenStudy) -> ExportPage:
    return ExportPage(study_of(study).context)


def _offer(study: OpenStudy, what: str, export: ExportChoice) -> None:
    extensions = list(export.file_names)
    extension = extensions[0]
    if len(extensions) > 1:
        extension = st.radio(
            "Format",
            extensions,
            format_func=lambda each: _FORMATS.get(each, each.upper()),
            horizontal=True,
        )
    with_text = export.text_is_optional and st.checkbox("Put the item's text in each row")
    real_names = st.checkbox(REAL_NAMES)
    columns = _choose_columns(study) if what == "release" else []
    taken_back = _page(study).taken_back() if what == "release" else ""
    if taken_back:
        st.warning(escape(taken_back), icon=":material/warning:")
        link_to("versions", "Freeze the study again")
        if not st.checkbox("Publish this version as it is, with those texts", key=taken_back):
            return

    def data() -> bytes:
        api.export(
            what,
            file := io.BytesIO(),
            format=extension,
            with_text=with_text,
            real_names=real_names,
            column=columns,
            as_frozen=bool(taken_back),
        )
        return file.getvalue()

    api, key, name = study_of(study), cache_key(study), export.file_names[extension]
    if not export.is_table:
        _download(name, data)
        for warning in _names(key, what, real_names, columns, study):
            st.warning(escape(warning), icon=":material/warning:")
        if what == "release":
            st.markdown(_RELEASE)
            if not study.settings.provenance:
                link_to("settings", "Say where the data comes from, for the data card")
        return
    if not export.needs_preview and not goes_ahead(study, "Show the first rows"):
        _download(name, data)
        return
    first, rows, warnings = _preview(key, what, real_names, with_text, study)
    if rows:
        _download(name, data)
    for warning in warnings:
        st.warning(escape(warning), icon=":material/warning:")
    if what == "labels":
        link_to("certify", "See the bound on their error, or get one")
    if not rows:
        st.info("There is nothing to export here yet. It fills as people label.")
        link_to("people", "Invite people")
        return
    st.caption(
        counted(rows, "row") + (f"; the first {PREVIEW_ROWS}:" if rows > PREVIEW_ROWS else "")
    )
    st.dataframe(first, hide_index=True, height=table_height(len(first), 9))


def _choose_columns(study: OpenStudy) -> list[str]:
    used, others = _columns(cache_key(study), study)
    st.write(escape(f"Of each item, it publishes {', '.join(used)} and its labels."))
    if not others:
        return []
    st.write("These columns may hold personal data, and are left out unless you tick them:")
    with st.container(border=True, height=TICKS_HEIGHT if len(others) > 6 else "content", gap=None):
        return [
            name
            for name, example in others.items()
            if st.checkbox(
                f"**{escape(name)}**, such as “{escape(example)}”", key=f"publish-{study.id}-{name}"
            )
        ]


@st.cache_data(max_entries=8, ttl=1800, show_spinner="Listing the columns…")
def _columns(key: CacheKey, _study: OpenStudy) -> tuple[list[str], dict[str, str]]:
    return _page(_study).release_columns()


def _download(name: str, data: Callable[[], bytes]) -> None:
    # A workbook may be refused as too large. It is written now, so that the page can say so.
    with st.spinner("Writing the file…"):
        ready = data() if name.endswith(".xlsx") else data
    st.download_button(
        "Download", ready, name, on_click="ignore", type="primary", icon=":material/download:"
    )


@st.cache_data(max_entries=20, ttl=1800, show_spinner="Gathering the rows…")
def _preview(
    key: CacheKey, what: str, real_names: bool, with_text: bool, _study: OpenStudy
) -> ExportPreview:
    return _page(_study).preview(what, PREVIEW_ROWS, real_names=real_names, with_text=with_text)


@st.cache_data(max_entries=8, ttl=1800, show_spinner="Looking for people's names…")
def _names(
    key: CacheKey, what: str, real_names: bool, columns: list[str], _study: OpenStudy
) -> list[str]:
    return _page(_study).name_warnings(what, columns, real_names=real_names)
