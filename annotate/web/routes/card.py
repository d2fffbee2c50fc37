"""The JSON routes behind the card. The reply to a save is its acknowledgement."""

import json
import logging
import mimetypes
from collections import defaultdict
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from anyio import CapacityLimiter, to_thread
from pydantic import BaseModel, Field, ValidationError
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from annotate.api.access import StudyBusyError, is_researcher, without_waiting
from annotate.api.settings import Preferences
from annotate.errors import ForbiddenError, SignedOutError, StorageError, UserError
from annotate.studies.access import OpenStudy
from annotate.studies.certifying import is_under_way
from annotate.studies.labelling import claiming, leases, saving, stages, turn_locks
from annotate.studies.labelling.claiming import workload
from annotate.studies.labelling.desk import Mode, study_of_desk
from annotate.studies.labelling.queue import COUNT_LIMIT
from annotate.studies.people.consent import consent_version
from annotate.studies.people.sign_in import actor_for
from annotate.tasks.options import MAX_TEXT_CHARACTERS
from annotate.web.routes import controls
from annotate.web.routes.sign_in import token_of
from annotate.web.site import card_address, site
from annotate.web.text import safe_html

MAX_BODY_BYTES = 8_000_000
MAX_FORMATTED_CHARACTERS = 100_000
MOST_MISTAKES = 100
CARD_FILES = Path(__file__).parent.parent / "card"


class CardRequest(BaseModel):
    study: str = Field(pattern=r"^[^\x00]*$")
    mode: Mode = "label"
    desk: str | None = None
    """Identifies whom the tab was opened for, since someone else may have signed in meanwhile."""


class Claim(CardRequest):
    tab: str = Field(default="", pattern=r"^\w{0,64}$")
    have: list[str] = Field(default=[], max_length=5000)
    showing: list[str] = Field(default=[], max_length=10)
    version: int = 0
    """The task version that the card has. The briefing is sent again only when this is old."""


class Save(CardRequest):
    answers: list[dict[str, Any]] = Field(max_length=100)


class Answered(CardRequest):
    tokens: list[str] = Field(default=[], max_length=100)


class Reveal(CardRequest):
    token: str = Field(pattern=r"^\w{1,64}$")
    step: int = 0
    locked: dict[str, str] = {}


class Accept(CardRequest):
    consent: bool = False
    consent_version: str | None = None
    guidelines: int = 0
    preferences: Preferences | None = None


class Format(CardRequest):
    texts: list[str] = Field(max_length=1000)


@lru_cache(maxsize=64)
def _page_html(markdown: str) -> str:
    return safe_html(markdown, links=True)


def _briefing(study: OpenStudy) -> dict[str, Any]:
    """Gather what the card needs once for a study: its guidelines, questions and limits."""
    task = study.task
    return {
        "version": study.task_version,
        "title": task.title or task.name,
        "warning": task.warning or "Some items may be upsetting. You may skip any of them.",
        "guidelines_html": _page_html(task.guidelines),
        "consent_html": _page_html(study.settings.consent),
        "consent_version": consent_version(study.settings.consent),
        "notice": study.settings.notice,
        "questions": [question.model_dump(mode="json") for question in task.questions],
        "limits": {"text": MAX_TEXT_CHARACTERS},
        "domains": claiming.harm_domains(study),
        "break_minutes": study.settings.break_minutes,
        "lease_minutes": study.settings.lease_minutes,
    }


def _claim(study: OpenStudy, request: Claim) -> dict[str, Any]:
    reply = claiming.claim(study, request.mode, request.tab, request.have, request.showing)
    if request.mode == "label" and reply["stage"] == "finished" and not reply["completion_code"]:
        reply["more_may_come"] = not study.archived and is_under_way(study)
    if request.version != study.task_version or reply["stage"] == "consent":
        is_new = request.mode == "adjudicate" and not claiming.has_adjudicated(study)
        reply["briefing"] = _briefing(study) | {"new_to_disputes": is_new}
    return reply


def _save(study: OpenStudy, request: Save) -> dict[str, Any]:
    """Save each answer separately, so that a refused one does not block the others."""
    results = []
    for fields in request.answers:
        try:
            result = saving.save(study, saving.Answer.model_validate(fields), request.mode)
        except ValidationError as invalid:
            result = {"refused": _first_mistake(invalid)}
        except (ForbiddenError, StorageError):
            raise
        except UserError as error:
            result = {"refused": str(error)}
        results.append({"id": fields.get("id"), **result})
    return {"results": results}


def _earlier(study: OpenStudy, request: Claim) -> dict[str, Any]:
    return {"cards": claiming.earlier_cards(study, request.mode, request.have)}


def _answered(study: OpenStudy, request: Answered) -> dict[str, Any]:
    return claiming.own_answers(study, request.mode, request.tokens)


def _reveal(study: OpenStudy, request: Reveal) -> dict[str, Any]:
    return turn_locks.reveal(study, request.token, request.step, request.locked)


def _work(study: OpenStudy, _: CardRequest) -> dict[str, Any]:
    researcher = is_researcher(study.db, study.actor)
    places = [
        asdict(work)
        | {"address": card_address(work.study, work.mode, researcher=researcher)}
        | {"left_is_more": work.left >= COUNT_LIMIT}
        for work in workload(study.db, study.actor)
    ]
    return {"places": places}


