"""Connections: authentication, tokens, TLS, proxies and quotas."""

import base64
import hashlib
import hmac
import itertools
import threading
import time
from email.utils import formatdate

import pytest

from flow.http_flows import (
    AWAIT,
    FINISHED,
    connect,
    everything_shown,
    numbered,
    statuses,
    write_reader,
    write_writer,
    written,
)
from support.certificates import make_certificate
from support.http_server import Reply, Stall
from support.waiting import wait_until

PAGED = {"query": {"p": "{{ page }}"}, "paging": "page"}


def pages(count):
    return lambda request: (
        numbered(int(request.query["p"])) if int(request.query["p"]) <= count else []
    )


def basic(pair):
    return "Basic " + base64.b64encode(pair.encode()).decode()


def test_a_flow_takes_its_own_tenants_connection(tenon, http_server):
    flow = write_reader(tenon, connection="shop", url="/orders", query={"size": 5}, records="rows")
    for tenant in ("a", "b"):
        http_server.route(f"/{tenant}/orders", {"code": 0, "rows": numbered(tenant)})
        shared = {
            "query": {"shop": tenant, "size": 1},
            "headers": {"X-Shop": tenant},
            "ok": "code == 0",
        }
        connect(tenon, tenant=tenant, url=f"{http_server.url}/{tenant}/", **shared)
    tenon.run("run", flow, "--tenant", "b")

    (request,) = http_server.requests
    assert (request.target, request.headers["X-Shop"]) == ("/b/orders?shop=b&size=5", "b")
    assert 'no connection named "shop"' in tenon.run("run", flow, "--tenant", "c", expect=2).stderr


def test_a_flow_cannot_take_a_connections_credentials_elsewhere(
    tenon, http_server, new_http_server
):
    other = new_http_server()
    connect(tenon, url=http_server.url, auth={"bearer": "tok-1"})
    flow = write_reader(tenon, connection="shop", url=other.route("/t", []))
    assert "is not on the server of" in tenon.run("run", flow, expect=None).stderr
    assert other.requests == []


def test_moving_a_connection_asks_what_becomes_of_its_flows_state(tenon, http_server):
    connect(tenon, url=http_server.route("/test", {}))
    flow = write_writer(tenon, numbered(1), connection="shop")
    bystander = write_writer(tenon, numbered(1), "other", url=http_server.route("/other", {}))
    tenon.run("run", flow)
    tenon.run("run", bystander)

    moved = tenon.write("moved.yaml", {"connection": "shop", "url": http_server.route("/live", {})})
    assert "--keep-state" in tenon.run("apply", moved, expect=2).stderr
    tenon.run("apply", moved, "--reset-state")
    tenon.run("run", flow)
    tenon.run("run", bystander)
    assert [request.path for request in http_server.requests] == ["/test", "/other", "/live"]


@pytest.mark.parametrize(
    ("auth", "header", "value"),
    [
        ({"basic": {"user": "李", "password": "p:w"}}, "Authorization", basic("李:p:w")),
        ({"bearer": "tok-1"}, "Authorization", "Bearer tok-1"),
        ({"api_key": {"header": "X-Key", "value": "key-1"}}, "X-Key", "key-1"),
    ],
)
def test_fixed_credentials_are_sent(tenon, http_server, auth, header, value):
    connect(tenon, url=http_server.route("/t", []), auth=auth)
    tenon.run("run", write_reader(tenon, connection="shop"))
    assert http_server.requests[0].headers[header] == value


class Issuer:
    """An OAuth 2 server that honours only its latest access and refresh tokens."""

    def __init__(self, server, delay=0.0, life=3600):
        self.issued = 0
        self.is_expired = False
        self.delay, self.life = delay, life
        self.lock = threading.Lock()
        self.url = server.route("/token", self.issue)

    def issue(self, request):
        with self.lock:
            if (
                request.form.get("refresh_token", f"refresh-{self.issued}")
                != f"refresh-{self.issued}"
            ):
                return Reply({"error": "invalid_grant"}, 400)
            self.issued += 1
            self.is_expired = False
            grant = {
                "access_token": f"access-{self.issued}",
                "refresh_token": f"refresh-{self.issued}",
            }
        return Stall(self.delay, grant | {"expires_in": self.life})

    def guard(self, answer):
        def guarded(request):
            is_good = request.headers["Authorization"] == f"Bearer access-{self.issued}"
            return answer if is_good and not self.is_expired else Reply("expired", 401)

        return guarded

    def auth(self, **keys):
        return {"oauth2": {"token_url": self.url, "client_id": "app", **keys}}


