"""Erase who a person is, on their request. Their labels stay, under the pseudonym.

One transaction erases them and records an `Erasure`. The safety copies and the database's own
files are rewritten after it, and from that record alone, so whoever starts next can finish.
"""

import hashlib
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from sqlalchemy import func, update
from sqlmodel import Session, col, select

from annotate.drafts import draft_folder
from annotate.errors import ForbiddenError, UserError
from annotate.store import Database
from annotate.store.tables.chat import Chat
from annotate.store.tables.people import Member, Person
from annotate.store.tables.review import Remark
from annotate.store.tables.runs import Run
from annotate.store.tables.studies import Event, Item, ItemText, PastText, Rater, Study, Submission
from annotate.store.tables.upkeep import Erasure
from annotate.store.upkeep.safety_copies import default_folder, safety_copies
from annotate.store.upkeep.scrub import IDENTITIES, ask_for_whole_scrub, scrub
from annotate.studies.access import OpenStudy, require, roles_by_study
from annotate.studies.erasure import forgetting
from annotate.studies.erasure.copies import PIECES, erase_in_copy, erase_in_versions
from annotate.studies.erasure.forgetting import forget, holds, marked
from annotate.studies.events import record
from annotate.studies.manage import clear_unfinished
from annotate.studies.people.members import NobodyError, find_rater
from annotate.studies.series import series_of
from annotate.wording import counted, listing


@dataclass(frozen=True)
class Erased:
    pseudonym: str
    studies: int
    notes: int
    mentions: list[str]
    """Kinds of text that still hold one of the erased words."""
    scrubbed: bool
    """The database's files, and every safety copy, were rewritten."""
    copies: list[str] = field(default_factory=list)
    """The safety copies that they were in."""
    failed_copies: list[str] = field(default_factory=list)
    namesakes: list[str] = field(default_factory=list)
    """Other studies, with someone else of that name."""
    versions: int = 0
    """The frozen versions of their studies."""
    obstacle: str = ""
    """Why one of those could not be rewritten."""

    def report(self) -> list[str]:
        where = "this study" if self.studies == 1 else f"all {self.studies} of their studies"
        if self.versions:
            where += f" with {counted(self.versions, 'frozen version')}"
        if self.copies:
            where += f", and in {counted(len(self.copies), 'safety copy', 'safety copies')}"
        lines = [
            f"Erased in {where}. Their labels stay, here as {self.pseudonym}."
            + (f" Notes erased: {self.notes:,}." if self.notes else ""),
            "Your own earlier backups, exports with real names and downloaded payment tables "
            "still hold their identity. Delete those, and make a new backup.",
        ]
        if self.namesakes:
            lines.append(
                f"Someone of the same name is in {listing(self.namesakes)}, and was left alone. "
                "If that is the same person, erase them there too."
            )
        if self.mentions:
            lines.append(f"The same letters still appear in: {', '.join(self.mentions)}.")
        if self.failed_copies:
            lines.append(
                f"These safety copies could not be rewritten: {', '.join(self.failed_copies)}. "
                f"Delete them, or let them be written and erase {self.pseudonym} again."
            )
        if self.obstacle:
            lines.append(
                f"A frozen version still holds their identity. {self.obstacle} Then erase "
                f"{self.pseudonym} again; the next start tries that too."
            )
        elif not (self.scrubbed or self.failed_copies):
            lines.append(
                "The database was too busy, or its disk too full, to be rewritten, so its free "
                f"space may still hold the old text. Erase {self.pseudonym} again to finish; the "
                "next start tries that too."
            )
        return lines


SHORTEST_SOUGHT = forgetting.SHORTEST_SOUGHT
Finished = Sequence[tuple[Erasure, Erased]]


