"""The pages, in the order of the work, and who may see each."""

from collections.abc import Callable
from functools import partial
from pkgutil import resolve_name
from typing import NoReturn

import streamlit as st

from annotate.api.access import (
    ROLES,
    Actor,
    OpenStudy,
    Role,
    archived_names,
    is_researcher,
    open_study,
    reopen_study,
    studies_of,
)
from annotate.errors import ForbiddenError, SignedOutError
from annotate.registry import Page, benchmarks
from annotate.web import account
from annotate.web.context import current_actor, database, explained
from annotate.web.menu import first_tab, show_heading, show_menu
from annotate.web.streamlit_internals import StreamlitPage, has_lost_press, on_edit, prepare_page
from annotate.web.text import escape
from annotate.web.theme import ICON
from annotate.web.versions import as_chosen, version_picker


def _tab(under: str, title: str, address: str, icon: str, place: str) -> Page:
    return Page("", title, address, icon, under=under, place=f"annotate.web.pages.{place}")


_OWN_PAGES = [
    Page("", "Studies", "home", "home", scope="site"),
    Page("", "Overview", "overview", "dashboard"),
    Page("Prepare", "Items", "items", "table_rows", tab="Browse"),
    Page("Prepare", "Import", "import_file", "upload", scope="site", under="items"),
    Page("Prepare", "Sample", "sample", "casino", under="items"),
    Page("Prepare", "Models", "models", "memory", scope="site", tab="Saved models"),
    Page("Prepare", "Runs", "runs", "pending_actions", scope="site", under="models"),
    Page("Prepare", "Collect", "collect", "forum", scope="site", is_group=True),
    Page("Prepare", "Settings", "settings", "tune", tab="Study"),
    _tab("settings", "Guidelines", "guidelines", "menu_book", "settings.guidelines:show"),
    _tab("settings", "Rounds", "rounds", "replay", "settings.rounds:show"),
    _tab("settings", "History", "history", "history", "settings.history:show"),
    _tab("settings", "Rename, archive or delete", "manage", "archive", "settings.lifecycle:show"),
    Page("Rate", "People", "people", "group", tab="Members"),
    _tab("people", "Crowd", "crowds", "groups", "people.crowd:show"),
    _tab("people", "Consent", "consent", "contract", "people.consent:show"),
    _tab("people", "Practice items", "practice", "school", "people.practice:show"),
    _tab("people", "Quality", "quality", "verified", "people.quality:show"),
    _tab("people", "Payment", "payment", "payments", "people.payment:show"),
    Page("Rate", "Label", "label", "edit_note", role="annotator"),
    Page("Rate", "Adjudicate", "adjudicate", "gavel", role="adjudicator"),
    Page("Rate", "Flags", "flags", "flag"),
    Page("Rate", "Judges", "judges", "balance", tab="Run a judge"),
    _tab("judges", "Compare versions", "compare_judges", "difference", "judges.versions:show"),
    _tab("judges", "Improve", "improve", "auto_fix_high", "judges.improving:show"),
    _tab("judges", "Stress tests", "stress", "bolt", "judges.stress:show"),
    Page("Rate", "Certify", "certify", "task_alt", under="judges"),
    Page("Analyse", "Agreement", "agreement", "handshake"),
    Page("Analyse", "Review", "review", "rate_review"),
    Page("Analyse", "Audit", "audit", "fact_check"),
    Page("Analyse", "Results", "results", "leaderboard"),
    Page("Analyse", "Export", "export", "download", tab="Download"),
    Page("Analyse", "Versions", "versions", "ac_unit", under="export"),
]


def all_pages() -> list[Page]:
    """Put the benchmarks' pages among the app's own, in the order of the menu."""
    pages = list(_OWN_PAGES)
    for benchmark in benchmarks():
        for page in benchmark.pages:
            if any(page.module == other.module or page.title == other.title for other in pages):
                raise ValueError(
                    f"There is a page {page.title!r}, or one at {page.module!r}, already. "
                    f"Choose another title and address for that of {benchmark.name!r}."
                )
            ahead = [at for at, other in enumerate(pages) if other.module == page.before]
            behind = [at + 1 for at, other in enumerate(pages) if other.section == page.section]
            pages.insert(max(ahead or behind, default=len(pages)), page)
    return pages


