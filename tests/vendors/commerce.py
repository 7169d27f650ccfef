"""Simulated WangDianTong, JackYun and Jushuitan. Each checks signatures by its own arithmetic."""

import hashlib
import time
from datetime import datetime, timedelta, timezone
from typing import ClassVar

from support import exact_json

BEIJING = timezone(timedelta(hours=8))
FORMAT = "%Y-%m-%d %H:%M:%S"
SECRET = "S3cret-of-the-App"


def ago(**span):
    """A time as these servers write it."""
    return (datetime.now(BEIJING) - timedelta(**span)).strftime(FORMAT)


def moment(text):
    return datetime.strptime(text, FORMAT).replace(tzinfo=BEIJING)


def md5(text):
    return hashlib.md5(text.encode()).hexdigest()


def pairs(fields):
    return "".join(name + fields[name] for name in sorted(fields) if name != "sign")


def page_of(rows, number, size):
    return rows[int(number) * int(size) :][: int(size)]


def within(rows, start, end, longest):
    """Both ends count. None for a span that is too long."""
    if moment(end) - moment(start) > longest:
        return None
    return [row for row in rows if start <= row["modified"] <= end]


class Simulator:
    """`upsets` are given in place of the next answers; a function gets the real answer."""

    vendor, root = "", ""

    def __init__(self, server, rows=()):
        self.server, self.rows = server, list(rows)
        self.stored, self.upsets = {}, []
        for path in self.paths():
            server.route(self.root + path, self.answer)

    def paths(self):
        return [""]

    def answer(self, request):
        if not self.upsets or (upset := self.upsets.pop(0)) is None:
            return self.handle(request)
        return upset(self.handle(request)) if callable(upset) else upset

    def connection(self, **keys):
        name = {"connection": self.vendor, "vendor": self.vendor}
        return name | {"url": self.server.url + self.root} | self.credentials | keys

    def keep(self, documents, key):
        """Stores those that are not marked bad, and returns the keys of the rest."""
        self.stored |= {d[key]: d for d in documents if not d.get("bad")}
        return [d[key] for d in documents if d.get("bad")]


class WangDianTong(Simulator):
    vendor, root = "wangdiantong", "/openapi2"
    credentials: ClassVar = {"sid": "seller", "appkey": "seller-key", "secret": SECRET}
    QUERIES: ClassVar = {
        "trade_query": ("trades", timedelta(minutes=60)),
        "refund_query": ("refunds", timedelta(days=30)),
        "stockout_order_query_trade": ("stockout_list", timedelta(days=30)),
    }

    def paths(self):
        return [f"/{api}.php" for api in (*self.QUERIES, "trade_push", "goods_push")]

    def handle(self, request):
        form, api = request.form, request.path.split("/")[-1].removesuffix(".php")
        parts = (f"{len(k):02}-{k}:{len(v):04}-{v}" for k, v in sorted(form.items()) if k != "sign")
        if form["sign"] != md5(";".join(parts) + SECRET) or form["sid"] != "seller":
            return {"code": 1004, "message": "签名错误"}
        assert abs(int(form["timestamp"]) - time.time()) < 300
        if api in self.QUERIES:
            return self.query(form, *self.QUERIES[api])
        documents = exact_json.loads(form[api.replace("push", "list")])
        if len(documents) > 50:
            return {"code": 2000, "message": "too many"}
        if api == "goods_push":
            refused = any(d.get("bad") for d in documents) or self.keep(documents, "goods_no")
            return (
                {"code": 2100, "message": "货品有误"} if refused else {"code": 0, "message": "OK"}
            )
        assert form["shop_no"]
        errors = [{"tid": tid, "error": "货品不存在"} for tid in self.keep(documents, "tid")]
        counts = {"new_count": len(documents) - len(errors), "chg_count": 0}
        return {"code": 0, **counts, **({"errors": errors} if errors else {})}

    def query(self, form, key, longest):
        rows = within(self.rows, form["start_time"], form["end_time"], longest)
        if rows is None or not 1 <= int(form["page_size"]) <= 100:
            return {"code": 2001, "message": "时间跨度或分页大小超限"}
        total = {"total_count": len(rows)} if form["page_no"] == "0" else {}
        return {"code": 0, **total, key: page_of(rows, form["page_no"], form["page_size"])}


