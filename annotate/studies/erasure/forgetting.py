"""Take an identity out of one database: the live one, or a copy of it at any version.

A copy is not migrated, since the release that wrote it must still open it. So these queries name
their columns, and only those that release 0.1.0 had, unless they ask first.
"""

import json
import re
import secrets
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from sqlalchemy import Text, cast, delete, func, inspect, or_, update
from sqlmodel import Session, col, select

from annotate.store.tables.people import Credential, Member, Person
from annotate.store.tables.review import Remark
from annotate.store.tables.studies import Event, Item, ItemText, Lease, Rater, Study, Submission
from annotate.store.tables.upkeep import Erasure
from annotate.studies.access import REMOVED
from annotate.studies.people.members import ERASED_PREFIX
from annotate.studies.review.reasons import erase_copied_reasons

Mark = tuple[str, int, float | None]
"""Finds a rater in any copy: their study's lineage, their place among its people, and when they
joined or first answered."""
PLATFORM_IDS = ("id", "study", "session")
SHORTEST_SOUGHT = 4
"""A shorter name is part of too many words to be worth a search."""
_REASON, _COMMENT = ". Reason: ", "commented “"


@dataclass
class Forgotten:
    words: set[str] = field(default_factory=set)
    """What named them."""
    notes: int = 0
    tables: set[str] = field(default_factory=set)
    """The large tables that lost some text."""


def lineage(secret: str) -> str:
    """What a study shares with its copies, and with those that were recovered from them."""
    return secret.partition("+")[0]


def descendant(secret: str) -> str:
    return f"{lineage(secret)}+{secrets.token_hex(8)}"


def lineages(session: Session) -> dict[int, str]:
    return {id_: lineage(secret) for id_, secret in session.exec(select(Study.id, Study.secret))}


def marks(session: Session, studies: Collection[int]) -> dict[int, list[Mark]]:
    """Of the people in these studies, by their rater's id."""
    joined = select(Member.created_at).where(Member.rater_id == Rater.id).scalar_subquery()
    answered = select(func.min(Submission.created_at)).where(Submission.rater_id == Rater.id)
    people = select(Rater.id, joined, answered.scalar_subquery()).order_by(col(Rater.id))
    found: dict[int, list[Mark]] = {}
    for study_id, origin in lineages(session).items():
        if study_id in studies:
            rows = session.exec(people.where(Rater.study_id == study_id, Rater.kind == "human"))
            for place, (rater, *times) in enumerate(rows):
                known: list[float | None] = [at for at in times if at is not None]
                found[rater] = [(origin, place, at) for at in known or [None]]
    return found


def marked(session: Session, sought: Iterable[Iterable[Any]]) -> set[int]:
    """The ids of the raters who have one of these marks."""
    wanted = {tuple(mark) for mark in sought}
    origins = {mark[0] for mark in wanted}
    studies = [id_ for id_, origin in lineages(session).items() if origin in origins]
    return {rater for rater, own in marks(session, studies).items() if wanted.intersection(own)}


def erased_in(copy: Session, erasure: Erasure, live: Collection[str]) -> set[int]:
    """Their raters in an upgraded copy, also in studies whose lineage is no longer `live`."""
    raters = marked(copy, erasure.marks)
    by_rater = select(Member.person_id).where(col(Member.rater_id).in_(raters))
    by_key = select(Person.id).filter_by(key=erasure.person_key)
    people = {*copy.exec(by_rater), *copy.exec(by_key)}
    gone = [id_ for id_, origin in lineages(copy).items() if origin not in live]
    theirs = col(Member.person_id).in_(people), col(Member.study_id).in_(gone)
    return raters.union(copy.exec(select(Member.rater_id).where(*theirs)))


def repeat_erasures(live: Session, copy: Session, study_id: int) -> int:
    """In an upgraded backup. Returns how many of that study's people still had their name."""
    present, named = set(lineages(live).values()), 0
    for erasure in live.exec(select(Erasure)).all():
        raters = erased_in(copy, erasure, present)
        here = set(copy.exec(select(Rater.id).filter_by(study_id=study_id)))
        if raters & here:
            named += bool(forget(copy, raters, notes=erasure.notes).words)
    return named