PAGES = all_pages()
_NAMESAKE = "namesake"
"""In a link's address: the study that has this name now, and not the tab's own, which had it."""


def main() -> None:
    st.set_page_config("intent-annotate", ICON, layout="wide", initial_sidebar_state=220)
    prepare_page()
    with explained():
        try:
            actor = current_actor()
            studies = studies_of(database(), actor)
        except SignedOutError as reason:
            st.navigation([st.Page(account.signed_out, title="Signed out")], position="hidden")
            account.signed_out(str(reason))
            return
        _show(actor, studies)


def load_pages() -> None:
    """Import every page ahead of its first visit."""
    for page in PAGES:
        _function_of(page)


def _function_of(page: Page) -> Callable[[OpenStudy | Actor], None]:
    if page.is_group:
        return lambda _: go_to(first_tab(page, PAGES, None).module)
    place = page.place or f"annotate.web.pages.{page.module}:show"
    show: Callable[[OpenStudy | Actor], None] = resolve_name(place)
    return show


def link_to(module: str, label: str, study: str | None = None, **query: str) -> None:
    """Show a link to a page, in the current study or in another. `query` joins its address."""
    page = next(page for page in PAGES if page.module == module)
    if study in _names_in_this_tab()[:-1]:
        query[_NAMESAKE] = "1"
    st.page_link(
        streamlit_page(page),
        label=label,
        icon=f":material/{page.icon}:",
        query_params=({"study": study} if study else {}) | query or None,
    )


def link_to_benchmarks(here: str, study: str | None = None) -> None:
    """Show the links that benchmarks' pages ask for on the page `here`."""
    for page in PAGES:
        if label := dict(page.linked_from).get(here):
            link_to(page.module, label, study)


def pages_after_run(kind: str) -> dict[str, str]:
    """Return the pages that a benchmark suggests after this kind of run, each with its label."""
    return next((dict(b.after_run[kind]) for b in benchmarks() if kind in b.after_run), {})


def show_panels(slot: str, *given: object) -> None:
    """Draw the benchmarks' panels for one slot of a page."""
    for benchmark in benchmarks():
        if slot in benchmark.panels:
            resolve_name(benchmark.panels[slot])(*given)


def go_to(module: str, confirmation: str = "") -> NoReturn:
    """Open another page, and confirm there what was done on this one."""
    if confirmation:
        st.session_state["confirmation"] = confirmation
    st.switch_page(streamlit_page(next(page for page in PAGES if page.module == module)))


def choose_study(name: str | None) -> None:
    """Make a study the current one, from the next run on. None leaves it to the app."""
    st.session_state.pop("study_id", None)
    st.session_state.pop("study_names", None)
    if name is None:
        st.session_state.pop("study", None)
        st.query_params.pop("study", None)
    else:
        st.query_params["study"] = st.session_state["study"] = name


def _show(actor: Actor, studies: dict[int, tuple[str, Role]]) -> None:
    archived, roles = archived_names(database()), dict(studies.values())
    in_order = sorted(studies.items(), key=lambda study: study[1][0] in archived)
    names = {id_: name for id_, (name, _) in in_order}
    asked = st.query_params.get("study") or st.session_state.get("study")
    study_id = _current_study(names, asked)
    if asked and study_id is None and (names or actor.owner):
        with st.sidebar:
            account.signed_in_as(actor)
        _ask_for_study(asked, [*names.values()])
        return
    name = names[study_id] if study_id else None
    listed = [study for study in roles if study == name or study not in archived]
    researcher = actor.owner or "researcher" in roles.values()
    rank = ROLES.index(roles[name]) if name else len(ROLES) if researcher else -1
    pages = [
        page
        for page in PAGES
        if (researcher if page.scope == "site" else ROLES.index(page.role) <= rank)
        and (not page.when or (name and resolve_name(page.when)(database(), name, actor)))
    ]
    if not pages:
        st.navigation([st.Page(account.no_study, title="No study")], position="hidden").run()
        return
    links = {
        page: streamlit_page(page, actor, study_id, default=page is pages[0]) for page in pages
    }
    chosen = st.navigation(list(links.values()), position="hidden")
    current = next(page for page in pages if page.title == chosen.title)
    leads = name is not None and roles[name] == "researcher"
    if st.session_state.pop("study_picked", False) and leads and current.module == "home":
        go_to("overview")
    if len(pages) > 1 or len(listed) > 1:
        study = reopen_study(database(), actor, study_id) if study_id and leads else None
        with st.sidebar:
            _study_picker(listed, name)
            if study:
                version_picker(study, current.module)
            show_menu(links, study.task if study else None, current, sections=researcher)
            account.signed_in_as(actor)
    if message := st.session_state.pop("confirmation", None):
        st.toast(escape(message), icon=":material/check:")
    show_heading(links, current)
    if study_id is None and current.scope == "study":
        _explain_no_study(current)
    else:
        chosen.run()


