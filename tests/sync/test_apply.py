"""Applying changes under the tenant's constraints, and parking what cannot be applied."""

import pytest

from support.waiting import wait_for_value
from sync.rig import local_ids, usernames

TREE = (
    """CREATE TABLE nodes (id bigint PRIMARY KEY, owner int, name text UNIQUE, parent bigint {})"""
)
NODES = {"nodes": {"tenant": "owner", "refs": {"parent": "nodes"}}}
CASCADING = TREE.format("REFERENCES nodes ON DELETE CASCADE")


def tree(database):
    return dict(
        database.rows("SELECT n.name, p.name FROM nodes n LEFT JOIN nodes p ON p.id = n.parent")
    )


@pytest.mark.parametrize("route", ["one transaction", "three", "a load"])
def test_swapped_and_reused_unique_values_apply_with_local_ids_in_place(solo, route):
    a, b, c = (solo.add_user(name) for name in "abc")
    solo.run()
    before = local_ids(solo.a)
    steps = [
        f"UPDATE users SET username = 'tmp' WHERE id = {a}",
        f"UPDATE users SET username = 'a' WHERE id = {b}",
        f"""UPDATE users SET username = 'b' WHERE id = {a}; DELETE FROM users WHERE id = {c};
            INSERT INTO users ("tenantId", username) VALUES (1001, 'c')""",
    ]
    for sql in steps if route == "three" else [";".join(steps)]:
        solo.master.execute(sql)

    solo.command("repair") if route == "a load" else solo.run()

    assert solo.differences() == []
    after = local_ids(solo.a)
    assert (after[a], after[b]) == (before[a], before[b])
    assert before[c] not in after.values()


def test_swap_of_required_references_goes_by_the_masters_own_route(custom):
    rig = custom(
        """CREATE TABLE desks (id bigserial PRIMARY KEY, name text);
           CREATE TABLE staff (id bigserial PRIMARY KEY, name text,
                               desk bigint NOT NULL UNIQUE REFERENCES desks)""",
        {"desks": {"tenant": "all"}, "staff": {"tenant": "all"}},
    )
    rig.master.execute("""INSERT INTO desks VALUES (11, 'x'), (12, 'y'), (13, 'spare');
                          INSERT INTO staff VALUES (1, 'a', 11), (2, 'b', 12)""")
    rig.run()
    rig.master.execute("""UPDATE staff SET desk = 13 WHERE id = 1;
                          UPDATE staff SET desk = 11 WHERE id = 2;
                          UPDATE staff SET desk = 12 WHERE id = 1""")

    rig.run()

    seats = "SELECT s.name, d.name FROM staff s JOIN desks d ON d.id = desk ORDER BY 1"
    assert rig.a.rows(seats) == [("a", "y"), ("b", "x")]


def test_long_rotation_of_unique_values_applies(custom):
    table = "CREATE TABLE ranks (id bigserial PRIMARY KEY, place int NOT NULL UNIQUE {})"
    rig = custom(table.format("DEFERRABLE"), {"ranks": {"tenant": "all"}}, table.format(""))
    rig.master.execute("INSERT INTO ranks (place) SELECT generate_series(0, 59)")
    rig.run()
    rig.master.execute("UPDATE ranks SET place = (place + 7) % 60")

    rig.run()

    assert rig.a.rows('SELECT "sourceId", place FROM ranks ORDER BY 1') == rig.master.rows(
        "SELECT id, place FROM ranks ORDER BY 1"
    )


