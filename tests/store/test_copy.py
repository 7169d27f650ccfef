"""`tenon store copy`, between the embedded store and MongoDB."""

from decimal import Decimal

import pytest

from flow.systems import numbered
from support.http_server import Drop, Stall
from support.waiting import wait_until


@pytest.fixture
def store_kind():
    return "sqlite"


def everything(tenon, store):
    commands = [["records", "orders"], ["jobs", "orders"], ["logs", "orders"], ["export"]]
    commands += [["records", "orders", "1_1"], ["records", "orders", "--tenant", "乙"]]
    return [tenon.run(*command, "--json", "--store", store).stdout for command in commands]


def test_everything_goes_there_and_back_and_nothing_is_sent_again(flow, mongod):
    tenon = flow.tenon
    tenon.run("secret", "set", "key", stdin="open-sesame")
    lines = [{"price": Decimal("0.00000001")}, {"price": 10**40}]
    source = {"flatten": {"path": "lines"}}
    flow.rows = numbered(2, lines=lines)
    flow.define(source=source, keep={"jobs": "1s", "logs": "1s", "content": "1s"})
    flow.run("--tenant", "乙")
    wait_until(lambda: flow.run() and flow.records()[0]["content"] is None, "pruning")
    flow.rows = numbered(6, lines=lines)
    flow.define(source=source, to={"batch": 2, "headers": {"X-Key": "{{ secret.key }}"}})
    flow.erp.script(Drop())
    flow.erp.refuse = lambda document: "no" if document["id"] == 6 else None
    flow.run(expect=3)
    original = everything(tenon, "tenon-data")

    (counts,) = tenon.json("store", "copy", "tenon-data", mongod.url)
    assert (counts["flows"], counts["records"], counts["verified"]) == (2, 16, True)
    assert everything(tenon, mongod.url) == original
    assert mongod.client.default.orders_ADATA.find_one({"id": "4_1"})["response"]["DIndex"] == 0
    tenon.run("store", "copy", "tenon-data", mongod.url)
    tenon.run("store", "copy", mongod.url, "back")
    assert everything(tenon, "back") == original

    flow.rows = numbered(7, lines=lines)
    for store in (mongod.url, "back"):
        sent = len(flow.erp.documents)
        flow.run("--store", store, expect=3)
        assert flow.erp.values()[sent:] == [7, 7]
        assert flow.erp.requests[-1].headers["X-Key"] == "open-sesame"
        tenon.run("rollback", "orders", "--store", store)

    refusal = tenon.run("store", "copy", "tenon-data", mongod.url, expect=2).stderr
    assert 'is not empty, and its flow "orders" differs' in refusal


@pytest.mark.parametrize("is_to_mongodb", [True, False])
def test_an_interrupted_copy_runs_no_flow_and_goes_on(flow, mongod, is_to_mongodb):
    tenon = flow.tenon
    source, copy = ("here", mongod.url) if is_to_mongodb else (mongod.url, "here")
    flow.rows = numbered(1100)
    flow.run("--store", source)

    tenon.crash("copy.after-slice:3", "store", "copy", source, copy)
    assert "a copy that was not finished" in flow.run("--store", copy, expect=1).stderr
    assert len(tenon.json("records", "orders", "--store", copy)) == 500
    tenon.crash("copy.after-slice:3", "store", "copy", source, copy)
    assert len(tenon.json("records", "orders", "--store", copy)) == 1000

    # What has been copied goes out of date.
    tenon.run("retry", "orders", "1", "--resend", "--store", source)
    tenon.crash("copy.after-document", "store", "copy", source, copy)
    tenon.run("store", "copy", source, copy)
    flow.run("--store", copy)
    assert flow.erp.values()[1100:] == [1]


def test_verifying_finds_a_changed_digit(flow, mongod):
    flow.rows = numbered(2, price=100)
    flow.run()
    flow.tenon.run("store", "copy", "tenon-data", mongod.url)
    mongod.client.default.orders_ADATA.update_one({"id": "2"}, {"$set": {"content.price": 101}})
    assert "differs" in flow.tenon.run("store", "copy", "tenon-data", mongod.url, expect=2).stderr


def test_a_store_that_is_in_use_or_missing_is_not_copied(flow):
    assert "nothing in the store" in flow.tenon.run("store", "copy", "typo", "b", expect=2).stderr
    flow.rows = numbered(1)
    flow.erp.script(Stall())
    process = flow.tenon.start("run", "flow.yaml")
    wait_until(lambda: flow.erp.requests)
    refusal = flow.tenon.run("store", "copy", "tenon-data", "b", expect=1).stderr
    assert 'flow "orders" is in use by another run' in refusal
    process.kill()
