"""Groups: exact totals, parts, closing, and one delivery state."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from flow.systems import AWAIT, CHANGED, CONTINUE, ERROR, FINISHED, UNKNOWN, Erp, each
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
