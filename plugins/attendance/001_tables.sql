CREATE TABLE clock_ins (
    employee_code text NOT NULL,
    at            timestamptz NOT NULL,
    device        text,
    PRIMARY KEY (employee_code, at)
);
