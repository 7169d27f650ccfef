"""Writing to an HTTP API: what each kind of reply, or the lack of one, means for the records."""

import socket
import time

import pytest

from flow.http_flows import (
    AWAIT,
    ERROR,
    FINISHED,
    REPEAT,
    UNKNOWN,
    numbered,
    records,
    statuses,
    write_writer,
)
from support.http_server import Drop, Reply, Stall
from support.waiting import wait_until

TWO_LISTS = {"accepted": "success", "rejected": "error", "index": "DIndex", "message": "Message"}


def sent_ids(server, path="/save"):
    return [[record["id"] for record in request.json] for request in server.received(path)]


def test_a_lone_record_is_the_body_and_its_values_are_escaped_in_the_url(tenon, http_server):
    record = {"id": "a/b?c#d 中%41", "amount": 12345678901234567890}
    http_server.route("/orders/a%2Fb%3Fc%23d%20%E4%B8%AD%2541", {"saved": 7})
    url = http_server.url + "/orders/{{ id }}"
    tenon.run("run", write_writer(tenon, [record], url=url, method="put"))
    (request,) = http_server.requests
    assert (request.method, request.json) == ("PUT", record)
    assert records(tenon)[record["id"]]["response"] == {"saved": 7}


def test_a_value_can_neither_add_a_header_nor_climb_the_path(tenon, http_server):
    given = [
        {"id": "a", "note": "x\r\nX-Admin: 1"},
        {"id": "..", "note": ""},
        {"id": "c", "note": ""},
    ]
    http_server.route("/orders/c", {})
    url = http_server.url + "/orders/{{ id }}"
    tenon.run(
        "run", write_writer(tenon, given, url=url, headers={"X-Note": "{{ note }}"}), expect=3
    )
    assert [request.path for request in http_server.requests] == ["/orders/c"]
    assert statuses(tenon) == {"a": ERROR, "..": ERROR, "c": FINISHED}


def test_a_value_in_an_xml_body_stays_text(tenon, http_server):
    url = http_server.route("/save", Reply("<ok/>"))
    tenon.run("run", write_writer(tenon, numbered("</no>&"), url=url, body="<no>{{ id }}</no>"))
    assert http_server.requests[0].body == b"<no>&lt;/no&gt;&amp;</no>"


def test_each_record_of_a_partial_batch_gets_its_own_verdict(tenon, http_server):
    refused, omitted = (5, 50, 99), 70
    partial = {
        "success": [
            {"DIndex": i, "Id": 1000 + i} for i in range(99, -1, -1) if i not in (*refused, omitted)
        ],
        "error": [{"DIndex": i, "Message": f"bad {i}"} for i in refused]
        + [{"DIndex": 5, "Message": "worse"}],
    }
    url = http_server.route(
        "/save", partial, {"success": [{"DIndex": i} for i in range(3)], "error": []}
    )
    flow = write_writer(
        tenon,
        numbered(*range(100)),
        url=url,
        batch=100,
        body={"Model": "{{ records }}"},
        results=TWO_LISTS,
    )
    tenon.run("run", flow, expect=3)

    found = records(tenon)
    unusual = {int(id): row["status"] for id, row in found.items() if row["status"] != FINISHED}
    assert unusual == dict.fromkeys(refused, ERROR) | {omitted: UNKNOWN}
    assert found["7"]["response"] == {"DIndex": 7, "Id": 1007}
    assert "bad 5; worse" in str(found["5"])
    (job,) = tenon.json("jobs", "orders", "--kind", "target", expect=None)
    assert job["params"]["body"] == {"Model": numbered(*range(100))}

    tenon.run("retry", "orders", "--status", "ERROR", expect=None)
    tenon.run("run", flow, expect=3)
    assert [request.json for request in http_server.requests[1:]] == [{"Model": numbered(*refused)}]


ONE_LIST = {"list": "rows", "ok": "done"}
FAILURES_ONLY = {"rejected": "errors", "key": "no", "record_key": "id", "unlisted": "accepted"}


