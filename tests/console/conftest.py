"""Each test sets the scene, sends Chromium on one of journeys/, and looks at what came of it."""

import json
import subprocess
from pathlib import Path

import pytest

from support.processes import spawn
from support.served import Served

ADMIN = {"name": "ada", "password": "a long enough password"}


@pytest.fixture(scope="session")
def browser():
    script = Path(__file__).with_name("browser.mjs")
    with spawn(
        ["node", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as driver:
        yield driver


@pytest.fixture
def travel(browser, tmp_path):
    """Runs a journey, such as "records.mend", in a new browser profile, and gives its result."""

    def run(journey, url, login=None, locale="en-GB", **given):
        order = {"journey": journey, "url": url, "login": login, "locale": locale, "given": given}
        print(
            json.dumps(order | {"screenshot": f"{tmp_path}/failed.png"}),
            file=browser.stdin,
            flush=True,
        )
        outcome = json.loads(browser.stdout.readline())
        if "failure" in outcome:
            pytest.fail(outcome["failure"], pytrace=False)
        return outcome.get("result")

    return run


@pytest.fixture
def served(tenon):
    return Served(tenon)


@pytest.fixture
def admin(tenon):
    tenon.run("user", "add", ADMIN["name"], "--role", "admin", stdin=ADMIN["password"])
    return ADMIN


@pytest.fixture
def as_admin(travel, admin, served):
    return lambda journey, **given: travel(journey, served.url, admin, **given)


@pytest.fixture
def run_orders(tenon, http_server):
    """Runs the flow `orders` once, from `orders` to the target `save`, one record a request."""

    def run(orders, save=None, tenant="default", expect=0, **keys):
        definition = {
            "flow": "orders",
            "schedule": "1h",
            "source": {"http": {"url": http_server.route("/orders", orders)}, "id": "code"},
            **keys,
            "target": {"http": {"url": http_server.route("/save", save or {"ok": True})}},
        }
        tenon.write("orders.yaml", definition)
        tenon.run("run", "orders.yaml", "--tenant", tenant, expect=expect)

    return run
