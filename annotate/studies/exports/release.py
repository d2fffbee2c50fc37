"""A folder to publish: tables, results, the task, a record, a data card and checksums."""

import io
import json
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, BinaryIO

import yaml

from annotate.errors import UserError
from annotate.formats.files.bundles import FORMAT, MANIFEST, TASK, checksum, manifest_checksum
from annotate.formats.writing.atomic import atomic_folder
from annotate.formats.writing.writers import WRITERS, CellType
from annotate.garbage import collection_paused
from annotate.options import option
from annotate.stats.summaries.agreement import Agreement, agreement
from annotate.studies.exports import tables
from annotate.studies.exports.contents import Contents, plain_task
from annotate.studies.exports.data_card import data_card
from annotate.studies.exports.labels import certified_questions, labels
from annotate.studies.exports.record import record_files
from annotate.studies.exports.tables import evidence
from annotate.tasks import Task
from annotate.wording import listing

_TABLES = {
    "labelled": tables.gold_wide,
    "items": tables.items,
    "ratings": tables.ratings,
    "gold": tables.gold,
}


@dataclass
class Draft:
    """A release with its tables, to which the layers above add results and judges."""

    contents: Contents
    files: dict[str, bytes] = field(default_factory=dict)
    rows: dict[str, int] = field(default_factory=dict)
    columns: dict[str, dict[str, CellType]] = field(default_factory=dict)
    """Like `rows`, by table."""
    audit: dict[str, Any] | None = None
    """Its JSON."""
    agreement: Agreement | None = None
    sections: list[str] = field(default_factory=list)
    """Markdown for the data card."""


Complete = Callable[[Draft], None]


def task_file(task: Task) -> bytes:
    return yaml.safe_dump(plain_task(task), sort_keys=False, allow_unicode=True, width=100).encode()


def write_release(contents: Contents, folder: Path, complete: Complete | None) -> None:
    _check_replaceable(folder)
    files = _files(contents, complete)
    with atomic_folder(folder) as draft:
        for path, data in files.items():
            (draft / path).parent.mkdir(parents=True, exist_ok=True)
            (draft / path).write_bytes(data)


def write_release_zip(contents: Contents, file: BinaryIO, complete: Complete | None) -> None:
    files = _files(contents, complete)
    with zipfile.ZipFile(file, "w") as archive:
        for path, data in files.items():
            # A bare ZipInfo has a fixed date, so the same release gives the same bytes.
            entry = zipfile.ZipInfo(path)
            entry.external_attr = 0o644 << 16
            is_packed = path.endswith(".parquet")
            archive.writestr(entry, data, zipfile.ZIP_STORED if is_packed else zipfile.ZIP_DEFLATED)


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
    return " ".join([told, *numbered_notes(contents)])


def numbered_notes(contents: Contents) -> list[str]:
    return [
        f"The labels are uneven over {name}, which bears on the figures, so its groups are "
        f"published as numbers, in {groups.name}."
        for name, groups in contents.numbered.items()
    ]


def with_tables(contents: Contents) -> Draft:
    draft = Draft(contents)
    marked = {"evidence": evidence} if contents.study.task.has_evidence else {}
    certified = {"labels": labels} if certified_questions(contents) else {}
    for name, build in (_TABLES | certified | marked).items():
        # `datasets` cannot load a table without rows.
        if (sheet := build(contents)).count:
            WRITERS["parquet"](sheet, buffer := io.BytesIO())
            draft.files[f"data/{name}.parquet"] = buffer.getvalue()
            draft.rows[name], draft.columns[name] = sheet.count, sheet.columns
    return draft


@collection_paused()
def _files(contents: Contents, complete: Complete | None) -> dict[str, bytes]:
    if contents.columns is None:
        contents = replace(contents, columns=())
    draft, study = with_tables(contents), contents.study
    files = draft.files
    files |= {TASK: task_file(contents.task)} | record_files(contents)
    if complete:
        complete(draft)
    agreed = draft.agreement or agreement(contents.dataset)
    files["README.md"] = data_card(contents, draft.rows, agreed, draft.sections).encode()
    frozen = study.version
    manifest = {
        "format": FORMAT,
        "study": study.name,
        "version": frozen and {"name": frozen.name, "digest": frozen.digest},
        "task": study.task.name,
        "guidelines_version": study.task_version,
        "made_with": f"intent-annotate {version('intent-annotate')}",
        "rows": draft.rows,
        "files": {
            path: {"bytes": len(data), "sha256": checksum(data)} for path, data in files.items()
        },
    }
    manifest["sha256"] = manifest_checksum(manifest)
    return files | {MANIFEST: json.dumps(manifest, indent=2).encode() + b"\n"}


def _check_replaceable(folder: Path) -> None:
    """Only an untouched earlier release is replaced: anything else may be someone's work."""
    if not folder.exists():
        return
    try:
        present = [path for path in folder.rglob("*") if not path.is_dir()]
        listed = json.loads((folder / MANIFEST).read_bytes())["files"] if present else {}
        untouched = folder.is_dir() and all(
            path == folder / MANIFEST
            or listed[path.relative_to(folder).as_posix()]["sha256"] == checksum(path.read_bytes())
            for path in present
        )
    except (OSError, ValueError, KeyError, TypeError):
        untouched = False
    if not untouched:
        raise UserError(
            f"{folder} holds something other than an unchanged release. Name a new folder."
        )
