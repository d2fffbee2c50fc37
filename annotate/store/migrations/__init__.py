"""Alembic migrations, in versions/. Each file is named for its four-digit version."""
