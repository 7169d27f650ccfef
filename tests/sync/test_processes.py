"""Publisher and receivers as processes of their own, over secured links."""

import redis as redis_client

from support.directory import MASTER_SCHEMA, TENANT_SCHEMA
from support.processes import reserve_port
from support.waiting import wait_until
from sync.rig import FILE, Rig, usernames


def test_spares_take_over_and_nothing_is_applied_twice(rig):
    rig.a.execute("""
        CREATE TABLE writes (name text);
        CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS
        'BEGIN INSERT INTO writes VALUES (NEW.username); RETURN NULL; END';
        CREATE TRIGGER note AFTER INSERT OR UPDATE ON users FOR EACH ROW EXECUTE FUNCTION note()""")
    working = [rig.publish(), rig.receive()]
    rig.add_user("first")
    rig.await_convergence(1001)
    spares = [rig.publish(), rig.receive()]
    for number, process in enumerate(working):
        rig.add_user(f"before {number}")
        process.kill()
        rig.add_user(f"after {number}")
        rig.await_convergence(1001)

    for process in spares:
        process.stop()
    assert rig.a.column("SELECT name FROM writes ORDER BY 1") == usernames(rig.master)


def test_run_beside_a_follower_waits_for_it_to_catch_up(solo):
    solo.follow()
    solo.add_user("first")
    solo.await_convergence()
    solo.add_users(500)
    solo.a.execute("UPDATE users SET nickname = 'drift'")

    solo.command("repair")

    assert solo.differences() == []


def test_receiver_needs_no_store_no_master_and_only_its_own_keys(rig):
    rig.redis.client.execute_command(
        "ACL SETUSER b on >p@ss/word ~tenant:1001:* +xreadgroup +xack +xadd +xgroup|create"
    )
    rig.add_staff("ann")
    rig.publish()
    rig.tenon.write(
        "receiver.yaml",
        rig.definition
        | {
            "master": "${NOT_SET}",
            "redis": rig.redis.url.replace("//", "//b:p%40ss%2Fword@"),
            "instances": [
                {"tenant": 1001, "id": "t1001", "database": "${OWN_URL}"},
                {"tenant": 1002, "id": "t1002", "database": "${NOT_SET}"},
            ],
        },
    )

    receiver = rig.tenon.start(
        "sync", "receive", "receiver.yaml", "--instance", "t1001", env={"OWN_URL": rig.a.url}
    )

    rig.await_convergence(1001)
    assert receiver.stop().stderr == ""
    assert not rig.tenon.store.exists()


def test_halves_need_redis_and_a_known_instance(solo):
    assert "only through Redis" in solo.publish().wait(expect=2).stderr
    assert "t1001" in solo.receive("t1010").wait(expect=2).stderr


def test_tls_and_passwords_work_on_both_links_and_certificates_are_verified(
    tenon, new_postgres, new_redis, certificate, cleanup
):
    cluster = new_postgres()
    cluster.settings |= {
        "ssl": "on",
        "ssl_cert_file": cluster.adopt(certificate.path),
        "ssl_key_file": cluster.adopt(certificate.key),
    }
    cluster.restart()
    port = cleanup.enter_context(reserve_port()).getsockname()[1]
    server = new_redis(
        *["--tls-port", str(port), "--tls-auth-clients", "no", "--requirepass", "redis-secret"],
        *["--tls-cert-file", str(certificate.path), "--tls-key-file", str(certificate.key)],
    )
    rig = Rig.directory(
        tenon,
        cluster.create_database(MASTER_SCHEMA),
        {1001: cluster.create_database(TENANT_SCHEMA)},
    )
    verified = f"?sslmode=verify-full&sslrootcert={certificate.path}"
    rig.definition["instances"][0]["database"] += verified
    url = f"rediss://:redis-secret@127.0.0.1:{port}/3"
    rig.add_users(2000)

    rig.define(master=rig.master.url + verified, redis=url)
    assert "self-signed" in tenon.run("check", "--connect", FILE, expect=1).stderr
    rig.define(redis=f"{url}?ca={certificate.path}".replace("redis-secret", "wrong-secret"))
    refusal = tenon.run("check", "--connect", FILE, expect=1).stderr
    assert ("WRONGPASS" in refusal, "wrong-secret" in refusal) == (True, False)
    rig.define(redis=f"{url}?ca={certificate.path}")
    rig.converge()

    client = redis_client.Redis("127.0.0.1", server.port, 3, "redis-secret")
    assert wait_until(lambda: client.exists("tenant:1001:sync"))
