"""verify, repair, approval and remove."""

from support.waiting import wait_until
from sync.rig import local_ids, usernames


def test_verify_names_what_differs_and_repair_writes_only_that(solo):
    changed, missing, _, extra = (
        solo.add_user(name) for name in ["changed", "missing", "same", "extra"]
    )
    solo.run()
    ids = local_ids(solo.a)
    solo.a.execute("""UPDATE users SET phone = 'x', email = '' WHERE username = 'changed';
                      DELETE FROM users WHERE username = 'missing'""")
    solo.master.execute(f"DELETE FROM users WHERE id = {extra}; DELETE FROM tenon.directory_outbox")
    version = "SELECT xmin::text FROM users WHERE username = 'same'"
    untouched = solo.a.value(version)

    rows = solo.command("verify", expect=3).rows

    assert [(row["key"], row["local_key"], row["problem"], row["columns"]) for row in rows] == [
        (str(changed), str(ids[changed]), "different", "email, phone"),
        (str(missing), str(ids[missing]), "missing", None),
        (str(extra), str(ids.pop(extra)), "extra", None),
    ]
    solo.command("repair")
    assert (solo.differences(), solo.command("verify").rows) == ([], [])
    assert (local_ids(solo.a), solo.a.value(version)) == (ids, untouched)


def test_verify_sees_a_reference_to_the_wrong_row(solo):
    solo.add_staff("a")
    solo.add_staff("b")
    solo.run()
    solo.a.execute('UPDATE employees SET "userId" = 3 - "userId" WHERE code = \'e-a\'')

    (row,) = solo.command("verify", expect=3).rows

    assert (row["table"], row["columns"]) == ("employees", "userId")


def test_load_that_would_delete_most_of_a_large_table_waits_for_approval(solo):
    solo.add_users(1200)
    solo.run()
    solo.master.execute("TRUNCATE users CASCADE")
    solo.add_user("new")

    process = solo.run(expect=3)

    assert (process.rows[0]["held"], "--approve" in process.stderr) == (1200, True)
    solo.command("retry", expect=3)
    assert len(usernames(solo.a)) == 1201
    solo.command("retry", "--approve")
    assert usernames(solo.a) == ["new"]


def test_remove_takes_everything_off_the_master_and_a_new_start_doubles_nothing(rig):
    rig.add_staff("ann")
    process = rig.follow()
    wait_until(lambda: usernames(rig.a))
    assert "is running" in rig.command("remove", expect=1).stderr
    process.stop()
    ids = local_ids(rig.a)

    rig.command("remove")

    assert rig.master.value("SELECT to_regnamespace('tenon')") is None
    assert rig.master.value("SELECT count(*) FROM pg_trigger WHERE NOT tgisinternal") == 0
    assert (rig.redis.client.keys(), rig.tenon.json("status")) == ([], [])
    rig.master.execute("UPDATE users SET nickname = 'unseen'")
    rig.converge()
    assert local_ids(rig.a) == ids


def test_table_taken_out_of_the_definition_loses_its_trigger_and_keeps_its_rows(solo):
    solo.add_staff("ann")
    solo.run()
    del solo.definition["tables"]["identities"]
    solo.define()
    solo.master.execute("DELETE FROM identities")

    solo.run()

    assert solo.a.value("SELECT count(*) FROM identities") == 1
    assert solo.master.value("SELECT count(*) FROM pg_trigger WHERE NOT tgisinternal") == 4
