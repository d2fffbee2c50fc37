"""A ZIP of data files: a release of this tool, or whatever someone packed."""

import hashlib
import io
import json
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from pydantic import BaseModel, Field

from annotate.errors import UserError
from annotate.formats import limits
from annotate.formats.files.archives import ZIP_FAULTS, Archive, damaged
from annotate.formats.files.parquet import read_parquet
from annotate.formats.files.workbook import SheetsError
from annotate.formats.table import Table
from annotate.options import option
from annotate.wording import listing

RELEASE_RATINGS, RELEASE_TASK = "ratings of the release", "task of the release"
"""Keys in the envelope of a release's items."""
MANIFEST, TASK = "manifest.json", "task.yaml"
ITEMS, RATINGS, GOLD = (f"data/{name}.parquet" for name in ("items", "ratings", "gold"))
FORMAT = 2
"""Of a release. The first had no record, and its manifest has no number."""
_DATA_FILES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet")
_MAKER = "intent-annotate"


class ListedFile(BaseModel):
    sha256: str


class ReleasedVersion(BaseModel):
    name: str
    digest: str = Field(pattern=r"^[0-9a-f]{1,64}$")


class Manifest(BaseModel):
    format: int = 1
    study: str
    version: ReleasedVersion | None = None
    made_with: str
    files: dict[str, ListedFile]


@dataclass(frozen=True)
class Release:
    """Its listed files, whose checksums hold. Any other file in its folder is no part of it."""

    manifest: Manifest
    files: Mapping[str, bytes]


def checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def manifest_checksum(fields: Mapping[str, Any]) -> str:
    """It shows an edit of the manifest itself."""
    others = {name: value for name, value in fields.items() if name != "sha256"}
    return checksum(json.dumps(others, sort_keys=True).encode())


def spoiled(fault: str) -> UserError:
    return UserError(
        f"this release is damaged or was edited: {fault}. Get an unchanged copy, or export it "
        f"again. To use edited tables, import {ITEMS} and then {RATINGS} as plain files."
    )


def open_release(archive: Archive) -> Release | None:
    """None for an archive that is no release."""
    names = set(archive.namelist())
    if (folder := _release_folder(archive, names)) is None:
        return None
    if folder + MANIFEST not in names:
        raise spoiled(f"{MANIFEST} is missing")
    manifest = _manifest(unpacked(archive, folder + MANIFEST))
    if missing := [path for path in manifest.files if folder + path not in names]:
        raise spoiled(f"it lacks {listing(missing, 5)}")
    files = {path: unpacked(archive, folder + path) for path in manifest.files}
    changed = [
        path for path, data in files.items() if checksum(data) != manifest.files[path].sha256
    ]
    changed += [path for path in (ITEMS, RATINGS) if folder + path in names and path not in files]
    if changed and all(_has_other_line_endings(path, files, manifest) for path in changed):
        raise UserError(
            f"the line endings of {listing(changed, 3)} were changed, as Git may do, so the "
            "checksums fail. Use the release's ZIP, or commit its folder with `* -text` in "
            ".gitattributes."
        )
    if changed:
        raise spoiled(f"the checksum in {MANIFEST} does not match {listing(changed, 5)}")
    if TASK not in files:
        raise spoiled(f"it lacks {TASK!r}")
    return Release(manifest, files)


def _has_other_line_endings(path: str, files: dict[str, bytes], manifest: Manifest) -> bool:
    if path not in files:
        return False
    unix = files[path].replace(b"\r\n", b"\n")
    return manifest.files[path].sha256 in map(checksum, (unix, unix.replace(b"\n", b"\r\n")))


def _release_folder(archive: Archive, names: set[str]) -> str | None:
    """Someone may have zipped the folder, and not its files."""

    def holding(path: str) -> set[str]:
        return {name.removesuffix(path) for name in names if f"/{name}".endswith(f"/{path}")}

    ours = holding(ITEMS) & holding(TASK) or {
        folder
        for folder in holding(MANIFEST)
        if _MAKER.encode() in unpacked(archive, folder + MANIFEST)
    }
    return ours.pop() if len(ours) == 1 else None


def _manifest(data: bytes) -> Manifest:
    try:
        fields = json.loads(data)
        is_later = isinstance(number := fields.get("format"), int) and number > FORMAT
        manifest = None if is_later else Manifest.model_validate(fields)
    except (ValueError, AttributeError, RecursionError):
        raise spoiled(f"{MANIFEST} cannot be read") from None
    if manifest is None:
        raise UserError(f"it is a release by a later {_MAKER}. Upgrade to read it.")
    has_own = "format" in fields or "sha256" in fields
    if has_own and fields.get("sha256") != manifest_checksum(fields):
        raise spoiled(f"{MANIFEST} does not match its own checksum")
    return manifest


def is_release_folder(folder: Path) -> bool:
    return ((folder / TASK).is_file() and (folder / "data").is_dir()) or (
        folder / MANIFEST
    ).is_file()


def packed(folder: Path) -> bytes:
    """A release's folder as a ZIP. A path in its manifest cannot lead out of the folder."""
    if not (folder / MANIFEST).is_file():
        raise spoiled(f"{MANIFEST} is missing")
    limits.check_file_size((folder / MANIFEST).stat().st_size)
    listed = {MANIFEST, ITEMS, RATINGS, *_manifest((folder / MANIFEST).read_bytes()).files}
    present = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*")}
    own = {name: path for name, path in present.items() if name in listed and path.is_file()}
    limits.check_file_size(sum(path.stat().st_size for path in own.values()))
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, path in own.items():
            archive.writestr(zipfile.ZipInfo(name), path.read_bytes())
    return buffer.getvalue()


def read_release(archive: Archive) -> Table | None:
    """Its items, with its ratings and its task in the envelope."""
    if (release := open_release(archive)) is None:
        return None
    if ITEMS not in release.files:
        raise UserError("it is a release of a study that has no items.")
    items = read_parquet(release.files[ITEMS])
    items.envelope[RELEASE_TASK] = release.files[TASK]
    if RATINGS in release.files:
        items.envelope[RELEASE_RATINGS] = read_parquet(release.files[RATINGS])
    return items


def choose_member(archive: Archive, wanted: str | None) -> str:
    """The one data file in an archive, or the one that the user named."""
    names = [
        name
        for name in archive.namelist()
        if name.lower().endswith(_DATA_FILES) and not PurePosixPath(name).name.startswith(".")
    ]
    if not names:
        raise UserError("it is a ZIP archive with no CSV, TSV, JSON, JSONL or Parquet file in it.")
    chosen = [name for name in names if wanted in (None, name, PurePosixPath(name).name)]
    if len(chosen) == 1:
        return chosen[0]
    problem = "it holds several files" if chosen else f"it holds no file {wanted!r}"
    sizes = {name: archive.getinfo(name).file_size for name in names}
    raise SheetsError(f"{problem}. Choose one of {listing(names)} with {option('sheet')}.", sizes)


def unpacked(archive: Archive, name: str) -> bytes:
    try:
        return archive.open(name).read(archive.getinfo(name).file_size)
    except ZIP_FAULTS:
        raise damaged("ZIP") from None
