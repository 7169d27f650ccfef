"""A shop and an ERP that do next to nothing while the clock runs.

Pages are rendered beforehand and posted bodies are parsed afterwards. The tests' HTTP server would
spend more on each request than the programs under measurement do.
"""

import contextlib
import functools
import json
import re
import socketserver
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from bench.trades import PAGE_SIZE, Json
from support import exact_json

AnyApi = TypeVar("AnyApi", bound="MockApi")
PAGE_NUMBER = re.compile(rb"page_no=(\d+)")


def render(document: Any) -> bytes:
    body = json.dumps(document, ensure_ascii=False, separators=(",", ":")).encode()
    head = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
    return head % len(body) + body


@functools.cache
def acceptance(count: int) -> bytes:
    accepted = [{"Id": 241855 + index, "DIndex": index} for index in range(count)]
    return render({"success": accepted, "error": []})


class MockApi(socketserver.ThreadingTCPServer):
    """Answers a GET with a page of `record(serial)`, and accepts every document in a POST."""

    daemon_threads = True
    request_queue_size = 1024
    latency = 0.0  # seconds before each reply

    def __init__(self, total: int, record: Callable[[int], Json]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        serials = range(total)
        self.pages = [
            render(self.envelope([*map(record, page)], page.start, total))
            for page in (serials[i : i + PAGE_SIZE] for i in range(0, total + PAGE_SIZE, PAGE_SIZE))
        ]
        self.reset()

    def envelope(self, records: list[Json], start: int, total: int) -> Any:
        return {"code": 0, "total_count": total, "trades": records}

    def answer(self, request_line: bytes, body: bytes) -> bytes:
        page = PAGE_NUMBER.search(request_line)
        return self.page(int(page[1])) if page else self.accept(body)

    def reset(self) -> None:
        self.posts: list[bytes] = []
        self.counts: list[int] = []
        self.first_get = self.last_post = 0.0

    def documents(self) -> Iterator[Any]:
        for body in self.posts:
            yield from exact_json.loads(body)["Model"]

    def page(self, number: int) -> bytes:
        self.first_get = self.first_get or time.perf_counter()
        return self.pages[min(number, len(self.pages) - 1)]

    def accept(self, body: bytes) -> bytes:
        count = body.count(b'"FBillNo"')
        self.posts.append(body)
        self.counts.append(count)
        self.last_post = time.perf_counter()
        return acceptance(count)

    def __enter__(self: AnyApi) -> AnyApi:
        threading.Thread(target=self.serve_forever, args=(0.1,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class _Handler(socketserver.StreamRequestHandler):
    server: MockApi
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):
            while request_line := self.rfile.readline():
                reply = self.server.answer(request_line, self.read_body())
                if self.server.latency:
                    time.sleep(self.server.latency)
                self.request.sendall(reply)

    def read_body(self) -> bytes:
        length = 0
        while header := self.rfile.readline().strip():
            if header.lower().startswith(b"content-length:"):
                length = int(header.partition(b":")[2])
        return self.rfile.read(length)
