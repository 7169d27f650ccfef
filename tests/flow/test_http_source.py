"""Reading from an HTTP API: requests, replies and what is wrong with them."""

import gzip
import json
import zlib

import pytest

from flow.http_flows import numbered, reader, records, write_reader, written
from support.http_server import Drop, Raw, Reply, Stall

LOGIN_PAGE = Reply("<!DOCTYPE html><title>Sign in</title>", headers={"Content-Type": "text/html"})


def test_a_request_carries_its_query_headers_and_body(tenon, http_server):
    url = http_server.route("/search", numbered(1))
    query = {"q": "a&b=c 中", "state": [1, 2], "absent": None, "on": True}
    body = {"filter": {"price": "{{ 1.10 }}"}, "note": None}
    tenon.run(
        "run", write_reader(tenon, url=url + "?v=2", query=query, headers={"X-Shop": 7}, body=body)
    )

    (request,) = http_server.requests
    assert request.method == "POST"
    assert request.target == "/search?v=2&q=a%26b%3Dc%20%E4%B8%AD&state=1&state=2&on=true"
    assert request.headers["X-Shop"] == "7"
    assert request.headers["Content-Type"] == "application/json"
    assert request.body == b'{"filter":{"price":1.10},"note":null}'

    (job,) = tenon.json("jobs", "orders", "--kind", "source")
    assert job["api"] == f"POST {url}"
    assert job["params"]["query"] == {"q": "a&b=c 中", "state": [1, 2], "on": True}
    assert job["params"]["headers"] == {"X-Shop": 7}
    assert job["params"]["body"] == request.json


def test_a_form_sends_a_mapping_as_json_text(tenon, http_server):
    url = http_server.route("/do", numbered(1))
    tenon.run("run", write_reader(tenon, url=url, form={"sid": "a+b", "biz": {"size": 50}}))
    (request,) = http_server.requests
    assert request.headers["Content-Type"] == "application/x-www-form-urlencoded"
    assert request.form == {"sid": "a+b", "biz": '{"size":50}'}


def test_a_secret_in_a_parameter_of_the_url_is_escaped(tenon, http_server):
    http_server.route("/%E8%AE%A2%E5%8D%95", numbered(1))
    flow = write_reader(tenon, url="${BASE}/订单?key=${KEY}")
    tenon.run("run", flow, env={"BASE": http_server.url, "KEY": "a+b&c=d"})
    assert http_server.requests[0].query == {"key": "a+b&c=d"}


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        ({"code": 40001, "message": "no such shop"}, "no such shop"),
        ({"code": 0, "orders": [{"id": 1}]}, 'did you mean "records: orders"'),
        ({"code": 0, "trades": "none"}, "should be a list"),
        ({"trades": []}, '"ok" cannot be judged'),
        (LOGIN_PAGE, "login page"),
        (Reply('{"code": 0, "trades": [{"id": 1}'), "cannot be read"),
        (Reply(""), "empty"),
        (Reply({"error": "no entry"}, 403), "HTTP 403"),
    ],
)
def test_a_reply_that_is_not_data_fails_and_says_why(tenon, http_server, reply, said):
    url = http_server.route("/trades", reply, {"code": 0, "trades": numbered(1)})
    flow = write_reader(tenon, url=url, ok="code == 0", records="trades")
    assert said in tenon.run("run", flow, expect=1).stderr
    assert len(http_server.requests) == 1
    assert written(tenon) == []


@pytest.mark.parametrize("reply", [{"trades": None}, Reply(status=204)])
def test_a_null_list_is_an_empty_page(tenon, http_server, reply):
    tenon.run("run", write_reader(tenon, url=http_server.route("/t", reply), records="trades"))
    assert len(http_server.requests) == 1
    assert records(tenon) == {}


@pytest.mark.parametrize(
    "fault",
    [
        Reply(status=502),
        Drop(),
        Stall(),
        Raw(b'HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n[{"id":9}]'),
    ],
)
def test_a_passing_fault_is_tried_again(tenon, http_server, fault):
    url = http_server.route("/t", fault, numbered(1))
    tenon.run("run", write_reader(tenon, url=url, timeout="500ms"))
    assert written(tenon) == numbered(1)


@pytest.mark.parametrize(
    ("text", "codec", "declared", "keys"),
    [
        ("旺店通", "gbk", "; charset=GBK", {}),
        ("旺店通", "gbk", "; charset=utf-8", {"encoding": "GBK"}),
        ("旺店通", "utf-8-sig", "", {}),
        ("Crème", "utf-8", "; charset=ISO-8859-1", {}),
        ("Crème", "utf-8", "; charset=GBK", {"encoding": "UTF-8"}),
    ],
)
def test_text_arrives_intact(tenon, http_server, text, codec, declared, keys):
    body = json.dumps([{"id": 1, "name": text}], ensure_ascii=False).encode(codec)
    url = http_server.route("/t", Reply(body, headers={"Content-Type": "text/json" + declared}))
    tenon.run("run", write_reader(tenon, url=url, **keys))
    assert written(tenon) == [{"id": 1, "name": text}]


def test_bytes_that_do_not_decode_name_the_encoding_key(tenon, http_server):
    url = http_server.route("/t", Reply('[{"id": "旺店通"}]'.encode("gbk")))
    assert "encoding" in tenon.run("run", write_reader(tenon, url=url), expect=1).stderr
    assert written(tenon) == []


