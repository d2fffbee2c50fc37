"""Unpack gzip and ZIP, never past the limit on unpacked size."""

import gzip
import io
import sys
import zlib
from typing import Protocol

from annotate.errors import UserError
from annotate.formats import limits

# Inspect compresses its logs with zstd.
if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

Archive = zipfile.ZipFile
Member = zipfile.ZipInfo
CHUNK_BYTES = 1 << 20
ZIP_FAULTS = (
    zipfile.BadZipFile,
    zlib.error,
    ZstdError,
    EOFError,
    OSError,
    RuntimeError,
    ValueError,
)


class Stream(Protocol):
    def read(self, size: int, /) -> bytes: ...


def damaged(kind: str) -> UserError:
    return UserError(f"this {kind} file is damaged or cut short. Save or download it again.")


def gunzip(data: bytes) -> bytes:
    try:
        # Measured first and unpacked second, so that refusing a huge one takes no memory.
        size = measure(gzip.GzipFile(fileobj=io.BytesIO(data)))
        return gzip.GzipFile(fileobj=io.BytesIO(data)).read(size)
    except (OSError, EOFError, zlib.error):
        raise damaged("gzip") from None


def measure(stream: Stream) -> int:
    """The size of a stream, which is refused as soon as it has too many bytes or rows."""
    size = lines = objects = 0
    opening, last = b"", b"\n"
    has_quotes = False
    while chunk := stream.read(CHUNK_BYTES):
        size += len(chunk)
        limits.check_unpacked_size(size)
        opening = opening or chunk.lstrip(b"\xef\xbb\xbf \r\n")[:1]
        # A line break inside quotes starts no row of a CSV, and JSON has none there.
        has_quotes = has_quotes or b'"' in chunk
        lines += 0 if has_quotes or b"\0" in chunk else chunk.count(b"\n")
        objects += (last + chunk).count(b"\n{") if opening == b"{" else 0
        limits.check_shape(max(lines - 1, objects), 1)
        last = chunk[-1:]
    return size


def open_zip(data: bytes) -> Archive:
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
    except ZIP_FAULTS:
        raise damaged("ZIP") from None
    limits.check_unpacked_size(sum(member.file_size for member in archive.infolist()))
    return archive
