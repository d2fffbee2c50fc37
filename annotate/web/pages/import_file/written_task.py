"""A task for a new study, written in a form."""

import streamlit as st

from annotate.errors import UserError
from annotate.formats import Columns
from annotate.tasks import Task
from annotate.web.pages.import_file.file import Upload
from annotate.web.widgets.task_form import task_form

WRITE = "Write a task"


def written_task(upload: Upload) -> Task:
    """The page ends here until the task is whole. The draft outlasts the upload."""
    guessed = upload.proposal(None, Columns()).outcome
    example = None if isinstance(guessed, UserError) else guessed.items[0].content
    task = task_form("import", None, example)
    if task is None:
        st.stop()
    return task
