"""Compares a tenant's five tables with the master's, knowing nothing of how they were synced.

A row is known by its values. A reference is replaced by the natural key of the row that it names,
so neither side's IDs, nor tenon's ID map, take part.
"""

from collections import Counter

from support.postgres import Database

USER = '(SELECT username FROM users r WHERE r.id = t."userId")'
PARENT = '(SELECT code FROM organizations r WHERE r.id = t."parentId")'
DEPARTMENT = '(SELECT code FROM organizations r WHERE r.id = t."departmentId")'
EMPLOYEE = '(SELECT code FROM employees r WHERE r.id = t."employeeId")'

VALUES = {
    "users": '"tenantId", username, nickname, email, phone, password, profile',
    "organizations": f'"tenantId", code, name, kind, sort, budget, {PARENT}',
    "employees": f'"tenantId", code, name, status, salary, "hiredOn", {USER}',
    "identities": f'"tenantId", code, title, "isMain", {EMPLOYEE}, {DEPARTMENT}, {USER}',
    "rolesUsers": f'"roleName", "isDefault", {USER}',
}
OWNER = {"rolesUsers": '(SELECT "tenantId" FROM users r WHERE r.id = t."userId")'}


def differences(master: Database, tenant_id: int, tenant: Database) -> list[str]:
    """Rows that the tenant lacks or should not have. Its own, with no tenantId, do not count."""
    found = []
    with master.connect() as source, tenant.connect() as target:
        for table, values in VALUES.items():
            owner = OWNER.get(table, '"tenantId"')
            select = f'SELECT ROW({values}, "createdAt", "updatedAt")::text FROM "{table}" t'
            expected = Counter(source.execute(f"{select} WHERE {owner} = {tenant_id}"))
            actual = Counter(target.execute(f"{select} WHERE {owner} IS NOT NULL"))
            found += [f"{table} lacks {row}" for (row,) in (expected - actual).elements()]
            found += [f"{table} should not have {row}" for (row,) in (actual - expected).elements()]
    return found
