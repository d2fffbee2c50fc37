"""A model server on loopback that speaks OpenAI's chat protocol and does what a test tells it.

    with ScriptedServer(lambda request: Say("Hello")) as server:
        model = server.model()

The script gets a `Request` and returns text, a dict (sent as JSON), `Say`, `Fail` or `Broken`.
The default script fills in the request's JSON schema. Calls that go side by side arrive in any
order, so a script for them answers by a request's text, and never by its number.
"""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from annotate.llm.litellm_setup import own_this_process
from annotate.llm.models import Model


@dataclass
class Request:
    body: dict
    headers: dict
    number: int
    """1 for the server's first request."""

    @property
    def messages(self):
        return self.body["messages"]

    @property
    def text(self):
        return "\n".join(message["content"] for message in self.messages)

    @property
    def schema(self):
        return self.body.get("response_format", {}).get("json_schema", {}).get("schema")


@dataclass
class Say:
    text: str | None
    finish: str = "stop"
    seconds: float = 0.0
    """Before the reply, or between the words of a stream."""
    cut: bool = False
    """Hang up halfway."""
    extra: dict = field(default_factory=dict)
    """Further fields of the message, such as `reasoning_content`."""
    hurry: threading.Event | None = None
    """Once it is set, a stream no longer waits between its words."""


@dataclass
class Fail:
    status: int
    message: str = "scripted failure"
    code: str | None = None
    headers: dict = field(default_factory=dict)


@dataclass
class Broken:
    """Status 200, with a body that is not the protocol's."""

    body: bytes = b'{"choices": [{"mess'


def fill(schema, root=None):
    """The simplest value that a JSON schema allows."""
    root = root or schema
    if "$ref" in schema:
        return fill(root["$defs"][schema["$ref"].rpartition("/")[2]], root)
    if "enum" in schema:
        return schema["enum"][0]
    if "anyOf" in schema:
        return fill(schema["anyOf"][0], root)
    if schema["type"] == "object":
        return {name: fill(part, root) for name, part in schema["properties"].items()}
    if schema["type"] == "array":
        return [fill(schema["items"], root)] * max(1, schema.get("minItems", 1))
    plain = {"string": "Scripted text.", "boolean": True, "null": None}
    return plain.get(schema["type"], schema.get("minimum", 1))


def obey(request):
    return fill(request.schema) if request.schema else "Scripted text."


class ScriptedServer(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, reply=obey):
        super().__init__(("127.0.0.1", 0), _Handler)
        own_this_process()  # A test's process stands in for a worker.
        self.reply = reply
        self.requests = []
        self.in_flight = self.most_in_flight = 0
        self.lock = threading.Lock()
        self.closing = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}/v1"

    def model(self, name="scripted", **settings):
        return Model(name=name, api_base=self.url, **settings)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        try:
            super().handle()
        except (ConnectionError, json.JSONDecodeError):
            self.close_connection = True  # The client timed out, or was killed.

    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        with server.lock:
            request = Request(body, headers, len(server.requests) + 1)
            server.requests.append(request)
            server.in_flight += 1
            server.most_in_flight = max(server.most_in_flight, server.in_flight)
        try:
            action = server.reply(request)
            if isinstance(action, str | dict):
                action = Say(action if isinstance(action, str) else json.dumps(action))
            if isinstance(action, Say) and not body.get("stream"):
                server.closing.wait(action.seconds)
        finally:
            with server.lock:
                server.in_flight -= 1
        self._act(action, request)

    def _act(self, action, request):
        if isinstance(action, Fail):
            error = {"error": {"message": action.message, "type": "error", "code": action.code}}
            self._send(action.status, json.dumps(error).encode(), action.headers)
        elif isinstance(action, Broken):
            self._send(200, action.body)
        elif request.body.get("stream"):
            self._stream(action, request)
        else:
            message = {"role": "assistant", "content": action.text, **action.extra}
            usage = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}
            reply = _envelope(request, "chat.completion", action.finish, message=message)
            self._send(200, json.dumps({**reply, "usage": usage}).encode(), cut=action.cut)

    def _send(self, status, body, headers=None, cut=False):
        self.send_response(status)
        usual = {"Content-Type": "application/json", "Content-Length": len(body)}
        for name, value in {**usual, **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if cut else body)
        self.close_connection = cut

    def _stream(self, say, request):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Connection", "close")
        self.end_headers()

        def event(finish, delta):
            chunk = _envelope(request, "chat.completion.chunk", finish, delta=delta)
            self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())

        first, *rest = (say.text or "").split(" ")
        words = [first, *(f" {word}" for word in rest)]
        for word in words[: len(words) // 2] if say.cut else words:
            event(None, {"role": "assistant", "content": word})
            (say.hurry or self.server.closing).wait(say.seconds)
        if not say.cut:
            event(say.finish, {})
            self.wfile.write(b"data: [DONE]\n\n")


def _envelope(request, kind, finish, **choice):
    return {
        "id": f"scripted-{request.number}",
        "object": kind,
        "created": 0,
        "model": request.body["model"],
        "choices": [{"index": 0, "finish_reason": finish, **choice}],
    }
