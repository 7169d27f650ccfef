"""Running: following, schedules, leases, retention and backups."""

import re
import sqlite3
import time
from itertools import pairwise

import pytest

from flow.systems import ERROR, FINISHED, each, numbered
from support.http_server import Reply, Stall
from support.waiting import wait_until


def test_following_outlasts_a_failure_and_stops_cleanly(flow):
    flow.server.route("/orders", Reply("no", 403), lambda _: flow.rows)
    flow.rows = numbered(1)
    process = flow.tenon.start("run", "flow.yaml", "--follow")
    wait_until(lambda: flow.erp.values() == [1])
    flow.rows = numbered(2)
    wait_until(lambda: flow.erp.values() == [1, 2])
    assert "403" in process.stop().stderr
    flow.tenon.run("status")


def test_an_interval_keeps_its_pace_and_takes_up_an_edit(flow):
    flow.define(schedule="300ms", map={"id": "{{ id }}", "version": 1})
    flow.tenon.start("run", "flow.yaml", "--follow")
    wait_until(lambda: len(flow.reads) >= 2)
    flow.define(schedule="300ms", map={"id": "{{ id }}", "version": 2})
    flow.tenon.run("apply", "flow.yaml")
    seen = len(flow.reads)
    wait_until(lambda: len(flow.reads) > seen + 1)
    flow.rows = numbered(1)
    wait_until(lambda: flow.erp.values("version") == [2])

    starts = [row["created_at"] for row in flow.jobs("source")]
    assert (starts[-1] - starts[1]) / len(list(pairwise(starts[1:]))) > 0.2


def test_a_cron_flow_catches_up_and_then_waits_for_its_time(flow):
    flow.rows = numbered(1)
    flow.define(schedule="0 3 29 2 *", timezone="Asia/Shanghai")
    process = flow.tenon.start("run", "flow.yaml", "--follow")
    wait_until(lambda: "1 delivered" in process.stderr)
    time.sleep(1.5)  # longer than a poll would wait
    process.stop()
    assert len(flow.reads) == 1


def test_a_paused_flow_is_not_scheduled(flow):
    flow.rows = numbered(1)
    flow.define(schedule="50ms")
    flow.tenon.run("apply", "flow.yaml")
    flow.command("pause")
    flow.tenon.start("run", "orders", "--follow")
    time.sleep(1)  # twenty turns of the schedule
    assert (flow.reads, flow.tenon.json("status")[0]["paused"]) == ([], True)
    flow.command("resume")
    wait_until(lambda: flow.erp.values() == [1])


def test_two_processes_never_run_one_flow_together(flow):
    flow.rows = numbered(300)
    flow.erp.script(
        lambda request: (wait_until(lambda: "waiting" in second.stderr), flow.erp.save(request))[1]
    )
    flow.server.route("/orders", Stall(0.2, lambda _: flow.rows))
    first = flow.tenon.start("run", "flow.yaml")
    wait_until(lambda: flow.reads)
    second = flow.tenon.start("run", "flow.yaml")
    first.wait()
    second.wait()
    assert flow.erp.values() == list(range(1, 301))


def test_retention_never_forgets_what_was_delivered_or_still_needed(flow):
    flow.define(keep={"logs": "1s", "jobs": "1s", "content": "1s"}, map={"n": "{{ n }}"})
    flow.rows = numbered(2, n=1)
    flow.run()
    flow.rows = [{"id": 3}]
    flow.run(expect=3)
    old_jobs = {job["_id"] for job in flow.tenon.json("jobs", "orders")}
    old_logs = {entry["_id"] for entry in flow.tenon.json("logs", "orders")}

    time.sleep(1.1)
    flow.rows = numbered(2, n=1)
    flow.run(expect=3)
    flow.rows[0]["unmapped"] = True
    flow.run(expect=3)
    assert not old_jobs & {job["_id"] for job in flow.tenon.json("jobs", "orders")}
    assert not old_logs & {entry["_id"] for entry in flow.tenon.json("logs", "orders")}
    assert flow.statuses() == each([1, 2], FINISHED) | {"3": ERROR}
    assert [flow.record(name)["content"] for name in "23"] == [None, {"id": 3}]
    assert flow.record("2")["response"]["Id"] == 1002
    assert len(flow.erp.documents) == 2


@pytest.mark.sqlite_only
def test_a_backup_of_a_running_flow_is_a_store_that_resends_nothing(flow):
    def back_up(request):
        flow.tenon.run("store", "backup", "copy")
        return flow.erp.save(request)

    flow.rows = numbered(200)
    flow.erp.script(flow.erp.save, back_up)
    flow.run()
    flow.tenon.run("run", "orders", "--store", "copy", expect=3)
    assert flow.tenon.json("status", "--store", "copy", expect=3)[0]["counts"]["UNKNOWN"] == 100
    assert len(flow.erp.documents) == 200
    assert "not empty" in flow.tenon.run("store", "backup", "copy", expect=2).stderr


@pytest.mark.sqlite_only
def test_a_store_of_a_newer_format_is_refused(flow):
    flow.run()
    database = sqlite3.connect(flow.tenon.store / "tenants/default.db")
    database.execute("PRAGMA user_version = 99")
    database.close()
    assert "version 99" in flow.run(expect=1).stderr


@pytest.mark.sqlite_only
def test_a_full_disk_sends_nothing_that_it_cannot_record(flow):
    flow.run()
    flow.rows = [{"id": number, "text": f"{number**40}"} for number in range(1, 3001)]
    flow.tenon.wrapper = ["prlimit", "--fsize=200000"]
    assert "the store" in flow.run(expect=1).stderr
    assert flow.erp.documents == []
    flow.tenon.wrapper = []
    flow.run()
    assert flow.erp.values() == list(range(1, 3001))


@pytest.mark.sqlite_only
def test_a_request_leaves_only_once_its_job_is_on_the_disk(flow):
    flow.rows = numbered(1)
    trace = flow.tenon.folder / "trace"
    flow.tenon.env["ASAN_OPTIONS"] += ":detect_leaks=0"  # which needs ptrace for itself
    flow.tenon.wrapper = ["strace", "-fy", "-o", str(trace), "-e", "pwrite64,fdatasync,sendto"]
    flow.tenon.wrapper += ["-e", "inject=fdatasync:delay_enter=20ms"]
    flow.run()

    before_the_post, found, _ = trace.read_text().partition('"POST /save')
    after_the_commit = re.split(r"pwrite64\(\d+<\S*/default\.db-wal>", before_the_post)[-1]
    assert found
    assert re.search(r"fdatasync\(\d+<\S*/default\.db-wal>\) += 0", after_the_commit)
