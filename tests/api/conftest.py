"""Most of these tests share one server, and each has a tenant of its own in it."""

import itertools
import json
from dataclasses import dataclass

import pytest

from support.served import Client, Served, as_file
from support.tenon import Tenon
from support.waiting import wait_for_value

SERIAL = itertools.count(1)


@pytest.fixture(scope="package")
def served(pytestconfig, tmp_path_factory):
    with Tenon(pytestconfig.getoption("binary"), tmp_path_factory.mktemp("served")) as tenon:
        server = Served(tenon, env={"OPERATORS_OWN": "the operator's secret"})
        yield server
        server.process.stop()


@dataclass
class Tenant:
    served: Served
    name: str

    def __post_init__(self):
        self.path = f"/tenants/{self.name}"
        self.flow = f"{self.path}/flows/orders"
        self.folder = self.served.tenon.store / "files" / self.name
        self.folder.mkdir(parents=True)

    def login(self, role="admin") -> Client:
        return self.served.login(role, self.name)

    def definition(self, **changes):
        return {
            "flow": "orders",
            "schedule": "1h",
            "source": {"file": {"path": "in.json"}, "id": "id", "number": "no"},
            "map": {"total": "{{ amount * 2 }}"},
            "target": {"file": {"path": "out.jsonl"}},
        } | changes

    def load(self, records):
        """Has the server run a flow over `records`, of which those with no amount fail."""
        (self.folder / "in.json").write_text(json.dumps(records))
        admin = self.served.admin
        admin.post(f"{self.path}/definitions", files=[as_file(self.definition())])
        admin.post(f"{self.flow}/trigger")
        wait_for_value(self.settled, len(records))

    def settled(self):
        (flow,) = self.served.admin.get(self.flow)
        return flow["last_run"] and flow["counts"]["FINISHED"] + flow["counts"]["ERROR"]


@pytest.fixture
def new_tenant_here(served):
    return lambda: Tenant(served, f"t{next(SERIAL)}")


@pytest.fixture
def tenant(new_tenant_here):
    return new_tenant_here()
