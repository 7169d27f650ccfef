"""The examples run as they stand, with connections to servers on loopback."""

from decimal import Decimal

from support.http_server import Drop
from vendors.commerce import JackYun, WangDianTong, ago
from vendors.directories import DingTalk
from vendors.flows import example
from vendors.k3cloud import Kingdee


def material(number, barcode):
    names = ["FMATERIALID", "FNumber", "FBARCODE", "FBaseUnitId.FNumber", "FUseOrgId.FNumber"]
    return dict(zip(names, [number, f"M{number}", barcode, "Pcs", "100"], strict=True))


def stockout(number, shop, time, *lines):
    details = [
        {"rec_id": f"{number}{n}", "barcode": barcode, "goods_count": count, "sell_price": price}
        for n, (barcode, count, price) in enumerate(lines)
    ]
    head = {"stockout_id": str(number), "order_no": f"CK{number}", "shop_no": shop}
    return head | {"consign_time": time, "modified": time, "details_list": details}


def lines_of(bill):
    return [(e["FMaterialID"]["FNumber"], e["FRealQty"], e["FTaxPrice"]) for e in bill["FEntity"]]


def test_stockouts_become_one_audited_document_for_each_shop_and_day(tenon, http_server):
    day = ago(days=3)[:10]
    tea, pot = ("0690001", "1.1000", "68.1000"), ("0690002", "1.0000", "1299.9900")
    shipped = [
        stockout(1, "tmall", f"{day} 00:00:00", tea, pot),
        stockout(2, "tmall", f"{day} 23:59:59", ("0690001", "2.2000", "68.1000")),
        stockout(3, "jd", f"{day} 12:00:00", ("0690003", "5.0000", "0.0700")),
        stockout(4, "tmall", ago(minutes=1), tea),
    ]
    shop, erp = WangDianTong(http_server, shipped), Kingdee(http_server)
    erp.rows = [material(11, "0690001"), material(12, "0690002")]
    http_server.route("/stockouts/booked", Drop(), {})
    orders = {"connection": "orders", "url": http_server.url}
    flows = example(tenon, "wangdiantong-kingdee", shop.connection(), erp.connection(), orders)
    tmall, jd = (f"WDT-{name}-{day.replace('-', '')}-1" for name in ("tmall", "jd"))

    # Today's document is still open, and the other shop's waits for its material.
    tenon.run("run", flows)
    assert list(erp.stored) == [tmall]
    assert lines_of(erp.stored[tmall]) == [
        ("M11", Decimal("3.3"), Decimal("68.1")),
        ("M12", 1, Decimal("1299.99")),
    ]

    erp.rows.append(material(13, "0690003"))
    tenon.run("run", flows)
    assert lines_of(erp.stored[jd]) == [("M13", 5, Decimal("0.07"))]
    assert {no: bill["FDocumentStatus"] for no, bill in erp.stored.items()} == {tmall: "C", jd: "C"}
    assert [request.json for request in http_server.received("/stockouts/booked")[1:]] == [
        {"erp_id": 501, "erp_number": tmall, "stockouts": ["CK1", "CK2"]},
        {"erp_id": 502, "erp_number": jd, "stockouts": ["CK3"]},
    ]


def test_outbound_documents_are_saved_in_batches(tenon, http_server):
    line = {"goodsNo": "007", "quantity": Decimal("2.50")}
    common = {"inouttype": 204, "inOutDate": 1798732800000, "warehouseCode": "0001"}
    common |= {"modified": ago(days=1), "goodsDocDetailList": [line]}
    documents = [common | {"goodsdocNo": f"CK{n:03}"} for n in range(130)]
    documents[0]["inouttype"] = 201
    documents[1]["warehouseCode"] = "0009"
    shop, erp = JackYun(http_server, documents), Kingdee(http_server)
    erp.stored["CK002"] = {"FID": 1, "FBillNo": "CK002"}
    flows = example(tenon, "jackyun-kingdee", shop.connection(), erp.connection())
    for _ in range(2):
        tenon.run("run", flows, expect=3)

    failed = {r["id"]: r["problem"] for r in tenon.json("records", "outbound", "--status", "ERROR")}
    assert list(failed) == ["CK001", "CK002"]
    assert "warehouses" in failed["CK001"]
    assert "编码唯一" in failed["CK002"]
    assert list(erp.stored) == [f"CK{n:03}" for n in range(2, 130)]
    assert erp.calls.count("BatchSave") == 2
    assert erp.stored["CK129"]["FDate"] == "2027-01-01"
    assert erp.stored["CK129"]["FEntity"] == [
        {
            "FMaterialId": {"FNumber": "007"},
            "FStockId": {"FNumber": "CK001"},
            "FQty": line["quantity"],
        }
    ]


TREE = """SELECT o.name, p.name FROM organizations o
          LEFT JOIN organizations p ON p.id = o."parentId" ORDER BY o.code"""
PEOPLE = """SELECT e.name, e.status, string_agg(o.name, ',' ORDER BY o.code) FROM employees e
            LEFT JOIN identities i ON i."employeeId" = e.id
            LEFT JOIN organizations o ON o.id = i."departmentId" GROUP BY e.id ORDER BY e.code"""


def test_a_directory_reaches_the_tenant(tenon, http_server, master, new_tenant):
    company, acme = DingTalk(http_server, staff=1), new_tenant()
    tenon.env |= {"MASTER_URL": master.url, "ACME_URL": acme.url}
    database = {"connection": "master", "url": "${MASTER_URL}"}
    flows = example(tenon, "dingtalk-directory", company.connection(), database)
    master.execute(flows.with_name("master.sql").read_text())
    tenon.run("run", flows)
    assert acme.rows(TREE) == [
        ("部门1", None),
        ("部门2", "部门1"),
        ("部门3", "部门1"),
        ("部门4", "部门2"),
    ]
    assert acme.rows(PEOPLE) == [
        ("员工boss", "active", "部门1"),
        ("员工both", "active", "部门2,部门4"),
        ("员工u000", "active", "部门3"),
    ]

    company.parents = {1: None, 3: 1, 4: 3}
    company.members = {"boss": [1], "both": [3, 4]}
    tenon.run("run", flows)
    assert acme.rows(TREE)[1:] == [("部门3", "部门1"), ("部门4", "部门3")]
    assert acme.rows(PEOPLE)[1:] == [
        ("员工both", "active", "部门3,部门4"),
        ("员工u000", "left", None),
    ]
