"""What is stored for what is read: the four collections, flattening, IDs and exactness."""

import re
from decimal import Decimal

import pytest

from flow.systems import CONTINUE, ERROR, FINISHED, each, numbered
from support.http_server import Reply

DISPATCH = ["dispatch_begin", "dispatch_end", "dispatch_time"]
ADATA = ["_id", "id", "number", "content", "status", "relation_id", "response", "response_at"]
ADATA += ["created_at", "source_job_id", "target_job_id", *DISPATCH, "result"]
JOB = ["_id", "status", "api", "params", "history", "created_at", "handle_at", "retries", "SDK"]
JOB += ["active_begin", "active_end", "active_time", "result", *DISPATCH]

FLAT_REPLY = {
    "code": 0,
    "message": "",
    "trades": [
        {"rec_id": "1", "shop_no": "xyp2test", "tid": "115580935277840368-1"},
        {"rec_id": "2", "shop_no": "115580935277840368-2", "tid": "test0002"},
    ],
}
LINE = {"trade_id": "168498", "num": "2.0000", "price": "99.0000", "goods_name": "旺店通手持终端"}
TRADE = {
    "trade_id": "168498",
    "trade_no": "JY201905180001",
    "pay_account": "默认账户",
    "goods_list": [{"rec_id": "2944911"} | LINE, {"rec_id": "2944912"} | LINE],
}
NESTED_REPLY = {"code": 0, "message": "", "total_count": 1, "trades": [TRADE]}
TRADES = {"ok": "code == 0", "records": "trades"}


def test_every_field_of_the_four_collections_is_filled(flow):
    flow.server.route("/orders", FLAT_REPLY)
    flow.define({"id": "rec_id", "number": "tid"}, TRADES | {"query": {"size": 2}})
    flow.run()

    first, second = flow.records()
    (read,), (sent,) = flow.jobs("source"), flow.jobs("target")
    assert list(first)[: len(ADATA)] == ADATA
    assert {*JOB, "count"} <= set(read)
    assert {*JOB, "ids", "data_range", "response"} <= set(sent)
    assert all(re.fullmatch("[0-9a-f]{24}", row["_id"]) for row in (first, second, read, sent))
    assert len({row["_id"] for row in (first, second, read, sent)}) == 4

    assert (second["id"], second["number"], second["status"]) == ("2", "test0002", FINISHED)
    assert second["content"] == FLAT_REPLY["trades"][1]
    assert second["response"] == {"DIndex": 1, "Id": 1002}
    assert second["result"] == [{"step": "target", "output": second["response"]}]
    assert (second["source_job_id"], second["target_job_id"]) == (read["_id"], sent["_id"])
    assert 0 < second["created_at"] <= second["dispatch_begin"] < second["response_at"]
    assert second["dispatch_time"] == second["dispatch_end"] - second["dispatch_begin"]

    assert read["params"]["query"] == {"size": 2}
    assert read["history"][0]["response"]["code"] == 0
    assert (read["count"], read["result"][0]["new"]) == (1, 2)
    assert sent["ids"] == [first["_id"], second["_id"]]
    assert sent["params"]["body"] == FLAT_REPLY["trades"]
    assert sent["history"] == [{"handle_at": sent["handle_at"], "response": sent["response"]}]
    for job in (read, sent):
        assert (job["status"], job["retries"], job["SDK"]["connector"]) == (2, 0, "http")
        assert job["active_time"] == job["active_end"] - job["active_begin"] > 0
        assert job["dispatch_time"] == job["dispatch_end"] - job["dispatch_begin"] > 0

    log = flow.tenon.json("logs", "orders")[-1]
    assert list(log)[:5] == ["_id", "text", "content", "status", "created_at"]
    assert (log["status"], log["content"]["delivered"]) == (2, 2)


def test_a_nested_reply_is_one_record_unless_it_is_flattened(flow):
    flow.server.route("/orders", NESTED_REPLY)
    flow.define({"id": "trade_id"}, TRADES)
    flow.run()
    assert flow.erp.documents == [TRADE]
    assert flow.record("168498")["relation_id"] is None


@pytest.mark.parametrize(
    ("flatten", "ids"),
    [
        ({"path": "goods_list", "id": "rec_id"}, ["168498_2944911", "168498_2944912"]),
        ("goods_list", ["168498_1", "168498_2"]),
    ],
)
def test_each_line_stands_in_place_of_its_list(flow, flatten, ids):
    flow.server.route("/orders", NESTED_REPLY)
    flow.define({"id": "trade_id", "number": "trade_no", "flatten": flatten}, TRADES)
    flow.run()

    lines = [TRADE | {"goods_list": line} for line in TRADE["goods_list"]]
    records = flow.records()
    assert [record["id"] for record in records] == ids
    assert [record["content"] for record in records] == flow.erp.documents == lines
    assert {(row["number"], row["relation_id"]) for row in records} == {
        ("JY201905180001", "168498")
    }


def test_lines_keep_their_own_fields_and_lineless_orders_are_accounted_for(flow):
    flow.rows = [
        {"id": 1, "note": "head", "lines": [{"id": 7, "note": "line"}, {"id": 8}, {"note": "?"}]},
        {"id": 2, "lines": None},
        {"id": 3, "lines": []},
        {"id": 4},
        {"id": 5, "lines": "none"},
    ]
    flow.define(
        {"flatten": {"path": "lines", "id": "id"}},
        map={"head": "{{ note }}", "line": "{{ lines.note | default('-') }}"},
    )
    flow.run(expect=3)

    assert flow.erp.documents == [{"head": "head", "line": "line"}, {"head": "head", "line": "-"}]
    problems = [(row["status"], row.get("problem", "")) for row in flow.records()]
    assert [status for status, _ in problems] == [FINISHED] * 2 + [ERROR] + [CONTINUE] * 3 + [ERROR]
    assert "flatten.id" in problems[2][1]
    assert "no lines" in problems[3][1]
    assert "not a list" in problems[6][1]


