"""What the master's triggers see, and what gets past them."""

import psycopg
import pytest

from support.waiting import wait_for_value, wait_until
from sync.rig import local_ids, usernames

ITEMS = "CREATE TABLE items (id bigserial PRIMARY KEY, owner int, name text, size int);"
BY_OWNER = {"items": {"tenant": "owner"}}


def items(database):
    return database.rows("SELECT name, size FROM items ORDER BY name")


def test_late_commit_arrives_and_open_or_rolled_back_transactions_block_nothing(solo):
    solo.run()
    solo.follow()
    insert = 'INSERT INTO users ("tenantId", username) VALUES (1001, %s)'
    with solo.master.connect(False) as early, solo.master.connect(False) as undone:
        early.execute(insert, ["early"])
        undone.execute(insert, ["undone"])
        solo.add_user("late")
        wait_for_value(lambda: usernames(solo.a), ["late"])
        undone.rollback()
        early.commit()

    wait_for_value(lambda: usernames(solo.a), ["early", "late"])


def test_commit_survives_its_writer_and_a_rolled_back_savepoint_does_not(solo):
    solo.run()
    with solo.master.connect() as writer, pytest.raises(psycopg.OperationalError):
        writer.execute("""
            BEGIN; INSERT INTO users ("tenantId", username) VALUES (1001, 'kept');
            SAVEPOINT s; INSERT INTO users ("tenantId", username) VALUES (1001, 'undone');
            ROLLBACK TO s; COMMIT;
            BEGIN; INSERT INTO users ("tenantId", username) VALUES (1001, 'cut off');
            SELECT pg_terminate_backend(pg_backend_pid())""")

    solo.run()

    assert usernames(solo.a) == ["kept"]


def test_bulk_sql_cascades_and_truncate_arrive(solo):
    for name in "abc":
        solo.add_staff(name)
    solo.run()
    solo.master.execute("UPDATE users SET nickname = upper(username)")
    solo.master.execute("DELETE FROM users WHERE username = 'a'")
    solo.converge()
    solo.master.execute('TRUNCATE "rolesUsers", identities')

    solo.converge()

    assert solo.a.rows('SELECT * FROM "rolesUsers"') == []
    assert solo.a.column("SELECT nickname FROM users ORDER BY 1") == ["B", "C"]


def test_large_value_survives_other_changes_and_null_arrives(solo):
    solo.add_user("ann")
    solo.master.execute("""
        UPDATE users SET phone = '138', profile = (
            SELECT jsonb_agg(md5(n::text)) FROM generate_series(1, 3000) n)""")
    solo.run()
    solo.master.execute("UPDATE users SET nickname = 'Ann'")
    solo.converge()
    solo.master.execute("UPDATE users SET phone = NULL")

    solo.converge()

    assert solo.a.rows("SELECT phone, jsonb_array_length(profile) FROM users") == [(None, 3000)]


@pytest.mark.parametrize("rows", [3, 12_000])
def test_rows_written_twice_in_a_transaction_end_as_on_the_master(custom, rows):
    rig = custom(ITEMS, BY_OWNER)
    rig.master.execute("""
        CREATE FUNCTION resize() RETURNS trigger LANGUAGE plpgsql AS
        'BEGIN UPDATE items SET size = size + 1 WHERE id = NEW.id; RETURN NULL; END';
        CREATE TRIGGER a_resize AFTER INSERT ON items FOR EACH ROW EXECUTE FUNCTION resize()""")
    rig.run()
    rig.master.execute(f"""
        INSERT INTO items (owner, name, size) VALUES (2, 'shifts the pairs', 0);
        DELETE FROM items;
        INSERT INTO items (owner, name, size) SELECT 1, n, 0 FROM generate_series(1, {rows}) n""")
    rig.run()
    assert rig.a.rows("SELECT size, count(*) FROM items GROUP BY 1") == [(1, rows)]
    rig.master.execute("""
        DROP FUNCTION resize CASCADE;
        WITH d AS (DELETE FROM items RETURNING *) INSERT INTO items SELECT id, 1, name, 7 FROM d""")

    rig.run()

    assert rig.a.rows("SELECT size, count(*) FROM items GROUP BY 1") == [(7, rows)]


def test_changed_keys_and_self_referencing_cascades_arrive(custom):
    rig = custom(
        """CREATE TABLE nodes (id bigint PRIMARY KEY, owner int, name text,
           parent bigint REFERENCES nodes ON UPDATE CASCADE)""",
        {"nodes": {"tenant": "owner"}},
    )
    rig.master.execute("INSERT INTO nodes VALUES (1, 1, 'root', NULL), (2, 1, 'leaf', 1)")
    rig.run()
    rig.master.execute("UPDATE nodes SET id = id + 10")

    rig.run()

    assert rig.a.rows("""SELECT n."sourceId", n.name, p.name FROM nodes n
        LEFT JOIN nodes p ON p.id = n.parent ORDER BY 1""") == [
        (11, "root", None),
        (12, "leaf", "root"),
    ]


