"""A simulated Kingdee K3 Cloud. Its documents are in `stored`, by number."""

import base64
import hashlib
import hmac
import operator
import re
import time
from typing import ClassVar
from urllib.parse import quote

from support import exact_json
from support.http_server import Reply
from vendors.commerce import SECRET, Simulator

APP_ID = "230001_c2l4dGVlbiBieXRlcyBhbmQgbW9yZSEh"
STUB = "/Kingdee.BOS.WebApi.ServicesStub.{}.common.kdsvc"
LOGINS = ["ValidateUser", "LoginByAppSecret", "LoginBySign"]
OPERATIONS = ["ExecuteBillQuery", "Save", "BatchSave", "Submit", "Audit"]
TEXT = r"'(?:[^']|'')*'"
CONDITION = re.compile(rf"\(?([\w.]+) (=|>=|<=|in) \(?({TEXT}(?:,{TEXT})*)\)?(?: and |$)")
TESTS = {"=": operator.eq, ">=": operator.ge, "<=": operator.le, "in": operator.eq}


def status(code=0, errors=(), done=()):
    failures = [{"Message": message, "DIndex": index} for index, message in errors]
    body = {"IsSuccess": not errors, "Errors": failures, "SuccessEntitys": [*done], "MsgCode": code}
    return {"Result": {"ResponseStatus": body}}


def encoded_hmac(key, text):
    digest = hmac.new(key, text.encode(), "sha256").hexdigest()
    return base64.b64encode(digest.encode()).decode()


def passes(row, where):
    found = list(CONDITION.finditer(where))
    assert "".join(match[0] for match in found) == where
    return all(
        any(
            TESTS[test](row[field], text[1:-1].replace("''", "'"))
            for text in re.findall(TEXT, texts)
        )
        for field, test, texts in (match.groups() for match in found)
    )


class Kingdee(Simulator):
    vendor, root = "kingdee", "/k3cloud"
    credentials: ClassVar = {
        "account": "acct01",
        "user": "集成",
        "app_id": APP_ID,
        "secret": SECRET,
    }
    session, logins, digest = None, 0, "sha256"

    def paths(self):
        self.calls = []
        services = [f"AuthService.{name}" for name in LOGINS]
        services += [f"DynamicFormService.{name}" for name in OPERATIONS]
        return map(STUB.format, services)

    def answer(self, request):
        name = request.path.split(".")[-3]
        self.calls.append(name)
        return (
            self.log_in(name, *request.json.values()) if name in LOGINS else super().answer(request)
        )

    def log_in(self, name, given):
        wanted = ["acct01", "集成", *([] if name == "ValidateUser" else [APP_ID]), SECRET, 2052]
        if name == "LoginBySign":
            assert abs(given[3] - time.time()) < 60
            text = "".join(sorted([*wanted[:4], str(given[3])]))
            wanted[3:4] = [given[3], hashlib.new(self.digest, text.encode()).hexdigest()]
        cookie = {"Set-Cookie": f"kdservice-sessionid=session-{self.logins}; path=/"}
        if given != wanted:
            return Reply({"LoginResultType": 0, "Message": "用户名或密码错误"}, headers=cookie)
        self.session = f"kdservice-sessionid=session-{self.logins}"
        self.logins += 1
        return Reply({"LoginResultType": 1}, headers=cookie)

    def is_signed(self, request):
        headers = request.headers
        client, tail = APP_ID.split("_")
        mask = b"0054f397c6234378b09ca7d3e5debce7"
        key = base64.b64encode(bytes(map(operator.xor, base64.b64decode(tail), mask)))
        text = f"POST\n{quote(request.path, safe='')}\n\nx-api-nonce:{headers['x-api-nonce']}\n"
        text += f"x-api-timestamp:{headers['x-api-timestamp']}\n"
        data = "acct01,集成,2052,0"
        wanted = {
            "X-Api-ClientID": client,
            "X-Api-Signature": encoded_hmac(key, text),
            "X-Kd-Appkey": APP_ID,
            "X-Kd-Appdata": base64.b64encode(data.encode()).decode(),
            "X-Kd-Signature": encoded_hmac(SECRET.encode(), APP_ID + data),
        }
        return all(headers[name] == value for name, value in wanted.items())

    def handle(self, request):
        name = request.path.split(".")[-3]
        data = exact_json.loads(request.json["parameters"][-1])
        if request.headers.get("Cookie", "") != self.session and not self.is_signed(request):
            lost = status(1, [(0, "会话信息已丢失，请重新登录")])
            return [[lost]] if name == "ExecuteBillQuery" else lost
        if name == "ExecuteBillQuery":
            return self.query(data)
        assert request.json["parameters"][0][:4] in ("SAL_", "STK_")
        assert "BatchCount" not in data
        if name == "Save":
            return self.each([data["Model"]], self.save)
        if name == "BatchSave":
            return self.each(data["Model"], self.save)
        change = ("A", "B") if name == "Submit" else ("B", "C")
        return self.each(data["Numbers"], lambda number: self.move(number, *change))

    def query(self, data):
        assert data["Limit"] <= 2000
        rows = self.rows if data["FormId"] == "BD_MATERIAL" else list(self.stored.values())
        keys = data["FieldKeys"].split(",")
        if any(key not in row for row in rows for key in keys):
            return [[status(9, [(0, "元数据中标识为FWrong的字段不存在")])]]
        rows = [row for row in rows if passes(row, data["FilterString"])]
        rows.sort(key=operator.itemgetter(data["OrderString"]))
        return [[row[key] for key in keys] for row in rows[data["StartRow"] :][: data["Limit"]]]

    def each(self, inputs, operate):
        errors, done = [], []
        for index, given in enumerate(inputs):
            outcome = operate(given)
            if isinstance(outcome, str):
                errors.append((index, outcome))
            else:
                done.append({"Id": outcome["FID"], "Number": outcome["FBillNo"], "DIndex": index})
        return status(11 if errors else 0, errors, done)

    def save(self, model):
        number = model["FBillNo"]
        if number in self.stored:
            return f"违反字段唯一性要求：编码唯一。[{number}]在当前系统中已经被使用。"
        if model.get("bad"):
            return "字段“物料”是必填项"
        self.stored[number] = model | {"FID": 501 + len(self.stored), "FDocumentStatus": "A"}
        return self.stored[number]

    def move(self, number, before, after):
        document = self.stored[number]
        if document["FDocumentStatus"] != before:
            return "单据状态不允许此操作"
        document["FDocumentStatus"] = after
        return document
