"""Schemas unlike the five tables, and migrations that change what a row means."""

import pytest

from support.waiting import wait_for_value, wait_until

ALL, BY_ORG = {"tenant": "all"}, {"tenant": "org"}
LINK = "CONSTRAINT link REFERENCES users ON DELETE CASCADE"
PAYMENTS = f"""
    CREATE TABLE users (id serial PRIMARY KEY, org int, name text);
    CREATE TABLE pay (id serial PRIMARY KEY, org int, payee int {LINK}, amount int)"""
PAID = [("ann", 10), ("bob", 20)]


@pytest.fixture
def payments(custom):
    """Local IDs are one higher than the master's, so a copied one names the wrong user."""
    rig = custom(PAYMENTS, {"users": BY_ORG, "pay": BY_ORG})
    rig.a.execute("INSERT INTO users (name) VALUES ('local')")
    rig.master.execute("""INSERT INTO users (org, name) VALUES (1, 'ann'), (1, 'bob');
                          INSERT INTO pay (org, payee, amount) VALUES (1, 1, 10), (1, 2, 20)""")
    return rig


def paid(rig, table="pay"):
    return rig.a.rows(f"SELECT name, amount FROM {table} JOIN users u ON u.id = payee ORDER BY 1")


def test_reference_outlives_its_foreign_key_and_is_never_copied_unmapped(payments):
    payments.run()
    for database in payments.master, payments.a:
        database.execute("ALTER TABLE pay DROP CONSTRAINT link")
    payments.master.execute("UPDATE pay SET amount = amount")
    payments.run()
    assert paid(payments) == PAID

    payments.define(tables={"pay": BY_ORG})

    assert 'holds local IDs of "users", but nothing maps it' in payments.run(expect=1).stderr
    assert paid(payments) == PAID


def test_foreign_key_that_only_the_tenant_has_must_be_declared(payments):
    payments.master.execute("ALTER TABLE pay DROP CONSTRAINT link")
    assert "refs: { payee: users }" in payments.run(expect=1).stderr
    assert paid(payments) == []

    payments.define(tables={"users": BY_ORG, "pay": BY_ORG | {"refs": {"payee": "users"}}})
    payments.run()

    assert paid(payments) == PAID


def test_renamed_table_keeps_its_rows_and_lost_bookkeeping_doubles_none(payments):
    payments.run()
    for database in payments.master, payments.a:
        database.execute("ALTER TABLE pay RENAME TO payments")
    payments.define(tables={"public.users": BY_ORG | {"as": "users"}, "payments": BY_ORG})
    payments.run()
    assert paid(payments, "payments") == PAID

    payments.a.execute("DROP SCHEMA tenon CASCADE")

    assert 'have a "sourceId" that' in payments.run(expect=1).stderr
    assert paid(payments, "payments") == PAID


def test_truncated_tenant_is_refilled_around_the_rows_that_took_its_ids(payments):
    payments.run()
    payments.a.execute("""TRUNCATE users, pay RESTART IDENTITY;
                          INSERT INTO users (name) VALUES ('own'), ('own')""")

    payments.run()

    assert paid(payments) == PAID
    assert payments.a.column("SELECT id FROM users WHERE name = 'own' ORDER BY 1") == [1, 2]


def test_key_that_is_widened_under_a_follower_merges_no_rows(custom):
    rig = custom(
        "CREATE TABLE g (who text CONSTRAINT k PRIMARY KEY, scope text NOT NULL)", {"g": ALL}
    )
    rig.master.execute("INSERT INTO g VALUES ('ann', 'eu')")
    follower = rig.follow()
    wait_for_value(lambda: rig.a.rows("TABLE g"), [("ann", "eu")])

    rig.master.execute("""ALTER TABLE g DROP CONSTRAINT k, ADD PRIMARY KEY (who, scope);
                          INSERT INTO g VALUES ('ann', 'us')""")

    wait_until(lambda: "changed after it was loaded" in follower.stderr, "a refusal")
    assert rig.a.rows("TABLE g") == [("ann", "eu")]


def test_renamed_enum_label_brings_a_load_and_an_added_one_does_not(custom):
    table = "CREATE TABLE g (who text PRIMARY KEY, levels %s[])"
    rig = custom(
        "CREATE TYPE level AS ENUM ('admin');" + table % "level", {"g": ALL}, table % "text"
    )
    rig.master.execute("INSERT INTO g VALUES ('ann', '{admin}')")
    rig.run()
    rig.master.execute("ALTER TYPE level ADD VALUE 'guest'")
    assert rig.run().rows[0]["events"] == 0

    rig.master.execute("ALTER TYPE level RENAME VALUE 'admin' TO 'former'")
    rig.run()

    assert rig.a.rows("TABLE g") == [("ann", ["former"])]


def test_capture_suits_a_role_of_its_own_and_a_publication_of_all_tables(custom):
    rig = custom(
        "CREATE TABLE o (day int, id int, PRIMARY KEY (day, id)) PARTITION BY LIST (day)",
        {"o": ALL},
        "CREATE TABLE o (day int, id int, PRIMARY KEY (day, id))",
    )
    rig.master.as_superuser().execute("CREATE PUBLICATION everything FOR ALL TABLES")
    rig.define(master=rig.master.as_superuser().url)
    rig.run()

    rig.master.execute("CREATE TABLE o1 PARTITION OF o DEFAULT; INSERT INTO o VALUES (1, 2)")
    rig.run()

    assert rig.a.rows("TABLE o") == [(1, 2)]


