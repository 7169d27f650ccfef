"""The built-in directory, and its import from a spreadsheet."""

import getpass
import json

import argon2
import openpyxl
import pytest

from support.waiting import wait_until

STAFF = """\
Username,Name,E-mail,Phone,Employee,Department,Title,Roles,Password
ann,Ann Lee,ann@example.com,138-0013-8000,007,Head office/Sales,Director,"admin, member",a secret
ann,,,,,Head office / Sales / North,,,
bob,Bob Wu,,,,head office/Sales,,member,
,Cleaner,,,008,Head office,,,
,,,,,Head office/Empty,,,
"""


@pytest.fixture
def do(plain):
    """Runs a command for the tenant acme, and gives its rows or, if it is to fail, its message."""
    plain.add()

    def run(*words, tenant="acme", expect=0, **options):
        done = plain.tenon.run(*words, "--tenant", tenant, "--json", expect=expect, **options)
        return done.stderr if expect else done.rows

    return run


def pick(rows, *keys):
    return [tuple(row[key] for key in keys) for row in rows]


def test_accounts_and_roles_reach_the_tenant(plain, do):
    plain.add("globex", 1002)
    do("account", "add", "ann", tenant="globex")
    (ann,) = do("account", "add", " Ann ", "--email", "a@example.com", "--role", "admin")
    assert (ann["username"], ann["roles"], ann["has_password"]) == ("Ann", ["admin"], False)
    assert "another account has that username" in do("account", "add", "ANN", expect=2)
    assert "e-mail address" in do("account", "add", "bob", "--email", "bob", expect=2)
    assert "8 characters" in do("account", "password", "ann", stdin="short", expect=2)
    do("account", "password", "ann", stdin="correct horse\n")
    do("account", "add", "o'brien;--", "--role", "member")
    do("role", "grant", "ann", "member")
    do("role", "revoke", "ann", "admin")
    assert "does not have the role" in do("role", "revoke", "ann", "Member", expect=2)
    (changed,) = do("account", "set", "ann", "--rename", "anna", "--email", "")
    assert (changed["username"], changed["email"]) == ("anna", None)
    assert pick(do("role", "list"), "role", "accounts") == [("member", 2)]
    assert pick(do("account", "list", "--limit", 1), "username") == [("anna",)]
    assert pick(do("account", "list", "--after", "anna"), "username") == [("o'brien;--",)]
    assert do("account", "list", "--search", "%") == []
    do("account", "remove", "o'brien;--")

    plain.tenon.run("run", "directory")
    ((name, hashed, role),) = plain.database().rows(
        'SELECT username, password, "roleName" FROM users JOIN "rolesUsers" ON "userId" = id'
    )
    assert (name, role) == ("anna", "member")
    assert argon2.PasswordHasher().verify(hashed, "correct horse")
    assert plain.database("globex").rows("SELECT username, password FROM users") == [("ann", None)]


def test_departments_move_but_make_no_cycle(plain, do):
    do("department", "add", "Head office", "--code", "HQ")
    do("department", "add", "Sales", "--code", "S", "--parent", "HQ", "--sort", 2)
    do("department", "add", "North", "--code", "N", "--parent", "s")
    do("department", "add", "Finance", "--parent", "HQ", "--sort", 1)
    for parent in ("HQ", "N"):
        assert "cannot move under" in do("department", "set", "HQ", "--parent", parent, expect=2)
    assert "of that name" in do("department", "add", "sales", "--parent", "HQ", expect=2)
    assert "departments under it" in do("department", "remove", "S", expect=2)
    assert [row["path"] for row in do("department", "list")] == [
        *("Head office", "Head office/Finance", "Head office/Sales", "Head office/Sales/North")
    ]
    assert pick(do("department", "set", "S", "--parent", ""), "path", "depth") == [("Sales", 0)]

    do("account", "add", "ann")
    do("employee", "add", "Ann", "--code", "E1")
    do("identity", "set", "E1", "S", "--title", "Lead")
    (ann,) = do("identity", "set", "E1", "N", "--main")
    assert pick(ann["departments"], "code", "title", "main") == [
        ("N", None, True),
        ("S", "Lead", False),
    ]
    assert "members" in do("department", "remove", "N", expect=2)
    do("identity", "remove", "E1", "N")
    do("department", "remove", "N")
    do("employee", "set", "E1", "--account", "ann")
    assert "another employee's" in do("employee", "add", "Twin", "--account", "ann", expect=2)
    assert pick(do("employee", "list", "--department", "S"), "code", "account") == [("E1", "ann")]
    plain.tenon.run("run", "directory")
    assert plain.database().rows(
        'SELECT username, o.name, o."parentId", "isMain" FROM identities i'
        ' JOIN users u ON u.id = i."userId" JOIN organizations o ON o.id = "departmentId"'
    ) == [("ann", "Sales", None, True)]
    do("employee", "remove", "E1")
    assert pick(do("account", "list"), "username", "employee") == [("ann", None)]


