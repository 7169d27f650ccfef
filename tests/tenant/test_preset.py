"""`preset: nocobase` and the options behind it, on tables like NocoBase's with no application."""

import re

import pytest

from support.waiting import wait_for_value, wait_until

TIMES = '"createdAt" timestamptz NOT NULL DEFAULT now(), "updatedAt" timestamptz DEFAULT now()'
SCHEMA = f"""
CREATE TABLE users (id bigserial PRIMARY KEY, nickname text, username text UNIQUE, email text,
    phone text, password text, "passwordChangeTz" bigint, "resetToken" text, "createdById" bigint,
    "mainDepartmentId" bigint, {TIMES});
CREATE TABLE "rolesUsers" ("roleName" text, "userId" bigint, "default" bool, {TIMES},
    PRIMARY KEY ("roleName", "userId"));
CREATE TABLE departments (id bigint PRIMARY KEY, title text, "parentId" bigint, "isLeaf" bool,
    sort bigint, {TIMES});
CREATE TABLE "departmentsUsers" ("departmentId" bigint, "userId" bigint, "isOwner" bool,
    "isMain" bool, {TIMES}, PRIMARY KEY ("departmentId", "userId"));
CREATE TABLE "departmentsRoles" ("departmentId" bigint, "roleName" text, {TIMES},
    PRIMARY KEY ("departmentId", "roleName"));
CREATE TABLE main_departments_path ("nodePk" bigint, path varchar(1024), "rootPk" bigint);
CREATE TABLE "usersAuthenticators" ("userId" bigint);
INSERT INTO users (username) VALUES ('root');
INSERT INTO "rolesUsers" VALUES ('root', 1), ('admin', 1);
"""
ROWS = """
ALTER TABLE users ADD "tenantId" bigint DEFAULT 7;
ALTER TABLE departments ADD "tenantId" bigint DEFAULT 7;
INSERT INTO departments VALUES (30, 'c', 20), (20, 'b', 10), (10, 'a', NULL);
INSERT INTO users (id, username, "resetToken", "mainDepartmentId") VALUES (50, 'ann', 'T', 30);
INSERT INTO "rolesUsers" VALUES ('root', 50), ('admin', 50);
INSERT INTO "departmentsUsers" VALUES (30, 50);
INSERT INTO "departmentsRoles" VALUES (10, 'member'), (10, 'root');
"""
TREE = """
SELECT title, "isLeaf", (SELECT string_agg(n.title, '/' ORDER BY place)
    FROM unnest(string_to_array(path, '/')) WITH ORDINALITY p (node, place)
    JOIN departments n ON n.id::text = node), (SELECT title FROM departments WHERE id = "rootPk")
FROM departments FULL JOIN main_departments_path ON "nodePk" = id ORDER BY 1
"""


def camel(sql):
    return sql


def snake(sql):
    return re.sub(r'"\w+"', lambda name: re.sub("[A-Z]", r"_\g<0>", name[0]).lower(), sql)


def prefixed_snake(sql):
    tables = r"\b(users|departments|roles_users|departments_\w+s|main_\w+_path|users_auth\w+)\b"
    return re.sub(tables, r"nb_\1", snake(sql))


@pytest.fixture
def sync(tenon, new_database):
    def create(on_master=camel, in_tenant=camel, **keys):
        master, tenant = new_database(on_master(SCHEMA + ROWS)), new_database(in_tenant(SCHEMA))
        instances = [{"tenant": 7, "id": "b", "database": tenant.url}]
        definition = {"sync": "people", "master": master.url, "preset": "nocobase", **keys}
        tenon.write("sync.yaml", definition | {"instances": instances})
        return master, tenant

    return create


