"""What each release has stored must open in this one, and carry on where it stood."""

import json
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from bson import json_util
from stored.scenes import KEY, ORDERS, PASSWORD, STREAM, SYNC

from support.served import Served
from support.waiting import wait_for_value

SAMPLES = sorted(Path(__file__).with_name("samples").iterdir())
PEOPLE = "SELECT p.id, p.name, t.name FROM people p JOIN teams t ON t.id = team ORDER BY p.id"
FIRST_DOCUMENT = "SELECT name, body FROM document WHERE kind = ? ORDER BY name LIMIT 1"
# A restored table has a new number, by which a receiver would know to ask for a load.
SAME_TABLE = r"""UPDATE tenon."syncPosition" SET written = regexp_replace(written,
    '(?<=TABLE","oid":)\d+,"file":\d+', concat(oid, ',"file":', relfilenode))
    FROM pg_class WHERE relname = 'TABLE'"""


@pytest.fixture(params=SAMPLES, ids=lambda path: path.name.removesuffix(".tar.xz"))
def sample(request, tmp_path):
    shutil.unpack_archive(request.param, tmp_path / "sample")
    return tmp_path / "sample"


def restore_mongodb(mongod, path):
    for saved in json_util.loads(path.read_text()):
        database = mongod.client[saved["database"]]
        database.command("createIndexes", saved["name"], indexes=saved["indexes"])
        if saved["documents"]:
            database[saved["name"]].insert_many(saved["documents"])
    return mongod.url


def test_this_version_has_its_sample(tenon):
    assert f"{tenon.run('--version').stdout.split()[1]}.tar.xz" in [path.name for path in SAMPLES]


@pytest.mark.stores("sqlite", "mongodb")
def test_a_store_knows_what_it_has_sent(tenon, http_server, request, sample, store_kind):
    store = str(sample / "store")
    if store_kind == "mongodb":
        store = restore_mongodb(request.getfixturevalue("mongod"), sample / "mongodb.json")
    tenon.env |= {"API": http_server.url, "TENON_SECRET_KEY": KEY, "TENON_STORE": store}
    http_server.route("/orders", ORDERS)
    http_server.route("/save", {})

    records = {record["id"]: record for record in tenon.json("records", "lines")}
    statuses = {"A_1": 2, "A_2": 2, "货_1": 6, "货_2": 2, "refused_1": 3, "dropped_1": 8}
    assert {name: record["status"] for name, record in records.items()} == statuses
    assert records["A_2"]["content"] == {"no": "A", "lines": ORDERS[0]["lines"][1]}
    assert len(tenon.json("jobs", "lines", "--kind", "target")) == 5

    served = Served(tenon)
    token = {"TENON_TOKEN": (sample / f"{store_kind}.token").read_text()}
    assert len(tenon.json("user", "list", "--server", served.url, env=token)) == 1
    served.process.stop()
    tenon.run("run", "totals")
    tenon.run("retry", "lines", "--status", "ERROR")
    tenon.run("run", "lines", expect=3)

    (sent,) = (request for request in http_server.requests if request.method == "POST")
    assert (sent.json, sent.headers["X-Key"]) == ({"no": "refused", "price": "3"}, PASSWORD)


def test_a_sync_goes_on_from_its_stream_and_its_books(tenon, new_database, redis, sample):
    master, tenant = (new_database((sample / f"{n}.sql").read_text()) for n in ("master", "tenant"))
    tenon.env |= {"MASTER": master.url, "TENANT": tenant.url, "REDIS": redis.url}
    tenon.write("sync.yaml", SYNC)
    for name, fields in json.loads((sample / "stream.json").read_text()):
        redis.client.xadd(STREAM, fields, name)
    (ann,) = tenant.rows(PEOPLE)
    for table in SYNC["tables"]:
        tenant.execute(SAME_TABLE.replace("TABLE", table))

    receiver = tenon.start("sync", "receive", "sync.yaml", "--instance", "a")
    wait_for_value(lambda: [row[1:] for row in tenant.rows(PEOPLE)], [ann[1:], ("Bob", "Sales")])
    receiver.stop()
    tenon.run("run", "sync.yaml", expect=3)

    first, *others = tenant.rows(PEOPLE)
    assert (first, [name for _, name, _ in others]) == (ann, ["Bob", "Cy"])
    assert [row["key"] for row in tenon.json("sync", "parked", "sync.yaml")] == ["82"]


@pytest.mark.parametrize(
    ("kind", "command"), [("flow", "run lines"), ("user", "user list"), ("secret", "run lines")]
)
def test_a_document_of_a_newer_format_is_refused(tenon, http_server, sample, kind, command):
    store = sample / "store"
    tenon.env |= {"API": http_server.url, "TENON_SECRET_KEY": KEY, "TENON_STORE": str(store)}
    http_server.route("/orders", [{"no": "new", "lines": [{"n": 1, "price": "1"}]}])
    with closing(sqlite3.connect(store / "control.db")) as control, control:
        ((name, body),) = control.execute(FIRST_DOCUMENT, [kind])
        newer = (
            b"\2" + body[1:] if kind == "secret" else json.dumps(json.loads(body) | {"format": 99})
        )
        control.execute("UPDATE document SET body = ? WHERE name = ?", [newer, name])

    refusal = tenon.run(*command.split(), expect=None)
    assert refusal.status in (1, 2)
    assert re.search("saved by a (newer|later)", refusal.stderr)
    assert http_server.received("/save") == []
