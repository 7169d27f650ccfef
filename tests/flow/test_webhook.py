"""The webhook source: signatures, durability, and pushes that repeat or overlap."""

import base64
import hashlib
import hmac
import http.client
import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from flow.systems import CHANGED, FINISHED
from support.http_server import Stall
from support.processes import reserve_port
from support.waiting import wait_until

KEY = "a-key-that-only-we-know"


class Hook:
    def __init__(self, flow, port):
        self.flow, self.port = flow, port
        flow.tenon.env["HOOK_KEY"] = KEY

    def define(self, to=None, **keys):
        webhook = {"listen": f"127.0.0.1:{self.port}", "key": "${HOOK_KEY}"} | keys
        self.flow.define(to=to)
        source = {"webhook": webhook, "id": "id"}
        self.flow.tenon.write("flow.yaml", self.flow.definition | {"source": source})

    def start(self, *flags, fault="", flows=1):
        process = self.flow.tenon.start("run", "flow.yaml", "--follow", *flags, fault=fault)
        wait_until(lambda: process.stderr.count("takes pushes") == flows, "the listener")
        return process

    def push(self, document, headers=None, path="/default/orders", method="POST"):
        body = document if isinstance(document, bytes) else json.dumps(document).encode()
        if headers is None:
            headers = {"X-Signature": "sha256=" + hmac.digest(KEY.encode(), body, "sha256").hex()}
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)
        try:
            connection.request(method, path, body, headers)
            reply = connection.getresponse()
            return reply.status, reply.read().decode()
        finally:
            connection.close()


@pytest.fixture
def hook(flow, cleanup):
    hook = Hook(flow, cleanup.enter_context(reserve_port()).getsockname()[1])
    hook.define()
    return hook


def test_signed_pushes_are_delivered_once_and_exactly(flow, hook):
    process = hook.start()
    body = b'{"id":9007199254740993,"paid":0.10}'
    assert [hook.push(body), hook.push(body)] == [(200, '{"ok":true}')] * 2
    assert hook.push([{"id": 1}, {"id": 2}])[0] == 200
    wait_until(lambda: len(flow.erp.documents) == 3)
    assert KEY not in process.stop().stderr
    assert flow.erp.values() == [9007199254740993, 1, 2]
    assert body in flow.erp.requests[0].body


def test_what_is_unsigned_or_unreadable_is_refused_and_not_stored(flow, hook):
    hook.define(max_body="1KB")
    process = hook.start()
    other = hmac.digest(b"another key", b'{"id": 1}', "sha256").hex()
    for headers in ({}, {"X-Signature": ""}, {"X-Signature": other}):
        assert hook.push({"id": 1}, headers)[0] == 401
    assert "not valid JSON" in hook.push(b'{"id":')[1]
    assert [hook.push(body)[0] for body in (b"5", b"\xff", b"[" * 500)] == [400] * 3
    assert hook.push({"id": "x" * 2000})[0] == 413
    assert hook.push({"id": 1}, path="/other/orders")[0] == 404
    assert hook.push({"id": 1}, method="DELETE")[0] == 405
    assert "refused with 401" in process.stop().stderr
    flow.run()
    assert flow.records() == []


def test_a_signature_can_cover_a_timestamp(hook):
    hook.define(
        signature='http.headers["x-shop-signature"]',
        timestamp='http.headers["x-shop-time"]',
        expected='(timestamp ~ "." ~ body) | hmac(key, output="base64")',
        records="data | default(none)",
        reply={"challenge": "{{ challenge }}"},
    )
    hook.start()

    def push(age):
        stamp, body = str(int(time.time()) - age), b'{"challenge":"c1"}'
        digest = hmac.new(KEY.encode(), stamp.encode() + b"." + body, hashlib.sha256).digest()
        return hook.push(body, {"X-Shop-Time": stamp, "X-Shop-Signature": base64.b64encode(digest)})

    assert (push(0), push(600)[0]) == ((200, '{"challenge":"c1"}'), 401)


@pytest.mark.parametrize(
    "keys", [{"expected": "body | sha256"}, {"timestamp": "http.query.t"}, {"key": None}]
)
def test_a_signature_that_proves_nothing_is_refused(flow, hook, keys):
    hook.define(**keys)
    flow.tenon.run("check", "flow.yaml", expect=2)


def test_an_answered_push_survives_a_kill_and_never_waits_for_the_target(flow, hook):
    hook.define({"idempotent": True})
    flow.erp.script(Stall())
    process = hook.start()
    assert hook.push({"id": 0})[0] == 200
    wait_until(lambda: flow.erp.requests)
    with ThreadPoolExecutor(8) as senders:
        answers = list(senders.map(hook.push, [{"id": number} for number in range(1, 601)]))
    process.kill()

    assert {status for status, _ in answers} == {200}
    flow.run()
    flow.run()
    assert sorted(flow.erp.values()) == list(range(601))


def test_a_later_push_of_a_record_is_a_change(flow, hook):
    flow.tenon.run("apply", "flow.yaml")
    flow.command("pause")
    process = hook.start()
    for version in (1, 2):
        hook.push({"id": 1, "version": version})
    process.stop()
    flow.run()
    assert (flow.statuses(), flow.erp.values("version")) == ({"1": FINISHED}, [2])

    flow.command("resume")
    hook.start()
    hook.push({"id": 1, "version": 3})
    wait_until(lambda: flow.statuses() == {"1": CHANGED})


def test_tenants_share_a_port_and_a_silent_sender_holds_up_nobody(flow, hook):
    for tenant in "ab":
        flow.tenon.run("apply", "flow.yaml", "--tenant", tenant)
    hook.start("--all-tenants", flows=2)
    with socket.create_connection(("127.0.0.1", hook.port)) as silent:
        silent.sendall(b"POST /a/orders HTTP/1.1\r\nHost: x\r\nContent-Length: 9\r\n\r\n{")
        assert hook.push({"id": 1}, path="/b/orders")[0] == 200
    wait_until(lambda: flow.erp.documents)
    assert [row["tenant"] for row in flow.records("--all-tenants")] == ["b"]
    assert "in use" in flow.run("--follow", "--tenant", "a", expect=1).stderr
