"""Loading, following, and what the commands say about it."""

import socket

import pytest

from support.waiting import wait_for_value
from sync.rig import FILE, local_ids, usernames


def test_first_load_gives_each_tenant_its_own_rows_under_local_ids(rig):
    zhang = rig.add_staff("张三")
    rig.add_staff("other", 1002)
    rig.add_staff("unserved", 1003)
    rig.master.execute("UPDATE users SET \"resetToken\" = 'secret'")
    rig.a.execute("INSERT INTO users (username) VALUES ('local')")

    rows = rig.run().rows

    assert [(row["instance"], row["result"], row["events"]) for row in rows] == [
        ("t1001", "caught up", 5),
        ("t1002", "caught up", 5),
    ]
    assert rig.a.rows('SELECT id, "sourceId", username, "resetToken" FROM users ORDER BY 1') == [
        (1, None, "local", None),
        (2, zhang, "张三", None),
    ]
    assert rig.a.rows(
        'SELECT "sourceId", "localId" FROM tenon."syncIdMap" WHERE "entityType" = \'users\''
    ) == [(zhang, 2)]
    assert 2**40 < rig.a.value("SELECT id FROM organizations") < 2**53
    assert rig.differences(1002) == []
    assert [row["events"] for row in rig.run().rows] == [0, 0]


@pytest.mark.parametrize("channel", ["rig", "solo"])
def test_following_applies_creates_updates_and_deletes(request, channel):
    rig = request.getfixturevalue(channel)
    rig.run()
    process = rig.follow()
    user = rig.add_staff("ann")
    rig.await_convergence()
    rig.master.execute("UPDATE users SET nickname = 'Ann'")
    wait_for_value(lambda: rig.a.value("SELECT nickname FROM users"), "Ann")
    rig.master.execute("DELETE FROM users WHERE id = %s", [user])
    rig.await_convergence()
    process.stop()

    assert local_ids(rig.a) == {}
    assert rig.a.column('SELECT "entityType" FROM tenon."syncIdMap"') == ["organizations"]
    assert rig.status()["t1001"]["state"] == "current"


def test_stream_holds_payloads_that_any_client_can_read(rig):
    rig.run()
    rig.master.execute("""
        SELECT set_config('tenon.user', '7', true);
        INSERT INTO users ("tenantId", username, "resetToken") VALUES (1001, 'ann', 'secret')""")
    rig.run()

    (event,) = rig.stream_events()
    data = event.pop("data")
    assert event.pop("eventId").startswith(f"evt_{event.pop('timestamp')}_")
    assert event == {
        "tenantId": 1001,
        "entityType": "users",
        "entityId": 10086,
        "action": "create",
        "sourceUser": 7,
    }
    assert (data["id"], data["username"], data["phone"]) == (10086, "ann", None)
    assert "resetToken" not in data
    assert rig.stream_events(1002) == []
    (group,) = rig.redis.client.xinfo_groups("tenant:1001:sync")
    assert (group["name"], group["pending"]) == ("subapp-t1001", 0)


def test_status_shows_lag_while_nothing_runs(solo):
    assert solo.status()[None]["publisher"] == "not set up"
    solo.run()
    solo.add_users(25)

    status = solo.status()

    assert (status[None]["publisher"], status[None]["outbox_events"]) == ("stopped", 25)
    assert (status["t1001"]["state"], status["t1001"]["lag_events"]) == ("behind", 25)
    assert status["t1001"]["lag_seconds"] > 0
    solo.run()
    status = solo.status()
    assert (status[None]["outbox_events"], status[None]["journal_events"]) == (0, 0)
    assert (status["t1001"]["lag_events"], status["t1001"]["lag_seconds"]) == (0, 0)


def test_instance_added_later_is_loaded(solo, new_tenant):
    solo.add_staff("later", 1002)
    solo.run()
    solo.tenants[1002] = new_tenant()
    added = {"tenant": 1002, "id": "new", "database": solo.b.url}
    solo.define(instances=[*solo.definition["instances"], added])

    solo.converge()

    assert usernames(solo.b) == ["later"]


def test_check_warns_of_loose_ids_and_missing_columns_and_changes_nothing(solo):
    solo.master.execute('ALTER TABLE users ADD "managerId" bigint')

    warnings = solo.tenon.run("check", "--connect", FILE).stderr

    assert "users.managerId looks like a reference" in warnings
    assert 'has no column "managerId", so it is passed over' in warnings
    assert [db.value("SELECT to_regnamespace('tenon')") for db in (solo.master, solo.a)] == [
        None
    ] * 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"exclude": ["resetTokn"]}, "resetToken"),
        ({"tenant": "tenantID"}, 'no column "tenantID"'),
        ({"tenant": {"via": "email"}}, "refers to none of this sync's tables"),
        ({"tenant": {"through": "x"}}, "{ via: COLUMN }"),
        ({"refs": {"phone": "user"}}, "is not one of this sync's tables"),
        ({"where": "nickname = "}, "syntax error"),
        ({"where": "true); DROP TABLE users; SELECT (true"}, "syntax error"),
        ({"exclude": ["id"]}, "cannot be excluded"),
        ({"columns": ["email"]}, "not both"),
        ({"wehre": "true"}, "where"),
    ],
)
def test_wrong_table_options_are_refused_before_anything_is_set_up(solo, options, message):
    solo.define_table("users", **options)

    assert message in solo.run(expect=2).stderr
    assert solo.master.value("SELECT to_regnamespace('tenon')") is None


def test_unreachable_master_gives_a_clear_error_without_its_password(solo):
    solo.master.refuse_connections()

    message = solo.run(expect=1).stderr

    assert "the master" in message
    assert solo.master.cluster.password not in message


def test_silent_first_host_is_passed_over_for_the_second(solo):
    solo.add_user("ann")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        hosts = f"@127.0.0.1:{silent.getsockname()[1]},"
        solo.definition["instances"][0]["database"] = (
            solo.a.url.replace("@", hosts) + "?connect_timeout=2"
        )
        solo.define()

        solo.converge()
