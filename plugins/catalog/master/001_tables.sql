CREATE TABLE products (
    id         bigserial PRIMARY KEY,
    "tenantId" bigint NOT NULL,
    sku        text NOT NULL,
    name       text NOT NULL,
    price      numeric(18, 4) NOT NULL,
    "buyerId"  bigint REFERENCES users ON DELETE SET NULL,
    UNIQUE ("tenantId", sku)
);
