"""Whatever fails and whenever, each tenant ends as the master is, and is never wrong on the way."""

import random
import signal
import time
from collections import Counter
from contextlib import contextmanager, suppress

import pytest

from support.chaos import fault_points
from support.directory import MASTER_SCHEMA, TENANT_SCHEMA
from support.tenon import KILLED
from support.waiting import wait_for_value, wait_until
from sync.rig import FILE, Rig
from sync.writers import STAMP_VERSIONS, TABLES, TENANTS, Writer

POINTS = fault_points("sync")
FAULTS_A_ROUND = 10
LAYOUTS = ("halves", "shared", "in memory")

# Catches what a comparison afterwards cannot: a row that was wrong for a while.
WITNESS = """
CREATE TABLE versions (name text PRIMARY KEY, at timestamptz);
CREATE TABLE offences (what text);
CREATE FUNCTION witness() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    image jsonb = to_jsonb(NEW);
    row_name text = concat(TG_TABLE_NAME, ' ',
        coalesce(image ->> 'sourceId', concat(image ->> 'userId', image ->> 'roleName')));
BEGIN
    IF image ->> 'tenantId' <> '{tenant}' THEN
        INSERT INTO offences VALUES (row_name || ' is another tenant''s');
    END IF;
    -- A changed key is written first, and the row's new version after it in the same transaction.
    IF NEW."updatedAt" = OLD."updatedAt" THEN RETURN NULL; END IF;
    INSERT INTO versions AS v VALUES (row_name, NEW."updatedAt")
    ON CONFLICT (name) DO UPDATE SET at = excluded.at WHERE v.at <= excluded.at;
    IF NOT FOUND THEN
        INSERT INTO offences VALUES (row_name || ' went back to an older version');
    END IF;
    RETURN NULL;
END $$;
""" + "".join(
    f'CREATE TRIGGER witness AFTER INSERT OR UPDATE ON "{table}"'
    " FOR EACH ROW EXECUTE FUNCTION witness();"
    for table in TABLES
)


def witnessed_tenants(create_database):
    return {n: create_database(TENANT_SCHEMA + WITNESS.format(tenant=n)) for n in TENANTS}


def offences(rig):
    return [what for tenant in rig.tenants.values() for what in tenant.column("TABLE offences")]


class Post:
    """One command, run by two processes."""

    def __init__(self, tenon, points, *command):
        self.tenon, self.points, self.command = tenon, points, command
        self.processes = []
        self.refill()

    def refill(self):
        for process in self.processes:
            assert process.status in (None, KILLED), process
        self.processes = [process for process in self.processes if process.running]
        while len(self.processes) < 2:
            self.processes.append(self.tenon.start(*self.command))

    def arm(self, point):
        for process in self.processes:
            process.kill()
        self.processes.append(self.tenon.start(*self.command, fault=point))
        return self.processes[-1]


def posts_for(layout, tenon):
    if layout != "halves":
        return [Post(tenon, POINTS, "run", FILE, "--follow")]
    receiving = [point for point in POINTS if point.startswith("apply.")]
    return [
        Post(tenon, sorted(set(POINTS) - set(receiving)), "sync", "publish", FILE),
        *(Post(tenon, receiving, "sync", "receive", FILE, "--instance", f"t{n}") for n in TENANTS),
    ]


