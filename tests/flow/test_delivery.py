"""Writing: verdicts, halving, retries, unknown outcomes, crashes and steps."""

import pytest

from flow.systems import (
    AWAIT,
    ERROR,
    FINISHED,
    QUEUE,
    REPEAT,
    RESULTS,
    UN_HANDLE,
    UNKNOWN,
    Erp,
    each,
    numbered,
)
from support.http_server import Drop, Reply, Stall
from support.waiting import wait_until


def test_each_record_of_a_partial_batch_gets_its_own_verdict(flow):
    def partial(request):
        accepted = [index for index in range(100) if index not in (3, 40, 41, 77)]
        flow.erp.documents += [request.json[index] for index in accepted]
        return {
            "success": [{"DIndex": index} for index in reversed(accepted)],
            "error": [{"DIndex": index, "Message": f"no stock {index}"} for index in (77, 3, 40)],
        }

    flow.rows = numbered(100, start=0)
    flow.erp.script(partial)
    flow.run(expect=3)
    assert flow.statuses() == each(range(100), FINISHED) | each([3, 40, 77], ERROR) | {
        "41": UNKNOWN
    }
    assert flow.record("40")["problem"] == "no stock 40"

    flow.command("retry", "--status", "ERROR")
    flow.run(expect=3)
    assert flow.erp.requests[-1].json == [{"id": 3}, {"id": 40}, {"id": 77}]


def test_halving_isolates_the_records_that_spoil_a_batch(flow):
    def whole(request):
        spoiled = any(document["id"] in (13, 14, 90) for document in request.json)
        return Reply("bad document", 422) if spoiled else flow.erp.save(request)

    flow.rows = numbered(130)
    flow.server.route("/save", whole)
    flow.run(expect=3)
    assert flow.erp.values() == [number for number in range(1, 131) if number not in (13, 14, 90)]
    assert [row["id"] for row in flow.records("--status", "ERROR")] == ["13", "14", "90"]
    assert "bad document" in flow.record("90")["problem"]
    assert len(flow.erp.requests) < 35


def test_a_passing_fault_is_retried_in_the_same_job(flow):
    flow.rows = numbered(2)
    flow.erp.script(Reply("busy", 503), Reply("busy", 503))
    flow.run()
    (job,) = flow.jobs("target")
    assert (job["status"], job["retries"], len(job["history"])) == (2, 2, 3)
    assert job["history"][0]["handle_at"] < job["history"][2]["handle_at"] == job["handle_at"]
    assert flow.erp.values() == [1, 2]


def test_an_unreachable_target_loses_nothing(flow):
    flow.rows = numbered(700)
    flow.define(to={"url": "http://127.0.0.1:1/save"})
    assert "127.0.0.1" in flow.run(expect=1).stderr
    assert flow.statuses() == each(range(1, 701), AWAIT)
    flow.define()
    flow.run()
    assert flow.erp.values() == list(range(1, 701))


def test_a_slow_target_gets_everything_in_order_through_the_store(flow):
    def page(request):
        number = int(request.query["page"])
        return numbered(100 if number < 12 else 0, start=number * 100)

    flow.server.route("/orders", page)
    flow.define(http={"query": {"page": "{{ page }}"}, "paging": {"by": "page", "first": 0}})

    def once_all_is_read(request):
        wait_until(lambda: len(flow.reads) == 13, "reading to run ahead")
        return flow.erp.save(request)

    flow.erp.script(once_all_is_read)
    flow.run()
    assert flow.erp.values() == list(range(1200))


def test_requests_overlap_up_to_the_concurrency(flow):
    def in_threes(request):
        wait_until(lambda: len(flow.erp.requests) >= 3, "three requests at once")
        assert len(flow.erp.requests) - len(flow.erp.documents) <= 3
        return flow.erp.save(request)

    flow.rows = numbered(9)
    flow.server.route("/save", in_threes)
    flow.define(to={"batch": 1, "concurrency": 3})
    flow.run()
    assert sorted(flow.erp.values()) == list(range(1, 10))


