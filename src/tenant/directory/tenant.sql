-- The directory in a tenant's database. It demands little, since the master may be an application
-- with rules of its own. Never edit this file: databases note its checksum.

CREATE TABLE users (
    id          bigserial PRIMARY KEY,
    "sourceId"  bigint,
    "tenantId"  bigint,
    username    text UNIQUE,
    nickname    text,
    email       text,
    phone       text,
    password    text,
    "createdAt" timestamptz DEFAULT now(),
    "updatedAt" timestamptz DEFAULT now()
);

CREATE TABLE organizations (
    id          bigserial PRIMARY KEY,
    "sourceId"  bigint,
    "tenantId"  bigint,
    "parentId"  bigint REFERENCES organizations,
    code        text,
    name        text,
    sort        bigint,
    "createdAt" timestamptz DEFAULT now(),
    "updatedAt" timestamptz DEFAULT now()
);
CREATE INDEX ON organizations ("parentId");

CREATE TABLE employees (
    id          bigserial PRIMARY KEY,
    "sourceId"  bigint,
    "tenantId"  bigint,
    "userId"    bigint REFERENCES users ON DELETE SET NULL,
    code        text,
    name        text,
    "createdAt" timestamptz DEFAULT now(),
    "updatedAt" timestamptz DEFAULT now()
);
CREATE INDEX ON employees ("userId");

CREATE TABLE identities (
    id             bigserial PRIMARY KEY,
    "sourceId"     bigint,
    "tenantId"     bigint,
    "employeeId"   bigint REFERENCES employees ON DELETE CASCADE,
    "departmentId" bigint REFERENCES organizations ON DELETE CASCADE,
    "userId"       bigint REFERENCES users ON DELETE SET NULL,
    title          text,
    "isMain"       boolean,
    "createdAt"    timestamptz DEFAULT now(),
    "updatedAt"    timestamptz DEFAULT now()
);
CREATE INDEX ON identities ("employeeId");
CREATE INDEX ON identities ("departmentId");
CREATE INDEX ON identities ("userId");

CREATE TABLE "rolesUsers" (
    "userId"    bigint REFERENCES users ON DELETE CASCADE,
    "roleName"  text,
    "createdAt" timestamptz DEFAULT now(),
    "updatedAt" timestamptz DEFAULT now(),
    PRIMARY KEY ("userId", "roleName")
);
