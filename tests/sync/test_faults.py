"""Crashes, outages and restores only delay a sync."""

import signal
import subprocess

import pytest

from support.directory import MASTER_SCHEMA, TENANT_SCHEMA
from support.postgres import BIN
from support.waiting import wait_for_value, wait_until
from sync.rig import FILE, Rig, local_ids, usernames

STREAM = "tenant:1001:sync"


def copy_of(database):
    """The database as it is now, in a new one."""
    name = f"{database.name}_copy"
    database.cluster.admin.execute(
        f"CREATE DATABASE {name} TEMPLATE {database.name} OWNER {database.user}"
    )
    return name


def restore(database, backup):
    database.drop()
    database.cluster.admin.execute(f"ALTER DATABASE {backup} RENAME TO {database.name}")


def backlog(rig, rows):
    """Changes of about a kilobyte, so that few rows make many entries."""
    rig.master.execute(f"""INSERT INTO users ("tenantId", username, nickname)
        SELECT 1001, 'u' || n, repeat(md5(n::text), 30) FROM generate_series(1, {rows}) n""")


def test_every_gap_between_durable_steps_survives_a_crash(rig):
    rig.add_staff("first")
    rig.tenon.crash("publish.trigger-changed:2", "run", FILE)
    rig.converge()
    for point in [
        "apply.load-begun",
        "load.after-entry",
        "load.before-end",
        "apply.before-sweep-commit",
    ]:
        rig.a.execute("UPDATE users SET nickname = 'drift'")
        rig.tenon.crash(point, "sync", "repair", FILE)
        rig.converge()
    for point in [
        "publish.before-commit",
        "publish.after-commit",
        "publish.after-append",
        "apply.after-read",
        "apply.before-commit",
        "apply.after-commit",
        "apply.after-ack",
    ]:
        rig.add_staff(point)
        rig.master.execute("UPDATE users SET nickname = %s", [point])
        rig.tenon.crash(point, "run", FILE)

    rig.converge()

    assert rig.redis.client.xinfo_groups(STREAM)[0]["pending"] == 0


def test_interrupted_load_under_traffic_ends_as_the_master_is(rig):
    backlog(rig, 9000)
    rig.tenon.crash("apply.after-commit", "run", FILE)
    loaded = local_ids(rig.a)
    assert 0 < len(loaded) < 9000
    rig.master.execute("DELETE FROM users WHERE id % 10 = 0")
    process = rig.follow()
    for step in range(1, 6):
        rig.master.execute(f"""DELETE FROM users WHERE id % 100 = {step};
            UPDATE users SET phone = '{step}' WHERE id % 100 BETWEEN 1 AND 9""")

    rig.await_convergence()

    process.stop()
    assert all(loaded.get(source, local) == local for source, local in local_ids(rig.a).items())


def test_large_transaction_keeps_its_progress_through_a_kill(rig):
    rig.run()
    backlog(rig, 20_000)
    rig.add_user("other", 1002)
    rig.tenon.crash("apply.after-commit:2", "run", FILE)
    done = len(usernames(rig.a))
    assert 0 < done < 20_000

    assert rig.run().rows[0]["events"] == 20_000 - done

    assert rig.differences() == []


def test_offline_tenant_has_a_bounded_stream_and_notices_what_was_trimmed(rig):
    rig.add_staff("deleted")
    rig.run()
    rig.publish()
    rig.master.execute("DELETE FROM users")
    backlog(rig, 16_000)
    wait_for_value(
        lambda: (
            rig.status()["t1001"]["lag_events"] > 16_000 and rig.status()[None]["outbox_events"]
        ),
        0,
    )
    client = rig.redis.client
    assert sum(len(fields["events"]) for _, fields in client.xrange(STREAM)) < 14 << 20
    client.xreadgroup("subapp-t1001", "tenon", {STREAM: ">"}, count=5)
    client.xtrim(STREAM, maxlen=3, approximate=False)

    rig.receive()

    wait_for_value(lambda: rig.status()["t1001"]["lag_events"], 0)
    assert rig.differences(1001) == []
    wait_until(lambda: client.xlen(STREAM) < 5, "the stream to be emptied")