def forget(session: Session, raters: Collection[int], *, notes: bool) -> Forgotten:
    """Harmless to repeat."""
    session.flush()
    done = Forgotten()
    for rater in sorted(raters):
        _forget_rater(session, rater, notes, done)
    for person in set(session.exec(select(Member.person_id).where(_among(raters)))):
        _forget_person(session, person, raters)
    if done.tables and _has_remarks(session):
        erase_copied_reasons(session)
        done.tables.add("run")
    return done


def _among(raters: Collection[int]) -> Any:
    return col(Member.rater_id).in_(raters)


def _has_remarks(session: Session) -> bool:
    return inspect(session.connection()).has_table("remark")


def _run(session: Session, statement: Any) -> int:
    return int(session.connection().execute(statement).rowcount)


def _forget_person(session: Session, person: int, raters: Collection[int]) -> None:
    _run(session, update(Person).filter_by(id=person).values(email=None))
    # In a copy from release 0.2.0, the row may be a namesake's too.
    if not session.exec(select(Member.id).filter_by(person_id=person).where(~_among(raters))).all():
        _run(session, update(Person).filter_by(id=person).values(name=f"{ERASED_PREFIX}{person}"))
        _run(session, delete(Credential).filter_by(person_id=person))


def _forget_rater(session: Session, rater: int, notes: bool, done: Forgotten) -> None:
    about = select(Rater.study_id, Rater.name, Rater.pseudonym).where(Rater.id == rater)
    study, name, pseudonym = session.exec(about).one()
    words = set() if name == pseudonym else {name}
    rest = select(Rater.name, Rater.pseudonym).where(Rater.study_id == study, Rater.id != rater)
    others = dict(session.exec(rest).all())
    if not pseudonym or pseudonym in others:
        taken = {name, pseudonym, *others, *others.values()}
        numbered = (f"person-{number}" for number in range(1, len(taken) + 2))
        pseudonym = next(each for each in numbered if each not in taken)
    nameless = {"name": pseudonym, "pseudonym": pseudonym, "details": {}}
    _run(session, update(Rater).filter_by(id=rater).values(nameless))
    membership = select(Member.person_id, Member.participant, Person.email).where(
        Member.rater_id == rater, Person.id == Member.person_id
    )
    person = None
    if found := session.exec(membership).first():
        person, sent, address = found
        words.update(filter(None, (address, sent.get("id"), sent.get("session"))))
        kept = {key: value for key, value in sent.items() if key not in PLATFORM_IDS}
        # What someone could not bear to read says something about them too.
        ended = {"role": REMOVED, "participant": kept, "preferences": {}}
        _run(session, update(Member).filter_by(rater_id=rater).values(ended))
        _run(session, update(Lease).filter_by(rater_id=rater).values(expires_at=0))
    if notes:
        _wipe_notes(session, study, rater, person, done)
    if words:
        _replace_words(session, study, _replacer(words, others, pseudonym), notes, done)
        if notes:
            _replace_in_items(session, study, words, pseudonym, done)
    done.words |= words


def _wipe_notes(
    session: Session, study: int, rater: int, person: int | None, done: Forgotten
) -> None:
    own = col(Submission.rater_id) == rater
    written = own | (col(Submission.person_id) == person) if person else own
    in_study = update(Submission).filter_by(study_id=study)
    wiped = _run(session, in_study.where(written, col(Submission.note) != "").values(note=""))
    # The reasons that a file gave for their labels.
    wiped += _run(
        session, in_study.where(own, col(Submission.rationale) != "").values(rationale="")
    )
    done.notes += wiped
    done.tables.update(["submission"] if wiped else [])
    if person and _has_remarks(session):
        theirs = update(Remark).filter_by(study_id=study, person_id=person)
        wiped = _run(session, theirs.where(col(Remark.comment) != "").values(comment=""))
        done.notes += wiped
        done.tables.update(["remark"] if wiped else [])
        lines = Event.study_id == study, Event.person_id == person, Event.action == "review"
        _rewrite(session, Event.text, lines, _without_comment, done)


def _without_comment(line: str) -> str:
    return "".join(line.partition(_COMMENT)[:2]).removesuffix(" “")


