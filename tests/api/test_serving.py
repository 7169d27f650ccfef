"""The server as a process: probes, metrics, TLS, logs, bad clients and the stop."""

import json
import socket
import ssl
import subprocess
import threading
from dataclasses import replace

import pytest

from support.certificates import make_certificate
from support.directory import directory_sync
from support.served import ROOT, Served, as_file
from support.tenants import Saas
from support.waiting import wait_for_value, wait_until


def checked_metrics(client):
    text = client.send("GET", "/metrics").body
    subprocess.run(["promtool", "check", "metrics"], input=text, check=True)
    return text.decode().splitlines()


def test_the_console_is_served_under_a_strict_policy(served):
    page = served.stranger.send("GET", "/")
    assert (page.status, b"console.js" in page.body) == (200, True)
    policy = page.headers["Content-Security-Policy"]
    assert ("default-src 'none'" in policy, "unsafe" in policy) == (True, False)
    assert (
        served.stranger.send("GET", "/", None, {"If-None-Match": page.headers["ETag"]}).status
        == 304
    )
    assert [served.stranger.send("GET", path).status for path in ("/healthz", "/readyz")] == [
        200
    ] * 2


def test_the_overview_the_charts_and_the_metrics_follow_a_flow(served, tenant):
    tenant.load([{"id": 1, "no": "a", "amount": 1}, {"id": 2, "no": "b"}])
    viewer = tenant.login("viewer")
    wait_for_value(lambda: [row["attention"] for row in viewer.get("/tenants/~/overview")], [1])
    (series,) = viewer.get("/tenants/~/series", name="orders")
    assert (len(series["time"]), max(filter(None, series["errors"]))) == (360, 1)
    assert (any(series["delivered"]), series["delivered"][0]) == (True, None)
    lines = checked_metrics(viewer)
    assert f'tenon_flow_records{{flow="orders",tenant="{tenant.name}",status="ERROR"}} 1' in lines


def test_a_sync_is_run_watched_and_verified(tenon, master, new_tenant):
    served = Served(tenon)
    admin = served.admin
    copy = new_tenant()
    master.execute("""INSERT INTO users ("tenantId", username) VALUES (1001, 'a')""")
    down = directory_sync(master, {1002: copy}, None) | {"sync": "down", "master": "${NOT_SET}"}
    admin.post(
        "/tenants/~/definitions", files=[as_file(directory_sync(master, {1001: copy}, None), down)]
    )
    wait_for_value(lambda: admin.get("/syncs/directory")[-1].get("state"), "current")

    copy.execute("UPDATE users SET username = 'edited'")
    task = admin.finish(admin.ask("POST", "/syncs/directory/verify"))["result"]
    assert (task["attention"], task["items"][0]["columns"]) == (True, "username")
    admin.post("/syncs/directory/repair")
    assert copy.column("SELECT username FROM users") == ["a"]

    lines = checked_metrics(admin)
    assert {
        'tenon_sync_failing{sync="down"} 1',
        'tenon_sync_publishing{sync="directory"} 1',
    } <= set(lines)
    assert "NOT_SET" in admin.get("/tenants/*/overview")[-1]["error"]
    limited = served.login("admin", "acme")
    assert [
        limited.get(f"/tenants/acme/{path}") for path in ("overview", "status", "definitions")
    ] == [[]] * 3
    assert (
        limited.finish(limited.ask("POST", "/tenants/acme/run", target="directory"))["state"]
        == "failed"
    )


def test_a_tenant_is_added_as_a_task_and_its_logins_go_with_it(tenon, new_database, cleanup):
    saas = Saas(tenon, new_database())
    cleanup.callback(saas.drop_all)
    served = Served(tenon)
    started = served.admin.ask("POST", "/tenants", name="acme", id=1001, template="shop")
    task = served.admin.finish(started)
    assert (task["state"], task["result"]["items"][0]["step"]) == ("done", "database")

    own = served.login("admin", "acme")
    own.post("/tenants/acme/accounts", username="mei")
    wait_for_value(lambda: saas.database().column("SELECT username FROM users"), ["mei"])
    assert [row["name"] for row in own.get("/tenants")] == ["acme"]
    assert own.ask("DELETE", "/tenants/acme").status == 403
    assert "template" not in [
        row["kind"] for row in served.login("viewer").get("/tenants/*/definitions")
    ]
    served.admin.items("DELETE", "/tenants/acme")
    assert own.ask("GET", "/session").status == 401


