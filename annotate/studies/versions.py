"""Freeze a study under a name, and open it as it was then."""

import secrets
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from importlib import metadata
from pathlib import Path
from typing import Any

from sqlalchemy import delete, func, update
from sqlalchemy.orm import defer
from sqlmodel import Session, col, select

from annotate.errors import UserError
from annotate.options import command
from annotate.reports.layout.numbers import utc
from annotate.stats.dataset import Dataset, Version
from annotate.store import Database
from annotate.store.sql.bulk import give_way, storable
from annotate.store.tables.people import NEVER, Credential, Person
from annotate.store.tables.studies import UNFINISHED, Item, Study
from annotate.store.tables.upkeep import Erasure
from annotate.store.tables.versions import FrozenPiece, FrozenVersion
from annotate.store.upkeep.frozen import (
    FrozenDatabase,
    Piece,
    Source,
    copy_study,
    pieces_of,
    private_file,
    remove_unpacked,
)
from annotate.studies.access import COMMAND_LINE, Actor, OpenStudy, reopen_study
from annotate.studies.datasets import load_dataset
from annotate.studies.events import check_reason, record
from annotate.studies.people.members import check_name
from annotate.studies.tallies import catch_up
from annotate.studies.version_digest import digest_of
from annotate.wording import listing

Figures = list[dict[str, Any]]
KEPT_OPEN = 2
ABANDONED_AFTER_SECONDS = 3600
IS_WHOLE = ~col(FrozenVersion.name).startswith(UNFINISHED)

_open: OrderedDict[tuple[str, str], "_Unpacked"] = OrderedDict()
_opening = threading.Lock()


@dataclass(frozen=True)
class _Unpacked:
    db: FrozenDatabase
    study_id: int
    reader: Actor
    """Its sign-in exists in this copy alone, so it opens nothing in the database in use."""


def freeze(
    study: OpenStudy,
    name: str,
    figures: Callable[[Dataset], Figures],
    *,
    reason: str = "",
    digest: str | None = None,
) -> FrozenVersion:
    """People go on labelling meanwhile. `digest` is that of the release which the study is."""
    check_name(name, "A version's name")
    check_reason(reason)
    _check_present(study)
    with study.read() as session:
        _check_free(session, study, name)
        erasures = _erasures(session)
    with private_file("version.db") as path:
        copy_study(study.db, study.id, path)
        version, pieces = _packed(path, study.id, figures, digest)
        try:
            _store(study, version, pieces)
            with study.write() as session:
                _check_free(session, study, name)
                if _erasures(session) != erasures:
                    raise UserError("Someone was erased meanwhile. Freeze the study again.")
                session.exec(update(FrozenVersion).filter_by(id=version.id).values(name=name))
                text = f"Froze the version {name}, with the digest {version.digest}"
                record(session, study, "study", text, reason=reason)
        except BaseException:
            with suppress(UserError), study.db.write() as session:
                remove_versions(session, FrozenVersion.packing == version.packing, ~IS_WHOLE)
            raise
    version.name = name
    return version


def _packed(
    path: Path, study_id: int, figures: Callable[[Dataset], Figures], digest: str | None
) -> tuple[FrozenVersion, Iterator[Piece]]:
    with closing(Database(path, scratch=True)) as db:
        frozen = reopen_study(db, COMMAND_LINE, study_id)
        catch_up(frozen)
        db.close()  # That empties the log into the file, which is only read from here on.
        with ThreadPoolExecutor(1) as beside:
            pieces = beside.submit(pieces_of, path)
            digested = beside.submit(lambda: digest or digest_of(path))
            dataset = load_dataset(frozen)
            version = FrozenVersion(
                study_id=study_id,
                name=f"{UNFINISHED}{secrets.token_hex(8)}",
                release=_release(),
                counts=_counts(dataset),
                figures=figures(dataset),
                digest=digested.result(),
                packing=secrets.token_hex(16),
            )
            return version, pieces.result()


def _store(study: OpenStudy, version: FrozenVersion, pieces: Iterator[Piece]) -> None:
    """In slices, between which saves have their turn."""
    with study.db.long_write(in_slices=True) as session:
        abandoned = col(FrozenVersion.created_at) < time.time() - ABANDONED_AFTER_SECONDS
        remove_versions(session, ~IS_WHOLE, abandoned)
        session.add(version)
        session.flush()
        for number, data in pieces:
            session.add(FrozenPiece(version_id=version.id, number=number, data=data))
            session.flush()
            give_way(session)


def unfreeze(study: OpenStudy, name: str, reason: str = "") -> None:
    """Remove a version. The study itself is left as it is."""
    with study.write() as session:
        version = _find(session, study, name)
        remove_versions(session, FrozenVersion.id == version.id)
        text = f"Removed the version {name}, with the digest {version.digest}"
        record(session, study, "study", text, reason=reason)
    remove_unpacked(version.packing)


