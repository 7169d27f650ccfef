"""Tables and queries as sources."""

from decimal import Decimal

import pytest
from databases.flows import delivered, only_mysql, only_postgres, reading

ORDERS = "CREATE TABLE t (id serial PRIMARY KEY, note text, at timestamp(6))"


def rows_read(tenon, path):
    (summary,) = tenon.json("run", path)
    return summary["read"]


def ids(tenon):
    return [record["id"] for record in delivered(tenon)]


def test_common_types_arrive_exact(tenon, kind, create):
    binary, truth, instant, single, spelt = {
        "postgres": ("bytea", "boolean", "timestamptz", "real", r"'\x00ff10', true"),
        "mysql": ("blob", "bit(1)", "timestamp(5) NULL", "float", "x'00ff10', 1"),
    }[kind]
    moment = "2026-01-31 08:00:00.12345" + ("+08" if kind == "postgres" else "")
    create(f"""
        CREATE TABLE t (id bigint PRIMARY KEY, amount decimal(40, 12), at timestamp(6), day date,
            doc json, raw {binary}, flag {truth}, instant {instant}, ratio double precision,
            single {single}, note text, nothing int);
        INSERT INTO t VALUES (9223372036854775807, 1234567890123456789012345678.000000000010,
            '2026-01-31 23:59:59.999999', '2026-01-31', '{{"n": 9007199254740993.10}}', {spelt},
            '{moment}', 0.30000000000000004, 1234567.5, '{"货😀" * 400}', NULL)""")
    tenon.run("run", reading(tenon, kind, table="t"))
    assert delivered(tenon) == [
        {
            "id": 9223372036854775807,
            "amount": Decimal("1234567890123456789012345678.000000000010"),
            "at": "2026-01-31 23:59:59.999999",
            "day": "2026-01-31",
            "doc": {"n": Decimal("9007199254740993.10")},
            "raw": "AP8Q",
            "flag": True,
            "instant": "2026-01-31 00:00:00.12345+00:00",
            "ratio": Decimal("0.30000000000000004"),
            "single": Decimal("1234567.5"),
            "note": "货😀" * 400,
            "nothing": None,
        }
    ]


@only_mysql
def test_bits_keep_their_value_through_an_expression(tenon, kind, create):
    create("CREATE TABLE t (id int PRIMARY KEY, f bit(1), n bit(8)); INSERT INTO t VALUE (1, 1, 5)")
    query = "SELECT id, IFNULL(f, f) paid, (SELECT n FROM t x WHERE x.id = t.id) n FROM t"
    tenon.run("run", reading(tenon, kind, query=query, key="id"))
    (row,) = delivered(tenon)
    assert (row["paid"] is True, row["n"]) == (True, 5)


@only_postgres
def test_arrays_and_money_arrive_as_lists_and_numbers(tenon, kind, create):
    create("""CREATE TABLE t (id int PRIMARY KEY, tags text[], price money, odd numeric);
        INSERT INTO t VALUES (1, '{"a,b",NULL}', -1234.5, 'NaN')""")
    tenon.run("run", reading(tenon, kind, table="t"))
    wanted = {"id": 1, "tags": ["a,b", None], "price": Decimal("-1234.50"), "odd": "NaN"}
    assert delivered(tenon) == [wanted]


def test_pages_of_a_compound_key_resume_after_a_crash(tenon, kind, create):
    shop = "enum('z', 'a', 'm')" if kind == "mysql" else "text"
    rows = [(s, 9007199254740992 + n, f"{s}{n}") for s in "amz" for n in range(5)]
    create(f"""CREATE TABLE t (shop {shop}, n bigint, id text, PRIMARY KEY (shop, n));
        INSERT INTO t VALUES {", ".join(map(str, rows))}""")
    path = reading(tenon, kind, table="t", page=2)
    tenon.crash("flow.after-commit:4", "run", path)
    assert rows_read(tenon, path) < len(rows)
    assert ids(tenon) == [row[2] for row in rows]


def test_a_key_that_repeats_or_is_null_loses_no_row(tenon, kind, create):
    database = create(
        "CREATE TABLE t (id int, k int); INSERT INTO t VALUES (1,1),(2,2),(3,2),(4,3),(5,3),(6,4)"
    )
    path = reading(tenon, kind, table="t", key="k", page=2)
    tenon.run("run", path)
    assert sorted(ids(tenon)) == [1, 2, 3, 4, 5, 6]
    database.execute("INSERT INTO t VALUES (7, NULL)")
    assert 'the key "k" is NULL' in tenon.run("run", path, expect=1).stderr
    database.execute("UPDATE t SET k = 3 WHERE id = 7")
    assert "more than a page of rows has the key" in tenon.run("run", path, expect=1).stderr


