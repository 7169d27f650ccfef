"""A simulated shop API and a simulated ERP."""

from typing import Any

from support.http_server import Request

Json = dict[str, Any]


def trade(serial: int, buyer: str, status: str, *lines: tuple[str, str, str]) -> Json:
    return {
        "trade_id": 168490 + serial,
        "trade_no": f"JY{serial:04}",
        "buyer": buyer,
        "trade_status": status,
        "warehouse_type": "1" if serial % 2 else "2",
        "goods_list": [
            {"rec_id": position, "goods_no": goods, "num": quantity, "price": price}
            for position, (goods, quantity, price) in enumerate(lines, 1)
        ],
    }


TRADES = [
    trade(1, "张三", "paid", ("SCANNER", "2.0000", "99.0000"), ("LABELS", "3.0000", "0.1000")),
    trade(2, "李四", "paid", ("PRINTER", "1.0000", "1299.9950")),
    trade(3, "王五", "unpaid", ("SCANNER", "1.0000", "99.0000")),
    trade(4, "赵六", "paid", ("SCALE", "1.0000", "45.5000")),
]


def list_trades(request: Request) -> Json:
    size = int(request.query["page_size"])
    first = int(request.query["page_no"]) * size
    return {"code": 0, "total_count": len(TRADES), "trades": TRADES[first : first + size]}


class Erp:
    """Books every document whose material it knows, even one that it has booked before."""

    def __init__(self) -> None:
        self.materials = {"SCANNER", "LABELS", "PRINTER"}
        self.documents: list[Json] = []

    def batch_save(self, request: Request) -> Json:
        accepted, rejected = [], []
        for index, document in enumerate(request.json["Model"]):
            material = document["FMaterial"]["FNumber"]
            if material in self.materials:
                self.documents.append(document)
                accepted.append({"DIndex": index, "Id": 241854 + len(self.documents)})
            else:
                rejected.append({"DIndex": index, "Message": f"no such material: {material}"})
        return {"success": accepted, "error": rejected}
