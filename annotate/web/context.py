"""Who is looking at a page, and cached data for it."""

from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

import streamlit as st

from annotate.api import Feedback, Study, Workspace
from annotate.api.access import Actor, CacheKey, Database, Dataset, OpenStudy, SignIns, load_dataset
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


def dataset_of(study: OpenStudy) -> Dataset:
    """Load the items and ratings. All sessions share the cached result, so do not modify it."""
    return _dataset(cache_key(study), study)


@st.cache_resource(max_entries=3, ttl=1800, show_spinner="Loading the ratings…")
def _dataset(key: CacheKey, _study: OpenStudy) -> Dataset:
    return load_dataset(_study)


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
