"""Download a study's gold, ratings, items or release."""

import io
from itertools import islice

import pandas as pd
import streamlit as st

from annotate.formats.table import as_text
from annotate.studies.access import OpenStudy
from annotate.studies.exports import EXPORTS, file_name, offered
from annotate.studies.exports.contents import Contents
from annotate.studies.exports.names import name_warnings
from annotate.studies.exports.release import column_choices
from annotate.studies.history.events import revision
from annotate.web.context import explained, study_of
from annotate.web.navigation import link_to
from annotate.web.theme import table_height
from annotate.web.widgets.downloads import REAL_NAMES
from annotate.web.widgets.large_studies import goes_ahead
from annotate.web.widgets.pairs import warn_of_places
from annotate.web.widgets.text import escape
from annotate.wording import counted

PREVIEW_ROWS = 50
TICKS_HEIGHT = 230
_FORMATS = {"xlsx": "Excel", "parquet": "Parquet"}
_WITH_TEXT = ("gold", "ratings")
_BOOKKEEPING = ["source_id", "cluster", "probability", "sampled", "task", "task_definition"]
_RELEASE = """
| In the archive | Holds |
|---|---|
| `README.md` | A data card: task, annotators, agreement, adjudication, provenance and warning |
| `data/` | Labelled items, all items, ratings and gold, as Parquet |
| `task.yaml` | The questions and guidelines |
| `manifest.json` | Each file's checksum |

Unpacked, the folder loads with Hugging Face `datasets`. Notes are left out.
"""


def show(study: OpenStudy) -> None:
    st.title("Export")
    warn_of_places(study)
    exports = offered(study)
    left, right = st.columns([1, 2], gap="large")
    what = left.radio(
        "What to export",
        list(exports),
        format_func=lambda name: exports[name].title,
        captions=[export.about for export in exports.values()],
        label_visibility="collapsed",
    )
    with right, explained():
        _offer(study, what)


def _offer(study: OpenStudy, what: str) -> None:
    extensions = EXPORTS[what].extensions
    extension = extensions[0]
    if len(extensions) > 1:
        extension = st.radio(
            "Format",
            extensions,
            format_func=lambda each: _FORMATS.get(each, each.upper()),
            horizontal=True,
        )
    with_text = what in _WITH_TEXT and st.checkbox("Put the item's text in each row")
    real_names = st.checkbox(REAL_NAMES)
    contents = Contents(study, real_names, with_text)
    if what == "release":
        contents.columns = _choose_columns(study)
    if not EXPORTS[what].sheet:
        _download(contents, what, extension)
        for warning in _names(revision(study), what, real_names, contents):
            st.warning(escape(warning), icon=":material/warning:")
        if what == "release":
            st.markdown(_RELEASE)
            if not study.settings.provenance:
                link_to("settings", "Say where the data comes from, for the data card")
        return
    # A task's own export is always previewed, since its warnings say what it leaves out.
    if not EXPORTS[what].tasks and not goes_ahead(study, "Show the first rows"):
        _download(contents, what, extension)
        return
    first, rows, warnings = _preview(revision(study), what, real_names, with_text, contents)
    if rows:
        _download(contents, what, extension)
    for warning in warnings:
        st.warning(escape(warning), icon=":material/warning:")
    if not rows:
        st.info("There is nothing to export here yet. It fills as people label.")
        link_to("people", "Invite people")
        return
    st.caption(
        counted(rows, "row") + (f"; the first {PREVIEW_ROWS}:" if rows > PREVIEW_ROWS else "")
    )
    st.dataframe(first, hide_index=True, height=table_height(len(first), 9))


def _choose_columns(study: OpenStudy) -> list[str]:
    used, others = _columns(revision(study), study)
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
def _columns(key: tuple[str, int, int], _study: OpenStudy) -> tuple[list[str], dict[str, str]]:
    """The others come with an example each."""
    contents = Contents(_study)
    used, others = column_choices(contents)
    examples = {name: " ".join(_brief(contents.own_columns[name]).split()) for name in others}
    return used, {n: e[:60] + "…" * (len(e) > 60) for n, e in examples.items()}


def _download(contents: Contents, what: str, extension: str) -> None:
    name, study = file_name(contents.study, what, extension), study_of(contents.study)

    def data() -> bytes:
        study.export(
            what,
            file := io.BytesIO(),
            format=extension,
            with_text=contents.with_text,
            real_names=contents.real_names,
            column=contents.columns,
        )
        return file.getvalue()

    # A workbook can be refused as too large, and only what is written now can say why.
    with st.spinner("Writing the file…"):
        ready = data() if extension == "xlsx" else data
    st.download_button(
        "Download", ready, name, on_click="ignore", type="primary", icon=":material/download:"
    )


@st.cache_data(max_entries=20, ttl=1800, show_spinner="Gathering the rows…")
def _preview(
    key: tuple[str, int, int], what: str, real_names: bool, with_text: bool, _contents: Contents
) -> tuple[pd.DataFrame, int, list[str]]:
    build = EXPORTS[what].sheet
    assert build
    sheet = build(_contents)
    cells = [[_brief(cell) for cell in row] for row in islice(sheet.rows, PREVIEW_ROWS)]
    first = pd.DataFrame(cells, columns=list(sheet.columns))
    first = first.drop(columns=[*_BOOKKEEPING, "hidden"], errors="ignore")
    warnings = [*sheet.warnings, *name_warnings(_contents, what)]
    return first.loc[:, (first != "").any()], sheet.count, warnings


@st.cache_data(max_entries=8, ttl=1800, show_spinner="Looking for people's names…")
def _names(
    key: tuple[str, int, int], what: str, real_names: bool, _contents: Contents
) -> list[str]:
    return name_warnings(_contents, what)


def _brief(cell: object) -> str:
    if isinstance(cell, dict):
        is_message = cell.keys() == {"role", "content"}
        pairs = [(cell["role"], cell["content"])] if is_message else cell.items()
        return "; ".join(f"{name}: {_brief(value)}" for name, value in pairs)
    if isinstance(cell, list):
        return "; ".join(map(_brief, cell))
    return as_text(round(cell, 3) if isinstance(cell, float) else cell)
