"""Write rows as JSONL, JSON, CSV, TSV, Parquet or xlsx: the same bytes for the same rows."""

import gzip
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from itertools import islice
from typing import Any, BinaryIO, Literal, cast

from pydantic_core import to_json

from annotate.errors import UserError
from annotate.formats.files.delimited import FORMULA

CellType = Literal["text", "integer", "number", "boolean", "list", "dialogue", "json"]

XLSX_ROWS = 1_048_575
XLSX_COLUMNS = 16_384
XLSX_CELL_CHARACTERS = 32_767
_BATCH_ROWS = 10_000
_JSON = json.JSONEncoder(ensure_ascii=False)
# Where xlsx's escapes (`_x000D_`) would overlap, or be applied twice.
_CODE, _CONTROL = "_x[0-9A-Fa-f]{4}", r"[\0-\x08\x0b-\x1f]"
_GARBLED_IN_XLSX = re.compile(
    rf"{_CODE}({_CODE}|{_CONTROL})|\A<r>(?=.*</r>\Z).*({_CODE}|{_CONTROL})", re.DOTALL
)


@dataclass
class Sheet:
    columns: dict[str, CellType]
    rows: Iterable[Sequence[Any]]
    """Read once. Any cell can be None."""
    count: int
    warnings: list[str] = field(default_factory=list)
    by_column: Callable[[], Sequence[Any]] | None = None
    """The same cells as a list or an array for each column, which Parquet takes far quicker."""


Writer = Callable[[Sheet, BinaryIO], None]


def _objects(sheet: Sheet) -> Iterator[bytes]:
    for row in sheet.rows:
        line = to_json(dict(zip(sheet.columns, row, strict=True)))
        if not line.isascii():
            # Some readers, such as Python's `splitlines`, would end the line at these.
            for character in "\x85\u2028\u2029":
                line = line.replace(character.encode(), b"\\u%04x" % ord(character))
        yield line


def _write_jsonl(sheet: Sheet, file: BinaryIO) -> None:
    file.writelines(line + b"\n" for line in _objects(sheet))


def _write_json(sheet: Sheet, file: BinaryIO) -> None:
    file.write(b"[")
    for index, line in enumerate(_objects(sheet)):
        file.write((b",\n" if index else b"\n") + line)
    file.write(b"\n]\n")


def _flat(cell: Any) -> str:
    if isinstance(cell, str):
        return cell
    return "" if cell is None else _JSON.encode(cell)


def _write_delimited(separator: str, sheet: Sheet, file: BinaryIO) -> None:
    # By hand, as the csv module takes three times as long on long texts, and does not quote a
    # semicolon, at which a spreadsheet in much of Europe would start a new cell.
    def quoted(cell: Any) -> str:
        text = _flat(cell)
        if FORMULA.match(text) and type(cell) not in (int, float):
            text = "'" + text
        if len(text) < 100 and text.isprintable() and {",", ";", '"'}.isdisjoint(text):
            return text
        return '"' + text.replace('"', '""') + '"'

    for rows in ([sheet.columns], sheet.rows):
        file.writelines((separator.join(map(quoted, row)) + "\r\n").encode() for row in rows)


def _write_parquet(sheet: Sheet, file: BinaryIO) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    types = {
        "integer": pa.int64(),
        "number": pa.float64(),
        "boolean": pa.bool_(),
        "list": pa.list_(pa.string()),
        "dialogue": pa.list_(pa.struct({"role": pa.string(), "content": pa.string()})),
    }
    schema = pa.schema({name: types.get(kind, pa.string()) for name, kind in sheet.columns.items()})
    with pq.ParquetWriter(file, schema, compression="zstd") as writer:
        for batch in _batches(sheet):
            columns = [
                [cell if cell is None else _flat(cell) for cell in cells]
                if kind == "json"
                else cells
                for kind, cells in zip(sheet.columns.values(), batch, strict=True)
            ]
            arrays = map(partial(pa.array, from_pandas=True), columns, schema.types)
            writer.write_table(pa.table([*arrays], schema=schema))