def test_conflict_with_a_local_account_is_a_dead_letter_until_it_is_resolved(solo):
    solo.a.execute("INSERT INTO users (username, nickname) VALUES ('admin', 'local')")
    solo.run()
    admin = solo.add_staff("admin")
    solo.add_user("unrelated")

    process = solo.run(expect=3)

    assert "dead letter" in process.stderr
    assert solo.a.rows('SELECT username, nickname, "sourceId" IS NULL FROM users ORDER BY 1') == [
        ("admin", "local", True),
        ("unrelated", None, False),
    ]
    dead, *waiting = solo.parked()
    assert (dead["table"], dead["key"], dead["status"], dead["tries"]) == (
        "users",
        str(admin),
        "dead",
        3,
    )
    assert "(username)=(admin)" in dead["reason"]
    assert {row["table"] for row in waiting} == {"employees", "identities", "rolesUsers"}
    status = solo.status()["t1001"]
    assert (status["state"], status["dead"], status["waiting"]) == ("needs attention", 1, 3)

    solo.a.execute("UPDATE users SET username = 'local-admin' WHERE username = 'admin'")
    solo.command("retry", "--table", "users", "--key", admin)
    assert (solo.differences(), solo.parked()) == ([], [])


def test_newer_change_replaces_a_parked_one(solo):
    solo.a.execute("ALTER TABLE users ADD CHECK (nickname <> 'refused')")
    solo.add_user("ann")
    solo.master.execute("UPDATE users SET nickname = 'refused', password = 'hunter2'")
    solo.follow()
    (row,) = solo.await_parked(lambda rows: rows and "check constraint" in rows[0]["reason"])
    assert "hunter2" not in row["reason"]

    solo.master.execute("UPDATE users SET nickname = 'fine'")

    solo.await_convergence()
    assert solo.parked() == []


def test_children_wait_for_a_late_root_across_a_restart_and_never_become_roots(custom):
    rig = custom(TREE.format(""), NODES)
    rig.run()
    rig.master.execute("INSERT INTO nodes SELECT n, 1, n, n - 1 FROM generate_series(20, 2, -1) n")

    rig.run(expect=3)

    assert tree(rig.a) == {}
    reasons = {row["key"]: row["reason"] for row in rig.parked()}
    assert len(reasons) == 19
    assert "waits for nodes 1, which" in reasons["2"]
    assert "out of this tenant's scope" in reasons["2"]
    rig.master.execute("INSERT INTO nodes VALUES (1, 1, '1', NULL)")
    rig.run()
    assert tree(rig.a) == tree(rig.master)


def test_cycle_in_a_tree_goes_in_together_and_is_reported(custom):
    rig = custom(TREE.format(""), NODES, CASCADING)
    rig.master.execute("INSERT INTO nodes VALUES (1, 1, 'a', 2), (2, 1, 'b', 3)")
    rig.run(expect=3)
    rig.master.execute("INSERT INTO nodes VALUES (3, 1, 'c', 1)")

    process = rig.run()

    assert tree(rig.a) == {"a": "b", "b": "c", "c": "a"}
    assert "is its own ancestor" in process.stderr


def test_tables_that_require_each_other_load_and_delete_together(custom):
    rig = custom(
        """CREATE TABLE people (id bigserial PRIMARY KEY, name text, team bigint NOT NULL);
           CREATE TABLE teams (id bigserial PRIMARY KEY, name text,
                               lead bigint NOT NULL REFERENCES people);
           ALTER TABLE people ADD FOREIGN KEY (team) REFERENCES teams;
           CREATE INDEX ON people (team); CREATE INDEX ON teams (lead)""",
        {"people": {"tenant": "all"}, "teams": {"tenant": "all"}},
    )
    rig.master.execute("""
        WITH p AS (INSERT INTO people SELECT n + 100, repeat('x', 2000) || n, n + 9000
                   FROM generate_series(1, 2500) n)
        INSERT INTO teams SELECT n + 9000, n, n + 100 FROM generate_series(1, 2500) n""")
    rig.run()
    matched = "SELECT count(*) FROM people p JOIN teams t ON (t.id, t.lead) = (p.team, p.id)"
    assert rig.a.value(matched) == 2500
    rig.master.execute("WITH p AS (DELETE FROM people) DELETE FROM teams")

    rig.run()

    assert rig.a.value(matched) == 0


