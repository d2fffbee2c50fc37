"""Add items and ratings to a study."""

from __future__ import annotations

from contextlib import closing
from dataclasses import asdict, replace
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Unpack

from annotate.api.parts import WorkspacePart
from annotate.api.reading import ColumnOptions, Data, TaskChoice, columns_of, read
from annotate.api.summary import Summary
from annotate.errors import UserError
from annotate.options import command, option
from annotate.wording import counted

if TYPE_CHECKING:
    from annotate.formats import Batch
    from annotate.formats.reading import Known
    from annotate.studies.importing import Imported
    from annotate.tasks import Task


class Added(Summary):
    """What `annotate import --json` prints."""

    def __init__(self, imported: Imported, batch: Batch, dry_run: bool) -> None:
        about: dict[str, Any] = {
            "format": batch.format,
            "task": batch.task.name,
            "dry_run": dry_run,
        }
        about |= {"encoding": batch.encoding or None, "notes": batch.notes}
        values = asdict(imported) | about | {"ratings_in_file": len(batch.ratings)}
        super().__init__(values, _sentence(batch, imported, dry_run))
        self.imported, self.batch = imported, batch

    def preview(self) -> str:
        """How the file was read: its form, its columns and its first rows."""
        from annotate.formats.preview import describe

        return "\n".join(describe(self.batch))


class Importing(WorkspacePart):
    def add(
        self,
        data: Data | Batch,
        study: str,
        *,
        task: TaskChoice = None,
        wanted: int | None = None,
        provenance: str | None = None,
        dry_run: bool = False,
        update: bool = False,
        keep_ratings: bool | None = None,
        reason: str = "",
        **options: Unpack[ColumnOptions],
    ) -> Added:
        """Add a DataFrame's, file's or URL's items and ratings to a study, new or not.

        With `update`, its text, metadata and ratings replace the stored ones. Where a changed
        text has ratings, `keep_ratings` says whether they hold for it.

        >>> workspace.add(frame, study="pilot", human=["first", "second"])
        """
        from annotate.formats import Batch
        from annotate.store import Database
        from annotate.studies.importing import Update, import_batch

        if not update and (keep_ratings is not None or reason):
            raise UserError(
                f"{option('keep_ratings')} and {option('reason')} go with {option('update', True)}."
            )
        how: dict[str, Any] = {"update": Update(keep_ratings, reason) if update else None}
        if isinstance(data, Batch):
            batch = replace(data, sample=options.get("sample") or data.sample)
        else:
            batch = read(
                data, task or self.task_of(study), columns_of(options), self.names_in(study)
            )
            for note in batch.notes:
                self.feedback.tell(note)
        given = {"wanted": wanted, "provenance": provenance}
        settings: dict[str, Any] = {n: value for n, value in given.items() if value is not None}
        if dry_run and not self.context.exists():
            # Neither a bad file nor a dry run leaves a new database behind.
            with TemporaryDirectory() as folder, closing(Database(f"{folder}/dry.db")) as db:
                imported = import_batch(
                    db, self.actor, study, batch, dry_run=True, **how, **settings
                )
        else:
            db = self.context.open(create=True)
            imported = import_batch(
                db, self.actor, study, batch, dry_run=dry_run, **how, **settings
            )
        if settings and not imported.new_study:
            imported.warnings.append(
                "The study keeps its settings. Change them with "
                f"{command('configure', 'study.configure()')}."
            )
        self.feedback.warn_of(imported.warnings)
        return Added(imported, batch, dry_run)

    def may_start_a_study(self) -> bool:
        """The owner may, and so may a researcher whom they invited."""
        from annotate.studies.manage import may_create

        if not self.context.exists():
            return True
        with self.db.read() as session:
            return may_create(session, self.actor)

    def task_of(self, study: str) -> Task | None:
        """The task of the study with this name, or None if there is no such study yet."""
        from annotate.studies.importing import study_task

        return study_task(self.db, self.actor, study) if self.context.exists() else None

    def names_in(self, study: str) -> Known:
        """The raters and models of the study with this name, with which a file's are compared."""
        from annotate.formats.reading import NO_STUDY
        from annotate.studies.importing import study_names

        return study_names(self.db, self.actor, study) if self.context.exists() else NO_STUDY


def _sentence(batch: Batch, result: Imported, dry_run: bool) -> str:
    added = f"{counted(result.new_items, 'item')} and {counted(result.ratings, 'rating')}"
    texts = (
        f", and the text of {counted(result.texts_added, 'item')}," if result.texts_added else ""
    )
    more = ""
    if result.updates():
        more = f" {'Would update' if dry_run else 'Updated'} {result.updates()}."
    elif result.differences():
        more = f" It differs in {result.differences()}, which {option('update', True)} would take."
    if result.rationales:
        answers = counted(result.rationales, "answer")
        more += f" {'Would keep' if dry_run else 'Kept'} the reasons for {answers}."
    if result.confidences:
        answers = counted(result.confidences, "answer")
        more += f" {'Would keep' if dry_run else 'Kept'} a judge's confidence in {answers}."
    if result.restated:
        more += f" {'Would record' if dry_run else 'Recorded'} {result.restatement()}."
    if change := result.gold_change(dry_run):
        more += f" {change}"
    return (
        f"{'Would add' if dry_run else 'Added'} {added}{texts} to the "
        f"{'new ' if result.new_study else ''}study {result.study!r} (task {batch.task.name}). "
        f"The file has {counted(result.items, 'item')} and {counted(len(batch.ratings), 'rating')}."
        f"{more}"
    )
