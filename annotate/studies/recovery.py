"""Bring one study back from a backup, into the database that is in use."""

import re
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import update
from sqlmodel import Session, col, select

from annotate.errors import ForbiddenError, UserError
from annotate.options import command
from annotate.store import Database
from annotate.store.tables.people import NEVER, Credential, Crowd, Person
from annotate.store.tables.studies import IS_FINISHED, Study
from annotate.store.tables.upkeep import SafetyCopy
from annotate.store.upkeep.backups import upgraded_copy
from annotate.store.upkeep.deleting import Chosen, rows_of_study
from annotate.store.upkeep.recovering import Adjust, Ids, copy_chosen, new_ids
from annotate.studies.access import Actor, check_sign_in, opened
from annotate.studies.erasure.copies import repeat_in_versions
from annotate.studies.erasure.forgetting import descendant, lineage, repeat_erasures
from annotate.studies.events import record
from annotate.studies.lifecycle import check_free_name
from annotate.studies.manage import check_new_study, may_create
from annotate.studies.people.identity import key_of
from annotate.wording import listing

Row = dict[str, Any]
_STOPPED = "Stopped when its study was recovered. What was done is kept."


@dataclass(frozen=True)
class Deleted:
    study: str
    backup: Path
    deleted_at: float


@dataclass(frozen=True)
class Recovered:
    study: str
    items: int
    people: int
    runs: int
    erased: int
    """People who were erased after the backup was made, and stay so."""


def deleted_studies(db: Database, actor: Actor) -> list[Deleted]:
    """Those that `actor` can recover, newest first: the owner any, and a researcher their own."""
    query = select(SafetyCopy).where(SafetyCopy.study != "").order_by(col(SafetyCopy.id).desc())
    with db.read() as session:
        if not may_create(session, actor):
            return []
        own = {} if actor.owner else {"deleted_by": key_of(session, actor)}
        copies = session.exec(query.filter_by(**own)).all()
    found = [Deleted(copy.study, Path(copy.path), copy.created_at) for copy in copies]
    return [each for each in found if each.backup.is_file()]


def recover(
    db: Database, actor: Actor, backup: str | Path, name: str, new_name: str, keep_links: bool
) -> Recovered:
    """All of it in one transaction. The backup is left as it is."""
    own = [(each.backup, each.study) for each in deleted_studies(db, actor)]
    if not actor.owner and (Path(backup), name) not in own:
        raise ForbiddenError("Only the owner recovers a study that somebody else deleted.")
    with db.read() as session:
        _check_name(session, actor, new_name)
    with (
        _without_erased(db, backup, name) as copy,
        db.long_write() as target,
        copy.write() as source,
    ):
        _check_name(target, actor, new_name)
        old = _stored(source, name, backup)
        erased = repeat_erasures(target, source, old.id)
        chosen = rows_of_study(old.id, old.name)
        del chosen[Credential.metadata.tables["credential"]]
        ids = new_ids(source.connection(), target.connection(), chosen)
        newcomers = _find_people(source, target, chosen, ids)
        mending = _Mending(target, actor, ids, old, new_name, keep_links)
        copy_chosen(source.connection(), target.connection(), chosen, ids, mending.by_table())
        new = target.get_one(Study, ids["study"][old.id])
        _link_rounds(source, target, old, new)
        if keep_links:
            _copy_links(source, target, old, new, ids["person"], newcomers)
        listed = update(SafetyCopy).filter_by(path=str(Path(backup).resolve()), study=name)
        target.exec(listed.values(study=""))
        text = "Recovered from a backup" + f", in which it was {name}" * (name != new_name)
        text += ", with its links and sign-ins" + " ended" * (not keep_links)
        record(target, opened(target, db, actor, new, "researcher"), "study", text)
    return Recovered(new_name, len(ids["item"]), len(ids["member"]), len(ids["run"]), erased)


@contextmanager
def _without_erased(db: Database, backup: str | Path, name: str) -> Iterator[Database]:
    """Its versions take long to rewrite, so that is done before any lock is taken."""
    with upgraded_copy(backup) as copy:
        with copy.read() as session:
            study_id = _stored(session, name, backup).id
        repeat_in_versions(db, copy, study_id)
        yield copy


def _check_name(session: Session, actor: Actor, name: str) -> None:
    check_sign_in(session, actor)
    if session.exec(select(Study.id).filter_by(name=name)).first():
        how = command("study recover BACKUP STUDY --as NEW", "recover(backup, study, name=NEW)")
        raise UserError(
            f"There is already a study called {name!r}, and it is never overwritten. Give the "
            f"recovered one another name with {how}."
        )
    check_new_study(session, actor, name)
    check_free_name(session, name)


def _stored(source: Session, name: str, backup: str | Path) -> Study:
    studies = {study.name: study for study in source.exec(select(Study).where(IS_FINISHED))}
    if name not in studies:
        held = f"It holds {listing(studies)}." if studies else "It holds none."
        raise UserError(f"The backup {Path(backup).name} has no study {name!r}. {held}")
    return studies[name]


def _find_people(source: Session, target: Session, chosen: Chosen, ids: Ids) -> set[int]:
    """Whoever is still here is the same person again. Returns the old ids of the others."""
    wanted: set[int] = set()
    for table, condition in chosen.items():
        for key in table.foreign_keys:
            if key.column.table.name == "person":
                wanted.update(source.exec(select(key.parent).where(condition).distinct()))
    ids["person"], newcomers = {}, set()
    for old in source.exec(select(Person).order_by(col(Person.id))):
        if old.id not in wanted:
            continue
        same = select(Person).filter_by(**{"owner": True} if old.owner else {"key": old.key})
        holder = old.email and target.exec(select(Person).filter_by(email=old.email)).first()
        person = target.exec(same).first()
        if person is None and holder and holder.name == old.name:
            person = holder
        if person is None:
            person = Person(**old.model_dump(exclude={"id", "email"}))
            person.email = None if holder else old.email
            target.add(person)
            target.flush()
            newcomers.add(old.id)
        ids["person"][old.id] = person.id
    return newcomers


