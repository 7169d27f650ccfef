"""The options of a table, and changes to either side's schema."""

from support.waiting import wait_for_value, wait_until
from sync.rig import FILE, local_ids, usernames


def test_columns_as_and_rename_choose_what_is_written_and_where(custom):
    rig = custom(
        """CREATE SCHEMA "Sales Dept"; CREATE TABLE "Sales Dept"."客户" (
           id bigint PRIMARY KEY, org text, "full ""name""\" text, secret text)""",
        {
            "Sales Dept.客户": {
                "tenant": "org",
                "columns": ['full "name"'],
                "as": "clients",
                "rename": {'full "name"': "name", "id": "client_id"},
            }
        },
        "CREATE TABLE clients (client_id serial PRIMARY KEY, org text, name text, secret text)",
    )
    insert = 'INSERT INTO "Sales Dept"."客户" VALUES (%s, %s, %s, \'secret\')'
    rig.master.execute(insert, [7, "1", "loaded"])
    rig.run()
    rig.master.execute(insert, [8, "1", "live"])
    rig.master.execute(insert, [9, "*", "nobody's"])

    rig.run()

    assert rig.a.rows("TABLE clients") == [(1, None, "loaded", None, 7), (2, None, "live", None, 8)]


def test_rows_enter_and_leave_by_where_with_their_followers(solo):
    solo.define_table("users", where="nickname IS DISTINCT FROM 'hidden' -- not these")
    for name in ["loaded", "left out"]:
        user = solo.add_user(name)
        solo.master.execute(f"INSERT INTO \"rolesUsers\" VALUES ({user}, '{name}')")
    solo.master.execute("UPDATE users SET nickname = 'hidden' WHERE username = 'left out'")
    solo.run()
    assert usernames(solo.a) == ["loaded"]
    solo.master.execute("UPDATE users SET nickname = CASE WHEN nickname IS NULL THEN 'hidden' END")

    solo.run()

    assert usernames(solo.a) == solo.a.column('SELECT "roleName" FROM "rolesUsers"') == ["left out"]


def test_key_stands_in_for_a_missing_primary_key_if_it_tells_rows_apart(custom):
    rig = custom(
        "CREATE TABLE rates (code text, day date, rate numeric)", {"rates": {"tenant": "all"}}
    )
    rig.master.execute(
        "INSERT INTO rates VALUES ('EUR', '2026-01-01', 1), ('EUR', '2026-01-02', 2)"
    )
    assert "has no primary key" in rig.run(expect=2).stderr
    rig.define_table("rates", key="code")
    assert "several rows" in rig.run(expect=2).stderr
    rig.define_table("rates", key=["code", "day"])
    rig.run()
    rig.master.execute("UPDATE rates SET rate = 3 WHERE rate = 2; DELETE FROM rates WHERE rate = 1")

    rig.run()

    assert rig.a.rows("TABLE rates") == rig.master.rows("TABLE rates")


def test_kept_ids_uuids_and_keys_that_are_references_are_copied_or_follow(custom):
    rig = custom(
        """CREATE TABLE plans (id serial PRIMARY KEY);
           CREATE TABLE people (id bigserial PRIMARY KEY, plan int REFERENCES plans);
           CREATE TABLE profiles (person bigint PRIMARY KEY REFERENCES people);
           CREATE TABLE photos (id uuid PRIMARY KEY, profile bigint REFERENCES profiles)""",
        {name: {"tenant": "all"} for name in ["photos", "profiles", "people"]}
        | {"plans": {"tenant": "all", "ids": "keep"}},
        tenants=2,
    )
    rig.run()
    rig.master.execute("""INSERT INTO plans VALUES (40); INSERT INTO people VALUES (70, 40);
        INSERT INTO profiles VALUES (70); INSERT INTO photos VALUES (gen_random_uuid(), 70)""")

    rig.run()

    for tenant in rig.tenants.values():
        assert tenant.rows("TABLE plans") == [(40,)]
        assert tenant.rows("TABLE people") == [(1, 40, 70)]
        assert tenant.rows("TABLE photos") == [(rig.master.value("SELECT id FROM photos"), 1)]
    rig.define_table("plans", ids="map")
    assert "changed after it was loaded" in rig.run(expect=1).stderr


def test_match_adopts_one_existing_row_and_refuses_to_guess_between_two(solo):
    solo.define_table("users", match=["email"])
    solo.a.execute("""INSERT INTO users (id, username, email) VALUES
        (70, 'local', 'ann@x'), (71, 'one', 'twin@x'), (72, 'two', 'twin@x'), (73, 'none', NULL)""")
    ann, twin, blank = (solo.add_user(name) for name in ["ann", "twin", "blank"])
    solo.master.execute("UPDATE users SET email = username || '@x' WHERE username <> 'blank'")
    solo.follow()

    (row,) = solo.await_parked(lambda rows: rows)

    assert (row["key"], "several rows" in row["reason"]) == (str(twin), True)
    ids = local_ids(solo.a)
    assert ids[ann] == 70
    assert ids[blank] != 73
    assert usernames(solo.a) == ["ann", "blank", "none", "one", "two"]


