"""A MongoDB store that fails, and tenon that dies between its writes."""

import threading
from pathlib import Path

import pytest

from flow.systems import FINISHED, UNKNOWN, each, numbered
from support.mongo import Mongod
from support.processes import reserve_port
from support.waiting import wait_until

OUT_OF_DISK_SPACE = 14031
NOT_PRIMARY = 10107


@pytest.mark.parametrize(
    "point", ["store.mid-entry:2", "store.mid-apply:2", "store.after-apply", "store.before-trim"]
)
def test_a_commit_counts_whole_wherever_the_process_dies(flow, mongod, point):
    flow.rows = numbered(250)
    flow.define(to={"idempotent": True})
    flow.tenon.crash(point, "run", "flow.yaml")
    records = flow.records()
    assert len(records) in (0, 250)
    finished = [job for job in flow.jobs("target") if job["status"] == FINISHED]
    assert {id_ for job in finished for id_ in job["ids"]} == {
        record["_id"] for record in records if record["status"] == FINISHED
    }

    flow.run()
    database = mongod.client.default
    assert database.orders_ADATA.count_documents({"status": FINISHED}) == 250
    assert set(flow.erp.values()) == set(range(1, 251))
    assert database.tenon_flows.count_documents({}) == 1


def test_an_unreachable_store_is_named_without_its_password(flow):
    with reserve_port() as closed:
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        url = f"mongodb://sam:hunter2hunter2@{address}/"
        process = flow.tenon.start("run", "flow.yaml", "--debug", "--store", url)
        wait_until(lambda: "trying again" in process.stderr)
        assert b"hunter2" not in Path(f"/proc/{process.pid}/cmdline").read_bytes()
        message = process.wait(1).stderr
    assert f"the store mongodb://{address}: it is not available" in message
    assert "hunter2" not in message
    assert flow.reads == []

    wrong = flow.tenon.run(
        "status", "--store", "mongodb://sam:hunter2@hunter2@localhost/", expect=2
    ).stderr
    assert "percent-encoded" in wrong
    assert "hunter2" not in wrong


@pytest.mark.parametrize("place", ["tenon.tenon_store", "default.tenon_flows"])
def test_a_newer_format_is_refused(flow, mongod, place):
    flow.run()
    database, collection = place.split(".")
    mongod.client[database][collection].update_one({}, {"$set": {"format": 2}})
    flow.rows = numbered(1)
    assert "its format is version 2, and this tenon reads up to 1" in flow.run(expect=1).stderr
    assert flow.erp.requests == []


def test_a_full_store_stops_the_sending_until_it_has_room(flow, mongod, cleanup):
    flow.rows = numbered(3)
    flow.define(to={"batch": 1})

    def fill_up(request):
        cleanup.enter_context(mongod.failing("update", "insert", errorCode=OUT_OF_DISK_SPACE))
        return flow.erp.save(request)

    flow.erp.script(fill_up)
    assert "it is full" in flow.run(expect=1).stderr
    assert "it is full" in flow.run(expect=1).stderr
    assert flow.erp.values() == [1]
    mongod.client.admin.command("configureFailPoint", "failCommand", mode="off")
    flow.run(expect=3)
    assert flow.erp.values() == [1, 2, 3]
    assert flow.statuses() == each([1], UNKNOWN) | each([2, 3], FINISHED)


@pytest.mark.parametrize(
    "mishap",
    [
        {"closeConnection": True},
        {"errorCode": NOT_PRIMARY},
        # The write takes effect, and tenon cannot know it.
        {"writeConcernError": {"code": 91, "errmsg": "shutting down"}},
    ],
)
def test_requests_that_fail_in_passing_are_repeated_and_take_effect_once(flow, mongod, mishap):
    flow.rows = numbered(20)
    flow.define(to={"batch": 2})
    commands = ["find", "insert", "update", "delete", "findAndModify"]
    with mongod.failing(*commands, mode={"activationProbability": 0.1}, **mishap):
        flow.run()
    assert flow.erp.values() == list(range(1, 21))
    assert mongod.client.default.orders_ADATA.count_documents({"status": FINISHED}) == 20
    assert len(flow.jobs("target")) == 10


@pytest.mark.mongodb
@pytest.mark.stores("sqlite")
def test_a_run_carries_on_when_a_crashed_server_is_back(flow, new_server_folder, cleanup):
    server = cleanup.enter_context(Mongod(new_server_folder()))
    flow.tenon.env["TENON_STORE"] = server.url
    flow.rows = numbered(10)
    flow.define(to={"batch": 1})
    crashed = threading.Event()

    def crash(request):
        server.crash()
        crashed.set()
        return flow.erp.save(request)

    flow.erp.script(flow.erp.save, flow.erp.save, crash)
    process = flow.tenon.start("run", "flow.yaml", "--debug")
    wait_until(lambda: crashed.is_set() and "trying again" in process.stderr)
    assert flow.erp.values() == [1, 2, 3]
    server.start()
    process.wait()
    assert flow.erp.values() == list(range(1, 11))
    assert server.client.default.orders_ADATA.count_documents({"status": FINISHED}) == 10