@pytest.mark.parametrize("loss", ["restart", "flush"])
def test_emptied_redis_is_refilled_without_a_restart(rig, loss):
    rig.run()
    publisher, receiver = rig.publish(), rig.receive()
    rig.add_user("before")
    rig.await_convergence(1001)
    receiver.send_signal(signal.SIGSTOP)
    for name in ["read by the frozen receiver", "lost"]:
        rig.add_user(name)
        wait_until(lambda name=name: name in str(rig.stream_events()))

    rig.redis.restart_empty() if loss == "restart" else rig.redis.client.flushall()
    receiver.send_signal(signal.SIGCONT)

    rig.await_convergence(1001)
    assert (publisher.running, receiver.running) == (True, True)
    assert rig.redis.client.xinfo_groups(STREAM)[0]["name"] == "subapp-t1001"


def test_redelivered_update_does_not_revive_a_deleted_user(rig):
    rig.add_user("ann")
    rig.run()
    rig.master.execute("UPDATE users SET nickname = 'updated'")
    rig.run()
    rig.master.execute("DELETE FROM users")
    rig.run()
    for _, fields in rig.redis.client.xrange(STREAM)[:-1]:
        rig.redis.client.xadd(STREAM, fields)

    assert rig.run().rows[0]["events"] == 0

    assert (usernames(rig.a), rig.parked()) == ([], [])


def test_silent_redis_is_given_up_on_and_tried_again(rig):
    rig.run()
    process = rig.follow()
    rig.add_user("before")
    rig.await_convergence()
    rig.redis.client.client_pause(6500)
    rig.add_user("during")

    rig.await_convergence()

    assert "timed out" in process.stderr


@pytest.mark.parametrize("fault", ["down", "full"])
def test_lag_is_shown_while_redis_takes_nothing_and_all_arrives_afterwards(rig, fault):
    rig.run()
    rig.follow()
    rig.redis.stop() if fault == "down" else rig.redis.client.config_set("maxmemory", 1)
    rig.add_users(10)
    wait_until(lambda: "Redis" in (rig.status()[None]["error"] or ""))
    wait_for_value(lambda: rig.status()["t1001"]["lag_events"], 10)
    rig.master.execute("UPDATE users SET nickname = 'later'")

    rig.redis.start() if fault == "down" else rig.redis.client.config_set("maxmemory", 0)

    rig.await_convergence()
    wait_for_value(lambda: rig.status()[None]["error"], None)


def test_tenant_that_is_down_or_refuses_a_row_holds_up_no_other(rig, new_tenant):
    down = rig.tenants[1003] = new_tenant()
    rig.define(
        instances=[
            *rig.definition["instances"],
            {"tenant": 1003, "id": "down", "database": down.url},
        ]
    )
    rig.b.execute("INSERT INTO users (username) VALUES ('taken')")
    rig.run()
    rig.follow()
    down.refuse_connections()
    for name, tenant in [("waits", 1003), ("taken", 1002), ("fine", 1001)]:
        rig.add_user(name, tenant)

    rig.await_convergence(1001)

    wait_for_value(
        lambda: [(row.get("state"), row.get("dead")) for row in rig.status().values()][1:],
        [("current", 0), ("needs attention", 1), ("failing", 0)],
    )
    rig.tenon.run("status", expect=3)
    down.accept_connections()
    rig.await_convergence(1003)


def test_history_is_bounded_and_an_abandoned_tenant_is_marked_for_a_load(rig):
    rig.add_user("deleted meanwhile", 1002)
    rig.define(retention="1s")
    rig.run()
    rig.b.refuse_connections()
    rig.follow()
    rig.master.execute("DELETE FROM users")
    rig.add_users(50, 1002)

    wait_until(
        lambda: rig.master.value(
            "SELECT NOT loaded FROM tenon.directory_instances WHERE id = 't1002'"
        )
    )

    wait_for_value(lambda: rig.status()[None]["journal_events"], 0)
    assert rig.status()["t1002"]["needs_load"] is True
    rig.b.accept_connections()
    rig.await_convergence()


def test_restored_master_is_noticed_and_reused_numbers_are_new_rows(rig):
    rig.add_user("kept")
    rig.run()
    backup = copy_of(rig.master)
    rig.add_user("lost")
    lost = rig.add_user("lost too")
    rig.run()
    old_id = local_ids(rig.a)[lost]
    restore(rig.master, backup)
    rig.add_user("same number and position")
    rig.converge()

    assert rig.add_user("same number later") == lost
    rig.converge()

    assert local_ids(rig.a)[lost] != old_id


