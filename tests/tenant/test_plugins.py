"""What plugins bring, and changing them for tenants."""

import os
import shutil
from decimal import Decimal

from support.tenon import REPOSITORY
from support.waiting import wait_for_value


def tables(database):
    return set(database.column("SELECT tablename FROM pg_tables WHERE schemaname = 'public'"))


def test_cycles_conflicts_and_missing_plugins_are_refused_by_name(plain):
    plugins = {
        "a": {"requires": ["b"]},
        "b": {"requires": ["c"]},
        "c": {"requires": ["a"]},
        "lonely": {"requires": ["ghost"]},
        "old": {"conflicts": ["directory"]},
        "lost": {"migrations": ["nowhere.sql"]},
        "slip": {"tables": {"things": {"tenant": "all", "refs": {"x": "user"}}}},
    }
    for name, keys in plugins.items():
        plain.tenon.write(f"plugins/{name}/plugin.yaml", {"plugin": name, **keys})
    for name, cause in {
        "a": "a → b → c → a",
        "lonely": 'plugin "lonely" requires "ghost"',
        "old": 'plugin "old" conflicts with plugin "directory"',
        "lost": "nowhere.sql",
        "slip": 'slip/plugin.yaml:6: "user" is not one',
    }.items():
        assert cause in plain.add("acme", 1, name, expect=2).stderr
    assert "a → b" in plain.tenon.run("check", "plugins/a/plugin.yaml", expect=2).stderr
    assert plain.made() == plain.tenon.json("tenant", "list") == []


def test_a_failed_migration_is_named_and_leaves_nothing(plain):
    plain.define(plugins=[])
    plain.plugin("base", {"1.sql": "CREATE TABLE base (id int PRIMARY KEY)"})
    first = "\ufeffBEGIN;\r\nCREATE TABLE first (id int REFERENCES base);\r\ncommit; -- done\r\n"
    plain.plugin("top", {"1.sql": first, "2.sql": ""}, requires=["base"])
    for sql, cause in {
        "CREATE TABLE half (id int); SELECT 1 / 0": "division by zero",
        "CREATE TABLE half (id int); COMMIT; SELECT 1 / 0": "ends its own transaction",
        "ROLLBACK; CREATE TABLE half (id int)": "ends its own transaction",
        "CREATE TABLE half (id int); ROLLBACK": "ends its own transaction",
    }.items():
        plain.tenon.write("plugins/top/2.sql", sql)
        refusal = plain.add("acme", 1, "top", expect=1).stderr
        assert "top/2.sql" in refusal
        assert cause in refusal
    database = plain.database()
    assert tables(database) == {"base", "first"}
    assert (plain.show()["state"], plain.show()["step"]) == ("provisioning", "migrations")

    plain.tenon.write("plugins/top/2.sql", "CREATE TABLE half (id int)")
    plain.add("acme", 1, "top")
    assert tables(database) == {"base", "first", "half"}
    assert (plain.show()["plugins"], plain.show()["error"]) == (["base", "top"], None)

    plain.tenon.write("plugins/top/2.sql", "CREATE TABLE other (id int)")
    upgrade = plain.tenon.run("plugin", "upgrade", "top", "--tenant", "acme", expect=2)
    assert "2.sql has changed since it ran" in upgrade.stderr
    needed = plain.tenon.run("plugin", "disable", "base", "--tenant", "acme", expect=2)
    assert 'plugin "top" requires "base"' in needed.stderr


