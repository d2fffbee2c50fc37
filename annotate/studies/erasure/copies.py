"""Repeat an erasure in the copies that the product keeps: safety copies and frozen versions."""

from collections.abc import Collection
from contextlib import ExitStack, closing
from pathlib import Path

from sqlalchemy import delete, inspect, update
from sqlmodel import Session, col, select

from annotate.errors import UserError
from annotate.store import Database
from annotate.store.schema import known_versions, stored_version
from annotate.store.tables.studies import Rater
from annotate.store.tables.upkeep import Erasure
from annotate.store.tables.versions import FrozenPiece, FrozenVersion
from annotate.store.upkeep.backups import upgraded_copy
from annotate.store.upkeep.frozen import Piece, pieces_of, remove_unpacked, repacking, unpacked
from annotate.store.upkeep.scrub import IDENTITIES, ask_for_whole_scrub, scrub
from annotate.studies.erasure.forgetting import erased_in, forget, lineages, marked
from annotate.studies.versions import IS_WHOLE, remove_versions

PIECES = "frozen_piece"


def erase_in_copy(path: Path, erasure: Erasure, live: Collection[str]) -> bool:
    """Whether they were in it. `live` has the lineages of the studies that still exist."""
    with closing(Database(path, create=False, upgrade=False)) as copy:
        raters = _raters_in_copy(copy, erasure, live)
        if not raters:
            return False
        with copy.write() as session:
            if forget(session, raters, notes=erasure.notes).tables:
                ask_for_whole_scrub(session.connection())
            tables = {*inspect(session.connection()).get_table_names()}
        if PIECES in tables:
            erase_in_versions(copy, erasure, raters, live)
        if not scrub(copy, sorted(tables.intersection(IDENTITIES))):
            raise UserError(f"{path} is in use, or its disk is full.")
    return True


def erase_in_versions(
    db: Database, erasure: Erasure, raters: Collection[int], live: Collection[str]
) -> int:
    """In the versions of these raters' studies. Returns how many there are."""
    studies = select(Rater.study_id).where(col(Rater.id).in_(raters))
    theirs = col(FrozenVersion.study_id).in_(studies)
    with db.read() as session:
        ids = session.exec(select(FrozenVersion.id).where(theirs)).all()
    if not ids:
        return 0
    with db.write() as session:
        remove_versions(session, theirs, ~IS_WHOLE)
        ask_for_whole_scrub(session.connection())
    for version_id in ids:
        while not _rewritten(db, version_id, erasure, live):
            pass
    return len(ids)


def _rewritten(db: Database, version_id: int, erasure: Erasure, live: Collection[str]) -> bool:
    """False if another erasure rewrote it meanwhile."""
    with ExitStack() as held:
        with db.read() as session:
            if (version := session.get(FrozenVersion, version_id)) is None:
                return True
            path = held.enter_context(unpacked(session, version))
        # Under another name, as other erasures remove the unpacked copies of this packing.
        path = path.rename(path.with_name("erasing.db"))
        if not erase_in_copy(path, erasure, live):
            return True
        pieces = [*pieces_of(path)]
    with db.write() as session:
        if not _replace_pieces(session, version, pieces):
            return False
    remove_unpacked(version.packing)
    return True


def _replace_pieces(session: Session, old: FrozenVersion, pieces: list[Piece]) -> bool:
    unchanged = update(FrozenVersion).filter_by(id=old.id, packing=old.packing)
    if not session.connection().execute(unchanged.values(packing=repacking(old.packing))).rowcount:
        return False
    session.exec(delete(FrozenPiece).filter_by(version_id=old.id))
    session.add_all(FrozenPiece(version_id=old.id, number=n, data=data) for n, data in pieces)
    ask_for_whole_scrub(session.connection())
    return True


def _raters_in_copy(copy: Database, erasure: Erasure, live: Collection[str]) -> set[int]:
    with copy.read() as session:
        version = stored_version(session.connection(), copy.name)
        if version is None:
            return set()
        if version == known_versions()[-1]:
            return erased_in(session, erasure, live)
        if all(origin in live for origin in lineages(session).values()):
            return marked(session, erasure.marks)
    # Only an upgrade tells which of a deleted study's members they are, and it keeps raters' ids.
    with upgraded_copy(copy.location) as upgraded, upgraded.read() as session:
        return erased_in(session, erasure, live)


def repeat_in_versions(db: Database, backup: Database, study_id: int) -> None:
    """Repeat all of a database's erasures in the versions of one study of an upgraded backup."""
    with db.read() as session:
        erasures, live = session.exec(select(Erasure)).all(), {*lineages(session).values()}
    for erasure in erasures:
        with backup.read() as session:
            own = session.exec(select(Rater.id).filter_by(study_id=study_id))
            raters = {*own} & erased_in(session, erasure, live)
        erase_in_versions(backup, erasure, raters, live)