@pytest.mark.parametrize("client_auth", ["basic", "body"])
def test_client_credentials_get_one_token_for_many_requests_and_runs(
    tenon, http_server, client_auth
):
    issuer = Issuer(http_server)
    url = http_server.route("/t", issuer.guard(pages(3)))
    auth = issuer.auth(client_secret="s3+cret", scope="read", client_auth=client_auth)
    flow = write_reader(tenon, url=url, auth=auth, **PAGED)
    tenon.run("run", flow)
    tenon.run("run", flow)

    (asked,) = http_server.received("/token")
    form = {"grant_type": "client_credentials", "scope": "read"}
    if client_auth == "basic":
        assert (asked.form, asked.headers["Authorization"]) == (form, basic("app:s3%2Bcret"))
    else:
        assert asked.form == form | {"client_id": "app", "client_secret": "s3+cret"}
    assert written(tenon) == numbered(1, 2, 3)
    assert "access-1" not in everything_shown(tenon)


def test_a_stored_token_is_not_used_for_other_credentials(tenon, http_server):
    issuer = Issuer(http_server)
    url = http_server.route("/t", issuer.guard([]))
    flow = write_reader(tenon, url=url, auth=issuer.auth(client_secret="${SECRET}"))
    for secret in ("first-secret", "second-secret"):
        tenon.run("run", flow, env={"SECRET": secret})
    assert issuer.issued == 2


def test_a_retry_carries_a_fresh_token_and_signature(tenon, http_server):
    issuer = Issuer(http_server, life=1)
    url = http_server.route(
        "/save", Reply(status=429, headers={"Retry-After": "1"}), issuer.guard({})
    )
    signing = {
        "key": "signing-key",
        "text": "{{ method }}\n{{ path }}\n{{ query }}\n{{ nonce }}\n{{ body }}",
        "output": "base64",
        "send": {
            "query": {"at": "{{ timestamp }}"},
            "headers": {"X-Nonce": "{{ nonce }}", "X-Sign": "{{ signature }}"},
        },
    }
    auth = issuer.auth(client_secret="s3cret") | {"hmac": signing}
    tenon.run("run", write_writer(tenon, numbered("中"), url=url, query={"v": 1}, auth=auth))

    first, second = http_server.received("/save")
    for request in (first, second):
        text = f"POST\n/save\nv=1&at={request.query['at']}\n{request.headers['X-Nonce']}\n"
        digest = hmac.digest(b"signing-key", text.encode() + request.body, hashlib.sha256)
        assert request.headers["X-Sign"] == base64.b64encode(digest).decode()
    assert int(first.query["at"]) < int(second.query["at"])
    assert first.headers["Authorization"] != second.headers["Authorization"]


def test_a_revoked_credential_stops_the_run_clearly(tenon, http_server):
    issuer = Issuer(http_server)
    url = http_server.route("/t", Reply("revoked", 401))
    flow = write_reader(tenon, url=url, auth=issuer.auth(client_secret="s3cret"))
    assert "HTTP 401: revoked" in tenon.run("run", flow, expect=1).stderr
    assert issuer.issued == 3

    http_server.route("/token", Reply({"error": "invalid_client"}, 401))
    stderr = tenon.run("run", flow, expect=1).stderr
    assert "cannot get a token" in stderr
    assert "invalid_client" in stderr


def test_a_single_use_refresh_token_is_spent_once_among_threads_and_processes(tenon, http_server):
    issuer = Issuer(http_server, delay=0.4)
    http_server.route("/t", issuer.guard(numbered(1)))
    connect(tenon, url=http_server.url, auth=issuer.auth(refresh_token="refresh-0"))
    flows = [write_reader(tenon, name, connection="shop", url="t") for name in "abcde"]
    together = tenon.write("together.yaml", "---\n".join(flow.read_text() for flow in flows[2:]))

    follower = tenon.start("run", together, "--follow")
    for run in [tenon.start("run", flow) for flow in flows[:2]]:
        run.wait()
    wait_until(lambda: all(written(tenon, name) for name in "abcde"), "every flow's record")
    follower.stop()
    assert len(http_server.received("/token")) == 1

    issuer.is_expired = True
    for run in [tenon.start("run", flow) for flow in flows[:3]]:
        run.wait()
    assert [r.form["refresh_token"] for r in http_server.received("/token")] == [
        "refresh-0",
        "refresh-1",
    ]
    assert "refresh-" not in everything_shown(tenon, "a")


