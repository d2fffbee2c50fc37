"""What a study can be exported as. A new export is a function for its sheet, and a line here."""

import re
from collections import ChainMap
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from typing import BinaryIO

from annotate.errors import UserError
from annotate.formats.writing.atomic import atomic_file
from annotate.formats.writing.writers import WRITERS, Sheet, writer_for
from annotate.registry import Parts, kinds_of
from annotate.studies.access import OpenStudy
from annotate.studies.exports import release, tables
from annotate.studies.exports.contents import Contents
from annotate.studies.exports.labels import labels
from annotate.studies.exports.tables import evidence

DEFAULT_FOLDER = Path("exports")


@dataclass(frozen=True)
class Export:
    title: str
    about: str
    sheet: Callable[[Contents], Sheet] | None = None
    """None for what is no table."""
    extensions: tuple[str, ...] = tuple(WRITERS)
    """The first is the default."""
    tasks: tuple[str, ...] = ()
    """The tasks that have it, by their own names or those of their kinds; empty for all."""


_GENERIC = {
    "gold": Export("Gold", "A row for each label, with how it was settled.", tables.gold),
    "gold-wide": Export(
        "Gold with text", "A row for each labelled item: its text and labels.", tables.gold_wide
    ),
    "labels": Export(
        "Final labels", "Every item's label, from people or from a certified judge.", labels
    ),
    "ratings": Export("Ratings", "Every answer by a person or a judge.", tables.ratings),
    "items": Export("Items", "Every item, with what raters did not see.", tables.items),
    "submissions": Export(
        "Notes and flags", "Skips, flags, notes, times and judges' reasons.", tables.submissions
    ),
    "evidence": Export("Evidence", "Each marked sentence, with its character offsets.", evidence),
    "task": Export("Task file", "The questions and guidelines.", None, ("yaml",)),
    "release": Export(
        "Release",
        "To publish: the data, the results and the judges, with checksums.",
        None,
        ("zip",),
    ),
}
EXPORTS: ChainMap[str, Export] = ChainMap(
    _GENERIC,
    Parts(lambda benchmark: benchmark.exports, resolve_name),  # type: ignore[arg-type]
)


@dataclass
class Exported:
    rows: int | None = None
    """None for what is no table."""
    warnings: list[str] = field(default_factory=list)


def offered(study: OpenStudy) -> dict[str, Export]:
    """Tables first, and of those first the ones that every study has."""
    names = {study.task.name, *(kind.name for kind in kinds_of(study.task))}
    own = {what: e for what, e in EXPORTS.items() if not e.tasks or names & set(e.tasks)}
    if not study.task.has_evidence:
        del own["evidence"]
    return dict(sorted(own.items(), key=lambda pair: (not pair[1].sheet, bool(pair[1].tasks))))


def file_name(study: OpenStudy, what: str, extension: str | None = None) -> str:
    name = f"{study.name}-{study.version.name}" if study.version else study.name
    stem = re.sub(r"[^\w.-]+", "-", name).strip(".")
    return f"{stem}-{what}.{extension or _export(study, what).extensions[0]}"


def default_path(study: OpenStudy, what: str) -> Path:
    return DEFAULT_FOLDER / file_name(study, what).removesuffix(".zip")


def export_to(
    contents: Contents, what: str, path: Path, complete: release.Complete | None = None
) -> Exported:
    """Write a file, or for a release a folder or a `.zip`. A failure leaves `path` as it was."""
    if what == "release" and path.suffix != ".zip":
        release.write_release(contents, path, complete)
        return Exported()
    with atomic_file(path) as file:
        return write_export(contents, what, path.name, file, complete)


def write_export(
    contents: Contents,
    what: str,
    name: str,
    file: BinaryIO,
    complete: release.Complete | None = None,
) -> Exported:
    """The format follows the extension of `name`."""
    build = _export(contents.study, what).sheet
    if build:
        write, sheet = writer_for(name), build(contents)
        write(sheet, file)
        return Exported(sheet.count, sheet.warnings)
    if what == "release":
        release.write_release_zip(contents, file, complete)
    elif name.lower().endswith((".yaml", ".yml")):
        with contents.study.read():
            file.write(release.task_file(contents.task))
    else:
        raise UserError(f"A task file is YAML, so its name ends in .yaml, unlike {name!r}.")
    return Exported()


def export_sheet(contents: Contents, what: str) -> Sheet:
    build = _export(contents.study, what).sheet
    if build is None:
        raise UserError(f"The export {what!r} is no table. Write it to a file instead.")
    return build(contents)


def _export(study: OpenStudy, what: str) -> Export:
    if what not in offered(study):
        raise UserError(
            f"The study {study.name!r} has no export {what!r}. "
            f"Choose from: {', '.join(offered(study))}."
        )
    return EXPORTS[what]
