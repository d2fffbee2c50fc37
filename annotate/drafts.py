"""A hidden folder in which a file is written, before it takes its name."""

import os
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

PREFIX = ".annotate-draft-"
SECONDS_TO_LOCK = 2


@contextmanager
def draft_folder(parent: Path) -> Iterator[Path]:
    """Also removes those that killed processes left in `parent`: a lock ends with its process."""
    for left in parent.glob(f"{PREFIX}*"):
        with suppress(OSError):
            # A new one may be about to be locked, but nothing is put in it before that.
            if any(left.iterdir()) or time.time() - left.stat().st_mtime > SECONDS_TO_LOCK:
                with locked_folder(left):
                    shutil.rmtree(left)
    with tempfile.TemporaryDirectory(prefix=PREFIX, dir=parent) as folder, ExitStack() as held:
        with suppress(OSError):  # where nothing can be locked, nothing is removed either
            held.enter_context(locked_folder(Path(folder)))
        yield Path(folder)


@contextmanager
def locked_folder(folder: Path, *, shared: bool = False) -> Iterator[None]:
    """A shared lock is waited for. Any other raises OSError if the folder is in use."""
    if sys.platform == "win32":
        raise OSError("Windows cannot lock a folder.")
    import fcntl

    handle = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(handle, fcntl.LOCK_SH if shared else fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(handle)