def test_a_refresh_is_stored_before_its_token_is_used(tenon, http_server):
    issuer = Issuer(http_server)
    url = http_server.route("/t", Stall(), issuer.guard(numbered(1)))
    flow = write_reader(tenon, url=url, auth=issuer.auth(refresh_token="refresh-0"))
    run = tenon.start("run", flow)
    wait_until(lambda: http_server.received("/t"), "the first use of the token")
    run.kill()
    issuer.is_expired = True
    tenon.run("run", flow)
    assert written(tenon) == numbered(1)


def test_a_stop_waits_for_a_refresh_that_is_under_way(tenon, http_server):
    issuer = Issuer(http_server, delay=0.7)
    url = http_server.route("/t", issuer.guard(numbered(1)))
    flow = write_reader(tenon, url=url, auth=issuer.auth(refresh_token="refresh-0"))
    run = tenon.start("run", flow)
    wait_until(lambda: issuer.issued, "the refresh")
    run.stop(expect=None)
    tenon.run("run", flow)
    assert written(tenon) == numbered(1)


def test_a_login_is_repeated_when_a_200_says_that_its_token_has_expired(tenon, http_server):
    http_server.route(
        "/api/login", *({"code": 0, "data": {"ticket": f"ticket-{n}"}} for n in (1, 2))
    )
    http_server.route("/api/save", {"code": 0}, {"code": 42001}, {"code": 0})
    login = {
        "url": "login",
        "body": {"user": "me", "password": "pass-word"},
        "token": "data.ticket",
    }
    login["send"] = {"query": {"ticket": "{{ token }}"}}
    connect(
        tenon,
        url=http_server.url + "/api",
        auth={"login": login},
        ok="code == 0",
        expired="code == 42001",
    )
    tenon.run("run", write_writer(tenon, numbered(1, 2), connection="shop", url="save"))

    sent = [(r.json["id"], r.query["ticket"]) for r in http_server.received("/api/save")]
    assert sent == [(1, "ticket-1"), (2, "ticket-1"), (2, "ticket-2")]
    assert http_server.received("/api/login")[0].json == {"user": "me", "password": "pass-word"}
    shown = everything_shown(tenon)
    assert "ticket-" not in shown
    assert "pass-word" not in shown


def test_a_login_may_give_a_cookie_and_is_repeated_at_a_login_page(tenon, http_server):
    sessions = itertools.count(1)

    def log_in(_request):
        cookie = f"sid=session-{next(sessions)}; Path=/; HttpOnly"
        return Reply(status=302, headers={"Set-Cookie": cookie, "Location": "/home"})

    http_server.route("/login", log_in)
    url = http_server.route("/t", Reply("<html>Sign in</html>"), numbered(1))
    auth = {"login": {"url": "/login", "form": {"user": "me"}}}
    tenon.run("run", write_reader(tenon, url=url, auth=auth))
    assert [r.headers["Cookie"] for r in http_server.received("/t")] == [
        "sid=session-1",
        "sid=session-2",
    ]


def test_a_login_reply_without_the_named_token_is_not_shown(tenon, http_server):
    http_server.route("/login", {"jwt": "the-real-token"})
    flow = write_reader(
        tenon, url=http_server.url, auth={"login": {"url": "/login", "token": "token"}}
    )
    assert "its keys are jwt" in tenon.run("run", flow, expect=1).stderr
    assert "the-real-token" not in everything_shown(tenon)


def test_a_certificate_is_verified(tenon, new_http_server, certificate):
    server = new_http_server(tls=certificate)
    flow = write_writer(tenon, numbered(1), connection="shop")
    connect(tenon, url=server.route("/save", {}))
    assert "tls.ca" in tenon.run("run", flow, expect=1).stderr
    assert server.requests == []

    connect(tenon, url=server.url + "/save", tls={"ca": certificate.path.name})
    tenon.run("run", flow)
    assert statuses(tenon) == {"1": FINISHED}


def test_a_certificate_for_another_host_is_refused(tenon, new_http_server):
    wrong = make_certificate(tenon.folder, "wrong", "DNS:other.example")
    server = new_http_server(tls=wrong)
    flow = write_reader(tenon, url=server.route("/t", []), tls={"ca": "wrong.crt"})
    assert "certificate" in tenon.run("run", flow, expect=1).stderr
    assert server.requests == []


