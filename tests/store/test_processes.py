"""Several tenon processes on one MongoDB store."""

import itertools
import signal
import threading
import time
from pathlib import Path

import pytest
import yaml

from flow.systems import FINISHED, UN_HANDLE, UNKNOWN, each, numbered
from support.http_server import Stall
from support.served import Served
from support.waiting import wait_until


def frozen_at(tenon, point, *arguments):
    process = tenon.start(*arguments, fault=f"{point}:freeze")
    wait_until(lambda: "State:\tT" in Path(f"/proc/{process.pid}/status").read_text(), point)
    return process


def run_out_leases(mongod):
    """As if their holders had been silent for long."""
    earlier = {"$subtract": ["$renewed_at", 60_000]}
    mongod.client.tenon.tenon_leases.update_many({}, [{"$set": {"renewed_at": earlier}}])


def contents(mongod):
    database = mongod.client.default
    names = [f"orders_{suffix}" for suffix in ("ADATA", "SJOB", "TJOB", "LOG")]
    return [list(database[name].find()) for name in names], database.tenon_flows.find_one("orders")


def test_a_restart_on_the_same_machine_does_not_wait(flow):
    flow.rows = numbered(2)
    killed = flow.tenon.crash("flow.before-commit:2", "run", "flow.yaml")
    assert not Path(f"/dev/shm/mongoc-{killed.pid}").exists()
    assert "waiting for another run" not in flow.run().stderr
    assert flow.erp.values() == [1, 2]


@pytest.mark.parametrize("point", ["flow.before-commit:2", "store.mid-apply:1"])
def test_a_worker_that_wakes_after_its_successor_changes_nothing(flow, mongod, point):
    flow.rows = numbered(4, price=1)
    flow.define(to={"batch": 1, "idempotent": True})
    sleeper = frozen_at(flow.tenon, point, "run", "flow.yaml")
    run_out_leases(mongod)
    flow.rows = numbered(4, price=2)
    flow.run()
    before = contents(mongod)

    sleeper.send_signal(signal.SIGCONT)
    sleeper.wait(None)
    assert contents(mongod) == before
    assert [record["content"]["price"] for record in flow.records()] == [2] * 4


def test_work_moves_from_a_frozen_worker_which_then_sends_nothing(flow, mongod):
    """It is frozen with a job that is durable, and whose request has not left."""
    flow.rows = numbered(3)
    flow.define(to={"batch": 1})
    sleeper = frozen_at(flow.tenon, "dispatch.before-send:1", "run", "flow.yaml")
    assert [job["status_name"] for job in flow.jobs("target")] == ["RUNNING"]
    renewed_at = mongod.client.tenon.tenon_leases.find_one()["renewed_at"]

    assert "waiting for another run" in flow.run(expect=3).stderr
    taken_at = mongod.client.default.orders_LOG.find_one({"text": {"$regex": "unfinished"}})
    assert taken_at["created_at"] - renewed_at.timestamp() >= 10
    assert flow.statuses() == each([1], UNKNOWN) | each([2, 3], FINISHED)
    flow.command("resolve", "1", "--as", "not-delivered")
    flow.run()
    before = contents(mongod)

    sleeper.send_signal(signal.SIGCONT)
    assert "its lease ran out" in sleeper.wait(1).stderr
    assert (flow.erp.values(), contents(mongod)) == ([2, 3, 1], before)


def test_an_edit_beside_a_busy_run_is_heeded(flow):
    flow.rows = numbered(40)
    flow.define(to={"batch": 1})
    edited = threading.Event()
    flow.erp.refuse = lambda _: edited.wait(0.2) and None
    process = flow.tenon.start("run", "flow.yaml")
    wait_until(flow.erp.values)
    flow.command("skip", "40")
    edited.set()
    process.wait()
    assert flow.erp.values() == list(range(1, 40))
    assert flow.record("40")["status"] == UN_HANDLE


def test_a_schedule_fires_once_and_outlives_a_server(flow):
    flow.rows = numbered(1)
    flow.define(schedule="500ms")
    flow.tenon.run("apply", "flow.yaml")
    servers = [Served(flow.tenon) for _ in range(3)]
    seen = len(flow.reads)
    wait_until(lambda: len(flow.reads) >= seen + 4)
    starts = flow.tenon.json("jobs", "orders", "--kind", "source")
    # Each firing comes an interval after the last, so n of them take n - 1 intervals, less the
    # time that the first took to get going.
    assert starts[-1]["created_at"] - starts[0]["created_at"] > 0.5 * (len(starts) - 3)

    for server in servers[:2]:
        server.process.kill()
    flow.rows = numbered(2)
    wait_until(lambda: flow.erp.values() == [1, 2])


def test_work_spreads_to_a_server_that_joins_and_a_stalled_tenant_holds_up_no_other(flow):
    stalled = {"http": {"url": flow.server.route("/stalled", Stall())}, "id": "id"}
    busy = [{"tenant": "busy", "flow": f"stalled{i}", "source": stalled} for i in range(9)]
    ticking = {
        "http": {"url": flow.server.route("/tick", lambda _: [{"id": next(ticks)}])},
        "id": "id",
    }
    ticks = itertools.count()
    calm = [{"flow": f"calm{i}", "source": ticking, "schedule": "500ms"} for i in range(3)]
    flow.tenon.write("all.yaml", yaml.safe_dump_all([flow.definition | it for it in busy + calm]))
    flow.tenon.run("apply", "all.yaml")
    first = Served(flow.tenon)
    wait_until(lambda: len(flow.server.received("/stalled")) == 9)
    wait_until(lambda: first.process.stderr.count("1 delivered") > 3)
    second = Served(flow.tenon)
    wait_until(lambda: "1 delivered" in second.process.stderr)
    assert len(flow.server.received("/stalled")) == 9
    assert len(set(flow.erp.values())) == len(flow.erp.values())


@pytest.mark.soak
def test_servers_take_over_from_one_that_is_frozen(flow, mongod):
    flow.define(schedule="200ms", to={"batch": 1})
    flow.rows = numbered(200)
    flow.erp.refuse = lambda _: time.sleep(0.05)
    flow.tenon.run("apply", "flow.yaml")
    first = Served(flow.tenon)
    wait_until(flow.erp.values)
    Served(flow.tenon)
    first.process.send_signal(signal.SIGSTOP)
    times = [time.monotonic()]
    flow.erp.refuse = lambda _: times.append(time.monotonic())
    wait_until(lambda: 200 in flow.erp.values(), timeout=60)
    print(f"the work stood still for {max(b - a for a, b in itertools.pairwise(times)):.1f} s")

    first.process.send_signal(signal.SIGCONT)
    flow.rows = numbered(201)
    wait_until(lambda: 201 in flow.erp.values())
    first.process.stop()
    assert len(set(flow.erp.values())) == len(flow.erp.values()) >= 200
    assert len(flow.records("--status", "UNKNOWN")) <= 1
