"""Who may call what."""

import re

import pytest

from support.served import ROOT, Served

PASSWORD = "correct horse"
ROLES = ["none", "viewer", "operator", "admin"]


@pytest.fixture(scope="module")
def routes(served):
    paths = served.admin.send("GET", f"{ROOT}/openapi.json").json["paths"]
    return [
        (method.upper(), path, about) for path in paths for method, about in paths[path].items()
    ]


def call(client, method, path, tenant):
    return client.send(method, re.sub(r"{\w+}", "orders", path.replace("{tenant}", tenant)))


def test_no_route_but_four_answers_a_stranger(served, routes):
    forged = served.client(served.token[:-1] + "x")
    opened = {
        f"{method} {path}"
        for method, path, _ in routes
        for client in (served.stranger, forged)
        if call(client, method, path, "default").status != 401
    }
    assert opened == {"GET /healthz", "GET /readyz", f"POST {ROOT}/session", f"POST {ROOT}/setup"}
    assert len(routes) > 50


def test_no_route_serves_another_tenants_login(served, routes, tenant, new_tenant_here):
    tenant.load([{"id": "A", "no": "kept-from-others"}])
    started = served.admin.ask("POST", f"{tenant.flow}/reconcile")
    task = served.admin.finish(started)["id"]
    other = new_tenant_here().login("admin")
    opened = set()
    for method, path, _ in routes:
        for named in (tenant.name, "*"):
            answer = call(other, method, path, named)
            assert not re.search(rb'"%s"|kept-from' % tenant.name.encode(), answer.body), path
            if answer.status != 403:
                opened.add(path.removeprefix(ROOT))
    assert opened == {
        "/tenants",
        *("/healthz", "/readyz", "/metrics", "/openapi.json", "/schema", "/keys"),
        *("/session", "/session/password", "/setup", "/tasks", "/tasks/{id}"),
    }
    assert [other.ask(method, f"/tasks/{task}").status for method in ("GET", "DELETE")] == [404] * 2
    assert other.ask("GET", "/tasks", tenant=tenant.name).status == 403
    assert tenant.name not in other.ask("GET", "/tenants/~/flows/orders").body.decode()


@pytest.mark.parametrize("role", ["viewer", "operator"])
def test_a_role_reaches_only_its_own_routes(served, routes, tenant, role):
    client = served.login(role)
    for method, path, about in routes:
        if ROLES.index(about.get("x-role", "none")) > ROLES.index(role):
            assert call(client, method, path, tenant.name).status == 403, path
    changes = {about["operationId"] for method, _, about in routes if method != "GET"}
    open_to_viewers = {a["operationId"] for *_, a in routes if a.get("x-role") in ROLES[:2]}
    assert changes & open_to_viewers == {
        *("reconcile", "sign_in", "sign_out", "session_password", "set_up", "task_cancel")
    }


def test_an_operator_cannot_change_a_definition_by_running_it(served, tenant):
    tenant.load([])
    operator = served.login("operator")
    file = {"name": "x.yaml", "text": "flow: x"}
    assert operator.ask("POST", f"{tenant.path}/preview", target=file).status == 403
    for values in ({"target": file}, {"target": "orders", "reset_state": True}):
        task = operator.finish(operator.ask("POST", f"{tenant.path}/run", **values))
        assert task["result"]["error"]["code"] == "forbidden"


def test_the_set_up_link_makes_one_admin_once(tenon):
    served = Served(tenon)
    stranger = served.stranger
    assert stranger.ask("GET", "/session").error["code"] == "setup_needed"
    first = {"code": served.setup_code, "name": "mei", "password": PASSWORD}
    assert stranger.ask("POST", "/setup", **first | {"code": "0" * 32}).status == 403
    assert (
        "10 characters"
        in stranger.ask("POST", "/setup", **first | {"password": "a"}).error["message"]
    )
    (session,) = stranger.sign_in(stranger.ask("POST", "/setup", **first)).get("/session")
    assert (session["user"], session["role"], session["tenant"]) == ("mei", "admin", None)
    assert stranger.ask("POST", "/setup", **first | {"name": "eve"}).status == 403
    assert stranger.ask("GET", "/session").error["code"] == "unauthenticated"
    served.process.stop()
    assert "setup" not in Served(tenon).process.stop().stderr

    stored = b"".join(file.read_bytes() for file in tenon.store.rglob("*") if file.is_file())
    assert b"$argon2id$" in stored
    assert PASSWORD.encode() not in stored
    assert served.token[-20:].encode() not in stored


