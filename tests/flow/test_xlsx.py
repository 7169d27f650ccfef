"""Workbooks as sources: some saved by openpyxl, and some with the markup that Excel writes."""

import datetime as dt
import io
import zipfile

import openpyxl
import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904, CALENDAR_WINDOWS_1900

from flow.file_flows import complaint_about, file_flow, records_of

LINKS = "xl/_rels/workbook.xml.rels"
COMPOUND_FILE = bytes.fromhex("D0CF11E0A1B11AE1") + bytes(504)


def book_of(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


def packed(rows, strings=""):
    """A workbook with the columns id and v, and then these rows as markup."""
    saved, result = io.BytesIO(), io.BytesIO()
    book_of().save(saved)
    header = "".join(f'<c t="inlineStr"><is><t>{name}</t></is></c>' for name in ("id", "v"))
    sheet = f"<worksheet><sheetData><row>{header}</row>{rows}</sheetData></worksheet>"
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(result, "w", zipfile.ZIP_DEFLATED) as new:
        parts = {name: old.read(name) for name in old.namelist()}
        parts["xl/worksheets/sheet1.xml"] = sheet
        parts["xl/texts.xml"] = f"<sst>{strings}</sst>"
        link = b'<Relationship Id="texts" Type="/sharedStrings" Target="texts.xml"/></'
        parts[LINKS] = parts[LINKS].replace(b"</", link)
        for name, content in parts.items():
            new.writestr(name, content)
    return result.getvalue()


def rows_of(*cells):
    return "".join(f"<row><c><v>{n}</v></c>{cell}</row>" for n, cell in enumerate(cells))


def values_as_written(tenon):
    tenon.run("run", file_flow(tenon, "in.xlsx"))
    lines = (tenon.folder / "out.jsonl").read_text().splitlines()
    return [line.partition('"v":')[2][:-1] for line in lines]


@pytest.mark.parametrize(
    ("epoch", "iso"),
    [(CALENDAR_WINDOWS_1900, False), (CALENDAR_MAC_1904, False), (CALENDAR_WINDOWS_1900, True)],
    ids=["1900", "1904", "iso"],
)
def test_cells_read_as_their_format_means_them(tenon, epoch, iso):
    cases = [
        (dt.date(2026, 1, 31), "mm-dd-yy", '"2026-01-31"'),
        (dt.date(2024, 2, 29), '[$-804]yyyy"年"m"月"d"日";@', '"2024-02-29"'),
        (dt.datetime(2026, 1, 31, 23, 59, 59), "m/d/yy h:mm", '"2026-01-31 23:59:59"'),
        (dt.datetime(2026, 1, 31, 8), "yyyy-mm-dd", '"2026-01-31 08:00:00"'),
        (dt.time(8, 30), "h:mm AM/PM", '"08:30:00"'),
        (1.5, "[h]:mm", '"36:00:00"'),
        (7, "000", '"007"'),
        (12345, "000", '"12345"'),
        (10023, '"SKU"000\\-0000', '"SKU001-0023"'),
        ("007", "@", '"007"'),
        (1234.5, '#,##0.00 "USD";[Red]-#,##0.00', "1234.50"),
        (1234.5, "#,##0.00 RMB", "1234.50"),
        (1.005, "0.00", "1.005"),
        (0.13, "0%", "0.13"),
        (3, '0 "days"', "3"),
        (1e-7, "General", "0.0000001"),
        (False, "General", "false"),
    ]
    book = book_of(["id", "v"], *([n, case[0]] for n, case in enumerate(cases)))
    book.epoch, book.iso_dates = epoch, iso
    for n, case in enumerate(cases):
        book.active.cell(n + 2, 2).number_format = case[1]
    book.save(tenon.folder / "in.xlsx")

    assert values_as_written(tenon) == [case[2] for case in cases]


def test_excels_markup_gives_what_its_cells_show(tenon):
    rich = '<r><rPr><b/></rPr><t>東</t></r> <r><t xml:space="preserve">京 </t></r>'
    cases = {
        '<c t="s"><v>0</v></c>': '"東京 "',
        '<c t="s"><v>1</v></c>': r'"a\r_x000D_😀"',
        f'<c t="inlineStr"><is>{rich}</is></c>': '"東京 "',
        '<c t="str"><f>A1&amp;"x"</f><v>0&lt;x</v></c>': '"0<x"',
        '<c t="str"><f>""</f><v></v></c>': '""',
        "<c><v>19.989999999999998</v></c>": "19.99",
        "<c><v>-7.0000000000000007E-2</v></c>": "-0.07",
        "<c><f>100.1-100</f><v>9.9999999999994316E-2</v></c>": "0.1",
        "<c><v>115580935277840368</v></c>": "115580935277840368",
        '<c r="XFD9" s="0"/>': '""',
    }
    strings = f"<si>{rich}<rPh><t>トウキョウ</t></rPh></si>"
    strings += "<si><t>a_x000D__x005F_x000D__xD83D__xDE00_</t></si>"
    tenon.write("in.xlsx", packed(rows_of(*cases), strings))

    assert values_as_written(tenon) == [*cases.values()]


def test_a_sheet_laid_out_for_people_reads_like_a_clean_one(tenon):
    book = book_of(
        ["库存表"],
        ["Date:", dt.date(2026, 1, 31)],
        [],
        [None, "ID", " name ", "qty"],
        [None, "a", None, 2],
        [],
        [None, "b", "x"],
        [None, "合计", None, "=SUM(D5:D7)"],
        [],
        ["By Li"],
    )
    book.save(tenon.folder / "in.xlsx")

    assert "row 8: the row looks like a total" in complaint_about(tenon, "in.xlsx")
    file = {"path": "in.xlsx", "totals": "skip"}
    assert "row 10: the row looks like a note" in complaint_about(tenon, file)
    assert records_of(tenon, file | {"footer": 1}) == [
        {"ID": "a", "name": "", "qty": 2},
        {"ID": "b", "name": "x", "qty": ""},
    ]


def test_a_sheet_is_chosen_by_name_or_number_and_never_a_hidden_one(tenon):
    book = book_of(["id"], ["hidden"])
    for name in ("Orders", "货品"):
        book.create_sheet(name).append(["id"])
        book[name].append([name])
    book.worksheets[0].sheet_state, book.active = "hidden", 1
    book.save(tenon.folder / "in.xlsx")

    def shown(**keys):
        return tenon.run("preview", file_flow(tenon, {"path": "in.xlsx"} | keys)).stdout

    assert '"Orders" and "货品" hold data' in complaint_about(tenon, "in.xlsx")
    assert '"货品"' in shown(sheet="货品")
    assert '"hidden"' in shown(sheet=1)
    assert "Orders" in complaint_about(tenon, {"path": "in.xlsx", "sheet": "Order"})
    book["Orders"].delete_rows(1, 2)
    book.save(tenon.folder / "in.xlsx")
    assert '"货品"' in shown()


@pytest.mark.parametrize(
    ("cell", "words"),
    [
        ('<c t="e"><f>1/0</f><v>#DIV/0!</v></c>', "holds the error #DIV/0!"),
        ("<c><f>1+1</f><v/></c>", "is a formula whose result was never saved"),
        ("<c><v>1.1558093527784E+17</v></c>", "is a number of more than 15 digits"),
        ("<c><v>6222021234567890</v></c>", "is a number of more than 15 digits"),
    ],
    ids=["error", "unsaved", "long", "card"],
)
def test_a_cell_with_no_true_value_is_named_or_left_empty(tenon, cell, words):
    tenon.write("in.xlsx", packed(rows_of(cell)))

    assert f'B2 of "Sheet" {words}' in complaint_about(tenon, "in.xlsx")
    assert records_of(tenon, {"path": "in.xlsx", "error_cells": "empty"}) == [{"id": 0, "v": ""}]


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("in.xls", lambda: COMPOUND_FILE + "Workbook".encode("utf-16-le"), "Excel 97-2003"),
        ("in.xlsx", lambda: COMPOUND_FILE + "EncryptedPackage".encode("utf-16-le"), "password"),
        ("in.xlsx", lambda: "id,v\n1,2\n", "not an xlsx workbook"),
        ("in.xlsx", lambda: packed("")[:-200], "damaged or incomplete"),
        ("in.xlsx", lambda: packed(" " * (20 << 20)), "zip bomb"),
        ("in.xlsx", lambda: packed(rows_of('<c t="s"><v>5</v></c>')), "damaged"),
    ],
    ids=["xls", "password", "text", "cut", "bomb", "string"],
)
def test_what_is_no_workbook_is_explained(tenon, name, content, words):
    tenon.write(name, content())

    assert words in complaint_about(tenon, name)


def test_text_past_what_memory_keeps_arrives_intact(tenon):
    texts = ["".join(f"{n * k:05}" for k in range(1000)) for n in range(1100)]
    order = [*range(830, 1100), 0, 900, 838]
    cells = (f'<c t="s"><v>{n}</v></c>' for n in order)
    tenon.write("in.xlsx", packed(rows_of(*cells), "".join(f"<si><t>{t}</t></si>" for t in texts)))

    assert [record["v"] for record in records_of(tenon, "in.xlsx")] == [texts[n] for n in order]
