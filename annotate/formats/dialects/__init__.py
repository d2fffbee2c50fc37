"""The dialects of file that are recognised by their columns.

A new one is a module here and a line in `DIALECTS`, or else a part of its benchmark's record.
"""

from pkgutil import resolve_name

from annotate.formats.dialects import (
    argilla,
    batch_input,
    batch_output,
    chats,
    doccano,
    exported,
    inspect_log,
    judge_bench,
    label_studio,
    langfuse,
    mt_bench,
    mturk,
    potato,
    prodigy,
    qualtrics,
    triples,
)
from annotate.formats.reading import Dialect, Reading, ReadOptions
from annotate.formats.table import Table
from annotate.registry import benchmarks

PLAIN = "Table"
OPEN_FORMS = (PLAIN, chats.FORM)
"""Those that do not say which of their columns hold labels."""


def _of_a_benchmark(table: Table, request: ReadOptions) -> Reading | None:
    places = (place for benchmark in benchmarks() for place in benchmark.dialects)
    return next(filter(None, (resolve_name(place)(table, request) for place in places)), None)


DIALECTS: tuple[Dialect, ...] = (
    exported.read,
    inspect_log.read,
    label_studio.read,
    label_studio.read_flat,
    argilla.read,
    prodigy.read,
    doccano.read,
    potato.read,
    mturk.read,
    qualtrics.read,
    langfuse.read,
    judge_bench.read,
    mt_bench.read,
    batch_input.read,
    batch_output.read,
    _of_a_benchmark,
    chats.read,
    triples.read,
)


def recognise(table: Table, request: ReadOptions) -> Reading:
    readings = (dialect(table, request) for dialect in DIALECTS)
    return next(filter(None, readings), Reading(PLAIN, table))
