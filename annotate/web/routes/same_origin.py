"""Refuse writes and websockets that another site started, and keep other sites from framing us."""

from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from annotate.web.site import site

_RESPONSE_HEADERS = {
    "X-Frame-Options": "SAMEORIGIN",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    # Should some text ever be drawn as an image, no other host hears of it.
    "Content-Security-Policy": "img-src 'self' data: blob:",
}


class SameOrigin:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_RESPONSE_HEADERS)
            await send(message)

        harmless = scope["type"] == "lifespan" or scope.get("method") in ("GET", "HEAD")
        if harmless or _is_ours(Headers(scope=scope)):
            await self.app(scope, receive, send_with_headers)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            refusal = JSONResponse({"error": "Requests from another site are refused."}, 403)
            await refusal(scope, receive, send)


def _is_ours(headers: Headers) -> bool:
    if headers.get("sec-fetch-site", "same-origin") not in ("same-origin", "none"):
        return False
    origin = headers.get("origin")
    # Browsers always name the origin of a write; a script has no cookies but its own.
    ours = {headers.get("host"), urlsplit(site().base_url or "").netloc} - {"", None}
    return origin is None or origin.partition("://")[2] in ours
