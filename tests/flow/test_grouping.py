"""Groups: exact totals, parts, closing, and one delivery state."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from flow.systems import AWAIT, CHANGED, CONTINUE, ERROR, FINISHED, RESULTS, UNKNOWN, Erp, each
from support.http_server import Drop, Reply

MAP = {
    "shop": "{{ shop }}",
    "part": "{{ group.part }}",
    "total": "{{ totals.amount }}",
    "lines": {"$each": "lines", "$map": ["{{ item.sku }}", "{{ item.amount }}"]},
}


def sale(number, shop="a", sku="x", price="0.10"):
    return {"id": number, "shop": shop, "sku": sku, "price": price}


def define(flow, to=None, keys=None, **group):
    group = {"by": "shop", "lines": "sku", "sum": {"amount": "price"}} | group
    flow.define(to=to, group=group, map=MAP, **(keys or {}))


def totals(flow):
    return [(row["shop"], row["part"], str(row["total"])) for row in flow.erp.documents]


def test_records_merge_into_documents_with_exact_totals(flow):
    flow.rows = [sale(1), sale(2, "b"), sale(3, sku="y", price="0.20"), sale(4), sale(5, price="0")]
    define(flow, keys={"filter": "price > 0"})
    flow.run()
    flow.run()

    assert totals(flow) == [("a", 1, "0.40"), ("b", 1, "0.10")]
    assert flow.erp.documents[0]["lines"] == [["x", Decimal("0.20")], ["y", Decimal("0.20")]]
    assert flow.statuses() == each([1, 2, 3, 4], FINISHED) | {"5": CONTINUE}
    (job,) = flow.jobs("target")
    assert job["data_range"][0] == {"group": "a", "part": 1, "from": "1", "to": "4", "count": 3}
    assert len(job["ids"]) == 4
    assert [flow.record(name)["response"]["Id"] for name in "124"] == [1001, 1002, 1001]


def test_a_large_group_goes_in_parts_and_a_retry_sends_only_the_failed_one(flow):
    flow.rows = [sale(number, sku=f"s{number % 5}") for number in range(10)]
    define(flow, max_lines=2)
    flow.erp.refuse = lambda document: document["part"] == 2 and "locked"
    flow.run(expect=3)
    assert [row["id"] for row in flow.records("--status", "ERROR")] == ["2", "3", "7", "8"]

    flow.erp.refuse = lambda _: None
    flow.command("retry", "3")
    flow.run()
    assert totals(flow) == [("a", 1, "0.40"), ("a", 3, "0.20"), ("a", 2, "0.40")]


def test_an_incomplete_read_closes_no_group(flow):
    pages = [[sale(1)], Reply("no", 403), [sale(2)], []]
    flow.server.route("/orders", *pages)
    define(flow, keys={"http": {"query": {"page": "{{ page }}"}, "paging": {"by": "page"}}})
    flow.run(expect=1)
    assert (flow.statuses(), flow.erp.documents) == ({"1": AWAIT}, [])
    flow.run()
    assert totals(flow) == [("a", 1, "0.20")]


def test_a_group_waits_until_the_cursor_has_passed_its_time(flow):
    days = [f"{datetime.now(UTC) + timedelta(days=shift):%Y-%m-%d}" for shift in (-1, 2)]
    flow.rows = [sale(number, day) for number, day in enumerate(days)]
    define(flow, close_after="shop")
    flow.run()
    assert totals(flow) == [(days[0], 1, "0.10")]
    assert flow.record("1")["problem"] == "waits for its group"


def test_a_quiet_period_keeps_a_group_open(flow):
    flow.rows = [sale(1)]
    define(flow, close_after="1h")
    flow.run()
    assert flow.statuses() == {"1": AWAIT}
    define(flow, close_after="1ms")
    flow.run()
    assert flow.statuses() == {"1": FINISHED}


def test_a_failed_member_holds_its_group_until_it_is_skipped(flow):
    flow.rows = [sale(1), {"id": 2, "shop": "a"}, sale(3, "b")]
    define(flow, keys={"filter": "price > 0"})
    flow.run(expect=3)
    assert flow.statuses() == {"1": AWAIT, "2": ERROR, "3": FINISHED}
    flow.command("skip", "2")
    flow.run()
    assert totals(flow) == [("b", 1, "0.10"), ("a", 1, "0.10")]


@pytest.mark.parametrize(
    ("to", "group", "status", "later"),
    [
        ({}, {}, CHANGED, []),
        ({}, {"max_lines": 1}, CHANGED, []),
        ({"idempotent": True}, {}, FINISHED, [("a", 1, "0.30")]),
        ({}, {"late": "separate"}, FINISHED, [("a", 2, "0.20")]),
        ({}, {"late": "ignore"}, CONTINUE, []),
    ],
)
def test_a_late_member_is_a_change_unless_the_flow_says_otherwise(flow, to, group, status, later):
    flow.rows = [sale(1)]
    define(flow, to, **group)
    flow.run()
    flow.rows.append(sale(2, sku="y", price="0.20"))
    for _ in range(2):
        flow.run(expect=3 if status == CHANGED else 0)
    assert flow.statuses() == {"1": FINISHED, "2": status}
    assert totals(flow)[1:] == later


def test_a_changed_member_changes_its_document_only_if_that_shows(flow):
    flow.rows = [sale(1), sale(2)]
    define(flow)
    flow.run()
    flow.rows[1]["note"] = "unmapped"
    define(flow, keys={"description": "edited"})
    flow.tenon.write("flow.yaml", flow.definition | {"map": MAP | {"edited": True}})
    flow.run()
    flow.rows[1]["price"] = "5"
    flow.run(expect=3)
    assert flow.statuses() == {"1": FINISHED, "2": CHANGED}
    flow.command("retry", "--status", "CHANGED")
    flow.run()
    assert totals(flow) == [("a", 1, "0.20"), ("a", 1, "5.10")]


def test_a_delivered_member_is_not_counted_again_in_another_group(flow):
    flow.rows = [sale(1)]
    define(flow, {"idempotent": True})
    flow.run()
    flow.rows[0]["shop"] = "b"
    flow.run(expect=3)
    assert "now belongs to the group b" in flow.record("1")["problem"]
    assert len(flow.erp.documents) == 1


def test_resolving_one_member_settles_its_document(flow):
    flow.rows = [sale(1), sale(2), sale(3, "b")]
    define(flow)
    flow.erp.script(Drop())
    flow.run(expect=3)
    flow.command("resolve", "2", "--as", "not-delivered")
    flow.run(expect=3)
    assert flow.statuses() == each([1, 2], FINISHED) | {"3": UNKNOWN}
    assert totals(flow) == [("a", 1, "0.20")]


def test_a_group_goes_through_steps_together(flow):
    audit = Erp(flow.server, "/audit")
    flow.rows = [sale(number, f"shop{number % 3}") for number in range(9)]
    second = audit.target() | {"map": {"id": "{{ steps.save.Id }}", "total": "{{ totals.amount }}"}}
    define(flow, keys={"steps": {"save": flow.erp.target(), "audit": second}})
    audit.refuse = lambda document: document["id"] == 1002 and "later"
    flow.run(expect=3)
    audit.refuse = lambda _: None
    flow.command("retry", "--status", "ERROR")
    flow.run()
    assert len(flow.erp.documents) == 3
    assert (audit.values(), set(audit.values("total"))) == ([1001, 1003, 1002], {Decimal("0.30")})


@pytest.mark.parametrize("late", ["change", "ignore"])
def test_parts_that_a_stop_leaves_behind_are_not_latecomers(flow, late):
    flow.rows = [sale(number, sku=number) for number in range(6)]
    define(flow, {"batch": 1}, max_lines=2, late=late)
    flow.erp.script(flow.erp.save, Reply("no", 403))
    flow.run(expect=1)
    flow.run()
    assert flow.erp.values("part") == [1, 2, 3]


def test_a_refused_document_goes_again_when_the_source_mends_a_member(flow):
    flow.rows = [sale(1, price="-5"), sale(2), sale(3)]
    define(flow)
    flow.erp.refuse = lambda document: document["total"] < 0 and "negative"
    flow.run(expect=3)
    flow.rows[0]["price"] = "5"
    flow.run()
    assert totals(flow) == [("a", 1, "5.20")]


@pytest.mark.parametrize("unfit", [sale(1, price="9"), sale(None)])
def test_a_member_that_arrives_as_an_error_holds_its_group(flow, unfit):
    flow.rows = [sale(1), unfit]
    define(flow)
    flow.run(expect=3)
    assert flow.erp.documents == []


def test_a_skipped_change_is_not_sent_with_another_members(flow):
    flow.rows = [sale(1), sale(2)]
    define(flow)
    flow.run()
    flow.rows[0]["price"] = "999"
    flow.run(expect=3)
    flow.command("skip", "1")
    flow.rows[1]["price"] = "1"
    flow.run(expect=3)
    flow.command("retry", "2")
    flow.run(expect=3)
    assert "was skipped" in flow.record("2")["problem"]
    assert len(flow.erp.documents) == 1


def test_a_document_skipped_between_steps_stays_skipped_when_a_member_comes_late(flow):
    pay = Erp(flow.server, "/pay")
    pay.refuse = lambda _: "no"
    flow.rows = [sale(1), sale(2)]
    define(flow, keys={"steps": {"save": flow.erp.target(), "pay": pay.target()}})
    flow.run(expect=3)
    flow.command("skip", "--status", "ERROR")
    flow.rows.append(sale(3))
    flow.run(expect=3)
    assert (len(pay.requests), flow.record("3")["status"]) == (1, CHANGED)


def test_an_open_group_follows_an_edit_of_the_filter_and_of_by(flow):
    flow.rows = [sale(1), sale(2), sale(3, sku="y")]
    define(flow, close_after="1h")
    flow.run()
    define(flow, keys={"filter": "id != 2"}, by=["shop", "sku"])
    flow.run()
    assert totals(flow) == [("a", 1, "0.10")] * 2
    assert flow.statuses() == each([1, 3], FINISHED) | {"2": CONTINUE}
    flow.define()
    assert "grouped by" in flow.run(expect=2).stderr


def test_already_exists_does_not_cover_a_member_that_came_since(flow):
    flow.rows = [sale(1), sale(2)]
    define(flow, {"results": RESULTS | {"duplicate": "true"}})
    flow.erp.script(Drop())
    flow.run(expect=3)
    flow.rows.append(sale(3))
    flow.command("resolve", "1", "--as", "not-delivered")
    flow.erp.refuse = lambda _: "it exists"
    flow.run(expect=3)
    assert flow.statuses() == each([1, 2, 3], CHANGED)


def test_a_line_can_aggregate_its_members_in_any_way(flow):
    flow.rows = [sale(1, price="3"), sale(2, price="20"), sale(3, sku="y")]
    line = "{{ [item.members | map(attribute='price') | max, (item.members | last).id] }}"
    flow.define(group={"by": "shop", "lines": "sku"}, map={"$each": "lines", "$map": line})
    flow.run()
    assert flow.erp.documents == [[["20", 2], ["0.10", 3]]]
