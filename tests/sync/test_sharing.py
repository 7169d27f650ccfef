"""Several processes that follow one sync, as each `tenon serve` does."""

import signal

import pytest

from support.waiting import wait_for_value, wait_until
from sync.rig import Rig, usernames

HOLDER = """SELECT application_name FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND classid = hashtext('tenon receive')::oid
    AND datname = current_database()"""


def await_holders(rig, count):
    def holders():
        found = [tenant.value(HOLDER) for tenant in rig.tenants.values()]
        return all(found) and len(set(found)) == count

    wait_until(holders, f"{count} processes to hold the instances")


def change_both(rig, name):
    for tenant in rig.tenants:
        rig.add_user(f"{name} {tenant}", tenant)


def test_instances_spread_when_a_process_joins_and_return_when_it_dies(rig):
    first = rig.follow()
    await_holders(rig, 1)
    rig.follow()
    await_holders(rig, 2)
    change_both(rig, "shared")
    rig.await_convergence()

    first.kill()
    change_both(rig, "alone")
    rig.await_convergence()
    await_holders(rig, 1)


def test_process_frozen_in_a_transaction_is_replaced_and_changes_nothing_when_it_wakes(rig):
    change_both(rig, "first")
    frozen = rig.follow()
    rig.await_convergence()
    with rig.a.connect(autocommit=False) as blocker:
        blocker.execute("LOCK users")
        rig.master.execute("UPDATE users SET nickname = 'old'")
        wait_until(lambda: rig.a.rows("SELECT FROM pg_locks WHERE NOT granted"), "the write")
        frozen.send_signal(signal.SIGSTOP)

    other = rig.follow()
    rig.master.execute("UPDATE users SET nickname = 'new'")
    rig.await_convergence()
    assert "takes over" in other.stderr

    versions = rig.a.rows("SELECT xmin::text FROM users")
    frozen.send_signal(signal.SIGCONT)
    await_holders(rig, 2)
    change_both(rig, "last")
    rig.await_convergence()
    assert rig.a.rows("SELECT xmin::text FROM users WHERE nickname = 'new'") == versions


def test_event_that_a_deposed_receiver_has_read_is_still_applied(rig):
    rig.converge()
    rig.follow()
    await_holders(rig, 1)
    event = (
        '{"tenantId": 1001, "entityType": "users", "entityId": 1, "action": "create",'
        ' "data": {"username": "ann"}, "eventId": "e1"}'
    )
    thief = rig.redis.client.pipeline(transaction=True)
    thief.xadd("tenant:1001:sync", {"event": event})
    thief.xreadgroup("subapp-t1001", "tenon", {"tenant:1001:sync": ">"})
    thief.execute()
    wait_for_value(lambda: usernames(rig.a), ["ann"])


@pytest.mark.soak
def test_instances_too_many_for_frequent_heartbeats_still_hear_of_a_load(
    tenon, master, new_tenant, redis
):
    rig = Rig.directory(tenon, master, {n: new_tenant() for n in range(1, 71)}, redis)
    master.execute("""INSERT INTO users ("tenantId", username)
        SELECT n, 'u' || n FROM generate_series(1, 70) n""")
    rig.follow()
    rig.follow()
    rig.await_convergence()

    redis.client.flushall()
    master.execute("TRUNCATE users CASCADE")
    rig.await_convergence()
    rig.add_user("last", 2)
    rig.converge()
