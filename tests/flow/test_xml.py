"""XML as a file, as a reply and as a target."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from flow.file_flows import complaint_about, file_flow, records_of, written
from support.http_server import Reply

ORDERS = """
  <order id="001"><lines/></order>
  <order id="002"><lines><line><sku>007</sku><n>2</n></line></lines></order>
  <order id="003">
    <lines><line><sku>008</sku><n>1.50</n></line><line><sku>009</sku><n>3</n></line></lines>
  </order>
  <order id="004"/>
"""
SKUS = [[], ["007"], ["008", "009"], []]


def envelope(body):
    return f'<s:Envelope xmlns:s="urn:soap"><s:Body>{body}</s:Body></s:Envelope>'


def reply_flow(tenon, url, **keys):
    source = {"http": {"url": url, "format": "xml"} | keys, "id": "id"}
    return tenon.write(
        "flow.yaml", {"flow": "f", "source": source, "target": {"file": "out.jsonl"}}
    )


def test_elements_and_attributes_become_fields_of_text(tenon):
    tenon.write(
        "in.xml",
        """
        <?xml version="1.0"?>
        <!DOCTYPE all [<!ENTITY co "Li and Sons">]>
        <all xmlns="urn:a" xmlns:b="urn:b" xmlns:i="http://www.w3.org/2001/XMLSchema-instance">
          <b:one id="007" name="a&amp;b">
            <name> &co; <![CDATA[<x>]]><!-- no -->&#10;</name>
            <price unit="kg" i:type="decimal">1.50</price>
            <code>
              008
            </code>
            <tag>a</tag><note i:nil="true"/><tag/>
          </b:one>
        </all>""",
    )

    assert records_of(tenon, "in.xml") == [
        {
            "id": "007",
            "@name": "a&b",
            "name": " Li and Sons <x>\n",
            "price": {"unit": "kg", "text": "1.50"},
            "code": "008",
            "tag": ["a", ""],
            "note": None,
        }
    ]


def test_lines_are_a_list_where_the_user_says(tenon):
    tenon.write(
        "in.xml", f"<export><by><name>Li</name></by><all-orders>{ORDERS}</all-orders></export>"
    )

    records = records_of(
        tenon, {"path": "in.xml", "records": "all-orders.order", "lists": "lines.line"}
    )

    assert [[line["sku"] for line in order["lines"]["line"]] for order in records] == SKUS


def test_lines_are_a_list_where_the_flow_uses_one(tenon):
    tenon.write("in.xml", f"<orders>{ORDERS}</orders>")
    mapping = {
        "skus": {"$each": "lines.line", "$map": "{{ item.sku }}"},
        "count": "{{ lines.line | length }}",
        "sum": "{{ lines.line | sum(item.n) | string }}",
    }

    records = records_of(tenon, "in.xml", map=mapping)

    assert [record["skus"] for record in records] == SKUS
    assert [record["count"] for record in records] == [0, 1, 2, 0]
    assert [record["sum"] for record in records] == ["0", "2", "4.50", "0"]


def test_a_mistyped_list_is_not_an_empty_one(tenon):
    tenon.write("in.xml", '<r><o id="1"><lines><line><sku>7</sku></line></lines></o></r>')

    tenon.run("run", file_flow(tenon, "in.xml", map={"n": "{{ lnies.line | length }}"}), expect=3)

    assert written(tenon) == []


def test_flatten_takes_one_element_as_one_line(tenon):
    tenon.write("in.xml", '<r><o id="1"><t>a</t></o><o id="2"/><o id="3"><t>b</t><t>c</t></o></r>')

    records = records_of(tenon, "in.xml", source={"flatten": "t"})

    assert [(record["id"], record["t"]) for record in records] == [
        ("1", "a"),
        ("3", "b"),
        ("3", "c"),
    ]


@pytest.mark.parametrize(
    ("declared", "actual", "keys"),
    [
        ("GBK", "gbk", {}),
        ("UTF-16", "utf-16", {}),
        ("UTF-8", "gbk", {"encoding": "gbk"}),
        ("ISO-8859-1", "utf-8-sig", {"encoding": "utf-8"}),
    ],
)
def test_the_declared_encoding_counts_unless_one_is_set(tenon, declared, actual, keys):
    text = "货品" * 30000
    document = f'<?xml version="1.0" encoding="{declared}"?><r><o><id>1</id><名>{text}</名></o></r>'
    tenon.write("in.xml", document.encode(actual))

    assert records_of(tenon, {"path": "in.xml"} | keys) == [{"id": "1", "名": text}]


BAD_FILES = {
    '"encoding"': '<r><o id="货品"/></r>'.encode("gbk"),
    'GBK text: check "encoding"': b'<?xml version="1.0" encoding="GBK"?><r><o id="\xff\xff"/></r>',
    "line 2: not valid XML": "<r>\n<o></p></r>",
    "before its elements are closed": '<r><o id="1"/>',
    "is external": '<!DOCTYPE r [<!ENTITY x SYSTEM "flow.yaml">]><r><o id="1">&x;</o></r>',
    "&x; is not declared": '<!DOCTYPE r SYSTEM "r.dtd"><r><o id="1">&x;</o></r>',
    "other entities": '<!DOCTYPE r [<!ENTITY a "a"><!ENTITY b "&a;&a;">]><r/>',
    "many times larger": f'<!DOCTYPE r [<!ENTITY a "{"a" * 9000}">]><r><o>{"&a;" * 9000}</o></r>',
    "10000 attributes": "<r><o " + " ".join(f'a{n}=""' for n in range(20000)) + "/></r>",
    "different names": "<r>" + "".join(f"<a{n}/>" for n in range(110000)) + "</r>",
    "nested more than": "<o>" * 5000,
    "records: r.p": '<r><p id="1"/><p id="2"/></r>',
}


@pytest.mark.parametrize("words", BAD_FILES)
def test_a_file_that_cannot_be_read_is_explained(tenon, words):
    tenon.write("in.xml", BAD_FILES[words])
    tenon.write("r.dtd", '<!ENTITY x "outside">')

    assert words in complaint_about(tenon, {"path": "in.xml", "records": "r.o"})
    assert written(tenon) == []


def test_debians_list_of_languages_reads_as_python_reads_it(tenon):
    path = Path("/usr/share/xml/iso-codes/iso_639-3.xml")

    records = records_of(tenon, str(path))

    assert records == [entry.attrib for entry in ElementTree.parse(path).getroot()]


def test_soap_pages_may_hold_several_records_or_one_or_none(tenon, http_server):
    pages = [ORDERS, '<order id="005"><lines><line><sku>货</sku></line></lines></order>', ""]
    bodies = (
        envelope(f'<m:Found xmlns:m="urn:m"><ok>1</ok><all>{p}</all></m:Found>') for p in pages
    )
    headers = {"Content-Type": "text/html; charset=utf-8"}
    url = http_server.route("/", *(Reply(body.encode("gbk"), headers=headers) for body in bodies))
    keys = {"records": "Found.all.order", "lists": ["lines.line"], "ok": "Found.ok == 1"}
    keys |= {"encoding": "gbk", "paging": {"by": "page"}, "query": {"p": "{{ page }}"}}

    tenon.run("run", reply_flow(tenon, url, **keys))

    skus = [[line["sku"] for line in order["lines"]["line"]] for order in written(tenon)]
    assert skus == [*SKUS, ["货"]]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (envelope("<s:Fault><faultstring>No such shop</faultstring></s:Fault>"), "No such shop"),
        ("<reply><error>No such shop</error></reply>", "No such shop"),
        ("<!DOCTYPE html><html>Log in</html>", "web page"),
    ],
    ids=["fault", "error", "page"],
)
def test_a_reply_without_its_records_is_not_an_empty_page(tenon, http_server, body, words):
    flow = reply_flow(tenon, http_server.route("/", Reply(body.encode())), records="order")

    assert words in tenon.run("run", flow, expect=1).stderr


def test_what_is_written_reads_back_the_same(tenon):
    text = '<a> & "b"\r\n\t]]> 货'
    good = {"id": 1, "@at": text, "v": [text, {"@u": "kg", "#text": 1.5}], "none": None}
    bad = [{"id": 2, "a b": 1}, {"id": 3, "v": "\x01"}, {"id": 4, "v": [[1]]}]
    tenon.write("in.json", json.dumps([good, *bad]))
    target = {"path": "out.xml", "records": "export.orders.order", "encoding": "gbk"}

    tenon.run("run", file_flow(tenon, "in.json", target), expect=3)

    root = ElementTree.fromstring((tenon.folder / "out.xml").read_text("gbk"))
    (order,) = root.findall("orders/order")
    assert order.attrib == {"at": text}
    children = [(child.tag, child.text, child.attrib) for child in order]
    assert children == [
        ("id", "1", {}),
        ("v", text, {}),
        ("v", "1.5", {"u": "kg"}),
        ("none", None, {}),
    ]


@pytest.mark.parametrize(
    "before", ["<other></other>", '<?xml version="1.0" encoding="GBK"?><records></records>']
)
def test_a_file_with_another_root_or_encoding_is_left_alone(tenon, before):
    tenon.write("in.json", '[{"id": "货"}]')
    path = tenon.write("out.xml", before)

    assert "XML in UTF-8 that ends in </records>" in complaint_about(
        tenon, "in.json", target="out.xml"
    )
    assert path.read_text() == before


@pytest.mark.parametrize("document", ["<error><why>denied</why></error>", "<error>denied</error>"])
def test_a_saved_error_is_not_an_export_with_no_records(tenon, document):
    tenon.write("in.xml", document)

    assert "no element at" in complaint_about(tenon, {"path": "in.xml", "records": "order"})