@pytest.mark.parametrize(
    ("results", "reply", "expected"),
    [
        (ONE_LIST, {"rows": [{"done": True}, {"done": False}, {}]}, [FINISHED, ERROR, UNKNOWN]),
        (ONE_LIST, {"rows": [{"done": True}, {"done": True}]}, [UNKNOWN] * 3),
        (
            ONE_LIST,
            {"rows": [{"done": "true"}, {"done": "False"}, {"done": None}]},
            [FINISHED, ERROR, UNKNOWN],
        ),
        (ONE_LIST, {"result": "fine"}, [UNKNOWN] * 3),
        (ONE_LIST, Reply("saved"), [UNKNOWN] * 3),
        (
            ONE_LIST | {"key": "id"},
            Reply({"rows": [{"id": "3", "done": True}, {"id": 1, "done": False}]}, 422),
            [ERROR, UNKNOWN, FINISHED],
        ),
        (TWO_LISTS, {"success": [{"DIndex": i} for i in (1, 2, 3)], "error": []}, [UNKNOWN] * 3),
        (TWO_LISTS | {"first": 1}, {"success": [{"DIndex": i} for i in (1, 2, 3)]}, [FINISHED] * 3),
        (
            TWO_LISTS,
            {"success": [{"DIndex": 0}, {"DIndex": 1}], "error": [{"DIndex": 1}]},
            [FINISHED, UNKNOWN, UNKNOWN],
        ),
        (FAILURES_ONLY, {"errors": [{"no": 2}]}, [FINISHED, ERROR, FINISHED]),
        (FAILURES_ONLY, {"errors": [{"no": 9}]}, [UNKNOWN] * 3),
        (FAILURES_ONLY, {"message": "busy"}, [UNKNOWN] * 3),
    ],
)
def test_only_what_a_reply_clearly_says_is_a_verdict(tenon, http_server, results, reply, expected):
    url = http_server.route("/save", reply)
    flow = write_writer(tenon, numbered(1, 2, 3), url=url, batch=3, results=results)
    tenon.run("run", flow, expect=None)
    assert statuses(tenon) == dict(zip("123", expected, strict=True))
    assert len(http_server.requests) == 1


@pytest.mark.parametrize(
    "refusal", [Reply({"code": 1, "why": "3 is bad"}, 400), {"code": 1, "why": "3 is bad"}]
)
def test_a_batch_that_is_refused_whole_is_halved(tenon, http_server, refusal):
    saved = []

    def save(request):
        if {"id": 3} in request.json:
            return refusal
        saved.extend(request.json)
        return {"code": 0}

    url = http_server.route("/save", save)
    flow = write_writer(
        tenon, numbered(1, 2, 3, 4), url=url, batch=4, ok="code == 0", message="why"
    )
    tenon.run("run", flow, expect=3)
    assert saved == numbered(1, 2, 4)
    assert statuses(tenon) == {"1": FINISHED, "2": FINISHED, "3": ERROR, "4": FINISHED}
    assert "3 is bad" in str(records(tenon)["3"])


@pytest.mark.parametrize(
    "answer",
    [
        Reply(status=500),
        Reply(status=504),
        Drop(),
        Stall(),
        Reply("<html>Sign in</html>"),
        Reply('{"saved": tr'),
        Reply(status=303, headers={"Location": "/save"}),
    ],
)
def test_a_write_that_may_have_landed_is_unknown_and_not_sent_again(tenon, http_server, answer):
    url = http_server.route("/save", answer, {})
    flow = write_writer(tenon, numbered(1), url=url, timeout="1s")
    tenon.run("run", flow, expect=3)
    assert statuses(tenon) == {"1": UNKNOWN}
    assert len(http_server.requests) == 1


