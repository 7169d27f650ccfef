"""The plain flow with another connector at one end, beside the plain flow itself."""

import hmac
import http.client
import itertools
import json
import socket
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, lru_cache, partial

from bench import trades
from bench.flows import MATERIALS, orders
from bench.measure import PATIENCE, Bench, Sample, Side, Workload, WrongResult, peak_mib
from bench.mock_api import MockApi
from bench.trade_files import RENDERERS, documents_in, flat_rows
from bench.trades import Json
from support.mariadb import MariaDatabase, MariaDb
from support.postgres import Database, Postgres
from support.processes import reserve_port, scratch_folder
from support.tenon import Tenon
from support.waiting import wait_until

SIZES = {"": 50_000, "-small": 500}  # trades
DOCUMENTS = """CREATE TABLE t (fbillno varchar(40) PRIMARY KEY, fdate timestamp, fshop text,
    fcustomer text, fstock text, fmaterial text, fname text, fqty decimal(18, 4),
    fprice decimal(18, 4), famount decimal(18, 4))"""
KEY = "the benchmark's key"

Measure = Callable[[Bench, int], Sample]


@cache
def all_trades(size: int) -> list[Json]:
    return [trades.trade(serial, MATERIALS) for serial in range(size)]


def as_texts(document: Json) -> tuple[str, ...]:
    return tuple(map(str, document.values()))


@cache
def expected(size: int) -> list[tuple[str, ...]]:
    return [as_texts(each) for trade in all_trades(size) for each in trades.documents(trade)]


def check(size: int, documents: Iterable[Json]) -> None:
    for wanted, got in itertools.zip_longest(expected(size), map(as_texts, documents)):
        if got != wanted:
            raise WrongResult(f"the target should have got {wanted}, not {got}")


@cache
def shop(size: int) -> MockApi:
    """Kept to the end, since its pages take longer to render than to read."""
    return MockApi(size, all_trades(size).__getitem__).__enter__()


@lru_cache(maxsize=1)
def file_of(extension: str, size: int) -> bytes:
    return RENDERERS[extension](all_trades(size))


def with_source(source: Json, is_flat: bool) -> Json:
    definition = orders()
    if is_flat:
        definition["source"] = source | {"id": "rec_id", "number": "trade_no"}
        definition["map"] = json.loads(json.dumps(definition["map"]).replace("goods_list.", ""))
    else:
        del definition["source"]["http"]
        definition["source"] |= source
    return definition


def timed_run(bench: Bench, tenon: Tenon, size: int, definition: Json) -> Sample:
    shop(size).reset()
    tenon.env["API_URL"] = shop(size).url
    tenon.write("orders.yaml", definition)
    start = time.perf_counter()
    peak = bench.run_measured(tenon, "run", "orders.yaml")
    return Sample(2 * size / (time.perf_counter() - start), peak)


def to_erp(bench: Bench, size: int, definition: Json, files: dict[str, bytes]) -> Sample:
    with bench.tenon() as tenon:
        for name, content in files.items():
            tenon.write(name, content)
        sample = timed_run(bench, tenon, size, definition)
    check(size, shop(size).documents())
    return sample


def plain(bench: Bench, size: int) -> Sample:
    return to_erp(bench, size, orders(), {})


def from_file(extension: str, bench: Bench, size: int) -> Sample:
    name = f"trades.{extension}"
    definition = with_source({"file": name}, is_flat=extension in ("csv", "xlsx"))
    return to_erp(bench, size, definition, {name: file_of(extension, size)})


def to_file(extension: str, bench: Bench, size: int) -> Sample:
    name = f"documents.{extension}"
    with bench.tenon() as tenon:
        sample = timed_run(bench, tenon, size, orders() | {"target": {"file": name}})
        check(size, documents_in(tenon.folder / name))
    return sample


@contextmanager
def new_database(kind: str, schema: str) -> Iterator[Database | MariaDatabase]:
    with scratch_folder() as folder:
        if kind == "postgres":
            with Postgres(folder / kind) as postgres:
                yield postgres.create_database(schema)
        else:
            with MariaDb(folder) as mariadb:
                yield mariadb.create_database(schema.replace("timestamp", "datetime"))


