"""Frozen versions: each is a database of one study, packed into rows of the database in use."""

from typing import Any

from sqlalchemy import UniqueConstraint
from sqlmodel import Field, SQLModel

from annotate.store.tables.columns import Row, json_field, time_field


class FrozenVersion(Row, table=True):
    __tablename__ = "frozen_version"
    __table_args__ = (UniqueConstraint("study_id", "name"),)

    study_id: int = Field(foreign_key="study.id")
    name: str
    """It starts with `UNFINISHED` until all its pieces are stored."""
    digest: str
    release: str
    """Of intent-annotate, which computed `figures`."""
    counts: dict[str, Any] = json_field()
    figures: list[dict[str, Any]] = json_field(list)
    """They name no person."""
    packing: str
    """Random, and new whenever an erasure rewrites its pieces."""
    created_at: float = time_field()


class FrozenPiece(SQLModel, table=True):
    """In order, a version's pieces are a SQLite file, compressed with Zstandard."""

    __tablename__ = "frozen_piece"

    version_id: int = Field(foreign_key="frozen_version.id", primary_key=True)
    number: int = Field(primary_key=True)
    data: bytes