def test_a_kept_connection_that_closes_does_not_repeat_a_write(tenon, http_server):
    url = http_server.route("/save", {}, Drop(), {})
    tenon.run("run", write_writer(tenon, numbered(1, 2, 3, 4), url=url, batch=1), expect=3)
    assert sent_ids(http_server) == [[1], [2], [3], [4]]
    assert statuses(tenon) == {"1": FINISHED, "2": UNKNOWN, "3": FINISHED, "4": FINISHED}
    first, second, third, fourth = (request.connection for request in http_server.requests)
    assert first == second
    assert third != fourth


def test_a_write_does_not_use_a_connection_that_has_been_idle(tenon, http_server):
    url = http_server.route("/save", Reply(status=429, headers={"Retry-After": "2.2"}), {})
    tenon.run("run", write_writer(tenon, numbered(1), url=url))
    first, second = http_server.requests
    assert first.connection != second.connection


@pytest.mark.parametrize(
    ("fault", "idempotent"), [(Reply(status=503), False), (Reply(status=500), True)]
)
def test_a_write_is_repeated_when_that_is_harmless(tenon, http_server, fault, idempotent):
    url = http_server.route("/save", fault, Reply("OK"))
    tenon.run("run", write_writer(tenon, numbered(1), url=url, batch=1, idempotent=idempotent))
    assert sent_ids(http_server) == [[1], [1]]


def test_a_write_that_never_left_is_not_unknown(tenon):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}/save"
        run = tenon.start("run", write_writer(tenon, numbered(1), url=url))
        wait_until(lambda: "connect" in run.stderr, "a refused connection")
        run.stop(expect=None)
    assert statuses(tenon)["1"] not in (UNKNOWN, ERROR, FINISHED)


@pytest.mark.parametrize("status", [401, 403, 404, 301, 307])
def test_a_fault_of_the_whole_endpoint_stops_the_run_and_blames_no_record(
    tenon, http_server, status
):
    url = http_server.route("/save", Reply(status=status, headers={"Location": "/new"}))
    failed = tenon.run("run", write_writer(tenon, numbered(1, 2), url=url), expect=1)
    assert f"HTTP {status}" in failed.stderr
    assert len(http_server.requests) == 1
    assert statuses(tenon) == {"1": AWAIT, "2": AWAIT}


def test_a_missing_document_fails_only_its_record(tenon, http_server):
    http_server.route("/orders/2", Reply(status=204))
    flow = write_writer(
        tenon, numbered(1, 2), url=http_server.url + "/orders/{{ id }}", method="DELETE"
    )
    tenon.run("run", flow, expect=3)
    assert statuses(tenon) == {"1": ERROR, "2": FINISHED}
    assert http_server.requests[1].body == b""


def test_a_reply_in_plain_text_can_be_judged(tenon, http_server):
    url = http_server.route("/save", Reply("success"), Reply("fail"))
    tenon.run(
        "run", write_writer(tenon, numbered(1, 2), url=url, ok='http.text == "success"'), expect=3
    )
    assert statuses(tenon) == {"1": FINISHED, "2": ERROR}


def test_already_exists_is_a_repeat_only_for_a_record_that_was_sent_before(tenon, http_server):
    url = http_server.route("/save", Reply(status=500), Reply({"error": "exists"}, 409))
    results = {"duplicate": "http.status == 409"}
    flow = write_writer(tenon, numbered(1, 2), url=url, idempotent=True, results=results)
    tenon.run("run", flow, expect=3)
    assert statuses(tenon) == {"1": REPEAT, "2": ERROR}


class ForgetfulTarget:
    """Commits the odd records of the first write and drops its reply."""

    def __init__(self):
        self.saved = []
        self.dropped_at = None

    def __call__(self, request):
        if self.dropped_at:
            self.saved += request.json
            return {}
        self.saved += [record for record in request.json if record["id"] % 2]
        self.dropped_at = time.monotonic()
        return Drop()


