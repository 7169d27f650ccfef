"""A simulated shop API and a simulated ERP."""

import random
import time
from typing import Any

from support.http_server import Request

Json = dict[str, Any]
Line = tuple[str, str, str]  # goods, quantity, price

FIRST_TRADE_ID = 7312004518800910000
BUYERS = ["张三", "李四", "王五", "赵六"]
PRICES = {"SCANNER": "99.0000", "LABELS": "0.1000", "PRINTER": "1299.9950"}


class Shop:
    """Each account, known by its bearer token, has orders of its own."""

    def __init__(self, *accounts: str) -> None:
        self.trades: dict[str, list[Json]] = {account: [] for account in accounts}

    def place(self, account: str, buyer: str, status: str, *lines: Line) -> None:
        serial = sum(map(len, self.trades.values())) + 1
        self.trades[account].append(
            {
                "trade_id": FIRST_TRADE_ID + serial,
                "trade_no": f"JY{serial:04}",
                "modified": int(time.time()) - 1,
                "buyer": buyer,
                "trade_status": status,
                "warehouse_type": "1" if serial % 2 else "2",
                "goods_list": [
                    {"rec_id": position, "goods_no": goods, "num": quantity, "price": price}
                    for position, (goods, quantity, price) in enumerate(lines, 1)
                ],
            }
        )

    def place_any(self) -> None:
        goods = random.sample(sorted(PRICES), random.randint(1, 3))
        lines = [(name, f"{random.randint(1, 9)}.0000", PRICES[name]) for name in goods]
        status = "paid" if random.random() < 0.95 else "unpaid"
        self.place(random.choice(list(self.trades)), random.choice(BUYERS), status, *lines)

    def list_trades(self, request: Request) -> Json:
        start, end, page, size = (int(request.query[key]) for key in ("from", "to", "page", "size"))
        own = self.trades[request.headers["Authorization"].removeprefix("Bearer ")]
        found = [trade for trade in own if start <= trade["modified"] <= end]
        return {"code": 0, "total_count": len(found), "trades": found[page * size :][:size]}


class Erp:
    """Books every document whose material it sells, even one that it has booked before."""

    def __init__(self) -> None:
        self.materials = {"M-1001", "M-1002", "M-1003", "M-2004"}
        self.documents: list[Json] = []

    def batch_save(self, request: Request) -> Json:
        accepted, rejected = [], []
        for index, document in enumerate(request.json["Model"]):
            material = document["FMaterial"]["FNumber"]
            if material in self.materials:
                self.documents.append(document)
                accepted.append({"DIndex": index, "Id": 241854 + len(self.documents)})
            else:
                reason = "was replaced by M-2004" if material == "M-1004" else "does not exist"
                rejected.append({"DIndex": index, "Message": f"material {material} {reason}"})
        return {"success": accepted, "error": rejected}
