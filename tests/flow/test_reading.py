"""Reading: windows, shifting pages, resuming, and requests for each item or parent."""

import threading
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest

from flow.systems import FINISHED, each, numbered
from support.http_server import Reply, Stall
from support.waiting import wait_until

SPAN = {"from": "{{ window.start }}", "to": "{{ window.end }}"}
BY_OFFSET = {"query": {"at": "{{ offset }}"}, "records": "rows", "paging": {"by": "offset"}}
WITH_TOTAL = BY_OFFSET | {"paging": {"by": "offset", "total": "total"}}


def stamp(**ago):
    return f"{datetime.now(UTC) - timedelta(**ago):%Y-%m-%d %H:%M:%S}"


def spans(flow):
    return [(request.query["from"], request.query["to"]) for request in flow.reads]


def within(rows, request):
    return [row for row in rows if request.query["from"] <= row["at"] < request.query["to"]]


def page_of(rows, request, size=2):
    start = int(request.query["at"])
    return {"rows": rows[start : start + size], "total": len(rows)}


def test_windows_tile_the_time_and_the_overlap_finds_latecomers(flow):
    start = stamp(minutes=150)
    flow.server.route("/orders", lambda request: within(flow.rows, request))
    flow.define({"window": {"from": start, "span": "60m", "overlap": "5m"}}, {"query": SPAN})
    flow.rows = [{"id": 1, "at": stamp(minutes=100)}, {"id": 2, "at": stamp(minutes=1)}]
    flow.run()
    first = spans(flow)
    assert (len(first), first[0][0]) == (3, start)
    assert all(earlier[1] == later[0] for earlier, later in pairwise(first))

    flow.rows.append({"id": 3, "at": stamp(minutes=2)})
    flow.run()
    ((again, _),) = spans(flow)[3:]
    assert datetime.fromisoformat(first[-1][1]) - datetime.fromisoformat(again) == timedelta(
        minutes=5
    )
    assert flow.erp.values() == [1, 2, 3]


def test_a_past_span_and_a_recheck_read_again_and_leave_the_cursor(flow):
    flow.server.route("/orders", lambda request: within(flow.rows, request))
    window = {"from": stamp(days=9)}
    flow.define({"window": window}, {"query": SPAN})
    flow.run()
    cursor = flow.tenon.json("status")[0]["read_until"]

    flow.rows = [{"id": days, "at": stamp(days=days)} for days in (8, 5, 2)]
    flow.run("--from", stamp(days=6), "--to", stamp(days=4))
    assert (flow.erp.values(), flow.tenon.json("status")[0]["read_until"]) == ([5], cursor)

    flow.define({"window": window | {"recheck": {"back": "3d", "every": "1h"}}}, {"query": SPAN})
    flow.run()
    flow.run()
    assert flow.erp.values() == [5, 2]
    assert spans(flow)[-1][0] > stamp(hours=1)


@pytest.mark.parametrize(
    ("start", "end", "expected"),
    [
        ("2026-03-08 01:00", "2026-03-08 04:00", "01:00-01:30 01:30-03:00 03:00-03:30 03:30-04:00"),
        ("2025-11-02 01:00", "2025-11-02 02:00", "01:00-01:30 00:30-01:00 01:00-01:30 01:30-02:00"),
    ],
)
def test_windows_leave_no_gap_when_the_clocks_change(flow, start, end, expected):
    window = {"from": "2025-01-01", "span": "30m", "format": "%H:%M"}
    flow.define({"window": window}, {"query": SPAN}, timezone="America/New_York")
    flow.run("--from", start, "--to", end)
    assert ["-".join(span) for span in spans(flow)] == expected.split()


def test_a_window_starts_in_the_flows_zone(flow):
    window = {"from": "2026-01-01", "format": "unix_ms"}
    flow.define({"window": window}, {"query": SPAN}, timezone="Asia/Shanghai")
    flow.run()
    assert int(spans(flow)[0][0]) == datetime(2025, 12, 31, 16, tzinfo=UTC).timestamp() * 1000


