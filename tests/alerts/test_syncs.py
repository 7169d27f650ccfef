"""What alerts tell of syncs."""

import pytest

from support.tenants import Saas
from support.waiting import wait_until
from sync.rig import FILE, Rig
from vendors.flows import write_all


@pytest.fixture
def rig(tenon, master, new_tenant, redis):
    rig = Rig.directory(tenon, master, {1001: new_tenant(), 1002: new_tenant()}, redis)
    for tenant in rig.tenants.values():
        tenant.execute("ALTER TABLE users ADD CHECK (username NOT LIKE 'bad%%')")
    return rig


def test_dead_letters_are_told_by_cause_to_those_who_may_see_them(tenon, desk, rig):
    desk.apply(*desk.alert(), *desk.alert({"url": desk.server.route("/own", {})}, "1002"))
    rig.add_users(3, prefix="bad")
    rig.add_user("bad", 1002)
    rig.run(expect=3)
    first, second = desk.messages()[0]["problems"]
    assert (first["when"], first["instance"], first["count"]) == ("dead_letter", "t1001", 3)
    assert [(c["count"], "check constraint" in c["text"]) for c in first["causes"]] == [(3, True)]
    # Each alert notes for itself when it first saw the problem.
    own = [message["problems"] for message in desk.messages("/own")]
    assert own == [[second | {"since": pytest.approx(second["since"], abs=30)}]]

    rig.master.execute("UPDATE users SET username = 'good' || id")
    rig.run()
    assert desk.told()[2:] == [("recovered", "dead_letter", "directory")] * 2


def test_changes_that_no_one_publishes_lag_and_stall(tenon, desk, rig):
    rig.run()
    desk.apply(*desk.alert(lag_after="100ms", stalled_after="200ms"))
    tenon.start("run", "on-call", "--follow")
    rig.add_user("late")
    desk.await_told("new", "lag")
    assert desk.await_told("new", "stalled")["causes"][0]["text"] == "no publisher is running"
    rig.run()
    desk.await_told("recovered", "stalled")


@pytest.mark.soak
def test_a_master_that_is_out_of_reach_ends_no_problem_and_is_not_named_to_a_tenant(
    tenon, desk, rig
):
    desk.apply(*desk.alert(), *desk.alert({"url": desk.server.route("/own", {})}, "1001"))
    rig.define(master="${MASTER}")
    rig.add_user("bad")
    tenon.run("run", FILE, expect=3, env={"MASTER": rig.master.url})
    tenon.run("run", "on-call", "--all-tenants", env={"MASTER": rig.master.url + "_gone"})
    assert desk.told() == [("new", "dead_letter", "directory"), ("new", "error", "directory")]
    assert "does not exist" in desk.messages()[1]["text"]
    assert desk.messages("/own")[1]["problems"][0]["causes"] == []


def test_receivers_with_no_store_tell_of_a_dead_letter_once(tenon, desk, rig):
    write_all(tenon, rig.definition, *desk.alert()).rename(tenon.folder / FILE)
    rig.publish()
    rig.add_user("bad")
    rig.add_user("bad too", 1002)
    crashing = rig.receive(fault="alert.before-send")
    wait_until(lambda: not crashing.running, "the crash")
    rig.receive(), rig.receive()
    assert desk.await_told("new", "dead_letter")["causes"][0]["example"] == "users 10086"
    rig.master.execute("DELETE FROM users")
    desk.await_told("recovered", "dead_letter")
    for process in tenon.processes:
        process.stop(expect=None)
    assert len(desk.messages()) == 2
    assert not tenon.store.exists()


@pytest.mark.soak
def test_a_provisioned_tenant_is_told_of_its_own_instance(tenon, desk, new_database, cleanup):
    saas = Saas(tenon, new_database())
    cleanup.callback(saas.drop_all)
    saas.add("acme", 1001)
    for tenant in ("acme", "globex"):
        desk.apply(*desk.alert({"url": desk.server.route(f"/{tenant}", {})}, tenant))
    saas.database().execute("ALTER TABLE users ADD CHECK (username <> 'bad')")
    saas.master.execute("""INSERT INTO users ("tenantId", username) VALUES (1001, 'bad')""")
    tenon.run("run", saas.show()["sync"], expect=3)
    assert [problem["instance"] for problem in desk.messages("/acme")[0]["problems"]] == ["acme"]
    assert desk.messages("/globex") == []
