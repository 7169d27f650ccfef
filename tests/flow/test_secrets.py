"""Secrets: how they are stored, who can read them, and where they never show."""

import base64
import sqlite3
from contextlib import closing

import pytest

from flow.http_flows import (
    everything_shown,
    numbered,
    records,
    stored_bytes,
    write_reader,
    write_writer,
)
from support.http_server import Reply

VALUE = 'k3y/with+"marks"&中'


def set_secret(tenon, name, value, *flags, **options):
    return tenon.run("secret", "set", name, *flags, stdin=value, **options)


@pytest.fixture
def probe(tenon, http_server):
    """A connection that sends the secret `key` when it is checked."""
    url = http_server.route("/", {})
    keys = {"connection": "shop", "url": url, "query": {"k": "{{ secret.key }}"}}
    return lambda *flags, **options: tenon.run(
        "check", "--connect", tenon.write("shop.yaml", keys), *flags, **options
    )


def key_file(tenon):
    on_mongodb = "TENON_STORE" in tenon.env
    return (tenon.folder / ".local/share/tenon" if on_mongodb else tenon.store) / "secrets.key"


def test_a_secret_is_set_listed_used_replaced_and_removed(tenon, http_server, probe):
    set_secret(tenon, "key", "old value")
    set_secret(tenon, "key", VALUE + "\r\n")
    assert [row["name"] for row in tenon.json("secret", "list")] == ["key"]
    probe()
    assert http_server.requests[0].query == {"k": VALUE}
    assert b"k3y" not in stored_bytes(tenon)
    assert key_file(tenon).stat().st_mode & 0o777 == 0o600

    tenon.run("secret", "remove", "key")
    assert "tenon secret set key" in probe(expect=2).stderr
    assert "no secret" in tenon.run("secret", "remove", "key", expect=2).stderr


def test_a_value_is_never_an_argument_nor_empty_nor_huge(tenon):
    refused = tenon.run("secret", "set", "key", "hunter2", expect=2)
    assert "standard input" in refused.stderr
    assert "hunter2" not in refused.stderr
    assert "empty" in set_secret(tenon, "key", "\n", expect=2).stderr
    assert "64 KiB" in set_secret(tenon, "key", "x" * 70_000, expect=2).stderr
    assert tenon.json("secret", "list") == []


@pytest.mark.sqlite_only
def test_a_secret_never_crosses_tenants_even_if_its_row_does(tenon, http_server, probe):
    set_secret(tenon, "key", "of tenant a", "--tenant", "a")
    assert tenon.json("secret", "list", "--tenant", "b") == []
    assert "has no secret" in probe("--tenant", "b", expect=2).stderr

    with closing(sqlite3.connect(tenon.store / "control.db")) as store, store:
        store.execute("UPDATE document SET tenant = 'b'")
    assert "does not open" in probe("--tenant", "b", expect=2).stderr
    assert http_server.requests == []


def test_the_key_may_come_from_the_environment_and_must_stay_the_same(tenon, probe):
    right, wrong = {"TENON_SECRET_KEY": "a1" * 32}, {"TENON_SECRET_KEY": "b2" * 32}
    set_secret(tenon, "key", VALUE, env=right)
    probe(env=right)
    assert "does not open with this key" in probe(env=wrong, expect=2).stderr
    assert "does not open with this key" in set_secret(tenon, "b", "x", env=wrong, expect=2).stderr
    assert "TENON_SECRET_KEY" in set_secret(tenon, "b", "x", expect=2).stderr
    assert "64 hexadecimal" in probe(env={"TENON_SECRET_KEY": "short"}, expect=2).stderr
    assert not key_file(tenon).exists()


def test_a_key_file_that_others_can_read_is_refused(tenon, probe):
    set_secret(tenon, "key", VALUE)
    key_file(tenon).chmod(0o644)
    assert "chmod 600" in probe(expect=2).stderr


def echo(status):
    def answer(request):
        seen = {"target": request.target, "query": request.query, "headers": dict(request.headers)}
        return Reply(seen | {"body": request.body.decode()}, status)

    return answer


@pytest.mark.parametrize("status", [200, 400, 403, 500])
def test_no_secret_shows_when_a_server_echoes_them(tenon, http_server, status):
    set_secret(tenon, "key", "stored-" + VALUE)
    tenon.env |= {
        "KEY": "from-environment",
        "URL": http_server.route("/save", echo(status)) + "?token=inside-url",
    }
    flow = write_writer(
        tenon,
        numbered(1),
        url="${URL}",
        query={"a": "{{ secret.key }}", "api_key": "plain-in-query"},
        headers={"X-A": "${KEY}", "X-Auth-Token": "plain-in-header"},
        body={"a": "${KEY}", "login": {"password": "plain-in-body"}, "order": "{{ record }}"},
        auth={"basic": {"user": "me", "password": "plain-in-auth"}},
    )
    tenon.run("preview", flow)
    tenon.run("apply", flow, "--dry-run")
    tenon.run("run", flow, "--debug", expect=None)
    assert http_server.requests[0].json["login"] == {"password": "plain-in-body"}

    shown = everything_shown(tenon)
    for secret in (
        "stored-k3y",
        "from-environment",
        "inside-url",
        "plain-in",
        base64.b64encode(b"me:plain").decode()[:10],
    ):
        assert secret not in shown


