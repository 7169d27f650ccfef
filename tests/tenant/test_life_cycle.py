"""Adding, suspending, exporting and removing tenants."""

import json
import subprocess

import psycopg
import pytest
import redis as redis_client

from support.chaos import fault_points
from support.tenon import KILLED
from support.waiting import wait_for_value

NOTES = {
    "001.sql": "CREATE TABLE notes (id int PRIMARY KEY, text text); INSERT INTO notes VALUES (0)",
    "notes.yaml": {
        "flow": "notes",
        "source": {"file": {"path": "notes.json"}, "id": "id"},
        "target": {"postgres": {"url": "{{ secret.database_url }}", "table": "notes"}},
    },
    "notes.json": '[{"id": 1, "text": "hello"}]',
}


def usernames(database):
    return database.column("SELECT username FROM users ORDER BY 1")


def add_user(saas, name, tenant=1001):
    saas.master.execute('INSERT INTO users ("tenantId", username) VALUES (%s, %s)', [tenant, name])


def is_paused(saas, flow):
    return saas.tenon.json("status", flow, "--tenant", "acme")[0]["paused"]


def test_a_tenant_gets_its_own_rows_from_a_master_with_tables_of_its_own(new_saas, master, redis):
    saas = new_saas(master, redis)
    master.execute("""
        INSERT INTO users ("tenantId", username, profile, "resetToken")
        VALUES (1001, 'ann', '{"a": 1}', 'TOKEN'), (1002, 'bob', NULL, NULL);
        INSERT INTO employees ("tenantId", "userId", salary)
        SELECT "tenantId", id, 1234.50 FROM users""")
    steps = saas.add().rows
    assert [row["step"] for row in steps] == [
        *("database", "redis", "setup", "migrations", "sync", "flows", "app")
    ]
    shown = saas.show()
    assert (shown["state"], shown["id"], shown["plugins"]) == ("active", "1001", ["directory"])
    assert saas.database().rows(
        'SELECT username, profile, salary::text FROM users u JOIN employees ON "userId" = u.id'
    ) == [("ann", {"a": 1}, "1234.50")]
    assert "resetToken" in saas.tenon.run("export", "directory").stdout
    saas.tenon.run("sync", "verify", "directory")
    refused = saas.tenon.run("account", "list", "--tenant", "acme", expect=2)
    assert "master's own application" in refused.stderr


def test_tenants_cannot_reach_each_other(saas):
    saas.add()
    saas.add("租户乙", 10012)
    own, other = saas.credentials(), saas.credentials("租户乙")
    psycopg.connect(own["DATABASE_URL"]).close()
    with pytest.raises(psycopg.OperationalError, match="permission denied for database"):
        psycopg.connect(own["DATABASE_URL"], dbname=saas.show("租户乙")["database"])

    client = redis_client.Redis.from_url(own["REDIS_URL"])
    client.set("tenant:1001:cache", 1)
    for command in ("XLEN tenant:10012:sync", "GET tenon:sync", "KEYS *", "SCAN 0", "FLUSHALL"):
        with pytest.raises(redis_client.exceptions.NoPermissionError):
            client.execute_command(*command.split())

    password = psycopg.conninfo.conninfo_to_dict(other["DATABASE_URL"])["password"]
    stored = b"".join(p.read_bytes() for p in saas.tenon.store.rglob("*") if p.is_file())
    assert password.encode() not in stored
    assert not any(password in run.stdout + run.stderr for run in saas.tenon.processes)


def test_a_wrong_order_is_refused_before_anything_is_made(plain):
    plain.add()
    for order, cause in [
        (("other", 1001), "the ID 1001 is tenant acme's"),
        (("acme", 7), "exists, with the ID 1001"),
        (("other", "007"), "whole number"),
        (("default", 8), "operator's own"),
        (("other", 9, "ghost"), 'no plugin named "ghost"'),
    ]:
        assert cause in plain.add(*order, expect=2).stderr
    assert [row["name"] for row in plain.tenon.json("tenant", "list")] == ["acme"]
    assert plain.made() == [plain.show()["database"]]