def erase(study: OpenStudy, name: str, *, notes: bool = False, finished: Finished = ()) -> Erased:
    """`name` may be a participant id, or an imported rater. Erasing someone again is harmless.

    `finished` is what `finish_erasures` gave as this process started.
    """
    try:
        erasure, words, studies = _erase(study, name, notes)
    except NobodyError as nobody:
        erasure, words, studies = _erase(study, _interrupted(study, name, finished, nobody), notes)
    _, erased = finish_erasures(study.db, erasure)[-1]
    with study.read() as session:
        sought = [word for word in words if len(word) >= SHORTEST_SOUGHT]
        mentions = _mentions(session, studies, sought)
    return replace(erased, mentions=mentions, namesakes=_namesakes(study, words))


def finish_erasures(db: Database, *own: Erasure) -> Finished:
    """Those that a stop or a busy database left unfinished, and then one's `own`."""
    with db.read() as session:
        left = [each for each in _unfinished(session) if each.id not in {e.id for e in own}]
    return [(erasure, _finish(db, erasure)) for erasure in (*left, *own)]


def _unfinished(session: Session) -> list[Erasure]:
    return [erasure for erasure in session.exec(select(Erasure)) if erasure.unfinished]


def _interrupted(study: OpenStudy, name: str, finished: Finished, nobody: NobodyError) -> str:
    """The pseudonym of whoever had `name` until an erasure that did not end."""
    with study.read() as session:
        for erasure in (*_unfinished(session), *(each for each, _ in finished)):
            if _digest(study, name) == erasure.unfinished["asked"]:
                return erasure.pseudonym
        before = select(Event.id).filter_by(study_id=study.id, action="erasure")
        if session.exec(before).first():
            raise NobodyError(
                f"{nobody} If they were erased before, that is complete, and they are listed under "
                "their pseudonym."
            ) from None
    raise nobody


def _digest(study: OpenStudy, name: str) -> str:
    return hashlib.sha256(f"{study.secret}/{name}".encode(errors="replace")).hexdigest()


def _erase(study: OpenStudy, name: str, notes: bool) -> tuple[Erasure, set[str], list[int]]:
    """Returns its record, the words that named them, and the ids of their studies."""
    with study.write() as session:
        rater = find_rater(session, study, name)
        if rater.kind != "human":
            raise UserError(f"{name!r} is not a person, and so has no identity to erase.")
        raters, person = _all_of(session, rater)
        if person and (person.owner or person.id == study.actor.person_id):
            raise UserError("You cannot erase yourself or the owner.")
        places = select(Rater.id, Rater.study_id).where(col(Rater.id).in_(raters))
        studies = dict(session.exec(places).all())
        _require_all(session, study, studies.values())
        marks = forgetting.marks(session, {*studies.values()})
        done = forget(session, raters, notes=notes)
        if done.tables:
            ask_for_whole_scrub(session.connection())
        for each, study_id in studies.items():
            record(session, replace(study, id=study_id), "erasure", "Identity erased", each)
        session.refresh(rater)
        erasure = Erasure(
            person_key=person.key if person else "",
            marks=[list(mark) for each in raters for mark in marks[each]],
            notes=notes,
            pseudonym=rater.name,
            unfinished={
                "asked": _digest(study, name),
                "tables": sorted(done.tables),
                "studies": len(studies),
                "notes": done.notes,
            },
        )
        session.add(erasure)
    return erasure, done.words, [*studies.values()]


def _all_of(session: Session, rater: Rater) -> tuple[set[int], Person | None]:
    """Their raters: as a member, and where a round or a recovery copied one that is not."""
    people = dict(session.exec(select(Member.rater_id, Member.person_id)).all())
    raters, person = {rater.id}, people.get(rater.id)
    for earlier in session.exec(select(Erasure)).all() if rater.name == rater.pseudonym else ():
        if rater.id in (same := marked(session, earlier.marks)):
            raters |= same
    while True:
        found = raters | {each for each, whose in people.items() if whose == person}
        for own in session.exec(select(Rater).where(col(Rater.id).in_(found))).all():
            found |= marked(session, forgetting.marks(session, [own.study_id])[own.id])
            if own.name != own.pseudonym:
                in_rounds = col(Rater.study_id).in_(series_of(session, own.study_id))
                namesakes = select(Rater.id).filter_by(name=own.name, kind="human")
                found.update(session.exec(namesakes.where(in_rounds)))
        person = person or next((people[each] for each in sorted(found) if each in people), None)
        found = {each for each in found if people.get(each, person) == person}
        if found == raters:
            return raters, session.get(Person, person) if person else None
        raters = found


