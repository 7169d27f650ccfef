"""A scriptable HTTP/1.1 server on loopback, which stands in for vendors' APIs.

An answer is a Reply, Raw, Drop or Stall; a dict or list, which is sent as JSON; or a function
from the Request to any of these. Each connection has a thread, and is kept alive.
"""

import itertools
import ssl
import sys
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from support import exact_json
from support.certificates import Certificate


@dataclass(frozen=True)
class Request:
    method: str
    target: str  # the path and query, as sent
    headers: Message
    body: bytes
    connection: int  # the same for requests that shared a connection
    received_at: float  # by time.monotonic()

    @property
    def path(self) -> str:
        return urlsplit(self.target).path

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(urlsplit(self.target).query, keep_blank_values=True))

    @property
    def form(self) -> dict[str, str]:
        return dict(parse_qsl(self.body.decode(), keep_blank_values=True))

    @property
    def json(self) -> Any:
        return exact_json.loads(self.body)


@dataclass(frozen=True)
class Reply:
    """Bytes and text are sent as they are, and any other body as JSON."""

    body: Any = b""
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Raw:
    """Sends these bytes in place of a reply, and closes the connection."""

    data: bytes


class Drop:
    """Closes the connection after reading the request."""


@dataclass(frozen=True)
class Stall:
    """Keeps silent for `seconds`, or until the server closes, and `then` answers."""

    seconds: float | None = None
    then: Any = field(default_factory=Drop)


class HttpServer(ThreadingHTTPServer):
    """A context manager, which on leaving raises the first exception that an answer raised."""

    request_queue_size = 128

    def __init__(self, tls: Certificate | None = None, client: Certificate | None = None) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(tls.path, tls.key)
            if client:
                context.load_verify_locations(client.path)
                context.verify_mode = ssl.CERT_REQUIRED
            self.socket = context.wrap_socket(self.socket, True, do_handshake_on_connect=False)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.requests: list[Request] = []
        self.connection_numbers = itertools.count(1)
        self._scripts: dict[str, list[Any]] = {}
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._failures: list[BaseException] = []

    def route(self, path: str, *answers: Any) -> str:
        """Gives `answers` in turn, and the last one from then on. Returns the path's URL."""
        self._scripts[path] = list(answers)
        return self.url + path

    def received(self, path: str) -> list[Request]:
        return [request for request in self.requests if request.path == path]

    def answer(self, request: Request) -> Any:
        with self._lock:
            self.requests.append(request)
            script = self._scripts.get(request.path, [Reply("no such route", 404)])
            answer = script.pop(0) if len(script) > 1 else script[0]
        while callable(answer) or isinstance(answer, Stall):
            if isinstance(answer, Stall):
                answer = Drop() if self._closing.wait(answer.seconds) else answer.then
            else:
                answer = answer(request)
        return answer

    def handle_error(self, request: Any, client_address: Any) -> None:
        error = sys.exc_info()[1]
        if error and not isinstance(error, ConnectionError | ssl.SSLError):
            self._failures.append(error)

    def __enter__(self) -> "HttpServer":
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self.shutdown()
        self.server_close()
        if self._failures:
            raise self._failures[0]


class _Handler(BaseHTTPRequestHandler):
    server: HttpServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def setup(self) -> None:
        super().setup()
        self.number = next(self.server.connection_numbers)

    def exchange(self) -> None:
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length)
        if len(body) < length:
            raise ConnectionAbortedError("the client left in the middle of its request")
        request = Request(
            self.command, self.path, self.headers, body, self.number, time.monotonic()
        )
        match self.server.answer(request):
            case Drop():
                self.close_connection = True
            case Raw(data):
                self.wfile.write(data)
                self.close_connection = True
            case Reply() as reply:
                self.send_reply(reply)
            case document:
                self.send_reply(Reply(document))

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = do_HEAD = exchange

    def send_reply(self, reply: Reply) -> None:
        body, headers = reply.body, dict(reply.headers)
        if not isinstance(body, bytes | str):
            body = exact_json.dumps(body)
            headers.setdefault("Content-Type", "application/json")
        data = body.encode() if isinstance(body, str) else body
        self.send_response_only(reply.status)
        for name, value in {"Content-Length": str(len(data)), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)