def test_role_links_that_are_revoked_granted_and_renamed_end_as_on_the_master(solo):
    user = solo.add_user("ann")
    solo.master.execute(f"""INSERT INTO "rolesUsers" VALUES ({user}, 'admin'), ({user}, 'a,b\\'),
                            ({user}, 'old'), ({user}, '')""")
    solo.run()
    solo.master.execute(f"""
        DELETE FROM "rolesUsers" WHERE "roleName" IN ('admin', 'a,b\\');
        INSERT INTO "rolesUsers" VALUES ({user}, 'viewer');
        UPDATE "rolesUsers" SET "roleName" = 'new' WHERE "roleName" = 'old'""")

    solo.converge()

    assert solo.a.column('SELECT "roleName" FROM "rolesUsers" ORDER BY 1') == ["", "new", "viewer"]


def test_local_rows_and_columns_survive_changes_and_repair(solo):
    solo.add_staff("ann")
    solo.run()
    solo.a.execute("""
        ALTER TABLE users ADD theme text; UPDATE users SET theme = 'dark';
        INSERT INTO organizations (id, code, "parentId") SELECT 1, 'local', id FROM organizations;
        INSERT INTO identities (id, "departmentId", "userId") SELECT 1, 1, id FROM users;
        INSERT INTO "rolesUsers" SELECT id, 'local-role' FROM users""")
    solo.master.execute("UPDATE users SET nickname = 'Ann'")

    solo.run()
    solo.command("repair")

    assert solo.a.rows("SELECT nickname, theme FROM users") == [("Ann", "dark")]
    for table in ["organizations", "identities", '"rolesUsers"']:
        assert solo.a.value(f"SELECT count(*) FROM {table}") == 2
    assert solo.command("verify").rows == []


@pytest.mark.parametrize("tenant_schema", [TREE.format(""), CASCADING], ids=["loose", "cascading"])
def test_row_that_is_deleted_and_restored_gets_its_members_back(custom, tenant_schema):
    rig = custom(TREE.format(""), NODES, tenant_schema)
    rig.master.execute("INSERT INTO nodes VALUES (1, 1, 'sales', NULL), (2, 1, 'member', 1)")
    rig.run()
    rig.master.execute("DELETE FROM nodes WHERE id = 1")
    rig.run(expect=3 if tenant_schema == CASCADING else 0)
    assert "sales" not in tree(rig.a)
    rig.master.execute("INSERT INTO nodes VALUES (1, 1, 'sales', NULL)")

    rig.run()

    assert tree(rig.a) == {"sales": None, "member": "sales"}
    assert rig.command("verify").rows == []


def test_delete_waits_for_a_parked_child_so_that_no_cascade_takes_its_subtree(custom):
    rig = custom(TREE.format(""), NODES, CASCADING)
    rig.master.execute("""INSERT INTO nodes VALUES (1, 1, 'old', NULL), (2, 1, 'child', 1),
                          (3, 1, 'grandchild', 2)""")
    rig.run()
    rig.a.execute("INSERT INTO nodes SELECT 1, 1, 'local', id FROM nodes WHERE name = 'grandchild'")
    rig.master.execute("UPDATE nodes SET parent = 4 WHERE id = 2; DELETE FROM nodes WHERE id = 1")
    rig.run(expect=3)
    rig.master.execute("INSERT INTO nodes VALUES (4, 1, 'new', NULL)")

    rig.run()

    assert tree(rig.a) == {
        "new": None,
        "child": "new",
        "grandchild": "child",
        "local": "grandchild",
    }


def test_replacement_takes_the_name_and_the_children_of_a_deleted_parent(custom):
    rig = custom(TREE.format(""), NODES, CASCADING)
    rig.master.execute("""INSERT INTO nodes VALUES (1, 1, 'sales', NULL), (2, 1, 'child', 1),
                          (3, 1, 'grandchild', 2)""")
    rig.run()
    rig.master.execute("""DELETE FROM nodes WHERE id = 1;
                          INSERT INTO nodes VALUES (4, 1, 'sales', NULL);
                          UPDATE nodes SET parent = 4 WHERE id = 2""")

    rig.run()

    assert tree(rig.a) == tree(rig.master)
    assert rig.command("verify").rows == []


