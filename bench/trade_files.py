"""The trades as files, and the documents that a flow has written to one."""

import csv
import io
import json
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from string import ascii_uppercase
from xml.etree import ElementTree
from xml.sax.saxutils import escape

from bench.trades import Json
from support import exact_json

RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def flat_rows(trades: Iterable[Json]) -> Iterator[Json]:
    """A row for each line, with its trade's fields."""
    for trade in trades:
        header = {key: value for key, value in trade.items() if key != "goods_list"}
        yield from (header | line for line in trade["goods_list"])


def as_csv(trades: list[Json]) -> bytes:
    out = io.StringIO()
    writer = csv.writer(out)
    writer.writerow(next(flat_rows(trades)))
    writer.writerows(row.values() for row in flat_rows(trades))
    return out.getvalue().encode()


def as_jsonl(trades: list[Json]) -> bytes:
    return "\n".join(json.dumps(trade, ensure_ascii=False) for trade in trades).encode()


def element(name: str, value: str | Json | list[Json]) -> str:
    if isinstance(value, list):
        return "".join(element(name, item) for item in value)
    if isinstance(value, str):
        return f"<{name}>{escape(value)}</{name}>"
    return f"<{name}>{''.join(element(*field) for field in value.items())}</{name}>\n"


def as_xml(trades: list[Json]) -> bytes:
    return element("trades", {"trade": trades}).encode()


def links(**targets: str) -> str:
    found = (
        f'<Relationship Id="{kind}" Type="{RELATIONS}/{kind}" Target="{target}"/>'
        for kind, target in targets.items()
    )
    return f"<Relationships>{''.join(found)}</Relationships>"


def as_xlsx(trades: list[Json]) -> bytes:
    """With shared strings and cell references, as Excel saves; a library would take minutes."""
    strings: dict[str, int] = {}

    def row_of(number: int, texts: Iterable[str]) -> str:
        cells = (
            f'<c r="{letter}{number}" t="s"><v>{strings.setdefault(text, len(strings))}</v></c>'
            for letter, text in zip(ascii_uppercase, texts, strict=False)
        )
        return f'<row r="{number}">{"".join(cells)}</row>'

    rows = [row_of(1, next(flat_rows(trades)))]
    rows += (row_of(number, row.values()) for number, row in enumerate(flat_rows(trades), 2))
    sheet = f'<sheet name="Lines" xmlns:r="{RELATIONS}" r:id="worksheet"/>'
    texts = "".join(f"<si><t>{escape(text)}</t></si>" for text in strings)
    parts = {
        "_rels/.rels": links(officeDocument="book.xml"),
        "_rels/book.xml.rels": links(worksheet="sheet.xml", sharedStrings="strings.xml"),
        "book.xml": f"<workbook><sheets>{sheet}</sheets></workbook>",
        "sheet.xml": f"<worksheet><sheetData>{''.join(rows)}</sheetData></worksheet>",
        "strings.xml": f"<sst>{texts}</sst>",
    }
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
        for name, content in parts.items():
            book.writestr(name, content)
    return out.getvalue()


RENDERERS = {"csv": as_csv, "jsonl": as_jsonl, "xml": as_xml, "xlsx": as_xlsx}


def documents_in(path: Path) -> Iterable[Json]:
    if path.suffix == ".xml":
        records = ElementTree.parse(path).getroot()
        return ({field.tag: field.text for field in record} for record in records)
    lines = path.read_text().splitlines()
    return csv.DictReader(lines) if path.suffix == ".csv" else map(exact_json.loads, lines)