@pytest.mark.parametrize("inner", ["serials", "lines.serials"])
def test_several_levels_are_flattened(flow, inner):
    flow.rows = [{"id": "A", "lines": [{"serials": ["x", "y"]}, {"serials": ["z"]}]}]
    flow.define({"flatten": ["lines", inner]})
    flow.run()
    assert {row["id"]: row["content"]["lines"]["serials"] for row in flow.records()} == {
        "A_1_1": "x",
        "A_1_2": "y",
        "A_2_1": "z",
    }


def test_an_id_of_several_fields_keeps_them_apart(flow):
    flow.rows = [{"a": "x|y", "b": "z"}, {"a": "x", "b": "y|z"}, {"a": 1, "b": None}]
    flow.define({"id": ["a", "b"]})
    flow.run()
    assert flow.statuses() == each(["x\\|y|z", "x|y\\|z", "1|"], FINISHED)


def test_no_digit_or_key_order_changes(flow):
    row = '{"z":1.10,"id":%d,"price":0.1234567890123456789012345678901234567890,"e":1E+400,"a":-0}'
    body = f"[{row % 9223372036854775807},{row % 9223372036854775806}]"
    flow.server.route("/orders", Reply(body))
    flow.run()

    assert flow.erp.requests[0].body.decode() == body
    assert row % 9223372036854775806 in flow.command("records", "--json").stdout
    (total,) = flow.tenon.json("reconcile", "orders", "--sum", "price")
    assert total["sum"] == Decimal("0.2469135780246913578024691357802469135780")


def test_a_record_with_no_id_fails_alone_and_only_once(flow):
    flow.rows = [{"id": 1}, {"Id": 2}, {"id": None}, {"id": ""}, 5, {"id": 3}]
    flow.run(expect=3)
    flow.run(expect=3)
    assert flow.erp.values() == [1, 3]
    failed = flow.records("--status", "ERROR")
    assert [row["content"] for row in failed] == flow.rows[1:5]
    assert (
        "cannot be sent as it was read" in flow.command("retry", failed[0]["id"], expect=2).stderr
    )


def test_two_records_with_one_id_are_never_merged(flow):
    flow.rows = [{"id": 1, "n": "first"}, {"id": 1, "n": "second"}, {"id": 1, "n": "first"}]
    flow.define(to={"idempotent": True})
    flow.run(expect=3)
    flow.run(expect=3)
    assert flow.erp.values("n") == ["first"]
    (clash,) = flow.records("--status", "ERROR")
    assert clash["content"]["n"] == "second"
    assert 'another record has the ID "1"' in clash["problem"]


def test_an_id_repeated_far_apart_in_a_file_is_found(flow):
    lines = [f"{number},a" for number in range(3000)]
    flow.tenon.write("in.csv", "\n".join(["id,n", *lines, "5,b"]))
    flow.tenon.write(
        "flow.yaml", flow.definition | {"source": {"file": {"path": "in.csv"}, "id": "id"}}
    )
    flow.run(expect=3)
    flow.run(expect=3)
    assert flow.erp.values("n") == ["a"] * 3000
    assert [row["content"] for row in flow.records("--status", "ERROR")] == [{"id": "5", "n": "b"}]


def test_half_a_character_fails_only_the_record_that_sends_it(flow):
    body = '[{"id":1,"a":"ok","b":"\\ud83d"},{"id":2,"a":"\\ud83d","b":"ok"},{"id":3,"a":"😀"}]'
    flow.server.route("/orders", Reply(body))
    flow.define(map={"a": "{{ a }}"})
    flow.run(expect=3)
    assert flow.statuses() == {"1": FINISHED, "2": ERROR, "3": FINISHED}
    assert '"a":"\\ud83d"' in flow.command("records", "--json").stdout


def test_filtered_records_continue_and_a_missing_field_fails_its_record(flow):
    flow.rows = [{"id": 1, "on": True, "n": 2}, {"id": 2, "on": False}, {"id": 3, "on": True}]
    flow.define(filter="on", map={"double": "{{ n * 2 }}"})
    flow.run(expect=3)
    assert flow.erp.documents == [{"double": 4}]
    assert flow.statuses() == {"1": FINISHED, "2": CONTINUE, "3": ERROR}
    assert '"n"' in flow.record("3")["result"][0]["problem"]


def test_a_record_past_the_limit_fails_its_job_and_is_read_once_it_is_raised(flow):
    flow.rows = [{"id": 1}, {"id": 2, "text": "x" * 2000}]
    flow.define(limits={"record": "1KB"})
    assert "limits.record" in flow.run(expect=1).stderr
    assert (flow.records(), flow.jobs("source")[0]["status"]) == ([], 3)
    flow.define()
    flow.run()
    assert flow.erp.values() == [1, 2]


@pytest.mark.sqlite_only
def test_each_tenant_has_its_own_file_and_records(flow):
    flow.rows = numbered(2)
    flow.run("--tenant", "甲")
    flow.rows = numbered(3)
    flow.run("--tenant", "b")
    assert sorted(path.name for path in (flow.tenon.store / "tenants").glob("*.db")) == [
        "b.db",
        "甲.db",
    ]
    assert [len(flow.records("--tenant", name)) for name in ("甲", "b")] == [2, 3]
    assert [row["tenant"] for row in flow.records("--all-tenants")] == ["b"] * 3 + ["甲"] * 2
