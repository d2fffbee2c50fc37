"""The sidebar's menu, and the tabs of the open page. Every tab has an address of its own."""

from collections.abc import Collection, Mapping

import streamlit as st

from annotate.registry import Page
from annotate.tasks import Task
from annotate.web.streamlit_internals import StreamlitPage


def has_labels(task: Task) -> bool:
    return any(question.comparable for question in task.questions)


def entry_of(page: Page, pages: Collection[Page]) -> Page:
    """Return the menu entry that holds a page: itself, unless its parent is among `pages`."""
    return next((parent for parent in pages if parent.module == page.under), page)


def entries(pages: Collection[Page]) -> list[Page]:
    return [page for page in pages if entry_of(page, pages) is page]


def tabs_of(entry: Page, pages: Collection[Page]) -> list[Page]:
    children = [page for page in pages if page.under == entry.module]
    return children if entry.is_group else [entry, *children]


def first_tab(entry: Page, pages: Collection[Page], task: Task | None) -> Page:
    """Return the tab on which an entry opens. A group opens on one that suits the study."""
    if not entry.is_group:
        return entry
    tabs = tabs_of(entry, pages)
    suited = [tab for tab in tabs if task and tab.applies and tab.applies(task)]
    return (suited or tabs)[0]


def show_menu(
    links: Mapping[Page, StreamlitPage], task: Task | None, current: Page, *, sections: bool
) -> None:
    section, opened = "", entry_of(current, links)
    with st.container(gap=None, key="menu"):
        for entry in entries(links):
            if sections and entry.section != section:
                st.caption(section := entry.section)
            place = st.container(key="open-entry") if entry is opened else st
            target = links[first_tab(entry, links, task)]
            place.page_link(target, label=entry.title, icon=f":material/{entry.icon}:")


def show_heading(links: Mapping[Page, StreamlitPage], current: Page) -> None:
    """Show the title and tabs of a page that has tabs. Any other page draws its own title."""
    entry = entry_of(current, links)
    if not (current.under or current.tab) or entry.role != "researcher":
        return
    st.title(entry.title)
    if len(tabs := tabs_of(entry, links)) > 1:
        with st.container(horizontal=True, key="page-tabs"):
            for tab in tabs:
                place = st.container(key="open-tab", width="content") if tab is current else st
                place.page_link(links[tab], label=tab.tab or tab.title)
