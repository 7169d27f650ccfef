"""Commands against a server, with --server."""

import pytest

from support.http_server import Stall
from support.waiting import wait_for_value, wait_until


@pytest.fixture
def remote(served, tenon):
    """A tenon in a folder of its own, which has no store."""
    tenon.env |= {"TENON_SERVER": served.url, "TENON_TOKEN": served.token}
    yield tenon
    assert not tenon.store.exists()


def test_a_command_prints_the_same_here_and_there(served, tenant, remote):
    tenant.load([{"id": 2**62 + n, "no": f"单{n}", "amount": n or None} for n in range(60)])
    for words in [
        ["status"],
        ["records", "orders"],
        ["records", "orders", "--json"],
        ["records", "orders", "单3", "单4"],
        ["records", "odrers"],
        ["reconcile", "orders"],
        ["export"],
    ]:
        here, there = (
            runner.run(*words, "--tenant", tenant.name, expect=None)
            for runner in (served.tenon, remote)
        )
        assert (there.status, there.stdout, there.stderr) == (here.status, here.stdout, here.stderr)


def test_files_and_secrets_travel_and_a_limited_token_needs_no_tenant(served, tenant, remote):
    (token,) = served.admin.post(f"{tenant.path}/tokens", role="admin")
    remote.env["TENON_TOKEN"] = token["token"]
    (tenant.folder / "in.json").write_text('[{"id": 1, "no": "a"}]')
    remote.write("flow.yaml", tenant.definition(map={"key": "{{ secret.key | length }}"}))
    remote.run("secret", "set", "key", stdin="密钥 x\n")
    assert "+ schedule" in remote.run("apply", "flow.yaml", "--dry-run").stdout
    assert remote.json("run", "flow.yaml")[0]["tenant"] == tenant.name
    assert (tenant.folder / "out.jsonl").read_text() == '{"key":4}\n'
    assert "limited" in remote.run("status", "--tenant", "default", expect=1).stderr


def test_a_stopped_command_stops_its_call(served, tenant, remote, http_server):
    source = {"http": {"url": http_server.route("/slow", Stall())}, "id": "id"}
    remote.write("flow.yaml", tenant.definition(source=source, schedule="0 0 1 1 *"))
    process = remote.start("run", "flow.yaml", "--tenant", tenant.name)
    wait_until(lambda: http_server.received("/slow"), "the request")
    assert "stopped" in process.stop(expect=1).stderr
    wait_for_value(
        lambda: [entry["outcome"] for entry in served.admin.get(f"{tenant.path}/audit")],
        ["started", "failed"],
    )


def test_what_cannot_be_done_there_says_why(served, remote, http_server):
    assert "this machine" in remote.run("init", "--server", served.url, expect=2).stderr
    assert "TENON_TOKEN" in remote.run("status", env={"TENON_TOKEN": ""}, expect=2).stderr
    assert "token is wrong" in remote.run("status", env={"TENON_TOKEN": "x"}, expect=1).stderr
    other = http_server.route("/", {})
    assert "not as tenon does" in remote.run("status", "--server", other, expect=1).stderr
