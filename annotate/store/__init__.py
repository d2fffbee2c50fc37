"""Tables, the engine and migrations."""

from annotate.store.database import Database

__all__ = ["Database"]
