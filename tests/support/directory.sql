-- Accounts and organisation: the five tables that a master and its tenants share.

CREATE TABLE users (
    id           bigserial PRIMARY KEY,
    "tenantId"   bigint,
    username     text NOT NULL UNIQUE,
    nickname     text,
    email        text,
    phone        text,
    password     text,
    "resetToken" text,
    profile      jsonb,
    "createdAt"  timestamptz NOT NULL DEFAULT now(),
    "updatedAt"  timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE organizations (
    id          bigint PRIMARY KEY,
    "tenantId"  bigint,
    "parentId"  bigint REFERENCES organizations ON DELETE CASCADE,
    code        text UNIQUE,
    name        text,
    kind        text,
    sort        integer,
    budget      numeric,
    "createdAt" timestamptz NOT NULL DEFAULT now(),
    "updatedAt" timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON organizations ("parentId");

CREATE TABLE employees (
    id          bigint PRIMARY KEY,
    "tenantId"  bigint,
    "userId"    bigint REFERENCES users ON DELETE CASCADE,
    code        text UNIQUE,
    name        text,
    status      text,
    salary      numeric(14, 2),
    "hiredOn"   date,
    "createdAt" timestamptz NOT NULL DEFAULT now(),
    "updatedAt" timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON employees ("userId");

CREATE TABLE identities (
    id             bigint PRIMARY KEY,
    "tenantId"     bigint,
    "employeeId"   bigint REFERENCES employees ON DELETE CASCADE,
    "departmentId" bigint REFERENCES organizations ON DELETE CASCADE,
    "userId"       bigint REFERENCES users ON DELETE CASCADE,
    code           text,
    title          text,
    "isMain"       boolean,
    "createdAt"    timestamptz NOT NULL DEFAULT now(),
    "updatedAt"    timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON identities ("employeeId");
CREATE INDEX ON identities ("departmentId");
CREATE INDEX ON identities ("userId");

CREATE TABLE "rolesUsers" (
    "userId"    bigint REFERENCES users ON DELETE CASCADE,
    "roleName"  text,
    "isDefault" boolean,
    "createdAt" timestamptz NOT NULL DEFAULT now(),
    "updatedAt" timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY ("userId", "roleName")
);