def test_a_change_carries_its_author(saas):
    saas.add()
    saas.tenon.start("sync", "publish", "directory")
    saas.tenon.run("account", "add", "ann", "--tenant", "acme")

    def events():
        entries = saas.redis.client.xrange("tenant:1001:sync")
        return [event for _, fields in entries for event in json.loads(fields.get("events", "[]"))]

    assert pick(wait_until(events), "entityType", "sourceUser") == [("users", getpass.getuser())]


def test_a_spreadsheet_is_imported_once(plain, do):
    def counts(file, *flags):
        rows = do("directory", "import", file, *flags)
        return {
            row["kind"]: (row["added"], row["changed"])
            for row in rows
            if row["added"] or row["changed"]
        }

    plain.tenon.write("staff.csv", STAFF)
    added = {"accounts": 2, "roles": 3, "departments": 4, "employees": 3, "identities": 4}
    assert (
        counts("staff.csv", "--dry-run")
        == counts("staff.csv")
        == {k: (n, 0) for k, n in added.items()}
    )
    assert pick(do("employee", "list"), "code", "account", "posts") == [
        ("007", "ann", "Sales (Director), North"),
        ("008", None, "Head office"),
        ("bob", "bob", "Sales"),
    ]
    hashed = plain.master.value("SELECT password FROM users WHERE username = 'ann'")
    assert argon2.PasswordHasher().verify(hashed, "a secret")
    plain.tenon.write("again.csv", STAFF.replace(",", ";").encode("gbk"))
    assert counts("again.csv", "--encoding", "GBK") == {}

    book = openpyxl.Workbook()
    for row in [
        ["花名册"],
        [],
        ["用户名*", "姓名", "手机号", "部门", "职位", "角色", "密码", "备注"],
        [
            "ANN",
            "李安",
            13900139000,
            "Head office/Sales",
            "总监",
            "admin、审计",
            "other secret",
            "x",
        ],
    ]:
        book.active.append(row)
    book.save(plain.tenon.folder / "名单.xlsx")
    assert counts("名单.xlsx") == {
        "accounts": (0, 1),
        "roles": (1, 0),
        "employees": (0, 1),
        "identities": (0, 1),
    }
    assert '"备注"' in plain.tenon.processes[-1].stderr
    assert plain.master.rows("SELECT email, phone, password FROM users WHERE username = 'ann'") == [
        ("ann@example.com", "13900139000", hashed)
    ]


def test_a_spreadsheet_with_a_fault_imports_nothing(plain, do):
    do("account", "add", "old")
    do("employee", "add", "Old", "--code", "E0", "--account", "old")
    for rows, cause in {
        "bob,1.38E+10,,": 'row 2 under the header (bob): the phone "1.38E+10"',
        "bob,,1.23457E+11,": "spreadsheet has rounded",
        ",123,,": "its phone needs a username",
        "ANN,2,,": "row 1 is about the same person, and gives another phone",
        "bob,,E1,": "gives another username",
        "bob,,E0,": "the employee E0 has the account old",
        "old,,E2,": "the account is that of the employee E0",
        "bob,,,hunter2": "the password must be",
    }.items():
        plain.tenon.write("bad.csv", f"username,phone,employee,password\nann,1,E1,\n{rows}\n")
        refusal = do("directory", "import", "bad.csv", expect=2)
        assert cause in refusal
        assert "hunter2" not in refusal
    plain.tenon.write("bad.csv", "who,what\nann,1\n")
    assert '"who", "what"' in do("directory", "import", "bad.csv", expect=2)
    assert plain.master.column("SELECT username FROM users") == ["old"]
