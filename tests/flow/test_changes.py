"""Reading again: what is sent when a record, or the definition, has changed or gone."""

import pytest

from flow.systems import CHANGED, CONTINUE, ERROR, FINISHED, RESULTS, UNKNOWN, Erp, each, numbered
from support.http_server import Drop, Reply, Stall

MAP = {"id": "{{ id }}", "n": "{{ n }}"}


def test_a_second_run_sends_nothing(flow):
    flow.rows = numbered(250, n=1)
    flow.run()
    flow.rows = [dict(reversed(row.items())) for row in flow.rows]
    flow.run()
    assert flow.erp.values() == list(range(1, 251))
    assert [len(request.json) for request in flow.erp.requests] == [100, 100, 50]


def test_a_change_that_the_output_does_not_show_is_stored_and_not_sent(flow):
    flow.rows = [{"id": 1, "n": 1, "seen": 1}]
    flow.define(map=MAP | {"at": "{{ now() }}"})
    flow.run()
    flow.rows[0]["seen"] = 2
    flow.define(map=MAP | {"extra": "edited"}, to={"idempotent": True})
    flow.run()
    assert len(flow.erp.documents) == 1
    assert (flow.record("1")["status"], flow.record("1")["content"]["seen"]) == (FINISHED, 2)


def test_a_change_is_held_until_it_is_retried_or_undone(flow):
    flow.rows = numbered(2, n=1)
    flow.run()
    flow.rows = numbered(2, n=2)
    flow.run(expect=3)
    assert flow.statuses() == each([1, 2], CHANGED)

    flow.rows[0]["n"] = 1
    flow.command("retry", "2")
    flow.run()
    assert flow.statuses() == each([1, 2], FINISHED)
    assert flow.erp.documents[2:] == [{"id": 2, "n": 2}]


@pytest.mark.parametrize(
    ("options", "sent"),
    [
        ({"idempotent": True}, [1, 2]),
        ({"on_change": "send"}, [1, 2]),
        ({"on_change": "ignore"}, [1]),
    ],
)
def test_the_target_says_what_becomes_of_a_change(flow, options, sent):
    flow.define(to=options)
    for version in (1, 2, 2):
        flow.rows = numbered(1, n=version)
        flow.run()
    assert flow.erp.values("n") == sent
    assert flow.statuses() == {"1": FINISHED}


def test_a_change_to_one_line_leaves_the_others_alone(flow):
    flow.rows = [{"id": 1, "lines": [{"n": 1}, {"n": 2}]}]
    flow.define({"flatten": "lines"}, to={"idempotent": True})
    flow.run()
    flow.rows[0]["lines"][1]["n"] = 3
    flow.run()
    assert [document["lines"]["n"] for document in flow.erp.documents] == [1, 2, 3]


def test_a_record_goes_once_however_often_it_passes_the_filter(flow):
    flow.define(filter="state == 'paid'", map={"id": "{{ id }}"})
    for state, status in [
        ("open", CONTINUE),
        *[(name, FINISHED) for name in ("paid", "sent", "paid")],
    ]:
        flow.rows = numbered(1, state=state)
        flow.run()
        assert flow.statuses() == {"1": status}
    assert flow.erp.values() == [1]


def test_a_failed_record_goes_when_the_source_mends_it(flow):
    flow.rows = [{"id": 1}]
    flow.define(map=MAP)
    flow.run(expect=3)
    assert flow.statuses() == {"1": ERROR}
    flow.rows[0]["n"] = 5
    flow.run()
    assert flow.erp.values("n") == [5]


def test_a_verdict_applies_only_to_the_version_that_it_carried(flow):
    flow.rows = numbered(1, n=1)
    flow.erp.script(flow.erp.save_then(Drop()))
    flow.run(expect=3)
    flow.rows = numbered(1, n=2)
    flow.run(expect=3)
    assert flow.statuses() == {"1": UNKNOWN}

    flow.command("resolve", "1", "--as", "delivered")
    flow.run(expect=3)
    assert flow.statuses() == {"1": CHANGED}
    assert flow.erp.values("n") == [1]


@pytest.mark.parametrize(
    "change", [{"source": {"id": "n"}}, {"to": {"url": "http://127.0.0.1:1/"}}]
)
def test_a_new_endpoint_or_id_needs_a_word_about_the_state(flow, change):
    flow.rows = numbered(1, n=9)
    flow.run()
    flow.define(**change)
    assert "--keep-state" in flow.run(expect=2).stderr
    assert len(flow.erp.documents) == 1


def test_state_is_kept_or_reset_as_asked(flow, new_http_server):
    flow.rows = numbered(2)
    flow.run()
    flow.erp = Erp(new_http_server())
    flow.define()
    flow.run("--keep-state")
    assert flow.erp.documents == []
    flow.run("--reset-state")
    assert flow.erp.values() == [1, 2]


