"""The sync workloads. Each sample has fresh clusters, and ends by comparing all the rows."""

import time
from collections.abc import Callable
from functools import partial

from bench.databases import Replication, Site, new_site, tenon_for
from bench.latency import Prober
from bench.measure import PATIENCE, Bench, Sample, Side, Workload, peak_mib

ROWS = 20_000  # in each of the five tables
PROBES = 2_000
PEER = "logical replication"

# Writes on the master, and returns how many rows it changed.
Backlog = Callable[[Site], int]


def mixed(site: Site) -> int:
    site.write(f"CALL mixed({site.size}, {len(site.tenants)})")
    return 5 * site.size


def hot(site: Site) -> int:
    site.write(f"CALL hot({site.size})")
    return 5 * site.size


def bulk(site: Site, growth: int = 2) -> int:
    site.write(f"CALL add_to_all({site.size}, {(1 + growth) * site.size - 1}, 1)")
    return 5 * growth * site.size


def tenon_drains(
    backlog: Backlog | None, bench: Bench, rows: int = ROWS, tenants: int = 1
) -> Sample:
    """Times one `tenon run`, from its start to its exit. With no backlog, it is the first load."""
    with new_site(bench.scaled(rows), tenants) as site, tenon_for(bench, site) as tenon:
        events = 5 * site.size
        if backlog:
            tenon.run("run", "directory.yaml", timeout=PATIENCE)
            site.settle()
            events = backlog(site)
        start = time.perf_counter()
        peak = bench.run_measured(tenon, "run", "directory.yaml")
        seconds = time.perf_counter() - start
        site.check()
        return Sample(events / seconds, peak)


def replication_drains(backlog: Backlog, bench: Bench, tenants: int = 1) -> Sample:
    with new_site(bench.scaled(ROWS), tenants, for_replication=True) as site:
        replication = Replication(site)
        site.settle()
        replication.pause()
        events = backlog(site)
        seconds = replication.drain()
        site.check()
        return Sample(events / seconds)


def tenon_latency(bench: Bench, tenants: int = 1, one_is_dead: bool = False) -> Sample:
    with new_site(bench.scaled(ROWS), tenants) as site, tenon_for(bench, site) as tenon:
        tenon.run("run", "directory.yaml", timeout=PATIENCE)
        prober = Prober(site)
        site.settle()
        follower = tenon.start("run", "directory.yaml", "--follow")
        if one_is_dead:
            site.tenants[1001].refuse_connections()
        # Among many, the first tenant never counts, so that dead and alive compare like with like.
        p99 = prober.p99_ms(bench.scaled(PROBES), list(site.tenants)[-max(1, tenants - 1) :])
        peak = peak_mib(follower.pid)
        follower.stop(expect=None)
        site.tenants[1001].accept_connections()
        tenon.run("run", "directory.yaml", timeout=PATIENCE)
        site.check()
        return Sample(p99, peak)


def tenon_after_quiet(bench: Bench) -> Sample:
    """The slowest of five. The polling is at its slowest after two seconds, so one minute does."""
    with new_site(bench.scaled(ROWS), 1) as site, tenon_for(bench, site) as tenon:
        tenon.run("run", "directory.yaml", timeout=PATIENCE)
        prober = Prober(site)
        follower = tenon.start("run", "directory.yaml", "--follow")
        slowest = max(prober.ms_after(quiet) for quiet in (60 * bench.scale, 3, 3, 3, 3))
        site.check()
        return Sample(slowest, peak_mib(follower.pid))


def replication_latency(bench: Bench) -> Sample:
    with new_site(bench.scaled(ROWS), 1, for_replication=True) as site:
        Replication(site)
        site.settle()
        p99 = Prober(site).p99_ms(bench.scaled(PROBES), site.tenants)
        site.check()
        return Sample(p99)


def side_by_side(name: str, backlog: Backlog, tenants: int = 1, least: float = 0) -> Workload:
    peer = Side(PEER, partial(replication_drains, backlog, tenants=tenants))
    return Workload(name, "events/s", partial(tenon_drains, backlog, tenants=tenants), peer, least)


def million(name: str, backlog: Backlog | None, rows: int) -> Workload:
    measure = partial(tenon_drains, backlog, rows=rows)
    return Workload(name, "events/s", measure, most_mib=128, runs=1)


WORKLOADS = [
    side_by_side("sync-mixed", mixed, least=1.5),
    side_by_side("sync-bulk", bulk, least=0.7),
    side_by_side("sync-hot", hot, least=2),
    side_by_side("sync-50-tenants", mixed, tenants=50, least=8),
    Workload("sync-latency", "ms, p99", tenon_latency, Side(PEER, replication_latency), most=10),
    Workload("sync-after-quiet", "ms", tenon_after_quiet, most=100, runs=1),
    Workload(
        "sync-dead-tenant",
        "ms, p99",
        partial(tenon_latency, tenants=50, one_is_dead=True),
        Side("all fifty alive", partial(tenon_latency, tenants=50)),
        least_ratio=0.9,
    ),
    million("sync-1m-backlog", mixed, 10 * ROWS),
    million("sync-1m-commit", partial(bulk, growth=10), ROWS),
    million("sync-1m-load", None, 10 * ROWS),
]
