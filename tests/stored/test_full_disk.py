"""A store whose disk fills up. strace makes the writes fail, as a full disk does."""

import pytest

from flow.file_flows import file_flow, written


@pytest.mark.sqlite_only
@pytest.mark.parametrize("writes", [60, 140])
def test_a_disk_that_fills_during_a_run_loses_and_doubles_nothing(tenon, writes):
    tenon.write("in.csv", "id\n" + "\n".join(map(str, range(3000))))
    flow = file_flow(tenon, "in.csv", {"path": "out.jsonl", "batch": 100})
    tenon.wrapper = ["strace", "-fo", "trace", "-P", str(tenon.store / "tenants/default.db-wal")]
    tenon.wrapper += ["-e", f"inject=pwrite64:error=ENOSPC:when={writes}+"]
    unchecked = {"ASAN_OPTIONS": tenon.env["ASAN_OPTIONS"] + ":detect_leaks=0"}
    assert "disk is full" in tenon.run("run", flow, env=unchecked, expect=1).stderr
    tenon.wrapper = []
    tenon.run("run", flow)
    assert [int(record["id"]) for record in written(tenon)] == list(range(3000))
