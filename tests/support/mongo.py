"""Disposable MongoDB servers: standalone, a replica set, and a sharded cluster."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import pymongo
from pymongo.errors import ConnectionFailure, OperationFailure

from support.processes import Server
from support.tenon import REPOSITORY
from support.waiting import wait_until

SYSTEM_DATABASES = {"admin", "config", "local"}


def find_program(name: str) -> str | None:
    """On PATH, or where scripts/install-mongod puts it."""
    return shutil.which(name, path=f"{os.environ['PATH']}:{REPOSITORY}/build/mongodb/bin")


class MongoServer(Server):
    """`options` go to the command line, and `client_options` to the test's own client."""

    def __init__(self, folder: Path, *options: object, **client_options: Any) -> None:
        super().__init__(folder)
        self.options = [str(option) for option in options]
        self.address = f"127.0.0.1:{self.port}"
        self.url = f"mongodb://{self.address}/"
        self.client: Any = pymongo.MongoClient(
            self.url, directConnection=True, serverSelectionTimeoutMS=500, **client_options
        )

    def hello(self) -> dict[str, Any]:
        """Empty while the server does not answer."""
        try:
            return dict(self.client.admin.command("hello"))
        except ConnectionFailure:
            return {}

    def _run(self, program: str, *options: str) -> None:
        command = [find_program(program) or program, "--bind_ip", "127.0.0.1"]
        command += ["--port", str(self.port), "--nounixsocket"]
        for parameter in ("enableTestCommands=1", "diagnosticDataCollectionEnabled=false"):
            command += ["--setParameter", parameter]
        self._launch([*command, *options, *self.options], lambda: bool(self.hello()))

    def __exit__(self, *_: object) -> None:
        self.client.close()
        super().__exit__()


class Mongod(MongoServer):
    def start(self) -> None:
        self._run("mongod", "--dbpath", ".", "--wiredTigerCacheSizeGB", "1")

    def empty(self) -> None:
        self.client.admin.command("configureFailPoint", "failCommand", mode="off")
        for name in set(self.client.list_database_names()) - SYSTEM_DATABASES:
            self.client.drop_database(name)

    @contextmanager
    def failing(self, *commands: str, mode: object = "alwaysOn", **how: object) -> Iterator[None]:
        """Makes tenon's commands fail, as MongoDB's fail point `failCommand` describes."""
        data: dict[str, object] = {"failCommands": commands, "appName": "tenon", **how}
        self.client.admin.command("configureFailPoint", "failCommand", mode=mode, data=data)
        try:
            yield
        finally:
            self.client.admin.command("configureFailPoint", "failCommand", mode="off")


class Mongos(MongoServer):
    def start(self) -> None:
        self._run("mongos")


class ReplicaSet:
    def __init__(self, stack: ExitStack, folder: Path, size: int, *options: str) -> None:
        folder.mkdir()
        name = folder.name
        self.members = [
            stack.enter_context(Mongod(folder / str(index), "--replSet", name, *options))
            for index in range(size)
        ]
        hosts = ",".join(member.address for member in self.members)
        self.seeds = f"{name}/{hosts}"
        self.url = f"mongodb://{hosts}/?replicaSet={name}"
        listed = [{"_id": i, "host": member.address} for i, member in enumerate(self.members)]
        self.members[0].client.admin.command("replSetInitiate", {"_id": name, "members": listed})
        wait_until(self._is_formed, "the replica set to form", 120)

    def primary(self) -> Mongod | None:
        running = (member for member in self.members if member.process)
        return next((it for it in running if it.hello().get("isWritablePrimary")), None)

    def _is_formed(self) -> bool:
        secondaries = sum(bool(member.hello().get("secondary")) for member in self.members)
        return self.primary() is not None and secondaries == len(self.members) - 1


def start_sharded_cluster(stack: ExitStack, folder: Path, shards: int) -> Mongos:
    config = ReplicaSet(stack, folder / "config", 1, "--configsvr")
    router = stack.enter_context(Mongos(folder / "router", "--configdb", config.seeds))

    def add(shard: ReplicaSet) -> bool:
        try:
            return bool(router.client.admin.command("addShard", shard.seeds)["ok"])
        except OperationFailure:
            return False

    for index in range(shards):
        shard = ReplicaSet(stack, folder / f"shard{index}", 1, "--shardsvr")
        wait_until(lambda: add(shard), "the shard to join", 120)  # noqa: B023
    return router