def load_lines(database: Database | MariaDatabase, size: int) -> None:
    if isinstance(database, Database):
        with database.connect() as connection:
            with connection.cursor().copy("COPY t FROM STDIN (FORMAT csv, HEADER)") as copy:
                copy.write(file_of("csv", size))
            connection.execute("VACUUM ANALYZE t")
    else:
        path = database.server.folder / "lines.csv"
        path.write_bytes(file_of("csv", size))
        database.execute(
            f"LOAD DATA INFILE '{path}' INTO TABLE t FIELDS TERMINATED BY ','"
            r" LINES TERMINATED BY '\r\n' IGNORE 1 LINES"
        )


def from_database(kind: str, bench: Bench, size: int) -> Sample:
    types = {"rec_id": "bigint PRIMARY KEY", "trade_time": "timestamp"}
    types |= {"num": "decimal(18, 4)", "price": "decimal(18, 4)"}
    names = next(flat_rows(all_trades(size)))
    columns = ", ".join(f"{name} {types.get(name, 'varchar(60)')}" for name in names)
    with new_database(kind, f"CREATE TABLE t ({columns})") as database:
        load_lines(database, size)
        definition = with_source({kind: {"url": database.url, "table": "t"}}, is_flat=True)
        return to_erp(bench, size, definition, {})


def to_database(kind: str, bench: Bench, size: int) -> Sample:
    with new_database(kind, DOCUMENTS) as database, bench.tenon() as tenon:
        target = {kind: {"url": database.url, "table": "t"}}
        sample = timed_run(bench, tenon, size, orders() | {"target": target})
        rows = database.rows("SELECT * FROM t ORDER BY fbillno")
    check(size, ({str(n): cell for n, cell in enumerate(row)} for row in rows))
    return sample


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def from_webhook(bench: Bench, size: int) -> Sample:
    """Each of the shop's pages is a push, sent when the last has been answered."""
    erp = shop(size)
    erp.reset()
    bodies = [page.partition(b"\r\n\r\n")[2] for page in erp.pages]
    signatures = [hmac.digest(KEY.encode(), body, "sha256").hex() for body in bodies]
    with bench.tenon() as tenon, reserve_port() as reservation:
        port = reservation.getsockname()[1]
        hook = {"listen": f"127.0.0.1:{port}", "path": "/", "key": "${KEY}", "records": "trades"}
        path = tenon.write("orders.yaml", with_source({"webhook": hook}, is_flat=False))
        tenon.wrapper = bench.profiler
        run = tenon.start("run", path, "--follow", env={"API_URL": erp.url, "KEY": KEY})
        wait_until(partial(is_listening, port), "the listener")
        connection = http.client.HTTPConnection("127.0.0.1", port)
        start = time.perf_counter()
        for body, signature in zip(bodies, signatures, strict=True):
            connection.request("POST", "/", body, {"X-Signature": signature})
            connection.getresponse().read()
        wait_until(lambda: sum(erp.counts) >= 2 * size, "the last record", PATIENCE)
        sample = Sample(2 * size / (erp.last_post - start), peak_mib(run.pid))
        connection.close()
    check(size, erp.documents())
    return sample


def at_size(measure: Measure, size: int) -> Callable[[Bench], Sample]:
    return lambda bench: measure(bench, bench.scaled(size))


MEASURES: dict[str, Measure] = {
    **{f"from-{extension}": partial(from_file, extension) for extension in RENDERERS},
    **{f"from-{kind}": partial(from_database, kind) for kind in ("postgres", "mysql")},
    "from-webhook": from_webhook,
    **{f"to-{extension}": partial(to_file, extension) for extension in ("csv", "jsonl", "xml")},
    **{f"to-{kind}": partial(to_database, kind) for kind in ("postgres", "mysql")},
}
WORKLOADS = [
    Workload(
        name + suffix,
        "records/s",
        at_size(measure, size),
        Side("the plain flow", at_size(plain, size)),
        least_ratio=0.5,
        most_mib=64,
    )
    for suffix, size in SIZES.items()
    for name, measure in MEASURES.items()
]