@pytest.mark.parametrize(
    ("request_keys", "moves_to_end", "reported"),
    [(BY_OFFSET, True, True), (WITH_TOTAL, False, True), (BY_OFFSET, False, False)],
)
def test_a_record_that_shifts_past_the_reader_is_found(flow, request_keys, moves_to_end, reported):
    def edit_the_first(request):
        page = page_of(flow.rows, request)
        flow.rows = flow.rows[1:] + flow.rows[: int(moves_to_end)]
        return page

    flow.rows = numbered(7)
    flow.server.route("/orders", edit_the_first, lambda request: page_of(flow.rows, request))
    keys = request_keys | {"query": request_keys["query"] | SPAN}
    flow.define({"window": {"from": stamp(hours=1)}}, keys)
    assert ("shifted" in flow.run().stderr) == reported
    assert sorted(flow.erp.values()) == list(range(1, 8))


def test_a_capped_source_fails_clearly_with_its_cursor_unmoved(flow):
    def capped(request):
        return page_of(numbered(6), request) | {"total": 9}

    flow.server.route("/orders", capped)
    flow.define(
        {"window": {"from": stamp(hours=1)}}, WITH_TOTAL | {"query": {"at": "{{ offset }}"} | SPAN}
    )
    for _ in range(2):
        assert "counts 9 records, but its pages hold 6" in flow.run(expect=1).stderr
    assert len(set(spans(flow))) == 1
    assert flow.erp.values() == list(range(1, 7))
    assert flow.tenon.json("status", expect=3)[0]["read_until"] is None


@pytest.mark.parametrize("request_keys", [BY_OFFSET, WITH_TOTAL])
def test_a_source_that_ignores_paging_is_stopped(flow, request_keys):
    flow.server.route("/orders", {"rows": numbered(2), "total": 4})
    flow.define(http=request_keys)
    assert "keeps repeating a page" in flow.run(expect=1).stderr
    assert (len(flow.reads), flow.erp.values()) == (4, [1, 2])


def test_a_killed_run_resumes_where_it_had_staged(flow):
    def hang_at_forty(request):
        return Stall() if request.query["at"] == "80" else page_of(flow.rows, request)

    flow.rows = numbered(100)
    flow.server.route("/orders", hang_at_forty)
    flow.define(http=WITH_TOTAL, to={"idempotent": True})
    process = flow.tenon.start("run", "flow.yaml")
    wait_until(lambda: len(flow.reads) == 41 and len(flow.records()) == 80)
    process.kill()

    flow.server.route("/orders", lambda request: page_of(flow.rows, request))
    flow.run()
    assert [int(request.query["at"]) for request in flow.reads[41:]] == list(range(80, 100, 2))
    assert flow.statuses() == each(range(1, 101), FINISHED)
    flow.run()
    assert flow.reads[51].query["at"] == "0"


def test_a_shift_across_an_interruption_is_noticed(flow):
    def tied(request):
        return page_of([*flow.rows[:2], flow.rows[1], *flow.rows[3:]], request)

    flow.rows = numbered(6)
    flow.server.route(
        "/orders", tied, Reply("no", 403), tied, tied, lambda asked: page_of(flow.rows, asked)
    )
    flow.define(
        {"window": {"from": stamp(hours=1)}}, WITH_TOTAL | {"query": {"at": "{{ offset }}"} | SPAN}
    )
    flow.run(expect=1)
    flow.run()
    assert sorted(flow.erp.values()) == list(range(1, 7))


def test_a_window_does_not_pass_a_record_that_may_hide_another(flow):
    rows = [{"id": number} for number in (1, 2, 2, 4)]
    flow.server.route("/orders", lambda request: page_of(rows, request))
    keys = WITH_TOTAL | {"query": {"at": "{{ offset }}"} | SPAN}
    flow.define({"window": {"from": stamp(hours=1)}}, keys)
    assert "window.verify" in flow.run(expect=1).stderr
    flow.define({"window": {"from": stamp(hours=1), "verify": False}}, keys)
    flow.run()
    assert flow.erp.values() == [1, 2, 4]


def test_a_source_that_hangs_times_out_and_what_was_read_is_sent(flow):
    flow.server.route("/orders", {"rows": numbered(2)}, Stall())
    flow.define(http=BY_OFFSET | {"timeout": "1s"}, retry={"times": 1, "wait": "1ms"})
    flow.run(expect=1)
    assert [(job["status"], job["count"]) for job in flow.jobs("source")] == [(2, 1), (3, 2)]
    assert flow.erp.values() == [1, 2]


def test_a_cursor_that_has_expired_starts_the_read_again(flow):
    first = {"rows": numbered(1), "next": "c"}
    gone = Reply("expired", 400)
    flow.server.route("/orders", first, gone, gone, first, {"rows": numbered(1, start=2)})
    paging = {"by": "cursor", "next": "next"}
    flow.define(http={"query": {"c": "{{ cursor }}"}, "records": "rows", "paging": paging})
    flow.run(expect=1)
    flow.run()
    assert flow.erp.values() == [1, 2]


