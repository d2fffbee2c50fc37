"""A folder to publish: Parquet tables, the task, a data card and a manifest with checksums."""

import hashlib
import io
import json
import zipfile
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import yaml

from annotate.errors import UserError
from annotate.formats.writing.atomic import atomic_folder
from annotate.formats.writing.writers import WRITERS
from annotate.options import option
from annotate.studies.exports import tables
from annotate.studies.exports.contents import Contents, plain_task
from annotate.studies.exports.data_card import data_card
from annotate.studies.exports.labels import certified_questions, labels
from annotate.studies.exports.tables import evidence
from annotate.tasks import Task
from annotate.wording import listing

MANIFEST = "manifest.json"
_TABLES = {
    "labelled": tables.gold_wide,
    "items": tables.items,
    "ratings": tables.ratings,
    "gold": tables.gold,
}


def task_file(task: Task) -> bytes:
    return yaml.safe_dump(plain_task(task), sort_keys=False, allow_unicode=True, width=100).encode()


def write_release(contents: Contents, folder: Path) -> None:
    _check_replaceable(folder)
    with atomic_folder(folder) as draft:
        _fill(contents, draft)


def write_release_zip(contents: Contents, file: BinaryIO) -> None:
    with TemporaryDirectory() as name, zipfile.ZipFile(file, "w") as archive:
        for path in _fill(contents, Path(name)):
            # A bare ZipInfo has a fixed date, so the same release gives the same bytes.
            entry = zipfile.ZipInfo(path)
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, (Path(name) / path).read_bytes(), zipfile.ZIP_DEFLATED)


def column_choices(contents: Contents) -> tuple[list[str], list[str]]:
    """The items' columns that a release needs for its task and its figures, and the others."""
    used = [name for name in contents.own_columns if name in contents.used_columns]
    others = [name for name in contents.own_columns if name not in used]
    return [*contents.fields, "source_id", "model", "cluster", *used], others


def check_columns(contents: Contents) -> None:
    if unknown := set(contents.columns or ()) - contents.own_columns.keys():
        others = column_choices(contents)[1]
        choices = f"Choose from: {listing(others, 40)}." if others else "They have no others."
        raise UserError(f"The items have no column {min(unknown)!r}. {choices}")


def what_it_holds(contents: Contents) -> str:
    used, others = column_choices(contents)
    ticked = [name for name in others if name in (contents.columns or ())]
    told = f"Of each item, the release publishes {', '.join([*used, *ticked])} and its labels."
    if left_out := [name for name in others if name not in ticked]:
        told += f" It leaves out {', '.join(left_out)}; add any with {option('column')}."
    return told


def _fill(contents: Contents, folder: Path) -> list[str]:
    if contents.columns is None:
        contents = replace(contents, columns=())
    (folder / "data").mkdir()
    rows, files = {}, {}

    def add(path: str, data: bytes) -> None:
        (folder / path).write_bytes(data)
        files[path] = {"bytes": len(data), "sha256": hashlib.sha256(data).hexdigest()}

    marked = {"evidence": evidence} if contents.study.task.has_evidence else {}
    certified = {"labels": labels} if certified_questions(contents) else {}
    for name, build in (_TABLES | certified | marked).items():
        # `datasets` cannot load a table without rows.
        if (sheet := build(contents)).count:
            WRITERS["parquet"](sheet, buffer := io.BytesIO())
            add(f"data/{name}.parquet", buffer.getvalue())
            rows[name] = sheet.count
    add("task.yaml", task_file(contents.task))
    add("README.md", data_card(contents, rows).encode())
    manifest = {
        "study": contents.study.name,
        "task": contents.study.task.name,
        "guidelines_version": contents.study.task_version,
        "made_with": f"intent-annotate {version('intent-annotate')}",
        "rows": rows,
        "files": files,
    }
    (folder / MANIFEST).write_bytes(json.dumps(manifest, indent=2).encode() + b"\n")
    return [*files, MANIFEST]


def _check_replaceable(folder: Path) -> None:
    """Only an untouched earlier release is replaced: anything else may be someone's work."""
    if not folder.exists():
        return
    try:
        present = [path for path in folder.rglob("*") if not path.is_dir()]
        listed = json.loads((folder / MANIFEST).read_bytes())["files"] if present else {}
        untouched = folder.is_dir() and all(
            path == folder / MANIFEST
            or listed[path.relative_to(folder).as_posix()]["sha256"]
            == hashlib.sha256(path.read_bytes()).hexdigest()
            for path in present
        )
    except (OSError, ValueError, KeyError, TypeError):
        untouched = False
    if not untouched:
        raise UserError(
            f"{folder} holds something other than an unchanged release. Name a new folder."
        )
