"""Naming a vendor, overriding its presets and adding one."""

import re

import pytest

from support.tenon import REPOSITORY
from vendors.commerce import WangDianTong, ago, md5
from vendors.flows import last, reading, write_all, written

MANUAL = re.findall(r"```yaml\n(.*?)```", (REPOSITORY / "docs/vendors.md").read_text(), re.DOTALL)
FLOW = "flow: f\ntarget: { file: { path: out.jsonl } }\nsource:\n"


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (FLOW + "  kingde: Save", 4, 'did you mean "kingdee"'),
        (FLOW + "  wangdiantong:\n    api: trade_querry", 5, 'did you mean "trade_query"'),
        (FLOW + "  wangdiantong:\n    api: trade_query\n    pagesize: 5", 6, '"page_size"'),
        (FLOW + "  wangdiantong:\n    api: trade_query\n    ok: code ==", 6, "code =="),
        (FLOW + "  wangdiantong: trade_query", 4, '"window" needs "from"'),
        (FLOW + "  kingdee: ExecuteBillQuery", 4, 'needs "form_id"'),
        ("connection: c\nvendor: fieshu", 2, 'did you mean "feishu"'),
        ("connection: c\nvendor: feishu\napp_id: a", 2, 'needs "secret"'),
        ("connection: c\nvendor: kingdee\nlogin: header", 3, 'did you mean "headers"'),
        ("vendor: v\nsources:\n  a:\n    http:\n      recods: x", 5, 'did you mean "records"'),
        ("vendor: feishu", 1, "built in"),
    ],
)
def test_a_mistake_is_shown_at_its_line(tenon, text, line, words):
    shown = tenon.run("check", tenon.write("wrong.yaml", text).name, expect=2).stderr
    assert f"wrong.yaml:{line}: " in shown
    assert words in shown


def test_the_built_in_vendors_pass_the_checks_of_a_users_own(tenon):
    paths = sorted((REPOSITORY / "src/connectors/vendors").glob("*.yaml"))
    copies = [
        tenon.write(p.name, p.read_text().replace("vendor: ", "vendor: my_", 1)) for p in paths
    ]
    assert len(tenon.json("check", *copies)) == len(paths) > 8


def test_an_api_with_no_preset_is_signed_and_paged(tenon, http_server):
    shop = WangDianTong(http_server, [{"no": n, "modified": ago(hours=1)} for n in range(120)])
    keys = {"api": "refund_query", "preset": "none", "records": "refunds"}
    flow = reading("wangdiantong", keys, id="no", window=last(hours=2))
    tenon.run("run", write_all(tenon, shop.connection(), flow))
    assert written(tenon) == shop.rows


def test_another_vendors_connection_gets_no_request(tenon, http_server):
    flow = reading("wecom", {"api": "departments", "connection": "wangdiantong"})
    path = write_all(tenon, WangDianTong(http_server).connection(), flow)
    assert "is not one to wecom" in tenon.run("run", path, expect=None).stderr
    assert http_server.requests == []


def test_the_manuals_own_vendor_works_once_applied(tenon, http_server):
    def orders(request):
        query = request.query
        text = "&".join(f"{name}={query[name]}" for name in sorted(query) if name != "sign")
        assert query["sign"] == md5(text + "top-secret").upper()
        return {"code": 0, "total": 2, "orders": [{"order_id": query["page"]}]}

    http_server.route("/orders", orders)
    (vendor,) = [block for block in MANUAL if block.startswith("vendor:")]
    tenon.run("apply", tenon.write("acme.yaml", vendor))
    connection = {"connection": "acme", "vendor": "acme", "url": http_server.url}
    connection |= {"app": "a1", "secret": "top-secret"}
    tenon.run("apply", write_all(tenon, connection, reading("acme", "orders")), "--tenant", "b")
    tenon.run("run", "read", "--tenant", "b")
    assert written(tenon) == [{"order_id": "1"}, {"order_id": "2"}]


def test_a_vendor_serves_the_rest_of_its_file(tenon, http_server):
    http_server.route("/rows", [{"id": 1}])
    vendor = {"vendor": "own", "sources": {"rows": {"http": {"url": "rows"}, "id": "id"}}}
    connection = {"connection": "own", "vendor": "own", "url": http_server.url}
    tenon.run("run", write_all(tenon, vendor, connection, reading("own", "rows")))
    assert written(tenon) == [{"id": 1}]


def test_the_manuals_examples_are_valid(tenon):
    for block in MANUAL:
        tenon.run("check", tenon.write("example.yaml", block))


def test_moving_the_connection_that_a_flow_takes_by_default_needs_a_decision(tenon, http_server):
    shop = WangDianTong(http_server, [{"trade_id": 1, "trade_no": "A", "modified": ago(minutes=9)}])
    flow = reading("wangdiantong", "trade_query", window=last(minutes=30))
    tenon.run("run", write_all(tenon, shop.connection(), flow))
    moved = write_all(tenon, shop.connection(url=f"{http_server.url}/another"))
    assert "--keep-state" in tenon.run("apply", moved, expect=2).stderr


def test_a_zone_that_is_not_one_fails_the_read(tenon, http_server):
    flow = reading("wangdiantong", "trade_query", window=last(minutes=30))
    path = write_all(tenon, WangDianTong(http_server).connection(zone="Beijing"), flow)
    assert 'unknown time zone "Beijing"' in tenon.run("run", path, expect=1).stderr
