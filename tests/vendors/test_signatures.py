"""Signatures against vectors from the vendors' guides and SDKs. Each test overrides the time."""

from vendors.flows import reading, write_all, writing


def request_made(tenon, server, vendor, connection, flow):
    named = {"connection": vendor, "vendor": vendor, "url": server.url}
    tenon.run("run", write_all(tenon, named | connection, flow), expect=1)
    return server.requests[0]


def stopped(place, **fields):
    return {"auth": {"sign": {"send": {place: fields}}}}


def unlisted(vendor, api, **keys):
    return reading(vendor, {"api": api, "preset": "none", **keys}, id="id")


def test_wangdiantong_signs_as_its_guide_does(tenon, http_server):
    connection = {"sid": "test2", "appkey": "test2-xx", "secret": 12345}
    params = {"start_time": "2016-08-01 12:00:00", "end_time": "2016-08-01 13:00:00"}
    flow = unlisted("wangdiantong", "any", params=params, page_size=40)
    connection |= stopped("form", timestamp=1470042310)
    request = request_made(tenon, http_server, "wangdiantong", connection, flow)
    assert request.form["sign"] == "ad4e6fe037ea6e3ba4768317be9d1309"


def test_wangdiantong_counts_characters_and_not_bytes(tenon, http_server):
    connection = {"sid": "s", "appkey": "k", "secret": 12345} | stopped(
        "form", timestamp=1700000000
    )
    target = {"wangdiantong": {"api": "any", "preset": "none"}}
    flow = writing(tenon, [{"shop_no": "店铺1"}], "shop_no", target=target)
    request = request_made(tenon, http_server, "wangdiantong", connection, flow)
    assert request.form["sign"] == "6fce3a8437282165d1cde44bc0ca0f2f"


def test_the_flagship_edition_signs_its_body(tenon, http_server):
    vendor = "wangdiantong_flagship"
    connection = {"sid": "s", "appkey": "k", "secret": "sec:salt"}
    connection |= stopped("query", timestamp=374652800)
    keys = {"api": "sales.TradeQuery.queryWithDetail", "params": {"trade_no": "JY1"}}
    flow = reading(vendor, keys | {"page_size": 100}, window=None)
    request = request_made(tenon, http_server, vendor, connection, flow)
    assert request.query["sign"] == "e26d5e521db4e1e9af2a95d0326c4626"


def test_jackyun_lowers_what_it_signs_and_not_what_it_sends(tenon, http_server):
    connection = {"appkey": 1001, "secret": "Sec"} | stopped(
        "form", timestamp="2024-01-02 03:04:05"
    )
    content = '{"goodsNo":"A1衣服"}'
    flow = unlisted("jackyun", "erp.storage.goodsdocout.v2", form={"bizcontent": content})
    form = request_made(tenon, http_server, "jackyun", connection, flow).form
    assert (form["sign"], form["bizcontent"]) == ("b439da9013595ec64b3e7c3870f383f6", content)


def test_jushuitan_puts_the_secret_in_front_only(tenon, http_server):
    connection = {"login": "token", "appkey": "key", "secret": "sec", "access_token": "tok"}
    connection |= stopped("form", timestamp=1700000000)
    flow = unlisted("jushuitan", "any", params={"page_size": None})
    request = request_made(tenon, http_server, "jushuitan", connection, flow)
    assert request.form["sign"] == "9f6967530006aaa58c058b6caee93fb6"


def kingdee_request(tenon, server, **connection):
    connection |= {"account": "acct01", "user": "demo", "secret": "demosecret"}
    target = {"kingdee": {"api": "Save", "form_id": "SAL_OUTSTOCK"}}
    flow = writing(tenon, [{"FBillNo": "A"}], "FBillNo", target=target)
    connection["url"] = server.url + "/k3cloud"
    return request_made(tenon, server, "kingdee", connection, flow)


def test_kingdee_signs_a_login(tenon, http_server):
    auth = {"login": {"params": {"time": 1700000000}}}
    request = kingdee_request(tenon, http_server, login="sign", app_id="app01", auth=auth)
    digest = "1273c67b4a0a174959b96d50e3593c8f67292a5fd392c300e59d23c5ac4dc321"
    assert request.json["parameters"] == ["acct01", "demo", "app01", 1700000000, digest, 2052]


def test_kingdee_signs_headers(tenon, http_server):
    times = stopped("headers", **dict.fromkeys(["x-api-timestamp", "x-api-nonce"], 1700000000000))
    app_id = "100001_AAECAwQFBgcICQoLDA0ODxAREhMUFRYX"
    headers = kingdee_request(tenon, http_server, login="headers", app_id=app_id, **times).headers
    assert headers["X-Kd-Appdata"] == "YWNjdDAxLGRlbW8sMjA1Miww"
    assert headers["X-Api-Signature"] == (
        "MjliOWIwNzRiYzFiYmU4MmJkMWFlM2RiMzE1NGE0OGZiN2U3ZGJkODk2ODU2ZWI2OWY4NmVmMTFlMjA1YWVlNw=="
    )
    assert headers["X-Kd-Signature"] == (
        "MjA4ZjlhYzliMWU3YzhmNDM3MjFlYzYwZGI2Y2Y5MTI2NjVlMmRjYzMwMWMyZTBlZTYwM2YyODJkNTA2NjZmNQ=="
    )