def _require_all(session: Session, study: OpenStudy, studies: Collection[int]) -> None:
    try:
        for study_id in sorted(studies):
            require(session, study.actor, study_id, "researcher")
    except ForbiddenError:
        raise ForbiddenError(
            "They are also in a study that you do not run. Ask the installation's owner to "
            "erase them."
        ) from None


def _finish(db: Database, erasure: Erasure) -> Erased:
    left, copies, failed = erasure.unfinished, [], []
    clear_unfinished(db)
    with suppress(OSError), draft_folder(default_folder(db)):
        pass  # That removes the copies that killed processes left half made.
    with db.read() as session:
        live = set(forgetting.lineages(session).values())
        raters = marked(session, erasure.marks)
    tables = [*IDENTITIES, *left["tables"]]
    obstacle = ""
    try:
        versions = erase_in_versions(db, erasure, raters, live)
    except UserError as error:
        versions, obstacle = 0, str(error)
    tables += [PIECES] * bool(versions)
    for path in safety_copies(db):
        try:
            if erase_in_copy(path, erasure, live):
                copies.append(str(path))
        except UserError:
            failed.append(str(path))
    if scrubbed := scrub(db, tables) and not obstacle:
        with db.write() as session:
            session.exec(update(Erasure).filter_by(id=erasure.id).values(unfinished={}))
        scrub(db, ["erasure"])
    is_whole = scrubbed and not failed
    erased = Erased(erasure.pseudonym, left["studies"], left["notes"], [], is_whole, copies, failed)
    return replace(erased, versions=versions, obstacle=obstacle)


def _namesakes(study: OpenStudy, words: Collection[str]) -> list[str]:
    """In the studies that the actor runs."""
    own = [n for n, role in roles_by_study(study.db, study.actor).items() if role == "researcher"]
    sent = col(Member.participant)["id"].as_string()
    by_id = col(Rater.id).in_(select(Member.rater_id).where(sent.in_(words)))
    query = select(Study.name).where(Rater.study_id == Study.id, col(Rater.name).in_(words) | by_id)
    with study.read() as session:
        found = set(session.exec(query.where(Rater.kind == "human")))
    return [name for name in own if name in found]


def _mentions(session: Session, ids: Sequence[int], words: Sequence[str]) -> list[str]:
    if not words:
        return []
    said = col(Submission.study_id).in_(ids)
    places = {
        "notes": [said, holds(words, Submission.note)],
        "comments in Review": [col(Remark.study_id).in_(ids), holds(words, Remark.comment)],
        "answers": [said, holds(words, Submission.answers, Submission.rationale)],
        "items": [
            col(Item.study_id).in_(ids),
            col(ItemText.item_id) == Item.id,
            holds(words, Item.key, Item.meta, ItemText.content, ItemText.hidden),
        ],
        "earlier revisions of items": [
            col(Item.study_id).in_(ids),
            col(PastText.item_id) == Item.id,
            holds(words, PastText.content),
        ],
        "live chats": [col(Chat.study_id).in_(ids), holds(words, Chat.turns)],
        "runs of models": [
            col(Run.study).in_(select(Study.name).where(col(Study.id).in_(ids))),
            holds(words, Run.parameters),
        ],
        "settings": [col(Study.id).in_(ids), holds(words, Study.settings)],
        "the history": [col(Event.study_id).in_(ids), holds(words, Event.text)],
    }
    return [
        place
        for place, conditions in places.items()
        if session.exec(select(func.count()).where(*conditions)).one()
    ]