def test_a_client_certificate_is_presented(tenon, new_http_server, certificate):
    client = make_certificate(tenon.folder, "client")
    url = new_http_server(tls=certificate, client=client).route("/t", numbered(1))
    tls = {"ca": certificate.path.name}
    tenon.run("check", "--connect", connect(tenon, url=url, tls=tls), expect=1)
    connect(tenon, url=url, tls=tls | {"certificate": "client.crt", "key": "client.key"})
    tenon.run("run", write_reader(tenon, connection="shop"))
    assert written(tenon) == numbered(1)


def test_a_named_proxy_is_used_and_the_environments_spares_loopback(
    tenon, http_server, new_http_server
):
    proxy = new_http_server()
    proxy.route("/t", numbered("through"))
    url = http_server.route("/t", numbered("direct"))
    tenon.run("run", write_reader(tenon, url=url), env={"http_proxy": proxy.url})
    with_password = proxy.url.replace("//", "//me:proxy-pass@")
    tenon.run("run", write_reader(tenon, url=url, proxy=with_password))

    assert written(tenon) == numbered("direct", "through")
    (request,) = proxy.requests
    assert (request.target, request.headers["Proxy-Authorization"]) == (url, basic("me:proxy-pass"))
    assert "proxy-pass" not in everything_shown(tenon)


def test_processes_share_one_quota(tenon, http_server):
    http_server.route("/t", pages(7))
    connect(tenon, url=http_server.url, quota={"requests": 4, "per": "500ms"})
    flows = [write_reader(tenon, name, connection="shop", url="t", **PAGED) for name in "ab"]
    for run in [tenon.start("run", flow) for flow in flows]:
        run.wait()
    times = [request.received_at for request in http_server.requests]
    assert len(times) == 16
    # Three spans hold twelve requests, however late the first of them arrived.
    assert times[-1] - times[0] > 1.2
    assert written(tenon, "a") == written(tenon, "b") == numbered(*range(1, 8))


@pytest.mark.parametrize("as_date", [False, True])
def test_a_throttle_holds_every_flow_of_the_connection(tenon, http_server, as_date):
    def throttle(_request):
        slow_clock = time.time() - 3600
        wait = formatdate(slow_clock + 2, usegmt=True) if as_date else "2"
        return Reply(
            status=429, headers={"Retry-After": wait, "Date": formatdate(slow_clock, usegmt=True)}
        )

    http_server.route("/save", throttle, {})
    http_server.route("/t", pages(2))
    connect(tenon, url=http_server.url)
    writer = tenon.start("run", write_writer(tenon, numbered(1), connection="shop", url="save"))
    wait_until(lambda: http_server.requests, "the throttled request")
    wait_until(lambda: tenon.json("jobs", "orders", "--kind", "target")[0]["retries"], "its job")
    tenon.run("run", write_reader(tenon, "other", connection="shop", url="t", **PAGED))
    writer.wait()

    throttled, *later = http_server.requests
    assert min(request.received_at for request in later) - throttled.received_at >= 2
    assert statuses(tenon) == {"1": FINISHED}


def test_a_throttle_code_inside_a_200_is_waited_out(tenon, http_server):
    url = http_server.route("/t", {"code": 199}, {"code": 199}, {"code": 0, "rows": numbered(1)})
    keys = {"ok": "code == 0", "throttled": "code in [199, 200]", "quota": {"pause": "100ms"}}
    tenon.run("run", write_reader(tenon, url=url, records="rows", **keys))
    first, second, third = (request.received_at for request in http_server.requests)
    assert second - first >= 0.1
    assert third - second >= 0.2
    assert written(tenon) == numbered(1)


def test_a_throttle_of_hours_stops_the_run_and_holds_the_next(tenon, http_server):
    url = http_server.route("/save", Reply(status=429, headers={"Retry-After": "80000"}))
    flow = write_writer(tenon, numbered(1), url=url)
    assert "throttled" in tenon.run("run", flow, expect=1).stderr
    assert "throttle" in tenon.run("run", flow, expect=1).stderr
    assert len(http_server.requests) == 1
    assert statuses(tenon) == {"1": AWAIT}


def test_check_connect_proves_the_credentials_and_stores_nothing(tenon, http_server):
    issuer = Issuer(http_server)
    http_server.route("/me", issuer.guard({"code": 0}), {"code": 5, "message": "suspended"})
    keys = {"auth": issuer.auth(client_secret="s3cret"), "check": "me", "ok": "code == 0"}
    path = tenon.write("shop.yaml", {"connection": "shop", "url": http_server.url, **keys})
    assert tenon.json("check", "--connect", path)[0]["result"] == "connected"
    assert "suspended" in tenon.run("check", "--connect", path, expect=1).stderr
    assert not tenon.store.exists()
