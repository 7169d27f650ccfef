"""The MongoDB store as any MongoDB client sees it."""

import subprocess
from decimal import Decimal

from bson import Decimal128, ObjectId

from flow.systems import ERROR, FINISHED, QUEUE, numbered
from support.http_server import Reply, Stall
from support.waiting import wait_for_value

TIMES = ["created_at", "handle_at", "active_begin", "active_end", "active_time"]
DISPATCH = ["dispatch_begin", "dispatch_end", "dispatch_time"]
JOB = ["_id", "status", "api", "params", "history", "retries", "result", "SDK", *TIMES, *DISPATCH]
LINKS = ["relation_id", "source_job_id", "target_job_id"]
OUTCOME = ["response", "response_at", "result", *DISPATCH]
FIELDS = {
    "ADATA": ["_id", "id", "number", "content", "status", "created_at", *LINKS, *OUTCOME],
    "LOG": ["_id", "text", "content", "status", "created_at"],
    "SJOB": [*JOB, "count"],
    "TJOB": [*JOB, "ids", "data_range", "response"],
}


def test_the_conformance_suite_passes(tenon, mongod):
    """ctest runs the same program on the embedded store."""
    program = tenon.binary.with_name("test_store")
    result = subprocess.run([program, mongod.url], env=tenon.env, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def plain(value):
    """A document as `--json` would print it."""
    if isinstance(value, dict):
        return {key: plain(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [plain(inner) for inner in value]
    if isinstance(value, float | Decimal128):
        return Decimal(str(value))
    return str(value) if isinstance(value, ObjectId) else value


def test_a_tenant_has_a_database_with_the_four_collections(flow, mongod):
    flow.rows = [{"id": 1, "no": "SO-1", "lines": [{"price": Decimal("9.90")}, {"price": 5}]}]
    flow.define(source={"number": "no", "flatten": {"path": "lines"}}, tenant="acme")
    flow.erp.refuse = lambda document: "too cheap" if document["lines"]["price"] == 5 else None
    flow.run(expect=3)

    database = mongod.client["acme"]
    names = {f"orders_{suffix}" for suffix in FIELDS}
    assert set(database.list_collection_names()) == names | {"tenon_flows"}
    commands = {
        "ADATA": ["records", "orders"],
        "LOG": ["logs", "orders"],
        "SJOB": ["jobs", "orders", "--kind", "source"],
        "TJOB": ["jobs", "orders", "--kind", "target"],
    }
    for suffix, fields in FIELDS.items():
        stored = list(database[f"orders_{suffix}"].find({}, {"tenon": 0}).sort("_id"))
        shown = flow.tenon.json(*commands[suffix], "--tenant", "acme")
        assert stored
        assert plain(stored) == [{field: row[field] for field in fields} for row in shown]

    sent = database.orders_ADATA.find_one({"content.lines.price": {"$gt": 9.5}})
    assert (sent["id"], sent["number"], sent["status"]) == ("1_1", "SO-1", FINISHED)
    assert sent["content"]["lines"]["price"] == Decimal128("9.90")
    assert isinstance(sent["created_at"], float)
    assert database.orders_SJOB.find_one(sent["source_job_id"])["count"] == 1
    job = database.orders_TJOB.find_one({"_id": sent["target_job_id"], "ids": sent["_id"]})
    assert job["response"]["success"] == [sent["response"]]
    assert database.orders_ADATA.count_documents({"status": ERROR}) == 1
    assert database.tenon_flows.count_documents({}) == 1


def test_what_bson_cannot_hold_is_shown_as_nearly_as_it_can_be_and_sent_exactly(flow, mongod):
    body = b'{"id":1,"long":123456789012345678901234567890123456,"tiny":0.00000001,"$x":1,"":2}'
    flow.server.route("/orders", Reply(b"[" + body + b"]"))
    flow.erp.script(Reply("no", 403))
    flow.run(expect=1)
    flow.run()
    assert flow.erp.requests[-1].body == b"[" + body + b"]"
    assert mongod.client.default.orders_ADATA.find_one()["content"] == {
        "id": 1,
        "long": "123456789012345678901234567890123456",
        "tiny": Decimal128("1E-8"),
        "＄x": 1,
        "": 2,
    }


def test_the_collections_keep_up_while_a_request_is_under_way(flow, mongod):
    flow.rows = numbered(3)
    flow.erp.script(Stall())
    process = flow.tenon.start("run", "flow.yaml")
    database = mongod.client.default
    wait_for_value(lambda: database.orders_ADATA.count_documents({"status": QUEUE}), 3)
    assert database.orders_TJOB.find_one()["status"] == 1
    process.kill()


def test_no_command_scans_a_collection(flow, mongod):
    flow.rows = numbered(300, shop="a")
    flow.define(source={"number": "'SO-' ~ id"}, keep={"content": "1h"}, to={"batch": 10})
    flow.erp.refuse = lambda document: "no" if document["id"] == 250 else None
    flow.run(expect=3)

    database = mongod.client.default
    database.command("profile", 2)
    flow.rows = flow.rows[249:250]
    flow.tenon.run("status", expect=None)
    flow.records("--status", "ERROR")
    flow.command("jobs", "--status", "FAILED")
    flow.command("logs", "--status", "ERROR")
    flow.command("retry", "SO-250")
    flow.command("skip", "250")
    flow.run(expect=None)
    database.command("profile", 0)

    queries = list(database.system.profile.find({"planSummary": {"$exists": True}}))
    assert len(queries) > 20
    examined = [(max(it.get("docsExamined", 0), it.get("keysExamined", 0)), it) for it in queries]
    assert [it for count, it in examined if count > 5 or it["planSummary"] == "COLLSCAN"] == []


def test_a_reset_and_pruning_leave_nothing_behind(flow, mongod):
    database = mongod.client.default
    flow.rows = [{"id": 1, "$note": "x" * 300_000}]
    flow.define(keep={"content": "1h"})
    flow.run()
    assert database.orders_TEXT.count_documents({}) == 2
    flow.define(keep={"content": "1s", "jobs": "1s"})
    wait_for_value(lambda: flow.run() and database.orders_TEXT.count_documents({}), 0)
    assert database.orders_ADATA.find_one()["content"] is None

    flow.tenon.crash("erase.before-sweep", "apply", "flow.yaml", "--reset-state")
    assert flow.records() == []
    flow.rows = numbered(1, start=2)
    flow.run()
    assert database.orders_ADATA.distinct("id") == ["2"]


def test_a_tenant_cannot_take_one_of_mongodbs_own_databases(flow, mongod):
    flow.define(tenant="admin")
    assert 'MongoDB keeps "admin" for itself' in flow.run(expect=2).stderr
    assert "orders_ADATA" not in mongod.client.admin.list_collection_names()
