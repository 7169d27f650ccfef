"""The tenant's own foreign keys cascade into synced rows."""

import pytest

ALL, BY_ORG = {"tenant": "all"}, {"tenant": "org"}
ROLE = "text REFERENCES roles (code) ON UPDATE CASCADE ON DELETE CASCADE"
GRANT = "INSERT INTO grants VALUES ('ann', 'admin'), ('bob', 'guest');"
SEED = f"""INSERT INTO roles (code) VALUES ('admin'), ('guest'); {GRANT}
           INSERT INTO staff TABLE grants;"""


@pytest.fixture
def roles(custom):
    """Roles have IDs but are referred to by code, which is in the key of one child."""
    rig = custom(
        f"""CREATE TABLE roles (id serial PRIMARY KEY, code text NOT NULL UNIQUE);
            CREATE TABLE grants (who text, code {ROLE}, PRIMARY KEY (who, code));
            CREATE TABLE staff (who text PRIMARY KEY, code {ROLE})""",
        {"roles": ALL, "grants": ALL, "staff": ALL},
    )
    rig.master.execute(SEED)
    rig.run()
    return rig


def holders(database):
    return [database.rows(f"TABLE {table} ORDER BY 1") for table in ("grants", "staff")]


def test_swapped_codes_leave_everyone_their_own_role_and_a_grant_can_be_revoked(roles):
    roles.a.execute("INSERT INTO grants VALUES ('own', 'admin')")
    roles.master.execute("""UPDATE roles SET code = 'between' WHERE code = 'admin';
                            UPDATE roles SET code = 'admin' WHERE code = 'guest';
                            UPDATE roles SET code = 'guest' WHERE code = 'between'""")
    roles.run()
    swapped = [("ann", "guest"), ("bob", "admin")]
    assert holders(roles.a) == [[*swapped, ("own", "guest")], swapped]

    roles.master.execute("UPDATE roles SET code = 'root' WHERE code = 'admin'")
    roles.run()
    roles.master.execute("DELETE FROM grants")
    roles.run()

    assert holders(roles.a) == [[("own", "guest")], [("ann", "guest"), ("bob", "root")]]


def test_roles_that_are_seeded_again_under_new_ids_keep_their_holders(roles):
    before = holders(roles.a)
    roles.master.execute("DELETE FROM roles;" + SEED)

    roles.run()

    assert holders(roles.a) == before


def test_grant_of_a_user_who_left_waits_and_follows_their_new_local_id(custom):
    rig = custom(
        """CREATE TABLE users (id serial PRIMARY KEY, org int);
           CREATE TABLE grants (who int REFERENCES users ON DELETE CASCADE, role text, org int,
                                PRIMARY KEY (who, role))""",
        {"users": BY_ORG, "grants": BY_ORG},
    )
    rig.master.execute("INSERT INTO users VALUES (1, 1); INSERT INTO grants VALUES (1, 'admin', 1)")
    rig.run()
    # A user whom a load finds missing does not get the same local ID again.
    rig.master.execute("UPDATE users SET org = 2; ALTER TABLE users ALTER org TYPE bigint")
    rig.run(expect=3)
    assert [row["reason"][:17] for row in rig.parked()] == ["waits for users 1"]

    rig.master.execute("UPDATE users SET org = 1")
    rig.run()
    assert rig.a.rows("TABLE grants") == [(2, "admin", 1)]
    rig.master.execute("DELETE FROM grants")
    rig.run()

    assert rig.a.rows("TABLE grants") == []


@pytest.mark.parametrize("action", ["CASCADE", "NO ACTION DEFERRABLE INITIALLY DEFERRED"])
def test_renamed_key_keeps_what_the_tenant_added_where_its_foreign_key_follows(custom, action):
    schema = """CREATE TABLE roles (name text PRIMARY KEY, title text UNIQUE %s);
                CREATE TABLE grants (who text, role text REFERENCES roles ON DELETE CASCADE
                                     ON UPDATE %s, PRIMARY KEY (who, role))"""
    rig = custom(
        schema % ("", "CASCADE"), {"roles": ALL, "grants": ALL}, schema % (", note text", action)
    )
    rig.master.execute(
        "INSERT INTO roles VALUES ('a', 'A'); INSERT INTO grants VALUES ('ann', 'a')"
    )
    rig.run()
    rig.a.execute("UPDATE roles SET note = 'own'; INSERT INTO grants VALUES ('own', 'a')")

    rig.master.execute("UPDATE roles SET name = 'b'; UPDATE roles SET name = 'c'")
    rig.run()
    rig.command("verify")
    rig.master.execute("DELETE FROM grants")
    rig.run()

    follows = action == "CASCADE"
    assert rig.a.rows("TABLE roles") == [("c", "A", "own" if follows else None)]
    assert rig.a.rows("TABLE grants") == ([("own", "c")] if follows else [])
