"""Copy one study into a database of its own, pack that into rows, and open it again to be read.

The copy keeps its ids and has the usual tables, so every query and migration works on it.
"""

import secrets
import shutil
import sqlite3
import sys
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from copy import copy
from pathlib import Path
from typing import Any, NoReturn, Protocol, Self

from sqlalchemy import NullPool, create_engine, or_, select
from sqlmodel import Session, SQLModel, col

from annotate.drafts import PREFIX, draft_folder
from annotate.errors import UserError
from annotate.stats.dataset import Version
from annotate.store.database import Database
from annotate.store.engines import BUSY_SECONDS, database_url, sqlite_address
from annotate.store.faults import explained
from annotate.store.snapshots import copy_rows
from annotate.store.tables.versions import FrozenPiece, FrozenVersion
from annotate.store.upkeep.deleting import Chosen, rows_of_study

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

Piece = tuple[int, bytes]
PIECE_BYTES = 2**20
_STEM = 16
_UNSAFE_AND_QUICK = ("journal_mode=OFF", "synchronous=OFF", "cache_size=-64000")
"""For a working copy, which is thrown away after any failure."""
_LEFT_OUT = {"credential", "run", "run_unit", "run_call", "frozen_version", "frozen_piece"}


class Source(Protocol):
    """The study as it is now, as one reader has opened it. Each read checks their role."""

    @property
    def id(self) -> int: ...

    def read(self) -> AbstractContextManager[Session]: ...


class FrozenDatabase(Database):
    """A version, unpacked into a private folder that lasts as long as this object."""

    source: Source
    _original: "FrozenDatabase"
    """Keeps the folder for a guarded copy."""

    def __init__(self, session: Session, version: FrozenVersion) -> None:
        folder = ExitStack()
        weakref.finalize(self, folder.close)
        super().__init__(folder.enter_context(unpacked(session, version)), scratch=True)
        self._refusal = (
            f"The version {version.name!r} is frozen, so nothing was changed. Make the change in "
            "the study as it is now."
        )

    def prepare(self) -> AbstractContextManager[Session]:
        """The one write, for what its readers need beside the study."""
        return super().write()

    def guarded(self, source: Source, version: Version) -> Self:
        """The same database for one reader, who must be able to read `source` at each read."""
        own = copy(self)
        own.source, own.version, own._original = source, version, self
        return own

    @contextmanager
    def read(self) -> Iterator[Session]:
        with self.source.read():
            pass
        with super().read() as session:
            yield session

    def write(self, **_: Any) -> NoReturn:
        raise UserError(self._refusal)

    long_write = write


@contextmanager
def private_file(name: str) -> Iterator[Path]:
    """A path in the temporary folder, which is removed afterwards."""
    try:
        with draft_folder(Path(tempfile.gettempdir())) as folder:
            yield folder / name
    except OSError as error:
        raise UserError(
            f"A working copy of the study could not be written in {tempfile.gettempdir()}: "
            f"{error.strerror}. Free some space there, or name another folder in TMPDIR."
        ) from error


def copy_study(db: Database, study_id: int, path: Path) -> None:
    """As it is at one moment, with its people but not their links. It takes no lock."""
    Database(path).close()
    chosen = {t: own for t, own in rows_of_study(study_id, "").items() if t.name not in _LEFT_OUT}
    person = SQLModel.metadata.tables["person"]
    chosen[person] = or_(
        *(
            person.c.id.in_(select(key.parent).where(own))
            for table, own in chosen.items()
            for key in table.foreign_keys
            if key.references(person)
        )
    )
    if db.path:
        with explained(db.name):
            _copy_within_sqlite(db, db.path, chosen, path)
        return
    engine = create_engine(database_url(path), poolclass=NullPool)
    with db.read() as session, engine.begin() as target:
        for setting in _UNSAFE_AND_QUICK:
            target.exec_driver_sql(f"PRAGMA {setting}")
        copy_rows(session.connection(), target, chosen, chosen)


def _copy_within_sqlite(db: Database, source: Path, chosen: Chosen, path: Path) -> None:
    """Several times quicker than passing the rows through Python."""
    address = sqlite_address(source)
    with closing(sqlite3.connect(address, BUSY_SECONDS, isolation_level=None, uri=True)) as live:
        live.execute("ATTACH ? AS frozen", [str(path)])
        for setting in _UNSAFE_AND_QUICK:
            live.execute(f"PRAGMA frozen.{setting}")
        live.execute("BEGIN")
        for table, own in chosen.items():
            rows = select(table).where(own).order_by(*table.primary_key)
            query = rows.compile(db.engine, compile_kwargs={"literal_binds": True})
            names = ", ".join(f'"{column.name}"' for column in table.columns)
            live.execute(f'INSERT INTO frozen."{table.name}" ({names}) {query}')
        live.execute("COMMIT")


def pieces_of(path: Path) -> Iterator[Piece]:
    """Compress a database that has no log. The pieces are read as they are asked for."""
    options: dict[int, int] = {
        zstd.CompressionParameter.compression_level: 1,
        zstd.CompressionParameter.checksum_flag: 1,
    }
    packed = path.with_suffix(".zst")
    with path.open("rb") as plain, zstd.open(packed, "wb", options=options) as target:
        shutil.copyfileobj(plain, target, PIECE_BYTES)
    return _numbered(packed)


def _numbered(packed: Path) -> Iterator[Piece]:
    with packed.open("rb") as file:
        yield from enumerate(iter(lambda: file.read(PIECE_BYTES), b""))


@contextmanager
def unpacked(session: Session, version: FrozenVersion) -> Iterator[Path]:
    """The version as a file, with the tables of the release that froze it."""
    query = select(col(FrozenPiece.data)).filter_by(version_id=version.id)
    query = query.order_by(col(FrozenPiece.number)).execution_options(yield_per=8)
    with private_file(f"{version.packing}.db") as path:
        unpacker = zstd.ZstdDecompressor()
        try:
            with path.open("wb") as file:
                for piece in session.connection().scalars(query):
                    file.write(unpacker.decompress(piece))
            is_whole = unpacker.eof
        except (zstd.ZstdError, EOFError):
            is_whole = False
        if not is_whole:
            raise UserError(
                f"The version {version.name!r} is damaged. Recover the study from a backup, or "
                "remove the version."
            )
        yield path


def repacking(packing: str) -> str:
    """The name of a version's next packing. All of one version's names start alike."""
    return packing[:_STEM] + secrets.token_hex(_STEM // 2)


def remove_unpacked(packing: str) -> None:
    """Also the copy of a server that is running, which unpacks the version again when asked.

    Those of its earlier packings go too, which a killed erasure may have left.
    """
    for path in Path(tempfile.gettempdir()).glob(f"{PREFIX}*/{packing[:_STEM]}*.db*"):
        path.unlink(missing_ok=True)