def test_a_secret_at_the_cut_of_a_long_reply_shows_no_part(tenon, http_server):
    url = http_server.route("/t", Reply("x" * 280 + " half-of-a-long-secret-that-is-cut", 403))
    tenon.run(
        "run",
        write_reader(tenon, url=url, auth={"bearer": "half-of-a-long-secret-that-is-cut"}),
        expect=1,
    )
    assert "half-of" not in everything_shown(tenon)


def test_a_number_that_equals_a_setting_is_not_redacted_from_a_reply(tenon, http_server):
    url = http_server.route("/save", {"Id": 100})
    tenon.run(
        "run",
        write_writer(tenon, numbered(1), url=url, query={"org": "${ORG}"}),
        env={"ORG": "100"},
    )
    assert records(tenon)["1"]["response"] == {"Id": 100}


def typed_connection(tenon, url, password):
    return tenon.write(
        "shop.yaml",
        f"""
        # 旺店通 stays as it was written
        connection: my-shop
        url: {url}?access_token=plain-token  # and so does this
        auth: {{ basic: {{ user: 管理员, password: &same {password} }} }}
        headers:
          X-Password: *same
          X-Api-Key: >-
            plain-key
          X-Shop: "7"
        """,
    )


def test_typed_credentials_move_into_the_secrets_and_an_export_still_works(tenon, http_server):
    path = typed_connection(tenon, http_server.route("/t", []), "'plain-: \"pass\"'")
    assert "plain-" not in tenon.run("apply", path, "--dry-run").stdout
    assert not tenon.store.exists()
    tenon.run("apply", path)
    exported = tenon.run("export").stdout
    assert "plain-" not in exported
    assert b"plain-" not in stored_bytes(tenon)
    assert "# 旺店通 stays as it was written" in exported
    assert '?access_token={{ secret.connection_my_shop_1 }}"  # and so does this' in exported

    for again in (path, tenon.write("exported.yaml", exported)):
        assert tenon.json("apply", again)[0]["result"] == "unchanged"
    tenon.run("run", write_reader(tenon, connection="my-shop"))
    (request,) = http_server.requests
    assert request.query == {"access_token": "plain-token"}
    assert (
        base64.b64decode(request.headers["Authorization"][6:]).decode() == '管理员:plain-: "pass"'
    )
    assert (request.headers["X-Api-Key"], request.headers["X-Password"]) == (
        "plain-key",
        'plain-: "pass"',
    )


def test_a_rollback_brings_back_the_earlier_versions_credential(tenon, http_server):
    url = http_server.route("/t", [])
    for password in ("111111", "222222"):
        tenon.run("apply", typed_connection(tenon, url, password))
    tenon.run("rollback", "my-shop")
    tenon.run("run", write_reader(tenon, connection="my-shop"))
    assert http_server.requests[0].headers["X-Password"] == "111111"


@pytest.mark.parametrize(
    ("address", "password"),
    [
        ("postgres://app:{}@127.0.0.1/master", "plain-%40one"),
        ("redis://:{}@127.0.0.1", "plain-two"),
        ("postgres://127.0.0.1/a?password={}&sslmode=require", "plain-three"),
        ("host=127.0.0.1 password='{}' dbname=a", "plain- four"),
    ],
)
def test_only_the_password_leaves_an_address_in_a_secret_option(tenon, address, password):
    keys = {"connection": "shop", "url": "http://127.0.0.1", "proxy": address.format(password)}
    tenon.run("apply", tenon.write("shop.yaml", keys))
    assert address.format("{{ secret.connection_shop_1 }}") in tenon.run("export").stdout
    assert b"plain-" not in stored_bytes(tenon)


def test_passwords_in_a_syncs_addresses_are_not_stored(tenon):
    sync = {
        "sync": "directory",
        "master": "postgres://app:plain-%40one@127.0.0.1/master",
        "redis": "redis://:plain-two@127.0.0.1",
        "tables": {"users": {"tenant": "tenantId"}},
        "instances": [
            {"tenant": 1, "id": "a", "database": "host=127.0.0.1 password='plain- three' dbname=a"}
        ],
    }
    tenon.run("apply", tenon.write("sync.yaml", sync))
    exported = tenon.run("export").stdout
    assert "postgres://app:{{ secret.sync_directory_1 }}@127.0.0.1/master" in exported
    assert "plain-" not in exported
    assert b"plain-" not in stored_bytes(tenon)
