"""Flows that use each other: look-ups, followers, and one flow for many tenants."""

import pytest

from flow.systems import AWAIT, ERROR, FINISHED, Erp, numbered
from support.waiting import wait_until


@pytest.fixture
def materials(flow):
    """The flow `materials`, applied, whose source is its `rows`."""
    erp = Erp(flow.server, "/materials/save")
    erp.rows = []
    url = flow.server.route("/materials", lambda _: erp.rows)
    erp.definition = {
        "flow": "materials",
        "source": {"http": {"url": url}, "id": "id", "number": "code"},
        "target": erp.target(),
    }
    flow.tenon.run("apply", flow.tenon.write("materials.yaml", erp.definition))
    return erp


def test_a_record_waits_for_what_it_looks_up_and_goes_on_by_itself(flow, materials):
    flow.rows = [{"id": 1, "code": "A"}, {"id": 2, "code": "B"}, {"id": 3, "code": 7}]
    flow.define(map={"name": "{{ lookup('materials', code).name }}"})
    materials.rows = [{"id": 7, "code": "A", "name": "螺丝"}]
    flow.tenon.run("run", "materials")
    flow.run()
    assert flow.statuses() == {"1": FINISHED, "2": AWAIT, "3": FINISHED}
    assert flow.record("2")["problem"] == 'waits for "materials" to read "B"'

    materials.rows.append({"id": 8, "code": "B", "name": "螺母"})
    flow.tenon.start("run", "orders", "--follow")
    flow.tenon.run("run", "materials")
    wait_until(lambda: flow.erp.values("name") == ["螺丝", "螺丝", "螺母"])


def test_a_result_is_looked_up_only_once_it_has_been_delivered(flow, materials):
    flow.rows = [{"id": 1, "code": "A"}]
    flow.define(map={"material": "{{ lookup('materials', code).result.Id }}"})
    materials.rows = [{"id": 7, "code": "A"}]
    materials.refuse = lambda _: "not yet"
    flow.tenon.run("run", "materials", expect=3)
    flow.run()
    assert "to deliver" in flow.record("1")["problem"]

    materials.refuse = lambda _: None
    flow.tenon.run("retry", "materials", "A")
    flow.tenon.run("run", "materials")
    flow.run()
    assert flow.erp.documents == [{"material": 1001}]


def test_several_matches_fail_the_record(flow, materials):
    flow.rows = [{"id": 1, "code": "A"}]
    flow.define(map={"id": "{{ lookup('materials', code).id }}"})
    materials.rows = numbered(2, code="A")
    flow.tenon.run("run", "materials")
    flow.run(expect=3)
    assert (flow.statuses(), "several" in flow.record("1")["problem"]) == ({"1": ERROR}, True)


def test_a_lookup_does_not_see_another_tenant(flow, materials):
    flow.rows = materials.rows = [{"id": 1, "code": "A"}]
    flow.tenon.run("run", "materials")
    flow.define(map={"id": "{{ lookup('materials', code).id }}"})
    flow.run("--tenant", "other")
    assert flow.erp.documents == []


def test_children_wait_for_their_parents_in_the_same_run(flow):
    flow.rows = [{"id": number, "parent": number - 1} for number in (4, 3, 2, 1)]
    flow.define(
        map={"id": "{{ id }}", "up": "{{ lookup('orders', parent).result.Id if parent else 0 }}"}
    )
    flow.run()
    assert (flow.erp.values(), flow.erp.values("up")) == ([1, 2, 3, 4], [0, 1001, 1002, 1003])


def test_a_flow_starts_another_when_it_ends_and_a_circle_stops(flow, materials):
    flow.rows = numbered(1)
    flow.define(then="materials")
    flow.tenon.run("apply", "flow.yaml")
    flow.tenon.write("materials.yaml", materials.definition | {"then": {"success": "orders"}})
    rows = flow.tenon.json("run", "materials.yaml")
    assert [(row["name"], row["delivered"]) for row in rows] == [("materials", 0), ("orders", 1)]

    flow.server.route("/materials", "not JSON")
    flow.tenon.write("materials.yaml", materials.definition | {"then": {"failure": "orders"}})
    flow.rows = numbered(2)
    flow.tenon.run("run", "materials.yaml", expect=1)
    assert flow.erp.values() == [1, 2]


def test_one_flow_takes_each_tenants_variables_and_tables(flow):
    for tenant in ("a", "b"):
        settings = {"settings": "main", "tenant": tenant, "vars": {"org": tenant}}
        settings |= {"tables": {"stock": {"1": "own"}}} if tenant == "b" else {}
        flow.tenon.run("apply", flow.tenon.write("settings.yaml", settings))
    flow.rows = numbered(1)
    flow.define(
        vars={"org": "none", "currency": "CNY"},
        tables={"stock": {"1": "shared"}},
        map={"id": "{{ vars.org }} {{ vars.currency }} {{ id | translate('stock') }}"},
    )
    assert len(flow.tenon.json("apply", "flow.yaml", "--all-tenants")) == 2
    flow.tenon.run("run", "orders", "--all-tenants")
    assert sorted(flow.erp.values()) == ["a CNY shared", "b CNY own"]
