import os
import pty
import re
import signal
import subprocess
import sys

import pytest

from support.processes import spawn
from support.tenon import REPOSITORY

HEADINGS = {
    "": "总览",
    "flows": "集成流",
    "flows/acme/orders/source": "orders",
    "syncs": "同步",
    "syncs/directory/trends": "directory",
    "tenants": "租户",
    "tenants/acme/roles": "acme",
    "plugins": "插件与模板",
    "tenants/acme/plugins": "acme",
    "definitions": "定义",
    "alerts": "告警",
}


@pytest.fixture
def start_demo(pytestconfig, cleanup):
    def start(**streams):
        command = [sys.executable, "-m", "demo", pytestconfig.getoption("binary").resolve()]
        environment = os.environ | {"PYTHONPATH": "tests"}
        demo = spawn(command, cwd=REPOSITORY, env=environment, stderr=subprocess.STDOUT, **streams)
        cleanup.enter_context(demo)
        cleanup.callback(demo.terminate)
        return demo

    return start


def test_with_no_terminal_the_demo_ends_by_itself(start_demo):
    demo = start_demo(stdout=subprocess.PIPE, text=True)
    output, _ = demo.communicate()
    assert demo.returncode == 0, output
    assert "There is no terminal" in output


def test_the_demos_failure_is_mended_as_it_says(start_demo, travel, cleanup):
    screen, terminal = pty.openpty()
    demo = start_demo(stdin=terminal, stdout=terminal)
    os.close(terminal)
    lines = cleanup.enter_context(open(screen))  # noqa: SIM115
    told = ""
    try:
        while "Ctrl-C" not in told:
            told += next(lines)
    except OSError:
        pytest.fail(f"the demo ended early:\n{told}")
    url, name, password = re.search(r"Open +(\S+)\s+User +(\S+)\s+Password +(\S+)", told).groups()

    login = {"name": name, "password": password}
    travel("demo.mendTheFailure", url, **login)
    assert travel("demo.tour", url, login, "zh-CN", places=list(HEADINGS)) == list(
        HEADINGS.values()
    )
    demo.send_signal(signal.SIGINT)
    assert demo.wait() == 0
