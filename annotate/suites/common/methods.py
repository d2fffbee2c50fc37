"""What the benchmarks' methods share: reading the study or file that a run starts from."""

from typing import TypeAlias

import pandas as pd

from annotate.api.context import WorkspaceContext
from annotate.api.parts import StudyPart
from annotate.api.reading import Data, contents
from annotate.api.sources import Sources
from annotate.runs.sources import RunSource, file_source, frame_source, study_source

__all__ = ["RunSource", "Source", "read_source"]

Source: TypeAlias = StudyPart | Data | RunSource


def read_source(context: WorkspaceContext, source: Source) -> RunSource:
    """Read the items of a study, a file or a DataFrame. The last two may start a new database."""
    if isinstance(source, RunSource):
        return source
    if study := Sources(context)._study_named_by(source):
        return study_source(study.opened)
    assert not isinstance(source, StudyPart)
    is_frame = isinstance(source, pd.DataFrame)
    found = frame_source(source) if is_frame else file_source(*contents(source))  # type: ignore[arg-type]
    context.open(create=True)
    return found
