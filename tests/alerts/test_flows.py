"""What alerts tell of flows, and when."""

import re
import time

import pytest

from alerts.desk import states
from support.http_server import Drop, Reply
from support.served import Served
from support.tenon import REPOSITORY
from support.waiting import wait_until
from vendors.flows import write_all

NO_STOCK = {f"A{n}": f"no stock of item {n}" for n in range(1, 8)}


def test_failures_are_told_once_by_cause_and_so_is_their_end(tenon, desk):
    desk.run(*desk.alert(), desk.flow({"B1": "客户不存在"} | NO_STOCK))
    tenon.run("run", "orders", expect=3)
    (message,) = desk.messages()
    assert message["text"] == (
        "tenon alert on-call: 1 problem\n\n"
        "ERROR flow orders: 8 records failed\n"
        "- 7 × no stock of item 1 (as for A1)\n"
        "- 1 × 客户不存在 (as for B1)\n"
        "See: tenon records orders --status ERROR --by-error"
    )
    (problem,) = tenon.json("alert", "problems", expect=3)
    assert (problem["alert"], problem["count"], problem["about"]) == ("on-call", 8, "flow orders")

    desk.refusals.clear()
    tenon.run("retry", "orders", "--status", "ERROR")
    for _ in range(2):
        tenon.run("run", "orders")
    assert desk.told() == [("new", "error", "orders"), ("recovered", "error", "orders")]
    assert tenon.json("alert", "problems") == []


def test_a_problem_is_told_again_for_a_new_cause_or_twice_the_count(desk):
    desk.apply(*desk.alert())
    for count, extra in [(3, {}), (5, {}), (6, {}), (6, {"B1": "closed period"})]:
        desk.run(desk.flow(dict(list(NO_STOCK.items())[:count]) | extra))
    told = [(p["state"], p["count"]) for m in desk.messages() for p in m["problems"]]
    assert told == [("new", 3), ("worse", 6), ("worse", 7)]


def test_causes_that_were_not_all_counted_say_so(desk):
    desk.run(*desk.alert(), desk.flow({f"A{n}": "no" for n in range(2001)}))
    assert "2001 records failed\n- 2000+ × no" in desk.messages()[0]["text"]


def test_a_problem_that_lasts_brings_a_reminder(desk):
    desk.follow(*desk.alert(remind="1s"), desk.flow({"A": "no"}))
    desk.await_told("lasting", "error")
    assert desk.told()[0] == ("new", "error", "orders")


def test_only_the_named_conditions_and_flows_are_told(desk):
    flows = [desk.flow({"A": "no"}, name) for name in ("orders", "refunds", "gifts")]
    for flow in flows[1:]:
        flow["target"]["http"]["url"] = desk.server.route("/lost", Drop())
    desk.run(*desk.alert(when=["unknown"], only=["orders", "refunds"]), *flows)
    assert desk.told() == [("new", "unknown", "refunds")]


def test_a_change_that_waits_is_told(tenon, desk):
    desk.run(*desk.alert(), desk.flow({}), expect=0)
    tenon.write("orders.json", '[{"code": "fine", "paid": 1}]')
    tenon.run("run", "orders", expect=3)
    assert desk.told() == [("new", "changed", "orders")]


def test_a_failing_source_is_an_error_and_then_a_stall(tenon, desk):
    source = {"http": desk.server.route("/rows", Reply("maintenance", 403)), "id": "code"}
    desk.follow(*desk.alert(stalled_after="300ms"), desk.flow({}, source=source, schedule="100ms"))
    assert "maintenance" in desk.await_told("new", "stalled")["causes"][0]["text"]
    desk.server.route("/rows", [])
    desk.await_told("recovered", "stalled")
    assert desk.await_told("recovered", "error")["summary"] == "the last run failed"


def test_a_look_up_that_never_arrives_stalls_a_flow_unless_it_is_paused(tenon, desk):
    flow = desk.flow({}, map={"code": "{{ lookup('orders', 'absent').code }}"})
    desk.follow(*desk.alert(stalled_after="100ms"), flow)
    assert "absent" in desk.await_told("new", "stalled")["causes"][0]["text"]
    tenon.run("pause", "orders")
    desk.await_told("recovered", "stalled")


def test_records_that_wait_for_their_target_lag_and_stall(desk):
    flow = desk.flow({}, schedule="100ms")
    desk.server.route("/save", Reply("forbidden", 403))
    desk.follow(
        *desk.alert(when=["lag", "stalled"], lag_after="100ms", stalled_after="100ms"), flow
    )
    assert desk.await_told("new", "lag")["count"] == 1
    wait_until(lambda: "none has gone" in str(desk.messages()), "a stalled backlog")
    desk.server.route("/save", desk.save)
    desk.await_told("recovered", "lag")


@pytest.mark.parametrize(("schedule", "told"), [("1s", [("new", "lag", "orders")]), ("1d", [])])
def test_a_window_lags_only_once_its_schedule_is_overdue(tenon, desk, schedule, told):
    rows = {
        "url": desk.server.route("/rows", [], Reply("no", 403)),
        "query": {"s": "{{ window.start }}", "e": "{{ window.end }}"},
    }
    hour_ago = time.time() - 3600
    window = {"from": int(hour_ago), "span": "10m"}
    flow = desk.flow({}, source={"http": rows, "id": "code", "window": window}, schedule=schedule)
    desk.run(*desk.alert(when=["lag"]), flow, expect=1)
    assert desk.told() == told


