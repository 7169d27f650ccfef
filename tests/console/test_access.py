from support.http_server import Reply
from support.served import as_file

VIEWER = {"name": "vera", "password": "another long password"}


def test_the_first_admin_is_set_up_and_signs_in_again(served, travel):
    link = f"{served.url}/#/setup/{served.setup_code}"
    travel("access.setUp", served.url, link=link, **VIEWER)
    assert [(user["name"], user["role"]) for user in served.admin.get("/tenants/*/users")] == [
        ("vera", "admin")
    ]


def test_an_admin_makes_logins_and_a_viewer_sees_one_tenant(
    served, as_admin, travel, run_orders, http_server
):
    for tenant in ("acme", "globex"):
        run_orders([{"code": "A"}], Reply("no", 400), tenant, expect=3)
    erp = {
        "connection": "erp",
        "url": http_server.url,
        "check": "me",
        "auth": {"bearer": "{{ secret.erp }}"},
    }
    http_server.route("/me", {})
    bot = {"connection": "bot", "url": http_server.route("/hook", {})}
    alert = {"alert": "on-call", "to": "bot", "when": ["stalled"]}
    served.admin.post("/tenants/acme/definitions", files=[as_file(erp, bot, alert)])

    token = as_admin("access.administer", user=VIEWER, secret="s3cret-of-acme")
    assert http_server.received("/me")[0].headers["Authorization"] == "Bearer s3cret-of-acme"
    assert [request.json["alert"] for request in http_server.received("/hook")] == ["on-call"]
    assert served.client(token).get("/session")[0]["role"] == "viewer"

    seen = travel("access.lookAround", served.url, VIEWER)
    assert {"Flows", "Definition"} <= set(seen["links"])
    assert not {"Syncs", "Users", "Tokens"} & set(seen["links"])
    assert not {"Pause", "Run now"} & set(seen["buttons"])
    assert not seen["checkboxes"]


def test_an_edit_outlives_the_session(tenon, as_admin, admin, run_orders):
    run_orders([], tenant="acme")
    as_admin("access.outliveTheSession", password=admin["password"])
    assert "schedule: 2h" in tenon.run("export", "--tenant", "acme").stdout
