"""What a definition from a tenant's user cannot reach. Every server here is the test's own."""

import pytest

from support.http_server import Reply
from support.served import Served, as_file
from support.waiting import wait_until

PRIVATE = "the address is private"


@pytest.fixture
def attempt(tenant):
    """Previews a flow as the tenant's admin, and gives all that comes back as text."""
    author = tenant.login("admin")

    def preview(source, *others, **changes):
        flow = tenant.definition(source=source | {"id": "id"}, map={"id": "{{ id }}"}) | changes
        return author.ask(
            "POST", f"{tenant.path}/preview", target=as_file(flow, *others)
        ).body.decode()

    return preview


@pytest.fixture
def allow(served, tenant):
    return lambda port: served.admin.post(f"{tenant.path}/networks", network=f"127.0.0.1:{port}")


def test_it_reads_no_environment(tenant, attempt):
    (tenant.folder / "in.json").write_text('[{"id": 1}]')
    said = attempt({"file": {"path": "in.json"}}, map={"size": "${OPERATORS_OWN}"})
    assert ("cannot be read" in said, "operator's secret" in said) == (True, False)


def test_it_reads_and_writes_only_its_own_folder(served, tenant, attempt, new_tenant_here):
    other = new_tenant_here()
    outside = other.folder / "in.json"
    outside.write_text('[{"id": "not yours"}]')
    (tenant.folder / "in.json").write_text('[{"id": "yours"}]')
    (tenant.folder / "links").mkdir()
    (tenant.folder / "links/linked.json").symlink_to(outside)
    (tenant.folder / "dangling.jsonl").symlink_to(other.folder / "made.jsonl")
    assert '"yours"' in attempt({"file": {"path": "./*.json"}})
    for path in (
        str(outside),
        f"../{other.name}/in.json",
        f".*/{other.name}/in.json",
        f"\\.\\./{other.name}/*.json",
        "links/../../*.json",
        "links/linked.json",
        "links/*.json",
    ):
        said = attempt({"file": {"path": path}})
        assert ("outside the folder" in said, "not yours" in said) == (True, False), path
    for path in (f"../{other.name}/made.jsonl", "dangling.jsonl"):
        assert "outside the" in attempt(
            {"file": {"path": "in.json"}}, target={"file": {"path": path}}
        )


def test_it_reaches_only_the_private_addresses_allowed(
    served, tenant, attempt, allow, new_http_server, new_tenant_here
):
    allowed, closed = new_http_server(), new_http_server()
    hidden = closed.route("/", [{"id": "hidden"}])
    url = allowed.route("/", [{"id": "shown"}])
    served.admin.post(f"{new_tenant_here().path}/networks", network="127.0.0.0/8")
    assert PRIVATE in attempt({"http": {"url": url}})
    assert tenant.login().ask("POST", f"{tenant.path}/networks", network="0.0.0.0/0").status == 403

    allow(allowed.server_port)
    assert '"shown"' in attempt({"http": {"url": url}})
    redirect = allowed.route("/away", Reply(status=302, headers={"Location": hidden}))
    spellings = ("localhost", "2130706433", "[::ffff:127.0.0.1]")
    for way in (hidden, redirect, *(hidden.replace("127.0.0.1", host) for host in spellings)):
        assert PRIVATE in attempt({"http": {"url": way}}), way
    oauth = {"oauth2": {"token_url": hidden, "client_id": "a", "client_secret": "b"}}
    assert PRIVATE in attempt({"http": {"url": url, "auth": oauth}})
    assert "proxy must" in attempt({"http": {"url": hidden, "proxy": allowed.url}})
    assert "outside the" in attempt({"http": {"url": url, "tls": {"ca": "../../secrets.key"}}})
    assert closed.received("/") == []

    served.admin.items(
        "DELETE", f"{tenant.path}/networks", network=f"127.0.0.1:{allowed.server_port}"
    )
    assert PRIVATE in attempt({"http": {"url": url}})


def test_a_database_is_reached_by_the_same_rules(attempt, allow, new_database, http_server):
    database = new_database("CREATE TABLE t (id text PRIMARY KEY); INSERT INTO t VALUES ('row')")

    def read(url, kind="postgres"):
        return attempt({kind: {"url": url, "table": "t"}})

    assert PRIVATE in read(database.url)
    allow(database.cluster.port)
    assert '"row"' in read(database.url)
    mysql = f"mysql://a:b@localhost:{http_server.server_port}/c"
    for url, kind, refusal in [
        (f"{database.url}?hostaddr=127.0.0.1", "postgres", "may not set hostaddr"),
        (f"{database.url}?passfile=x", "postgres", "may not set passfile"),
        (f"{database.url}?service=x", "postgres", "may not set service"),
        (f"{database.url}?sslkey=../x", "postgres", "outside the folder"),
        (f"{database.url}?host=/nonexistent", "postgres", "one host"),
        (f"{database.url}?port={http_server.server_port}", "postgres", PRIVATE),
        (mysql, "mysql", PRIVATE),
        (f"{mysql}?socket=/nonexistent", "mysql", "may not set socket"),
        (f"{mysql}?ssl-key=../x", "mysql", "outside the folder"),
    ]:
        assert refusal in read(url, kind), url


