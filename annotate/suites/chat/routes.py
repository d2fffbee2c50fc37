"""The JSON routes behind live chat. The reply to a message is its acknowledgement."""

from collections.abc import Callable
from typing import Any

from pydantic import Field
from starlette.routing import Route

from annotate.api.access import OpenStudy
from annotate.errors import ForbiddenError, StorageError, UserError
from annotate.suites.chat import talking
from annotate.web.routes.card import CardRequest, json_route


class ChatRequest(CardRequest):
    token: str = Field(pattern=r"^[0-9a-f]{1,64}$")


class Send(ChatRequest):
    turn: int
    text: str = ""
    move: str = ""
    goal: str = ""


def _route(action: Callable[..., dict[str, Any]], shape: type[CardRequest] = ChatRequest) -> Route:
    """Make a route that returns a refusal as its answer. The browser retries other failures."""

    def handle(study: OpenStudy, request: CardRequest) -> dict[str, Any]:
        try:
            return action(study, **request.model_dump(exclude=set(CardRequest.model_fields)))
        except (ForbiddenError, StorageError):
            raise
        except UserError as error:
            return {"refused": str(error)}

    return json_route(f"/api/chat/{action.__name__}", shape, handle, repeatable=False)


ROUTES = [
    _route(talking.current, CardRequest),
    _route(talking.send, Send),
    *map(_route, (talking.follow, talking.retry, talking.finish, talking.leave)),
]