def test_large_rows_make_short_pages(tenon, kind, create):
    body = "longtext" if kind == "mysql" else "text"
    values = ", ".join(f"({n}, repeat('x', 800000))" for n in range(8))
    create(f"CREATE TABLE t (id int PRIMARY KEY, body {body}); INSERT INTO t VALUES {values}")
    tenon.run("run", reading(tenon, kind, table="t", flow={"map": {"id": "{{ id }}"}}))
    assert ids(tenon) == list(range(8))
    assert len(tenon.json("jobs", "read", "--kind", "source")) >= 3


def test_values_of_a_template_are_parameters(tenon, kind, create):
    odd = "x' OR '1'='1 \\ ? $1"
    database = create(ORDERS)
    database.execute("INSERT INTO t (note) VALUES (%s), ('other'), (%s)", [odd, odd])
    query = "SELECT id FROM t WHERE note = '{{ vars.note }}' AND id > {{ vars.least }};\n"
    variables = {"vars": {"note": odd, "least": 1}}
    tenon.run("run", reading(tenon, kind, query=query, key="id", flow=variables))
    assert ids(tenon) == [3]
    path = reading(tenon, kind, query="SELECT id FROM {{ 't' }}", key="id")
    assert "one whole value" in tenon.run("run", path, expect=1).stderr


@pytest.mark.parametrize(("column", "keys"), [("id", {}), ("id", {"overlap": "0s"}), ("at", {})])
def test_a_late_commit_is_read(tenon, kind, create, column, keys):
    database = create(ORDERS + "; INSERT INTO t (at) VALUES ('2026-01-01')")
    path = reading(tenon, kind, table="t", incremental=column, **keys)
    assert rows_read(tenon, path) == 1
    with database.connect(autocommit=False) as slow:
        slow.cursor().execute("INSERT INTO t (at) VALUES ('2026-01-02')")
        database.execute("INSERT INTO t (at) VALUES ('2026-01-03')")
        assert [rows_read(tenon, path) for _ in range(3)] == [1, 0, 0]
        slow.commit()
    tenon.run("run", path)
    assert ids(tenon) == [1, 3, 2]
    assert rows_read(tenon, path) == 0


def test_ties_nulls_and_future_times_hide_nothing(tenon, kind, create):
    database = create(
        ORDERS + "; INSERT INTO t (at) VALUES ('2026-01-01'), ('2026-01-02'), ('2999-01-01')"
    )
    path = reading(tenon, kind, table="t", incremental="at", overlap="0s")
    tenon.run("run", path)
    database.execute("INSERT INTO t (at) VALUES ('2026-01-02'), (NULL)")
    assert rows_read(tenon, path) == 4  # all but the first, which has settled
    database.execute("UPDATE t SET note = 'in the same instant' WHERE id = 2")
    tenon.run("run", path)
    assert ids(tenon) == [1, 2, 3, 4, 5, 2]


def test_a_table_that_starts_again_is_read_again(tenon, kind, create):
    database = create(ORDERS + "; INSERT INTO t (id) VALUES (100)")
    path = reading(tenon, kind, table="t", incremental="id", overlap="0s")
    tenon.run("run", path)
    database.execute("TRUNCATE t; INSERT INTO t (id) VALUES (1)")
    tenon.run("run", path)
    assert ids(tenon) == [100, 1]


@only_mysql
def test_hidden_transactions_leave_every_row_unsettled(tenon, kind, mariadb):
    database = mariadb.create_database(ORDERS, sees_transactions=False)
    tenon.env["DB"] = database.url
    path = reading(tenon, kind, table="t", incremental="at")
    with database.connect(autocommit=False) as slow:
        slow.cursor().execute("INSERT INTO t (at) VALUES ('2026-01-01')")
        database.execute("INSERT INTO t (at) VALUES ('2026-02-01')")
        assert "PROCESS privilege" in tenon.run("run", path).stderr
        assert rows_read(tenon, path) == 0
        slow.commit()
    tenon.run("run", path)
    assert ids(tenon) == [2, 1]


def test_rows_that_an_incremental_read_passes_over_are_not_missing(tenon, kind, create):
    create(ORDERS + "; INSERT INTO t (id) VALUES (1), (2)")
    path = reading(tenon, kind, {"on_missing": "flag"}, table="t", incremental="id")
    tenon.run("run", path)
    assert tenon.json("run", path)[0]["missing"] == 0
