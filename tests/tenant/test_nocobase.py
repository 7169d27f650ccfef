"""NocoBase from npm, as the master's application and as a tenant's."""

import json
import os
import shutil
import subprocess
import urllib.error
import urllib.request
from dataclasses import dataclass
from pathlib import Path

import pytest

from support.processes import Server
from support.served import Served
from support.tenon import REPOSITORY
from support.waiting import wait_for_value

INSTALLED = REPOSITORY / "build/nocobase"
PROGRAM = ["node", str(INSTALLED / "server.cjs")]
ROOT = ("root", "the root's password")
SETTINGS = {
    "APP_ENV": "production",
    "APP_HOST": "127.0.0.1",
    "API_BASE_PATH": "/api/",
    "DB_DIALECT": "postgres",
    "DB_TIMEZONE": "+00:00",
    "INIT_ROOT_USERNAME": ROOT[0],
    "INIT_ROOT_PASSWORD": ROOT[1],
    "INIT_ROOT_EMAIL": "root@example.com",
    "NODE_MODULES_PATH": str(INSTALLED / "node_modules"),
    "PLUGIN_PACKAGE_PREFIX": "@nocobase/plugin-",
}


@dataclass
class Session:
    port: int
    token: str = ""

    def call(self, action, body=None):
        """The reply's status and its data."""
        request = urllib.request.Request(
            f"http://127.0.0.1:{self.port}/api/{action}",
            None if body is None else json.dumps(body).encode(),
            {"Content-Type": "application/json", "Authorization": f"Bearer {self.token}"},
        )
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                request
            ) as reply:
                text = reply.read()
                return reply.status, json.loads(text).get("data") if text[:1] == b"{" else None
        except urllib.error.HTTPError as refusal:
            return refusal.code, refusal.read()
        except OSError:
            return None, None

    def do(self, action, body=None):
        status, data = self.call(action, body)
        assert status in (200, 204), (action, status, data)
        return data

    def sign_in(self, account, password):
        data = self.do("auth:signIn", {"account": account, "password": password})
        return Session(self.port, data["token"])

    def tree(self):
        def branches(nodes):
            return {n["title"]: n["isLeaf"] or branches(n.get("children", [])) for n in nodes}

        return branches(self.do("departments:list?tree=true&paginate=false"))


class Master(Server):
    def __init__(self, folder, database):
        super().__init__(folder)
        self.env = SETTINGS | {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "STORAGE_PATH": str(folder),
            "APP_KEY": "the master's key",
            "APP_PORT": str(self.port),
            "DB_HOST": "127.0.0.1",
            "DB_PORT": str(database.cluster.port),
            "DB_DATABASE": database.name,
            "DB_USER": database.user,
            "DB_PASSWORD": database.cluster.password,
        }

    def start(self):
        def is_ready():
            return Session(self.port).call("__health_check")[0] == 200

        self._launch([*PROGRAM, "start", "--quickstart"], is_ready, env=self.env)


@pytest.fixture(scope="session")
def nocobase():
    shutil.copytree(Path(__file__).with_name("nocobase"), INSTALLED, dirs_exist_ok=True)
    if not (INSTALLED / "node_modules/.package-lock.json").exists():
        subprocess.run(["npm", "ci", "--ignore-scripts", "--no-audit"], cwd=INSTALLED, check=True)


@pytest.mark.soak
@pytest.mark.timeout(900)
@pytest.mark.usefixtures("nocobase")
@pytest.mark.parametrize("underscored", [False, True])
def test_the_masters_users_live_in_the_tenants_nocobase(
    tenon, new_saas, new_database, new_redis, new_server_folder, cleanup, underscored
):
    database, redis, cache = new_database(), new_redis(), new_redis()
    master = Session(cleanup.enter_context(Master(new_server_folder(), database)).port).sign_in(
        *ROOT
    )
    for table in ("users", "departments"):
        database.execute(f'ALTER TABLE {table} ADD "tenantId" bigint DEFAULT 1001')

    def department(title, parent=None):
        return master.do("departments:create", {"title": title, "parentId": parent})["id"]

    def administrator(name):
        user = master.do("users:create", {"username": name, "password": f"{name}'s password"})["id"]
        master.do(f"users/{user}/roles:add", ["admin"])
        master.do(f"departments/{north}/members:add", [user])
        return user

    head = department("Head office")
    north = department("North", department("Sales", head))
    master.do("users:destroy?filterByTk=" + str(administrator("gap")), {})
    ann = administrator("ann")

    env = SETTINGS | {
        "APP_KEY": "{{ key }}",
        "APP_PORT": "{{ port }}",
        "STORAGE_PATH": "{{ home }}",
        "CACHE_REDIS_URL": cache.url,
        "DB_UNDERSCORED": str(underscored).lower(),
        **{
            f"DB_{key.upper()}": f"{{{{ database.{key} }}}}"
            for key in ("host", "port", "user", "password")
        },
        "DB_DATABASE": "{{ database.name }}",
    }
    app = {
        "setup": [*PROGRAM, "install"],
        "command": [*PROGRAM, "start"],
        "health": "http://127.0.0.1:{{ port }}/api/__health_check",
        "env": env,
        "first_port": 10000 + os.getpid() % 2000 * 10,
    }
    saas = new_saas(database, redis, plugins=[], sync="people", app=app)
    sync = {
        "sync": "people",
        "master": "${MASTER_URL}",
        "redis": "${REDIS_URL}",
        "cache": cache.url,
    }
    sync["preset"] = {"name": "nocobase", "tenants": {"underscored": underscored}}
    tenon.run("apply", tenon.write("people.yaml", sync))
    Served(tenon)
    tenon.run(*saas.order(), timeout=300)

    visitor = Session(saas.show()["app"]["port"])
    anns = visitor.sign_in("ann", "ann's password")
    assert anns.do("auth:check")["id"] != ann
    assert anns.tree() == {"Head office": {"Sales": {"North": True}}}
    assert visitor.sign_in(*ROOT).do("auth:check")["id"] == 1

    bob = administrator("bob")
    master.do(f"departments:update?filterByTk={north}", {"parent": {"id": head}})
    wait_for_value(anns.tree, {"Head office": {"Sales": True, "North": True}})
    bobs = visitor.sign_in("bob", "bob's password")
    assert anns.call("roles:list")[0] == bobs.call("roles:list")[0] == 200

    master.do(f"users/{ann}/roles:remove", ["admin"])
    wait_for_value(lambda: anns.call("roles:list")[0], 403)
    master.do(f"users:destroy?filterByTk={bob}", {})
    wait_for_value(lambda: bobs.call("auth:check")[0], 401)
    master.do(f"users:update?filterByTk={ann}", {"password": "a new password"})
    wait_for_value(lambda: anns.call("auth:check")[0], 401)
    visitor.sign_in("ann", "a new password")
    tenon.run("sync", "verify", "people")
