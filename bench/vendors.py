"""The plain flow's trades in each vendor's envelopes, so that a ratio is the cost of its presets:
signing, encoding and reading replies. The mock checks no signature; the tests do."""

import functools
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qs

import yaml

from bench import flows, trades
from bench.measure import Bench, Sample, Side, Workload
from bench.mock_api import render
from bench.trades import PAGE_SIZE, Json
from support import exact_json

SIZES = {"-2k": 1_000, "": 50_000}  # trades, of two records each
FIELDS = list(trades.trade(0, 1))
LOGIN = re.compile(rb"gettoken|access_token/|getInitToken|AuthService")
GRANT: Json = {"access_token": "a-token-for-the-bench", "expires_in": 7200}
GRANTED = render(
    GRANT
    | {"errcode": 0, "code": 0, "data": GRANT, "LoginResultType": 1}
    | {"tenant_access_token": GRANT["access_token"], "expire": 7200}
).replace(b"\r\n", b"\r\nSet-Cookie: kdservice-sessionid=a-session-for-the-bench\r\n", 1)

APP = {"appkey": "bench-app", "secret": "a-secret-for-the-bench"}
CONNECTIONS: dict[str, Json] = {
    "wangdiantong": APP | {"sid": "bench"},
    "wangdiantong_flagship": APP | {"sid": "bench", "secret": "a-secret-for-the-bench:salt"},
    "jackyun": APP,
    "jushuitan": APP | {"quota": {"requests": None}},
    "kingdee": {"account": "1", "user": "bench", "app_id": "bench", "secret": APP["secret"]},
    "dingtalk": APP,
    "feishu": {"app_id": "bench", "secret": APP["secret"]},
    "wecom": {"corp_id": "bench", "secret": APP["secret"]},
}


@dataclass(frozen=True)
class Source:
    vendor: str
    keys: Json
    position: bytes  # a pattern for where a request names its page, or its first row
    envelope: Callable[[list[Json], int, int], Any]  # rows, how many so far, how many in all
    rows_a_step: int = PAGE_SIZE
    around: Json = field(default_factory=dict)


@dataclass(frozen=True)
class Target:
    keys: Json
    reply: Callable[[bytes], Json]
    documents: Callable[[bytes], Any]


def form_json(name: str, body: bytes) -> Any:
    return exact_json.loads(parse_qs(body.decode())[name][0])


def count(body: bytes) -> int:
    return body.count(b"FBillNo")


def uploaded(body: bytes) -> Json:
    numbers = re.findall(r"FBillNo%22%3A%22([\w-]+)", body.decode())
    return {"code": 0, "data": {"datas": [{"so_id": no, "issuccess": True} for no in numbers]}}


def saved(body: bytes) -> Json:
    done = [{"Id": 241855 + n, "DIndex": n} for n in range(count(body))]
    return {"Result": {"ResponseStatus": {"IsSuccess": True, "SuccessEntitys": done, "Errors": []}}}


def versioned(rows: list[Json], end: int, _: int) -> Json:
    first = end - len(rows) + 1
    return {"code": 0, "data": {"orders": [r | {"ts": n} for n, r in enumerate(rows, first)]}}