@pytest.fixture
def user(served, tenant):
    """The answer to signing in as a new admin of the tenant."""
    served.admin.post(f"{tenant.path}/users", name=tenant.name, role="admin", password=PASSWORD)
    return served.stranger.ask("POST", "/session", name=tenant.name, password=PASSWORD)


def test_a_change_by_cookie_needs_the_token_and_the_same_site(served, tenant, user):
    assert {"HttpOnly", "SameSite=Strict"} <= set(user.headers["Set-Cookie"].split("; "))
    browser = served.stranger.sign_in(user)
    secret = f"{ROOT}{tenant.path}/secrets/key"
    good = {"Content-Type": "application/json"}
    for change, status in [
        ({"X-CSRF-Token": ""}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Content-Type": "text/plain"}, 415),
        ({"Sec-Fetch-Site": "same-origin"}, 200),
    ]:
        assert browser.send("PUT", secret, b'{"value": "v"}', good | change).status == status
    browser.items("DELETE", "/session")
    assert browser.ask("GET", "/session").status == 401


def test_a_session_follows_its_user(served, tenant, user):
    browser = served.stranger.sign_in(user)
    path = f"{tenant.path}/users/{tenant.name}"
    assert browser.ask("DELETE", path).status == 400
    served.admin.items("PATCH", path, role="viewer")
    assert browser.ask("GET", f"{tenant.path}/users").status == 403

    wrong = browser.ask("PUT", "/session/password", current="not it", password="another horse")
    assert wrong.status == 403
    renewed = browser.sign_in(
        browser.ask("PUT", "/session/password", current=PASSWORD, password="another horse")
    )
    assert [client.ask("GET", "/session").status for client in (browser, renewed)] == [401, 200]
    served.admin.items("DELETE", path)
    assert renewed.ask("GET", "/session").status == 401


def test_guessing_is_slowed_down_and_noted(served, tenant, user):
    def attempt(name, password):
        return served.stranger.ask("POST", "/session", name=name, password=password)

    unknown = attempt("typed-password", "x")
    tries = [attempt(tenant.name, "wrong") for _ in range(5)]
    assert {answer.body for answer in tries} == {unknown.body}
    refused = attempt(tenant.name, PASSWORD)
    assert (refused.status, "Retry-After" in refused.headers) == (429, True)
    trail = served.admin.get(f"{tenant.path}/audit", search="sign in")
    assert [entry["outcome"] for entry in trail] == ["done"] + ["refused"] * 5
    assert served.admin.get("/tenants/*/audit", search="typed-password") == []


def test_a_tenants_admin_makes_only_that_tenants_logins(served, tenant):
    admin = tenant.login("admin")
    (made,) = admin.post("/tenants/~/tokens", role="admin", label="ci")
    assert made["tenant"] == tenant.name
    assert {token["tenant"] for token in admin.get("/tenants/~/tokens")} == {tenant.name}
    assert admin.ask("DELETE", f"/tenants/~/tokens/{served.token.split('_')[1]}").status == 404
    admin.items("DELETE", f"/tenants/~/tokens/{made['id']}")
    assert served.client(made["token"]).ask("GET", "/session").status == 401
    assert served.admin.ask("POST", "/tenants/default/tokens", role="admin").status == 400


def test_a_token_expires(served):
    token = served.tenon.run("token", "create", "--role", "viewer", "--expires", "1ms").stdout
    assert "expired" in served.client(token.strip()).ask("GET", "/session").error["message"]


def test_the_audit_trail_has_changes_and_refusals_but_no_secret(served, tenant):
    admin = tenant.login("admin")
    admin.items("PUT", f"{tenant.path}/secrets/erp", value="hunter2-hunter2")
    tenant.login("viewer").ask("DELETE", f"{tenant.path}/secrets/erp")
    admin.get(f"{tenant.path}/secrets")
    served.tenon.run("secret", "remove", "erp", "--tenant", tenant.name)
    admin.ask("DELETE", f"{tenant.path}/secrets/erp")
    trail = admin.get(f"{tenant.path}/audit", search="secret ")
    assert [(e["operation"], e["outcome"], e["address"], e["parameters"]) for e in trail] == [
        ("secret set", "done", "127.0.0.1", {"name": "erp"}),
        ("secret remove", "refused", "127.0.0.1", {"name": "erp"}),
        ("secret remove", "done", "local", {"name": "erp"}),
        ("secret remove", "failed", "127.0.0.1", {"name": "erp"}),
    ]
    assert {entry["tenant"] for entry in admin.get(f"{tenant.path}/audit")} == {tenant.name}
