"""What the benchmarks of storage share: a new database of either kind, and their table."""

import argparse
import statistics
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from annotate.store import Database
from tests.store.postgres import Cluster

KINDS = ("sqlite", "postgresql")


def parser_for(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--database", choices=KINDS, nargs="+", default=KINDS)
    return parser


@contextmanager
def new_database(
    kind: str, parent: Path | None = None
) -> Iterator[tuple[Database, Cluster | None]]:
    """PostgreSQL must be installed. It gets a server of its own, with the default settings."""
    with ExitStack() as stack:
        cluster = stack.enter_context(Cluster(parent)) if kind == "postgresql" else None
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=parent)))
        location = cluster.url if cluster else folder / "annotate.db"
        yield stack.enter_context(closing(Database(location))), cluster


def percentile_ms(seconds: Sequence[float], percent: int) -> float:
    return 1000 * statistics.quantiles(seconds, n=100)[percent - 1]


def print_columns(columns: Mapping[str, Mapping[str, object]]) -> None:
    print(f"{'':34}", *(f"{name:>14}" for name in columns))
    for row in dict.fromkeys(row for column in columns.values() for row in column):
        print(f"{row:34}", *(f"{column.get(row, ''):>14}" for column in columns.values()))
