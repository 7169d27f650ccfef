"""The flow workloads' data: trades of 1 KB with two lines each, and what must become of them."""

from collections.abc import Iterator
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

PAGE_SIZE = 100
WAREHOUSES = {"1": "CK-SELF", "2": "CK-3PL"}

Json = dict[str, Any]


def material_code(number: int) -> str:
    return f"SKU{number:08}"


def material(number: int) -> Json:
    return {"code": material_code(number), "erp_number": f"M-{material_code(number)}"}


def line(serial: int, materials: int) -> Json:
    return {
        "rec_id": str(2944911 + serial),
        "spec_id": str(serial % 977),
        "goods_id": str(serial % 4999),
        "goods_no": material_code(serial * 7919 % materials),
        "goods_name": f"旺店通手持终端 {serial % 89} 型",
        "spec_name": "默认规格",
        "barcode": f"69{serial:011}",
        "num": f"{1 + serial % 9}.{serial % 4 * 2500:04}",
        "price": f"{serial * 31 % 1000}.{serial * 7907 % 10000:04}",
        "discount": "0.0000",
        "tax_rate": "0.1300",
    }


def trade(serial: int, materials: int) -> Json:
    return {
        "trade_id": str(168498 + serial),
        "trade_no": f"JY2026{serial:010}",
        "shop_no": f"shop{serial % 20}",
        "platform_id": str(serial % 7),
        "warehouse_type": "2" if serial % 3 else "1",
        "src_tids": f"{115580935277840368 + serial * 104729}-1",
        "pay_account": "默认账户",
        "trade_status": "30",
        "trade_time": f"2026-03-{1 + serial % 28:02} {serial % 24:02}:{serial % 60:02}:00",
        "buyer_nick": f"buyer{serial * 13 % 50021}",
        "receiver_name": f"收件人{serial % 1009}",
        "receiver_mobile": f"138{serial * 7717 % 10**8:08}",
        "receiver_address": f"上海市浦东新区张江高科技园区科苑路 {serial % 900} 号",
        "logistics_no": f"SF{serial * 15485863 % 10**13:013}",
        "post_amount": "0.0000",
        "goods_list": [line(2 * serial, materials), line(2 * serial + 1, materials)],
    }


def documents(source: Json) -> Iterator[Json]:
    """What the ERP must get for one trade, worked out here from the data alone."""
    for goods in source["goods_list"]:
        amount = Decimal(goods["num"]) * Decimal(goods["price"])
        yield {
            "FBillNo": f"{source['trade_no']}-{goods['rec_id']}",
            "FDate": source["trade_time"],
            "FShop": source["shop_no"],
            "FCustomer": source["buyer_nick"],
            "FStock": WAREHOUSES[source["warehouse_type"]],
            "FMaterial": goods["goods_no"],
            "FName": goods["goods_name"],
            "FQty": goods["num"],
            "FPrice": goods["price"],
            "FAmount": amount.quantize(Decimal("0.0001"), ROUND_HALF_UP),
        }