def test_what_triggers_could_not_follow_is_refused(custom):
    rig = custom(
        """CREATE TABLE g (id int PRIMARY KEY, until timestamptz);
           CREATE UNLOGGED TABLE u (id int PRIMARY KEY);
           CREATE TABLE p (id int PRIMARY KEY); CREATE TABLE heir () INHERITS (p);
           CREATE TABLE o (id int UNIQUE, day date, PRIMARY KEY (id, day));
           CREATE TABLE line (o int PRIMARY KEY REFERENCES o (id))""",
        {},
    )
    for tables, cause in [
        ({"g": ALL | {"where": "until > now()"}}, "depends on more than the row"),
        ({"g": ALL | {"where": "id IN (SELECT id FROM p)"}}, "depends on more than the row"),
        ({"u": ALL}, "table u is unlogged"),
        ({"p": ALL}, "table heir inherits from p"),
        ({"o": ALL, "line": {"tenant": {"via": "o"}}}, 'give "o" key: [id]'),
    ]:
        rig.define(tables=tables)
        assert cause in rig.run(expect=2).stderr


def test_columns_may_have_any_name_and_keys_any_spelling(custom):
    rig = custom(
        """CREATE EXTENSION citext;
           CREATE TABLE a (mail citext PRIMARY KEY, org int, n int, given int, local int);
           CREATE TABLE b (id serial PRIMARY KEY, a citext REFERENCES a, source int, n int,
                           role_ids int[])""",
        {"a": BY_ORG | {"match": ["mail"]}, "b": {"tenant": {"via": "a"}}},
    )
    rig.master.execute("""INSERT INTO a VALUES ('ann', 1), ('', 1), ('gone', 1);
                          INSERT INTO b (a) VALUES ('Ann')""")
    assert "b.role_ids looks like a reference" in rig.run().stderr
    rig.master.execute("""UPDATE b SET source = 7; INSERT INTO b (a) VALUES ('');
                          DELETE FROM a WHERE mail = 'gone'""")

    rig.run()

    assert rig.a.rows("SELECT a::text, source FROM b ORDER BY 1") == [("", None), ("Ann", 7)]
    rig.command("verify")


def test_zero_is_no_parent_until_a_row_has_that_id(custom):
    rig = custom(
        "CREATE TABLE d (id serial PRIMARY KEY, up int)", {"d": ALL | {"refs": {"up": "d"}}}
    )
    tree = 'SELECT "sourceId", id, up FROM d ORDER BY 1'
    rig.master.execute("INSERT INTO d VALUES (5, 0), (6, 5)")
    rig.run()
    assert rig.a.rows(tree) == [(5, 1, 0), (6, 2, 1)]

    rig.master.execute("INSERT INTO d VALUES (0, -1)")
    rig.run()

    assert rig.a.rows(tree) == [(0, 3, -1), (5, 1, 3), (6, 2, 1)]


def test_tree_with_a_compound_key_is_loaded_from_its_root(custom, redis):
    rig = custom(
        """CREATE TABLE d (org int, id int, up int, PRIMARY KEY (org, id),
                           FOREIGN KEY (org, up) REFERENCES d)""",
        {"d": BY_ORG},
    )
    rig.redis = redis
    rig.define(redis=redis.url)
    rig.master.execute("INSERT INTO d VALUES (1, 3, 2), (1, 2, 1), (1, 1, NULL)")

    rig.run()

    assert [event["data"]["id"] for event in rig.stream_events(1)] == [1, 2, 3]


def test_key_that_is_used_twice_later_waits_and_takes_no_row_away(custom):
    rig = custom("CREATE TABLE o (code text, org int, v int)", {"o": BY_ORG | {"key": ["code"]}})
    rig.master.execute("INSERT INTO o VALUES ('a', 1, 1)")
    rig.run()
    rig.master.execute("UPDATE o SET v = 2; INSERT INTO o VALUES ('a', 2, 9)")
    assert "several rows of public.o have the key a" in rig.run(expect=1).stderr

    rig.master.execute("UPDATE o SET code = 'b' WHERE org = 2")
    rig.run()

    assert rig.a.rows("TABLE o") == [("a", 1, 2)]


def test_rows_that_a_policy_refuses_or_hides_or_a_type_would_round_are_parked(custom):
    table = "CREATE TABLE o (id text PRIMARY KEY, v %s)"
    rig = custom(table % "text", {"o": ALL}, table % "numeric(9, 2)")
    rig.a.execute("""ALTER TABLE o ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
                     CREATE POLICY p ON o USING (id <> 'hidden') WITH CHECK (id <> 'refused')""")
    rig.master.execute("INSERT INTO o VALUES ('hidden', '1')")
    rig.run()
    rig.master.execute("""DELETE FROM o;
                          INSERT INTO o VALUES ('refused', '1'), ('round', '1.005');
                          INSERT INTO o VALUES ('ok', '1.5')""")

    rig.follow()

    parked = rig.await_parked(lambda rows: len(rows) == 3)
    assert sorted(row["key"] for row in parked) == ["hidden", "refused", "round"]
    assert rig.a.rows("SELECT id, v::text FROM o") == [("ok", "1.50")]
