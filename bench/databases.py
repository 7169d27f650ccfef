"""A master and its tenants in two fresh clusters, and the two ways of keeping them in step."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench.measure import PATIENCE, Bench, WrongResult
from support.directory import MASTER_SCHEMA, TENANT_SCHEMA, directory_sync
from support.directory_checker import VALUES, differences
from support.postgres import Database, Postgres
from support.processes import scratch_folder
from support.redis_server import Redis
from support.tenon import Tenon
from support.waiting import wait_for_value, wait_until

SETTINGS = {"shared_buffers": "1GB", "max_wal_size": "8GB", "max_connections": 300}
REPLICATION_SETTINGS = {
    "wal_level": "logical",
    "max_wal_senders": 120,
    "max_replication_slots": 120,
    "max_logical_replication_workers": 120,
    "max_worker_processes": 130,
    "max_sync_workers_per_subscription": 1,
    "logical_decoding_work_mem": "1GB",
    # By default a worker that is enabled may wait five seconds to be started.
    "wal_retrieve_retry_interval": "10ms",
}


@dataclass(frozen=True)
class Site:
    master: Database
    tenants: dict[int, Database]
    size: int  # rows in each table at the start

    def write(self, sql: str) -> None:
        with self.master.connect() as connection:
            connection.execute("SET synchronous_commit = off")
            connection.execute(sql)

    def settle(self) -> None:
        """Does now what autovacuum and the checkpointer would do in the middle of a timing."""
        for database in (self.master, *self.tenants.values()):
            database.as_superuser().execute("VACUUM ANALYZE " + ",".join(f'"{t}"' for t in VALUES))
        for cluster in {database.cluster for database in (self.master, *self.tenants.values())}:
            cluster.admin.execute("CHECKPOINT")

    def check(self) -> None:
        for number, tenant in self.tenants.items():
            if found := differences(self.master, number, tenant):
                raise WrongResult(f"tenant {number} differs in {len(found)} rows: {found[:3]}")


@contextmanager
def new_site(size: int, tenants: int, for_replication: bool = False) -> Iterator[Site]:
    settings = SETTINGS | (REPLICATION_SETTINGS if for_replication else {})
    with (
        scratch_folder() as folder,
        Postgres(folder / "master", settings) as source,
        Postgres(folder / "tenants", settings) as target,
    ):
        procedures = Path(__file__).with_name("changes.sql").read_text()
        site = Site(
            source.create_database(MASTER_SCHEMA + procedures),
            {1001 + n: target.create_database(TENANT_SCHEMA) for n in range(tenants)},
            size,
        )
        site.write(f"CALL add_to_all(0, {size - 1}, {tenants})")
        site.settle()
        yield site


@contextmanager
def tenon_for(bench: Bench, site: Site) -> Iterator[Tenon]:
    """tenon with `directory.yaml` for the site, and a Redis of its own."""
    with scratch_folder() as folder, Redis(folder) as redis, bench.tenon() as tenon:
        tenon.write("directory.yaml", directory_sync(site.master, site.tenants, redis.url))
        yield tenon


class Replication:
    """Logical replication in binary, which starts out loaded and running."""

    def __init__(self, site: Site) -> None:
        self.master = site.master.as_superuser()
        self.tenants = {number: tenant.as_superuser() for number, tenant in site.tenants.items()}
        for number, tenant in self.tenants.items():
            tables = ", ".join(self._published(table, number) for table in VALUES)
            self.master.execute(f"CREATE PUBLICATION t{number} FOR TABLE {tables}")
            tenant.execute(
                f"CREATE SUBSCRIPTION t{number} CONNECTION '{self.master.url}'"
                f" PUBLICATION t{number} WITH (binary = true)"
            )
        for tenant in self.tenants.values():
            copying = partial(
                tenant.rows, "SELECT FROM pg_subscription_rel WHERE srsubstate <> 'r'"
            )
            wait_for_value(copying, [], PATIENCE)

    def pause(self) -> None:
        for number, tenant in self.tenants.items():
            tenant.execute(f"ALTER SUBSCRIPTION t{number} DISABLE")
        wait_until(lambda: not self.master.rows("SELECT FROM pg_stat_replication"), "the pause")

    def drain(self) -> float:
        """Resumes, and returns the seconds until every tenant has a row written last."""
        first = 10**9
        count = len(self.tenants)
        self.master.execute(f"CALL add_rows(0, {first}, {first + count - 1}, {count})")
        arrived = f"SELECT FROM users WHERE id >= {first}"
        with ExitStack() as stack:
            sessions = [stack.enter_context(tenant.connect()) for tenant in self.tenants.values()]
            start = time.perf_counter()
            for number, session in zip(self.tenants, sessions, strict=True):
                session.execute(f"ALTER SUBSCRIPTION t{number} ENABLE")
            for session in sessions:
                while not session.execute(arrived).rowcount:
                    if time.perf_counter() > start + PATIENCE:
                        raise WrongResult("logical replication never caught up")
                    time.sleep(0.005)
            seconds = time.perf_counter() - start
        return seconds

    def _published(self, table: str, number: int) -> str:
        if len(self.tenants) == 1:
            return f'"{table}"'
        key = '"userId"' if table == "rolesUsers" else "id"
        return f'"{table}" WHERE ({key} % {len(self.tenants)} = {number - 1001})'
