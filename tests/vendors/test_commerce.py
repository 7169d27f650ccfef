"""WangDianTong, JackYun and Jushuitan."""

from decimal import Decimal

import pytest

from flow.http_flows import stored_bytes
from support import exact_json
from vendors.commerce import SECRET, Flagship, JackYun, Jushuitan, WangDianTong, ago
from vendors.flows import (
    AWAIT,
    ERROR,
    FINISHED,
    UNKNOWN,
    last,
    reading,
    statuses,
    write_all,
    writing,
    written,
)

GOODS_OUT = {"api": "erp.storage.goodsdocout.v2", "fields": ["goodsDocDetailList.quantity"]}
BY_TIME = {"api": "orders/single/query", "preset": "orders_by_time"}
ORDERS = {"api": "sales.TradeQuery.queryWithDetail"}
SOURCES = [
    (WangDianTong, {"api": "trade_query", "params": {"shop_no": "店铺1"}}, "trade_id"),
    (WangDianTong, {"api": "stockout_order_query_trade"}, "stockout_id"),
    (Flagship, ORDERS, "trade_no"),
    (JackYun, GOODS_OUT | {"params": {"billNo": "É😀"}}, "goodsdocNo"),
    (Jushuitan, BY_TIME, "o_id"),
]
TARGETS = [
    (WangDianTong, {"api": "trade_push", "shop_no": "店铺1"}, "tid"),
    (WangDianTong, {"api": "goods_push"}, "goods_no"),
    (Flagship, {"api": "goods.Goods.batchPush"}, "goods_no"),
    (Flagship, {"api": "sales.RawTrade.pushSelf2", "shop_no": "S1"}, "tid"),
    (Jushuitan, {"api": "jushuitan/orders/upload"}, "so_id"),
]
each_source = pytest.mark.parametrize(("simulator", "keys", "key"), SOURCES)
each_target = pytest.mark.parametrize(("simulator", "keys", "key"), TARGETS)


def orders(key, count):
    numbers = dict.fromkeys(["trade_no", "order_no", "so_id"], "单")
    rest = {"paid": Decimal("1.10"), "modified": ago(minutes=100)}
    rows = [numbers | rest | {key: 9007199254740993000 + n} for n in range(count)]
    return [*rows[1:], rows[0] | {"modified": ago(minutes=1)}]


def documents(key, count):
    line = {"oid": "1", "name": "茶😀", "price": Decimal("0.10")}
    return [{key: f"D{n}", "order_list": [line], "bad": n == 1} for n in range(count)]


def read(tenon, vendor, keys, expect=0, **connection):
    flow = reading(vendor.vendor, keys, window=last(hours=3))
    return tenon.run("run", write_all(tenon, vendor.connection(**connection), flow), expect=expect)


def write(tenon, vendor, keys, key, count, expect):
    flow = writing(tenon, documents(key, count), key, target={vendor.vendor: keys})
    return tenon.run("run", write_all(tenon, vendor.connection(), flow), expect=expect)


@each_source
def test_every_page_of_every_window_is_read(tenon, http_server, simulator, keys, key):
    vendor = simulator(http_server, orders(key, 250))
    read(tenon, vendor, keys)
    assert written(tenon) == vendor.rows


@each_source
def test_a_reply_of_another_shape_fails_the_read(tenon, http_server, simulator, keys, key):
    vendor = simulator(http_server, orders(key, 2))
    odd = {"code": 200 if simulator is JackYun else 0, "status": 0, "data": {}, "result": {}}
    vendor.upsets = [None, odd] if simulator is Jushuitan else [odd]
    assert "records" in read(tenon, vendor, keys, expect=1).stderr
    read(tenon, vendor, keys)
    assert written(tenon) == vendor.rows


@pytest.mark.parametrize(("simulator", "keys", "key"), SOURCES[1:])
def test_a_wrong_secret_shows_the_vendors_words(tenon, http_server, simulator, keys, key):
    failed = read(tenon, simulator(http_server, orders(key, 1)), keys, 1, secret="wrong:pepper")
    assert "签名错误" in failed.stderr


def test_windows_are_in_the_servers_zone_whatever_the_flows(tenon, http_server):
    shop = WangDianTong(http_server, orders("trade_id", 2))
    flow = reading("wangdiantong", "trade_query", window=ago(hours=3) + "+08:00")
    tenon.run("run", write_all(tenon, shop.connection(), flow | {"timezone": "America/Lima"}))
    assert written(tenon) == shop.rows


def test_the_flagship_editions_throttle_is_told_from_its_errors(tenon, http_server):
    shop = Flagship(http_server, orders("trade_no", 2))
    shop.upsets = [{"status": 100, "message": "仓库不存在"}]
    assert "仓库不存在" in read(tenon, shop, ORDERS, expect=1).stderr
    shop.upsets = [{"status": 100, "message": "超过每分钟最大调用频率限制，请稍后重试"}]
    read(tenon, shop, ORDERS, quota={"pause": "10ms"})
    assert written(tenon) == shop.rows


