"""What a run starts from: the items of a study, or of a file."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import PurePath

import pandas as pd

from annotate.errors import UserError
from annotate.formats import Batch, ItemRecord, read_batch, read_frame
from annotate.studies.access import OpenStudy
from annotate.studies.items.browsing import StoredItem, iter_items
from annotate.studies.people.members import MAX_NAME_CHARACTERS
from annotate.tasks import Task, load_task


@dataclass(frozen=True)
class RunSource:
    name: str
    task: Task
    items: list[StoredItem]
    study: OpenStudy | None = None

    @property
    def provenance(self) -> str:
        note = self.study.settings.provenance if self.study else ""
        return f"The source is {self.name}." + (f" Of that: {note}" if note else "")

    def study_name(self, suffix: str) -> str:
        """For a study made from this."""
        stem = self.name if self.study else PurePath(self.name).name.partition(".")[0]
        return f"{stem[: MAX_NAME_CHARACTERS - len(suffix) - 1]}-{suffix}"


def study_source(study: OpenStudy, *, withdrawn: bool = False) -> RunSource:
    """Without practice items, those that have no text and, unless asked for, withdrawn ones."""
    every = iter_items(study, withdrawn=withdrawn)
    items = [item for item in every if item.purpose == "study" and item.content]
    return RunSource(study.name, study.task, items, study)


def file_source(data: bytes, name: str) -> RunSource:
    """Any form that imports without a task, or a table with a column of prompts."""
    return _read_source(name, partial(read_batch, data, name, purpose="items"))


def frame_source(frame: pd.DataFrame) -> RunSource:
    return _read_source("table", partial(read_frame, frame, purpose="items"))


def _read_source(name: str, read: Callable[[Task | None], Batch]) -> RunSource:
    try:
        batch = read(None)
    except UserError as first:
        try:
            prompts: Batch | None = read(_prompts_only())
        except UserError:
            prompts = None
        if prompts is None or not any(item.content for item in prompts.items):
            if "not recognised" not in str(first):
                raise first from None
            raise UserError(
                f"{name} has no prompts. It needs a column `prompt` with a text in each row, or "
                "else prompt sets, responses or dialogues in a form that imports without options."
            ) from None
        _check_prompts(batch := prompts)
    return RunSource(name, batch.task, [_unstored(item) for item in batch.items if item.content])


def _check_prompts(batch: Batch) -> None:
    if empty := [item for item in batch.items if not item.content.get("prompt", "").strip()]:
        more = f", and so are {len(empty) - 1:,} more" if empty[1:] else ""
        raise UserError(
            f"{batch.name or 'The table'}, {empty[0].place}: the prompt is empty{more}. "
            "Write it in, or delete the row."
        )


def shown_fields(task: Task) -> set[str]:
    return {shown.field for shown in task.show}


def _unstored(item: ItemRecord) -> StoredItem:
    names = ("key", "source_id", "model", "cluster", "probability", "metadata", "content", "hidden")
    own = {name: getattr(item, name) for name in names}
    return StoredItem(id=0, purpose="study", answers=0, wanted=0, disputed=False, **own)


def _prompts_only() -> Task:
    """The prompt is optional here, so that a row without one can be named."""
    task = load_task("response")
    prompt = next(shown for shown in task.show if shown.field == "prompt")
    return task.model_copy(update={"show": (prompt.model_copy(update={"required": False}),)})
