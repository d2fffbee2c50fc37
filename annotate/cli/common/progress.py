"""Progress on standard error."""

import sys
import time

from rich import progress
from rich.console import Console

LOG_LINE_SECONDS = 10


class ProgressBar:
    """A bar on a terminal, and an occasional line in a log."""

    def __init__(self) -> None:
        self._bar = progress.Progress(
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeRemainingColumn(elapsed_when_finished=True),
            progress.TextColumn("{task.description}", markup=False),
            console=Console(stderr=True),
            disable=not sys.stderr.isatty(),
        )
        self._task = self._bar.add_task("starting", total=None)
        self._line = self._logged = ""
        self._logged_at = time.monotonic()

    def show(self, done: int, total: int, note: str = "") -> None:
        self._bar.update(self._task, completed=done, total=total, description=note)
        self._line = ", ".join(filter(None, (f"{done:,}/{total:,} done", note)))
        if time.monotonic() - self._logged_at > LOG_LINE_SECONDS:
            self._log()

    def _log(self) -> None:
        if self._bar.disable and self._line != self._logged:
            print(self._line, file=sys.stderr)
            self._logged, self._logged_at = self._line, time.monotonic()

    def __enter__(self) -> "ProgressBar":
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._bar.disable:
            self._bar.stop()
        self._log()