def _explain_no_study(page: Page) -> None:
    if not (page.under or page.tab):
        st.title(page.title)
    st.info("This page shows a study, and there is none yet. A study starts from a file.")
    with st.container(horizontal=True):
        link_to("import_file", "Import a file")
        link_to_benchmarks("home")


def _current_study(names: dict[int, str], asked: str | None) -> int | None:
    """Find the id of the study to show, and put its name in the address for a reload to keep.

    A tab remembers its study by id, so that no click lands in another after a rename or deletion.
    """
    known_as = [] if st.query_params.pop(_NAMESAKE, None) else _names_in_this_tab()
    shown = st.session_state.get("study_id") if asked in known_as else None
    study_id = shown or next((id_ for id_, name in names.items() if asked in (None, name)), None)
    if study_id not in names:
        return None
    name = names[study_id]
    if not shown:
        known_as = [name]
    elif name != known_as[-1]:
        st.session_state.setdefault("confirmation", f"The study {asked} is now called {name}.")
        known_as = [*known_as, name]
    st.session_state.update(study_id=study_id, study=name, study_names=known_as)
    if st.query_params.get("study") != name:
        st.query_params["study"] = name
    return study_id


def _names_in_this_tab() -> list[str]:
    """Its study's names, the present one last. A click on its way may still carry an older one."""
    names: list[str] = st.session_state.get("study_names", [])
    return names


def _ask_for_study(asked: str, names: list[str]) -> None:
    """Offer a choice of study, instead of the page that the address names."""

    def show() -> None:
        st.title("Choose a study")
        st.info(
            f"The study **{escape(asked)}** has been renamed or deleted, or is closed to you. "
            "Nothing that you pressed since was carried out."
        )
        with st.container(horizontal=True):
            for name in names:
                st.button(escape(name), on_click=choose_study, args=[name], key=f"choose-{name}")
            if not names:
                st.button("Start again", on_click=choose_study, args=[None])

    pages = [st.Page(show, title="Choose a study", url_path=page.module) for page in PAGES]
    st.navigation(pages, position="hidden").run()


def _study_picker(studies: list[str], current: str | None) -> None:
    # A rename makes it a new widget, or the older name in a click would count as a choice.
    key = f"study_picker-{len(_names_in_this_tab())}"

    def pick(name: str) -> None:
        choose_study(name)
        st.session_state["study_picked"] = True

    if studies:
        st.session_state[key] = current
        st.selectbox("Study", studies, **on_edit(key, current, pick))


def streamlit_page(
    page: Page, actor: Actor | None = None, study: int | None = None, *, default: bool = False
) -> StreamlitPage:
    return st.Page(
        partial(run_page, page, actor, study),
        title=page.title,
        icon=f":material/{page.icon}:",
        url_path=page.module,
        default=default,
    )


def run_page(page: Page, actor: Actor | None, study: int | str | None) -> None:
    """Check the role, and draw a page. `study` is an id or a name."""
    actor = actor or current_actor()
    if page.scope == "site":
        if not is_researcher(database(), actor):
            raise ForbiddenError("This page is for researchers.")
        _function_of(page)(actor)
    else:
        if isinstance(study, int):
            opened = reopen_study(database(), actor, study, page.role)
        else:
            opened = open_study(database(), actor, study or "", page.role)
        _function_of(page)(as_chosen(opened, page.module))
    if has_lost_press():
        st.toast(
            "**That was not carried out.** What the button was for had changed since you saw it. "
            "The page now shows how things stand: check it, and try again.",
            icon=":material/sync_problem:",
            duration=20,
        )
