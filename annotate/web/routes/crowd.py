"""The crowd link: a start page, whose button takes a place and signs the participant in."""

import secrets
from html import escape
from urllib.parse import urlencode

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from annotate.errors import SignedOutError, UserError
from annotate.studies.crowds import joining
from annotate.studies.crowds.links import PARAMETERS
from annotate.studies.people.sign_in import actor_for
from annotate.web.routes.sign_in import notice, refusal, signed_in, token_of
from annotate.web.site import site

MAX_FIELD_BYTES = 1024
_FORM = """<form method="post"><input type="hidden" name="ticket" value="{ticket}">
<p><label for="id">Your participant id</label><br>
<input id="id" name="id" value="{id}" required maxlength="100" autocomplete="off" {state}
 style="font: inherit; padding: .4rem; width: 100%; box-sizing: border-box"></p>
<p>{remark}</p>
<button {focus} style="font: inherit; padding: .5rem 1.6rem; border: 0; border-radius: .4rem;
 background: #0b6a6f; color: white; cursor: pointer">Start</button></form>"""


def _sent(request: Request) -> dict[str, str]:
    query = {name.upper(): value.strip() for name, value in request.query_params.items()}
    return {ours: query.get(theirs, "") for ours, theirs in PARAMETERS.items()}


def _start_page(request: Request, mistake: str = "") -> Response:
    given = _sent(request)["id"]
    token = request.query_params.get("token", "")
    try:
        arrival = joining.arrive(site().db, token, given, token_of(request))
        if arrival.returning:
            return RedirectResponse(f"/?{urlencode({'study': arrival.study})}", 303)
        remark = mistake or _browser_remark(request)
    except UserError as error:
        return refusal(error)
    known = joining.is_id(given)
    form = _FORM.format(
        ticket=secrets.token_urlsafe(24),
        id=escape(given) if known else "",
        state="readonly" if known else "autofocus",
        focus="autofocus" if known else "",
        remark=escape(remark),
    )
    welcome = (
        f"You will label up to {arrival.items_each:,} items, and then get your completion code. "
        "The next page says what the study involves, and asks for your consent."
    )
    page = notice("Welcome", welcome, 400 if mistake else 200, form)
    page.headers["Cache-Control"] = "no-store"
    return page


def _browser_remark(request: Request) -> str:
    try:
        actor = actor_for(site().db, token_of(request))
    except SignedOutError:
        return "Use this browser until you finish: only it can open your work."
    return f"This browser is signed in as {actor.name}. Starting here ends that."


def _join(request: Request, typed_id: str, ticket: str) -> Response:
    sent = _sent(request)
    if not joining.is_id(sent["id"]):
        sent["id"] = typed_id.strip()
    token = request.query_params.get("token", "")
    try:
        sign_in, study = joining.join(site().db, token, sent, token_of(request), ticket)
    except joining.ParticipantIdError as error:
        return _start_page(request, str(error))
    except UserError as error:
        return refusal(error)
    return signed_in(request, sign_in, study)


async def _start(request: Request) -> Response:
    async with request.form(max_files=0, max_fields=2, max_part_size=MAX_FIELD_BYTES) as form:
        fields = str(form.get("id", "")), str(form.get("ticket", ""))
    return await run_in_threadpool(_join, request, *fields)


ROUTES = [Route("/join", _start_page), Route("/join", _start, methods=["POST"])]
