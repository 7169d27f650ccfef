"""`python3 -m demo BINARY` tells the story, and fails if it does not come true."""

import shutil
import sys
import textwrap
from pathlib import Path

from demo.vendors import Erp, list_trades
from support.directory import MASTER_SCHEMA, TENANT_SCHEMA
from support.http_server import HttpServer
from support.postgres import Database, Postgres
from support.processes import run_interruptibly, scratch_folder
from support.redis_server import Redis
from support.tenon import Tenon
from support.waiting import wait_until

NEEDS_ATTENTION = 3

USERS = """
SELECT format('%s %s: id %s, sourceId %s, roles %s', username, nickname, id, "sourceId",
              ARRAY(SELECT "roleName" FROM "rolesUsers" WHERE "userId" = users.id))
FROM users ORDER BY id
"""


def say(text: str) -> None:
    print(f"\n{text}", flush=True)


def show(*lines: str) -> None:
    print(textwrap.indent("\n".join(lines), "    "), flush=True)


def require(condition: bool, failure: str) -> None:
    if not condition:
        sys.exit(f"The demo failed: {failure}.")


def run(tenon: Tenon, command: str, expect: int = 0) -> None:
    show(f"$ tenon {command}")
    process = tenon.run(*command.split(), expect=expect)
    show(*(process.stderr + process.stdout).splitlines())


def move_orders(tenon: Tenon, apis: HttpServer) -> None:
    erp = Erp()
    tenon.env["SHOP_URL"] = apis.route("/trades", list_trades)
    tenon.env["ERP_URL"] = apis.route("/batchSave", erp.batch_save)

    say("== A flow: orders from a simulated shop to a simulated ERP (demo/orders.yaml)")
    say("The shop has four orders. One is unpaid, and one names a material that the ERP lacks.")
    run(tenon, "run orders.yaml", NEEDS_ATTENTION)
    say("Each line of each order has its verdict:")
    run(tenon, "records orders")
    say("The ERP now holds:")
    show(*(f"{d['FBillNo']}  {d['FCustomer']}  {d['FAmount']:>8}" for d in erp.documents))
    require(len(erp.documents) == 3, "the ERP should hold three documents")

    requests = len(apis.received("/batchSave"))
    say("A second run reads the same orders and sends nothing again:")
    run(tenon, "run orders", NEEDS_ATTENTION)
    require(len(apis.received("/batchSave")) == requests, "the second run sent something")


def register(master: Database, tenant: int, username: str, nickname: str) -> None:
    sql = f"""\
        INSERT INTO users ("tenantId", username, nickname)
          VALUES ({tenant}, '{username}', '{nickname}');
        INSERT INTO "rolesUsers" ("userId", "roleName")
          VALUES (currval('users_id_seq'), 'member');"""
    show(textwrap.dedent(sql))
    master.execute(sql)


def sync_users(tenon: Tenon, postgres: Postgres, redis: Redis) -> None:
    master = postgres.create_database(MASTER_SCHEMA, "master")
    acme = postgres.create_database(TENANT_SCHEMA, "acme")
    globex = postgres.create_database(TENANT_SCHEMA, "globex")
    tenon.env |= {"MASTER_URL": master.url, "REDIS_URL": redis.url}
    tenon.env |= {"ACME_URL": acme.url, "GLOBEX_URL": globex.url}

    say("== A sync: users from the master to their tenants' databases (demo/directory.yaml)")
    say("The master already has a user of globex, tenant 1002:")
    register(master, 1002, "lisi", "李四")
    say("The first run sets up capture and copies what is there. The second stays on:")
    run(tenon, "run directory.yaml")
    show("$ tenon run directory --follow &")
    follower = tenon.start("run", "directory", "--follow")

    say("A user of acme, tenant 1001, registers on the master:")
    register(master, 1001, "zhangsan", "张三")
    wait_until(lambda: acme.rows('SELECT FROM "rolesUsers"'), "the user to arrive")
    follower.stop()

    say("Each tenant's database has its own user, under a local ID, and not the other's:")
    for tenant, username in ((acme, "zhangsan"), (globex, "lisi")):
        show(*(f"{tenant.name:8}{user}" for user in tenant.column(USERS)))
        usernames = tenant.column("SELECT username FROM users")
        require(usernames == [username], f"{tenant.name} should have {username} alone")


def main() -> None:
    with (
        scratch_folder() as scratch,
        HttpServer() as apis,
        Postgres(scratch / "postgres") as postgres,
        Redis(scratch / "redis") as redis,
        Tenon(Path(sys.argv[1]), scratch / "work") as tenon,
    ):
        for definition in Path(__file__).parent.glob("*.yaml"):
            shutil.copy(definition, tenon.folder)
        move_orders(tenon, apis)
        sync_users(tenon, postgres, redis)
    say("The servers are stopped. To start on your own, copy a definition from demo/.")


run_interruptibly(main)
