"""The one rule for whether a name means a study or a file."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from annotate.api.analysis import Labels
from annotate.api.parts import AnyStudy, StudyPart, WorkspacePart
from annotate.api.reading import ColumnOptions, Data, TaskChoice, columns_of, contents, read
from annotate.errors import UserError
from annotate.options import option
from annotate.wording import in_words

if TYPE_CHECKING:
    from annotate.runs.sources import RunSource


class Sources(WorkspacePart):
    def labels(
        self, source: StudyPart | Data, task: TaskChoice = None, **options: Unpack[ColumnOptions]
    ) -> AnyStudy | Labels:
        """A study or a file, to analyse. A file needs no database, and is not stored."""
        columns = columns_of(options)
        describes_file = bool(task) or columns != columns_of(
            {
                name: value
                for name, value in options.items()
                if name in ("by", "question", "relabel")
            }
        )
        if describes_file and isinstance(source, str) and not _is_path(source):
            if not _is_file(source):
                raise UserError(
                    f"There is no file {source!r}. For a study, leave out the options that "
                    f"describe a file: {_for_studies()}."
                )
        elif study := self._study_named_by(source):
            if describes_file:
                raise UserError(
                    f"{study.name!r} is a study. Leave out the options that describe a file: "
                    f"{_for_studies()}."
                )
            return study.view(relabel=columns.relabel) if columns.relabel else study
        batch = read(source, task, columns)  # type: ignore[arg-type]
        for note in batch.notes:
            self.feedback.tell(note)
        self.feedback.warn_of(batch.warnings)
        return Labels.of(batch, columns, self.feedback)

    def _source(self, source: StudyPart | Data | RunSource) -> RunSource:
        """What a run starts from. A file's run may be the first thing in a new database."""
        import pandas as pd

        from annotate.runs.sources import RunSource, file_source, frame_source, study_source

        if isinstance(source, RunSource):
            return source
        if study := self._study_named_by(source):
            return study_source(study.opened)
        is_frame = isinstance(source, pd.DataFrame)
        found = frame_source(source) if is_frame else file_source(*contents(source))  # type: ignore[arg-type]
        self.context.open(create=True)
        return found

    def _study_named_by(self, source: StudyPart | Data) -> AnyStudy | None:
        """None for a file: what is written like a path and exists, or is no study and could be one.

        A name that is both, and is not written like a path, means the study.
        """
        if isinstance(source, StudyPart):
            return source
        if not isinstance(source, str) or source == "-" or "://" in source:
            return None
        is_path, is_file = _is_path(source), _is_file(source)
        if is_path and is_file:
            return None
        try:
            study = self._study(source)
        except UserError:
            if is_path or is_file:
                return None
            raise
        if is_file:
            self.feedback.warn(f"Using the study {source!r}. For the file, write ./{source}")
        return study


def _for_studies() -> str:
    return f"only {in_words(map(option, ('by', 'question', 'relabel', 'where')))} apply"


def _is_path(name: str) -> bool:
    return name == "-" or "/" in name or Path(name).suffix[1:2].isalpha()


def _is_file(name: str) -> bool:
    return os.path.isfile(os.path.expanduser(name))  # noqa: PTH111, PTH113
