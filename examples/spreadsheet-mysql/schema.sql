CREATE TABLE products (
    id         bigint AUTO_INCREMENT PRIMARY KEY,
    code       varchar(20) NOT NULL UNIQUE,
    name       varchar(100) NOT NULL,
    price      decimal(12, 2) NOT NULL,
    valid_from date,
    on_sale    boolean NOT NULL
);
