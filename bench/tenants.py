"""Adding tenants. Each sample has a fresh cluster, which commits durably."""

import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from bench.databases import SETTINGS
from bench.measure import PATIENCE, Bench, Sample, Side, Workload, WrongResult
from support.postgres import Postgres
from support.processes import scratch_folder
from support.redis_server import Redis
from support.served import Served
from support.tenants import Saas

USERS, TENANTS, USERS_OF_MANY = 10_000, 200, 100
TIMED = 9  # tenants at either end, of which the median counts


@contextmanager
def new_saas(bench: Bench) -> Iterator[Saas]:
    """Its tenant 0 has had the directory made on the master."""
    with (
        scratch_folder() as folder,
        Postgres(folder / "postgres", SETTINGS) as cluster,
        Redis(folder / "redis") as redis,
        bench.tenon() as tenon,
    ):
        saas = Saas(tenon, cluster.create_database(), redis)
        saas.add("t0", 0)
        yield saas


def add(bench: Bench, saas: Saas, number: int, users: int) -> Sample:
    """Times `tenon tenant add` for users who are on the master already, each with a role."""
    saas.master.execute(f"""
        WITH made AS (
            INSERT INTO users ("tenantId", username, nickname, email, password)
            SELECT {number}, 'user' || n, '用户' || n, n || '@example.com', repeat(md5(n::text), 3)
            FROM generate_series(1, {users}) n RETURNING id)
        INSERT INTO "rolesUsers" SELECT id, 'member' FROM made""")
    start = time.perf_counter()
    peak = bench.run_measured(saas.tenon, *map(str, saas.order(f"t{number}", number)))
    milliseconds = 1000 * (time.perf_counter() - start)
    held = 'SELECT count(*) FROM users JOIN "rolesUsers" ON "userId" = id'
    if saas.database(f"t{number}").value(held) != users:
        raise WrongResult(f"tenant {number} lacks some of its {users} users")
    return Sample(milliseconds, peak)


def large(bench: Bench, is_served: bool = False) -> Sample:
    with new_saas(bench) as saas:
        if is_served:
            Served(saas.tenon)
        return add(bench, saas, 1, bench.scaled(USERS))


def latest(bench: Bench, tenants: int) -> Sample:
    with new_saas(bench) as saas:
        count = max(bench.scaled(tenants), TIMED)
        samples = [add(bench, saas, n, USERS_OF_MANY) for n in range(1, count + 1)][-TIMED:]
        return Sample(statistics.median(each.value for each in samples), samples[-1].peak_mib)


def spreadsheet(bench: Bench) -> Sample:
    people = bench.scaled(USERS)
    rows = (
        f"user{n},Name {n},E{n},HQ/Region {n % 10}/Team {n % 500},member" for n in range(people)
    )
    with new_saas(bench) as saas:
        saas.tenon.write("staff.csv", "\n".join(["username,name,employee,department,roles", *rows]))
        start = time.perf_counter()
        peak = bench.run_measured(saas.tenon, "directory", "import", "staff.csv", "--tenant", "t0")
        milliseconds = 1000 * (time.perf_counter() - start)
        saas.tenon.run("run", "directory", timeout=PATIENCE)
        if saas.database("t0").value("SELECT count(*) FROM identities") != people:
            raise WrongResult("some people did not arrive")
        return Sample(milliseconds, peak)


WORKLOADS = [
    Workload("tenant-add", "ms", large, most=2000),
    Workload("tenant-add-served", "ms", partial(large, is_served=True), most=2000),
    Workload(
        "tenant-200th",
        "ms",
        partial(latest, tenants=TENANTS),
        Side("the first", partial(latest, tenants=1)),
        least_ratio=0.9,
        runs=1,
    ),
    Workload("directory-import", "ms", spreadsheet),
]
