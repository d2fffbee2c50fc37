"""The Download menu of a page with a report: the whole of it, or one table or figure."""

from collections.abc import Callable, Iterable
from functools import cache, partial

import streamlit as st

from annotate.api.access import OpenStudy
from annotate.api.analysis import Labels
from annotate.reports.layout.document import Report
from annotate.reports.layout.exhibits import FILE_FORMATS, FORMATS, Exhibit, exhibits
from annotate.web.context import explained
from annotate.web.widgets.view import View

WHOLE = {"html": "Report with plots (HTML)", "markdown": "Markdown", "latex": "Tables (LaTeX)"}
REAL_NAMES = "Name people, instead of using pseudonyms"


def download_menu(
    study: OpenStudy, view: View, name: str, report: Callable[[Labels, tuple[str, ...]], Report]
) -> None:
    """Show the Download menu for the report that `report` makes, once, when it is opened.

    `report` gets the view's labels and its `by`, with pseudonyms unless names are asked for.
    """

    @cache
    def made(real_names: bool) -> Report:
        return report(*view.for_saving(study, real_names))

    with st.container(width="content"):
        _menu(f"{study.name}-{name}", made)


def exhibit_buttons(
    file: str, formats: Iterable[str], exhibit: Callable[[], Exhibit], key: str
) -> None:
    def written(form: str) -> bytes:
        return exhibit().to_bytes(form)

    with st.container(horizontal=True):
        for form in formats:
            if form != "html":
                _button(FILE_FORMATS[form].title, partial(written, form), file, form, key)


@st.fragment
def _menu(name: str, made: Callable[[bool], Report]) -> None:
    def written(form: str) -> bytes:
        return FORMATS[form](made(real_names)).encode()

    menu = st.popover("Download", icon=":material/download:", on_change="rerun", key=f"get-{name}")
    with menu, explained():
        real_names = st.checkbox(REAL_NAMES, key=f"names-{name}")
        # Opening the menu runs this again, and a button from the run before would give no file.
        if not menu.open:
            return
        st.caption("The whole report")
        with st.container(horizontal=True):
            for form, label in WHOLE.items():
                _button(label, partial(written, form), name, form, "whole")
        with st.spinner("Listing the tables and figures…"):
            found = exhibits(made(real_names))
        if found:
            chosen = st.selectbox(
                "One table or figure",
                list(found),
                format_func=lambda one: found[one].short_title,
                key=f"exhibit-{name}",
                width=560,
            )
            exhibit_buttons(f"{name}-{chosen}", found[chosen].formats, lambda: found[chosen], "one")
            st.caption(f"In a command: `--only {chosen}`")


def _button(label: str, data: Callable[[], bytes], file: str, form: str, key: str) -> None:
    kind = FILE_FORMATS[form]
    named = f"{file}.{kind.suffix}"
    st.download_button(label, data, named, kind.mime, key=f"{key}-{named}", on_click="ignore")
