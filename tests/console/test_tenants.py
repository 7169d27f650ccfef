import pytest

from support.tenants import Saas
from support.tenon import REPOSITORY
from support.waiting import wait_for_value

ID = "7312004518800910001"

POSTS = """
SELECT e.name, i.title, o.name, parent.name FROM identities i
JOIN employees e ON e.id = i."employeeId" JOIN organizations o ON o.id = i."departmentId"
JOIN organizations parent ON parent.id = o."parentId" WHERE e.name IN ('李四', '周八') ORDER BY 1
"""
ROLES = """
SELECT "roleName" FROM "rolesUsers" JOIN users ON users.id = "userId" WHERE username = 'lisi'
"""


@pytest.fixture
def saas(tenon, new_database, cleanup):
    saas = Saas(tenon, new_database())
    cleanup.callback(saas.drop_all)
    saas.plugin("notes", {"001.sql": "CREATE TABLE notes (id int)"})
    return saas


def test_a_tenant_is_added_organised_and_removed(saas, as_admin, tmp_path):
    as_admin("tenants.add", name="acme", id=ID, plugin="notes")
    assert (saas.show()["id"], sorted(saas.show()["plugins"])) == (ID, ["directory", "notes"])

    people = tmp_path / "people.csv"
    people.write_text((REPOSITORY / "demo/people.csv").read_text(), "gbk")
    as_admin("tenants.organise", name="acme", people=str(people))
    database = saas.database()
    posts = [("周八", "经理", "海外部", "总部"), ("李四", "区域经理", "华东区", "海外部")]
    wait_for_value(lambda: (database.rows(POSTS), database.column(ROLES)), (posts, ["auditor"]))

    as_admin("tenants.retire", name="acme", plugin="notes")
    assert saas.made() == []
