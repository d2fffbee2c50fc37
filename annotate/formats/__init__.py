"""Files to plain records and back. Nothing here knows the database."""

from annotate.formats.batch import read_batch, read_frame
from annotate.formats.hashing import content_hash, text_hash
from annotate.formats.records import Batch, Columns, ItemRecord
from annotate.formats.source import fetch

__all__ = [
    "Batch",
    "Columns",
    "ItemRecord",
    "content_hash",
    "fetch",
    "read_batch",
    "read_frame",
    "text_hash",
]