def test_the_same_command_finishes_after_a_kill_at_any_step(new_saas, master, redis):
    saas = new_saas(master, redis)
    saas.plugin("notes", NOTES, requires=["directory"])
    add_user(saas, "ann")
    order = saas.order("acme", 1001, "notes")
    removal = ["tenant", "remove", "acme", "--purge", "--confirm", "acme"]
    adding = ["begun", "role-made", "database-made", "step-done", "step-done:2", "migration-run"]
    adding += ["migration-committed", "migration-run", "step-done:4", "roster-changed"]
    adding += ["step-done:5", "flows-applied", "step-done:7"]
    removing = ["begun", "roster-changed", "step-done:4", "sync-deleted", "database-dropped"]
    removing += ["servers-purged", "step-done:6"]
    named = {f"tenant.{point.split(':')[0]}" for point in adding + removing}
    assert named == {name for name in fault_points("tenant", "ops") if name.startswith("tenant.")}

    for point in adding:
        saas.tenon.crash(f"tenant.{point}", *order)
    assert saas.show()["state"] == "provisioning"
    saas.tenon.run(*order)
    saas.tenon.run(*order)
    shown = saas.show()
    assert (shown["state"], shown["plugins"]) == ("active", ["directory", "notes"])
    assert saas.made() == saas.roles() == [shown["database"]]
    assert usernames(saas.database()) == ["ann"]
    saas.tenon.run("run", "notes", "--tenant", "acme")
    assert saas.database().rows("TABLE notes ORDER BY id") == [(0, None), (1, "hello")]

    for point in removing:
        saas.tenon.run(*removal, fault=f"tenant.{point}", expect=KILLED)
    saas.tenon.run(*removal)
    assert saas.made() == saas.roles() == saas.tenon.json("tenant", "list") == []
    assert (redis.client.keys(), redis.client.acl_users()) == ([], ["default"])
    assert master.column("SELECT tgname FROM pg_trigger WHERE NOT tgisinternal") == []
    saas.add("acme", 1001, "notes")
    assert saas.tenon.json("records", "notes", "--tenant", "acme") == []


def test_a_suspended_tenant_is_shut_out_and_catches_up_when_resumed(saas):
    saas.plugin("notes", {**NOTES, "more.yaml": NOTES["notes.yaml"] | {"flow": "mine"}})
    saas.add("acme", 1001, "notes")
    add_user(saas, "ann")
    urls = saas.credentials()
    follower = saas.tenon.start("run", "directory", "--follow")
    database = saas.database()
    wait_for_value(lambda: usernames(database), ["ann"])
    saas.tenon.run("pause", "mine", "--tenant", "acme")

    session = psycopg.connect(urls["DATABASE_URL"])
    saas.tenon.run("tenant", "suspend", "acme")
    with pytest.raises(psycopg.OperationalError):
        session.execute("SELECT 1")
    with pytest.raises(psycopg.OperationalError):
        psycopg.connect(urls["DATABASE_URL"])
    assert saas.redis.client.acl_users() == ["default"]
    assert saas.show()["state"] == "suspended"
    assert is_paused(saas, "notes")
    assert "is suspended" in saas.add(expect=1).stderr
    saas.master.execute("DELETE FROM users")
    add_user(saas, "bob")

    saas.tenon.run("tenant", "resume", "acme")
    assert usernames(saas.database()) == ["bob"]
    psycopg.connect(urls["DATABASE_URL"]).close()
    assert (is_paused(saas, "notes"), is_paused(saas, "mine")) == (False, True)
    assert "error" not in follower.stop().stderr


def test_a_flow_that_comes_after_a_suspension_is_not_scheduled(saas, http_server):
    saas.add()
    saas.tenon.run("tenant", "suspend", "acme")
    for tenant in ("acme", "globex"):
        source = {"http": {"url": http_server.route(f"/{tenant}", [])}, "id": "id"}
        target = {"file": {"path": f"{tenant}.jsonl"}}
        flow = {"flow": "late", "schedule": "50ms", "source": source, "target": target}
        saas.tenon.run("apply", saas.tenon.write("late.yaml", flow), "--tenant", tenant)
    saas.tenon.start("run", "late", "--all-tenants", "--follow")
    wait_for_value(lambda: len(http_server.received("/globex")) > 5, True)
    assert http_server.received("/acme") == []


