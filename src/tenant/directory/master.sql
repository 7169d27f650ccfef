-- The directory on a master that has no application of its own. Keys are unique within a tenant,
-- in any letter case.

-- Seconds since November 2020 and a counter: 53 bits, which JavaScript reads exactly.
CREATE SEQUENCE snowflake_counter MINVALUE 0 MAXVALUE 2097151 CYCLE;
CREATE FUNCTION snowflake() RETURNS bigint LANGUAGE sql
    RETURN (extract(epoch FROM clock_timestamp())::bigint - 1605024000) << 21
           | nextval('snowflake_counter');

CREATE TABLE users (
    id          bigserial PRIMARY KEY,
    "tenantId"  bigint NOT NULL,
    username    text NOT NULL,
    nickname    text,
    email       text,
    phone       text,
    password    text,
    "createdAt" timestamptz NOT NULL DEFAULT now(),
    "updatedAt" timestamptz NOT NULL DEFAULT now()
);
CREATE UNIQUE INDEX users_key ON users ("tenantId", lower(username));
COMMENT ON TABLE users IS 'tenon directory 1';

CREATE TABLE organizations (
    id          bigint PRIMARY KEY DEFAULT snowflake(),
    "tenantId"  bigint NOT NULL,
    "parentId"  bigint REFERENCES organizations,
    code        text NOT NULL DEFAULT snowflake()::text,
    name        text NOT NULL,
    sort        integer,
    "createdAt" timestamptz NOT NULL DEFAULT now(),
    "updatedAt" timestamptz NOT NULL DEFAULT now()
);
CREATE UNIQUE INDEX organizations_key ON organizations ("tenantId", lower(code));
CREATE UNIQUE INDEX organizations_path
    ON organizations ("tenantId", coalesce("parentId", 0), lower(name));
CREATE INDEX ON organizations ("parentId");

CREATE TABLE employees (
    id          bigint PRIMARY KEY DEFAULT snowflake(),
    "tenantId"  bigint NOT NULL,
    "userId"    bigint CONSTRAINT employees_account UNIQUE REFERENCES users ON DELETE SET NULL,
    code        text NOT NULL DEFAULT snowflake()::text,
    name        text NOT NULL,
    "createdAt" timestamptz NOT NULL DEFAULT now(),
    "updatedAt" timestamptz NOT NULL DEFAULT now()
);
CREATE UNIQUE INDEX employees_key ON employees ("tenantId", lower(code));

CREATE TABLE identities (
    id             bigint PRIMARY KEY DEFAULT snowflake(),
    "tenantId"     bigint NOT NULL,
    "employeeId"   bigint NOT NULL REFERENCES employees ON DELETE CASCADE,
    "departmentId" bigint NOT NULL REFERENCES organizations,
    "userId"       bigint REFERENCES users ON DELETE SET NULL,
    title          text,
    "isMain"       boolean NOT NULL DEFAULT false,
    "createdAt"    timestamptz NOT NULL DEFAULT now(),
    "updatedAt"    timestamptz NOT NULL DEFAULT now(),
    UNIQUE ("employeeId", "departmentId")
);
CREATE INDEX ON identities ("tenantId");
CREATE INDEX ON identities ("departmentId");
CREATE INDEX ON identities ("userId");

CREATE TABLE "rolesUsers" (
    "userId"    bigint REFERENCES users ON DELETE CASCADE,
    "roleName"  text,
    "createdAt" timestamptz NOT NULL DEFAULT now(),
    "updatedAt" timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY ("userId", "roleName")
);