@pytest.mark.parametrize(
    "wrap", [lambda rows: {"count": 0, "docs": rows}, lambda rows: exact_json.dumps(rows or None)]
)
def test_jackyuns_list_may_be_wrapped_or_be_text(tenon, http_server, wrap):
    shop = JackYun(http_server, orders("goodsdocNo", 3))
    shop.wrap = wrap
    read(tenon, shop, GOODS_OUT)
    assert written(tenon) == shop.rows


def test_jackyuns_unknown_error_leaves_a_write_unknown(tenon, http_server):
    shop = JackYun(http_server)
    shop.upsets = [
        {"code": 200},
        {"code": 0, "subCode": "01"},
        {"code": 0, "subCode": "0130020001"},
    ]
    write(tenon, shop, {"api": "erp.goods.add", "preset": "none"}, "no", 3, expect=3)
    assert statuses(tenon) == {"D0": FINISHED, "D1": ERROR, "D2": UNKNOWN}


def test_jushuitan_goes_on_from_the_last_version(tenon, http_server):
    rows = [{"o_id": n, "so_id": f"S{n}", "ts": 8_000_000_000 + n // 3} for n in range(150)]
    shop = Jushuitan(http_server, rows)
    flow = reading("jushuitan", "orders/single/query")
    path = write_all(tenon, shop.connection(quota={"per": "1s"}), flow)
    tenon.run("run", path)
    shop.rows.append({"o_id": 150, "so_id": "S150", "ts": 8_000_000_100})
    shop.token = "lapsed"
    http_server.requests.clear()
    tenon.run("run", path)
    assert written(tenon) == shop.rows
    assert shop.logins == 2
    assert exact_json.loads(http_server.requests[0].form["biz"])["start_ts"] == 8_000_000_049


def test_jushuitans_refresh_token_is_followed_by_its_successors(tenon, http_server):
    shop = Jushuitan(http_server, orders("o_id", 2))
    for _ in range(2):
        read(tenon, shop, BY_TIME, login="refresh", refresh_token="refresh-number-0")
        shop.token = "lapsed"
    assert (written(tenon), shop.logins) == (shop.rows, 2)
    assert b"refresh-number" not in stored_bytes(tenon)


def test_jushuitan_fails_where_one_version_fills_a_page(tenon, http_server):
    shop = Jushuitan(http_server, [{"o_id": n, "so_id": f"S{n}", "ts": 7} for n in range(3)])
    flow = reading("jushuitan", {"api": "orders/single/query", "page_size": 2})
    assert "same ts" in tenon.run("run", write_all(tenon, shop.connection(), flow), expect=1).stderr


def test_jushuitans_rate_is_kept_to(tenon, http_server):
    shop = Jushuitan(http_server, orders("o_id", 7))
    read(tenon, shop, BY_TIME | {"page_size": 1})
    assert written(tenon) == shop.rows
    assert len(shop.times) == 7
    assert shop.times[5] - shop.times[0] > 1


@each_target
def test_each_record_of_a_push_gets_its_own_verdict(tenon, http_server, simulator, keys, key):
    shop = simulator(http_server)
    write(tenon, shop, keys, key, 60, expect=3)
    records = tenon.json("records", "write")
    assert {r["id"]: r["status"] for r in records if r["status"] != FINISHED} == {"D1": ERROR}
    assert "货品" in str(records)
    assert len(shop.stored) == 59
    lines = getattr(shop, "lines", None) or shop.stored["D0"]["order_list"]
    assert lines[0] == documents(key, 1)[0]["order_list"][0]


@pytest.mark.parametrize(("simulator", "keys", "key"), [TARGETS[0], *TARGETS[2:]])
def test_a_push_is_not_delivered_by_a_bare_success(tenon, http_server, simulator, keys, key):
    shop = simulator(http_server)
    shop.upsets = [None] * (simulator is Jushuitan) + [{"code": 0, "status": 0, "data": {}}] * 9
    write(tenon, shop, keys, key, 1, expect=3)
    assert statuses(tenon) == {"D0": ERROR}


def test_counts_that_fall_short_make_a_push_go_singly(tenon, http_server):
    shop = WangDianTong(http_server)
    shop.upsets = [{"code": 0, "new_count": 2, "chg_count": 0}]
    write(tenon, shop, *TARGETS[0][1:], 3, expect=3)
    assert statuses(tenon) == {"D0": FINISHED, "D1": ERROR, "D2": FINISHED}
    assert set(shop.stored) == {"D0", "D2"}


def test_a_refused_address_blames_no_record(tenon, http_server):
    shop = Flagship(http_server)
    shop.upsets = [{"status": 6, "message": "IP 不在白名单"}]
    assert "白名单" in write(tenon, shop, *TARGETS[2][1:], 2, expect=1).stderr
    assert statuses(tenon) == {"D0": AWAIT, "D1": AWAIT}


def test_a_typed_secret_is_kept_nowhere(tenon, http_server):
    shown = read(tenon, Flagship(http_server, orders("trade_no", 1)), ORDERS).stderr
    shown += tenon.run("export").stdout + tenon.run("jobs", "read", "--json").stdout
    kept = stored_bytes(tenon)
    assert "{{ secret." in shown
    assert not any(part in shown or part.encode() in kept for part in (SECRET, "pepper"))