def test_removing_revokes_and_frees_the_outbox_but_keeps_the_data(saas):
    saas.add()
    saas.add("globex", 1002)
    add_user(saas, "ann")
    saas.tenon.run("run", "directory")
    urls, database = saas.credentials(), saas.database()
    assert (
        "--confirm acme" in saas.tenon.run("tenant", "remove", "acme", "--purge", expect=2).stderr
    )

    saas.tenon.run("token", "create", "--tenant", "acme", "--role", "admin")
    saas.tenon.run("tenant", "remove", "acme")
    assert saas.tenon.json("token", "list", "--all-tenants") == []
    assert saas.master.column("SELECT DISTINCT tenant FROM tenon.directory_journal") == ["1002"]
    assert saas.redis.client.keys("tenant:1001:*") == []
    assert saas.redis.client.acl_users() == ["default", saas.show("globex")["database"]]
    add_user(saas, "late")
    assert [row["instance"] for row in saas.tenon.json("run", "directory")] == ["globex"]
    assert (saas.show()["state"], usernames(database)) == ("removed", ["ann"])

    saas.add()
    assert usernames(database) == ["ann", "late"]
    with pytest.raises(psycopg.OperationalError, match="password"):
        psycopg.connect(urls["DATABASE_URL"])


def test_an_export_restores_into_an_empty_database(plain, new_database):
    plain.plugin("notes", NOTES)
    plain.add("acme", 1001, "notes")
    plain.tenon.run("run", "notes", "--tenant", "acme")
    plain.tenon.run("tenant", "suspend", "acme")
    plain.tenon.run("tenant", "export", "acme", "out")
    out, copy = plain.tenon.folder / "out", new_database()
    restore = ["psql", "-qv", "ON_ERROR_STOP=1", "-f", out / "database.sql", copy.url]
    subprocess.run(restore, check=True, stdout=subprocess.DEVNULL)
    assert copy.column("SELECT text FROM notes WHERE id = 1") == ["hello"]
    assert json.loads((out / "notes.records.jsonl").read_text())["content"]["text"] == "hello"
    assert json.loads((out / "tenant.json").read_text())["id"] == "1001"
    plain.tenon.run("check", out / "definitions.yaml")
    assert "new or an empty" in plain.tenon.run("tenant", "export", "acme", "out", expect=2).stderr


def test_tenants_join_the_operators_own_sync(new_saas, master, new_tenant):
    saas, listed = new_saas(master), new_tenant()
    sync = {
        "sync": "directory",
        "master": "${MASTER_URL}",
        "tables": {"users": {"tenant": "tenantId", "exclude": ["phone"]}},
        "instances": [{"tenant": 1002, "id": "listed", "database": listed.url}],
    }
    saas.tenon.run("run", saas.tenon.write("sync.yaml", sync))
    saas.add()
    master.execute("""INSERT INTO users ("tenantId", username, phone)
                      VALUES (1001, 'ann', '1'), (1002, 'bob', '2')""")
    assert [row["instance"] for row in saas.tenon.json("run", "sync.yaml")] == ["listed", "acme"]
    assert saas.database().rows("SELECT username, phone FROM users") == [("ann", None)]
    saas.tenon.run("tenant", "remove", "acme")
    add_user(saas, "cat", 1002)
    saas.tenon.run("run", "directory")
    assert usernames(listed) == ["bob", "cat"]

    saas.define(master=listed.url)
    assert 'another "master"' in saas.add("other", 3, expect=2).stderr


def test_a_database_that_is_gone_is_not_made_again_empty(plain):
    plain.add()
    plain.database().drop()
    assert "is not on the template's server" in plain.add(expect=1).stderr
    assert (plain.show()["step"], plain.made()) == ("database", [])