@pytest.mark.parametrize("mishap", [Drop(), Reply("oops", 500), Reply("<html>")])
def test_a_lost_reply_is_never_followed_by_a_blind_resend(flow, mishap):
    flow.rows = numbered(2)
    flow.erp.script(flow.erp.save_then(mishap))
    flow.run(expect=3)
    flow.run(expect=3)
    assert (flow.statuses(), flow.erp.values()) == (each([1, 2], UNKNOWN), [1, 2])
    for verb, *selection in (["retry", "1"], ["retry", "--status", "UNKNOWN"], ["skip", "1"]):
        assert "tenon resolve" in flow.command(verb, *selection, expect=2).stderr

    (job,) = flow.jobs("target")
    assert job["status"] == 8
    flow.command("resolve", "--job", job["_id"], "--as", "delivered")
    flow.run()
    assert (flow.statuses(), flow.erp.values()) == (each([1, 2], FINISHED), [1, 2])
    assert flow.jobs("target")[0]["status"] == 2


def test_an_idempotent_target_gets_a_record_again(flow):
    flow.rows = numbered(2)
    flow.define(to={"idempotent": True})
    flow.erp.script(Drop(), {"success": [{"DIndex": 0}], "error": []})
    flow.run()
    assert [len(request.json) for request in flow.erp.requests] == [2, 2, 1]
    assert flow.statuses() == each([1, 2], FINISHED)


def test_a_record_that_is_never_answered_for_ends_as_an_error(flow):
    flow.rows = numbered(1)
    flow.define(to={"idempotent": True})
    flow.server.route("/save", {"success": [], "error": []})
    flow.run(expect=3)
    assert (flow.statuses(), len(flow.erp.requests)) == ({"1": ERROR}, 3)


def test_a_broken_target_does_not_turn_every_record_unknown(flow):
    flow.rows = numbered(20)
    flow.define(to={"batch": 1})
    flow.server.route("/save", Reply("oops", 500))
    assert "in a row" in flow.run(expect=1).stderr
    assert flow.statuses() == each(range(1, 6), UNKNOWN) | each(range(6, 21), AWAIT)


def test_already_exists_is_a_repeat_only_for_what_we_may_have_sent(flow):
    flow.define(to={"results": RESULTS | {"duplicate": "'exists' in Message"}})
    flow.erp.refuse = lambda document: document in flow.erp.documents and "it exists"
    flow.rows = numbered(1)
    flow.erp.script(flow.erp.save_then(Drop()))
    flow.run(expect=3)

    flow.erp.documents.append({"id": 2})
    flow.rows = numbered(2)
    flow.command("resolve", "1", "--as", "not-delivered")
    flow.run(expect=3)
    assert flow.statuses() == {"1": REPEAT, "2": ERROR}
    flow.command("skip", "2")
    flow.run()
    assert flow.statuses() == {"1": REPEAT, "2": UN_HANDLE}


def confirming(flow, after):
    def find(request):
        return [row for row in flow.erp.documents if str(row["id"]) == request.query["id"]]

    request = {"url": flow.server.route("/find", find), "query": {"id": "{{ key }}"}}
    return {"confirm": {"request": request, "key": "id", "after": after}}


def test_not_found_counts_only_after_the_settling_time(flow):
    def commit_one_late(request):
        flow.server.route("/find", [], [], lambda asked: found(asked))
        flow.erp.documents.append(request.json[0])
        return Drop()

    def found(request):
        return [{"id": 1}] if request.query["id"] == "1" else []

    flow.rows = numbered(2)
    flow.define(to=confirming(flow, "1s"))
    flow.erp.script(commit_one_late)
    flow.run()
    assert (flow.statuses(), flow.erp.values()) == (each([1, 2], FINISHED), [1, 2])
    first, second = flow.erp.requests
    assert second.received_at - first.received_at >= 1


