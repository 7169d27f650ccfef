"""What a sync costs while it moves nothing: on the master's commits, and when it is idle."""

import os
import re
import subprocess
import time
from functools import partial
from pathlib import Path

import yaml

from bench import flows
from bench.databases import new_site, tenon_for
from bench.measure import PATIENCE, Bench, Sample, Side, Workload, WrongResult, peak_mib
from bench.mock_api import MockApi
from support.directory import MASTER_SCHEMA, TENANT_SCHEMA, directory_sync
from support.directory_checker import differences
from support.postgres import BIN, Database, Postgres
from support.processes import scratch_folder
from support.redis_server import Redis
from support.served import Served
from support.waiting import wait_for_value

ROWS = 20_000
INSTANCES = 1_000
SCHEDULE = "0 3 * * *"

ONE_UPDATE = """\\set i random(0, {last})
UPDATE users SET nickname = 'n' || :i, "updatedAt" = now() WHERE id = user_id(:i);
"""


def commit_rate(bench: Bench, captured: bool) -> Sample:
    with new_site(bench.scaled(ROWS), 1) as site, tenon_for(bench, site) as tenon:
        if captured:
            tenon.run("run", "directory.yaml", timeout=PATIENCE)
        site.settle()
        script = tenon.write("update.sql", ONE_UPDATE.format(last=site.size - 1))
        options = ["--client=8", "--jobs=2", "--time=4", "--protocol=prepared", "--no-vacuum"]
        command = [str(BIN / "pgbench"), *options, f"--file={script}", site.master.url]
        output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        if captured:
            tenon.run("run", "directory.yaml", timeout=PATIENCE)
            site.check()
        return Sample(float(re.findall(r"tps = ([\d.]+)", output)[0]))


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def clone(template: Database, name: str) -> Database:
    create = f"CREATE DATABASE {name} TEMPLATE {template.name} OWNER {template.user}"
    template.cluster.admin.execute(f"{create} STRATEGY FILE_COPY")
    return Database(template.cluster, name, template.user)


def idle_instances(bench: Bench) -> Sample:
    """One `tenon serve` with as many idle flows as instances."""
    count = bench.scaled(INSTANCES)
    with (
        scratch_folder() as folder,
        Postgres(folder / "postgres", {"fsync": "off"}) as cluster,
        Redis(folder / "redis") as redis,
        MockApi(0, lambda _: {}) as shop,
        bench.tenon() as tenon,
    ):
        master = cluster.create_database(MASTER_SCHEMA)
        template = cluster.create_database(TENANT_SCHEMA)
        tenants = {n: clone(template, f"tenant{n}") for n in range(1, count + 1)}
        tenon.write("directory.yaml", directory_sync(master, tenants, redis.url))
        idle_flows = [
            flows.orders() | {"flow": f"o{n % 10}", "tenant": f"t{n // 10}", "schedule": SCHEDULE}
            for n in range(count)
        ]
        tenon.write("flows.yaml", yaml.safe_dump_all(idle_flows))
        tenon.env["API_URL"] = shop.url
        tenon.run("apply", "directory.yaml", "flows.yaml", timeout=PATIENCE)
        follower = Served(tenon).process

        def current() -> int:
            time.sleep(2)
            rows = tenon.json("status", "directory.yaml", expect=None)
            return sum(row.get("state") == "current" for row in rows)

        wait_for_value(current, count, PATIENCE)
        before, start = cpu_seconds(follower.pid), time.perf_counter()
        time.sleep(30)
        share = (cpu_seconds(follower.pid) - before) / (time.perf_counter() - start)
        master.execute(f"INSERT INTO users (\"tenantId\", username) VALUES ({count}, 'last')")
        try:
            wait_for_value(partial(differences, master, count, tenants[count]), [])
        except TimeoutError as missing:
            raise WrongResult(str(missing)) from None
        return Sample(100 * share, peak_mib(follower.pid))


WORKLOADS = [
    Workload(
        "sync-commits",
        "commits/s",
        partial(commit_rate, captured=True),
        Side("no capture", partial(commit_rate, captured=False)),
        least_ratio=0.8,
    ),
    Workload("sync-idle", "% of a core", idle_instances, most=5, most_mib=256, runs=1),
]