def _batches(sheet: Sheet) -> Iterator[Iterable[Any]]:
    """Each has some rows, column by column."""
    if sheet.by_column:
        columns = sheet.by_column()
        for start in range(0, sheet.count, _BATCH_ROWS):
            yield [cells[start : start + _BATCH_ROWS] for cells in columns]
    else:
        rows = iter(sheet.rows)
        while batch := list(islice(rows, _BATCH_ROWS)):
            yield zip(*batch, strict=True)


class _Exact(float):
    """The library writes 16 digits, and a probability can need 17."""

    def __format__(self, _: str) -> str:
        return repr(float(self))


def _write_xlsx(sheet: Sheet, file: BinaryIO) -> None:
    from xlsxwriter import Workbook

    if sheet.count > XLSX_ROWS:
        raise UserError(f"A sheet holds {XLSX_ROWS:,} rows at most. Export as CSV or Parquet.")
    if len(sheet.columns) > XLSX_COLUMNS:
        raise UserError(
            f"A sheet holds {XLSX_COLUMNS:,} columns at most. Export as CSV or Parquet."
        )
    with Workbook(file, {"constant_memory": True}) as book:
        book.set_properties({"created": datetime(2000, 1, 1, tzinfo=UTC)})
        page = book.add_worksheet()
        # Such a cell stays text even after someone edits it.
        guarded = book.add_format({"quote_prefix": True})
        page.freeze_panes(1, 0)
        page.set_column(0, len(sheet.columns) - 1, 18)
        for column, name in enumerate(sheet.columns):
            page.write_string(0, column, name, book.add_format({"bold": True}))
        for number, row in enumerate(sheet.rows, 1):
            for column, cell in enumerate(row):
                if type(cell) in (int, float):
                    page.write_number(number, column, _Exact(cell))
                elif text := _flat(cell):
                    _check_fits(text, row[0])
                    if text.startswith("<r>") and text.endswith("</r>"):
                        # The library would take this for its own markup.
                        page.write_rich_string(number, column, "<", "r", text[2:])
                    else:
                        page.write_string(
                            number, column, text, guarded if FORMULA.match(text) else None
                        )


def _check_fits(text: str, item: Any) -> None:
    if ("_x" in text or text.startswith("<r>")) and _GARBLED_IN_XLSX.search(text):
        raise UserError(
            f"The item {_flat(item)[:60]!r} has a text with control codes that a spreadsheet "
            "would change. Export as CSV, JSONL or Parquet."
        )
    # Excel counts an emoji as two characters.
    if 2 * len(text) > XLSX_CELL_CHARACTERS < len(text.encode("utf-16-le")) // 2:
        raise UserError(
            f"The item {_flat(item)[:60]!r} has a text of more than {XLSX_CELL_CHARACTERS:,} "
            "characters, which a spreadsheet would cut short. Export as CSV, JSONL or Parquet."
        )


def _gzipped(write: Writer, sheet: Sheet, file: BinaryIO) -> None:
    with gzip.GzipFile("", "wb", 6, file, mtime=0) as packed:
        write(sheet, cast(BinaryIO, packed))


WRITERS: dict[str, Writer] = {
    "jsonl": _write_jsonl,
    "csv": partial(_write_delimited, ","),
    "parquet": _write_parquet,
    "xlsx": _write_xlsx,
    "json": _write_json,
    "tsv": partial(_write_delimited, "\t"),
}


def writer_for(name: str) -> Writer:
    """By the file's extension."""
    plain = name.lower().removesuffix(".gz")
    extension = plain.rpartition(".")[2]
    if "." not in plain or extension not in WRITERS:
        known = ", ".join(f".{each}" for each in WRITERS)
        raise UserError(f"The format follows the extension, and {name!r} has none of: {known}.")
    return WRITERS[extension] if plain == name.lower() else partial(_gzipped, WRITERS[extension])
