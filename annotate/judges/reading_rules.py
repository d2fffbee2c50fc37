"""Which rules a judge's replies were read by. Each opening asks, so this imports little."""

from collections.abc import Callable

from sqlmodel import col, select

from annotate.errors import StorageError
from annotate.judges import READING
from annotate.store import Database
from annotate.store.tables.runs import Run
from annotate.store.tables.studies import Rater, Study


def reread_old_replies(db: Database, tell: Callable[[str], None], study: str | None = None) -> None:
    """Once for each judge of an earlier release, in one study or in all."""
    details = col(Rater.details)
    was_run = details["prompt_hash"].as_string().is_not(None) & select(Run.id).exists()
    unread = select(Study.name).where(
        Study.id == Rater.study_id,
        Rater.kind == "judge",
        details[READING].as_string().is_(None),
        was_run | (details["model"].as_string() == "baseline"),
    )
    with db.read() as session:
        names = session.exec(unread.where(Study.name == study) if study else unread).all()
    if names:
        from annotate.judges.rereading import reread

        for name in dict.fromkeys(names):
            try:
                reread(db, name, tell)
            except StorageError as error:
                tell(f"{name}: its judges' replies could not be read by the present rules. {error}")
