"""DingTalk, Feishu and WeCom."""

import dataclasses

import pytest

from vendors.directories import DingTalk, Feishu, WeCom
from vendors.flows import reading, write_all, written

each_directory = pytest.mark.parametrize("simulator", [DingTalk, Feishu, WeCom])


def definitions(tenon, company, **keys):
    keys = {"connection": "office", "quota": {"pause": "10ms"}, **keys}
    flows = [
        reading(company.vendor, {"api": api, "connection": "office"}, api)
        for api in ("departments", "users")
    ]
    return write_all(tenon, company.connection(**keys), *flows)


@each_directory
def test_everyone_is_read_once_through_a_throttle_and_a_lapsed_token(tenon, http_server, simulator):
    company = simulator(http_server)

    def lapse(reply):
        company.token = "lapsed"
        return reply

    company.upsets = [company.throttle, lapse]
    tenon.run("run", definitions(tenon, company))
    assert {row["name"] for row in written(tenon, "departments")} >= {"部门2", "部门3", "部门4"}
    names = sorted(row["name"] for row in written(tenon, "users"))
    assert names == sorted(f"员工{user}" for user in company.members)
    assert company.logins == 2


@each_directory
def test_a_wrong_secret_fails_the_connections_check(tenon, http_server, simulator):
    path = definitions(tenon, simulator(http_server), secret="another")
    assert "bad secret" in tenon.run("check", "--connect", path, expect=1).stderr


@each_directory
def test_a_success_with_no_list_is_not_an_empty_company(tenon, http_server, simulator):
    company = simulator(http_server)
    company.upsets = [{"errcode": 0, "code": 0, "data": {}}]
    tenon.run("apply", definitions(tenon, company))
    assert "the reply" in tenon.run("run", "departments", expect=1).stderr


def test_feishus_own_header_says_how_long_to_wait(tenon, http_server):
    company = Feishu(http_server, staff=0)
    company.upsets = [dataclasses.replace(company.throttle, headers={"x-ogw-ratelimit-reset": "1"})]
    tenon.run("run", definitions(tenon, company))
    throttled, again = http_server.received("/open-apis/contact/v3/departments/0/children")[:2]
    assert again.received_at - throttled.received_at >= 0.99