@pytest.mark.parametrize(
    ("format", "body"), [("csv", "id,code\r\n1,007\r\n"), ("jsonl", '{"id":"1","code":"007"}\n')]
)
def test_other_formats_are_read(tenon, http_server, format, body):
    tenon.run("run", write_reader(tenon, url=http_server.route("/t", Reply(body)), format=format))
    assert written(tenon) == [{"id": "1", "code": "007"}]


def test_a_compressed_reply_is_read(tenon, http_server):
    reply = Reply(gzip.compress(b'[{"id": 1}]'), headers={"Content-Encoding": "gzip"})
    tenon.run("run", write_reader(tenon, url=http_server.route("/t", reply)))
    assert "gzip" in http_server.requests[0].headers["Accept-Encoding"]
    assert written(tenon) == numbered(1)


def test_the_reply_limit_counts_decompressed_bytes(tenon, http_server):
    packer = zlib.compressobj(wbits=31)
    body = b"".join(packer.compress(b" " * 2**20) for _ in range(64)) + packer.flush()
    assert len(body) < 2**20
    url = http_server.route("/t", Reply(body, headers={"Content-Encoding": "gzip"}))
    flow = tenon.write("orders.yaml", reader(url=url) | {"limits": {"reply": "1MiB"}})
    assert "larger than the limit of 1.0" in tenon.run("run", flow, expect=1).stderr
    assert len(http_server.requests) == 1


def redirect(status, location):
    return Reply(status=status, headers={"Location": location})


def test_a_redirect_keeps_credentials_only_within_the_origin(tenon, http_server, new_http_server):
    other = new_http_server()
    http_server.route("/moved", redirect(302, other.route("/file", numbered(1))))
    url = http_server.route("/t", redirect(301, "/moved"))
    flow = write_reader(tenon, url=url, auth={"bearer": "tok-1"}, headers={"X-Private": "key-1"})
    tenon.run("run", flow)

    moved = http_server.received("/moved")[0].headers
    assert (moved["Authorization"], moved["X-Private"]) == ("Bearer tok-1", "key-1")
    assert {"Authorization", "X-Private"}.isdisjoint(other.requests[0].headers)
    assert written(tenon) == numbered(1)


def test_a_redirect_takes_no_body_to_another_origin(tenon, http_server, new_http_server):
    other = new_http_server()
    url = http_server.route("/t", redirect(307, other.route("/t", numbered(1))))
    failed = tenon.run("run", write_reader(tenon, url=url, form={"sid": "s"}), expect=1)
    assert "was not followed" in failed.stderr
    assert other.requests == []


def test_a_redirect_to_a_file_or_to_itself_is_not_followed(tenon, http_server):
    local = tenon.write("local.json", '[{"id": 1}]')
    for location in (local.as_uri(), "/t"):
        flow = write_reader(tenon, url=http_server.route("/t", redirect(302, location)))
        assert "was not followed" in tenon.run("run", flow, expect=1).stderr
    assert written(tenon) == []


def test_a_redirect_never_leaves_tls(tenon, http_server, new_http_server, certificate):
    url = new_http_server(tls=certificate).route("/t", redirect(302, http_server.url))
    flow = write_reader(tenon, url=url, tls={"ca": certificate.path.name})
    assert "was not followed" in tenon.run("run", flow, expect=1).stderr
    assert http_server.requests == []


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"url": "ftp://127.0.0.1/a"}, "http:// or https://"),
        ({"url": "orders"}, "http:// or https://"),
        ({"paging": {"by": "page"}, "query": {"page": 1}}, "never uses {{ page }}"),
        ({"paging": {"by": "cursor"}, "query": {"c": "{{ cursor }}"}}, 'needs "next"'),
        ({"headers": {"X-A": "1\r\nX-B: 2"}}, "line break"),
        ({"body": '{"name": "{{ name }}"}'}, "would not be escaped"),
        ({"body": {}, "form": {}}, "not both"),
        ({"method": "PSOT"}, 'did you mean "POST"'),
        ({"encoding": "GBKK"}, "GBKK"),
        ({"connection": "shop", "auth": {"bearer": "t"}}, "belongs in the connection"),
    ],
)
def test_check_refuses_a_wrong_source(tenon, keys, said):
    flow = write_reader(tenon, **({"url": "http://127.0.0.1/a"} | keys))
    stderr = tenon.run("check", flow, expect=2).stderr
    assert said in stderr
    assert "orders.yaml:" in stderr


@pytest.mark.parametrize(("name", "spelled"), [("订单", "xn--4kr132k"), ("Faß", "xn--fa-hia")])
def test_a_host_beyond_ascii_is_reached_by_its_ascii_name(tenon, http_server, name, spelled):
    http_server.route("/rows", [])
    tenon.run("run", write_reader(tenon, url=f"http://{name}.example/rows", proxy=http_server.url))
    assert http_server.requests[0].target == f"http://{spelled}.example/rows"


def test_a_flood_of_headers_is_refused(tenon, http_server):
    url = http_server.route("/rows", Reply([], headers={f"h{n}": "x" for n in range(600)}))
    assert "500 lines of headers" in tenon.run("run", write_reader(tenon, url=url), expect=1).stderr
