"""A sync with its servers, and the few things that every test does with one."""

import json
from dataclasses import dataclass
from typing import Any

from support.directory import directory_sync
from support.directory_checker import differences
from support.postgres import Database
from support.tenon import Tenon
from support.waiting import wait_for_value, wait_until

FILE = "sync.yaml"


@dataclass
class Rig:
    tenon: Tenon
    master: Database
    tenants: dict[int, Database]
    redis: Any
    definition: dict[str, Any]

    @classmethod
    def directory(cls, tenon, master, tenants, redis=None):
        rig = cls(
            tenon, master, tenants, redis, directory_sync(master, tenants, redis and redis.url)
        )
        rig.define()
        return rig

    @property
    def a(self):
        return next(iter(self.tenants.values()))

    @property
    def b(self):
        return list(self.tenants.values())[1]

    def define(self, **changes):
        self.definition |= changes
        self.tenon.write(FILE, self.definition)

    def define_table(self, name, **options):
        self.definition["tables"][name] |= options
        self.define()

    def run(self, expect=0):
        return self.tenon.run("run", FILE, "--json", expect=expect)

    def follow(self, **options):
        return self.tenon.start("run", FILE, "--follow", **options)

    def publish(self, **options):
        return self.tenon.start("sync", "publish", FILE, **options)

    def receive(self, instance="t1001", **options):
        return self.tenon.start("sync", "receive", FILE, "--instance", instance, **options)

    def command(self, name, *arguments, expect=0):
        return self.tenon.run("sync", name, FILE, *arguments, "--json", expect=expect)

    def parked(self):
        return self.command("parked").rows

    def await_parked(self, holds):
        return wait_until(lambda: holds(rows := self.parked()) and rows, "parked rows")

    def status(self):
        """The sync's own row under None, and each instance's under its ID."""
        return {row.get("instance"): row for row in self.tenon.json("status", FILE, expect=None)}

    def differences(self, *only):
        return [
            difference
            for tenant in only or self.tenants
            for difference in differences(self.master, tenant, self.tenants[tenant])
        ]

    def converge(self):
        self.run()
        assert self.differences() == []

    def await_convergence(self, *only):
        wait_for_value(lambda: self.differences(*only), [])

    def add_user(self, name, tenant=1001):
        return self.master.value(
            'INSERT INTO users ("tenantId", username) VALUES (%s, %s) RETURNING id', [tenant, name]
        )

    def add_users(self, count, tenant=1001, prefix="u"):
        self.master.execute(
            'INSERT INTO users ("tenantId", username)'
            " SELECT %s, %s::text || n FROM generate_series(1, %s::int) n",
            [tenant, prefix, count],
        )

    def add_staff(self, name, tenant=1001):
        """A user with a role, an employee, a department and an identity that joins them."""
        user = self.add_user(name, tenant)
        self.master.execute(f"""
            INSERT INTO "rolesUsers" ("userId", "roleName") VALUES ({user}, 'member');
            WITH e AS (INSERT INTO employees ("tenantId", "userId", code)
                       VALUES ({tenant}, {user}, 'e-{name}') RETURNING id),
                 o AS (INSERT INTO organizations ("tenantId", code)
                       VALUES ({tenant}, 'o-{name}') RETURNING id)
            INSERT INTO identities ("tenantId", "employeeId", "departmentId", "userId", code)
            SELECT {tenant}, e.id, o.id, {user}, 'i-{name}' FROM e, o""")
        return user

    def stream_events(self, tenant=1001):
        entries = self.redis.client.xrange(f"tenant:{tenant}:sync")
        return [event for _, fields in entries for event in json.loads(fields.get("events", "[]"))]


def usernames(database):
    return database.column("SELECT username FROM users ORDER BY 1")


def local_ids(database):
    return dict(database.rows('SELECT "sourceId", id FROM users'))
