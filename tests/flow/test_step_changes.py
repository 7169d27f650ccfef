"""Steps, when the source or the definition changes between or after them."""

import pytest

from flow.systems import CHANGED, ERROR, FINISHED, Erp


@pytest.fixture
def pay(flow):
    return Erp(flow.server, "/pay")


def define(flow, pay, idempotent=(False, False), names=("save", "pay"), **keys):
    steps = [
        flow.erp.target(idempotent=idempotent[0]) | {"map": {"id": "{{ id }}", "v": "{{ v }}"}},
        pay.target(idempotent=idempotent[1]) | {"map": {"v": "{{ v }}", "to": "{{ to }}"}},
    ]
    flow.define(steps=dict(zip(names, steps, strict=True)), **keys)
    flow.rows = flow.rows or [{"id": 1, "v": 10, "to": "a", "state": "ok"}]


def stop_at_pay(flow, pay):
    pay.refuse = lambda _: "not now"
    flow.run(expect=3)
    pay.refuse = lambda _: None


def test_a_change_repeats_no_step_that_is_not_idempotent(flow, pay):
    define(flow, pay, (True, False))
    flow.run()
    flow.rows[0]["v"] = 11
    flow.run(expect=3)
    assert (flow.statuses(), len(pay.documents)) == ({"1": CHANGED}, 1)


def test_a_change_that_only_a_later_step_shows_is_sent(flow, pay):
    define(flow, pay, (True, True))
    for change in ({}, {"note": "unmapped"}, {"to": "b"}):
        flow.rows[0] |= change
        flow.run()
    assert pay.values("to") == ["a", "b"]


@pytest.mark.parametrize("change", [{"v": 999}, {"state": "cancelled"}])
def test_no_step_is_built_on_one_that_is_out_of_date(flow, pay, change):
    define(flow, pay, filter="state == 'ok'")
    stop_at_pay(flow, pay)
    flow.rows[0] |= change
    flow.run(expect=3)
    assert (flow.statuses(), pay.documents) == ({"1": CHANGED}, [])


def test_the_source_can_mend_the_step_that_failed(flow, pay):
    define(flow, pay)
    stop_at_pay(flow, pay)
    flow.rows[0]["to"] = "b"
    flow.run()
    assert (flow.erp.values("v"), pay.values("to"), flow.statuses()) == (
        [10],
        ["b"],
        {"1": FINISHED},
    )


def test_idempotent_steps_start_again_after_a_change_between_them(flow, pay):
    define(flow, pay, (True, True))
    stop_at_pay(flow, pay)
    flow.rows[0]["v"] = 11
    flow.run()
    assert (flow.erp.values("v"), pay.values("v")) == ([10, 11], [11])


def test_steps_are_not_renamed_under_a_record(flow, pay):
    define(flow, pay)
    stop_at_pay(flow, pay)
    define(flow, pay, names=("store", "pay"))
    assert "between its steps" in flow.run(expect=2).stderr

    flow.define(steps={"pay": pay.target()})
    flow.run("--keep-state", expect=3)
    flow.command("retry", "1")
    flow.run()
    assert (len(flow.erp.documents), len(pay.documents)) == (1, 1)


def test_a_masked_answer_is_never_passed_on_as_data(flow, pay):
    flow.tenon.env["SERIES"] = "SO-2026-A"
    flow.rows = [{"id": 1}]
    flow.server.route("/save", {"success": [{"DIndex": 0, "No": "SO-2026-A1"}]})
    second = pay.target() | {"map": {"no": "{{ steps.save.No }}"}}
    flow.define(map={"series": "${SERIES}"}, steps={"save": flow.erp.target(), "pay": second})
    flow.run(expect=3)
    assert (flow.statuses(), pay.documents) == ({"1": ERROR}, [])
    assert "masked" in flow.record("1")["problem"]
