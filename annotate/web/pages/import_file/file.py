"""An uploaded file, read once for each way of reading it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, TypeVar

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from annotate.errors import UserError
from annotate.formats import Batch, Columns, read_batch
from annotate.formats.batch import read_columns
from annotate.formats.choices import ProposalError
from annotate.formats.reading import NO_STUDY, Known
from annotate.formats.table import Table
from annotate.tasks import Task

KEPT_READINGS = 6
_STATE = "import_upload"
Result = TypeVar("Result")


class Proposal(NamedTuple):
    """How the reader would complete some options, and what it then gets."""

    columns: Columns
    outcome: Batch | UserError
    doubts: list[str]


@dataclass
class Upload:
    id: str
    name: str
    data: bytes
    known: Known = NO_STUDY
    """The names in the study that it is to join."""
    _readings: dict[str, Any] = field(default_factory=dict)

    def table(self, columns: Columns) -> Table | UserError:
        return self.once(("table", columns), lambda: read_columns(self.data, self.name, columns))

    def batch(self, task: Task | None, columns: Columns) -> Batch | UserError:
        read = partial(read_batch, self.data, self.name, task, columns, known=self.known)
        return self.once((task, columns, self.known), read)

    def proposal(self, task: Task | None, columns: Columns) -> Proposal:
        read = self.batch(task, columns)
        if isinstance(read, ProposalError):
            return Proposal(read.columns, read.outcome, read.doubts)
        return Proposal(read.columns if isinstance(read, Batch) else columns, read, [])

    def once(self, key: object, work: Callable[[], Result]) -> Result | UserError:
        """The page runs again at each click, and a large file takes seconds to read."""
        name = repr(key)
        result: Result | UserError | None = self._readings.pop(name, None)
        if result is None:
            with st.spinner("Reading the file…"):
                try:
                    result = work()
                except UserError as error:
                    result = error.with_traceback(None)
        self._readings[name] = result
        while len(self._readings) > KEPT_READINGS:
            del self._readings[next(iter(self._readings))]
        return result


def current_upload(file: UploadedFile | None) -> Upload | None:
    kept: Upload | None = st.session_state.pop(_STATE, None)
    if file is None:
        return None
    if kept is None or kept.id != file.file_id:
        kept = Upload(file.file_id, file.name, file.getvalue())
    st.session_state[_STATE] = kept
    return kept
