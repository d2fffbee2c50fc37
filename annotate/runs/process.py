"""A worker as a child process, so that its parent never imports LiteLLM."""

import multiprocessing
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from annotate.options import is_command
from annotate.runs.worker import serve_until_stopped
from annotate.store import Database

EXIT_SECONDS = 10


@contextmanager
def child_worker(location: str, queue: str = "pages") -> Iterator["subprocess.Popen[bytes]"]:
    """The child stops when its standard input closes, as it does however this process ends."""
    child = subprocess.Popen(
        # -P keeps a folder called annotate, in the caller's own folder, off the import path.
        [sys.executable, "-P", "-m", "annotate", "worker", "--child-for", queue],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        env={**os.environ, "ANNOTATE_DB": location},  # An argument would show a password in `ps`.
        start_new_session=True,  # Ctrl-C is the parent's to handle.
    )
    try:
        yield child
    finally:
        try:
            child.communicate(timeout=EXIT_SECONDS)
        except (subprocess.TimeoutExpired, KeyboardInterrupt):
            child.kill()
            child.wait()


@contextmanager
def own_worker(db: Database, queue: str) -> Iterator[Callable[[], bool]]:
    """A child for one run that is waited for. What it yields says whether the child is alive."""
    if _may_fork(db):
        with _forked_worker(db, queue) as is_alive:
            yield is_alive
    else:
        with child_worker(db.location, queue) as child:
            yield lambda: child.poll() is None


def _may_fork(db: Database) -> bool:
    """A fork skips the imports, which are most of a short run. It is safe only in a process of
    our own on Linux, with no other thread and no connection that the child would inherit."""
    if sys.platform != "linux" or not is_command() or threading.active_count() > 1:
        return False
    db.close()  # It connects again when it is next used.
    opened = (os.path.realpath(link) for link in Path("/proc/self/fd").glob("*"))
    return "litellm" not in sys.modules and str(db.path) not in opened


@contextmanager
def _forked_worker(db: Database, queue: str) -> Iterator[Callable[[], bool]]:
    listening, held = os.pipe()

    def work() -> None:
        os.close(held)
        os.setsid()
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        serve_until_stopped(db, queue, listening)

    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    os.close(listening)
    try:
        yield child.is_alive
    finally:
        os.close(held)
        with suppress(KeyboardInterrupt):
            child.join(EXIT_SECONDS)
        child.kill()
        child.join()
