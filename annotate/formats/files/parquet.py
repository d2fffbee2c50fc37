"""A Parquet file."""

from typing import Any

import numpy as np
import pyarrow as pa

from annotate.formats import limits
from annotate.formats.files.archives import damaged
from annotate.formats.table import Table, as_cells, as_json, check_distinct

# Small, since one stored text can stand for any number of rows.
_BATCH_ROWS = 512


def read_parquet(data: bytes) -> Table:
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(pa.BufferReader(data))
        about, names = file.metadata, file.schema_arrow.names
        check_distinct(names)
        limits.check_shape(about.num_rows, len(names))
        groups = range(about.num_row_groups)
        limits.check_unpacked_size(sum(about.row_group(i).total_byte_size for i in groups))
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
