CREATE TABLE products (
    id         bigserial PRIMARY KEY,
    "tenantId" bigint,
    sku        text NOT NULL UNIQUE,
    name       text NOT NULL,
    price      numeric(18, 4) NOT NULL,
    "buyerId"  bigint REFERENCES users ON DELETE SET NULL
);
