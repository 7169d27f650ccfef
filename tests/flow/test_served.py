"""When flows run under `tenon serve`."""

import threading
from itertools import pairwise

from flow.systems import ERROR, FINISHED, numbered
from support.http_server import Reply
from support.served import Served
from support.waiting import wait_for_value, wait_until


def let_a_clock_flow_tick(flow, times):
    """Shows that the server has gone on scheduling, so that a run that has not come is not due."""
    url = flow.server.route("/clock", Reply([]))
    source = {"http": {"url": url}, "id": "id"}
    clock = {"flow": "clock", "schedule": "200ms", "source": source, "target": flow.erp.target()}
    flow.tenon.run("apply", flow.tenon.write("clock.yaml", clock))
    wait_until(lambda: len(flow.server.received("/clock")) >= times)


def test_with_no_schedule_a_system_is_read_once_for_each_edit_or_retry(flow):
    flow.rows = numbered(2)
    flow.erp.refuse = lambda document: "locked" if document["id"] == 2 else None
    served = Served(flow.tenon)
    flow.tenon.run("apply", "flow.yaml")
    wait_for_value(flow.statuses, {"1": FINISHED, "2": ERROR})

    served.process.stop()
    Served(flow.tenon)
    let_a_clock_flow_tick(flow, 8)
    assert len(flow.reads) == 1

    flow.erp.refuse = lambda _: None
    flow.command("retry", "2")
    wait_for_value(flow.erp.values, [1, 2])
    flow.rows = numbered(3)
    flow.define(filter="id > 0")
    flow.tenon.run("apply", "flow.yaml")
    wait_for_value(flow.erp.values, [1, 2, 3])


def test_with_no_schedule_a_failed_run_is_tried_again(flow):
    flow.server.route("/orders", Reply("no", 403), Reply(numbered(1)))
    flow.tenon.run("apply", "flow.yaml")
    Served(flow.tenon)
    wait_for_value(flow.erp.values, [1])


def test_a_cron_flow_waits_for_its_time_and_takes_up_a_new_schedule(flow):
    flow.rows = numbered(1)
    flow.define(schedule="0 3 29 2 *")
    flow.tenon.run("apply", "flow.yaml")
    Served(flow.tenon)
    let_a_clock_flow_tick(flow, 3)
    assert flow.reads == []

    flow.define(schedule="1h")
    flow.command("pause")
    flow.tenon.run("apply", "flow.yaml")
    let_a_clock_flow_tick(flow, 10)
    assert flow.reads == []
    flow.command("resume")
    wait_for_value(flow.erp.values, [1])


def test_two_servers_fire_a_schedule_once_and_both_get_turns(flow):
    flow.server.route("/orders", lambda _: numbered(len(flow.reads)))
    flow.define(schedule="150ms")
    servers = [Served(flow.tenon) for _ in range(2)]
    flow.tenon.run("apply", "flow.yaml")
    wait_until(lambda: all("1 delivered" in each.process.stderr for each in servers))
    wait_until(lambda: len(flow.reads) >= 12)
    for each in servers:
        each.process.stop()

    starts = [job["created_at"] for job in flow.jobs("source")]
    assert starts[-1] - starts[1] > 0.11 * len(list(pairwise(starts[1:])))
    assert flow.erp.values() == list(range(1, len(flow.erp.values()) + 1))


def test_a_run_that_a_crash_cut_short_is_finished_by_another_server(flow):
    crashed = threading.Event()
    flow.server.route("/orders", lambda _: numbered(1) if crashed.wait(60) else None)
    flow.define(schedule="1h")
    flow.tenon.run("apply", "flow.yaml")
    first = Served(flow.tenon)
    wait_until(lambda: flow.reads)
    Served(flow.tenon)
    first.process.kill()
    crashed.set()
    wait_for_value(flow.erp.values, [1])


def test_a_flow_that_cannot_run_stops_no_other(flow):
    flow.rows = numbered(1)
    broken = flow.definition | {"flow": "broken", "source": {"http": {"url": "${NO}"}, "id": "id"}}
    flow.tenon.run("apply", flow.tenon.write("broken.yaml", broken), "flow.yaml")
    served = Served(flow.tenon)
    wait_for_value(flow.erp.values, [1])
    wait_until(lambda: "NO is not set" in served.process.stderr)
    assert served.process.running