@dataclass(frozen=True)
class _Mending:
    """What the foreign keys do not show: ids inside JSON, names of studies, and tokens."""

    target: Session
    actor: Actor
    ids: Ids
    old: Study
    name: str
    keep_links: bool

    def by_table(self) -> dict[str, Adjust]:
        return {
            "study": self._study,
            "member": self._member,
            "crowd": self._crowd,
            "lease": _new_token,
            "past_lease": _new_token,
            "chat": self._chat,
            "chat_setup": self._chat_setup,
            "sample": self._sample,
            "event": self._event,
            "run": self._run,
            "run_unit": lambda row: self._renumber(row["payload"], "item"),
        }

    def _study(self, row: Row) -> None:
        # Caches and outboxes go by the secret, and must not take it for the study that it was.
        row["name"], row["secret"] = self.name, descendant(self.old.secret)

    def _member(self, row: Row) -> None:
        row["desk"] = ""
        if not self.keep_links and row["person_id"] != self.actor.person_id:
            row["links_from"] = NEVER

    def _crowd(self, row: Row) -> None:
        in_use = self.target.exec(select(Crowd.digest, Crowd.replaced)).all()
        taken = {digest for present, earlier in in_use for digest in (present, *earlier)}
        if not self.keep_links or row["digest"] in taken:
            ended = min(row["expires_at"], time.time())
            row.update(digest=secrets.token_hex(32), replaced=[], expires_at=ended)

    def _chat(self, row: Row) -> None:
        _new_token(row)
        row["run_id"] = self.ids["run"].get(row["run_id"])

    def _chat_setup(self, row: Row) -> None:
        for brief in row["briefs"]:
            if brief.pop("source", None) == self.old.id:
                brief["source"] = row["study_id"]

    def _sample(self, row: Row) -> None:
        design, items = row["design"], self.ids["item"]
        design["drawn"] = [items[item] for item in design["drawn"]]
        design["gains"] = [[gain, [items[i] for i in some]] for gain, some in design["gains"]]
        if undo := design.get("undo"):
            undo["items"] = [[*same, [items[i] for i in some]] for *same, some in undo["items"]]
            undo["places"] = [[items[item], place] for item, place in undo["places"]]
            last, submissions = undo["last_submission"], self.ids["submission"].items()
            undo["last_submission"] = max(
                (new for old, new in submissions if old <= last), default=0
            )

    def _event(self, row: Row) -> None:
        found = row["action"] == "import" and re.match(r"Run (\d+) added ", row["text"])
        if found and (run := self.ids["run"].get(int(found[1]))):
            row["text"] = row["text"].replace(found[1], str(run), 1)

    def _run(self, row: Row) -> None:
        parameters = row["parameters"]
        row["study"] = parameters["study"] = self.name
        if row["source"] == self.old.name:
            row["source"] = parameters["source"] = self.name
        self._renumber(parameters, "chat")
        for case in parameters.get("cases", ()):
            self._renumber(case, "item")
        # Its line of history and its wave, under the key that `runs.arrivals` gives them.
        old, new = f"{self.old.id}/", f"{self.ids['study'][self.old.id]}/"
        row["arrivals"] = {
            new + key.removeprefix(old): self._renumber(facts, "event")
            for key, facts in row["arrivals"].items()
            if key.startswith(old)
        }
        row.update(fingerprint=f"recovered-{row['id']}", attempt=secrets.token_hex(8), queue="")
        if row["state"] in ("queued", "running"):  # Nobody has agreed to spend on it now.
            row.update(state="cancelled", message=_STOPPED)

    def _renumber(self, fields: Row, table: str) -> Row:
        """The field that is named after `table`, where it holds an id. No row has the id 0."""
        if isinstance(fields.get(table), int):
            fields[table] = self.ids[table].get(fields[table], 0)
        return fields


def _new_token(row: Row) -> None:
    row["token"] = secrets.token_hex(10)


def _link_rounds(source: Session, target: Session, old: Study, new: Study) -> None:
    """To the round before it and those after it, where they are here."""
    here = target.exec(select(Study).order_by(col(Study.id).desc())).all()
    present = {lineage(study.secret): study for study in here if study is not new}
    if previous := old.round.get("previous"):
        before = (stored := source.get(Study, previous)) and present.get(lineage(stored.secret))
        new.round = new.round | {"previous": before.id if before else 0}
    known = {study.id for study in here}
    for later in source.exec(select(Study)):
        after = later.round.get("previous") == old.id and present.get(lineage(later.secret))
        if after and after.round.get("previous") not in known:
            after.round = after.round | {"previous": new.id}


def _copy_links(
    source: Session,
    target: Session,
    old: Study,
    new: Study,
    people: dict[int, int],
    newcomers: set[int],
) -> None:
    """Whoever stayed in other studies has their present links for all studies, and no more."""
    for held in source.exec(select(Credential)):
        is_own = held.study_id == old.id
        is_lost = held.study_id is None and held.person_id in newcomers
        if (is_own or is_lost) and target.get(Credential, held.digest) is None:
            place: Row = {
                "person_id": people[held.person_id],
                "study_id": new.id if is_own else None,
                "landing": held.landing and new.name,
            }
            target.add(Credential(**held.model_dump() | place))
