"""The plain flow on a standalone MongoDB server, whose journal is synced for every commit."""

import subprocess
import sys

from bench import flows, trades
from bench.measure import PATIENCE, Bench, Sample, Side, Workload, WrongResult
from support.mongo import Mongod
from support.processes import scratch_folder
from support.tenon import REPOSITORY


def check_finished(server: Mongod, database: str, bench: Bench) -> None:
    finished = server.client[database].orders_ADATA.count_documents({"status": 2})
    if finished != 2 * bench.scaled(flows.TRADES):
        raise WrongResult(f"{finished} records are finished in MongoDB")


def on_mongodb(bench: Bench) -> Sample:
    with scratch_folder() as folder, Mongod(folder) as server, bench.tenon() as tenon:
        tenon.env["TENON_STORE"] = server.url
        sample = flows.run_flow(bench, tenon, flows.orders(), trades.documents)
        check_finished(server, "default", bench)
        return sample


def bulk_script(bench: Bench) -> Sample:
    with scratch_folder() as folder, Mongod(folder) as server, flows.Shop(bench) as shop:
        command = [sys.executable, "-m", "bench.bulk_script", shop.url, server.url]
        subprocess.run(command, cwd=REPOSITORY, check=True, timeout=PATIENCE)
        check_finished(server, "script", bench)
        return Sample(shop.checked_rate(trades.documents))


WORKLOADS = [
    Workload(
        "flow-mongodb", "records/s", on_mongodb, Side("Python, in bulk", bulk_script), least_ratio=2
    )
]