def test_master_moved_by_a_dump_into_a_new_cluster_goes_on(rig, new_postgres):
    rig.add_staff("before")
    rig.run()
    ids = local_ids(rig.a)
    rig.add_user("still in the outbox")
    moved = new_postgres().create_database()
    dump = subprocess.check_output([BIN / "pg_dump", "--no-owner", rig.master.url])
    subprocess.run([BIN / "psql", "-q", moved.url], input=dump, check=True, capture_output=True)
    rig.master = moved
    rig.define(master=moved.url)
    rig.add_user("after")

    rig.converge()

    assert ids.items() <= local_ids(rig.a).items()


def test_restored_tenant_catches_up_and_gives_no_local_id_twice(rig):
    rig.add_user("kept")
    rig.run()
    backup = copy_of(rig.a)
    gone = rig.add_user("had a token")
    rig.run()
    used = local_ids(rig.a)[gone]
    rig.master.execute(f"DELETE FROM users WHERE id = {gone}")
    rig.add_user("newcomer")
    restore(rig.a, backup)

    rig.converge()

    assert used not in local_ids(rig.a).values()


def test_crash_of_both_databases_only_delays(tenon, new_postgres):
    cluster = new_postgres()
    rig = Rig.directory(
        tenon,
        cluster.create_database(MASTER_SCHEMA),
        {1001: cluster.create_database(TENANT_SCHEMA)},
    )
    process = rig.follow()
    rig.add_staff("before")
    rig.await_convergence()
    backlog(rig, 3000)

    cluster.crash()
    cluster.start()
    rig.add_staff("after")

    rig.await_convergence()
    assert (process.running, rig.parked()) == (True, [])


def test_master_that_commits_asynchronously_loses_nothing_that_a_tenant_has(
    tenon, new_postgres, new_tenant
):
    cluster = new_postgres(synchronous_commit="off", wal_writer_delay="10s")
    rig = Rig.directory(tenon, cluster.create_database(MASTER_SCHEMA), {1001: new_tenant()})
    rig.add_user("loaded")
    rig.converge()
    rig.add_user("published")
    rig.converge()
    rig.add_user("lost in the crash")
    cluster.crash()
    cluster.start()
    rig.add_user("same transaction ID")
    rig.converge()
    assert {"loaded", "published", "same transaction ID"} <= set(usernames(rig.a))


def test_swapped_and_cloned_databases_are_refused_until_adopted(rig, cleanup):
    rig.add_user("a")
    rig.add_user("b", 1002)
    rig.run()
    first, second = rig.definition["instances"]
    rig.define(instances=[first | {"database": rig.b.url}, second | {"database": rig.a.url}])
    assert 'belongs to instance "t1002" of tenant 1002' in rig.run(expect=1).stderr
    assert "belongs to" in rig.receive().wait(expect=1).stderr
    assert (usernames(rig.a), usernames(rig.b)) == (["a"], ["b"])
    clone = rig.a.url.removesuffix(rig.a.name) + copy_of(rig.a)
    rig.define(instances=[first, second, first | {"id": "clone", "database": clone}])
    assert 'belongs to instance "t1001"' in rig.run(expect=1).stderr

    rig.command("repair", "--adopt", "--instance", "clone")

    rig.run()


def test_another_master_or_the_master_as_a_tenant_is_refused(solo, new_database):
    solo.add_user("ann")
    solo.run()
    solo.define(master=new_database(MASTER_SCHEMA).url)
    assert "another master" in solo.run(expect=1).stderr
    solo.define(
        master=solo.master.url, instances=[{"tenant": 1001, "id": "x", "database": solo.master.url}]
    )

    assert "is the sync's master" in solo.run(expect=1).stderr

    assert usernames(solo.a) == usernames(solo.master) == ["ann"]


def test_data_of_a_newer_format_is_refused(rig):
    rig.run()
    for database, table in [(rig.master, "directory_state"), (rig.a, '"syncPosition"')]:
        database.execute(f"UPDATE tenon.{table} SET format = 2")
        assert "has format 2" in rig.run(expect=1).stderr
        database.execute(f"UPDATE tenon.{table} SET format = 1")
    rig.redis.client.xadd(STREAM, {"format": "2", "events": "[]"})

    receiver = rig.receive()

    wait_until(lambda: "has format 2" in receiver.stderr)