class Flagship(Simulator):
    vendor, root = "wangdiantong_flagship", "/openapi"
    credentials: ClassVar = {"sid": "seller", "appkey": "seller-key", "secret": f"{SECRET}:pepper"}

    def handle(self, request):
        query, arguments = request.query, request.json
        signed = pairs(query | {"body": request.body.decode()})
        if query["sign"] != md5(SECRET + signed + SECRET) or query["salt"] != "pepper":
            return {"status": 1, "message": "签名错误"}
        assert abs(int(query["timestamp"]) + 1325347200 - time.time()) < 120
        assert SECRET not in request.target
        if query["method"] == "goods.Goods.batchPush":
            assert len(arguments[0]) <= 50
            failed = self.keep(arguments[0], "goods_no")
        elif query["method"] == "sales.RawTrade.pushSelf2":
            _, orders, self.lines, _ = arguments
            failed = self.keep(orders, "tid")
        else:
            return self.query(query, *arguments)
        return {
            "status": 0,
            "data": {"error_list": [{"no": no, "error": "货品不存在"} for no in failed]},
        }

    def query(self, query, filters):
        rows = within(self.rows, filters["start_time"], filters["end_time"], timedelta(minutes=60))
        if rows is None or int(query["page_size"]) > 200:
            return {"status": 100, "message": "查询时间跨度不能超过60分钟"}
        total = {"total_count": len(rows)} if query["calc_total"] == "1" else {}
        page = page_of(rows, query["page_no"], query["page_size"])
        return {"status": 0, "data": {**total, "order": page}}


class JackYun(Simulator):
    vendor, root = "jackyun", "/open/openapi/do"
    credentials: ClassVar = {"appkey": 10012345, "secret": SECRET}
    wrap = staticmethod(lambda rows: rows)

    def handle(self, request):
        form = request.form
        if form["sign"] != md5((SECRET + pairs(form) + SECRET).lower()):
            return {"code": 0, "msg": "签名错误", "subCode": "0130020002", "result": {"data": None}}
        assert abs(moment(form["timestamp"]).timestamp() - time.time()) < 120
        assert (form["version"], form["contenttype"]) == ("v1.0", "json")
        asked = exact_json.loads(form["bizcontent"])
        assert form["method"] == "erp.storage.goodsdocout.v2"
        assert "goodsdocNo" in asked["selelctFields"].split(",")
        rows = within(self.rows, asked["gmtModifiedStart"], asked["gmtModifiedEnd"], timedelta(1))
        data = self.wrap(page_of(rows, asked["pageIndex"], asked["pageSize"]))
        return {"code": 200, "msg": "", "subCode": "", "result": {"contextId": "1", "data": data}}


class Jushuitan(Simulator):
    vendor = "jushuitan"
    credentials: ClassVar = {"appkey": "seller-key", "secret": SECRET}
    token, logins = "token-number-0", 0

    def paths(self):
        self.times = []
        return [
            "/openWeb/auth/getInitToken",
            "/openWeb/auth/refreshToken",
            "/open/orders/single/query",
            "/open/jushuitan/orders/upload",
        ]

    def handle(self, request):
        form = request.form
        if form["sign"] != md5(SECRET + pairs(form)):
            return {"code": 120, "msg": "签名错误"}
        assert all(form.values())
        assert abs(int(form["timestamp"]) - time.time()) < 600
        if "Token" in request.path:
            return self.grant(form, "refresh" in request.path)
        if form["access_token"] != self.token:
            return {"code": 100, "msg": "token 超时"}
        self.times.append(request.received_at)
        if sum(request.received_at - at < 1 for at in self.times) > 5:
            return {"code": 199, "msg": "调用太频繁"}
        assert form["version"] == "2"
        asked = exact_json.loads(form["biz"])
        return {"code": 0, "data": (self.upload if "upload" in request.path else self.query)(asked)}

    def grant(self, form, refreshes):
        if refreshes:
            assert (form["grant_type"], form["scope"]) == ("refresh_token", "all")
            if form["refresh_token"] != f"refresh-number-{self.logins}":
                return {"code": 140, "msg": "refresh_token 无效"}
        else:
            assert (form["grant_type"], len(form["code"])) == ("authorization_code", 6)
        self.logins += 1
        self.token = f"token-number-{self.logins}"
        tokens = {"access_token": self.token, "refresh_token": f"refresh-number-{self.logins}"}
        return {"code": 0, "data": tokens | {"expires_in": 2592000}}

    def query(self, asked):
        number, size = asked["page_index"], asked["page_size"]
        assert number >= 1
        assert size <= 100
        if "start_ts" in asked:
            assert (number, asked["is_get_total"]) == (1, False)
            rows = [row for row in self.rows if row["ts"] >= asked["start_ts"]]
            return {"orders": sorted(rows, key=lambda row: row["ts"])[:size]}
        rows = within(self.rows, asked["modified_begin"], asked["modified_end"], timedelta(7))
        page = page_of(rows, number - 1, size)
        return {"has_next": number * size < len(rows), "data_count": len(rows), "orders": page}

    def upload(self, orders):
        assert len(orders) <= 50
        failed = self.keep(orders, "so_id")
        numbers = [order["so_id"] for order in reversed(orders)]
        return {
            "datas": [
                {"so_id": no, "issuccess": no not in failed, "msg": "货品不存在" * (no in failed)}
                for no in numbers
            ]
        }
