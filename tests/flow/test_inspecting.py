"""The morning after: finding, explaining, mending and reconciling records."""

from decimal import Decimal

import pytest

from flow.systems import CONTINUE, ERROR, FINISHED, UN_HANDLE, numbered


@pytest.fixture
def mixed(flow):
    """Six orders: two delivered, three refused for two causes, and one filtered out."""
    sales = zip("东东东西西西", ["0.10", "0.20", "7", "8", "9", "0"], strict=True)
    flow.rows = [
        {"id": n, "no": f"SO-{n}", "shop": shop, "amount": amount, "day": f"2026-01-0{n}"}
        for n, (shop, amount) in enumerate(sales, 1)
    ]
    reasons = {3: "stock of item 31 is 0", 4: "stock of item 7 is -2", 5: "customer is blocked"}
    flow.erp.refuse = lambda document: reasons.get(document["id"])
    flow.define({"number": "no"}, filter="amount > 0")
    flow.run(expect=3)
    flow.erp.refuse = lambda _: None
    return flow


def test_status_counts_and_asks_for_attention(mixed):
    (row,) = mixed.tenon.json("status", expect=3)
    counts = {name: count for name, count in row["counts"].items() if count}
    assert counts == {"FINISHED": 2, "ERROR": 3, "CONTINUE": 1}
    assert (row["records"], row["attention"], row["last_run"]["run"]) == (6, 3, "finished")


def test_errors_are_counted_by_cause(mixed):
    causes = mixed.records("--by-error")
    assert [(row["count"], row["example"]) for row in causes] == [(2, "3"), (1, "5")]
    assert mixed.tenon.json("logs", "orders", "--by-error")[0]["count"] == 1
    assert mixed.tenon.json("jobs", "orders", "--search", "blocked")[0]["kind"] == "target"


@pytest.mark.parametrize(
    ("flags", "ids"),
    [
        (["--search", "西"], "456"),
        (["--search", "so-2"], "2"),
        (["--search", "STOCK"], "34"),
        (["--search", "西", "--status", "error"], "45"),
        (["--status", "6"], "6"),
        (["--limit", "2"], "12"),
        (["SO-3", "1"], "31"),
    ],
)
def test_records_are_found(mixed, flags, ids):
    assert [row["id"] for row in mixed.records(*flags)] == list(ids)


def test_a_story_has_each_request_and_its_answer(mixed):
    mixed.define({"number": "no"}, map={"id": "{{ id }}", "mended": True})
    mixed.command("retry", mixed.record("4")["_id"])
    mixed.run(expect=3)

    story = mixed.record("SO-4")["story"]
    assert story["read"]["job"] == mixed.jobs("source")[0]["_id"]
    assert [sending["request"]["body"] for sending in story["sent"]] == [
        [mixed.rows[3]],
        [{"id": 4, "mended": True}],
    ]
    assert [sending["answer"] for sending in story["sent"]] == [
        {"DIndex": 3, "Message": "stock of item 7 is -2"},
        {"DIndex": 0, "Id": 1003},
    ]


def test_retry_and_skip_act_on_what_is_selected(mixed):
    mixed.command("retry", "--search", "stock")
    mixed.command("skip", "--status", "ERROR")
    mixed.run()
    assert list(mixed.statuses().values()) == [FINISHED] * 4 + [UN_HANDLE, CONTINUE]
    assert mixed.erp.values() == [1, 2, 3, 4]


def test_a_refused_edit_changes_nothing(mixed):
    assert "--resend" in mixed.command("retry", "3", "1", expect=2).stderr
    assert '"99"' in mixed.command("skip", "3", "99", expect=2).stderr
    assert "say which" in mixed.command("retry", expect=2).stderr
    assert mixed.statuses()["3"] == ERROR

    mixed.command("retry", "--search", "东")
    mixed.command("retry", "1", "--resend")
    mixed.run(expect=3)
    assert mixed.erp.values() == [1, 2, 1, 3]


def test_reconcile_adds_up_by_status_over_a_span(mixed):
    def sums(*flags, expect):
        rows = mixed.tenon.json(
            "reconcile", "orders", "--by", "shop", "--sum", "amount", *flags, expect=expect
        )
        return [(row["by"], row["status_name"], row["count"], str(row["sum"])) for row in rows]

    assert sums(expect=3) == [
        ("东", "FINISHED", 2, "0.30"),
        ("东", "ERROR", 1, "7"),
        ("西", "ERROR", 2, "17"),
        ("西", "CONTINUE", 1, "0"),
    ]
    span = ["--from", "2026-01-02", "--to", "2026-01-03"]
    assert sums("--time", "day", *span, expect=0) == [("东", "FINISHED", 1, "0.20")]
    assert sums(*span, expect=0) == []


def test_reconcile_compares_two_flows(mixed):
    booked = [{"store": "东", "total": Decimal("7.3")}, {"store": "西", "total": Decimal("16.99")}]
    source = {"http": {"url": mixed.server.route("/booked", booked)}, "id": "store"}
    other = {"flow": "booked", "source": source, "target": {"file": {"path": "booked.jsonl"}}}
    mixed.tenon.run("run", mixed.tenon.write("booked.yaml", other))
    flags = "--by shop --sum amount --against booked --against-by store --against-sum total"
    rows = mixed.tenon.json("reconcile", "orders", *flags.split(), expect=3)
    assert [(row["agrees"], row["difference"]) for row in rows] == [
        (True, 0),
        (False, Decimal("0.01")),
    ]


def test_a_table_is_short_and_json_is_whole(flow):
    flow.rows = numbered(1200)
    flow.run()
    table = flow.command("records")
    assert (len(table.stdout.splitlines()), "--limit 0" in table.stderr) == (51, True)
    assert len(flow.records("--status", "FINISHED")) == 1200