def test_a_record_that_leaves_the_source_is_flagged_only_after_a_complete_read(flow):
    flow.rows = numbered(3)
    flow.define({"on_missing": "flag"})
    flow.run()

    del flow.rows[1]
    flow.server.route(
        "/orders", Drop(), Drop(), Drop(), Drop(), Drop(), Drop(), lambda _: flow.rows
    )
    flow.run(expect=1)
    assert flow.statuses() == each([1, 2, 3], FINISHED)

    flow.server.route("/orders", lambda _: flow.rows)
    flow.run(expect=3)
    assert flow.statuses() == each([1, 3], FINISHED) | {"2": CHANGED}
    assert "left the source" in flow.record("2")["problem"]

    flow.rows = numbered(3)
    flow.run()
    assert (flow.statuses(), flow.erp.values()) == (each([1, 2, 3], FINISHED), [1, 2, 3])


def test_a_missing_record_is_deleted_once_and_sent_again_when_it_returns(flow):
    removals = Erp(flow.server, "/delete")
    flow.define({"on_missing": "delete"}, delete=removals.target())
    for ids in ([1, 2], [1], [1], [1, 2]):
        flow.rows = [{"id": number} for number in ids]
        flow.run()
    assert (flow.erp.values(), removals.values()) == ([1, 2, 2], [2])


def test_losing_most_records_at_once_waits_for_a_person(flow):
    removals = Erp(flow.server, "/delete")
    flow.define({"on_missing": "delete"}, delete=removals.target())
    flow.rows = numbered(150)
    flow.run()
    flow.rows = []
    assert "held as CHANGED" in flow.run(expect=3).stderr
    flow.run(expect=3)
    assert removals.documents == []
    flow.command("retry", "--status", "CHANGED")
    flow.run()
    assert len(removals.documents) == 150


def test_a_window_shows_a_missing_line_but_not_a_missing_order(flow):
    window = {"from": "2026-01-01", "recheck": "3650d"}
    flow.define(
        {"flatten": {"path": "lines", "id": "n"}, "on_missing": "flag", "window": window},
        {"query": {"from": "{{ window.start }}"}},
    )
    flow.rows = [{"id": 1, "lines": [{"n": 1}, {"n": 2}]}, {"id": 11, "lines": [{"n": 1}]}]
    flow.run()
    flow.rows = [{"id": 1, "lines": [{"n": 1}]}]
    flow.run(expect=3)
    assert flow.statuses() == {"1_1": FINISHED, "1_2": CHANGED, "11_1": FINISHED}


@pytest.mark.parametrize("unreadable", [{"id": 1, "l": "timeout"}, {"id": 1}, {"ID": 1, "l": [1]}])
def test_what_cannot_be_read_is_no_evidence_of_removal(flow, unreadable):
    removals = Erp(flow.server, "/delete")
    flow.define({"on_missing": "delete", "flatten": "l"}, delete=removals.target())
    flow.rows = [{"id": 1, "l": [1, 2]}]
    flow.run()
    flow.rows = [unreadable]
    flow.run(expect=None)
    assert (removals.documents, len(flow.records("--status", "FINISHED"))) == ([], 2)


def test_a_record_that_may_have_landed_is_deleted_when_it_leaves(flow):
    removals = Erp(flow.server, "/delete")
    flow.define({"on_missing": "delete"}, to={"idempotent": True}, delete=removals.target())
    flow.server.route("/save", Reply("late", 504))
    flow.rows = numbered(1)
    flow.run(expect=3)
    flow.rows = []
    flow.run()
    assert removals.values() == [1]


def test_a_record_that_returns_after_a_doubtful_delete_is_a_change(flow):
    removal = {
        "http": {"url": flow.server.route("/delete", Reply("late", 504)), "idempotent": True}
    }
    flow.define({"on_missing": "delete"}, delete=removal)
    for rows, status in ((numbered(1), 0), ([], 3), (numbered(1), 3)):
        flow.rows = rows
        flow.run(expect=status)
    assert flow.statuses() == {"1": CHANGED}


def test_what_waited_through_an_outage_is_read_again_before_it_is_sent(flow):
    flow.define(filter="paid")
    flow.rows = numbered(300, paid=True)
    flow.erp.script(Reply("no", 403))
    flow.run(expect=1)
    flow.rows = numbered(299, paid=False) + numbered(1, start=300, paid=True)
    flow.server.route("/orders", Stall(0.3, lambda _: flow.rows))
    flow.run()
    assert flow.erp.values() == [300]


def test_an_edit_of_a_table_hides_no_change(flow):
    for table, value in (({"a": "admin", "b": "guest"}, "a"), ({"a": "guest", "b": "guest"}, "b")):
        role = {"role": "{{ v | translate('t') }}"}
        flow.define(to={"idempotent": True}, tables={"t": table}, map=role)
        flow.rows = numbered(1, v=value)
        flow.run()
    assert flow.erp.values("role") == ["admin", "guest"]


def test_a_change_refused_as_a_duplicate_is_not_delivered(flow):
    flow.define(to={"on_change": "send", "results": RESULTS | {"duplicate": "true"}})
    flow.rows = numbered(1, n=1)
    flow.run()
    flow.rows = numbered(1, n=2)
    flow.erp.refuse = lambda _: "it exists"
    flow.run(expect=3)
    assert flow.statuses() == {"1": CHANGED}
