"""Decide whether a name means a study or a file."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Unpack

from annotate.api.analysis import Labels, labels_in
from annotate.api.parts import AnyStudy, StudyPart, WorkspacePart
from annotate.api.reading import ColumnOptions, Data, TaskChoice, columns_of
from annotate.errors import UserError
from annotate.options import option
from annotate.wording import in_words


class Sources(WorkspacePart):
    """Finds the study or the file that a name stands for."""

    def labels(
        self, source: StudyPart | Data, task: TaskChoice = None, **options: Unpack[ColumnOptions]
    ) -> AnyStudy | Labels:
        """Open a study or read a file, to analyse it. A file needs no database, and is not stored.

        Args:
            source: A study or its name, a DataFrame, a path, a URL or a binary file.
            task: For a file: the task that its labels answer, as a built-in name or a task file.
            **options: The options for reading a file. A study takes only `relabel`. To group
                the figures or choose questions, give `by` or `question` to the analysis too.

        Returns:
            An object with `agreement`, `audit`, `metrics` and `compare`.

        Example:
            >>> result = workspace.labels(frame, human=["first", "second"]).agreement()
        """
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
        return labels_in(source, task, columns, self.feedback)  # type: ignore[arg-type]

    def _study_named_by(self, source: StudyPart | Data) -> AnyStudy | None:
        """Return the study that `source` names, or None if it means a file.

        An existing file that is written like a path wins. Otherwise a study of that name does.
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
