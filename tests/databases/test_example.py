"""examples/spreadsheet-mysql runs as it stands."""

import datetime as dt
from decimal import Decimal

import openpyxl

from support.tenon import REPOSITORY
from vendors.flows import example


def test_a_price_list_fills_a_table(tenon, mariadb):
    shop = mariadb.create_database(
        (REPOSITORY / "examples/spreadsheet-mysql/schema.sql").read_text()
    )
    flows = example(tenon, "spreadsheet-mysql", {"connection": "shop", "url": shop.url})
    tenon.run("run", flows)
    assert shop.rows("SELECT code, name, price, valid_from FROM products ORDER BY code") == [
        ("00007", "Gift box", Decimal("0.07"), None),
        ("00012", "Longjing tea, 250 g", Decimal("68.10"), dt.date(2027, 1, 1)),
        ("00340", "紫砂壶", Decimal("1299.99"), dt.date(2027, 2, 28)),
    ]

    book = openpyxl.load_workbook(flows.with_name("prices.xlsx"))
    book.active["C4"] = 70.3
    book.active.delete_rows(5)
    book.save(flows.with_name("prices.xlsx"))
    tenon.run("run", flows)
    assert shop.rows("SELECT price, on_sale FROM products ORDER BY code") == [
        (Decimal("0.07"), 1),
        (Decimal("70.30"), 1),
        (Decimal("1299.99"), 0),
    ]
