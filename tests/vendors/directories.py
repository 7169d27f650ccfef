"""Simulated DingTalk, Feishu and WeCom, which all hold the same small company."""

from typing import ClassVar

from support.http_server import Reply
from vendors.commerce import SECRET, Simulator


class Directory(Simulator):
    token, logins = None, 0

    def __init__(self, server, staff=230):
        self.parents = {1: None, 2: 1, 3: 1, 4: 2}
        self.members = {"boss": [1], "both": [2, 4]} | {f"u{n:03}": [3] for n in range(staff)}
        super().__init__(server)

    def answer(self, request):
        if "token" not in request.path:
            return super().answer(request)
        if SECRET not in request.target + request.body.decode():
            return {"errcode": 40001, "errmsg": "bad secret", "code": 10014, "msg": "bad secret"}
        self.logins += 1
        self.token = f"token-number-{self.logins}"
        return self.grant()

    def grant(self):
        return {"errcode": 0, "access_token": self.token, "expires_in": 7200}

    def users_of(self, department):
        return [user for user, places in self.members.items() if int(department) in places]


class DingTalk(Directory):
    vendor = "dingtalk"
    credentials: ClassVar = {"appkey": "ding-app", "secret": SECRET}
    throttle: ClassVar = {"errcode": 88, "sub_code": "90002", "errmsg": "too often"}

    def paths(self):
        names = ["department/get", "department/listsub", "user/list"]
        return ["/gettoken", *(f"/topapi/v2/{name}" for name in names)]

    def department(self, number):
        parent = {"parent_id": self.parents[number]} if self.parents[number] else {}
        return {"dept_id": number, "name": f"部门{number}", **parent}

    def handle(self, request):
        if request.query["access_token"] != self.token:
            return {"errcode": 88, "sub_code": "40014", "errmsg": "bad token"}
        asked = request.json
        place = asked["dept_id"]
        if place not in self.parents:
            return {"errcode": 60003, "errmsg": "no such department"}
        if request.path.endswith("get"):
            return {"errcode": 0, "result": self.department(place)}
        if request.path.endswith("listsub"):
            children = [number for number, parent in self.parents.items() if parent == place]
            return {"errcode": 0, "result": [*map(self.department, children)]}
        assert asked["size"] <= 100
        users, end = self.users_of(place), asked["cursor"] + asked["size"]
        page = [
            {"userid": u, "name": f"员工{u}", "dept_id_list": self.members[u], "leader": place == 4}
            for u in users[asked["cursor"] : end]
        ]
        more = {"has_more": True, "next_cursor": end} if end < len(users) else {"has_more": False}
        return {"errcode": 0, "result": {"list": page, **more}}


class Feishu(Directory):
    vendor, root = "feishu", "/open-apis"
    credentials: ClassVar = {"app_id": "cli_a1", "secret": SECRET}
    throttle = Reply({"code": 99991400, "msg": "too often"}, 429)

    def paths(self):
        names = ["departments/0/children", "users/find_by_department"]
        return ["/auth/v3/tenant_access_token/internal", *(f"/contact/v3/{name}" for name in names)]

    def grant(self):
        return {"code": 0, "tenant_access_token": self.token, "expire": 7200}

    def handle(self, request):
        if request.headers["Authorization"] != f"Bearer {self.token}":
            return Reply({"code": 99991663, "msg": "bad token"}, 400)
        query = request.query
        if request.path.endswith("children"):
            assert query["fetch_child"] == "true"
            rows = [{"open_department_id": f"od-{n}", "name": f"部门{n}"} for n in self.parents][1:]
        else:
            place = {"0": "1"}.get(query["department_id"], query["department_id"][3:])
            rows = [{"open_id": user, "name": f"员工{user}"} for user in self.users_of(place)]
        assert int(query["page_size"]) <= 50
        start = int(query.get("page_token", "at0")[2:])
        end = start + int(query["page_size"])
        data = {"has_more": end < len(rows), **({"items": rows[start:end]} if rows else {})}
        return {"code": 0, "data": data | ({"page_token": f"at{end}"} if end < len(rows) else {})}


class WeCom(Directory):
    vendor, root = "wecom", "/cgi-bin"
    credentials: ClassVar = {"corp_id": "ww01", "secret": SECRET}
    throttle: ClassVar = {"errcode": 45009, "errmsg": "too often"}

    def paths(self):
        return ["/gettoken", "/department/list", "/user/list"]

    def handle(self, request):
        assert request.method == "GET"
        if request.query["access_token"] != self.token:
            return {"errcode": 42001, "errmsg": "expired"}
        if request.path.endswith("department/list"):
            return {
                "errcode": 0,
                "department": [{"id": n, "name": f"部门{n}"} for n in self.parents],
            }
        users = self.users_of(request.query["department_id"])
        return {"errcode": 0, "userlist": [{"userid": u, "name": f"员工{u}"} for u in users]}
