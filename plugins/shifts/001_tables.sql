CREATE TABLE shifts (
    employee_id bigint NOT NULL REFERENCES employees ON DELETE CASCADE,
    starts_at   timestamptz NOT NULL,
    ends_at     timestamptz NOT NULL CHECK (ends_at > starts_at),
    PRIMARY KEY (employee_id, starts_at)
);
