"""Kingdee K3 Cloud."""

from decimal import Decimal

import pytest

from support.http_server import Drop, Reply
from vendors.commerce import SECRET, ago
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
from vendors.k3cloud import Kingdee, status

FIELDS = {"id": "FID", "unit": "FUnit.FNumber", "price": "FPrice"}
QUERY = {"api": "ExecuteBillQuery", "form_id": "BD_MATERIAL", "fields": FIELDS, "order": "FID"}
ROWS = [
    {"FID": n, "FUnit.FNumber": "件" if n else "o'x", "FPrice": Decimal("1.10")} for n in range(5)
]
BILLS = [{"FBillNo": "A'1", "FZ": 1, "FA": Decimal("2.50")}, {"FBillNo": "A2"}]


@pytest.fixture
def erp(http_server):
    return Kingdee(http_server)


def read(tenon, erp, keys=QUERY, connection=None, expect=0, **source):
    erp.rows = erp.rows or ROWS
    flow = reading("kingdee", keys, **{"id": "id", **source})
    return tenon.run("run", write_all(tenon, connection or erp.connection(), flow), expect=expect)


def write(tenon, erp, *apis, bills=BILLS, expect=0, after="0s"):
    keys = {"form_id": "SAL_OUTSTOCK", "confirm": {"after": after}}
    steps = {api: {"kingdee": {"api": api, **keys}} for api in apis}
    flow = writing(tenon, bills, "FBillNo", steps=steps)
    return tenon.run("run", write_all(tenon, erp.connection(), flow), expect=expect)


@pytest.mark.parametrize(
    ("keys", "call"),
    [
        ({}, "LoginByAppSecret"),
        ({"login": "password", "password": SECRET}, "ValidateUser"),
        ({"login": "sign"}, "LoginBySign"),
        ({"login": "sign", "digest": "sha1"}, "LoginBySign"),
        ({"login": "headers"}, "ExecuteBillQuery"),
    ],
)
def test_each_login_serves_a_whole_read(tenon, erp, keys, call):
    erp.digest = keys.get("digest", "sha256")
    connection = erp.connection(**keys)
    if "password" in keys:
        del connection["app_id"], connection["secret"]
    read(tenon, erp, QUERY | {"page_size": 2}, connection)
    assert written(tenon) == [dict(zip(FIELDS, row.values(), strict=True)) for row in ROWS]
    assert erp.calls[0] == call
    assert erp.logins <= 1


def test_a_refused_login_says_why(tenon, erp):
    failed = read(tenon, erp, connection=erp.connection(secret="another"), expect=1)
    assert "用户名或密码错误" in failed.stderr


def test_a_query_quotes_its_values_and_keeps_to_its_window(tenon, erp):
    times = [ago(hours=1), ago(hours=9), ago(hours=1)]
    erp.rows = [ROWS[n // 2] | {"FID": n, "FModifyDate": at} for n, at in enumerate(times)]
    keys = QUERY | {"fields": ["FID"], "params": {"FUnit.FNumber": "o'x"}}
    read(tenon, erp, keys | {"filter": "FModifyDate >= '2020'"}, id="FID", window=last(hours=2))
    assert written(tenon) == [{"FID": 0}]


def test_a_filter_takes_no_data(tenon, erp):
    keys = QUERY | {"filter": "FID = '{{ item.id }}'"}
    each = {"kingdee": QUERY}
    assert "cannot read a record" in read(tenon, erp, keys, for_each=each, expect=None).stderr
    assert written(tenon) == []


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        ([[status(9, [(0, "字段不存在")])]], "字段不存在"),
        ([[1, 2]], "2 values for 3 names"),
        (status(), "not a list of rows"),
        (Reply("response_error: 数据库连接失败"), "数据库连接失败"),
    ],
)
def test_a_query_that_brings_no_rows_fails(tenon, erp, reply, words):
    erp.upsets = [reply]
    assert words in read(tenon, erp, expect=1).stderr
    assert written(tenon) == []


@pytest.mark.parametrize("save", ["Save", "BatchSave"])
def test_documents_are_saved_submitted_and_audited(tenon, erp, save):
    erp.stored["A4"] = {"FID": 1, "FBillNo": "A4", "FDocumentStatus": "A"}
    bills = [{"FBillNo": "A3", "bad": True}, *BILLS, {"FBillNo": "A4"}]
    write(tenon, erp, save, "Submit", "Audit", bills=bills, expect=3)
    assert statuses(tenon) == {"A'1": FINISHED, "A2": FINISHED, "A3": ERROR, "A4": ERROR}
    assert [bill["FDocumentStatus"] for bill in erp.stored.values()] == ["A", "C", "C"]
    assert list(erp.stored["A'1"].items())[:3] == list(BILLS[0].items())


def test_a_lost_session_and_a_call_limit_blame_no_record(tenon, erp):
    def forget(reply):
        erp.session = None
        return reply

    erp.upsets = [forget, None, status(14, [(0, "调用次数超限")])]
    write(tenon, erp, "BatchSave", "Submit")
    assert erp.calls[1:] == ["BatchSave", "Submit", "LoginByAppSecret", "Submit", "Submit"]
    assert statuses(tenon) == {"A'1": FINISHED, "A2": FINISHED}


def test_a_missing_permission_leaves_the_records_waiting(tenon, erp):
    erp.upsets = [status(2, [(0, "没有权限")])] * 3
    assert "没有权限" in write(tenon, erp, "BatchSave", expect=1).stderr
    assert statuses(tenon) == {"A'1": AWAIT, "A2": AWAIT}


@pytest.mark.parametrize("took_effect", [True, False])
def test_each_lost_reply_is_settled_by_number(tenon, erp, took_effect):
    step = [lambda _: Drop(), None] if took_effect else [Drop(), None, None]
    erp.upsets = step * 3
    write(tenon, erp, "BatchSave", "Submit", "Audit")
    assert [bill["FDocumentStatus"] for bill in erp.stored.values()] == ["C", "C"]
    assert erp.calls.count("BatchSave") == erp.calls.count("Audit") == 2 - took_effect


@pytest.mark.parametrize(
    "reply", [{"Result": {}}, status(), status(4, [(0, "异常")]), Reply("response_error: 超时")]
)
def test_a_reply_that_settles_nothing_leaves_the_batch_unknown(tenon, erp, reply):
    erp.upsets = [reply]
    write(tenon, erp, "BatchSave", expect=3, after="1h")
    assert statuses(tenon) == {"A'1": UNKNOWN, "A2": UNKNOWN}


def test_an_updates_number_does_not_confirm_it(tenon, erp):
    erp.stored["A1"] = {"FID": 7, "FBillNo": "A1"}
    erp.upsets = [Drop()]
    write(tenon, erp, "Save", bills=[{"FID": 7, "FBillNo": "A1"}], expect=3)
    assert statuses(tenon) == {"A1": UNKNOWN}
