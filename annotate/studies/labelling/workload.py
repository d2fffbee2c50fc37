"""What waits for one person, in every study that they are in."""

from dataclasses import dataclass

from sqlmodel import col, select

from annotate.store import Database
from annotate.store.tables.people import Member
from annotate.store.tables.studies import Study
from annotate.studies.access import Actor, OpenStudy, open_study, roles_by_study
from annotate.studies.labelling.claiming import skipped_disputes
from annotate.studies.labelling.desk import Mode, desk_id, open_desk
from annotate.studies.labelling.leases import items_left
from annotate.studies.labelling.queue import Queue
from annotate.studies.labelling.stages import left_today
from annotate.studies.tallies import catch_up


@dataclass(frozen=True)
class Work:
    """One person's labelling, or adjudication, in one study."""

    study: str
    title: str
    mode: Mode
    desk: str
    archived: bool
    done: int | None
    """None for adjudication, which is not counted by person."""
    left: int
    """Up to COUNT_LIMIT."""
    obstacle: str = ""
    """Why they cannot go on now: `paused`, `not_qualified`, `resting` or `waiting`."""
    skipped: int = 0
    """Where nothing is left: the disputes that they passed over."""

    @property
    def is_ready(self) -> bool:
        return self.left > 0 and not self.obstacle


def workload(db: Database, actor: Actor) -> list[Work]:
    """Oldest study first. It leases nothing, and enrols the owner nowhere."""
    theirs = select(Study.name).join(Member).where(col(Member.person_id) == actor.person_id)
    with db.read() as session:
        joined = set(session.exec(theirs))
    found = []
    for name, role in roles_by_study(db, actor).items():
        if name in joined:
            study = open_study(db, actor, name, "annotator")
            if role != "annotator":
                found.append(_work(study, "adjudicate"))
            found.append(_work(study, "label"))
    return found


def next_work(db: Database, actor: Actor, study: str | None = None) -> Work | None:
    """In `study` if any is ready there. Disputes come first, since fewer people can settle them."""
    ready = [work for work in workload(db, actor) if work.is_ready]
    return min(ready, key=lambda work: work.study != study, default=None)


def _work(study: OpenStudy, mode: Mode) -> Work:
    if mode == "adjudicate" and not study.archived:
        catch_up(study)
    with open_desk(study, mode) as desk:
        member, queue = desk.member, Queue(desk)
        left, obstacle = 0, ""
        if study.archived or member.paused or desk.rater.excluded:
            obstacle = "paused"
        elif member.role == "annotator" and member.qualified is False:
            obstacle = "not_qualified"
        else:
            left, _, assigned = items_left(desk, queue)
            if left and left_today(desk) == 0:
                obstacle = "resting"
            elif left and not (assigned or queue.held(until=desk.now) or queue.take([], 1)):
                obstacle = "waiting"
        done = member.done if mode == "label" else None
        skipped = 0 if left or obstacle else len(skipped_disputes(desk))
    title = study.task.title or study.task.name
    progress = (done, left, obstacle, skipped)
    return Work(study.name, title, mode, desk_id(study), study.archived, *progress)
