"""Where the API sends notes, warnings and progress. Commands and pages have subclasses."""

import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Protocol

from tqdm import tqdm

_NOT_THE_CALLER = ("annotate.", "contextlib")


class Progress(Protocol):
    """A callback that is told how many steps of how many are done."""

    def __call__(self, done: int, total: int, note: str = "") -> object: ...


class Feedback:
    """Send notes and progress to standard error, and warnings to Python's `warnings`.

    Give `Workspace` a subclass to send them elsewhere.
    """

    def tell(self, message: str) -> None:
        """Show a note.

        Args:
            message: The note.
        """
        print(message, file=sys.stderr)

    def warn(self, message: str) -> None:
        """Issue a warning that points at the caller's own line of code.

        Args:
            message: The warning.
        """
        level, frame = 1, sys._getframe()
        while frame.f_back and str(frame.f_globals.get("__name__")).startswith(_NOT_THE_CALLER):
            level, frame = level + 1, frame.f_back
        warnings.warn(message, stacklevel=level)

    def warn_of(self, messages: Iterable[str]) -> None:
        """Issue several warnings.

        Args:
            messages: The warnings.
        """
        for message in messages:
            self.warn(message)

    @contextmanager
    def progress(self) -> Iterator[Progress]:
        # A text bar, since tqdm's notebook bar needs ipywidgets.
        """Show a progress bar during a `with` block, which gets `show(done, total, note)`."""
        with tqdm(desc="starting", bar_format="{bar:30} {n}/{total_fmt} [{elapsed}] {desc}") as bar:

            def show(done: int, total: int, note: str = "") -> None:
                bar.total, bar.n = total, done
                bar.set_description_str(note)

            yield show

    def interruption(self, message: str) -> BaseException:
        """Return the exception to raise after Ctrl-C, once the work has stopped.

        Args:
            message: What was stopped, and how to go on.
        """
        return KeyboardInterrupt(message)


class Silent(Feedback):
    """Drops the messages of a computation that nobody asked for by itself."""

    def tell(self, message: str) -> None:
        pass

    def warn(self, message: str) -> None:
        pass
