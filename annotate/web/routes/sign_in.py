"""Sign in by a personal link, send people on to their work, and sign out."""

from html import escape
from urllib.parse import urlencode

from anyio import to_thread
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from annotate.api.access import Actor, Database, is_researcher
from annotate.errors import StorageError, UserError
from annotate.studies.labelling.claiming import WorkLeft, next_work
from annotate.studies.people import sign_in
from annotate.web.site import card_address, cookie_name, site
from annotate.web.streamlit_internals import OIDC_COOKIE_PREFIX

_NOTICE = """<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark">
<title>intent-annotate</title>
<main style="font: 1.1rem/1.5 system-ui; max-width: 34rem; margin: 18vh auto; padding: 0 1rem">
<h1 style="font-size: 1.5rem">{title}</h1><p>{message}</p>{more}</main></html>"""


def notice(title: str, message: str, status: int = 200, more_html: str = "") -> Response:
    page = _NOTICE.format(title=escape(title), message=escape(message), more=more_html)
    return HTMLResponse(page, status)


def refusal(error: UserError) -> Response:
    if isinstance(error, StorageError):
        return notice("The server cannot save just now", "Try your link again in a minute.", 503)
    return notice("This link does not open", str(error), 403)


def token_of(request: Request) -> str | None:
    return request.cookies.get(cookie_name(request.headers))


def signed_in(request: Request, token: str, study: str | None) -> Response:
    response = RedirectResponse(f"/?{urlencode({'study': study})}" if study else "/", 303)
    response.headers["Cache-Control"] = "no-store"
    # Streamlit's own record of an OIDC sign-in would undo signing out.
    for name in request.cookies:
        if name.startswith(OIDC_COOKIE_PREFIX):
            response.delete_cookie(name)
    response.set_cookie(
        cookie_name(request.headers),
        token,
        max_age=sign_in.SIGN_IN_DAYS * sign_in.DAY,
        httponly=True,
        samesite="lax",
        secure=request.url.scheme == "https" or (site().base_url or "").startswith("https:"),
    )
    return response


def _sign_in(request: Request) -> Response:
    try:
        token, study = sign_in.redeem(site().db, request.query_params.get("token", ""))
        work = _opening_work(site().db, sign_in.actor_for(site().db, token), study)
    except UserError as error:
        return refusal(error)
    response = signed_in(request, token, study)
    if work:
        response.headers["Location"] = card_address(work.study, work.mode)
    return response


def _sign_out(request: Request) -> Response:
    try:
        sign_in.sign_out(site().db, token_of(request) or "")
    except UserError as error:
        return refusal(error)
    response = RedirectResponse("/", 303)
    response.delete_cookie(cookie_name(request.headers))
    return response


class OpenOnWork:
    """Redirect the bare address to someone's work, and their first page's address to the root.

    It is middleware because a route for `/` could not pass everyone else on to Streamlit.
    """

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self.app
        may_move = scope["type"] == "http" and scope["path"] in ("/", "/home", "/studies", "/label")
        if may_move and (address := await to_thread.run_sync(_better_address, Request(scope))):
            app = RedirectResponse(address, 303, {"Cache-Control": "no-store"})
        await app(scope, receive, send)


def _better_address(request: Request) -> str | None:
    path, query, db = request.scope["path"], urlencode(request.query_params), site().db
    if path == "/" and query:
        return None
    try:
        actor = sign_in.actor_for(db, token_of(request))
        if path == "/":
            work = _opening_work(db, actor)
            return card_address(work.study, work.mode) if work else None
        if path == "/label" and is_researcher(db, actor):
            return None
    except UserError:  # The page says what is wrong.
        return None
    # Streamlit serves a first page only at the root: Studies, or for an annotator Label.
    return f"/?{query}" if query else "/"


def _opening_work(db: Database, actor: Actor, study: str | None = None) -> WorkLeft | None:
    """Choose the work that the app opens on. None for a researcher, or if none is ready."""
    return None if is_researcher(db, actor) else next_work(db, actor, study)


ROUTES = [Route("/signin", _sign_in), Route("/signout", _sign_out, methods=["POST"])]
