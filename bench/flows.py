"""The flow workloads. The mock API holds the clock, from the first GET to the last POST."""

import functools
import itertools
from collections.abc import Callable, Iterable
from operator import itemgetter
from pathlib import Path

import yaml

from bench import trades
from bench.measure import PATIENCE, Bench, Sample, Side, Workload, WrongResult, peak_mib
from bench.mock_api import MockApi
from bench.node_red import NodeRed
from bench.trades import Json
from support.processes import scratch_folder
from support.tenon import Tenon
from support.waiting import wait_until

TRADES = 100_000
MATERIALS = 1_000_000
BATCH, LATENCY, CONCURRENCY = 100, 0.05, 16
# Where the mapped fields go in a grouped document.
HEADER = ["FDate", "FShop", "FCustomer", "FStock"]
LINE = ["FMaterial", "FName", "FQty", "FPrice", "FAmount"]

Expectation = Callable[[Json], Iterable[Json]]


class Shop(MockApi):
    def __init__(self, bench: Bench, size: int = TRADES) -> None:
        self.size = bench.scaled(size)
        self.trade = functools.partial(trades.trade, materials=bench.scaled(MATERIALS))
        super().__init__(self.size, self.trade)
        self.latency = bench.delay

    def checked_rate(self, documents_of: Expectation, in_order: bool = True) -> float:
        """Source lines a second, once every document has proved right and none is doubled."""
        expected = (d for serial in range(self.size) for d in documents_of(self.trade(serial)))
        posted = self.documents()
        if not in_order:
            posted = iter(sorted(posted, key=itemgetter("FBillNo")))
        for wanted, got in itertools.zip_longest(expected, posted):
            if got != wanted:
                raise WrongResult(f"the ERP should have got {wanted}, not {got}")
        return 2 * self.size / (self.last_post - self.first_get)


def orders() -> Json:
    definition: Json = yaml.safe_load(Path(__file__).with_name("orders.yaml").read_text())
    return definition


def run_flow(
    bench: Bench, tenon: Tenon, definition: Json, documents_of: Expectation, size: int = TRADES
) -> Sample:
    with Shop(bench, size) as shop:
        tenon.env["API_URL"] = shop.url
        tenon.write("orders.yaml", definition)
        peak = bench.run_measured(tenon, "run", "orders.yaml")
        return Sample(shop.checked_rate(documents_of), peak)


def plain(bench: Bench, size: int = TRADES) -> Sample:
    with bench.tenon() as tenon:
        return run_flow(bench, tenon, orders(), trades.documents, size)


def overlapped(bench: Bench, concurrency: int = 4, latency: float = 0) -> Sample:
    definition = orders()
    definition["source"]["concurrency"] = definition["target"]["http"]["concurrency"] = concurrency
    with bench.tenon() as tenon, Shop(bench) as shop:
        shop.latency += latency
        tenon.env["API_URL"] = shop.url
        peak = bench.run_measured(tenon, "run", str(tenon.write("orders.yaml", definition)))
        return Sample(shop.checked_rate(trades.documents, in_order=False), peak)


def node_red(bench: Bench) -> Sample:
    with Shop(bench) as shop, scratch_folder() as folder, NodeRed(folder, shop.url) as peer:
        # The first pass warms its compiler, as a server that stays up would have it.
        for _ in range(2):
            shop.reset()
            peer.trigger()
            wait_until(lambda: sum(shop.counts) >= 2 * shop.size, "Node-RED to finish", PATIENCE)
        assert peer.process
        return Sample(shop.checked_rate(trades.documents, False), peak_mib(peer.process.pid))


def with_lookup(bench: Bench) -> Sample:
    """Each line takes its material's number from a flow that has read a million of them."""
    definition = orders()
    definition["map"]["FMaterial"] = "{{ lookup('materials', goods_list.goods_no).erp_number }}"
    materials = {
        "flow": "materials",
        "source": {"http": definition["source"]["http"], "id": "code"},
        "target": {"file": {"path": "materials.jsonl"}},
    }

    def documents_of(trade: Json) -> Iterable[Json]:
        return (d | {"FMaterial": f"M-{d['FMaterial']}"} for d in trades.documents(trade))

    with bench.tenon() as tenon:
        with MockApi(bench.scaled(MATERIALS), trades.material) as catalogue:
            path = tenon.write("materials.yaml", materials)
            tenon.run("run", path, env={"API_URL": catalogue.url}, timeout=PATIENCE)
        return run_flow(bench, tenon, definition, documents_of)


def with_group(bench: Bench) -> Sample:
    """The lines of each trade are merged again, into one document with an exact total."""
    definition = orders()
    definition["group"] = {
        "by": "trade_no",
        "sum": {"amount": "(goods_list.num * goods_list.price) | round(4)"},
    }
    fields = definition["map"]
    line_fields = {key: fields[key].replace("goods_list", "item.goods_list") for key in LINE}
    definition["map"] = {key: fields[key] for key in HEADER} | {
        "FBillNo": "{{ trade_no }}",
        "FAmount": "{{ totals.amount }}",
        "FLines": {"$each": "lines", "$map": line_fields},
    }

    def documents_of(trade: Json) -> Iterable[Json]:
        lines = list(trades.documents(trade))
        yield {key: lines[0][key] for key in HEADER} | {
            "FBillNo": trade["trade_no"],
            "FAmount": sum(line["FAmount"] for line in lines),
            "FLines": [{key: line[key] for key in LINE} for line in lines],
        }

    with bench.tenon() as tenon:
        return run_flow(bench, tenon, definition, documents_of)


NODE_RED = Side("Node-RED", node_red)
PLAIN = Side("the plain flow", plain)
WORKLOADS = [
    Workload("flow", "records/s", plain, NODE_RED, least_ratio=2, most_mib=64),
    Workload("flow-overlapped", "records/s", overlapped, NODE_RED, least_ratio=2, most_mib=64),
    Workload(
        "flow-latency",
        "records/s",
        lambda bench: overlapped(bench, CONCURRENCY, LATENCY),
        Side("the ceiling", lambda bench: Sample(CONCURRENCY * BATCH / (LATENCY + bench.delay))),
        least_ratio=0.85,
    ),
    Workload("flow-2m", "records/s", lambda bench: plain(bench, 10 * TRADES), most_mib=64, runs=1),
    Workload("flow-lookup", "records/s", with_lookup, PLAIN, least_ratio=0.5),
    Workload("flow-group", "records/s", with_group, PLAIN, least_ratio=0.5),
]
