"""The fixtures that all tests share; docs/development.md describes them."""

from contextlib import ExitStack
from pathlib import Path

import pytest

from support.certificates import make_certificate
from support.directory import MASTER_SCHEMA, TENANT_SCHEMA
from support.http_server import HttpServer
from support.mongo import Mongod
from support.postgres import Postgres
from support.processes import interrupt_on_termination, scratch_folder
from support.redis_server import Redis
from support.tenon import REPOSITORY, Tenon

pytest_plugins = ["support.chaos", "support.stores"]

# Tests crash processes, never the machine, so nothing needs to reach the disk.
QUICK_POSTGRES = {"fsync": "off", "max_connections": 300}
SCRATCH = pytest.StashKey[Path]()


def pytest_addoption(parser):
    parser.addoption("--binary", type=Path, default=REPOSITORY / "build/checked/tenon")


def pytest_configure(config):
    # Workers' folders lie in the controller's, which goes even if they have to be killed.
    parent = getattr(config, "workerinput", {}).get("scratch")
    stack = ExitStack()
    config.add_cleanup(stack.close)
    config.stash[SCRATCH] = stack.enter_context(scratch_folder(parent))
    if not parent:
        interrupt_on_termination()


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node):
    node.workerinput["scratch"] = str(node.config.stash[SCRATCH])


def fail_if_skipped(report):
    if report.skipped:
        report.outcome = "failed"
        report.longrepr = f"a skipped test fails the run: {report.longrepr}"
        vars(report).pop("wasxfail", None)


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    fail_if_skipped((yield).get_result())


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    fail_if_skipped(report)
    if report.failed and (tenon := item.funcargs.get("tenon")):
        report.sections.append(("last runs of tenon", "\n".join(map(repr, tenon.processes[-4:]))))


@pytest.fixture
def cleanup():
    """An ExitStack that closes after the test."""
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def tenon(pytestconfig, tmp_path, cleanup, store_url):
    # Asking for `cleanup` makes tenon stop before the servers that it talks to.
    with Tenon(pytestconfig.getoption("binary"), tmp_path) as runner:
        runner.env |= {"TENON_STORE": store_url} if store_url else {}
        yield runner


@pytest.fixture
def certificate(tmp_path):
    return make_certificate(tmp_path)


@pytest.fixture
def new_http_server(cleanup):
    return lambda **tls: cleanup.enter_context(HttpServer(**tls))


@pytest.fixture
def http_server(new_http_server):
    return new_http_server()


@pytest.fixture
def new_server_folder(pytestconfig, cleanup):
    return lambda: cleanup.enter_context(scratch_folder(pytestconfig.stash[SCRATCH]))


@pytest.fixture
def new_redis(new_server_folder, cleanup):
    return lambda *options: cleanup.enter_context(Redis(new_server_folder(), *options))


@pytest.fixture
def redis(new_redis):
    return new_redis()


@pytest.fixture(scope="session")
def shared_mongod(pytestconfig):
    with Mongod(pytestconfig.stash[SCRATCH] / "mongod") as server:
        yield server


@pytest.fixture
def mongod(shared_mongod):
    """The server that a worker's tests share, emptied."""
    shared_mongod.empty()
    return shared_mongod


@pytest.fixture
def new_postgres(new_server_folder, cleanup):
    """Starts a cluster for this test alone, which it may stop, crash and configure."""
    return lambda **settings: cleanup.enter_context(
        Postgres(new_server_folder(), QUICK_POSTGRES | settings)
    )


@pytest.fixture(scope="session")
def postgres(pytestconfig):
    """The cluster that a worker's tests share."""
    with Postgres(pytestconfig.stash[SCRATCH] / "postgres", QUICK_POSTGRES) as cluster:
        yield cluster


@pytest.fixture
def new_database(postgres, cleanup):
    def create(schema=""):
        database = postgres.create_database(schema)
        cleanup.callback(database.drop)
        return database

    return create


@pytest.fixture
def master(new_database):
    return new_database(MASTER_SCHEMA)


@pytest.fixture
def new_tenant(new_database):
    return lambda: new_database(TENANT_SCHEMA)
