"""A ZIP of data files: a release of this tool, or whatever someone packed."""

from pathlib import PurePosixPath

from annotate.errors import UserError
from annotate.formats.files.archives import ZIP_FAULTS, Archive, damaged
from annotate.formats.files.parquet import read_parquet
from annotate.formats.files.workbook import SheetsError
from annotate.formats.table import Table
from annotate.options import option
from annotate.wording import listing

RELEASE_RATINGS = "ratings of the release"
"""The key, in the envelope of a release's items, of its table of ratings."""
_ITEMS, _RATINGS = "data/items.parquet", "data/ratings.parquet"
_DATA_FILES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet")


def read_release(archive: Archive) -> Table | None:
    names = archive.namelist()
    folders = [name.removesuffix(_ITEMS) for name in names if name.endswith(_ITEMS)]
    if len(folders) != 1 or f"{folders[0]}manifest.json" not in names:
        return None
    items = read_parquet(unpacked(archive, folders[0] + _ITEMS))
    if folders[0] + _RATINGS in names:
        items.envelope[RELEASE_RATINGS] = read_parquet(unpacked(archive, folders[0] + _RATINGS))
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