def test_delete_that_the_tenant_refuses_is_a_dead_letter(solo):
    solo.add_user("revoked")
    solo.run()
    solo.a.execute("""CREATE TABLE notes (author bigint REFERENCES users);
                      INSERT INTO notes SELECT id FROM users""")
    solo.master.execute("DELETE FROM users")

    assert "dead letter" in solo.run(expect=3).stderr

    assert [(row["action"], row["status"]) for row in solo.parked()] == [("delete", "dead")]
    solo.a.execute("DELETE FROM notes")
    solo.converge()


def test_write_that_a_tenant_trigger_skips_is_parked(solo):
    solo.a.execute("""
        CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
        CREATE TRIGGER skip BEFORE INSERT ON users FOR EACH ROW WHEN (NEW.username = 'u7')
        EXECUTE FUNCTION skip()""")
    solo.add_users(150)
    solo.follow()

    (row,) = solo.await_parked(lambda rows: rows)

    assert "skipped the write" in row["reason"]
    assert len(usernames(solo.a)) == 149


def test_row_that_the_tenant_deleted_returns_under_its_id_when_it_changes(solo):
    solo.add_user("ann")
    solo.run()
    before = local_ids(solo.a)
    solo.a.execute("DELETE FROM users")
    solo.master.execute("UPDATE users SET nickname = 'Ann'")

    solo.converge()

    assert local_ids(solo.a) == before


def test_sequence_that_is_behind_the_tenants_own_rows_is_passed(solo):
    solo.a.execute("INSERT INTO users (id, username) SELECT n, n FROM generate_series(1, 500) n")
    solo.add_users(3)

    solo.converge()

    assert solo.a.value('SELECT count(*) FROM users WHERE "sourceId" IS NULL') == 500


def test_deferred_constraint_blames_only_the_row_at_fault(solo):
    solo.a.execute("ALTER TABLE users ADD UNIQUE (email) DEFERRABLE INITIALLY DEFERRED")
    solo.a.execute("INSERT INTO users (username, email) VALUES ('local', 'u2')")
    solo.add_users(3)
    solo.master.execute("UPDATE users SET email = username")
    solo.follow()

    wait_for_value(lambda: usernames(solo.a), ["local", "u1", "u3"])
    assert len(solo.parked()) == 1


def test_new_parent_takes_the_name_of_the_row_that_moves_under_it(custom):
    rig = custom(CASCADING, NODES)
    rig.master.execute("INSERT INTO nodes VALUES (1, 1, 'sales', NULL)")
    rig.run()
    rig.master.execute("""UPDATE nodes SET name = 'east';
                          INSERT INTO nodes VALUES (2, 1, 'sales', NULL);
                          UPDATE nodes SET parent = 2 WHERE id = 1""")

    rig.run()

    assert tree(rig.a) == {"sales": None, "east": "sales"}


def test_ids_stay_right_across_large_batches_with_a_refusal_among_them(solo):
    solo.a.execute("ALTER TABLE users ADD CHECK (username <> 'refused150')")
    solo.add_users(300)
    solo.follow()
    solo.await_convergence()
    solo.master.execute("CREATE TABLE kept AS TABLE users; DELETE FROM users WHERE id % 2 = 0")
    solo.await_convergence()
    solo.add_users(300, prefix="refused")
    solo.await_parked(len)
    solo.master.execute("""
        DELETE FROM users WHERE username = 'refused150';
        INSERT INTO users SELECT * FROM kept WHERE id % 2 = 0;
        INSERT INTO employees ("tenantId", "userId", code) SELECT 1001, id, username FROM users""")
    solo.await_convergence()
