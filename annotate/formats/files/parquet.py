"""A Parquet file."""

from typing import Any

import numpy as np
import pyarrow as pa

from annotate.formats import limits
from annotate.formats.files.archives import damaged
from annotate.formats.table import Table, as_cells, as_json, check_distinct

# Small, since one stored text can stand for any number of rows.
_BATCH_ROWS = 512
_INDEX_BYTES = 4
_HARMLESS_BYTES = 10_000_000


def open_parquet(data: bytes) -> Any:
    """Refuses one that would unpack past the limits, before it takes that memory."""
    import pyarrow.parquet as pq

    file = pq.ParquetFile(pa.BufferReader(data))
    about = file.metadata
    limits.check_shape(about.num_rows, 1)
    groups = [about.row_group(at) for at in range(about.num_row_groups)]
    limits.check_unpacked_size(sum(group.total_byte_size for group in groups))
    chunks = [[group.column(at) for at in range(group.num_columns)] for group in groups]
    limits.check_unpacked_size(sum(_INDEX_BYTES * c.num_values for own in chunks for c in own))
    # A text is stored once however often it occurs, so those that may be many are measured.
    size = 0
    for at, own in enumerate(chunks):
        if paths := [chunk.path_in_schema for chunk in own if _may_inflate(chunk)]:
            packed = pq.ParquetFile(pa.BufferReader(data), metadata=about, read_dictionary=paths)
            for column in packed.read_row_group(at, paths, use_threads=False).columns:
                limits.check_unpacked_size(size := size + sum(map(_text_bytes, column.chunks)))
    return file


def _may_inflate(chunk: Any) -> bool:
    is_packed = chunk.physical_type == "BYTE_ARRAY" and chunk.has_dictionary_page
    is_packed = is_packed and not any("DELTA" in encoding for encoding in chunk.encodings)
    return bool(is_packed and chunk.total_uncompressed_size * chunk.num_values > _HARMLESS_BYTES)


def _text_bytes(cells: Any) -> int:
    """What the texts in an array come to, once each is written out wherever it occurs."""
    import pyarrow.compute as pc

    if pa.types.is_dictionary(cells.type):
        return int(pc.sum(pc.binary_length(cells.dictionary).take(cells.indices)).as_py() or 0)
    if pa.types.is_struct(cells.type):
        return sum(map(_text_bytes, cells.flatten()))
    return _text_bytes(cells.values) if hasattr(cells, "values") else 0


def read_parquet(data: bytes) -> Table:
    try:
        file = open_parquet(data)
        names = file.schema_arrow.names
        check_distinct(names)
        limits.check_shape(file.metadata.num_rows, len(names))
        values: dict[str, list[Any]] = {name: [] for name in names}
        size = rows = 0
        for batch in file.iter_batches(_BATCH_ROWS, use_threads=False):
            size, rows = size + batch.nbytes, rows + batch.num_rows
            limits.check_unpacked_size(size)
            for name, column in zip(names, batch.columns, strict=True):
                plain = pa.types.is_string(column.type) or pa.types.is_large_string(column.type)
                values[name] += column.to_pylist() if plain else as_json(column.to_pylist())
    except (pa.ArrowException, OSError, ValueError, OverflowError):
        raise damaged("Parquet") from None
    cells = {name: as_cells(column) for name, column in values.items()}
    return Table(cells, np.arange(1, rows + 1)).without(["__index_level_0__"])
