"""The guards that the other tests rely on do fail when they should."""

import subprocess
import sys
from decimal import Decimal
from http.client import HTTPConnection, RemoteDisconnected
from pathlib import Path

import pytest

from support.http_server import Drop, Reply
from support.processes import spawn
from support.tenon import REPOSITORY, Tenon
from support.waiting import wait_until


def test_a_leak_fails_even_when_any_exit_status_is_accepted(tmp_path):
    source = "#include <stdlib.h>\nint main(void) { for (int i = 0; i < 9; i++) malloc(9); }"
    command = ["cc", "-w", "-fsanitize=address", "-xc", "-", "-o", tmp_path / "leaky"]
    subprocess.run(command, input=source, text=True, check=True)
    with pytest.raises(AssertionError, match="LeakSanitizer"):
        Tenon(tmp_path / "leaky", tmp_path).run(expect=None)


@pytest.mark.parametrize(
    "source",
    [
        "def test_it(): pytest.skip()",
        "def test_it(): pytest.xfail()",
        "pytest.importorskip('no_such_module')",
    ],
)
def test_a_skipped_test_fails_the_run(tmp_path, source):
    (tmp_path / "test_it.py").write_text(f"import pytest\n{source}\n")
    command = [sys.executable, "-m", "pytest", "-p", "conftest", tmp_path]
    run = subprocess.run(command, cwd=REPOSITORY / "tests", capture_output=True, text=True)
    assert run.returncode != 0
    assert "a skipped test fails the run" in run.stdout


def test_a_server_ends_when_its_owner_is_killed(new_server_folder):
    script = """if True:
        import pathlib, sys, time
        from support.postgres import Postgres
        with Postgres(pathlib.Path(sys.argv[1])):
            print("started", flush=True)
            time.sleep(60)
    """
    folder = new_server_folder()
    command = [sys.executable, "-c", script, folder]
    with spawn(command, cwd=Path(__file__).parent, stdout=subprocess.PIPE) as owner:
        assert owner.stdout.readline() == b"started\n"
        assert (folder / "data/postmaster.pid").exists()
        owner.kill()
    wait_until(lambda: not (folder / "data/postmaster.pid").exists(), "PostgreSQL to end")


def test_owners_are_no_superusers_and_data_survives_a_crash(new_postgres):
    cluster = new_postgres()
    database = cluster.create_database("CREATE TABLE t AS SELECT 7 AS n")
    cluster.crash()
    cluster.start()
    assert database.rows("SELECT n, current_setting('is_superuser') FROM t") == [(7, "off")]


def test_redis_restarts_with_its_data_or_empty(redis):
    redis.client.set("key", "value")
    redis.restart()
    assert redis.client.get("key") == "value"
    redis.restart_empty()
    assert redis.client.get("key") is None


def test_the_http_server_follows_its_script_on_one_connection(http_server):
    http_server.route("/a", Reply("busy", 429), lambda request: request.json, Drop())
    client = HTTPConnection("127.0.0.1", http_server.server_port)

    def post():
        client.request("POST", "/a?x=1", "[0.00000001000]")
        reply = client.getresponse()
        return reply.status, reply.read()

    assert [post(), post()] == [(429, b"busy"), (200, b"[0.00000001000]")]
    with pytest.raises(RemoteDisconnected):
        post()
    seen = [(r.connection, r.query, r.json) for r in http_server.received("/a")]
    assert seen == [(1, {"x": "1"}, [Decimal("1E-8")])] * 3


def test_an_include_against_the_layers_is_reported(tmp_path):
    (tmp_path / "sync").mkdir()
    (tmp_path / "sync/apply.c").write_text('#include "base/log.h"\n#include "flow/run.h"\n')
    command = [sys.executable, REPOSITORY / "scripts/check_includes.py", tmp_path]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 1
    assert run.stderr == f"{tmp_path}/sync/apply.c:2: sync may not include flow\n"
