import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from sqlalchemy import NullPool, create_engine, inspect

from annotate.errors import UserError
from annotate.store import Database, schema
from annotate.store.engines import database_url
from annotate.store.migrations.upgrading import migrate
from annotate.store.upkeep.backups import back_up, restore
from tests.studies.making import Labeller, make_study

LATEST = schema.known_versions()[-1]
NEXT = f"{int(LATEST) + 1:04}"
# On SQLite this rebuilds `item`, which most other tables refer to.
ADD_A_COLUMN = f"""
import time
import sqlalchemy as sa
from alembic import op

revision, down_revision = "{NEXT}", "{LATEST}"

def upgrade():
    rebuild = "always" if op.get_bind().dialect.name == "sqlite" else "never"
    with op.batch_alter_table("item", recreate=rebuild) as item:
        item.add_column(sa.Column("added", sa.Integer()))
"""
OPEN_ON_CUE = """
import pathlib, sys
from annotate.store import Database, schema
from annotate.store.migrations import upgrading
schema.MIGRATIONS = pathlib.Path(sys.argv[2])
print(flush=True)
input()
Database(sys.argv[1])
"""


def sql(location, *statements):
    with create_engine(database_url(location), poolclass=NullPool).begin() as connection:
        *_, last = [connection.exec_driver_sql(statement) for statement in statements]
        return last.all() if last.returns_rows else None


def layout(location):
    with create_engine(database_url(location), poolclass=NullPool).connect() as connection:
        found = inspect(connection)
        parts = ("columns", "pk_constraint", "foreign_keys", "indexes", "unique_constraints")
        return {
            (table, part): _comparable(getattr(found, f"get_{part}")(table))
            for table in set(found.get_table_names()) - {schema.VERSION.name}
            for part in parts
        }


def _comparable(value):
    if isinstance(value, dict):
        return str({key: _comparable(inner) for key, inner in sorted(value.items())})
    # A later migration adds a column at the end, wherever the model has it.
    is_unordered = isinstance(value, list) and all(isinstance(each, dict) for each in value)
    return sorted(map(_comparable, value)) if is_unordered else str(value)


@pytest.fixture
def labelled(db):
    Labeller(make_study(db, 2), "rater-1").label_all()
    db.close()
    return db.location


@pytest.fixture
def next_release(tmp_path, monkeypatch):
    """Adds a migration, with `more` as its last line."""

    def add(more=""):
        folder = shutil.copytree(schema.MIGRATIONS, tmp_path / "migrations")
        (folder / "versions" / f"{NEXT}_add.py").write_text(f"{ADD_A_COLUMN}    {more}\n")
        monkeypatch.setattr(schema, "MIGRATIONS", folder)
        monkeypatch.chdir(tmp_path)  # PostgreSQL is backed up into the working folder.

    return add


def open_in_two_processes(location):
    command = [sys.executable, "-c", OPEN_ON_CUE, location, schema.MIGRATIONS]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    both = [subprocess.Popen(command, text=True, **pipes) for _ in range(2)]
    for process in both:
        process.stdout.readline()
    for process in both:
        print(file=process.stdin, flush=True)
    said = "".join(process.communicate(timeout=120)[1] for process in both)
    assert [process.returncode for process in both] == [0, 0], said
    return said


def test_the_migrations_make_the_tables_of_the_models(db, empty_location):
    with create_engine(database_url(empty_location), poolclass=NullPool).begin() as connection:
        migrate(connection)
    remedy = 'A table changed: python -m annotate.store.migrations "What it changes"'
    assert layout(empty_location) == layout(db.location), remedy


@pytest.mark.sqlite_only
def test_opening_a_new_or_current_database_does_not_import_alembic(tmp_path):
    script = (
        "import sys; from annotate.store import Database; Database('a.db'); Database('a.db'); "
        "sys.exit('alembic' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_two_processes_that_start_together_make_the_tables_once(empty_location):
    open_in_two_processes(empty_location)
    assert sql(empty_location, "SELECT * FROM annotate_version") == [(LATEST,)]


@pytest.mark.slow
def test_two_processes_that_start_together_migrate_once(labelled, next_release, database_kind):
    before = sql(labelled, "SELECT * FROM rating")
    next_release("time.sleep(0.3)")

    assert open_in_two_processes(labelled).count("Upgrading") == 1

    assert sql(labelled, "SELECT * FROM annotate_version") == [(NEXT,)]
    assert sql(labelled, "SELECT count(*), count(added) FROM item") == [(2, 0)]
    assert sql(labelled, "SELECT * FROM rating") == before
    if database_kind == "sqlite":
        (backup,) = Path(labelled).parent.glob("annotate.db.version-*")
        assert sql(backup, "SELECT * FROM annotate_version") == [(LATEST,)]
        assert sql(backup, "SELECT * FROM rating") == before


def test_a_migration_that_fails_changes_nothing(labelled, next_release):
    before = layout(labelled)
    next_release("raise ValueError('halfway')")
    with pytest.raises(ValueError, match="halfway"):
        Database(labelled)
    assert layout(labelled) == before
    assert sql(labelled, "SELECT * FROM annotate_version") == [(LATEST,)]


@pytest.mark.sqlite_only
def test_a_migration_that_orphans_rows_is_undone(labelled, next_release):
    next_release("op.execute('DELETE FROM item')")
    with pytest.raises(UserError, match="refer to nothing"):
        Database(labelled)
    assert sql(labelled, "SELECT count(*) FROM item") == [(2,)]


def test_a_later_release_backs_up_without_migrating_and_restores_with(
    labelled, next_release, empty_location, tmp_path
):
    next_release()
    back_up(labelled, tmp_path / "old.db")
    assert restore(tmp_path / "old.db", empty_location)["rating"] == 6
    for location, version in (
        (labelled, LATEST),
        (tmp_path / "old.db", LATEST),
        (empty_location, NEXT),
    ):
        assert sql(location, "SELECT * FROM annotate_version") == [(version,)]


@pytest.mark.parametrize(
    ("statements", "words"),
    [
        (["CREATE TABLE item (sku text)"], "another program's tables"),
        (
            [
                "CREATE TABLE annotate_version (version_num text)",
                "INSERT INTO annotate_version VALUES ('9999')",
            ],
            "newer release",
        ),
    ],
)
def test_a_newer_or_foreign_database_is_refused_untouched(
    empty_location, database_kind, cli, statements, words
):
    def state():
        is_file = database_kind == "sqlite"
        return Path(empty_location).read_bytes() if is_file else layout(empty_location)

    sql(empty_location, *statements)
    before = state()
    with pytest.raises(UserError, match=words):
        Database(empty_location)
    assert words in cli("backup", "--db", empty_location, ok=False).err
    assert words in cli("doctor", "--db", empty_location, ok=False).out
    assert state() == before


def test_what_cannot_hold_a_study_is_refused(database_kind, postgres, tmp_path):
    if database_kind == "sqlite":
        (tmp_path / "notes.txt").write_text("Not a database. " * 50)
        with pytest.raises(UserError, match="is no database"):
            Database(tmp_path / "notes.txt")
        assert (tmp_path / "notes.txt").read_text() == "Not a database. " * 50
        return
    latin = postgres.temporary(with_tables=False, options="ENCODING LATIN1 LOCALE 'C'")
    with latin as url, pytest.raises(UserError, match="encoding LATIN1"):
        Database(url)
