"""Who is looking at a page, and cached data for it."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import wraps
from inspect import signature
from typing import Any, TypeVar, cast
from urllib.parse import urlsplit

import streamlit as st

from annotate.api import Feedback, Study, Workspace
from annotate.api.access import (
    Actor,
    CacheKey,
    Database,
    Dataset,
    Kept,
    OpenStudy,
    SignIns,
    load_dataset,
)
from annotate.api.access import cache_key as cache_key
from annotate.api.access import for_download as for_download
from annotate.api.context import StudyContext
from annotate.api.feedback import Progress
from annotate.api.settings import StudyPages, StudyProgress
from annotate.errors import UserError
from annotate.options import spelled
from annotate.web.controls import as_label
from annotate.web.site import cookie_name, site
from annotate.web.text import escape

STUDIES_HELD = 3
Function = TypeVar("Function", bound=Callable[..., Any])


def database() -> Database:
    return site().db


def sign_in_token() -> str | None:
    return st.context.cookies.get(cookie_name(st.context.headers))


def current_actor() -> Actor:
    """Return who is signed in. Each call checks the database, so revoking reaches open tabs."""
    return SignIns(database()).actor(sign_in_token())


def base_url() -> str:
    """Return the address to use in links for other people."""
    here = urlsplit(st.context.url or "")
    return site().base_url or f"{here.scheme}://{here.netloc}"


class OnPage(Feedback):
    """Show progress as a bar. Notes and warnings are dropped: a page takes them from the result."""

    def tell(self, message: str) -> None:
        pass

    def warn(self, message: str) -> None:
        pass

    @contextmanager
    def progress(self) -> Iterator[Progress]:
        bar = st.empty()
        yield lambda done, total, note="": bar.progress(done / max(1, total))


def workspace_of(actor: Actor) -> Workspace:
    return Workspace(database(), actor, OnPage())


def study_of(study: OpenStudy) -> Study:
    """Return the API for a page's study, acting as whoever opened it."""
    workspace = Workspace(study.db, study.actor, OnPage())
    return Study(StudyContext(workspace.context, study.name, study.id, dataset_of))


def progress_of(study: OpenStudy) -> StudyProgress:
    """Count the study's items, labels and people."""
    return StudyPages(study_of(study).context).progress()


def judge_titles_of(study: OpenStudy) -> dict[str, str]:
    """Map the stored name of each of the study's judges to the name that pages show."""
    return StudyPages(study_of(study).context).judge_titles()


def dataset_of(study: OpenStudy) -> Dataset:
    """Load the items and ratings. All sessions share the cached result, so do not modify it."""
    return _dataset(cache_key(study), study)


class _Shelf:
    """What is held in memory for one study: only results of its latest state."""

    def __init__(self) -> None:
        self.kept = Kept()
        self._lock = threading.Lock()
        self._key: CacheKey | None = None
        self._places: dict[object, OrderedDict[str, _Place]] = {}

    def place(self, key: CacheKey, kind: object, name: str, most: int) -> "_Place":
        with self._lock:
            if key != self._key:
                self._key, self._places = key, {}
            own = self._places.setdefault(kind, OrderedDict())
            own[name] = place = own.pop(name, None) or _Place()
            if len(own) > most:
                own.popitem(last=False)
            return place


class _Place:
    """For one result. Whoever asks while it is being computed waits for it."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.held: list[Any] = []


@st.cache_resource(max_entries=STUDIES_HELD, ttl=1800, show_spinner=False)
def _shelf(study: str) -> _Shelf:
    return _Shelf()


def until_changed(most: int, spinner: str = "") -> Callable[[Function], Function]:
    """Share the last `most` results of a function among all sessions, until the study changes.

    Use it for whatever refers to a dataset: `st.cache_resource` would keep one for every label
    that came between two views. The function's first argument is the study's `cache_key`. The
    others are told apart by their `repr`, unless their names start with an underscore.
    """

    def decorate(function: Function) -> Function:
        names = list(signature(function).parameters)[1:]

        @wraps(function)
        def cached(key: CacheKey, *given: Any) -> Any:
            told = [one for name, one in zip(names, given, strict=True) if name[0] != "_"]
            place = _shelf(key[0]).place(key, function, repr(told), most)
            if not place.held:
                with st.spinner(spinner) if spinner else nullcontext(), place.lock:
                    if not place.held:
                        place.held.append(function(key, *given))
            return place.held[0]

        return cast(Function, cached)

    return decorate


@until_changed(1, "Loading the ratings…")
def _dataset(key: CacheKey, _study: OpenStudy) -> Dataset:
    return load_dataset(_study, kept=_shelf(key[0]).kept)


@contextmanager
def explained() -> Iterator[None]:
    """Show a refusal in place, naming controls by their labels, and go on with the page."""
    try:
        with spelled(as_label):
            yield
    except UserError as error:
        st.error(escape(str(error)), icon=":material/error:")


def done(message: str) -> None:
    """Redraw the page after a change, and confirm it there."""
    st.session_state["confirmation"] = message
    st.rerun()
