"""How a round is linked to the one before it."""

from dataclasses import dataclass, field
from typing import Literal

from sqlmodel import Session, col, select

from annotate.errors import ForbiddenError
from annotate.store.tables.studies import Study
from annotate.studies.access import OpenStudy, opened, require

Items = Literal["same", "disputed", "fresh"]
ITEMS: tuple[Items, ...] = ("same", "disputed", "fresh")


@dataclass(frozen=True)
class Link:
    """The first round has the defaults."""

    previous: int | None = None
    """A study's id. That study may have been deleted since."""
    number: int = 1
    items: Items = "same"
    relabel: dict[str, dict[str, str]] = field(default_factory=dict)
    """By question: what each changed label of the round before became."""
    kept: list[str] = field(default_factory=list)
    """The questions whose ratings were carried over."""


@dataclass(frozen=True)
class Round:
    study: OpenStudy
    link: Link


def links(session: Session) -> dict[int, Link]:
    """Of every study, by its id, oldest first."""
    stored = session.exec(select(Study.id, Study.round).order_by(col(Study.id)))
    return {study_id: Link(**link) for study_id, link in stored}


def earlier_rounds(session: Session, study: OpenStudy) -> list[Round]:
    """This round, then those that led to it, the latest first."""
    every = links(session)
    return _opened(session, study, every, _back_from(every, study.id))


def all_rounds(study: OpenStudy) -> list[Round]:
    """Every round that goes back to the same first one, earliest first."""
    with study.read() as session:
        every = links(session)
        related = sorted(series_of(session, study.id), key=lambda id_: (every[id_].number, id_))
        return _opened(session, study, every, related)


def series_of(session: Session, study_id: int) -> set[int]:
    """The ids of the study and its other rounds."""
    every = links(session)
    first = _back_from(every, study_id)[-1]
    return {each for each in every if _back_from(every, each)[-1] == first}


def _back_from(every: dict[int, Link], study_id: int) -> list[int]:
    ids = [study_id]
    while (previous := every[ids[-1]].previous) is not None and previous in every:
        ids.append(previous)
    return ids


def _opened(
    session: Session, study: OpenStudy, every: dict[int, Link], ids: list[int]
) -> list[Round]:
    """A researcher of one round learns nothing of another that they are not a researcher in."""
    rounds = []
    for study_id in ids:
        try:
            role = require(session, study.actor, study_id, "researcher")
        except ForbiddenError:
            continue
        row = session.get_one(Study, study_id)
        rounds.append(Round(opened(session, study.db, study.actor, row, role), every[study_id]))
    return rounds
