"""A pytest plugin for `make soak`: the slow tests, and the chaos tests' seeds and faults."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass

import pytest
from _pytest.terminal import TerminalReporter

from support.tenon import REPOSITORY

USUAL_FAULTS = 20
SOAK_SEEDS, SOAK_FAULTS = range(101, 121), 50


@dataclass(frozen=True)
class FaultQuota:
    least: int
    properties: list[tuple[str, object]]  # the test's, which reach the summary from any worker

    def report(self, faults: Counter[str]) -> None:
        self.properties.append(("faults", dict(faults)))


def fault_points(*folders: str) -> list[str]:
    """The names of the fault points in these folders of the source."""
    sources = [path for folder in folders for path in (REPOSITORY / "src" / folder).rglob("*.c")]
    text = "".join(path.read_text() for path in sources)
    return sorted(set(re.findall(r'FAULT_POINT\("([^"]+)"\)', text)))


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--soak", action="store_true", help="also the slow tests, and more chaos")
    parser.addoption("--seed", type=int, action="append", help="run this chaos seed")


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if not config.option.soak:
        config.hook.pytest_deselected(items=[it for it in items if it.get_closest_marker("soak")])
        items[:] = [it for it in items if not it.get_closest_marker("soak")]


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if marker := metafunc.definition.get_closest_marker("seeds"):
        options = metafunc.config.option
        seeds = SOAK_SEEDS if options.soak else range(*marker.args)
        metafunc.parametrize("chaos_seed", options.seed or seeds)


@pytest.fixture
def fault_quota(request: pytest.FixtureRequest) -> FaultQuota:
    return FaultQuota(
        SOAK_FAULTS if request.config.option.soak else USUAL_FAULTS,
        request.node.user_properties,
    )


def pytest_terminal_summary(terminalreporter: TerminalReporter) -> None:
    survived: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for report in terminalreporter.stats.get("passed", []):
        if faults := dict(report.user_properties).get("faults"):
            survived[report.fspath].update(faults)
    for path, faults in survived.items():
        kinds = ", ".join(f"{kind} {count}" for kind, count in sorted(faults.items()))
        terminalreporter.write_line(f"{path} survived {faults.total()} faults: {kinds}")