def test_a_look_up_settles_a_lost_reply_once_the_settling_time_has_passed(tenon, http_server):
    target = ForgetfulTarget()
    for id in (1, 3):
        http_server.route(f"/orders/{id}", {"order": {"number": str(id)}})
    request = {"url": "/orders/{{ key }}", "records": "order"}
    confirm = {"request": request, "key": "id", "found_key": "number", "after": "500ms"}
    url = http_server.route("/save", target)
    flow = write_writer(
        tenon, numbered(1, 2, 3), url=url, batch=3, headers={"X-Api-Key": "key-1"}, confirm=confirm
    )
    tenon.run("run", flow)

    assert target.saved == numbered(1, 3, 2)
    assert http_server.received("/save")[1].received_at - target.dropped_at >= 0.5
    assert http_server.received("/orders/1")[0].headers["X-Api-Key"] == "key-1"


def test_a_look_up_of_many_keys_is_not_misled_by_a_short_page(tenon, http_server):
    target = ForgetfulTarget()
    http_server.route(
        "/find", lambda request: [r for r in target.saved if r["id"] in request.json["ids"]][:2]
    )
    confirm = {
        "request": {"url": "/find", "body": {"ids": "{{ keys }}"}},
        "key": "id",
        "after": "0",
    }
    url = http_server.route("/save", target)
    tenon.run("run", write_writer(tenon, numbered(*range(1, 9)), url=url, batch=8, confirm=confirm))
    assert target.saved == numbered(1, 3, 5, 7, 2, 4, 6, 8)


def test_absent_tells_a_missing_document_from_a_missing_route(tenon, http_server):
    http_server.route("/orders/1", Reply({"code": "NO_SUCH_ORDER"}, 404))
    confirm = {"request": "/orders/{{ id }}", "key": "id", "after": "0"}
    confirm["absent"] = 'code == "NO_SUCH_ORDER"'
    url = http_server.route("/save", Drop(), {}, Drop())
    for id, status in ((1, FINISHED), (2, UNKNOWN)):
        tenon.run("run", write_writer(tenon, numbered(id), url=url, confirm=confirm), expect=None)
        assert statuses(tenon)[str(id)] == status
    assert [request.json["id"] for request in http_server.received("/save")] == [1, 1, 2]


def test_a_look_up_that_is_throttled_goes_on_where_it_was(tenon, http_server):
    throttle = Reply(status=429, headers={"Retry-After": "0.1"})
    http_server.route("/find", numbered(1), throttle, numbered(2))
    confirm = {"request": "/find?id={{ key }}", "key": "id"}
    url = http_server.route("/save", Drop())
    tenon.run("run", write_writer(tenon, numbered(1, 2), url=url, batch=2, confirm=confirm))
    assert [request.query["id"] for request in http_server.received("/find")] == ["1", "2", "2"]
    assert statuses(tenon) == {"1": FINISHED, "2": FINISHED}


@pytest.mark.parametrize("answer", [numbered(77), {"error": "busy"}, Reply(status=404)])
def test_a_doubtful_look_up_leaves_the_record_unknown(tenon, http_server, answer):
    http_server.route("/find", answer)
    confirm = {"request": {"url": "/find", "query": {"id": "{{ key }}"}}, "key": "id", "after": "0"}
    url = http_server.route("/save", Drop(), {})
    tenon.run("run", write_writer(tenon, numbered(1), url=url, confirm=confirm), expect=None)
    assert http_server.received("/find")
    assert len(http_server.received("/save")) == 1
    assert statuses(tenon) == {"1": UNKNOWN}


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"body": {"Model": []}}, "never uses {{ records }}"),
        ({"results": {"accepted": "good", "rejected": "bad"}}, '"index" or "key"'),
        ({"results": {"rejected": "bad", "index": "i"}}, "unlisted: accepted"),
        ({"results": {"list": "rows"}}, 'together with "ok"'),
        ({"confirm": {"request": "/find", "key": "id"}}, "{{ key }}"),
    ],
)
def test_check_refuses_a_wrong_target(tenon, keys, said):
    flow = write_writer(tenon, [], url="http://127.0.0.1/save", batch=10, **keys)
    assert said in tenon.run("check", flow, expect=2).stderr