def test_it_borrows_no_password_and_no_proxy_from_the_server(tenon, new_database, new_http_server):
    database = new_database("CREATE TABLE t (id text PRIMARY KEY)")
    proxy, source = new_http_server(), new_http_server()
    served = Served(tenon, env={"PGPASSWORD": database.cluster.password, "all_proxy": proxy.url})
    served.admin.post("/tenants/*/networks", network="127.0.0.1")
    author = served.login("admin", "acme")

    def check(client, url):
        file = as_file({"connection": "c", "url": url})
        return client.ask("POST", "/tenants/acme/check", files=[file], connect=True).json

    bare = database.url.replace(f":{database.cluster.password}@", "@")
    assert "error" not in check(served.admin, bare)
    assert "password authentication failed" in check(author, bare)["error"]["message"]
    # A spelling of loopback that is not exempt from the environment's proxy.
    url = source.route("/", {}).replace("127.0.0.1", "[::ffff:127.0.0.1]")
    check(author, url)
    assert (len(source.received("/")), proxy.received("/")) == (1, [])
    check(served.admin, url)
    assert len(proxy.received("/")) == 1


def test_its_alerts_are_held_to_the_same_addresses(tenant, http_server):
    author = tenant.login()
    mail = {"from": "a@example.com", "to": "b@example.com"}
    for keys in (
        {"url": http_server.route("/", {})},
        {"url": f"smtp://127.0.0.1:{http_server.server_port}", "mail": mail},
    ):
        file = as_file({"connection": "ops", **keys}, {"alert": "tell", "to": "ops"})
        author.post("/tenants/~/definitions", files=[file], keep_state=True)
        assert PRIVATE in author.ask("POST", "/tenants/~/alerts/tell/test").error["message"]


def test_it_cannot_be_of_another_tenant_or_of_all(tenant):
    author = tenant.login()
    for definition, refusal in [
        (tenant.definition(tenant="default"), "belongs to tenant default"),
        ({"sync": "s", "master": "x"}, "serves all tenants"),
        ({"vendor": "v"}, "serves all tenants"),
    ]:
        answer = author.ask("POST", "/tenants/~/definitions", files=[as_file(definition)])
        assert refusal in answer.error["message"]


def test_it_takes_pushes_only_at_its_own_paths(tenant):
    author = tenant.login()
    for name, where in [("a", {"listen": "127.0.0.1:1"}), ("b", {"path": "/default/orders"})]:
        source = {"webhook": {"key": "0123456789abcdef", **where}, "id": "id"}
        author.post(
            "/tenants/~/definitions", files=[as_file(tenant.definition(flow=name, source=source))]
        )
    wait_until(lambda: str(author.get("/tenants/~/overview")).count("takes pushes only") == 2)


@pytest.mark.parametrize("part", ["connection", "settings"])
def test_its_part_confines_the_operators_flow_wherever_that_runs(served, tenant, http_server, part):
    url = http_server.route("/", [{"id": 1}])
    own, call = {
        "connection": ({"connection": "shop", "url": url}, {"connection": "shop", "url": "/"}),
        "settings": ({"settings": "main", "vars": {"shop": url}}, {"url": "{{ vars.shop }}"}),
    }[part]
    flow = tenant.definition(source={"http": call, "id": "id"}, map={"a": 1}, schedule="0 0 1 1 *")
    tenant.login().post("/tenants/~/definitions", files=[as_file(own)])
    served.admin.post(f"{tenant.path}/definitions", files=[as_file(flow)])

    def run(*words, expect):
        return served.tenon.run(*words, "--tenant", tenant.name, expect=expect).stderr

    assert PRIVATE in run("run", "orders", expect=1)
    edited = served.tenon.write("edited.yaml", own | {"tenant": tenant.name})
    assert "stays confined" in run("apply", edited, expect=0)
    assert (
        PRIVATE
        in served.admin.ask("POST", f"{tenant.path}/preview", target="orders").error["message"]
    )
    assert http_server.received("/") == []
    run("apply", edited, "--trust", expect=0)
    assert served.admin.post(f"{tenant.path}/preview", target="orders")[0]["id"] == "1"