def test_on_delete_disables_a_row_and_its_return_enables_it(solo):
    solo.a.execute("ALTER TABLE users ADD disabled bool DEFAULT false")
    solo.define_table("users", on_delete={"set": {"disabled": True, "password": None}})
    insert = (
        "INSERT INTO users (id, \"tenantId\", username, password) VALUES (5, 1001, 'ann', 'pw')"
    )
    solo.master.execute(insert)
    solo.run()
    solo.master.execute("DELETE FROM users")
    solo.run()
    solo.command("repair")
    assert solo.a.rows("SELECT id, disabled, password FROM users") == [(1, True, None)]
    assert solo.command("verify").rows == []
    solo.master.execute(insert)

    solo.run()

    assert solo.a.rows("SELECT id, disabled, password FROM users") == [(1, False, "pw")]


def test_second_sync_on_one_redis_needs_a_prefix(rig, new_tenant):
    rig.add_user("ann")
    rig.run()
    other = new_tenant()
    second = rig.definition | {
        "sync": "second",
        "instances": [{"tenant": 1001, "id": "x", "database": other.url}],
    }
    rig.tenon.write("second.yaml", second)
    assert '"prefix"' in rig.tenon.run("run", "second.yaml", expect=1).stderr
    assert rig.master.value("SELECT to_regclass('tenon.second_outbox')") is None
    rig.tenon.write("second.yaml", second | {"prefix": "second:"})

    rig.tenon.run("run", "second.yaml")

    assert usernames(other) == ["ann"]
    assert rig.redis.client.exists("second:tenant:1001:sync")


def test_column_added_on_the_master_is_not_sent_until_asked_for(solo):
    solo.add_user("ann")
    solo.run()
    solo.master.execute("UPDATE users SET nickname = 'before'")
    for database in (solo.master, solo.a):
        database.execute("ALTER TABLE users ADD salary int")
    solo.master.execute("UPDATE users SET salary = 9, phone = 'after'")

    assert solo.run().rows[0]["events"] == 1

    assert solo.a.rows("SELECT nickname, phone, salary FROM users") == [("before", "after", None)]
    solo.command("repair", "--columns")
    assert solo.a.value("SELECT salary FROM users") == 9


def test_tenants_wait_for_a_renamed_column_by_name_and_each_catches_up_when_upgraded(rig):
    rig.add_user("a")
    rig.add_user("b", 1002)
    rig.follow()
    rig.await_convergence()
    rename = 'ALTER TABLE users RENAME nickname TO "displayName"'
    rig.a.execute(rename)
    rig.master.execute(f"{rename}; UPDATE users SET \"displayName\" = 'new'")

    wait_for_value(lambda: rig.a.value('SELECT "displayName" FROM users'), "new")
    wait_until(lambda: 'no column "displayName"' in (rig.status()["t1002"]["error"] or ""))
    assert (rig.b.value("SELECT nickname FROM users"), rig.parked()) == (None, [])
    rig.b.execute(rename)
    wait_for_value(lambda: rig.b.value('SELECT "displayName" FROM users'), "new")
    wait_for_value(lambda: rig.status()["t1002"]["state"], "current")


def test_dropped_master_column_is_named_and_shifts_no_value(solo):
    solo.add_user("ann")
    solo.run()
    solo.master.execute("""UPDATE users SET phone = 'p', password = 'w';
        ALTER TABLE users DROP email; ALTER TABLE users ADD extra text;
        UPDATE users SET nickname = 'n'""")
    assert '"email"' in solo.run(expect=1).stderr
    assert '"email"' in solo.status()[None]["error"]
    solo.define_table("users", exclude=["resetToken", "email"])

    solo.run()

    assert solo.a.rows("SELECT nickname, email, phone, password FROM users") == [
        ("n", None, "p", "w")
    ]


def test_tenant_column_is_passed_over_filled_when_it_appears_and_missed_when_it_goes(solo):
    solo.a.execute("ALTER TABLE users DROP phone")
    solo.add_user("ann")
    solo.master.execute("UPDATE users SET phone = '138'")
    assert 'no column "phone"' in solo.run().stderr
    solo.a.execute("ALTER TABLE users ADD phone text")
    solo.converge()
    solo.a.execute("ALTER TABLE users DROP phone")
    solo.add_user("bob")

    assert 'no column "phone"' in solo.run(expect=1).stderr

    assert 'no column "phone"' in solo.tenon.run("check", "--connect", FILE, expect=1).stderr
    solo.command("repair", "--columns", "--instance", "t1001")
    assert usernames(solo.a) == ["ann", "bob"]
