"""Every value arrives exactly, by load and by live change."""

import pytest

TYPES = """
    CREATE TYPE mood AS ENUM ('calm', 'a "b",c');
    CREATE TYPE pair AS (n numeric, t text);
    CREATE DOMAIN code AS varchar(8) CHECK (VALUE <> 'bad');
"""
SAMPLES = {
    "bigint": ["9223372036854775807", "9223372036854775806", "-9223372036854775808"],
    "smallint": ["-32768"],
    "numeric": ["12345678901234567890.123456789012345678900", "0.00000001", "NaN", "-Infinity"],
    "numeric(14,2)": ["1.50"],
    "float8": ["0.30000000000000004", "5e-324", "-0", "Infinity", "1e+300"],
    "real": ["3.4028235e+38", "NaN"],
    "money": ["-1234.56"],
    "bool": ["t", "f"],
    "text": ["", " ", "\\N", "NULL", 'a"b\\c,(d)\t\r\n\b\f\v\x01', "张三😀'; --", "\\.", "007"],
    "char(5)": ["ab"],
    "code": ["x y"],
    "bytea": ["\\x00ff5c22", "\\x"],
    "date": ["2026-02-03", "0044-03-15 BC", "infinity"],
    "timestamp": ["2026-02-03 04:05:06.123456"],
    "timestamptz": ["2026-02-03 04:05:06.123456+08", "1900-01-01 00:00:00+08:05:43"],
    "time": ["24:00:00"],
    "timetz": ["01:02:03.000004+05:30"],
    "interval": ["-1 year +2 mons -3 days +04:05:06.000007", "-1 days -02:00:00"],
    "uuid": ["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"],
    "json": ["null", ' {"a": 1, "a" :  1.000, "nul": "\\u0000"} ', '"text"'],
    "jsonb": ["null", '{"id": 12345678901234567890123, "price": 1.10}'],
    "xml": ["text <b>and</b> tags"],
    "int[]": ["{}", "[2:3][0:1]={{1,NULL},{3,4}}"],
    "text[]": ['{"a,b","\\"",NULL,"NULL",""}'],
    "daterange": ["[2026-02-03,2026-03-04)", "empty"],
    "tstzmultirange": ['{["2026-02-03 00:00+08",)}'],
    "inet": ["192.0.2.1", "2001:db8::/32"],
    "macaddr": ["08:00:2b:01:02:03"],
    "bit(4)": ["0101"],
    "varbit": ["", "101"],
    "point": ["(0.1,1e-20)"],
    "tsvector": ["'a b':1A c:2"],
    "mood": ['a "b",c'],
    "pair": ['(1.0,"x,""y")', "(,)"],
}
COLUMNS = ", ".join(f"c{n} {kind}" for n, kind in enumerate(SAMPLES))
NAMES = ", ".join(f"c{n}" for n in range(len(SAMPLES)))
ODD_SETTINGS = {
    "DateStyle": "SQL, DMY",
    "IntervalStyle": "sql_standard",
    "TimeZone": "Asia/Shanghai",
    "extra_float_digits": "-5",
    "bytea_output": "escape",
}


def sample_rows():
    longest = max(map(len, SAMPLES.values()))
    return [
        [[*values, None][n % (len(values) + 1)] for values in SAMPLES.values()]
        for n in range(longest + 1)
    ]


def contents(database):
    with database.connect() as connection:
        for name in ODD_SETTINGS:
            connection.execute(
                "SELECT set_config(name, boot_val, false) FROM pg_settings WHERE name = %s", [name]
            )
        return connection.execute(
            f"SELECT tag, ROW({NAMES})::text FROM things ORDER BY 1"
        ).fetchall()


def test_every_type_arrives_exact_by_load_insert_copy_and_update(custom):
    rig = custom(
        f"{TYPES} CREATE TABLE things (id bigserial PRIMARY KEY, tag int, {COLUMNS})",
        {"things": {"tenant": "all"}},
    )
    with rig.master.connect() as connection:
        connection.cursor().executemany(
            f"INSERT INTO things (tag, {NAMES}) VALUES ({', '.join(['%s'] * (len(SAMPLES) + 1))})",
            [[n, *row] for n, row in enumerate(sample_rows())],
        )
    for name, value in ODD_SETTINGS.items():
        rig.master.execute(f"ALTER DATABASE {rig.master.name} SET {name} = '{value}'")
    rig.a.execute(f"ALTER DATABASE {rig.a.name} SET TimeZone = 'America/New_York'")
    rig.a.execute(f"ALTER DATABASE {rig.a.name} SET DateStyle = 'SQL, MDY'")

    for change in [
        "SELECT",
        f"INSERT INTO things (tag, {NAMES}) SELECT tag + 10, {NAMES} FROM things",
        f"""INSERT INTO things (tag, {NAMES})
            SELECT tag + n * 100, {NAMES} FROM things, generate_series(1, 10) n""",
        f"UPDATE things t SET ({NAMES}) = (SELECT {NAMES} FROM things WHERE tag = (t.tag + 1) % 9)",
    ]:
        rig.master.execute(change)
        rig.run()
        assert contents(rig.a) == contents(rig.master)
    assert rig.command("verify").rows == []


def test_adjacent_long_ids_stay_distinct(solo):
    ids = [9223372036854775806, 9223372036854775807]
    solo.run()
    for key in ids:
        solo.master.execute("INSERT INTO users VALUES (%s, 1001, %s)", [key, str(key)])

    solo.converge()

    assert solo.a.column('SELECT "sourceId" FROM users ORDER BY username') == ids


def test_identity_and_generated_columns_work(custom):
    rig = custom(
        """CREATE TABLE lines (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
           serial int GENERATED ALWAYS AS IDENTITY, price numeric,
           twice numeric GENERATED ALWAYS AS (price * 2) STORED)""",
        {"lines": {"tenant": "all"}},
    )
    rig.a.execute("INSERT INTO lines (price) VALUES (0)")
    rig.master.execute("INSERT INTO lines (price) VALUES (1.25)")
    rig.run()
    rig.master.execute("UPDATE lines SET price = 4")

    rig.run()

    assert rig.a.rows('SELECT id, serial, twice FROM lines WHERE "sourceId" = 1') == [(2, 1, 8)]


@pytest.mark.parametrize(
    ("wide", "narrow", "fits", "does_not"),
    [
        ("numeric", "numeric(10,2)", "1.25", "1.255"),
        ("timestamp", "timestamp(0)", "2026-01-01 10:00:00", "2026-01-01 10:00:00.5"),
        ("text", "varchar(3)", "abc", "abcd"),
        ("float8", "real", "0.5", "0.1234567891"),
    ],
)
def test_value_that_the_tenant_would_round_or_cut_is_parked(custom, wide, narrow, fits, does_not):
    table = "CREATE TABLE things (id bigint PRIMARY KEY, value {})"
    rig = custom(table.format(wide), {"things": {"tenant": "all"}}, table.format(narrow))
    rig.master.execute("INSERT INTO things VALUES (1, %s), (2, %s)", [fits, does_not])
    rig.follow()

    assert rig.await_parked(lambda rows: [row["key"] for row in rows] == ["2"])
    assert rig.a.column("SELECT value::text FROM things") == [fits]
