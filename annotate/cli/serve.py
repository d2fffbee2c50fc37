"""Commands that run the app. No other command imports `annotate.web`, or with it Streamlit."""

import os
import signal
import sys
import webbrowser
from contextlib import nullcontext
from typing import Annotated

import typer

from annotate.api import connect
from annotate.cli.common.options import DEFAULT_DB, Db, tell, workspace_at
from annotate.garbage import share_one_heap
from annotate.web.server import listen, local_url, run

Host = Annotated[str, typer.Option(help="The address to listen on.")]
Port = Annotated[int | None, typer.Option(help="The default is 8501, or the next free port.")]
NoBrowser = Annotated[bool, typer.Option("--no-browser", help="Do not open a browser.")]
PublicUrl = Annotated[
    str | None,
    typer.Option("--base-url", envvar="ANNOTATE_BASE_URL", help="The public address, if proxied."),
]
NoWorker = Annotated[
    bool, typer.Option("--no-worker", help="Leave model runs to `annotate worker`.")
]


def demo(
    host: Host = "127.0.0.1",
    port: Port = None,
    no_browser: NoBrowser = False,
    base_url: PublicUrl = None,
    no_worker: NoWorker = False,
    db: Db = DEFAULT_DB,
) -> None:
    """Add model-written studies with simulated ratings, and run the app."""
    with workspace_at(db) as workspace:
        if added := workspace.add_demo():
            tell(f"Added, with model-written items and simulated ratings: {', '.join(added)}.")
    serve(host, port, no_browser, base_url, no_worker, db)


def serve(
    host: Host = "127.0.0.1",
    port: Port = None,
    no_browser: NoBrowser = False,
    base_url: PublicUrl = None,
    no_worker: NoWorker = False,
    db: Db = DEFAULT_DB,
    child: Annotated[bool, typer.Option("--child", hidden=True)] = False,
) -> None:
    """Run the app, and print a researcher's sign-in link."""
    share_one_heap()
    listener = listen(host, port)
    workspace = connect(db)
    link = workspace.owner_link(base_url=base_url or local_url(listener))

    def announce() -> None:
        tell(f"Serving {workspace.db.name}. Ctrl-C stops it. Sign in as the researcher:")
        print(link, flush=True)
        if not no_browser:
            webbrowser.open(link)
        if child:
            _stop_with_parent()

    with nullcontext() if no_worker else workspace.worker():
        run(workspace.db, listener, base_url, announce)


def _stop_with_parent() -> None:
    """Stop once standard input closes, which it does however the parent process ends."""
    os.read(sys.stdin.fileno(), 1)
    signal.raise_signal(signal.SIGINT)
