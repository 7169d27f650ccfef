"""A running `tenon serve`, and a client of its API."""

import http.client
import json
import re
import ssl
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, urlencode

import yaml

from support import exact_json
from support.processes import reserve_port
from support.tenon import Tenon
from support.waiting import wait_until

ROOT = "/api/v1"


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self) -> Any:
        return exact_json.loads(self.body)

    @property
    def error(self) -> Any:
        return self.json["error"]


@dataclass
class Client:
    port: int
    headers: dict[str, str] = field(default_factory=dict)
    tls: ssl.SSLContext | None = None

    def connect(self) -> http.client.HTTPConnection:
        if self.tls:
            return http.client.HTTPSConnection("127.0.0.1", self.port, timeout=60, context=self.tls)
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)

    def send(
        self,
        method: str,
        target: str,
        body: bytes | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Answer:
        connection = self.connect()
        try:
            connection.request(method, target, body, {**self.headers, **(headers or {})})
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read())
        finally:
            connection.close()

    def ask(self, method: str, path: str, /, **values: Any) -> Answer:
        target = ROOT + quote(path)
        if method.startswith("P"):
            body = json.dumps(values).encode()
            return self.send(method, target, body, {"Content-Type": "application/json"})
        texts = {key: "true" if value is True else value for key, value in values.items()}
        return self.send(method, target + ("?" + urlencode(texts, doseq=True) if texts else ""))

    def items(self, method: str, path: str, /, **values: Any) -> Any:
        """The items of a call that must succeed. A task is followed to its end."""
        answer = self.ask(method, path, **values)
        result = self.finish(answer)["result"] if answer.status == 202 else answer.json
        if "error" in result:
            raise AssertionError(f"{method} {path}: {result['error']}")
        return result["items"]

    def get(self, path: str, /, **values: Any) -> Any:
        return self.items("GET", path, **values)

    def post(self, path: str, /, **values: Any) -> Any:
        return self.items("POST", path, **values)

    def finish(self, started: Answer) -> Any:
        (task,) = started.json["items"]
        path = f"/tasks/{task['id']}"
        wait_until(lambda: str(self.get(path, wait=5)[0]["state"]) != "running", "the task's end")
        return self.get(path)[0]

    def sign_in(self, answer: Answer) -> "Client":
        """A client with the cookie and the CSRF token that `answer` gave."""
        cookie = answer.headers["Set-Cookie"].split(";")[0]
        return Client(
            self.port, {"Cookie": cookie, "X-CSRF-Token": answer.json["items"][0]["csrf"]}
        )


def as_file(*definitions: Mapping[str, Any]) -> dict[str, str]:
    text = yaml.safe_dump_all(definitions, allow_unicode=True, sort_keys=False)
    return {"name": "sent.yaml", "text": text}


class Served:
    """Starts a server on the store of `tenon`, which stops it."""

    def __init__(self, tenon: Tenon, *arguments: object, **options: Any) -> None:
        self.tenon = tenon
        self.token = tenon.run("token", "create", "--admin").stdout.strip()
        with reserve_port() as reserved:
            self.port: int = reserved.getsockname()[1]
            self.process = tenon.start(
                "serve", "--listen", f"127.0.0.1:{self.port}", *arguments, **options
            )
            wait_until(lambda: " serves " in self.process.stderr or not self.process.running)
        if not self.process.running:
            raise AssertionError(f"it did not start: {self.process}")
        self.url = f"http://127.0.0.1:{self.port}"
        self.stranger = Client(self.port)
        self.admin = self.client(self.token)

    def client(self, token: str) -> Client:
        return Client(self.port, {"Authorization": f"Bearer {token}"})

    def login(self, role: str, tenant: str = "~") -> Client:
        return self.client(self.admin.post(f"/tenants/{tenant}/tokens", role=role)[0]["token"])

    @property
    def setup_code(self) -> str:
        codes: list[str] = wait_until(lambda: re.findall(r"/#/setup/(\w+)", self.process.stderr))
        return codes[0]