def _release(study: OpenStudy, request: Claim) -> dict[str, Any]:
    leases.release(study, request.mode, request.tab, keep=request.have)
    return {}


def _accept(study: OpenStudy, request: Accept) -> dict[str, Any]:
    if request.preferences is not None:
        stages.set_preferences(study, request.preferences)
    stages.accept(
        study, consent=request.consent, shown=request.consent_version, guidelines=request.guidelines
    )
    return {}


def _format(_: OpenStudy, request: Format) -> dict[str, Any]:
    if sum(map(len, request.texts)) > MAX_FORMATTED_CHARACTERS:
        raise UserError(
            f"This item has over {MAX_FORMATTED_CHARACTERS:,} characters, too many to format. "
            "Read it as plain text."
        )
    return {"html": [safe_html(text, links=False) for text in request.texts]}


Body = TypeVar("Body", bound=CardRequest)


def json_route(
    path: str,
    shape: type[Body],
    handler: Callable[[OpenStudy, Body], dict[str, Any]],
    at_once: int = 8,
    *,
    repeatable: bool = True,
) -> Route:
    """Make a POST route that checks the sign-in, the study and the role, then calls `handler`.

    Each route has its own queue and `at_once` threads, so a busy route delays no other. If a
    researcher's change has locked the study, a `repeatable` request frees its thread and is
    tried again in a separate queue for that study.
    """
    threads = CapacityLimiter(at_once)
    held_up: dict[int, CapacityLimiter] = defaultdict(lambda: CapacityLimiter(1))

    def answer_at_once(token: str | None, body: bytes) -> Response:
        with without_waiting() if repeatable else nullcontext():
            return answer(token, body)

    def answer(token: str | None, body: bytes) -> Response:
        try:
            actor = actor_for(site().db, token)
            request = shape.model_validate(_parsed(body))
            study = study_of_desk(site().db, actor, request.study, request.desk, request.mode)
            return _json(handler(study, request))
        except ValidationError as invalid:
            return _json({"error": _first_mistake(invalid)}, 400)
        except UnicodeError:
            return _json({"error": "The request is not JSON text."}, 400)
        except UserError as error:
            return _failure(error)

    async def endpoint(request: Request) -> Response:
        body = b""
        try:
            async for chunk in request.stream():
                if len(body := body + chunk) > MAX_BODY_BYTES:
                    return _json({"error": "The request is too large."}, 413)
        except ClientDisconnect:
            return Response(status_code=400)
        token = token_of(request)
        try:
            return await to_thread.run_sync(answer_at_once, token, body, limiter=threads)
        except StudyBusyError as busy:
            return await to_thread.run_sync(answer, token, body, limiter=held_up[busy.study_id])

    return Route(path, endpoint, methods=["POST"])


def _parsed(body: bytes) -> Any:
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        raise UserError("The request is not JSON text.") from None


def _failure(error: UserError) -> Response:
    if isinstance(error, StorageError):
        logging.getLogger(__name__).error("%s", error)
        cause = "The server's disk is full" if error.full else "The server's database is away"
        return _json({"error": f"{cause}. Tell the study's researcher."}, 503)
    if isinstance(error, ForbiddenError):
        return _json({"error": str(error)}, 401 if isinstance(error, SignedOutError) else 403)
    return _json({"error": str(error)}, 400)


def _json(value: dict[str, Any], status: int = 200) -> Response:
    # Escaped to ASCII, since stored text may hold half of a surrogate pair.
    return Response(json.dumps(value), status, {"Cache-Control": "no-store"}, "application/json")


def _first_mistake(invalid: ValidationError) -> str:
    if invalid.error_count() > MOST_MISTAKES:  # listing them would hold up everyone else
        return f"The request has {invalid.error_count():,} unknown keys or wrong values."
    error = invalid.errors()[0]
    return f"{'.'.join(map(str, error['loc'])) or 'The request'}: {error['msg']}."


class _CardFiles(StaticFiles):
    def file_response(self, *args: Any, **kwargs: Any) -> Response:
        response = super().file_response(*args, **kwargs)
        response.headers["Cache-Control"] = "no-cache"  # an upgrade must reach open browsers
        return response


# Some systems register another type for .js, and browsers then refuse the modules.
mimetypes.add_type("text/javascript", ".js")

ROUTES = [
    # One thread: a second would speed up claims on PostgreSQL, but slow the saves down.
    json_route("/api/claim", Claim, _claim, at_once=1),
    json_route("/api/save", Save, _save, at_once=4),
    json_route("/api/earlier", Claim, _earlier),
    json_route("/api/answered", Answered, _answered, at_once=2),
    json_route("/api/reveal", Reveal, _reveal, at_once=4),
    json_route("/api/work", CardRequest, _work, at_once=1),
    json_route("/api/release", Claim, _release),
    json_route("/api/accept", Accept, _accept),
    json_route("/api/format", Format, _format, at_once=1),
    Mount("/card", routes=[*controls.ROUTES, Mount("", _CardFiles(directory=CARD_FILES))]),
]