@pytest.mark.parametrize(
    ("on_master", "in_tenant", "naming"),
    [
        (camel, prefixed_snake, {"tenants": {"underscored": True, "table_prefix": "nb_"}}),
        (snake, snake, {"underscored": True}),
    ],
)
def test_either_naming_gets_users_and_a_tree_without_root(
    tenon, sync, on_master, in_tenant, naming
):
    master, tenant = sync(on_master, in_tenant, preset={"name": "nocobase", **naming})
    assert 'has no "cache"' in tenon.run("run", "sync.yaml").stderr

    def rows(sql):
        return tenant.rows(in_tenant(sql))

    assert rows("""SELECT u.id, username, "resetToken", title FROM users u
                   LEFT JOIN departments d ON d.id = "mainDepartmentId" ORDER BY 1""") == [
        (1, "root", None, None),
        (2, "ann", None, "c"),
    ]
    assert rows('SELECT "roleName" FROM "rolesUsers" WHERE "userId" > 1') == [("admin",)]
    assert rows('SELECT "roleName" FROM "departmentsRoles"') == [("member",)]
    assert rows(TREE) == [
        ("a", False, "a", "a"),
        ("b", False, "a/b", "a"),
        ("c", True, "a/b/c", "a"),
    ]

    tenant.execute(in_tenant("""INSERT INTO "rolesUsers" VALUES ('given here', 2)"""))
    master.execute(
        on_master("""
        DELETE FROM users WHERE id = 50; DELETE FROM departments WHERE id = 10;
        DELETE FROM "rolesUsers" WHERE "userId" = 50; DELETE FROM "departmentsRoles";
        DELETE FROM "departmentsUsers"; UPDATE departments SET "parentId" = NULL""")
    )
    tenon.run("run", "sync.yaml")
    assert rows(TREE) == [("b", True, "b", "b"), ("c", True, "c", "c")]
    assert rows('SELECT DISTINCT "userId" FROM "rolesUsers"') == [(1,)]
    tenon.run("sync", "verify", "sync.yaml")


def test_the_cache_is_cleared_through_a_crash_and_an_outage(tenon, sync, redis):
    master, tenant = sync(cache=redis.url + "/{{ tenant }}")
    tenon.run("run", "sync.yaml")
    cache = redis.client.from_url(f"{redis.url}/7", decode_responses=True)
    others = ["main:auth:1", "main:departments:1"]

    def fill():
        cache.mset(dict.fromkeys(["main:auth:2", "main:roles:2:defaultRole", *others], "cached"))

    fill()
    master.execute('DELETE FROM "rolesUsers" WHERE "userId" = 50')
    tenon.crash("apply.after-commit", "run", "sync.yaml")
    assert tenant.rows('SELECT FROM "rolesUsers" WHERE "userId" = 2') == []
    redis.stop()
    master.execute("UPDATE users SET nickname = 'while down'")
    assert "the cache" in tenon.run("run", "sync.yaml", expect=1).stderr
    assert tenant.value("SELECT nickname FROM users WHERE id = 2") == "while down"

    tenon.start("run", "sync.yaml", "--follow")
    redis.start()
    wait_until(lambda: not cache.exists("main:auth:2", "main:roles:2:defaultRole"), "the deletion")
    wait_for_value(lambda: tenant.rows('SELECT FROM tenon."syncUpkeep"'), [])
    assert cache.exists("main:auth:1")
    assert redis.client.info("commandstats")["cmdstat_del"]["calls"] >= 2

    fill()
    master.execute("UPDATE departments SET title = 'new'")
    wait_until(lambda: not cache.exists("main:departments:1"), "the pattern's deletion")


def test_the_options_are_checked_and_their_triggers_go_with_them(tenon, sync):
    users = {"tenant": "tenantId", "columns": ["username"], "where": "id <> 1"}
    preset = {"name": "nocobase", "departments": False}
    _, tenant = sync(preset=preset, tables={"users": users | {"invalidate": "u:{{ nobody }}"}})
    assert '"nobody"' in tenon.run("check", "--connect", "sync.yaml", expect=2).stderr
    text = (tenon.folder / "sync.yaml").read_text()
    triggers = "SELECT DISTINCT tgrelid::regclass::text FROM pg_trigger ORDER BY 1"
    tenon.run("run", tenon.write("sync.yaml", text.replace("nobody", "id")))
    assert tenant.column(triggers) == ['"rolesUsers"', "users"]
    tenon.run("run", tenon.write("sync.yaml", re.sub(".*invalidate.*\n", "", text)))
    assert tenant.column(triggers) == ['"rolesUsers"']
