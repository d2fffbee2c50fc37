"""Inspect's `.eval` file: a ZIP of JSON files, compressed with zstd or deflate."""

import struct
import zipfile
import zlib
from typing import Any

from annotate.formats.files.archives import ZIP_FAULTS, damaged
from annotate.formats.files.json_text import parse_json
from annotate.formats.table import Table

_ZSTD = 93
_HEADERS = ("header.json", "_journal/start.json")
_KEPT = ("id", "epoch", "input", "target", "messages", "output", "scores", "metadata", "error")
_LOCAL_HEADER = struct.Struct("<26xHH")


def is_eval_log(archive: zipfile.ZipFile) -> bool:
    return any(name in _HEADERS for name in archive.namelist())


def read_eval_log(archive: zipfile.ZipFile, data: bytes) -> Table:
    # A sample that was run again is in the archive twice, and the later one counts.
    members = {member.filename: member for member in archive.infolist()}
    header = next(members[name] for name in _HEADERS if name in members)
    samples = []
    for name, member in members.items():
        if name.startswith("samples/") and name.endswith(".json"):
            sample = _read_object(archive, data, member)
            samples.append({key: sample.get(key) for key in (*_KEPT, "attachments")})
    table = Table.of_rows(samples, unit="sample")
    table.envelope = _read_object(archive, data, header)
    return table


def _read_object(archive: zipfile.ZipFile, data: bytes, member: zipfile.ZipInfo) -> dict[str, Any]:
    import zstandard

    try:
        if member.compress_type == _ZSTD:
            # zipfile reads zstd only from Python 3.14.
            lengths = _LOCAL_HEADER.unpack_from(data, member.header_offset)
            start = member.header_offset + _LOCAL_HEADER.size + sum(lengths)
            packed = data[start : start + member.compress_size]
            stream = zstandard.ZstdDecompressor().stream_reader(packed, read_across_frames=True)
            content = stream.read(member.file_size)
        else:
            content = archive.open(member).read(member.file_size)
        value = parse_json(content.decode(), member.filename)
    except (zstandard.ZstdError, struct.error, *ZIP_FAULTS):
        raise damaged("Inspect") from None
    if zlib.crc32(content) != member.CRC or not isinstance(value, dict):
        raise damaged("Inspect")
    return value
