"""Bytes to a table. The kind of file is told from its content, since names often mislead."""

import re

from annotate.errors import UserError
from annotate.formats import limits
from annotate.formats.choices import ChoiceError
from annotate.formats.files.archives import gunzip, open_zip
from annotate.formats.files.bundles import choose_member, read_release, unpacked
from annotate.formats.files.delimited import read_delimited
from annotate.formats.files.encoding import check_text, find_encoding
from annotate.formats.files.eval_log import is_eval_log, read_eval_log
from annotate.formats.files.json_text import UNFOLLOWED, read_json
from annotate.formats.files.parquet import read_parquet
from annotate.formats.files.paths import spread_records
from annotate.formats.files.workbook import read_workbook
from annotate.formats.json_values import unfenced
from annotate.formats.records import Columns
from annotate.formats.table import Table
from annotate.options import option

FILE_OPTIONS = ("sheet", "encoding", "header")
KINDS = "CSV, TSV, xlsx, JSON, JSONL, Parquet or an Inspect log"
_JSON = re.compile(r'\{\s*"|\[\s*[\[{\]]|"\{\\"')
_OTHER_FILES = {
    rb"\s*<(!doctype html|html)": "a web page. Use the address of the raw file",
    rb"version https://git-lfs": "a Git LFS pointer. Fetch the file itself with `git lfs pull`",
    rb"\xd0\xcf\x11\xe0": "an old or password-protected Excel file. Save it as plain .xlsx",
    rb"%PDF|\x89PNG|\xff\xd8\xff|SQLite format|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd": f"not {KINDS}",
}


def read_table(data: bytes, name: str, columns: Columns) -> Table:
    limits.check_file_size(len(data))
    if data.startswith(b"\x1f\x8b"):
        data = gunzip(data)
    table = _read(data, name.lower().removesuffix(".gz"), columns)
    if not len(table) or not table.cells:
        raise UserError("it has no rows of data.")
    # A JSON document has taken its records out already, as far as objects lead to them.
    rest = table.envelope.pop(UNFOLLOWED, columns.records)
    table = spread_records(table, rest) if rest else table
    limits.check_columns(len(table.cells), is_export=table.is_export)
    return table


def refuse_options(what: str, columns: Columns, *names: str) -> None:
    if given := [name for name in names if getattr(columns, name)]:
        message = f"{option(given[0])} does not apply to {what}. Leave it out."
        raise ChoiceError(message, clear=False, **dict.fromkeys(given))


def _read(data: bytes, name: str, columns: Columns) -> Table:
    if data.startswith(b"PK\x03\x04"):
        archive = open_zip(data)
        if is_eval_log(archive):
            refuse_options("an Inspect log", columns, *FILE_OPTIONS)
            return read_eval_log(archive)
        if "xl/workbook.xml" in archive.namelist():
            refuse_options("a workbook", columns, "encoding")
            return read_workbook(archive, data, columns)
        if (release := read_release(archive)) is not None:
            refuse_options("a release", columns, *FILE_OPTIONS)
            return release
        member = choose_member(archive, columns.sheet)
        data, name = unpacked(archive, member), member.lower()
    else:
        refuse_options("a file that is no workbook or ZIP", columns, "sheet")
    if data.startswith(b"PAR1"):
        refuse_options("Parquet", columns, "encoding", "header")
        return read_parquet(data)
    for start, what in _OTHER_FILES.items():
        if re.match(start, data[:1000], re.IGNORECASE):
            raise UserError(f"it is {what}.")
    encoding = columns.encoding or find_encoding(data)
    check_text(data, encoding)
    opening = data[:4000].decode(encoding, errors="ignore").lstrip("\ufeff \t\r\n")
    if not opening:
        raise UserError("it is empty.")
    if name.endswith((".json", ".jsonl", ".ndjson")) or _JSON.match(unfenced(opening).lstrip()):
        refuse_options("JSON", columns, "header")
        table = read_json(data, encoding, columns)
    else:
        table = read_delimited(data, encoding, columns)
    table.encoding = encoding
    return table
