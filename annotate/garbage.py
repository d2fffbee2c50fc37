"""Spend less on freeing memory, and keep less of what was freed."""

import ctypes
import gc
import platform
from collections.abc import Iterator
from contextlib import contextmanager

_M_ARENA_MAX = -8


@contextmanager
def collection_paused() -> Iterator[None]:
    """For work that makes millions of objects and no cycles, whose time collecting can double."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


def share_one_heap() -> None:
    """Call it before threads start. glibc would give each its own heap, which keeps what it frees.

    Every view of a page has a new thread, so a large study's arrays would fill one heap after
    another.
    """
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
