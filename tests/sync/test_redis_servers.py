"""Sentinel, and tenants that have a Redis of their own."""

import signal

import pytest

from support.redis_server import Redis
from support.waiting import wait_for_value, wait_until
from sync.rig import FILE, usernames

STREAM = "tenant:1001:sync"


@pytest.fixture
def new_sentinel(new_server_folder, cleanup):
    def start(primary):
        folder = new_server_folder()
        (folder / "sentinel.conf").write_text(f"""
            requirepass p@ss
            sentinel monitor cache 127.0.0.1 {primary.port} 1
            sentinel down-after-milliseconds cache 1000
            sentinel failover-timeout cache 3000""")
        return cleanup.enter_context(Redis(folder, "--sentinel", config="sentinel.conf"))

    return start


def sentinel_url(*ports, service="cache"):
    hosts = ",".join(f"127.0.0.1:{port}" for port in ports)
    return f"redis+sentinel://{hosts}/{service}?sentinel_password=p%40ss"


def test_after_a_failover_a_redelivered_update_does_not_revive_a_deleted_user(
    rig, new_redis, new_sentinel
):
    primary = rig.redis
    primary.client.config_set("repl-diskless-sync-delay", 0)
    replica = new_redis("--replicaof", "127.0.0.1", str(primary.port))
    wait_until(lambda: replica.client.info()["master_link_status"] == "up", "replication")
    gone, sentinel = new_redis(), new_sentinel(primary)
    gone.stop()
    rig.define(redis=sentinel_url(gone.port, sentinel.port))
    rig.add_user("ann")
    rig.converge()
    rig.master.execute("UPDATE users SET nickname = 'updated'")
    rig.publish()
    rig.receive()
    rig.await_convergence(1001)
    rig.master.execute("DELETE FROM users")
    rig.await_convergence(1001)

    # The replica is where it would be had it missed the delete and every acknowledgement.
    wait_until(lambda: replica.client.xrange(STREAM) == primary.client.xrange(STREAM))
    primary.process.send_signal(signal.SIGSTOP)
    replica.client.config_set("replica-read-only", "no")
    for entry, fields in replica.client.xrange(STREAM):
        if '"delete"' in fields["events"]:
            replica.client.xdel(STREAM, entry)
    replica.client.xgroup_setid(STREAM, "subapp-t1001", "0")
    rig.add_user("bob")

    wait_for_value(lambda: usernames(rig.a), ["bob"], timeout=90)
    assert replica.client.role()[0] == "master"
    assert "updated" in str(replica.client.xrange(STREAM))


def test_sentinel_that_does_not_know_the_service_says_so(rig, new_sentinel):
    rig.define(redis=sentinel_url(new_sentinel(rig.redis).port, service="cash"))
    assert 'knows no service "cash"' in rig.tenon.run("check", "--connect", FILE, expect=1).stderr


def test_tenant_with_a_redis_of_its_own_fails_alone(rig, new_redis):
    own = new_redis()
    rig.definition["instances"][1]["redis"] = own.url
    rig.define()
    rig.add_staff("ann", 1001)
    rig.add_staff("bob", 1002)
    rig.converge()
    assert rig.redis.client.keys("tenant:1002*") == own.client.keys("tenant:1001*") == []

    own.stop()
    rig.add_user("cat", 1001)
    rig.add_user("dan", 1002)
    assert [row["result"] for row in rig.run(expect=1).rows] == ["caught up", "failed"]
    follower = rig.follow()
    rig.add_user("eve", 1001)
    rig.await_convergence(1001)
    wait_until(lambda: "for tenant 1002: Redis" in (rig.status()[None]["error"] or ""))
    own.start()
    rig.await_convergence()

    follower.stop()
    rig.command("remove")
    assert rig.redis.client.keys() == own.client.keys() == []


def test_instances_of_one_tenant_need_the_same_redis(rig):
    rig.definition["instances"][1] |= {"tenant": 1001, "redis": f"{rig.redis.url}/1"}
    rig.define()
    assert "share a stream" in rig.run(expect=2).stderr