NO_WINDOW: Json = {"window": None}
NO_ITEMS: Json = {"for_each": None}
PAIRS: dict[str, tuple[Source, Target | None]] = {
    "wangdiantong": (
        Source(
            "wangdiantong",
            {"api": "trade_query"},
            rb"page_no=(\d+)",
            lambda rows, _, total: {"code": 0, "total_count": total, "trades": rows},
            around=NO_WINDOW,
        ),
        Target(
            {"api": "trade_push", "shop_no": "1", "results": {"record_key": "FBillNo"}},
            lambda body: {"code": 0, "new_count": count(body), "chg_count": 0},
            functools.partial(form_json, "trade_list"),
        ),
    ),
    "flagship": (
        Source(
            "wangdiantong_flagship",
            {"api": "sales.TradeQuery.queryWithDetail"},
            rb"page_no=(\d+)",
            lambda rows, _, total: {"status": 0, "data": {"total_count": total, "order": rows}},
            around=NO_WINDOW,
        ),
        Target(
            {"api": "goods.Goods.batchPush", "results": {"record_key": "FBillNo"}},
            lambda _: {"status": 0, "data": {"error_list": []}},
            lambda body: exact_json.loads(body)[0],
        ),
    ),
    "jushuitan": (
        Source("jushuitan", {"api": "orders/single/query"}, rb"start_ts%22%3A(\d+)", versioned, 1),
        Target(
            {"api": "jushuitan/orders/upload", "results": {"record_key": "FBillNo"}},
            uploaded,
            functools.partial(form_json, "biz"),
        ),
    ),
    "jackyun": (
        Source(
            "jackyun",
            {"api": "erp.storage.goodsdocout.v2", "fields": FIELDS},
            rb"pageIndex%22%3A(\d+)",
            lambda rows, *_: {"code": 200, "result": {"data": rows}},
            around=NO_WINDOW,
        ),
        None,
    ),
    "kingdee": (
        Source(
            "kingdee",
            {"api": "ExecuteBillQuery", "form_id": "F", "fields": FIELDS, "order": "trade_id"},
            rb'StartRow\\":(\d+)',
            lambda rows, *_: [list(row.values()) for row in rows],
            1,
        ),
        Target(
            {"api": "BatchSave", "form_id": "F"},
            saved,
            lambda body: exact_json.loads(exact_json.loads(body)["parameters"][1])["Model"],
        ),
    ),
    "dingtalk": (
        Source(
            "dingtalk",
            {"api": "users", "params": {"dept_id": 1}},
            rb'"cursor":(\d+)',
            lambda rows, end, total: {
                "errcode": 0,
                "result": {"list": rows, "has_more": end < total, "next_cursor": end},
            },
            1,
            NO_ITEMS,
        ),
        None,
    ),
    "feishu": (
        Source(
            "feishu",
            {"api": "users", "params": {"department_id": 0}},
            rb"page_token=(\d+)",
            lambda rows, end, total: {
                "code": 0,
                "data": {"items": rows, "has_more": end < total, "page_token": str(end)},
            },
            1,
            NO_ITEMS,
        ),
        None,
    ),
    "wecom": (
        Source(
            "wecom",
            {"api": "users"},
            rb"department_id=(\d+)",
            lambda rows, *_: {"errcode": 0, "userlist": rows},
        ),
        None,
    ),
}


class VendorShop(flows.Shop):
    def __init__(self, bench: Bench, size: int, source: Source, target: Target | None) -> None:
        self.source, self.target = source, target
        self.position = re.compile(source.position)
        super().__init__(bench, size)

    def envelope(self, records: list[Json], start: int, total: int) -> Any:
        return self.source.envelope(records, start + len(records), total)

    def answer(self, request_line: bytes, body: bytes) -> bytes:
        if LOGIN.search(request_line):
            return GRANTED
        if b"department/list" in request_line:
            departments = [{"id": page} for page in range(len(self.pages))]
            return render({"errcode": 0, "department": departments})
        if b"FBillNo" not in body:
            named = self.position.search(request_line + body)
            return self.page(int(named[1]) * self.source.rows_a_step // PAGE_SIZE if named else 0)
        if not self.target:
            return self.accept(body)
        self.posts.append(body)
        self.last_post = time.perf_counter()
        return render(self.target.reply(body))

    def documents(self) -> Iterator[Any]:
        if not self.target:
            return super().documents()
        return (document for body in self.posts for document in self.target.documents(body))


def through_vendor(source: Source, target: Target | None, size: int, bench: Bench) -> Sample:
    flow = flows.orders()
    del flow["source"]["http"]
    paged = {} if source.vendor == "wecom" else {"page_size": PAGE_SIZE}
    flow["source"] |= {source.vendor: source.keys | paged, **source.around}
    if target:
        flow["target"] = {source.vendor: target.keys}
    with bench.tenon() as tenon, VendorShop(bench, size, source, target) as shop:
        tenon.env["API_URL"] = shop.url
        connection = {"connection": source.vendor, "vendor": source.vendor, "url": shop.url}
        definitions = [connection | CONNECTIONS[source.vendor], flow]
        tenon.write("orders.yaml", yaml.safe_dump_all(definitions, sort_keys=False))
        peak = bench.run_measured(tenon, "run", "orders.yaml")
        return Sample(shop.checked_rate(trades.documents), peak)


WORKLOADS = [
    Workload(
        f"vendor-{name}{suffix}",
        "records/s",
        functools.partial(through_vendor, *pair, size),
        Side("the plain flow", functools.partial(flows.plain, size=size)),
        least_ratio=0.5,
        most_mib=64,
    )
    for name, pair in PAIRS.items()
    for suffix, size in SIZES.items()
]
