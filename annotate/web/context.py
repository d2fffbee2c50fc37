"""Who is looking at a page, and cached data for it."""

from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

import streamlit as st

from annotate.api import Feedback, Study, Workspace
from annotate.api.access import Actor, CacheKey, Database, Dataset, OpenStudy, load_dataset
from annotate.api.access import cache_key as cache_key
from annotate.api.access import for_download as for_download
from annotate.api.context import StudyContext
from annotate.api.feedback import Progress
from annotate.errors import UserError
from annotate.options import spelled
from annotate.studies.people.sign_in import actor_for
from annotate.web.controls import as_label
from annotate.web.site import cookie_name, site
from annotate.web.widgets.text import escape


def database() -> Database:
    return site().db


def sign_in_token() -> str | None:
    return st.context.cookies.get(cookie_name(st.context.headers))


def current_actor() -> Actor:
    """Checked against the database on every call, so that revoking reaches an open tab."""
    return actor_for(database(), sign_in_token())


def base_url() -> str:
    """The address for links that go to other people."""
    here = urlsplit(st.context.url or "")
    return site().base_url or f"{here.scheme}://{here.netloc}"


class OnPage(Feedback):
    """A page shows a result's own notes where they belong, and prints nothing."""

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
    """The API for a page's study, as whoever opened it."""
    workspace = Workspace(study.db, study.actor, OnPage())
    return Study(StudyContext(workspace.context, study.name, study.id, dataset_of))


def dataset_of(study: OpenStudy) -> Dataset:
    """Shared between sessions until the study changes: do not modify it."""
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
