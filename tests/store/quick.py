"""Engines for the tests' own process, which opens thousands of databases.

A server, worker or command that a test starts gets the usual engines.
"""

from sqlalchemy import event
from sqlalchemy.util import LRUCache

from annotate.store.engines import make_engine


class _SharedStatements:
    """SQLAlchemy's cache of compiled statements, shared by every engine of one kind.

    Its keys start with the engine's own dialect, so each new engine would compile them all again.
    """

    def __init__(self):
        self._compiled = LRUCache(2000)

    def get(self, key):
        return self._compiled.get((key[0].name, *key[1:]))

    def __setitem__(self, key, statement):
        self._compiled[key[0].name, *key[1:]] = statement


_STATEMENTS = _SharedStatements()


def quick_engine(url, *, writing):
    engine = make_engine(url, writing=writing)
    engine.update_execution_options(compiled_cache=_STATEMENTS)
    if engine.name == "sqlite":
        # A commit then survives a killed process but not a power cut, which no test can cause.
        event.listen(engine, "connect", lambda opened, _: opened.execute("PRAGMA synchronous=OFF"))
    return engine
