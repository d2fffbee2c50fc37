"""Where a person stands: from consent, through practice, to the study's own items."""

from typing import Literal

from sqlalchemy import func
from sqlmodel import col, select

from annotate.store.sql.locks import lock_queue
from annotate.store.tables.people import Crowd
from annotate.store.tables.studies import Study, Submission
from annotate.studies.access import OpenStudy
from annotate.studies.events import record
from annotate.studies.labelling.desk import Desk, open_desk
from annotate.studies.labelling.queue import Queue
from annotate.studies.labelling.scoring import score
from annotate.studies.people.consent import consent_version
from annotate.studies.people.sign_in import DAY
from annotate.studies.settings import Preferences

Stage = Literal[
    "consent",
    "welcome",
    "paused",
    "training",
    "qualification",
    "not_qualified",
    "resting",
    "working",
    "waiting",
    "finished",
]
PRACTICE: tuple[Stage, ...] = ("training", "qualification")


def stage_of(desk: Desk, queue: Queue) -> Stage:
    member = desk.member
    is_held = member.paused or desk.rater.excluded
    if desk.study.archived:
        if is_held or not member.crowd_id:
            return "paused"
        # A participant is paid by their code, and cannot wait for the study to open again.
        return "not_qualified" if member.qualified is False else "finished"
    if desk.study.settings.consent and member.consented_at is None:
        crowd = crowd_of(desk)
        if crowd is None or member.done < crowd.items_each:  # No code waits on a new consent.
            return "consent"
    if member.guidelines_seen < desk.study.task_version:
        return "welcome"
    if is_held:
        return "paused"
    if member.role != "annotator":
        return "working"
    if member.qualified is False:
        return "not_qualified"
    for stage in PRACTICE if member.qualified is None else ():
        if queue.practice(stage, [], 1):
            return stage
    return "working" if member.qualified or _qualifies(desk) else "not_qualified"


def _qualifies(desk: Desk) -> bool:
    result = score(desk.session, desk.study.id, desk.rater.id, "qualification")
    if result.items + result.skipped == 0:
        return True  # there is no round, or none that is open to them
    passed = desk.member.qualified = result.passes(desk.study.settings.pass_mark)
    text = f"{'Passed' if passed else 'Did not pass'}: {result.right} of {result.asked} right"
    lock_queue(desk.session.connection(), desk.study.id)  # before the study's row, as always
    record(desk.session, desk.study, "qualification", text, desk.rater.id)
    return passed


def crowd_of(desk: Desk) -> Crowd | None:
    return desk.session.get(Crowd, desk.member.crowd_id) if desk.member.crowd_id else None


def left_today(desk: Desk) -> int | None:
    """How many more items the daily cap allows; None without a cap."""
    cap = desk.study.settings.daily_cap
    if not cap or desk.mode != "label":
        return None
    today = select(func.count(col(Submission.item_id).distinct())).where(
        Submission.rater_id == desk.rater.id,
        Submission.created_at > desk.now - DAY,
        Submission.person_id == desk.member.person_id,
        col(Submission.counts),
    )
    return max(0, cap - desk.session.exec(today).one())


def accept(
    study: OpenStudy, *, consent: bool = False, shown: str | None = None, guidelines: int = 0
) -> None:
    """Note that the person has consented, or has read that version of the guidelines.

    `shown` is the `consent_version` that they read. If it was reworded since, they are asked again.
    """
    with open_desk(study) as desk:
        member = desk.member
        if consent and member.consented_at is None and _is_present(desk, shown):
            member.consented_at = desk.now
            record(desk.session, study, "consent", "Consented", desk.rater.id)
        member.guidelines_seen = max(member.guidelines_seen, min(guidelines, study.task_version))


def _is_present(desk: Desk, shown: str | None) -> bool:
    stored = desk.session.get_one(Study, desk.study.id).settings.get("consent", "")
    return (shown or consent_version(desk.study.settings.consent)) == consent_version(stored)


def set_preferences(study: OpenStudy, preferences: Preferences) -> None:
    with open_desk(study) as desk:
        desk.member.preferences = preferences.model_dump(mode="json")
        desk.member.cursor_revision = -1  # a domain may be open to them again
