"""Inspect's `.eval` file: a ZIP of JSON files, compressed with zstd or deflate."""

from typing import Any

from annotate.formats.files.archives import ZIP_FAULTS, Archive, Member, damaged
from annotate.formats.json_values import parse_json
from annotate.formats.table import Table

_HEADERS = ("header.json", "_journal/start.json")
_KEPT = (
    *("id", "epoch", "input", "target", "messages", "output", "scores", "metadata", "error"),
    *("attachments", "invalidation", "model_fallbacks"),
)
_KEPT_EVENTS = ("tool", "span_begin")
"""The others repeat the messages at every step, and are most of a log."""


def is_eval_log(archive: Archive) -> bool:
    return any(name in _HEADERS for name in archive.namelist())


def read_eval_log(archive: Archive) -> Table:
    # A sample that was run again is in the archive twice, and the later one counts.
    members = {member.filename: member for member in archive.infolist()}
    header = next(members[name] for name in _HEADERS if name in members)
    samples = []
    for name, member in members.items():
        if name.startswith("samples/") and name.endswith(".json"):
            sample = _read_object(archive, member)
            listed = sample.get("events")
            events = [
                event
                for event in (listed if isinstance(listed, list) else [])
                if isinstance(event, dict) and event.get("event") in _KEPT_EVENTS
            ]
            samples.append({key: sample.get(key) for key in _KEPT} | {"events": events})
    table = Table.of_rows(samples, unit="sample")
    table.envelope = _read_object(archive, header)
    return table


def _read_object(archive: Archive, member: Member) -> dict[str, Any]:
    try:
        value = parse_json(archive.open(member).read(member.file_size).decode(), member.filename)
    except ZIP_FAULTS:
        raise damaged("Inspect") from None
    if not isinstance(value, dict):
        raise damaged("Inspect")
    return value
