"""The sidebar's menu: the pages that apply to the study, with lesser ones under their parents."""

from collections.abc import Mapping

import streamlit as st

from annotate.registry import Page
from annotate.tasks import Task
from annotate.web.streamlit_internals import StreamlitPage


def has_labels(task: Task) -> bool:
    return any(question.comparable for question in task.questions)


def entries(pages: list[Page], task: Task | None, current: Page) -> list[tuple[Page, bool]]:
    """Choose which of the person's `pages` to list, and say for each whether it is indented."""
    allowed = {page.module for page in pages}

    def parent(page: Page) -> str:
        return page.under if page.under in allowed else ""

    opened = parent(current) or current.module

    def is_listed(page: Page) -> bool:
        applies = task is None or page.applies is None or page.applies(task)
        return page is current or page.module == opened or applies

    listed: list[tuple[Page, bool]] = []
    for page in pages:
        if not parent(page) and is_listed(page):
            listed.append((page, False))
            if page.module == opened:
                listed += [(one, True) for one in pages if parent(one) == opened and is_listed(one)]
    return listed


def show_menu(
    links: Mapping[Page, StreamlitPage], task: Task | None, current: Page, *, sections: bool
) -> None:
    section = ""
    with st.container(gap=None, key="menu"):
        for page, indented in entries(list(links), task, current):
            if sections and not indented and page.section != section:
                st.caption(section := page.section)
            place = st.container(key=f"under-{page.module}") if indented else st
            place.page_link(links[page])
