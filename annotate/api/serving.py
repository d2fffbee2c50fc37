"""Run the app and its worker as child processes, so that a notebook stays free meanwhile."""

import os
import subprocess
import sys
import tempfile
from contextlib import AbstractContextManager
from pkgutil import resolve_name
from typing import Self

from annotate.api.parts import WorkspacePart
from annotate.errors import UserError
from annotate.options import option
from annotate.registry import benchmarks
from annotate.runs.process import child_worker
from annotate.studies.people.sign_in import link_url, owner_link

EXIT_SECONDS = 20


class App:
    """The running app, from `Workspace.serve`.

    It runs until `stop()`, the end of its `with` block, or the end of this process.

    Attributes:
        url: The address at which it is served.
        link: A link that signs in as the owner.
    """

    def __init__(
        self, location: str, host: str, port: int | None, base_url: str | None, worker: bool
    ) -> None:
        words = [sys.executable, "-P", "-m", "annotate", "serve", "--child", "--no-browser"]
        words += [f"--host={host}", *([] if worker else ["--no-worker"])]
        words += [] if port is None else [f"--port={port}"]
        words += [f"--base-url={base_url}"] if base_url else []
        with tempfile.TemporaryFile("w+") as log:
            self._process = subprocess.Popen(
                words,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                env={**os.environ, "ANNOTATE_DB": location},  # `ps` would show a password.
                start_new_session=True,  # Interrupting a cell must not stop the app.
            )
            _RUNNING.add(self)
            assert self._process.stdout
            try:
                self.link = self._process.stdout.readline().strip()
            except KeyboardInterrupt:
                self.stop()
                raise
            if not self.link:
                self.stop()
                log.seek(0)
                cause = log.read().strip().rpartition("\n")[2].removeprefix("Error: ")
                raise UserError(f"The app did not start. {cause}".replace("--port", option("port")))
        self.url = self.link.rpartition("/")[0]

    def stop(self) -> None:
        """Stop the app, and wait until it has ended."""
        _RUNNING.discard(self)
        if self._process.returncode is None:
            try:  # This closes the child's standard input, which is its signal to stop.
                self._process.communicate(timeout=EXIT_SECONDS)
            except subprocess.TimeoutExpired:
                self._process.kill()
                self._process.communicate()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def __repr__(self) -> str:
        if self._process.poll() is None:
            return f"Serving at {self.url}. Its `link` signs in as the owner."
        return "The app has stopped."


_RUNNING: set[App] = set()
"""Keeps running apps from being garbage-collected, which would close their pipe and stop them."""


class Serving(WorkspacePart):
    """Run the app and its worker, and sign in as the owner."""

    def serve(
        self,
        *,
        host: str = "127.0.0.1",
        port: int | None = None,
        base_url: str | None = None,
        worker: bool = True,
    ) -> App:
        """Start the app in a process of its own. Links made afterwards use its address.

        Args:
            host: The address to listen on. The default admits only this computer.
            port: The port. The default is 8501, or the next free one.
            base_url: The public address, if the app is behind a proxy.
            worker: Also start a worker for model runs.

        Returns:
            The running app, whose `link` signs in as the owner. End it with `stop()`, or use it
            in a `with` block.
        """
        self.context.require_owner()
        app = App(self.context.open(create=True).location, host, port, base_url, worker)
        self.context.served_at = app.url
        return app

    def worker(self) -> AbstractContextManager[object]:
        """Run a worker during a `with` block, for runs that were started with `wait=False`."""
        self.context.require_owner()
        return child_worker(self.db.location)

    def add_demo(self) -> list[str]:
        """Add the demo studies, which have model-written items and simulated ratings.

        Returns:
            The names of those that were added. One that is there already is left as it is.
        """
        self.context.require_owner()
        db = self.context.open(create=True)
        return [name for each in benchmarks() if each.demo for name in resolve_name(each.demo)(db)]

    def owner_link(self, *, revoke_others: bool = False, base_url: str | None = None) -> str:
        """Make a link that signs in as the owner, who is a researcher in every study.

        Args:
            revoke_others: End the owner's other links and sign-ins.
            base_url: The address at which people reach the app. The default is
                `ANNOTATE_BASE_URL`, then the app that `serve` started, then this computer.

        Example:
            >>> "/signin?token=" in workspace.owner_link()
            True
        """
        self.context.require_owner()
        return link_url(
            self.context.address(base_url), owner_link(self.db, revoke_others=revoke_others)
        )
