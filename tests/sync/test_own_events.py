"""Events that an application adds to a stream itself."""

import json

from support.waiting import wait_for_value, wait_until
from sync.rig import usernames

STREAM = "tenant:1001:sync"


def publish(rig, event_id, action="create", entity=7, table="users", tenant=1001, **data):
    event = {"tenantId": tenant, "entityType": table, "entityId": entity, "action": action}
    event |= {"data": data, "eventId": event_id, "timestamp": 1724409600000, "sourceUser": 1}
    rig.redis.client.xadd(STREAM, {"event": json.dumps(event)})


def test_event_is_applied_once_and_leaves_out_what_it_does_not_name(rig):
    publish(rig, "e1", id=7, username="ann", phone="138", profile={"tags": ["a"]})
    publish(rig, "e2", "update", nickname="Ann")
    publish(rig, "e1", id=7, username="duplicate")
    publish(rig, "e3", table="rolesUsers", entity=None, userId=7, roleName="admin")
    rig.run()
    assert rig.a.rows('SELECT "sourceId", username, nickname, phone, profile FROM users') == [
        (7, "ann", "Ann", "138", {"tags": ["a"]})
    ]
    assert rig.a.rows('SELECT "userId", "roleName" FROM "rolesUsers"') == [(1, "admin")]
    publish(rig, "e4", "delete")
    publish(rig, "e1", id=7, username="ann")

    rig.run()

    assert usernames(rig.a) == []
    assert rig.a.rows('SELECT "eventId", status FROM tenon."syncIdempotent" ORDER BY 1') == [
        (f"e{n}", "done") for n in range(1, 5)
    ]


def test_event_waits_for_its_parent_and_later_ones_add_to_it(rig):
    rig.run()
    publish(rig, "e1", table="organizations", entity=2, code="child", parentId=1)
    publish(rig, "e2", "update", table="organizations", entity=2, name="Child")
    rig.run(expect=3)
    publish(rig, "e3", table="organizations", entity=1, code="root")
    publish(rig, "e1", table="organizations", entity=2, code="duplicate")

    rig.run()

    assert rig.a.rows("""SELECT o.code, o.name, p.code FROM organizations o
        JOIN organizations p ON p.id = o."parentId" """) == [("child", "Child", "root")]


def test_malformed_and_foreign_entries_are_dead_letters_and_stop_nothing(rig):
    rig.run()
    for fields in [
        {"event": "{not json"},
        {"event": "[]"},
        {"other": "x"},
        {"events": "[]"},
        {"event": b"\xff\0"},
    ]:
        rig.redis.client.xadd(STREAM, fields)
    publish(rig, "e1", tenant=1002, username="of another tenant")
    publish(rig, "e2", table="pg_authid", rolname="x")
    publish(rig, "e3", "merge", username="x")
    publish(rig, "e4", entity="7; --", username="x")
    publish(rig, "e5", username="nul\0")
    publish(rig, "", username="x")
    publish(rig, "e6", id=8, username="x")
    publish(rig, "e7", username="good")
    rig.add_user("from the master")

    assert rig.run(expect=3).rows[0]["dead"] == 12

    assert (usernames(rig.a), usernames(rig.b)) == (["from the master", "good"], [])
    assert "another tenant" not in str(rig.a.rows('TABLE tenon."syncIdempotent"'))
    assert sum('"tenantId"' in row["reason"] for row in rig.parked()) == 1
    rig.command("retry", "--discard")
    assert rig.parked() == []


def test_applied_events_and_their_marks_are_cleared_away(rig):
    rig.define(retention="1s")
    rig.run()
    rig.follow()
    for number in range(30):
        publish(rig, f"e{number}", entity=number, username=f"u{number}")
    publish(rig, "last", "delete", entity=0)

    wait_for_value(lambda: len(usernames(rig.a)), 29)

    wait_until(lambda: rig.redis.client.xlen(STREAM) <= 1)
    for table in ["syncIdempotent", "syncRetired"]:
        wait_for_value(lambda table=table: rig.a.value(f'SELECT count(*) FROM tenon."{table}"'), 0)