@pytest.mark.parametrize("fault", ["dispatch.before-send:2", "dispatch.after-reply:2"])
def test_a_crash_leaves_one_batch_unknown_and_the_rest_are_sent(flow, fault):
    flow.rows = numbered(300)
    flow.tenon.crash(fault, "run", "flow.yaml")
    assert len(flow.records("--status", "QUEUE")) == 100
    assert flow.record("150")["status"] == QUEUE
    flow.run(expect=3)
    assert flow.statuses() == each(range(1, 301), FINISHED) | each(range(101, 201), UNKNOWN)
    assert len(set(flow.erp.values())) == len(flow.erp.documents)


@pytest.mark.parametrize("fault", ["dispatch.before-send", "dispatch.after-reply"])
def test_confirm_settles_a_crash_from_what_was_sent(flow, fault):
    flow.rows = numbered(3)
    flow.tenon.env["PREFIX"] = "secret-prefix"
    flow.define(map={"id": "${PREFIX}-{{ id }}"}, to=confirming(flow, "0s"))
    flow.tenon.crash(fault, "run", "flow.yaml")
    assert not any(
        b"secret-prefix" in path.read_bytes() for path in flow.tenon.store.rglob("*.db*")
    )
    flow.run()
    assert flow.erp.values() == [f"secret-prefix-{number}" for number in (1, 2, 3)]
    assert flow.statuses() == each([1, 2, 3], FINISHED)


def test_a_stop_waits_for_the_reply_and_begins_nothing_more(flow):
    flow.rows = numbered(3)
    flow.define(to={"batch": 1})
    flow.erp.script(Stall(1, flow.erp.save))
    process = flow.tenon.start("run", "flow.yaml")
    wait_until(lambda: flow.erp.requests)
    assert "stopped" in process.stop(expect=1).stderr
    assert flow.statuses() == {"1": FINISHED} | each([2, 3], AWAIT)
    flow.run()
    assert flow.erp.values() == [1, 2, 3]


def test_a_record_skipped_beside_a_running_flow_is_not_sent(flow):
    def skip_the_next(request):
        flow.command("skip", "2")
        return flow.erp.save(request)

    flow.rows = numbered(3)
    flow.define(to={"batch": 1})
    flow.erp.script(skip_the_next)
    flow.run()
    assert flow.erp.values() == [1, 3]


def test_steps_read_earlier_answers_and_a_retry_resumes_at_the_one_that_failed(flow):
    audit = Erp(flow.server, "/audit")
    back = flow.server.route("/back", {"ok": True})
    flow.rows = numbered(250)
    flow.define(
        map={"id": "{{ id }}", "mapped": True},
        steps={
            "save": flow.erp.target(),
            "audit": audit.target() | {"map": {"id": "{{ id }}", "bill": "{{ steps.save.Id }}"}},
            "back": {"http": {"url": back, "body": ["{{ record.id }}", "{{ steps.save.Id }}"]}},
        },
    )
    audit.refuse = lambda document: document["id"] == 2 and "period closed"
    flow.run(expect=3)
    failed = flow.record("2")
    assert [entry.get("step") for entry in failed["result"]] == ["save", None]
    assert (failed["status"], failed["problem"]) == (ERROR, "period closed")

    audit.refuse = lambda _: None
    flow.command("retry", "2")
    flow.run()
    pairs = [[number, 1000 + number] for number in range(1, 251)]
    assert flow.erp.values() == list(range(1, 251))
    assert sorted([row["id"], row["bill"]] for row in audit.documents) == pairs
    assert sorted(request.json for request in flow.server.received("/back")) == pairs
    story = flow.record("2")["story"]["sent"]
    assert [sending["step"] for sending in story] == ["save", "audit", "audit", "back"]


def test_a_crash_between_steps_repeats_none(flow):
    audit = Erp(flow.server, "/audit")
    flow.rows = numbered(2)
    flow.define(steps=[{"name": "save"} | flow.erp.target(), {"name": "audit"} | audit.target()])
    flow.tenon.crash("dispatch.before-send:2", "run", "flow.yaml")
    flow.run(expect=3)
    flow.command("resolve", "--status", "UNKNOWN", "--as", "not-delivered")
    flow.run()
    assert (flow.erp.values(), audit.values()) == ([1, 2], [1, 2])