def test_writers_need_no_rights_on_the_outbox_and_replica_role_is_seen(custom):
    rig = custom(ITEMS, BY_OWNER)
    rig.run()
    role = f"{rig.master.name}_app"
    rig.master.as_superuser().execute(f"""
        CREATE ROLE {role}; GRANT INSERT ON items TO {role};
        SET ROLE {role}; INSERT INTO items VALUES (1, 1, 'unprivileged', 0); RESET ROLE;
        SET session_replication_role = replica; INSERT INTO items VALUES (2, 1, 'replica', 0)""")

    assert rig.run().rows[0]["events"] == 2
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        rig.master.as_superuser().execute(f"SET ROLE {role}; TABLE tenon.directory_outbox")


def test_serializable_writers_are_not_aborted_by_capture(solo):
    first, second = solo.add_user("a"), solo.add_user("b")
    solo.run()
    with solo.master.connect(False) as one, solo.master.connect(False) as other:
        for writer, user in [(one, first), (other, second)]:
            writer.isolation_level = psycopg.IsolationLevel.SERIALIZABLE
            writer.execute('INSERT INTO "rolesUsers" VALUES (%s, %s)', [user, "admin"])

    solo.converge()

    assert solo.a.value('SELECT count(*) FROM "rolesUsers"') == 2


@pytest.mark.parametrize(
    "bypass",
    [
        """ALTER TABLE items DISABLE TRIGGER USER; UPDATE items SET size = 10;
           ALTER TABLE items ENABLE TRIGGER USER""",
        """ALTER TABLE items DISABLE TRIGGER USER; UPDATE items SET size = 10;
           ALTER TABLE items ENABLE ALWAYS TRIGGER tenon_directory""",
        "DROP TRIGGER tenon_directory ON items; UPDATE items SET size = 10",
        "ALTER TABLE items ALTER size TYPE int USING size * 10",
        "UPDATE items SET size = 10; TRUNCATE tenon.directory_outbox",
        "DROP SCHEMA tenon CASCADE; UPDATE items SET size = 10",
    ],
)
def test_changes_that_bypass_the_triggers_bring_a_load(custom, bypass):
    rig = custom(ITEMS, BY_OWNER)
    rig.master.execute("INSERT INTO items VALUES (1, 1, 'a', 1)")
    rig.follow()
    wait_for_value(lambda: items(rig.a), [("a", 1)])

    rig.master.execute(bypass)

    wait_for_value(lambda: items(rig.a), [("a", 10)])
    assert rig.master.column("SELECT tgenabled FROM pg_trigger WHERE NOT tgisinternal") == ["A"]


def test_partitions_are_captured_whatever_their_column_order_and_detach_counts(custom):
    rig = custom(
        """CREATE TABLE items (id bigint PRIMARY KEY, owner int, name text, size int)
               PARTITION BY RANGE (id);
           CREATE TABLE low PARTITION OF items FOR VALUES FROM (0) TO (100);
           CREATE TABLE high (size int, name text, owner int, id bigint NOT NULL);
           ALTER TABLE items ATTACH PARTITION high FOR VALUES FROM (100) TO (200)""",
        BY_OWNER,
        ITEMS,
    )
    rig.run()
    rig.master.execute("""
        INSERT INTO low VALUES (1, 1, 'low', 1), (2, 1, 'moved', 2);
        INSERT INTO high VALUES (3, 'high', 1, 101); UPDATE items SET id = 102 WHERE id = 2""")
    rig.run()
    assert items(rig.a) == [("high", 3), ("low", 1), ("moved", 2)]
    rig.master.execute("ALTER TABLE items DETACH PARTITION high")

    rig.run()

    assert items(rig.a) == [("low", 1)]


def test_forced_row_security_stops_a_load_before_it_deletes_anything(custom):
    rig = custom(ITEMS, BY_OWNER)
    rig.master.execute("INSERT INTO items VALUES (1, 1, 'a', 1)")
    rig.run()
    rig.master.execute("ALTER TABLE items ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY")

    assert "row-level security" in rig.command("repair", expect=1).stderr
    assert items(rig.a) == [("a", 1)]


def test_table_under_an_exclusive_lock_delays_the_sync_and_never_the_migration(solo):
    solo.add_user("ann")
    solo.run()
    before = local_ids(solo.a)
    process = solo.follow()
    wait_until(lambda: solo.status()[None]["publisher"] == "running")
    with solo.master.connect(False) as migration:
        migration.execute("ALTER TABLE users ALTER nickname TYPE varchar(50) USING 'rewritten'")
        migration.execute("LOCK organizations, employees")
        assert solo.status()["t1001"]["error"] is None

    wait_for_value(lambda: solo.a.value("SELECT nickname FROM users"), "rewritten")
    process.stop()
    assert local_ids(solo.a) == before
