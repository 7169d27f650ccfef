"""A pytest plugin that picks the store, and leaves out what needs a mongod where there is none."""

import os
from typing import Any

import pytest
from _pytest.terminal import TerminalReporter

from support.mongo import find_program

HOW_TO_GET_ONE = (
    "put mongod and mongos on PATH, or install micromamba and run scripts/install-mongod"
)
LEFT_OUT = pytest.StashKey[list[str]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--store", choices=["sqlite", "mongodb"], default="sqlite")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "stores(*kinds): runs once on each of these stores")
    config.addinivalue_line("markers", "mongodb: starts MongoDB servers of its own")
    config.stash[LEFT_OUT] = list[str]()
    if os.environ.get("CI") and not find_program("mongod"):
        raise pytest.UsageError(f"CI needs a MongoDB server: {HOW_TO_GET_ONE}")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if marker := metafunc.definition.get_closest_marker("stores"):
        metafunc.parametrize("store_kind", marker.args)


@pytest.fixture
def store_kind(pytestconfig: pytest.Config) -> str:
    return str(pytestconfig.option.store)


@pytest.fixture
def store_url(request: pytest.FixtureRequest, store_kind: str) -> str | None:
    """None for the embedded store."""
    return str(request.getfixturevalue("mongod").url) if store_kind == "mongodb" else None


def kind_of(item: pytest.Item) -> str:
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    return str(parameters.get("store_kind", item.config.option.store))


def needs_mongod(item: pytest.Item) -> bool:
    asks = "mongod" in getattr(item, "fixturenames", ()) or item.get_closest_marker("mongodb")
    return bool(asks) or kind_of(item) == "mongodb"


@pytest.hookimpl(trylast=True)  # type: ignore[misc]
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    unfit = [it for it in items if it.get_closest_marker("sqlite_only") and kind_of(it) != "sqlite"]
    lacking = [] if find_program("mongod") else [it for it in items if needs_mongod(it)]
    config.stash[LEFT_OUT] = [item.nodeid for item in lacking]
    getattr(config, "workeroutput", {})["left_out"] = config.stash[LEFT_OUT]
    unwanted = dict.fromkeys(unfit + lacking)
    config.hook.pytest_deselected(items=list(unwanted))
    items[:] = [item for item in items if item not in unwanted]


@pytest.hookimpl(optionalhook=True)  # type: ignore[misc]
def pytest_testnodedown(node: Any) -> None:
    node.config.stash[LEFT_OUT] = getattr(node, "workeroutput", {}).get("left_out", [])


def pytest_terminal_summary(terminalreporter: TerminalReporter, config: pytest.Config) -> None:
    if left_out := config.stash[LEFT_OUT]:
        terminalreporter.section("left out for want of a MongoDB server", yellow=True)
        for test in left_out:
            terminalreporter.write_line(test)
        terminalreporter.write_line(f"To run them, {HOW_TO_GET_ONE}.")
