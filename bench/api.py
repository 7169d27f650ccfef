"""The API's latency on a flow of a million records, while that flow runs."""

import functools
import http.client
import json
import random
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

from bench import trades
from bench.flows import orders
from bench.measure import PATIENCE, Bench, Sample, Workload, WrongResult, peak_mib
from bench.mock_api import MockApi
from bench.trades import Json
from support.served import ROOT, Served
from support.waiting import wait_until

TRADES = 500_000
ROUNDS = 300
FAILING = 500  # one trade in this many names a warehouse that the flow does not know
MORE = 1.3  # the shop has this many times the trades, so that the run outlasts the queries
ERP_SECONDS = 0.01  # for each batch, while the queries are made
FLOW = f"{ROOT}/tenants/default/flows/orders"

# A query for a trade's serial, and what each of the rows that it gives must pass.
Query = Callable[[int], tuple[str, Callable[[Json], Any]]]


def trade(serial: int) -> Json:
    return trades.trade(serial, 1000) | ({} if serial % FAILING else {"warehouse_type": "9"})


class SlowErp(MockApi):
    delay = 0.0

    def accept(self, body: bytes) -> bytes:
        time.sleep(self.delay)
        answer = super().accept(body)
        self.posts.clear()
        return answer


def by_key(parameter: str, field: str, serial: int) -> tuple[str, Callable[[Json], Any]]:
    read = trade(serial)
    line = read["goods_list"][0]["rec_id"]
    key = read["trade_no"] if field == "number" else f"{read['trade_id']}_{line}"
    return f"/records?{parameter}={key}", lambda row: row[field] == key


def by_status(name: str, order: str = "") -> Query:
    return lambda _: (
        f"/records?status={name}{order}",
        lambda row: row["status_name"] in name.split(","),
    )


def queries(first_id: str) -> dict[str, Query]:
    newest = "&newest=true"
    return {
        "counts": lambda _: ("", lambda row: row["records"] > 0),
        "a page": lambda serial: (
            f"/records?after={first_id[:14]}{2 * serial + 1:010x}",
            lambda row: int(row["_id"][14:], 16) > 2 * serial + 1,
        ),
        "the latest": lambda _: ("/records?newest=true", lambda row: bool(row["content"])),
        "unsettled": by_status("AWAIT,QUEUE,ERROR"),
        "two statuses": by_status("QUEUE,ERROR", newest),
        "latest errors": by_status("ERROR", newest),
        "latest delivered": by_status("FINISHED", newest),
        "causes": lambda _: ("/records?by_error=true&status=ERROR", lambda row: row["count"] > 0),
        "by ID": functools.partial(by_key, "find", "id"),
        "by number": functools.partial(by_key, "find", "number"),
        "a story": functools.partial(by_key, "id", "id"),
        "jobs": lambda _: (f"/jobs?kind=target{newest}", lambda row: row["kind"] == "target"),
    }


def timed(connection: http.client.HTTPConnection, token: str, query: Query, serial: int) -> float:
    target, holds = query(serial)
    began = time.perf_counter()
    connection.request("GET", FLOW + target, headers={"Authorization": f"Bearer {token}"})
    body = connection.getresponse().read()
    took = time.perf_counter() - began
    rows = json.loads(body).get("items")
    if not rows or not all(map(holds, rows)):
        raise WrongResult(f"{target} gave {body[:300]!r}")
    return 1000 * took


def latency(bench: Bench) -> Sample:
    """The 99th percentile of the slowest kind of query."""
    size = bench.scaled(TRADES)
    with SlowErp(round(MORE * size), trade) as shop, bench.tenon() as tenon:
        tenon.run("apply", tenon.write("orders.yaml", orders()))
        served = Served(tenon, env={"API_URL": shop.url})

        def flow() -> Json:
            row: Json = served.admin.get(FLOW.removeprefix(ROOT))[0]
            return row

        wait_until(lambda: int(flow()["records"]) >= 2 * size, "a million records", PATIENCE)
        shop.delay = ERP_SECONDS
        kinds = queries(served.admin.get(f"{FLOW.removeprefix(ROOT)}/records", limit=1)[0]["_id"])
        times: dict[str, list[float]] = {name: [] for name in kinds}
        connection = served.admin.connect()
        draw = random.Random(1)
        for _ in range(bench.scaled(ROUNDS) + 1):
            for name, query in kinds.items():
                times[name].append(timed(connection, served.token, query, draw.randrange(size)))
        if flow()["last_run"]:
            raise WrongResult("the flow had caught up before the last query")
        p99 = {
            name: statistics.quantiles(times[name], n=100, method="inclusive")[98] for name in kinds
        }
        for name in kinds:
            median = statistics.median(times[name])
            print(f"  {name}: median {median:.1f} ms, p99 {p99[name]:.1f} ms", file=sys.stderr)
        return Sample(max(p99.values()), peak_mib(served.process.pid))


WORKLOADS = [Workload("api-1m", "ms p99", latency, runs=1, most_value=50)]