def test_a_tenants_alert_sees_that_tenant_and_the_operators_sees_all(desk):
    for tenant in ("acme", "globex"):
        desk.apply(*desk.alert({"url": desk.server.route(f"/{tenant}", {})}, tenant))
    desk.apply(*desk.alert())
    desk.run(*(desk.flow({"A": "no"}, tenant=t) for t in ("default", "acme", "initech")))

    def tenants(path):
        return [p["tenant"] for message in desk.messages(path) for p in message["problems"]]

    assert tenants("/hook") == ["default", "acme", "initech"]
    assert (tenants("/acme"), tenants("/globex")) == (["acme"], [])
    assert "Likewise 2 more: flow orders (tenant acme); flow" in desk.messages()[0]["text"]


def test_an_alert_that_names_the_default_tenant_sees_no_other(desk):
    desk.run(*desk.alert(tenant="default"), desk.flow({"A": "no"}, tenant="acme"))
    desk.tenon.run("run", "on-call")
    assert desk.messages() == []


def test_one_flows_run_ends_no_problem_of_another(tenon, desk):
    desk.run(*desk.alert(), desk.flow({"A": "no"}))
    desk.run(desk.flow({}, "refunds"), expect=0)
    assert desk.told() == [("new", "error", "orders")]


@pytest.mark.parametrize(("point", "copies"), [("alert.before-send", 1), ("alert.after-send", 2)])
def test_a_crash_loses_no_message_and_repeats_one_only_under_its_id(tenon, desk, point, copies):
    tenon.crash(point, "run", write_all(tenon, *desk.alert(), desk.flow({"A": "no"})))
    for _ in range(2):
        tenon.run("run", "on-call")
    assert desk.messages() == [desk.messages()[0]] * copies


def test_what_came_and_went_while_the_channel_was_down_is_told_later(tenon, desk):
    desk.break_hook()
    assert "its message is kept" in desk.run(*desk.alert(), desk.flow({"A": "no"})).stderr
    desk.run(desk.flow({"B": "no"}, "refunds"))
    tenon.run("skip", "refunds", "B")
    tenon.run("run", "refunds")
    assert "HTTP 404" in tenon.json("status", "on-call", expect=3)[0]["error"]

    desk.mend_hook()
    tenon.run("run", "on-call")
    told = [[("new", "error", "orders")], [("recovered", "error", "refunds")]]
    assert [*map(states, desk.messages())] == told
    (row,) = tenon.json("alert", "list")
    assert (row["open"], row["unsent"], row["error"]) == (1, False, None)


def test_servers_that_share_a_store_tell_once(tenon, desk):
    first, second = Served(tenon), Served(tenon)
    desk.apply(*desk.alert(), desk.flow({"A": "no"}))
    desk.await_told("new", "error")
    assert second.admin.get("/tenants/default/problems")[0]["summary"] == "1 record failed"
    first.admin.post("/tenants/default/flows/orders/skip", id=["A"])
    desk.await_told("recovered", "error")
    first.process.stop()
    assert second.admin.post("/tenants/default/alerts/on-call/test")[0]["result"] == "sent"
    second.process.stop()
    told = [[("new", "error", "orders")], [("recovered", "error", "orders")], []]
    assert [*map(states, desk.messages())] == told


def test_the_default_tenant_learns_nothing_from_the_operators_alert(tenon, desk):
    desk.run(*desk.alert(), desk.flow({"A": "no"}, tenant="acme"))
    server = Served(tenon)
    user = server.login("viewer", "default")
    assert len(server.admin.get("/tenants/default/problems")) == 1
    assert user.get("/tenants/default/problems") == []
    desk.apply(*desk.alert(tenant="default"))
    assert user.get("/tenants/default/problems") == []


def test_what_is_no_longer_watched_has_not_recovered(tenon, desk):
    desk.run(*desk.alert(), desk.flow({"A": "no"}))
    desk.run(*desk.alert(when="unknown"), expect=0)
    assert (desk.told(), tenon.json("alert", "problems")) == ([("new", "error", "orders")], [])


def test_a_secret_in_a_refusal_is_not_passed_on(desk):
    flow = desk.flow({"A": "the key k3y-of-the-erp has expired"})
    flow["target"]["http"]["auth"] = {"bearer": "${KEY}"}
    desk.run(*desk.alert(), flow, env={"KEY": "k3y-of-the-erp"})
    assert "the key ${KEY} has expired" in desk.messages()[0]["text"]
    assert "k3y" not in str(desk.messages())


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("alert: a\nto: b\nwhen: [dead_leter]", 'did you mean "dead_letter"'),
        ("alert: a\nto: b\nwhen: []", "no condition"),
        ("connection: m\n\nurl: smtp://mail.example.com", 'needs "mail"'),
        (
            'connection: m\nurl: smtp://h\nmail: { from: a@b.c, to: "d@e.f\\r\\nBcc: g@h.i" }',
            "not a mail address",
        ),
    ],
)
def test_a_mistake_is_shown_at_its_line(tenon, text, words):
    shown = tenon.run("check", tenon.write("wrong.yaml", text).name, expect=2).stderr
    assert "wrong.yaml:3: " in shown
    assert words in shown


def test_the_manuals_examples_are_valid(tenon):
    blocks = re.findall(
        r"```yaml\n(.*?)```", (REPOSITORY / "docs/alerts.md").read_text(), re.DOTALL
    )
    assert len(tenon.json("check", tenon.write("example.yaml", "---\n".join(blocks)))) > 3
