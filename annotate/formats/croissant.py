"""A release's tables, described in MLCommons' Croissant 1.0."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

from anyascii import anyascii

from annotate.formats.writing.export_columns import COLUMNS
from annotate.formats.writing.writers import CellType

_TERMS = (
    *("citeAs", "column", "equivalentProperty", "extract", "field", "fileObject", "fileProperty"),
    *("fileSet", "format", "includes", "isLiveDataset", "jsonPath", "key", "md5", "parentField"),
    *("path", "recordSet", "references", "regex", "repeated", "replace", "samplingRate"),
    *("separator", "source", "subField", "transform"),
)
_CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "data": {"@id": "cr:data", "@type": "@json"},
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    "examples": {"@id": "cr:examples", "@type": "@json"},
    **{term: f"cr:{term}" for term in _TERMS},
}
_TYPES = {"integer": "sc:Integer", "number": "sc:Float", "boolean": "sc:Boolean"}
_LONGEST_ID = 100


@dataclass(frozen=True)
class ParquetTable:
    name: str
    path: str
    data: bytes
    columns: Mapping[str, CellType]


def croissant(
    name: str,
    description: str,
    tables: Iterable[ParquetTable],
    *,
    licence: str = "",
    citation: str = "",
    version: str = "",
) -> bytes:
    """What the study does not record, such as a licence or a date, is left out."""
    tables = list(tables)
    optional = {"license": licence, "citeAs": citation, "version": version}
    described = {
        "@context": _CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "name": _identifier(name),
        "alternateName": name,
        "description": description,
        **{key: value for key, value in optional.items() if value},
        "distribution": [*map(_file, tables)],
        "recordSet": [*map(_records, tables)],
    }
    return json.dumps(described, indent=2, ensure_ascii=False).encode() + b"\n"


def _file(table: ParquetTable) -> dict[str, Any]:
    return {
        "@type": "cr:FileObject",
        "@id": _file_id(table),
        "name": _file_id(table),
        "contentUrl": table.path,
        "contentSize": f"{len(table.data)} B",
        "encodingFormat": "application/x-parquet",
        "sha256": sha256(table.data).hexdigest(),
    }


def _file_id(table: ParquetTable) -> str:
    return f"{table.name}.parquet"


def _records(table: ParquetTable) -> dict[str, Any]:
    fields: dict[str, dict[str, Any]] = {}
    for column, kind in table.columns.items():
        id_ = f"{table.name}/{_identifier(column)}"
        while id_ in fields:
            id_ += "_"
        fields[id_] = _field(table, id_, column, kind)
    own = {"@type": "cr:RecordSet", "@id": table.name, "name": table.name}
    return own | {"field": list(fields.values())}


def _field(table: ParquetTable, id_: str, column: str, kind: CellType) -> dict[str, Any]:
    source = {"fileObject": {"@id": _file_id(table)}, "extract": {"column": column}}
    field: dict[str, Any] = {"@type": "cr:Field", "@id": id_, "name": id_}
    if column in COLUMNS:
        field["description"] = COLUMNS[column].meaning
    if kind in ("list", "dialogue"):
        field["repeated"] = True
    if kind != "dialogue":
        return field | {"dataType": _TYPES.get(kind, "sc:Text"), "source": source}
    parts = [
        {"@type": "cr:Field", "@id": f"{id_}/{key}", "name": f"{id_}/{key}", "dataType": "sc:Text"}
        | {"source": source | {"transform": {"jsonPath": key}}}
        for key in ("role", "content")
    ]
    return field | {"subField": parts}


def _identifier(text: str) -> str:
    """A name that is safe as part of an IRI."""
    return re.sub(r"[^A-Za-z0-9_.-]+", "_", anyascii(text))[:_LONGEST_ID] or "_"
