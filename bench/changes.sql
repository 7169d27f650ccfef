-- What the sync workloads write on the master. Row i of each table belongs to tenant i % tenants,
-- and so does its ID, which lets logical replication filter on the primary key alone.

CREATE FUNCTION user_id(i bigint) RETURNS bigint IMMUTABLE RETURN 10000 + i;
CREATE FUNCTION snowflake(i bigint) RETURNS bigint IMMUTABLE RETURN 7000000000000000000 + i;

-- Adds rows `first` to `last` to table number `t`. They refer to row `parent`, or else to their
-- namesakes in the other tables.
CREATE PROCEDURE add_rows(t int, first bigint, last bigint, tenants int, parent bigint = NULL)
LANGUAGE plpgsql AS $$
BEGIN
    CASE t
    WHEN 0 THEN
        INSERT INTO users (id, "tenantId", username, nickname, email, phone, password, profile)
        SELECT user_id(i), 1001 + i % tenants, 'user' || i, '用户' || i, i || '@example.com',
               13800000000 + i, md5(i::text), '{"theme": "dark", "lang": "zh-CN"}'
        FROM generate_series(first, last) i;
    WHEN 1 THEN
        INSERT INTO organizations (id, "tenantId", "parentId", code, name, kind, sort, budget)
        SELECT snowflake(i), 1001 + i % tenants,
               CASE WHEN i >= tenants THEN
                   snowflake(coalesce(parent, i / tenants / 8 * tenants + i % tenants)) END,
               'org' || i, '部门' || i, 'department', i % 100, i * 12.25
        FROM generate_series(first, last) i;
    WHEN 2 THEN
        INSERT INTO employees (id, "tenantId", "userId", code, name, status, salary, "hiredOn")
        SELECT snowflake(i), 1001 + i % tenants, user_id(coalesce(parent, i)), 'emp' || i,
               '员工' || i, 'active', 8000 + i % 9000 * 1.01, date '2020-01-01' + (i % 2000)::int
        FROM generate_series(first, last) i;
    WHEN 3 THEN
        INSERT INTO identities (id, "tenantId", "employeeId", "departmentId", "userId", code,
                                title, "isMain")
        SELECT snowflake(i), 1001 + i % tenants, snowflake(coalesce(parent, i)),
               snowflake(coalesce(parent, i)), user_id(coalesce(parent, i)), 'idn' || i, '专员', true
        FROM generate_series(first, last) i;
    WHEN 4 THEN
        INSERT INTO "rolesUsers" ("userId", "roleName", "isDefault")
        SELECT user_id(coalesce(parent, i)), 'role' || i, false FROM generate_series(first, last) i;
    END CASE;
END $$;

-- Five statements in one transaction.
CREATE PROCEDURE add_to_all(first bigint, last bigint, tenants int) LANGUAGE plpgsql AS $$
BEGIN
    FOR t IN 0..4 LOOP
        CALL add_rows(t, first, last, tenants);
    END LOOP;
END $$;

CREATE PROCEDURE update_row(t int, i bigint, n bigint) LANGUAGE plpgsql AS $$
BEGIN
    CASE t
    WHEN 0 THEN
        UPDATE users SET nickname = '昵称' || n, "updatedAt" = now() WHERE id = user_id(i);
    WHEN 1 THEN
        UPDATE organizations SET budget = n * 0.75, "updatedAt" = now() WHERE id = snowflake(i);
    WHEN 2 THEN
        UPDATE employees SET salary = n * 0.25, "updatedAt" = now() WHERE id = snowflake(i);
    WHEN 3 THEN
        UPDATE identities SET title = '职位' || n, "updatedAt" = now() WHERE id = snowflake(i);
    WHEN 4 THEN
        UPDATE "rolesUsers" SET "isDefault" = NOT "isDefault", "updatedAt" = now()
        WHERE "userId" = user_id(i) AND "roleName" = 'role' || i;
    END CASE;
    ASSERT FOUND;
END $$;

-- 5 * `size` one-row transactions on tables of `size` rows: 60% update, 30% insert, 10% delete.
-- Deletes take the first quarter of the two tables that nothing refers to, so none cascades.
CREATE PROCEDURE mixed(size bigint, tenants int) LANGUAGE plpgsql AS $$
DECLARE
    t int;
    i bigint;
BEGIN
    PERFORM setseed(0.5);
    FOR n IN 0 .. 5 * size - 1 LOOP
        t := n / 10 % 5;
        i := size / 4 + floor(random() * (size - size / 4));
        IF n % 10 < 6 THEN
            CALL update_row(t, i, n);
        ELSIF n % 10 < 9 THEN
            CALL add_rows(t, (size + n) * tenants + i % tenants, (size + n) * tenants + i % tenants,
                          tenants, i);
        ELSIF n % 20 = 9 THEN
            DELETE FROM identities WHERE id = snowflake(n / 20);
            ASSERT FOUND;
        ELSE
            DELETE FROM "rolesUsers" WHERE "userId" = user_id(n / 20) AND "roleName" = 'role' || n / 20;
            ASSERT FOUND;
        END IF;
        COMMIT;
    END LOOP;
END $$;

-- 5 * `size` one-row updates, which fall on a hundredth of the rows.
CREATE PROCEDURE hot(size bigint) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM setseed(0.5);
    FOR n IN 0 .. 5 * size - 1 LOOP
        CALL update_row(n % 5, floor(random() * size / 100)::bigint, n);
        COMMIT;
    END LOOP;
END $$;