class Storm:
    def __init__(self, rig, layout, seed):
        self.rig, self.random = rig, random.Random(seed)
        self.posts = posts_for(layout, rig.tenon)
        self.faults = Counter()
        self.kinds = {
            self.kill_at_a_point: 10,
            self.kill: 5,
            self.freeze: 2,
            self.cut_connections: 2,
            self.restart_a_cluster: 2,
            self.restore_the_tenants: 0.5,
            self.truncate: 0.5,
            **({self.restart_redis: 3} if rig.redis else {}),
        }

    @contextmanager
    def traffic(self):
        writers = [Writer(self.rig.master, self.random.random()) for _ in range(3)]
        for writer in writers:
            writer.start()
        try:
            yield
        finally:
            commits = [writer.finish() for writer in writers]
        assert sum(commits) > 0

    def strike(self):
        time.sleep(self.random.uniform(0.05, 0.3))
        (kind,) = self.random.choices(list(self.kinds), self.kinds.values())
        if name := kind():
            self.faults[name] += 1
        for post in self.posts:
            post.refill()

    def kill_at_a_point(self):
        post = self.random.choice(self.posts)
        point = self.random.choice(post.points)
        needs_load = "load" in point or "sweep" in point or "trigger" in point
        armed = post.arm(f"{point}:{1 if needs_load else self.random.randint(1, 3)}")
        if needs_load:
            self.rig.master.execute("ALTER TABLE users DISABLE TRIGGER tenon_directory")
        with suppress(TimeoutError):
            wait_until(lambda: not armed.running, timeout=5)
            return point
        armed.kill()
        return None

    def some_process(self):
        return self.random.choice(self.random.choice(self.posts).processes)

    def kill(self):
        self.some_process().kill()
        return "kill"

    def freeze(self):
        """It wakes to find that its connections were cut and that another has gone on."""
        process = self.some_process()
        process.send_signal(signal.SIGSTOP)
        for cluster in (self.rig.master.cluster, self.rig.a.cluster):
            self.cut_connections(cluster)
        time.sleep(self.random.uniform(0.3, 1))
        process.send_signal(signal.SIGCONT)
        return "freeze"

    def some_cluster(self):
        return self.random.choice([self.rig.master, self.rig.a]).cluster

    def cut_connections(self, cluster=None):
        (cluster or self.some_cluster()).admin.execute(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
            " WHERE starts_with(application_name, 'tenon')"
        )
        return "connections cut"

    def restart_a_cluster(self):
        cluster = self.some_cluster()
        end = self.random.choice([cluster.stop, cluster.crash])
        end()
        cluster.start()
        return f"postgres {end.__name__}"

    def restore_the_tenants(self):
        assert offences(self.rig) == []
        self.rig.a.cluster.restore()
        return "tenants restored"

    def truncate(self):
        self.rig.master.execute('TRUNCATE "rolesUsers"')
        return "truncate"

    def restart_redis(self):
        if self.random.random() < 0.5:
            self.rig.redis.restart_empty()
            return "redis emptied"
        self.rig.redis.crash()
        self.rig.redis.start()
        return "redis crash"


def check(rig, timeout=60):
    wait_for_value(rig.differences, [], timeout)
    assert offences(rig) == []


@pytest.mark.seeds(len(LAYOUTS))
def test_no_row_is_lost_doubled_stale_or_in_the_wrong_tenant(
    tenon, new_postgres, new_redis, chaos_seed, fault_quota
):
    layout = LAYOUTS[chaos_seed % len(LAYOUTS)]
    master = new_postgres(deadlock_timeout="50ms").create_database(MASTER_SCHEMA + STAMP_VERSIONS)
    tenants = witnessed_tenants(new_postgres().create_database)
    rig = Rig.directory(tenon, master, tenants, None if layout == "in memory" else new_redis())
    for tenant in TENANTS:
        rig.add_staff(f"first of {tenant}", tenant)
    rig.converge()
    rig.a.cluster.back_up()

    storm = Storm(rig, layout, chaos_seed)
    while (survived := storm.faults.total()) < fault_quota.least:
        with storm.traffic():
            while storm.faults.total() < survived + FAULTS_A_ROUND:
                storm.strike()
        check(rig)

    wait_for_value(rig.parked, [])
    fault_quota.report(storm.faults)


PLANTED = {
    "users lacks": "DELETE FROM users WHERE username = 'ann'",
    "identities should not have": 'INSERT INTO identities SELECT 1, "tenantId", "employeeId",'
    ' "departmentId", "userId", code, title, "isMain", "createdAt", "updatedAt" FROM identities',
    "employees lacks": "UPDATE employees SET salary = 0.01",
    "rolesUsers lacks": 'UPDATE "rolesUsers" SET "userId" = (SELECT max(id) FROM users)',
    "another tenant's": 'UPDATE users SET "tenantId" = 1002; UPDATE users SET "tenantId" = 1001',
    "older version": 'UPDATE users SET "updatedAt" = "updatedAt" - interval \'1 us\';'
    ' UPDATE users SET "updatedAt" = "updatedAt" + interval \'1 us\'',
}


def test_the_check_catches_planted_faults(tenon, master, new_database):
    rig = Rig.directory(tenon, master, witnessed_tenants(new_database))
    rig.add_staff("ann")
    rig.add_user("bob")
    rig.converge()
    for complaint, fault in PLANTED.items():
        check(rig, timeout=0)
        rig.a.execute(fault)
        with pytest.raises((AssertionError, TimeoutError), match=complaint):
            check(rig, timeout=0)
        rig.a.execute('DELETE FROM identities WHERE id = 1; DELETE FROM "rolesUsers"')
        rig.command("repair")
        rig.a.execute("DELETE FROM offences")
