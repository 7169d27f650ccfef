# DingTalk's directory goes into the master database as tenant 1001's, and the sync takes it on to
# that tenant's own database. Both have the tables of tests/support/directory.sql, and the master
# needs master.sql too.
#
# DingTalk's IDs are unique only within a company, so each code starts with the tenant's.
flow: departments
schedule: 15m
vars: { tenant: 1001 }
source: { dingtalk: departments, on_missing: delete }
map:
  tenantId: "{{ vars.tenant }}"
  code: "{{ vars.tenant }}-{{ dept_id }}"
  name: "{{ name }}"
  parentId: "{{ vars.tenant ~ '-' ~ parent_id if parent_id is defined else none }}"
target:
  postgres:
    connection: master
    table: organizations
    key: code
    refs: { parentId: { table: organizations, key: code } }
delete:
  postgres: { connection: master, table: organizations, key: code }
---
flow: employees
schedule: 15m
vars: { tenant: 1001 }
source: { dingtalk: users, on_missing: delete }
map:
  tenantId: "{{ vars.tenant }}"
  code: "{{ vars.tenant }}-{{ userid }}"
  name: "{{ name }}"
  status: active
target:
  postgres: { connection: master, table: employees, key: code }
# Someone who has left keeps their row.
delete:
  map: { code: "{{ vars.tenant }}-{{ userid }}", status: left }
  postgres: { connection: master, table: employees, key: code, action: update }
---
# A row for each department that someone is in.
flow: identities
schedule: 15m
vars: { tenant: 1001 }
source:
  dingtalk: users
  for_each: { flow: departments, keep: department }
  id: [userid, department.dept_id]
  on_missing: delete
map:
  tenantId: "{{ vars.tenant }}"
  code: "{{ vars.tenant }}-{{ department.dept_id }}-{{ userid }}"
  # The IDs that the master gave. A record waits until both rows are there.
  employeeId: "{{ lookup('employees', userid).result.id }}"
  departmentId: "{{ lookup('departments', department.dept_id).result.id }}"
target:
  postgres: { connection: master, table: identities, key: code }
delete:
  # Without the look-ups, which no longer find someone who has left.
  map: { code: "{{ vars.tenant }}-{{ department.dept_id }}-{{ userid }}" }
  postgres: { connection: master, table: identities, key: code }
---
sync: directory
master: ${MASTER_URL}
tables:
  users: { tenant: tenantId, exclude: [resetToken] }
  organizations: { tenant: tenantId }
  employees: { tenant: tenantId }
  identities: { tenant: tenantId }
instances:
  - { tenant: 1001, id: acme, database: "${ACME_URL}" }
