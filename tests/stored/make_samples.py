"""Saves what this version stores: PYTHONPATH=tests /usr/bin/python3 -m stored.make_samples"""

import io
import json
import re
import subprocess
import tarfile
from contextlib import ExitStack
from pathlib import Path

from bson import json_util
from stored.scenes import FLOWS, KEY, ORDERS, PASSWORD, SCHEMA, STREAM, SYNC

from support.http_server import Drop, HttpServer, Reply
from support.mongo import SYSTEM_DATABASES, Mongod
from support.postgres import BIN, Postgres
from support.processes import run_interruptibly, scratch_folder
from support.redis_server import Redis
from support.tenon import REPOSITORY, Tenon
from support.waiting import wait_until


def fill_store(tenon):
    """Leaves a record in each of FINISHED, CONTINUE, ERROR and UNKNOWN. Returns a token."""
    answers = {"refused": Reply("no such order", 400), "dropped": Drop()}
    with HttpServer() as api:
        api.route("/orders", ORDERS)
        api.route("/save", lambda request: answers.get(request.json["no"], {"Id": 7}))
        api.route("/total", {})
        tenon.env |= {"API": api.url, "TENON_SECRET_KEY": KEY}
        tenon.run("secret", "set", "erp", stdin=PASSWORD)
        for flow, status in zip(FLOWS, (3, 0), strict=True):
            tenon.write("flow.yaml", flow)
            tenon.run("run", "flow.yaml", expect=status)
    tenon.run("user", "add", "ann", "--role", "viewer", stdin=PASSWORD)
    return tenon.run("token", "create", "--admin").stdout.strip().encode()


def sqlite_store(tenon):
    tenon.run("store", "backup", "copy")
    copy = tenon.folder / "copy"
    return {f"store/{path.relative_to(copy)}": path.read_bytes() for path in copy.rglob("*.db")}


def mongodb_store(client):
    collections = [
        {
            "database": name,
            "name": collection.name,
            "indexes": list(collection.list_indexes()),
            "documents": list(collection.find()),
        }
        for name in sorted(set(client.list_database_names()) - SYSTEM_DATABASES)
        for collection in map(client[name].get_collection, client[name].list_collection_names())
    ]
    exact = json_util.CANONICAL_JSON_OPTIONS
    return {"mongodb.json": json_util.dumps(collections, json_options=exact).encode()}


def dump(database):
    command = [BIN / "pg_dump", "--no-owner", "--no-privileges", "--inserts", database.url]
    return re.sub(rb"(?m)^\\.*", b"", subprocess.check_output(command))  # psql's own commands


def sync_state(tenon, postgres, redis):
    """The tenant has Ann and a dead letter, the stream has Bob, and the outbox has Cy."""
    master = postgres.create_database(SCHEMA + "INSERT INTO teams VALUES (70, 1, 'Sales')")
    tenant = postgres.create_database(SCHEMA + "ALTER TABLE people ADD CHECK (name <> 'bad')")
    tenon.env |= {"MASTER": master.url, "TENANT": tenant.url, "REDIS": redis.url}
    tenon.write("sync.yaml", SYNC)
    master.execute("INSERT INTO people VALUES (81, 1, 'Ann', 70), (82, 1, 'bad', 70)")
    tenon.run("run", "sync.yaml", expect=3)

    master.execute("INSERT INTO people VALUES (83, 1, 'Bob', 70)")
    publisher = tenon.start("sync", "publish", "sync.yaml")
    wait_until(lambda: "Bob" in str(redis.client.xrange(STREAM)), "the entry")
    publisher.stop()
    master.execute("INSERT INTO people VALUES (84, 1, 'Cy', 70)")
    stream = json.dumps(redis.client.xrange(STREAM)).encode()
    return {"master.sql": dump(master), "tenant.sql": dump(tenant), "stream.json": stream}


def main():
    with ExitStack() as stack:
        folder = stack.enter_context(scratch_folder())
        on_sqlite, on_mongodb, for_sync = (
            stack.enter_context(Tenon(REPOSITORY / "build/checked/tenon", folder / name))
            for name in "abc"
        )
        mongod, postgres, redis = (
            stack.enter_context(server(folder / server.__name__))
            for server in (Mongod, Postgres, Redis)
        )
        on_mongodb.env["TENON_STORE"] = mongod.url
        files = {"sqlite.token": fill_store(on_sqlite), "mongodb.token": fill_store(on_mongodb)}
        files |= sqlite_store(on_sqlite) | mongodb_store(mongod.client)
        files |= sync_state(for_sync, postgres, redis)
        version = for_sync.run("--version").stdout.split()[1]
    with tarfile.open(Path(__file__).parent / f"samples/{version}.tar.xz", "w:xz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(content), 0o600
            archive.addfile(member, io.BytesIO(content))


run_interruptibly(main)
