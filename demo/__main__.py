"""`python3 -m demo BINARY` tells a story, checks that it comes true, and ends in the console."""

import itertools
import secrets
import shutil
import sys
import textwrap
import time
from contextlib import suppress
from pathlib import Path

from demo.vendors import BUYERS, Erp, Shop
from support.http_server import HttpServer
from support.postgres import Database, Postgres
from support.processes import run_interruptibly, scratch_folder
from support.redis_server import Redis
from support.served import Served
from support.tenon import REPOSITORY, Tenon
from support.waiting import wait_until

NEEDS_ATTENTION = 3
TENANTS = {"acme": 1001, "globex": 1002}

USERS = """
SELECT format('%s %s: id %s, sourceId %s', username, nickname, id, "sourceId")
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
    show(*(process.stdout + (process.stderr if expect else "")).splitlines())


def add_tenants(tenon: Tenon, postgres: Postgres, redis: Redis) -> None:
    tenon.env["MASTER_URL"] = postgres.create_database(name="master").url
    tenon.env |= {"REDIS_URL": redis.url, "TENANT_SERVER_URL": postgres.admin.url}
    tenon.run("apply", *sorted(REPOSITORY.glob("plugins/*/plugin.yaml")), "template.yaml")

    say("== Tenants: each gets a database of its own, from a template (demo/template.yaml)")
    for name, number in TENANTS.items():
        run(tenon, f"tenant add {name} --id {number} --template starter")


def sync_users(tenon: Tenon, postgres: Postgres) -> None:
    say("== A sync: people are registered on the master, and go through Redis to their tenants")
    run(tenon, "directory import people.csv --tenant acme")
    run(tenon, "account add zhouba --nickname 周八 --role member --tenant globex")
    run(tenon, "run directory")

    say("Each tenant's database has its own users, under local IDs, and not the other's:")
    for name, expected in (("acme", 5), ("globex", 1)):
        (tenant,) = tenon.json("tenant", "show", name)
        users = Database(postgres, tenant["database"], "postgres").column(USERS)
        show(*(f"{name:8}{user}" for user in users))
        require(len(users) == expected, f"{name} should have {expected} users")


def move_orders(tenon: Tenon, shop: Shop, erp: Erp) -> None:
    for name in TENANTS:
        tenon.run("secret", "set", "shop", "--tenant", name, stdin=f"key-of-{name}")
        tenon.run("apply", "connections.yaml", "orders.yaml", "--tenant", name)
    shop.place("key-of-acme", "张三", "paid", ("SCANNER", "2", "99.00"), ("LABELS", "3", "0.10"))
    shop.place("key-of-acme", "李四", "paid", ("PRINTER", "1", "1299.9950"))
    shop.place("key-of-acme", "王五", "unpaid", ("SCANNER", "1", "99.00"))
    shop.place("key-of-acme", "赵六", "paid", ("SCALE", "1", "45.50"))

    say("== A flow: orders from a simulated shop to a simulated ERP (demo/orders.yaml)")
    say("The shop has four orders. One is unpaid, and one names a material that the ERP refuses.")
    run(tenon, "run orders --tenant acme", NEEDS_ATTENTION)
    say("Each line of each order has its verdict:")
    run(tenon, "records orders --tenant acme")
    say("A second run reads the same orders and sends nothing again:")
    run(tenon, "run orders --tenant acme", NEEDS_ATTENTION)
    say("The ERP holds:")
    show(*(f"{d['FBillNo']}  {d['FCustomer']}  {d['FAmount']:>8}" for d in erp.documents))
    require(len(erp.documents) == 3, "the ERP should hold three documents")


def open_console(tenon: Tenon) -> Served:
    password = secrets.token_urlsafe(9)
    tenon.run("user", "add", "demo", "--role", "admin", stdin=password)
    served = Served(tenon)
    require(served.stranger.send("GET", "/").status == 200, "the console should be served")
    wait_until(
        lambda: any(row.get("attention") for row in served.admin.get("/tenants/*/overview")),
        "the overview to show the failure",
    )
    say("== The console: `tenon serve` now runs all of this")
    show(f"Open      {served.url}", "User      demo", f"Password  {password}")
    say("One record has failed. To mend it, follow it from the overview to read why, change M-1004")
    print("to M-2004 in the flow's definition, apply that, and retry the record.", flush=True)
    return served


def keep_busy(served: Served, shop: Shop) -> None:
    say("Orders and accounts keep coming until you press Ctrl-C.")
    for tick in itertools.count(1):
        require(served.process.running, f"the server ended:\n{served.process.stderr}")
        shop.place_any()
        if tick % 5 == 0:
            nickname = BUYERS[tick % len(BUYERS)]
            served.admin.ask(
                "POST", "/tenants/globex/accounts", username=f"guest{tick}", nickname=nickname
            )
        time.sleep(0.5)


def main() -> None:
    shop, erp = Shop(*(f"key-of-{name}" for name in TENANTS)), Erp()
    with (
        scratch_folder() as scratch,
        HttpServer() as shop_api,
        HttpServer() as erp_api,
        Postgres(scratch / "postgres") as postgres,
        Redis(scratch / "redis") as redis,
        Tenon(Path(sys.argv[1]), scratch / "work") as tenon,
    ):
        shutil.copytree(Path(__file__).parent, tenon.folder, dirs_exist_ok=True)
        shop_api.route("/trades", shop.list_trades)
        erp_api.route("/batchSave", erp.batch_save)
        tenon.env |= {"SHOP_URL": shop_api.url, "ERP_URL": erp_api.url}
        add_tenants(tenon, postgres, redis)
        sync_users(tenon, postgres)
        move_orders(tenon, shop, erp)
        served = open_console(tenon)
        if sys.stdin.isatty() and sys.stdout.isatty():
            with suppress(KeyboardInterrupt):
                keep_busy(served, shop)
        else:
            say("There is no terminal, so the demo ends here.")
    say("The servers are stopped. To start on your own, copy a definition from demo/.")


run_interruptibly(main)