def _replacer(words: set[str], others: Collection[str], pseudonym: str) -> Callable[[str], str]:
    """Whole words only, and each part of a name, unless another rater has that part too."""
    shared = {part.casefold() for name in others for part in name.split()}
    parts = {p for word in words for p in word.split() if len(p) > 2 and p.casefold() not in shared}
    patterns: dict[str, str] = {}
    for word in words | parts:
        if word.isalpha():  # Will is a name, and will is not.
            cases = {word, word[0].upper() + word[1:], word.upper()}
            patterns |= {each: re.escape(each) for each in cases if len(each) > 1}
        elif len(word) >= SHORTEST_SOUGHT or any(map(str.isalpha, word)):
            patterns[word] = f"(?i:{re.escape(word)})"
    if not patterns:
        return str
    # A longer name that holds theirs is somebody else's, and is passed over.
    longer = {name for name in others if any(each in name for each in patterns)} - words
    patterns |= {name: re.escape(name) for name in longer}
    choices = "|".join(patterns[word] for word in sorted(patterns, key=len, reverse=True))
    pattern = re.compile(rf"(?<![^\W_])(?:{choices})(?![^\W_])")
    return partial(pattern.sub, lambda found: found[0] if found[0] in longer else pseudonym)


def _replace_words(
    session: Session, study: int, replace: Callable[[str], str], notes: bool, done: Forgotten
) -> None:
    """In reasons; and with `notes`, in everyone's notes and comments."""

    def after(marker: str) -> Callable[[str], str]:
        def change(line: str) -> str:
            head, found, tail = line.partition(marker)
            return head + found + replace(tail)

        return change

    lines, said = Event.study_id == study, Submission.study_id == study
    by_people = col(Submission.rater_id).in_(select(Rater.id).where(Rater.kind != "judge"))
    _rewrite(session, Event.text, [lines, col(Event.text).contains(_REASON)], after(_REASON), done)
    # An import's line names its file and its raters.
    _rewrite(session, Event.text, [lines, Event.action == "import"], replace, done)
    _rewrite(session, Submission.rationale, [said, by_people], replace, done)
    if notes:
        _rewrite(session, Submission.note, [said], replace, done)
        _rewrite(session, Event.text, [lines, Event.action == "review"], after(_COMMENT), done)
        if _has_remarks(session):
            _rewrite(session, Remark.comment, [Remark.study_id == study], replace, done)


def _replace_in_items(
    session: Session, study: int, words: set[str], pseudonym: str, done: Forgotten
) -> None:
    """In a file's other columns: a cell that is their name, and a column that is named after them.

    What raters were shown never changes.
    """
    sought = {word for word in words if len(word) >= SHORTEST_SOUGHT}
    if not sought:
        return
    in_heading, folded = _replacer(sought, (), pseudonym), {word.casefold() for word in sought}

    def change(cells: dict[str, Any]) -> dict[str, Any]:
        return {
            in_heading(heading): pseudonym if str(cell).strip().casefold() in folded else cell
            for heading, cell in cells.items()
        }

    own = Item.study_id == study
    _rewrite(session, Item.meta, [own, holds(sought, Item.meta)], change, done)
    of_own = col(ItemText.item_id).in_(select(Item.id).where(own))
    _rewrite(session, ItemText.hidden, [of_own, holds(sought, ItemText.hidden)], change, done)


def holds(words: Collection[str], *columns: Any) -> Any:
    """The condition that one of these columns has one of the words, in any case."""
    # JSON columns hold text in its escaped form.
    spellings = {spelling for word in words for spelling in (word, json.dumps(word)[1:-1])}
    texts = [cast(column, Text) for column in columns]
    return or_(*(text.icontains(s, autoescape=True) for text in texts for s in spellings))


def _rewrite(
    session: Session,
    column: Any,
    conditions: Iterable[Any],
    change: Callable[[Any], Any],
    done: Forgotten,
) -> None:
    table = column.table
    (key,) = table.primary_key
    rows = select(key, column).where(*conditions, cast(column, Text) != "")
    for id_, old in session.exec(rows).all():
        if (new := change(old)) != old:
            _run(session, update(table).where(key == id_).values({column.name: new}))
            done.tables.add(table.name)
