"""A researcher's side of a crowd: one link, its limits and its completion codes."""

import re
import secrets
import time
from dataclasses import dataclass

from sqlalchemy import func
from sqlmodel import Session, col, select

from annotate.errors import UserError
from annotate.options import option
from annotate.reports.layout.numbers import utc
from annotate.store.tables.people import Crowd, Member
from annotate.store.tables.studies import Study
from annotate.studies.access import REMOVED, OpenStudy
from annotate.studies.events import record
from annotate.studies.manage import describe_change
from annotate.studies.people.members import check_days
from annotate.studies.people.sign_in import DAY, digest

CROWD_DAYS = 14
MAX_COUNT = 100_000
PARAMETERS = {"id": "PROLIFIC_PID", "study": "STUDY_ID", "session": "SESSION_ID"}
"""What Prolific adds to a study's address, by our name for it."""


@dataclass(frozen=True)
class CrowdRow:
    id: int
    joined: int
    participants: int
    items_each: int
    completion_code: str
    screened_out_code: str
    expires_at: float
    archived: bool = False

    @property
    def open(self) -> bool:
        return self.expires_at > time.time() and not self.archived

    @property
    def summary(self) -> str:
        state = f"{'Open until' if self.open else 'Closed since'} {utc(self.expires_at)} UTC"
        if self.archived:
            state = "Closed, since the study is archived"
        other = self.screened_out_code and f", or {self.screened_out_code} if screened out"
        return (
            f"{state}. {self.joined:,} of {self.participants:,} places "
            f"taken, {self.items_each:,} items each. Code {self.completion_code}{other}."
        )


def crowd_url(base_url: str, token: str, *, prolific: bool = True) -> str:
    """Prolific fills in each placeholder. Without them, the link asks for a participant id."""
    placeholders = "".join(f"&{name}={{{{%{name}%}}}}" for name in PARAMETERS.values())
    return f"{base_url.rstrip('/')}/join?token={token}{placeholders if prolific else ''}"


def open_crowd(
    study: OpenStudy,
    participants: int,
    items_each: int,
    completion_code: str,
    screened_out_code: str = "",
    days: float = CROWD_DAYS,
    consent: str = "",
) -> str:
    """Return the link's token. `consent` becomes the study's consent page, if it has none."""
    _check_counts(participants, items_each)
    check_days(days)
    codes = completion_code.strip(), screened_out_code.strip()
    _check_codes(*codes)
    token = secrets.token_urlsafe(24)
    with study.write() as session:
        row = _unarchived(session, study)
        if not row.settings.get("consent", "").strip():
            if not consent.strip():
                raise UserError(
                    "A crowd needs a consent page. Write one under People, or take the "
                    f"suggested text with {option('contact')}."
                )
            row.settings = row.settings | {"consent": consent}
            record(session, study, "settings", describe_change("consent", "", consent))
        session.add(
            Crowd(
                study_id=study.id,
                digest=digest(token),
                participants=participants,
                items_each=items_each,
                completion_code=codes[0],
                screened_out_code=codes[1],
                expires_at=time.time() + days * DAY,
            )
        )
        text = f"Crowd link opened: {participants:,} participants, {items_each:,} items each"
        record(session, study, "crowd", text)
    return token


def list_crowds(study: OpenStudy) -> list[CrowdRow]:
    """Newest first."""
    with study.read() as session:
        crowds = session.exec(
            select(Crowd).where(Crowd.study_id == study.id).order_by(col(Crowd.id).desc())
        )
        return [
            CrowdRow(
                joined=places_taken(session, crowd),
                archived=study.archived,
                **crowd.model_dump(exclude={"study_id", "digest", "replaced", "created_at"}),
            )
            for crowd in crowds.all()
        ]


def places_taken(session: Session, crowd: Crowd) -> int:
    """Removing a participant, such as one who gave up, frees their place."""
    taken = select(func.count()).where(Member.crowd_id == crowd.id, Member.role != REMOVED)
    return session.exec(taken).one()


def close_crowd(study: OpenStudy, crowd_id: int) -> None:
    """Nobody else joins. Those who have joined can finish."""
    with study.write() as session:
        crowd = _find(session, study, crowd_id)
        crowd.expires_at = min(crowd.expires_at, time.time())
        record(session, study, "crowd", "Crowd link closed")


def extend_crowd(study: OpenStudy, crowd_id: int, participants: int, days: float) -> None:
    """Change the cap, and keep the link open for `days` from now, even if it had ended."""
    _check_counts(participants)
    check_days(days)
    with study.write() as session:
        _unarchived(session, study)
        crowd = _find(session, study, crowd_id)
        crowd.participants, crowd.expires_at = participants, time.time() + days * DAY
        text = f"Crowd link open for {days:g} days more, to {participants:,} participants"
        record(session, study, "crowd", text)


def replace_link(study: OpenStudy, crowd_id: int) -> str:
    """For a link that was lost or has leaked. The old one serves only those who have joined."""
    token = secrets.token_urlsafe(24)
    with study.write() as session:
        crowd = _find(session, study, crowd_id)
        crowd.replaced, crowd.digest = [*crowd.replaced, crowd.digest], digest(token)
        record(session, study, "crowd", "Crowd link replaced")
    return token


def _unarchived(session: Session, study: OpenStudy) -> Study:
    row = session.get_one(Study, study.id)
    if row.archived:
        raise UserError("An archived study admits no crowd. Take it out of the archive first.")
    return row


def _find(session: Session, study: OpenStudy, crowd_id: int) -> Crowd:
    crowd = session.get(Crowd, crowd_id)
    if crowd is None or crowd.study_id != study.id:
        raise UserError("This study has no such crowd link.")
    return crowd


def _check_counts(*counts: int) -> None:
    if not all(1 <= count <= MAX_COUNT for count in counts):
        raise UserError(f"Participants, and items for each, must be from 1 to {MAX_COUNT:,}.")


def _check_codes(completion: str, screened_out: str) -> None:
    if not completion:
        raise UserError("A crowd needs a completion code. Copy it from your study on Prolific.")
    if not all(re.fullmatch(r"[\w-]{0,64}", code, re.ASCII) for code in (completion, screened_out)):
        raise UserError(
            "A code is up to 64 letters and digits. From a completion address, take only what "
            "follows `cc=`."
        )
    if completion == screened_out:
        raise UserError("The two codes must differ, or you could not tell who finished.")
