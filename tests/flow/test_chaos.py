"""No record is lost or written twice, whatever the two systems do and wherever tenon is killed.

A seed fixes the data and the faults that are drawn; where they land is up to the machine. The
verdict comes from the ERP's own ledger and the shop's own orders.
"""

import random
import signal
import time
from collections import Counter
from dataclasses import replace
from decimal import Decimal

import pytest

from flow.chaos_vendors import UNKNOWN_MATERIAL, Erp, Shop
from support.chaos import fault_points
from support.tenon import KILLED

AWAIT, FINISHED, ERROR, QUEUE, CONTINUE, UNKNOWN, CHANGED = 0, 2, 3, 5, 6, 8, 9
POINTS = {
    "sqlite": fault_points("flow", "store/sqlite"),
    "mongodb": fault_points("flow", "store/mongo"),
}
# How a doubt is settled: by sending again, by a look-up or by a person; then two shapes of flow.
KINDS = ["idempotent", "confirm", "resolve", "steps", "group"]


def is_open(record):
    """An ERROR that the ERP did not give is one where tenon ran out of tries."""
    if record["status"] == ERROR:
        return "no such material" not in record["problem"]
    return record["status"] in (AWAIT, QUEUE, UNKNOWN)


class Integration:
    def __init__(self, tenon, server, kind, rng):
        self.tenon, self.server, self.kind, self.rng = tenon, server, kind, rng
        self.kills = Counter()
        self.causes = {}  # by process, for those that the ERP had killed
        self.shop = Shop(random.Random(rng.random()))
        self.erp, self.auditor = (Erp(random.Random(rng.random()), self.kill) for _ in range(2))
        self.vendors = [self.shop, self.erp, self.auditor]
        tenon.run("apply", tenon.write("flow.yaml", self.definition()))

    def target(self, name, erp):
        target = {
            "url": self.server.route(f"/{name}", erp.save),
            "timeout": "500ms",
            "batch": self.rng.choice([3, 8]),
            "concurrency": self.rng.choice([1, 4]),
            "results": {"list": "results", "ok": "ok", "index": "index", "message": "why"},
            "idempotent": self.kind == "idempotent",
        }
        if self.kind not in ("idempotent", "resolve"):
            url = self.server.route(f"/{name}/find", erp.find)
            request = {"url": url, "method": "POST", "body": {"bills": "{{ keys }}"}}
            target["confirm"] = {"request": request, "key": "bill", "after": "1s"}
        return {"http": target}

    def definition(self):
        opened = time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(self.shop.opened_at))
        flow = {
            "flow": "orders",
            "source": {
                "http": {
                    "url": self.server.route("/orders", self.shop.list_orders),
                    "query": {
                        "start": "{{ window.start }}",
                        "end": "{{ window.end }}",
                        "offset": "{{ offset }}",
                    },
                    "timeout": "500ms",
                    "ok": "code == 0",
                    "records": "orders",
                    "paging": {"by": "offset", "total": "total"},
                },
                # So short an overlap leaves a skipped order no second chance.
                "window": {"from": opened, "span": "1h", "overlap": "1s", "format": "unix"},
                "id": "id",
                "flatten": {"path": "lines", "id": "line"},
            },
            "filter": "paid",
            "map": {
                "bill": "{{ id }}_{{ lines.line }}",
                "goods": ["{{ lines.goods }}"],
                "amount": "{{ lines.price * 3 }}",
            },
            "retry": {"times": 3, "wait": "5ms"},
        }
        if self.kind == "group":
            flow["group"] = {"by": "id", "sum": {"amount": "lines.price * 3"}}
            flow["map"] = {
                "bill": "{{ id ~ '' }}",
                "goods": "{{ lines | map(attribute='lines.goods') }}",
                "amount": "{{ totals.amount }}",
            }
        if self.kind != "steps":
            return flow | {"target": self.target("save", self.erp)}
        audit = {
            "map": {"bill": "{{ mapped.bill }}", "goods": [], "saved_as": "{{ steps.save.id }}"}
        }
        steps = {
            "save": self.target("save", self.erp),
            "audit": audit | self.target("audit", self.auditor),
        }
        return flow | {"steps": steps}

    def kill(self):
        for process in self.tenon.processes[-2:]:
            self.causes[process] = "SIGKILL before the reply"
            process.send_signal(signal.SIGKILL)

    def run_until_killed(self):
        self.shop.take_orders()
        point = self.rng.choice(POINTS["mongodb" if "TENON_STORE" in self.tenon.env else "sqlite"])
        rivals = [
            self.tenon.start("run", "orders", fault=f"{point}:{self.rng.randint(1, 25)}")
            for _ in range(self.rng.choice([1, 1, 1, 2]))
        ]
        deadline = time.monotonic() + self.rng.choice([0.1, 0.3, 1.5]) * self.rng.random()
        while time.monotonic() < deadline and any(run.running for run in rivals):
            time.sleep(0.002)
        for run in rivals:
            cause = self.causes.get(run, point)
            if run.running:
                number = self.rng.choice([signal.SIGKILL] * 4 + [signal.SIGTERM])
                run.send_signal(number)
                cause = f"{number.name} at random"
            assert run.wait(None).status in (0, 1, 3, KILLED, -signal.SIGTERM), run
            if run.status < 0:
                self.kills[cause] += 1

    def records(self):
        return {record["id"]: record for record in self.tenon.json("records", "orders")}

    def settle(self):
        """Runs in peace, and retries and resolves as a person who can see the ledger would."""
        for vendor in self.vendors:
            vendor.is_calm = True
        time.sleep(1.1)  # a window ends on a whole second, and the last edit must lie before it
        deadline = time.monotonic() + 30
        while True:
            run = self.tenon.run("run", "orders", expect=None)
            open_ = {i: record for i, record in self.records().items() if is_open(record)}
            if run.status != 1 and not open_:
                return
            assert time.monotonic() < deadline, (run, list(open_.values())[:3])
            self.act_on({i for i, record in open_.items() if record["status"] == ERROR}, "retry")
            if self.kind == "resolve":
                unknown = {i for i, record in open_.items() if record["status"] == UNKNOWN}
                self.act_on(unknown & self.erp.ledger.keys(), "resolve", "--as", "delivered")
                self.act_on(unknown - self.erp.ledger.keys(), "resolve", "--as", "not-delivered")

    def act_on(self, ids, command, *options):
        if ids:
            self.tenon.run(command, "orders", *ids, *options)

    def bills(self):
        """Each bill's order, its records' IDs, and the document that each version of it makes."""
        for order in self.shop.orders:
            places = range(len(order["lines"]))
            for members in [places] if self.kind == "group" else [[place] for place in places]:
                ids = [f"{order['id']}_{place}" for place in members]
                yield (
                    order,
                    ids,
                    [
                        {
                            "bill": str(order["id"]) if self.kind == "group" else ids[0],
                            "goods": [lines[place]["goods"] for place in members],
                            "amount": sum(lines[place]["price"] * 3 for place in members),
                        }
                        for lines in self.shop.versions[order["id"]]
                    ],
                )

    def check(self):
        records = self.records()
        unexplained = set(self.erp.ledger)
        for order, ids, versions in self.bills():
            assert records.keys() >= set(ids), f"never read: {order}"
            members = [records.pop(id_) for id_ in ids]
            unexplained.discard(versions[0]["bill"])
            self.check_bill(order, members, versions)
        assert (records, unexplained) == ({}, set())

    def check_bill(self, order, records, versions):
        latest = versions[-1]
        entries = self.erp.ledger.get(latest["bill"], [])
        story = f"{records}\n{versions}\n{entries}"
        statuses = {record["status"] for record in records}
        if not order["paid"]:
            assert (statuses, entries) == ({CONTINUE}, []), story
        elif UNKNOWN_MATERIAL in latest["goods"]:
            assert (statuses, entries) == ({ERROR}, []), story
            assert all("no such material" in record["problem"] for record in records), story
        elif self.kind == "idempotent":
            assert (statuses, entries and entries[-1].document) == ({FINISHED}, latest), story
        else:
            assert len(entries) == 1, f"booked {len(entries)} times: {story}"
            assert entries[0].document in versions, story
            assert statuses == {FINISHED if entries[0].document == latest else CHANGED}, story
        if self.kind == "steps":
            audited = [e.document["saved_as"] for e in self.auditor.ledger.get(latest["bill"], [])]
            # A document that changed after it was saved is not audited until a person has looked.
            is_held = records[0].get("problem") == "changed between its steps"
            assert audited == ([] if is_held else [entry.id for entry in entries]), story


@pytest.mark.stores("sqlite", "mongodb")
@pytest.mark.seeds(len(KINDS))
def test_each_record_is_booked_once_or_shown_with_its_reason(
    tenon, http_server, chaos_seed, fault_quota
):
    kind = KINDS[chaos_seed % len(KINDS)]
    integration = Integration(tenon, http_server, kind, random.Random(chaos_seed))
    while integration.kills.total() < fault_quota.least:
        integration.run_until_killed()
    integration.settle()
    integration.check()

    booked = integration.erp.booked
    tenon.run("run", "orders", expect=3)
    assert integration.erp.booked == booked
    fault_quota.report(sum((vendor.faults for vendor in integration.vendors), integration.kills))


def test_the_check_catches_planted_faults(tenon, http_server):
    integration = Integration(tenon, http_server, "resolve", random.Random(0))
    integration.settle()
    integration.check()
    entries = next(iter(integration.erp.ledger.values()))
    (entry,) = entries
    off_by_a_digit = entry.document | {"amount": entry.document["amount"] + Decimal("1e-8")}
    for planted in ([entry, entry], [], [replace(entry, document=off_by_a_digit)]):
        entries[:] = planted
        with pytest.raises(AssertionError, match=entry.document["bill"]):
            integration.check()