def test_a_plugin_is_enabled_upgraded_and_disabled_for_one_or_all(plain):
    tenon = plain.tenon
    plain.define(plugins=[])
    flow = {
        "flow": "copy",
        "source": {"file": {"path": "in.json"}, "id": "id"},
        "target": {"file": {"path": "{{ vars.tenant_name }}.jsonl"}},
    }
    files = {"1.sql": "CREATE TABLE one AS SELECT 1 AS id", "copy.yaml": flow, "in.json": "[]"}
    plain.plugin("extra", files)
    for number, name in enumerate(["acme", "globex", "initech"]):
        plain.add(name, number)
    acme, globex = plain.database(), plain.database("globex")
    tenon.run("plugin", "enable", "extra", "--all-tenants")
    assert tables(acme) == tables(globex) == {"one"}

    plain.plugin("extra", files | {"2.sql": "CREATE TABLE two (id int)"})
    tenon.run("tenant", "resume", "globex")
    assert (plain.show("globex")["outdated"], tables(globex)) == (["extra"], {"one"})
    acme.execute("CREATE TABLE two (id int)")
    tenon.run("tenant", "suspend", "initech")
    upgrade = tenon.run("plugin", "upgrade", "extra", "--all-tenants", expect=1)
    assert "tenant acme" in upgrade.stderr
    assert "initech is suspended" in upgrade.stderr
    assert tables(globex) == {"one", "two"}
    assert [row["outdated"] for row in tenon.json("tenant", "list")] == [["extra"], [], ["extra"]]
    listed = tenon.json("plugin", "list")
    assert [(row["name"], row["tenants"], row["outdated"]) for row in listed] == [
        ("directory", 0, 0),
        ("extra", 3, 2),
    ]

    tenon.run("plugin", "disable", "extra", "--tenant", "globex")
    assert (plain.show("globex")["plugins"], globex.value("TABLE one")) == ([], 1)
    assert tenon.json("status", "copy", "--tenant", "globex")[0]["paused"]
    tenon.run("plugin", "enable", "extra", "--tenant", "globex")
    assert not tenon.json("status", "copy", "--tenant", "globex")[0]["paused"]

    plain.plugin("twin", {"copy.yaml": flow})
    twin = tenon.run("plugin", "enable", "twin", "--tenant", "globex", expect=2)
    assert 'the flow "copy", which the plugin extra has too' in twin.stderr


def test_the_shipped_template_and_plugins_work(saas):
    tenon = saas.tenon
    for folder in ("plugins", "templates"):
        shutil.copytree(REPOSITORY / folder, tenon.folder / folder)
    files = [*tenon.folder.glob("plugins/*/plugin.yaml"), "templates/retail/template.yaml"]
    tenon.run("check", "--connect", *files)
    tenon.run("apply", *files)
    added = tenon.run(
        "tenant", "add", "acme", "--id", 1, "--template", "retail", "--plugin", "shifts"
    )
    assert "healthy on port" in added.stdout
    assert saas.show()["plugins"] == ["directory", "attendance", "shifts"]

    tenon.run("employee", "add", "Ann", "--code", "E1", "--tenant", "acme")
    tenon.run("run", "directory")
    inbox = tenon.write(
        "plugins/attendance/inbox/acme.monday.csv",
        "employee,time,device\nE1,2026-03-02 09:07,door\n",
    )
    os.utime(inbox, (0, 0))
    tenon.run("run", "clock-ins", "--tenant", "acme")
    database = saas.database()
    database.execute(
        "INSERT INTO shifts SELECT id, '2026-03-02 09:00Z', '2026-03-02 17:00Z' FROM employees"
    )
    assert database.rows("SELECT name, late_by::text FROM late_arrivals") == [("Ann", "00:07:00")]


def test_a_plugins_tables_reach_only_the_tenants_that_have_it(saas):
    tenon, master = saas.tenon, saas.master
    shutil.copytree(REPOSITORY / "plugins", tenon.folder / "plugins")
    saas.add()
    saas.add("globex", 1002)
    master.execute("""INSERT INTO users ("tenantId", username)
                      VALUES (1002, 'bob'), (1001, 'ann'), (1001, 'gone')""")
    tenon.run("run", "directory")
    acme = saas.database()
    ann = acme.value("SELECT id FROM users WHERE username = 'ann'")
    master.execute("DELETE FROM users WHERE username = 'gone'")

    tenon.run("plugin", "enable", "catalog", "--tenant", "acme")
    follower = tenon.start("run", saas.show()["sync"], "--follow")
    master.execute("""INSERT INTO products ("tenantId", sku, name, price, "buyerId")
                      SELECT "tenantId", 'A', username, 0.1001, id FROM users""")
    products = 'SELECT name, price, "buyerId" FROM products'
    wait_for_value(lambda: acme.rows(products), [("ann", Decimal("0.1001"), ann)])
    follower.stop()
    assert acme.rows("SELECT id, username FROM users") == [(ann, "ann")]
    assert "products" not in tables(saas.database("globex"))

    tenon.run("plugin", "disable", "catalog", "--tenant", "acme")
    master.execute("UPDATE users SET nickname = 'new'; DELETE FROM products")
    tenon.run("run", "directory")
    assert acme.rows("SELECT id, nickname FROM users") == [(ann, "new")]
    assert len(acme.rows(products)) == 1
    assert master.column("SELECT DISTINCT tgname FROM pg_trigger WHERE NOT tgisinternal") == [
        "tenon_directory"
    ]