def test_pages_that_the_total_promises_are_fetched_together(flow):
    together = threading.Barrier(4, timeout=20)

    def page(request):
        if request.query["at"] != "0":
            together.wait()
        return page_of(flow.rows, request)

    flow.rows = numbered(10)
    flow.server.route("/orders", page)
    flow.define({"concurrency": 4}, WITH_TOTAL)
    flow.run()
    assert (len(flow.reads), flow.erp.values()) == (5, list(range(1, 11)))


def test_a_guess_that_a_short_page_spoils_is_dropped(flow):
    flow.rows = numbered(12)
    flow.server.route(
        "/orders",
        lambda request: page_of(flow.rows, request, 1 if request.query["at"] == "3" else 3),
    )
    flow.define({"concurrency": 4}, WITH_TOTAL)
    flow.run()
    assert flow.erp.values() == list(range(1, 13))


def orders_of_shop(request):
    return [{"id": f"{request.query['shop']}-{number}"} for number in (1, 2)]


def test_a_request_is_made_for_each_record_of_another_flow(flow):
    flow.server.route("/orders", orders_of_shop)
    flow.define(
        {"for_each": {"flow": "shops", "where": "open", "keep": "shop"}},
        {"query": {"shop": "{{ item.code }}"}},
        map={"id": "{{ id }}", "city": "{{ shop.city }}"},
    )
    assert '"shops" has not run yet' in flow.run(expect=1).stderr

    shops = [{"code": code, "city": code * 2, "open": code != "b"} for code in "abc"]
    source = {"http": {"url": flow.server.route("/shops", shops)}, "id": "code"}
    flow.tenon.write(
        "shops.yaml",
        {"flow": "shops", "source": source, "target": {"file": {"path": "shops.jsonl"}}},
    )
    flow.tenon.run("run", "shops.yaml")
    flow.run()
    assert flow.erp.values() == ["a-1", "a-2", "c-1", "c-2"]
    assert flow.erp.values("city") == ["aa", "aa", "cc", "cc"]


def test_a_request_is_made_for_each_item_of_a_call(flow):
    flow.server.route("/orders", orders_of_shop)
    shops = flow.server.route("/shops", lambda request: page_of(list("abc"), request))
    flow.define(
        {"for_each": {"http": WITH_TOTAL | {"url": shops}}}, {"query": {"shop": "{{ item }}"}}
    )
    flow.run()
    assert flow.erp.values() == [f"{shop}-{number}" for shop in "abc" for number in (1, 2)]


def test_a_tree_is_walked_once_even_with_a_cycle(flow):
    children = {"1": [2, 3], "2": [4], "4": [2]}
    flow.server.route(
        "/orders",
        lambda request: [{"id": child} for child in children.get(request.query["of"], [])],
    )
    flow.define({"recurse": {"root": 1}}, {"query": {"of": "{{ parent }}"}})
    flow.run()
    assert [request.query["of"] for request in flow.reads] == ["1", "2", "3", "4"]
    assert flow.erp.values() == [2, 3, 4]


def for_shops(flow, answer, **source):
    flow.server.route("/orders", answer)
    shops = {"http": {"url": flow.server.route("/shops", list("abc"))}}
    flow.define(
        {"for_each": shops} | source, {"query": {"shop": "{{ item }}"} | (SPAN if source else {})}
    )


def test_one_failing_item_holds_the_cursor_and_not_the_other_items(flow):
    def answer(request):
        return Reply("closed", 404) if request.query["shop"] == "b" else orders_of_shop(request)

    for_shops(flow, answer, window={"from": stamp(minutes=90), "span": "1h"})
    for _ in range(2):
        assert "404" in flow.run(expect=1).stderr
    assert flow.erp.values() == ["a-1", "a-2", "c-1", "c-2"]
    assert [request.query["shop"] for request in flow.reads] == list("abc") * 4
    assert spans(flow)[0] == spans(flow)[6]


def test_one_id_under_two_items_loses_no_row(flow):
    for_shops(flow, lambda request: [{"id": 1, "shop": min(request.query["shop"], "b")}])
    for _ in range(2):
        flow.run(expect=3)
    assert [(row["content"]["shop"], row["status"]) for row in flow.records()] == [
        ("a", 2),
        ("b", 3),
    ]
