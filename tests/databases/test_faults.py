"""Lost connections, deadlocks, outages, and the ways in which a database is reached."""

import select
import socket
import socketserver
import threading
from urllib.parse import urlsplit

import pytest
from databases.flows import delivered, only_mysql, reading, writing

from support.waiting import wait_until

TABLE = "CREATE TABLE t (id serial PRIMARY KEY, code varchar(8) UNIQUE, n int)"
RECORDS = [{"code": "A", "n": 1}, {"code": "B", "n": 1}]
QUICK = {"retry": {"times": 2, "wait": "1ms"}}
# The server renews INNODB_TRX too seldom to be polled.
WAITING = {
    "postgres": "SELECT count(*) FROM pg_locks WHERE NOT granted",
    "mysql": "SELECT variable_value + 0 FROM information_schema.global_status"
    " WHERE variable_name = 'innodb_row_lock_current_waits'",
}


class Relay(socketserver.ThreadingTCPServer):
    """Stands before a database, and hangs up once at COMMIT, before or after passing it on."""

    daemon_threads = True

    def __init__(self, url, cut=None):
        super().__init__(("127.0.0.1", 0), None)
        self.port, self.cut, self.is_down = urlsplit(url).port, cut, False
        self.url = url.replace(f":{self.port}/", f":{self.server_address[1]}/")
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def finish_request(self, request, _):
        with socket.create_connection(("127.0.0.1", self.port)) as server:
            while not self.is_down:
                sender = select.select([request, server], [], [])[0][0]
                if not (data := sender.recv(65536)):
                    return
                if self.cut and sender is request and data.rstrip(b"\0").endswith(b"COMMIT"):
                    if self.cut == "after":
                        server.sendall(data)
                        server.recv(65536)
                    self.cut = None
                    return
                (server if sender is request else request).sendall(data)

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


@pytest.mark.parametrize("cut", ["before", "after"])
def test_a_connection_lost_at_commit_leaves_each_row_once(tenon, kind, create, cut):
    database = create(TABLE)
    with Relay(database.url, cut) as relay:
        path = writing(tenon, kind, RECORDS, QUICK, key="code")
        assert "at COMMIT" in tenon.run("run", path, env={"DB": relay.url}).stderr
    assert database.column("SELECT code FROM t ORDER BY code") == ["A", "B"]


@pytest.mark.parametrize("point", ["sql.before-commit", "sql.after-commit"])
def test_a_crash_at_commit_leaves_each_row_once(tenon, kind, create, point):
    database = create(TABLE)
    path = writing(tenon, kind, RECORDS, key="code")
    tenon.crash(point, "run", path)
    assert database.value("SELECT count(*) FROM t") == (2 if "after" in point else 0)
    tenon.run("run", path)
    assert database.column("SELECT code FROM t ORDER BY code") == ["A", "B"]


def test_records_wait_out_an_outage(tenon, kind, create):
    database = create(TABLE)
    with Relay(database.url) as relay:
        tenon.env["DB"], relay.is_down = relay.url, True
        path = writing(tenon, kind, RECORDS, QUICK, key="code")
        assert "trying again" in tenon.run("run", path, expect=1).stderr
        assert [record["status"] for record in tenon.json("records", "write")] == [0, 0]
        relay.is_down = False
        tenon.run("run", path)
    assert database.value("SELECT count(*) FROM t") == 2


def test_a_deadlock_is_tried_again(tenon, kind, create):
    database = create(TABLE + "; INSERT INTO t (code, n) VALUES ('A', 0), ('B', 0)")
    with database.connect(autocommit=False) as connection:
        other = connection.cursor()
        # MariaDB gives up the lighter transaction, and PostgreSQL the first to wait.
        other.execute("INSERT INTO t (n) VALUES " + ", ".join(["(0)"] * 50))
        other.execute("UPDATE t SET n = 2 WHERE code = 'B'")
        run = tenon.start("run", writing(tenon, kind, RECORDS, key="code"))
        wait_until(lambda: database.value(WAITING[kind]), "tenon to wait for the lock")
        other.execute("UPDATE t SET n = 2 WHERE code = 'A'")
        connection.commit()
    assert "deadlock" in run.wait().stderr.lower()
    assert database.column("SELECT n FROM t WHERE code IS NOT NULL") == [1, 1]


@pytest.mark.parametrize(
    ("kind", "query"),
    [
        ("postgres", ""),
        ("mysql", "?ssl-mode=required"),
        pytest.param("mysql", "", marks=pytest.mark.soak),
    ],
)
def test_a_stop_ends_a_wait_for_a_lock(tenon, kind, create, query):
    database = create(TABLE + "; INSERT INTO t (code, n) VALUES ('A', 0)")
    tenon.env["DB"] += query
    with database.connect(autocommit=False) as other:
        other.cursor().execute("UPDATE t SET n = 2")
        run = tenon.start("run", writing(tenon, kind, RECORDS, key="code"), "--follow")
        wait_until(lambda: database.value(WAITING[kind]), "tenon to wait for the lock")
        run.stop(timeout=4)
        other.rollback()
    assert [record["status"] for record in tenon.json("records", "write")] == [0, 0]


def test_one_flow_reads_each_tenant_through_its_connection(tenon, kind, create):
    flow = {
        "flow": "read",
        "source": {kind: {"connection": "shop", "table": "t"}, "id": "code"},
        "target": {"file": "out.jsonl"},
    }
    for tenant in ("a", "b"):
        database = create(TABLE + f"; INSERT INTO t (code) VALUES ('{tenant}')")
        connection = tenon.write("shop.yaml", {"connection": "shop", "url": database.url})
        tenon.run("check", "--connect", connection, "--tenant", tenant)
        tenon.run("apply", connection, "--tenant", tenant)
        tenon.run("run", tenon.write("read.yaml", flow), "--tenant", tenant)
    assert [record["code"] for record in delivered(tenon)] == ["a", "b"]
    assert urlsplit(database.url).password not in tenon.run("export", "--all-tenants").stdout


def test_another_table_is_another_target(tenon, kind, create):
    create(TABLE)
    tenon.run("run", writing(tenon, kind, RECORDS, key="code"))
    moved = writing(tenon, kind, RECORDS, key="code", table="u")
    assert "--keep-state" in tenon.run("run", moved, expect=2).stderr


@only_mysql
def test_tls_verifies_the_server(tenon, kind, create, mariadb, certificate):
    url = create(TABLE).url
    query = (
        "SELECT variable_value AS id FROM information_schema.session_status"
        " WHERE variable_name = 'ssl_cipher'"
    )
    path = reading(tenon, kind, query=query, key="id", flow=QUICK)
    for distrust in (f"?ssl-ca={certificate.path}", "?ssl-mode=verify_identity"):
        refused = tenon.run("run", path, env={"DB": url + distrust}, expect=1)
        assert "certificate" in refused.stderr
        assert mariadb.password not in refused.stderr
    tenon.run("run", path, env={"DB": f"{url}?ssl-ca={mariadb.folder / 'server.crt'}"})
    assert "TLS" in delivered(tenon)[0]["id"]


def test_a_password_that_is_not_encoded_is_not_shown(tenon, kind):
    tenon.env["DB"] = f"{kind}://localhost:hunter/2@127.0.0.1:1/shop"
    complaint = tenon.run("run", reading(tenon, kind, table="t"), expect=None).stderr
    assert ("percent-encoded" in complaint, "hunter" in complaint) == (True, False)
