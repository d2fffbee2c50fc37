"""Alembic's entry point. `store.upgrading` gives it a connection, inside a transaction."""

from alembic import context
from sqlmodel import SQLModel

from annotate.store.schema import VERSION

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=SQLModel.metadata,
    version_table=VERSION.name,
    transactional_ddl=True,
    # SQLite can alter a table only by rebuilding it.
    render_as_batch=True,
    # A migration names SQLAlchemy's types alone, so that it outlives the table models.
    render_item=lambda kind, item, _: (
        "sa.String()" if kind == "type" and type(item).__name__ == "AutoString" else False
    ),
)
context.run_migrations()
