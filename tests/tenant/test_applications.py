"""Sub-applications under `tenon serve`, and elsewhere."""

import json
import os
import signal
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest
import yaml

from support.served import Served
from support.waiting import wait_for_value, wait_until

PROGRAM = [sys.executable, "-S", str(Path(__file__).with_name("application.py")), "{{ port }}"]


@pytest.fixture
def app():
    """Tests that run side by side start from different ports, below those that the kernel deals."""
    return {
        "command": PROGRAM,
        "health": "http://127.0.0.1:{{ port }}/health",
        "first_port": 10000 + os.getpid() % 2000 * 10,
    }


def ask(port, path="/"):
    """The answer, or None when there is none."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(f"http://127.0.0.1:{port}{path}", timeout=10) as reply:
            return json.loads(reply.read())
    except OSError:
        return None


def test_each_application_sees_only_what_is_its_own(saas, app):
    tenon = saas.tenon
    tenon.env["OPERATOR_TOKEN"] = "operator's own"
    tenon.run("secret", "set", "api", "--tenant", "acme", stdin="acme's own")
    saas.plugin("extra", env={"EXTRA": "on", "API": "{{ secret.api }}"})
    saas.define(app=app | {"env": {"DB": "{{ database.name }}"}})
    server = Served(tenon).process
    saas.add("acme", 1001, "extra")
    saas.add("globex", 1002)
    acme, globex = saas.show(), saas.show("globex")
    port, other = acme["app"]["port"], ask(globex["app"]["port"])
    assert (acme["app"]["state"], other["env"]["TENANT_ID"]) == ("healthy", "1002")

    env = ask(port)["env"]
    assert env.keys() - {"PATH", "LANG", "TZ", "PWD", "OLDPWD", "HOME", "SHLVL", "_"} == {
        *("TENANT_NAME", "TENANT_ID", "PLUGINS", "PORT", "DATABASE_URL", "REDIS_URL"),
        *("EXTRA", "API", "DB"),
    }
    assert (env["API"], env["DB"]) == ("acme's own", acme["database"])
    own = Path(env["HOME"], "own")
    own.write_text("x")
    assert ask(port, str(own))["reads"]
    hidden = [f"/proc/{server.pid}/environ", f"/proc/{other['pid']}/environ"]
    hidden += [
        tenon.store / "secrets.key",
        tenon.store / "apps/globex.log",
        tenon.folder / "shop.yaml",
    ]
    hidden += [f"/proc/{server.pid}/root{tenon.store}/secrets.key"]
    for path in hidden:
        assert Path(path).read_bytes()
        assert not ask(port, str(path))["reads"], path
    assert tenon.run("tenant", "log", "globex").stdout == "starting for globex\n"

    tenon.run("plugin", "disable", "extra", "--tenant", "acme")
    assert "EXTRA" not in ask(port)["env"]
    tenon.run("tenant", "suspend", "acme")
    assert ask(port) is None
    assert ask(globex["app"]["port"])["pid"] == other["pid"]


def test_an_application_is_restarted_and_never_outlives_the_server(plain, app):
    plain.define(plugins=[], app=app | {"start_timeout": "5s"})
    assert "until `tenon serve` runs it" in plain.add().stderr
    port = plain.show()["app"]["port"]
    assert (plain.show()["app"]["state"], ask(port)) == ("stopped", None)

    server = Served(plain.tenon).process
    first = wait_until(lambda: ask(port), "the application")
    os.kill(first["pid"], signal.SIGKILL)
    wait_until(lambda: (now := ask(port)) and now["pid"] != first["pid"], "its restart")
    shown = plain.show()["app"]
    assert (shown["restarts"], shown["last_exit"]) == (1, "ended with status 137")

    server.kill()
    wait_for_value(lambda: ask(port), None)
    assert plain.show()["app"]["state"] == "stopped"


@pytest.mark.soak
def test_an_unhealthy_application_is_restarted_and_redis_gets_its_users_back(saas, app):
    saas.define(app=app | {"start_timeout": "6s"})
    Served(saas.tenon)
    saas.add()
    sick = saas.tenon.write("tenon-data/apps/acme/sick", "")
    wait_until(lambda: "health check" in (saas.show()["app"]["last_exit"] or ""), "a restart")
    sick.unlink()
    wait_for_value(lambda: saas.show()["app"]["state"], "healthy")
    saas.redis.restart_empty()
    wait_for_value(saas.redis.client.acl_users, ["default", saas.show()["database"]])


def test_an_application_that_does_not_start_fails_the_order(plain, app):
    setup = ["sh", "-c", "echo set up >> $HOME/setup"]
    plain.define(plugins=[], app=app | {"setup": setup, "env": {"BROKEN": "1"}})
    refusal = plain.add(expect=1).stderr
    assert "ended with status 1" in refusal
    assert ":(password)@" in refusal
    assert (plain.show()["state"], plain.show()["step"]) == ("provisioning", "app")
    plain.define(app=app | {"command": ["echo", "{{ database.url }}"]})
    assert 'belong in "env"' in plain.add(expect=1).stderr
    plain.define(app=app | {"setup": setup})
    plain.add()
    assert (plain.tenon.store / "apps/acme/setup").read_text() == "set up\n"


def test_the_printed_services_run_a_receiver_elsewhere(saas, app):
    tenon = saas.tenon
    command = [*PROGRAM, '100% "$sure"']
    saas.define(app=app | {"command": command, "supervise": False, "image": "shop:1"})
    saas.add()
    urls = saas.credentials()
    folder = tenon.folder / "units/acme"
    assert (folder / "app.env").stat().st_mode & 0o077 == 0
    printed = tenon.run("tenant", "unit", "acme").stdout
    assert '"100%% \\"$$sure\\""' in printed
    verified = subprocess.run(
        ["systemd-analyze", "verify", *folder.glob("*.service")], capture_output=True, check=True
    )
    assert b"tenant-acme" not in verified.stderr

    compose = tenon.run("tenant", "unit", "acme", "--format", "compose").stdout
    assert "postgresql://" not in printed + compose
    services = yaml.safe_load(compose)["services"]
    assert services["tenant-acme-app"]["image"] == "shop:1"
    _, *words = services["tenant-acme-receiver"]["entrypoint"]
    words[words.index("/etc/tenon/sync.yaml")] = folder / "sync.yaml"
    tenon.start("sync", "publish", "directory")
    tenon.start(*words, env={**urls, "MASTER_URL": "", "TENON_STORE": "elsewhere"})
    tenon.run("account", "add", "ann", "--tenant", "acme")
    database = saas.database()
    wait_for_value(lambda: database.column("SELECT username FROM users"), ["ann"])
