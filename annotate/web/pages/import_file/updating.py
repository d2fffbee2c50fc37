"""Try a file on an existing study, and offer to take what it has differently."""

from typing import Any

import streamlit as st

from annotate.api.importing import Added
from annotate.errors import UserError
from annotate.formats import Batch, Columns
from annotate.studies.access import Actor, open_study
from annotate.studies.history.events import revision
from annotate.web.context import database, workspace_of
from annotate.web.pages.import_file.file import Upload
from annotate.web.widgets.item_actions import ask_reason
from annotate.web.widgets.item_editor import ask_whether_ratings_stand
from annotate.wording import counted


def plan_for_study(
    actor: Actor, upload: Upload, name: str, batch: Batch, columns: Columns
) -> tuple[Added, dict[str, Any]]:
    """What importing would do, and the further options of `Workspace.add` that were chosen."""
    state = revision(open_study(database(), actor, name))

    def attempt(**how: Any) -> Added | UserError:
        return upload.once(
            (state, columns, tuple(how.items())),
            lambda: workspace_of(actor).add(batch, name, dry_run=True, **how),
        )

    plain = attempt()
    if isinstance(plain, Added) and not plain.imported.differences():
        return plain, {}
    updated = attempt(update=True, keep_ratings=False)
    if isinstance(updated, UserError):
        return _or_raise(plain), {}
    if not updated.imported.changes_the_study():
        return _or_raise(plain), {}
    found = plain.imported.differences() if isinstance(plain, Added) else updated.imported.updates()
    st.info(f"The file differs from the study in {found or 'its text'}.")
    if not st.checkbox("Take the file over what is stored", key=f"{upload.id}-{name}-update"):
        return _or_raise(plain), {}
    how: dict[str, Any] = {"update": True}
    if updated.imported.rated_texts_updated:
        rated = counted(updated.imported.rated_texts_updated, "changed text")
        how["keep_ratings"] = ask_whether_ratings_stand(f"Earlier ratings of {rated}")
        if how["keep_ratings"] is None:
            st.stop()
    return _or_raise(attempt(**how)), how | {"reason": ask_reason()}


def _or_raise(tried: Added | UserError) -> Added:
    if isinstance(tried, UserError):
        raise tried
    return tried
