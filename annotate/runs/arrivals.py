"""A run's items reach a study a few at a time, and count there as one import."""

from sqlmodel import Session, select

from annotate.formats import Batch
from annotate.store import Database
from annotate.store.tables.runs import Run
from annotate.store.tables.studies import Event, Study
from annotate.studies.access import Actor, OpenStudy, opened, require
from annotate.studies.events import mark_changed
from annotate.studies.importing.instalments import add_instalment
from annotate.studies.manage import create_study
from annotate.wording import counted


def add_arrivals(
    db: Database, actor: Actor, run_id: int, name: str, batch: Batch, clusters: int, provenance: str
) -> None:
    """Add the items that the study lacks, creating it if need be. `clusters` is the whole run's."""
    with db.write() as session:
        study = _study(session, db, actor, name, batch, provenance)
        session.get_one(Run, run_id, with_for_update=True)  # Two workers must not both add an item.
        if added := add_instalment(session, study, batch, clusters):
            note_arrivals(session, study, run_id, added, "item")


def note_arrivals(session: Session, study: OpenStudy, run_id: int, added: int, noun: str) -> None:
    """Add to the count in the run's one line of study history for this `noun`."""
    run, key = session.get_one(Run, run_id, with_for_update=True), _own_key(study, noun)
    known = run.arrivals.get(key, {})
    event = session.get(Event, known["event"]) if known else None
    event = event or Event(
        study_id=study.id, person_id=study.actor.person_id, action="import", text=""
    )
    number = known.get("number", 0) + added
    event.text = f"Run {run_id} added {counted(number, noun)}"
    session.add(event)
    session.flush()
    run.arrivals = run.arrivals | {key: {"event": event.id, "number": number}}
    mark_changed(session, study.id)


def _own_key(study: OpenStudy, noun: str) -> str:
    """Identify a study by its secret too, since SQLite reuses a deleted study's id."""
    return f"{study.id}/{study.secret[:8]}/{noun}"


def _study(
    session: Session, db: Database, actor: Actor, name: str, batch: Batch, provenance: str
) -> OpenStudy:
    row = session.exec(select(Study).where(Study.name == name)).first()
    if row is None:
        return create_study(session, db, actor, name, batch.task, provenance=provenance)
    return opened(session, db, actor, row, require(session, actor, row.id, "researcher"))