def test_tls_and_json_logs(tenon, certificate):
    other = make_certificate(tenon.folder, "other")
    tls = ["--tls-certificate", certificate.path, "--tls-key"]
    assert "is not the key" in tenon.run("serve", *tls, other.key, expect=2).stderr

    served = Served(tenon, *tls, certificate.key, "--json")
    browser = replace(served.stranger, tls=ssl.create_default_context(cafile=certificate.path))
    answer = browser.ask("POST", "/setup", code=served.setup_code, name="a", password="x" * 10)
    assert answer.headers["Set-Cookie"].endswith("; Secure")

    env = {"TENON_SERVER": f"https://127.0.0.1:{served.port}", "TENON_TOKEN": served.token}
    assert "TENON_CA_FILE" in tenon.run("user", "list", env=env, expect=1).stderr
    assert len(tenon.json("user", "list", env=env | {"TENON_CA_FILE": str(certificate.path)})) == 1
    lines = [json.loads(line) for line in served.process.stop().stderr.splitlines()]
    assert (lines[-1]["level"], lines[-1]["message"], lines[-1]["time"][-1]) == (
        "info",
        "stopping",
        "Z",
    )


def test_a_stop_lets_the_write_under_way_end(tenon, http_server):
    may_answer = threading.Event()
    served = Served(tenon)
    assert "in use" in tenon.run("serve", "--listen", f"127.0.0.1:{served.port}", expect=1).stderr
    flow = {
        "flow": "orders",
        "source": {"http": {"url": http_server.route("/list", [{"id": 1}])}, "id": "id"},
        "target": {
            "http": {"url": http_server.route("/save", lambda _: may_answer.wait(60) and {})}
        },
    }
    tenon.run("apply", tenon.write("flow.yaml", flow))
    wait_until(lambda: http_server.received("/save"), "the write")
    served.process.send_signal(15)
    wait_until(lambda: "stopping" in served.process.stderr)
    assert (
        served.stranger.send("GET", "/readyz").status,
        served.stranger.send("GET", "/healthz").status,
    ) == (503, 200)
    may_answer.set()
    served.process.wait()
    assert [record["status"] for record in tenon.json("records", "orders")] == [2]


@pytest.fixture
def connect(served, cleanup):
    def send(start):
        connection = cleanup.enter_context(socket.create_connection(("127.0.0.1", served.port), 30))
        connection.sendall(start)
        return connection

    return send


def test_what_is_too_large_or_malformed_is_refused_unread(served, connect):
    def status(head):
        return int(connect(head.encode() + b"\r\n\r\n").recv(100).split()[1])

    check = f"POST {ROOT}/tenants/a/check HTTP/1.1\r\nHost: x\r\n"
    admin = f"Authorization: Bearer {served.token}\r\n"
    assert status(f"{check}{admin}Content-Length: 30000000") == 413
    assert status(f"{check}Content-Length: 1000000") == 401
    assert status(f"POST {ROOT}/session HTTP/1.1\r\nHost: x\r\nContent-Length: 1000000") == 413
    assert status(f"POST {ROOT}/session HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: chunked") == 413
    assert status(f"{check}Content-Length: many") == 400
    assert status("GET / HTTP/9.9") == 505


def is_closed(connection):
    try:
        connection.sendall(b"a")
        connection.setblocking(False)
        return connection.recv(1) == b""
    except BlockingIOError:
        return False
    except ConnectionError:
        return True


def test_slow_clients_are_cut_off_and_hold_up_nobody(served, connect):
    silent = [connect(b"") for _ in range(520)]
    dripping = connect(b"GET / HTTP/1.1\r\nX-Slow: ")
    assert served.admin.get("/session")
    assert (silent[0].recv(1), is_closed(dripping)) == (b"", False)
    wait_until(lambda: is_closed(dripping), "the deadline")
