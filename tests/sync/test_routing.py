"""Each row reaches its own tenant and no other."""

import pytest

from sync.rig import usernames

SHOP = """
    CREATE TABLE customers (id bigserial PRIMARY KEY, owner int, name text);
    CREATE TABLE orders (id bigserial PRIMARY KEY, customer bigint {0}, name text);
    CREATE TABLE lines ("order" bigint {1}, number int, name text, PRIMARY KEY ("order", number));
    CREATE INDEX ON orders (customer);
"""
STRICT = SHOP.format(
    "REFERENCES customers ON DELETE CASCADE", "REFERENCES orders ON DELETE CASCADE"
)
LOOSE = SHOP.format("", "")
TABLES = {
    "lines": {"tenant": {"via": "order"}, "refs": {"order": "orders"}},
    "orders": {"tenant": {"via": "customer"}, "refs": {"customer": "customers"}},
    "customers": {"tenant": "owner"},
}


def counts(database):
    return database.rows("""SELECT (SELECT count(*) FROM customers), (SELECT count(*) FROM orders),
                            (SELECT count(*) FROM lines)""")[0]


def test_move_and_delete_reach_only_the_tenants_concerned(rig, new_tenant):
    rig.tenants[1003] = new_tenant()
    third = {"tenant": 1003, "id": "t1003", "database": rig.tenants[1003].url}
    rig.define(instances=[*rig.definition["instances"], third])
    gone, mover = rig.add_staff("gone"), rig.add_user("mover")
    rig.master.execute(f"INSERT INTO \"rolesUsers\" VALUES ({mover}, 'admin')")
    rig.run()
    rig.master.execute(f"""DELETE FROM users WHERE id = {gone};
                           UPDATE users SET "tenantId" = 1002 WHERE id = {mover}""")

    rig.converge()

    assert (usernames(rig.a), usernames(rig.b)) == ([], ["mover"])
    assert [(event["entityType"], event["action"]) for event in rig.stream_events(1002)] == [
        ("users", "create"),
        ("rolesUsers", "create"),
    ]
    assert rig.stream_events(1003) == []


def test_child_inserted_during_its_parents_uncommitted_move_follows_it(rig):
    user = rig.add_user("mover")
    rig.run()
    with rig.master.connect(False) as move:
        move.execute('UPDATE users SET "tenantId" = 1002')
        rig.master.execute(f"INSERT INTO \"rolesUsers\" VALUES ({user}, 'admin')")
        rig.converge()

    rig.converge()

    assert rig.b.column('SELECT "roleName" FROM "rolesUsers"') == ["admin"]


@pytest.mark.parametrize("schema", [STRICT, LOOSE], ids=["strict", "loose"])
@pytest.mark.parametrize("orders", [2, 6000])
def test_two_levels_of_followers_move_and_go_with_their_parent(custom, schema, orders):
    rig = custom(schema, TABLES, LOOSE, tenants=2)
    rig.run()
    rig.master.execute(f"""
        INSERT INTO customers VALUES (50, 1, 'c');
        INSERT INTO orders SELECT n, 50 FROM generate_series(1, {orders}) n;
        INSERT INTO lines SELECT id, n FROM orders, generate_series(1, 2) n""")
    rig.run()
    assert (counts(rig.a), counts(rig.b)) == ((1, orders, 2 * orders), (0, 0, 0))
    rig.master.execute("DELETE FROM lines WHERE number = 2; UPDATE customers SET owner = 2")
    rig.run()
    assert (counts(rig.a), counts(rig.b)) == ((0, 0, 0), (1, orders, orders))
    rig.master.execute("DELETE FROM customers")

    rig.run()

    assert (counts(rig.a), counts(rig.b)) == ((0, 0, 0), (0, 0, 0))


def test_followers_that_come_before_their_parent_arrive_with_it(custom):
    rig = custom(LOOSE, TABLES, STRICT)
    rig.run()
    for insert in ["lines VALUES (7, 1)", "orders VALUES (7, 50)", "customers VALUES (50, 1)"]:
        assert counts(rig.a) == (0, 0, 0)
        rig.master.execute(f"INSERT INTO {insert}")
        rig.run()

    assert counts(rig.a) == (1, 1, 1)


def test_rows_left_behind_by_a_moved_parent_return_with_it(rig):
    rig.add_staff("ann")
    rig.run()
    rig.master.execute('UPDATE users SET "tenantId" = 1002')
    rig.run(expect=3)
    assert usernames(rig.a) == []
    assert sorted(row["table"] for row in rig.parked()) == ["employees", "identities"]
    rig.master.execute('UPDATE users SET "tenantId" = 1001')

    rig.converge()


def test_instances_of_one_tenant_each_get_everything_at_their_own_pace(rig, new_tenant):
    slow = new_tenant()
    rig.define(
        instances=[
            *rig.definition["instances"],
            {"tenant": 1001, "id": "slow", "database": slow.url},
        ]
    )
    rig.add_user("first")
    rig.run()
    slow.refuse_connections()
    rig.add_user("second")
    assert 'instance "slow"' in rig.run(expect=1).stderr
    assert (usernames(rig.a), rig.status()["slow"]["lag_events"]) == (["first", "second"], 1)
    slow.accept_connections()

    assert [row["events"] for row in rig.run().rows] == [0, 0, 1]

    assert usernames(slow) == ["first", "second"]


def test_follower_that_got_past_its_foreign_key_arrives_with_its_parent(solo):
    solo.run()
    solo.master.as_superuser().execute(
        """SET session_replication_role = replica; INSERT INTO "rolesUsers" VALUES (7, 'admin')"""
    )
    solo.run()
    solo.master.execute("""INSERT INTO users (id, "tenantId", username) VALUES (7, 1001, 'ann')""")
    solo.converge()
