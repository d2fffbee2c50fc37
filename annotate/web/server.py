"""Run the pages and the routes in one uvicorn process."""

import logging
import os
import socket
import sys
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pkgutil import resolve_name
from typing import Any

import streamlit as st
import uvicorn
from starlette.middleware import Middleware

from annotate.api import Workspace
from annotate.api.access import Database
from annotate.errors import UserError
from annotate.registry import benchmarks
from annotate.web import navigation, oidc
from annotate.web.routes import card, crowd, sign_in
from annotate.web.routes.same_origin import SameOrigin
from annotate.web.routes.sign_in import OpenOnWork
from annotate.web.site import Site, set_site
from annotate.web.streamlit_internals import set_options
from annotate.web.theme import THEME

FIRST_PORT = 8501
FIRST_PAGE_SECONDS = 3
"""How long to wait before importing the other pages, so that the first one loads quickly."""
STEP_SECONDS = 2
"""How often to look for a certification whose batch is finished."""
ROUTES = [
    *sign_in.ROUTES,
    *crowd.ROUTES,
    *card.ROUTES,
    *(route for each in benchmarks() if each.routes for route in resolve_name(each.routes)),
]
STREAMLIT_OPTIONS = {
    "browser.gatherUsageStats": False,
    "client.showErrorDetails": "type",
    "client.showErrorLinks": False,
    "client.toolbarMode": "viewer",
    "runner.magicEnabled": False,
    # A full collection after every rerun would stall the saves that share this process.
    "runner.postScriptGC": False,
    "server.fileWatcherType": "none",
    "server.headless": True,
    "server.maxUploadSize": 1024,
}


def listen(host: str, port: int | None) -> socket.socket:
    """Bind the port. Call it first, so that a port in use is reported before anything starts."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for candidate in range(FIRST_PORT, FIRST_PORT + 20) if port is None else [port]:
        try:
            listener = socket.create_server((host, candidate), family=family, backlog=1024)
        except (OSError, OverflowError) as error:
            number = getattr(error, "errno", None) or 0
            cause = os.strerror(number) if number > 0 else str(error)
        else:
            # Accepted connections inherit this; without it each reply waits 40 ms for an ACK.
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return listener
    raise UserError(f"Cannot listen on {host}, port {candidate}: {cause}. Try another --port.")


def local_url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = "127.0.0.1" if host in ("0.0.0.0", "::") else host
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def keep_certifying(db: Database, stopping: threading.Event) -> None:
    """Queue each certification's next batch as soon as people have finished the last."""
    stopping.wait(FIRST_PAGE_SECONDS)
    advance_waiting = resolve_name("annotate.api.certifying:advance_waiting")  # slow to import
    context, last_fault = Workspace(db).context, ""
    while not stopping.wait(STEP_SECONDS):
        try:
            advance_waiting(context)
            last_fault = ""
        except Exception as error:  # Such as a database that is away: the next look tries again.
            if repr(error) != last_fault:
                logging.getLogger(__name__).exception("A certification could not go on.")
            last_fault = repr(error)


def run(
    db: Database, listener: socket.socket, base_url: str | None, on_ready: Callable[[], None]
) -> None:
    """Serve until Ctrl-C. `on_ready` is called in a thread once the app has started."""
    set_site(Site(db, base_url))
    host, port = listener.getsockname()[:2]
    set_options(STREAMLIT_OPTIONS | THEME | {"server.address": host, "server.port": port})
    # Switch threads often, so that a page that is computing does not hold the GIL against saves.
    sys.setswitchinterval(0.0005)

    @asynccontextmanager
    async def lifespan(_: Any) -> AsyncIterator[None]:
        threading.Thread(target=on_ready, daemon=True).start()
        loader = threading.Timer(FIRST_PAGE_SECONDS, navigation.load_pages)
        loader.daemon = True
        loader.start()
        stopping = threading.Event()
        threading.Thread(target=keep_certifying, args=(db, stopping), daemon=True).start()
        yield
        stopping.set()

    app = st.App(
        navigation.main,
        routes=ROUTES,
        middleware=[Middleware(SameOrigin), Middleware(OpenOnWork)],
        lifespan=lifespan,
        secrets=oidc.streamlit_secrets(base_url or local_url(listener)),
    )
    # No access log: sign-in links are in the addresses.
    config = uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,
        timeout_graceful_shutdown=3,
        timeout_keep_alive=65,
    )
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
