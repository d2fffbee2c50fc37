"""PostgreSQL for tests and benchmarks: throwaway databases, and a server that can be crashed."""

import os
import shutil
import subprocess
import tempfile
import uuid
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

from sqlalchemy import NullPool, create_engine, text

from annotate.store import Database
from annotate.store.engines import database_url
from tests.browser.harness import free_port

TEST_SERVER = os.environ.get("ANNOTATE_TEST_POSTGRES")
"""The URL of any database on a server where the role may create databases."""


class Databases(ExitStack):
    """Makes databases on one server, and connects only when the first is wanted."""

    def __init__(self, server):
        super().__init__()
        self.server = server

    @contextmanager
    def temporary(self, with_tables=True, options=""):
        name = f"annotate_test_{uuid.uuid4().hex[:12]}"
        template = self._template if with_tables else "template0"
        self._execute(f"CREATE DATABASE {name} TEMPLATE {template} {options}")
        try:
            yield database_url(self.server).set(database=name).render_as_string(False)
        finally:
            self._execute(f"DROP DATABASE {name} WITH (FORCE)")

    @cached_property
    def _template(self):
        url = self.enter_context(self.temporary(with_tables=False))
        Database(url).close()
        return database_url(url).database

    @cached_property
    def _engine(self):
        url = database_url(self.server)
        return create_engine(url, isolation_level="AUTOCOMMIT", poolclass=NullPool)

    def _execute(self, statement):
        with self._engine.connect() as connection:
            connection.exec_driver_sql(statement)


class Cluster:
    """A server of its own on loopback, with PostgreSQL's default settings."""

    def __init__(self, parent=None):
        self.folder = Path(tempfile.mkdtemp(prefix="annotate-postgres-", dir=parent))
        self.port = free_port()
        self.url = f"postgresql://postgres@127.0.0.1:{self.port}/postgres"
        # PostgreSQL refuses to run as root.
        self._user = {"user": "postgres"} if os.geteuid() == 0 else {}
        if self._user:
            shutil.chown(self.folder, **self._user)
        self._run("initdb", "-A", "trust", "-U", "postgres", "-E", "UTF8", "--no-locale", "-N")
        self.start()

    def start(self):
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=''"
        self._run("pg_ctl", "start", "--log", os.devnull, "-o", options)

    def crash(self):
        """With no checkpoint, so that the next start has to replay the log."""
        self._run("pg_ctl", "stop", "--mode", "immediate")

    def is_running(self):
        return self._run("pg_ctl", "status", check=False).returncode == 0

    def _run(self, program, *arguments, check=True):
        installed = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{program}"))
        return subprocess.run(
            [installed[-1] if installed else program, "-D", self.folder, *arguments],
            check=check,
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            **self._user,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.is_running():
            self.crash()
        shutil.rmtree(self.folder)


def end_connections(db):
    """What a restart of PostgreSQL does to the app, on a server that other tests share."""
    with db.read() as session:
        others = (
            "FROM pg_stat_activity WHERE datname = current_database() AND pid != pg_backend_pid()"
        )
        session.exec(text(f"SELECT pg_terminate_backend(pid) {others}"))
