"""Random transactions on the master's five tables, from several threads at once.

They keep every reference within its tenant, so in the end no row has a reason to be parked.
"""

import random
import threading
from contextlib import suppress

import psycopg

TENANTS = (1001, 1002)
MOST_ROWS = 80
TABLES = ("users", "organizations", "employees", "identities", "rolesUsers")

# The trigger runs once the row is locked, so "updatedAt" rises with each version of a row.
STAMP_VERSIONS = """
CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS
'BEGIN NEW."updatedAt" = clock_timestamp(); RETURN NEW; END';
""" + "".join(
    f'CREATE TRIGGER stamp BEFORE INSERT OR UPDATE ON "{table}"'
    " FOR EACH ROW EXECUTE FUNCTION stamp();"
    for table in TABLES
)


class NothingToChange(Exception):
    pass


class Writer(threading.Thread):
    def __init__(self, master, seed):
        super().__init__(daemon=True)
        self.master, self.random = master, random.Random(seed)
        self.stopping = threading.Event()
        self.commits = 0
        self.failure = None

    def run(self):
        try:
            while not self.stopping.wait(0.02):
                with suppress(psycopg.OperationalError), self.master.connect() as self.session:
                    while not self.stopping.wait(0.02):
                        self.transact()
        except Exception as failure:
            self.failure = failure

    def finish(self):
        self.stopping.set()
        self.join()
        if self.failure:
            raise self.failure
        return self.commits

    def transact(self):
        refusals = (NothingToChange, psycopg.IntegrityError, psycopg.errors.DeadlockDetected)
        # A Rollback gets out of its block when the server has gone meanwhile.
        with suppress(psycopg.Rollback, *refusals), self.session.transaction():
            for step in self.random.choices(
                list(STEPS), STEPS.values(), k=self.random.randint(1, 4)
            ):
                step(self)
            if self.random.random() < 0.1:
                raise psycopg.Rollback
            self.commits += 1

    def sql(self, statement, *parameters):
        return self.session.execute(statement, parameters)

    def name(self):
        return f"{self.random.getrandbits(48):x}"

    def pick(self, table, where="true", lock=""):
        """Some row's ID and tenant."""
        row = self.sql(
            f'SELECT id, "tenantId" FROM {table} WHERE {where}'
            f" ORDER BY md5(id::text || %s) LIMIT 1 {lock}",
            self.name(),
        ).fetchone()
        if not row:
            raise NothingToChange
        return row

    def has_room(self, table):
        return self.sql(f"SELECT count(*) FROM {table}").fetchone()[0] < MOST_ROWS

    def add_user(self):
        if self.has_room("users"):
            tenant = self.random.choice(TENANTS)
            self.sql(
                'INSERT INTO users ("tenantId", username) VALUES (%s, %s)', tenant, self.name()
            )

    def add_department(self):
        tenant = self.random.choice(TENANTS)
        if self.has_room("organizations"):
            self.sql(
                'INSERT INTO organizations ("tenantId", code, "parentId") VALUES (%s, %s, (SELECT'
                ' id FROM organizations WHERE "tenantId" = %s ORDER BY code LIMIT 1 OFFSET %s))',
                *(tenant, self.name(), tenant, self.random.randrange(20)),
            )

    def hire(self):
        user, tenant = self.pick("users", lock="FOR SHARE")
        department, _ = self.pick("organizations", f'"tenantId" = {tenant}')
        self.sql(
            'WITH e AS (INSERT INTO employees ("tenantId", "userId", code) VALUES (%s, %s, %s)'
            ' RETURNING *) INSERT INTO identities ("tenantId", "employeeId", "userId", code,'
            ' "departmentId") SELECT "tenantId", id, "userId", code, %s FROM e',
            *(tenant, user, self.name(), department),
        )

    def change_roles(self):
        """Takes no lock on the user, who may be moving to another tenant meanwhile."""
        user, _ = self.pick("users")
        old, new = self.random.sample(["admin", "auditor", "member", "payer"], 2)
        self.sql(
            self.random.choice(
                [
                    'INSERT INTO "rolesUsers" VALUES ({user}, {new!r}) ON CONFLICT DO NOTHING',
                    'INSERT INTO "rolesUsers" VALUES ({user}, {new!r}), ({user}, {old!r})',
                    'DELETE FROM "rolesUsers" WHERE ("userId", "roleName") = ({user}, {old!r})',
                    'UPDATE "rolesUsers" SET "roleName" = {new!r}'
                    ' WHERE ("userId", "roleName") = ({user}, {old!r})',
                ]
            ).format(user=user, old=old, new=new)
        )

    def edit(self):
        table, column = self.random.choice(
            [
                ("users", "nickname"),
                ("organizations", "name"),
                ("employees", "name"),
                ("identities", "title"),
            ]
        )
        row, _ = self.pick(table)
        reach = self.random.choice([0, 0, 0, 8])
        value = self.random.choice([None, self.name(), f'张\t"{self.name()}",\\\n'])
        self.sql(
            f"UPDATE {table} SET {column} = %s WHERE id BETWEEN %s AND %s", value, row, row + reach
        )

    def swap_unique_values(self):
        table, column = self.random.choice([("users", "username"), ("organizations", "code")])
        first, _ = self.pick(table, lock="FOR UPDATE")
        second, _ = self.pick(table, f"id <> {first}", "FOR UPDATE")
        held = dict(self.sql(f"SELECT id, {column} FROM {table} WHERE id IN ({first}, {second})"))
        for row, value in [(first, self.name()), (second, held[first]), (first, held[second])]:
            self.sql(f"UPDATE {table} SET {column} = %s WHERE id = %s", value, row)

    def replace_user(self):
        """Deletes a user and inserts one of that name, which the outbox logs in reverse."""
        user, _ = self.pick("users")
        key = self.random.choice(["id", "nextval('users_id_seq')"])
        self.sql(
            f"WITH gone AS (DELETE FROM users WHERE id = {user} RETURNING *)"
            f' INSERT INTO users (id, "tenantId", username) SELECT {key}, "tenantId", username'
            " FROM gone"
        )

    def move_subtree(self):
        self.sql("SELECT pg_advisory_xact_lock(1)")
        root, tenant = self.pick("organizations")
        subtree = (
            f"WITH RECURSIVE below (id) AS (SELECT {root} UNION SELECT o.id FROM organizations o"
            ' JOIN below ON o."parentId" = below.id) TABLE below'
        )
        parent, _ = self.pick("organizations", f'"tenantId" = {tenant} AND id NOT IN ({subtree})')
        self.sql('UPDATE organizations SET "parentId" = %s WHERE id = %s', parent, root)

    def dissolve_department(self):
        """Its children go to its parent, or else with it."""
        self.sql("SELECT pg_advisory_xact_lock(1)")
        department, _ = self.pick("organizations")
        if self.random.random() < 0.7:
            self.sql(
                'UPDATE organizations SET "parentId" = (SELECT "parentId" FROM organizations'
                f' WHERE id = {department}) WHERE "parentId" = {department}'
            )
        self.sql("DELETE FROM organizations WHERE id = %s", department)

    def move_user(self):
        user, tenant = self.pick("users", lock="FOR NO KEY UPDATE")
        (other,) = set(TENANTS) - {tenant}
        self.sql('UPDATE users SET "tenantId" = %s WHERE id = %s', other, user)
        self.sql('UPDATE employees SET "tenantId" = %s WHERE "userId" = %s', other, user)
        self.sql('DELETE FROM identities WHERE "userId" = %s', user)

    def delete_user(self):
        self.sql("DELETE FROM users WHERE id = %s", self.pick("users")[0])

    def undo_a_step(self):
        with self.session.transaction():
            self.delete_user()
            raise psycopg.Rollback

    def linger(self):
        self.stopping.wait(self.random.uniform(0.1, 0.6))

    def replace_a_crowd(self):
        """Makes a batch that is large enough for COPY, and for the receiver to cache its IDs."""
        tenant = self.random.choice(TENANTS)
        self.sql("DELETE FROM identities WHERE code = 'crowd' AND \"tenantId\" = %s", tenant)
        self.sql(
            'INSERT INTO identities ("tenantId", code, title)'
            " SELECT %s, 'crowd', n FROM generate_series(1, 110) n",
            tenant,
        )

    def flood_the_outbox(self):
        """Logs over a chunk of rows for no tenant, so that a window is moved in parts."""
        self.sql('INSERT INTO identities ("tenantId") SELECT 0 FROM generate_series(1, 5100)')
        self.sql('DELETE FROM identities WHERE "tenantId" = 0')


STEPS = {
    Writer.add_user: 14,
    Writer.add_department: 12,
    Writer.hire: 10,
    Writer.change_roles: 20,
    Writer.edit: 20,
    Writer.swap_unique_values: 5,
    Writer.replace_user: 3,
    Writer.move_subtree: 6,
    Writer.dissolve_department: 3,
    Writer.move_user: 6,
    Writer.delete_user: 3,
    Writer.undo_a_step: 2,
    Writer.linger: 2,
    Writer.replace_a_crowd: 1.5,
    Writer.flood_the_outbox: 0.15,
}
