"""Let a run's lanes share transactions.

A commit costs far more than the rows in it, and on SQLite an annotator's save waits for each. While
lanes gather, and while they make their next calls, the database is free.
"""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Generic, TypeVar

from annotate.errors import StorageError

Entry = TypeVar("Entry")
Result = TypeVar("Result")

GATHER_SECONDS = 0.03
"""The longest that a transaction is put off for lanes that are still at work."""


class SharedCommits(Generic[Entry, Result]):
    def __init__(
        self, write: Callable[[list[Entry]], list[Result]], expected: Callable[[], int]
    ) -> None:
        """`write` makes one transaction. `expected` is how many threads may bring an entry."""
        self._write, self._expected = write, expected
        self._waiting: list[tuple[Entry, Future[Result]]] = []
        self._arrival = threading.Condition()
        self._writer = ThreadPoolExecutor(1)

    def commit(self, entry: Entry) -> Result:
        """Returns once the entry is on disk."""
        written: Future[Result] = Future()
        with self._arrival:
            if not self._waiting:
                self._writer.submit(self._gather)
            self._waiting.append((entry, written))
            self.recount()
        return written.result()

    def recount(self) -> None:
        """Call it when fewer entries are expected than before."""
        with self._arrival:
            if self._are_all_here():
                self._arrival.notify()

    def _are_all_here(self) -> bool:
        return len(self._waiting) >= self._expected()

    def _gather(self) -> None:
        with self._arrival:
            self._arrival.wait_for(self._are_all_here, GATHER_SECONDS)
            gathered, self._waiting = self._waiting, []
        self._settle(gathered)

    def _settle(self, gathered: list[tuple[Entry, Future[Result]]]) -> None:
        try:
            results = self._write([entry for entry, _ in gathered])
        except BaseException as error:
            if len(gathered) > 1 and not isinstance(error, StorageError):
                for one in gathered:  # So that one entry's fault is its own.
                    self._settle([one])
            else:
                for _, written in gathered:
                    written.set_exception(error)
        else:
            for (_, written), result in zip(gathered, results, strict=True):
                written.set_result(result)