def remove_versions(session: Session, *conditions: Any) -> None:
    ids = session.exec(select(FrozenVersion.id).where(*conditions)).all()
    session.exec(delete(FrozenPiece).where(col(FrozenPiece.version_id).in_(ids)))
    session.exec(delete(FrozenVersion).where(col(FrozenVersion.id).in_(ids)))


def versions_of(study: OpenStudy) -> list[FrozenVersion]:
    """Oldest first, and without their figures."""
    with study.read() as session:
        return [*session.exec(_versions(study).order_by(col(FrozenVersion.id)))]


def kept_figures(study: OpenStudy, name: str) -> Figures:
    """As they were computed when it was frozen."""
    with study.read() as session:
        return _find(session, study, name).figures


def open_version(study: OpenStudy, name: str) -> OpenStudy:
    """Nothing can be written to it, and each read checks the actor's role in `study` again."""
    _check_present(study)
    with study.read() as session:
        version = _find(session, study, name)
        unpacked = _unpacked(session, study, version)
    db = unpacked.db.guarded(study, Version(version.name, version.digest, _caption(version)))
    return reopen_study(db, replace(unpacked.reader, name=study.actor.name), unpacked.study_id)


def taken_back(study: OpenStudy) -> list[str]:
    """The keys of a version's items whose text has been withdrawn or edited since."""
    if not isinstance(study.db, FrozenDatabase):
        return []
    frozen, now = _revisions(study), _revisions(study.db.source)
    return [key for key, revision in frozen.items() if now.get(key) != revision]


def _revisions(study: Source) -> dict[str, int]:
    query = select(Item.key, Item.text_revision).order_by(col(Item.id))
    query = query.filter_by(study_id=study.id, has_text=True, withdrawn=False)
    with study.read() as session:
        return dict(session.exec(query).all())


def _unpacked(session: Session, study: OpenStudy, version: FrozenVersion) -> _Unpacked:
    key = version.packing, study.name
    with _opening:
        found = _open.pop(key, None)
        if found is None or not (found.db.path and found.db.path.exists()):
            found = _made_readable(FrozenDatabase(session, version), study.name)
        _open[key] = found
        while len(_open) > KEPT_OPEN:
            _open.popitem(last=False)
    return found


def _made_readable(db: FrozenDatabase, name: str) -> _Unpacked:
    """Under the name that the study has now."""
    with db.prepare() as session:
        row, reader = session.exec(select(Study)).one(), Person(name="reader")
        row.name, sign_in = name, secrets.token_hex(32)
        session.add(reader)
        session.flush()
        session.add(
            Credential(digest=sign_in, kind="sign_in", person_id=reader.id, expires_at=NEVER)
        )
    return _Unpacked(db, row.id, Actor("", reader.id, owner=True, sign_in=sign_in))


def _caption(version: FrozenVersion) -> str:
    caption = f"Version {version.name}, digest {version.digest}, frozen on "
    caption += f"{(utc(version.created_at) or '')[:10]}"
    if version.release != _release():
        caption += f" with intent-annotate {version.release} and computed with {_release()}"
    return f"{caption}."


def _versions(study: OpenStudy) -> Any:
    figures: Any = FrozenVersion.figures
    query = select(FrozenVersion).where(FrozenVersion.study_id == study.id, IS_WHOLE)
    return query.options(defer(figures))


def _find(session: Session, study: OpenStudy, name: str) -> FrozenVersion:
    found: FrozenVersion | None = session.exec(
        _versions(study).filter_by(name=storable(name))
    ).first()
    if found is None:
        names = [each.name for each in session.exec(_versions(study))]
        how = command(f"study freeze {study.name} NAME", "study.freeze(name)")
        remedy = f"Its versions are {listing(names)}." if names else f"Freeze one with {how}."
        raise UserError(f"The study {study.name!r} has no version {name!r}. {remedy}")
    return found


def _check_free(session: Session, study: OpenStudy, name: str) -> None:
    if session.exec(_versions(study).filter_by(name=name)).first():
        raise UserError(
            f"The study {study.name!r} has a version {name!r} already, and a version never "
            "changes. Choose another name."
        )


def _check_present(study: OpenStudy) -> None:
    if study.version:
        raise UserError(
            f"This is the frozen version {study.version.name!r}, which has no versions of its "
            "own. Use the study as it is now."
        )


def _erasures(session: Session) -> int:
    return session.exec(select(func.count()).select_from(Erasure)).one()


def _release() -> str:
    return metadata.version("intent-annotate")


def _counts(dataset: Dataset) -> dict[str, Any]:
    answers = dataset.ratings.drop_duplicates(["item", "rater"])
    by_judges = answers["kind"] == "judge"
    return {
        "items": len(dataset.items),
        "labels": int((answers["kind"] == "human").sum()),
        "judges": answers["rater"][by_judges].nunique(),
    }
