"""The API gives what the commands give."""

import csv
import io
import json
import random
import re

import jsonschema
import pytest
import yaml

from support.http_server import Stall
from support.served import ROOT, as_file
from support.tenon import REPOSITORY
from support.waiting import wait_for_value, wait_until

LONG_ID = 9007199254740993123


def orders(count, failing=()):
    return [
        {"id": n, "no": f"N{n}", **({} if n in failing else {"amount": n})} for n in range(count)
    ]


def pages(client, path, **values):
    page = client.ask("GET", path, **values).json
    yield from page["items"]
    if page["next"]:
        assert len(page["items"]) == values["limit"]
        yield from pages(client, path, **values | {"after": page["next"]})


def test_the_openapi_document_is_the_routes_and_the_commands(served, tenant):
    document = served.admin.send("GET", f"{ROOT}/openapi.json").json
    for reference in re.findall(r'"#/components/(\w+)/(\w+)"', json.dumps(document)):
        assert reference[1] in document["components"][reference[0]]

    viewer = tenant.login("viewer")
    named = []
    for path, methods in document["paths"].items():
        target = re.sub(r"{\w+}", "x", path)
        for method in ("get", "post", "put", "patch", "delete"):
            answer = viewer.send(method.upper(), target)
            is_routed = not re.search(b"no such route|not take that|nothing is here", answer.body)
            assert is_routed == (method in methods), f"{method} {path}"
        for about in methods.values():
            named.append(about["operationId"].replace("_", " "))
            in_path = {p["name"] for p in about.get("parameters", []) if p["in"] == "path"}
            assert in_path == set(re.findall(r"{(\w+)}", path))
    assert len(named) == len(set(named))

    commands = re.findall(r"(?m)^  ([a-z]+(?: [a-z]+)?)  ", served.tenon.run("--help").stdout)
    assert set(commands) - set(named) <= {
        *("serve", "init", "store backup", "store copy", "sync publish", "sync receive"),
        *("tenant export", "man", "completion"),
    }


def test_rows_are_those_of_the_command_to_the_digit(served, tenant):
    tenant.load([{"id": LONG_ID, "no": "单-1", "amount": 1}, {"id": 2, "no": "N2"}])
    for name in ("records", "jobs", "logs"):
        rows = served.tenon.json(name, "orders", "--tenant", tenant.name)
        assert served.admin.get(f"{tenant.flow}/{name}") == rows != []
    (record,) = served.admin.get(f"{tenant.flow}/records", id="单-1")
    assert (record["content"]["id"], len(record["story"]["sent"])) == (LONG_ID, 1)
    assert served.admin.ask("GET", tenant.flow).json["attention"] is True
    assert [len(served.admin.get(f"{tenant.flow}/records", find=key)) for key in ("N2", "N")] == [
        1,
        0,
    ]


def test_pages_hold_each_row_once_in_either_order(served, tenant, new_tenant_here):
    failing = {0, 1, *random.Random(8).sample(range(900), 12), *range(300, 400)}
    tenant.load(orders(900, failing))
    for name, values in [
        ("records", {"limit": 400}),
        ("records", {"limit": 47, "status": "ERROR"}),
        ("records", {"limit": 300, "status": "finished,UNKNOWN"}),
        ("records", {"limit": 7, "search": "N8"}),
        ("jobs", {"limit": 1}),
        ("jobs", {"limit": 1, "kind": "target"}),
        ("logs", {"limit": 1}),
    ]:
        path = f"{tenant.flow}/{name}"
        whole = [row["_id"] for row in served.admin.get(path, **values | {"limit": 1000})]
        assert [row["_id"] for row in pages(served.admin, path, **values)] == whole != []
        assert [row["_id"] for row in pages(served.admin, path, **values, newest=True)] == whole[
            ::-1
        ]
    errors = served.admin.get(f"{tenant.flow}/records", status="ERROR", limit=1000)
    assert {int(row["id"]) for row in errors} == failing
    assert served.admin.ask("GET", f"{tenant.flow}/records", after="x").status == 400

    other = new_tenant_here()
    other.load([{"id": n, "no": "N300"} for n in "ab"])
    across = pages(served.admin, "/tenants/*/flows/orders/records", find="N300", limit=1)
    assert sorted((row["tenant"], row["id"]) for row in across) == sorted(
        [(tenant.name, "300"), (other.name, "a"), (other.name, "b")]
    )


def test_the_records_of_one_cause_are_retried_and_sent_at_once(served, tenant):
    tenant.load([{"id": 1, "no": "a"}, {"id": 2, "no": "b"}, {"id": 3, "no": "c", "amount": "x"}])
    admin = served.admin
    missing, other = admin.get(f"{tenant.flow}/records", by_error=True)
    assert (missing["count"], other["count"]) == (2, 1)
    mended = tenant.definition(map={"total": "{{ amount | default(0) }}"})
    admin.post(f"{tenant.path}/definitions", files=[as_file(mended)])
    assert admin.post(f"{tenant.flow}/retry", cause=missing["cause"])[0]["records"] == 2
    wait_for_value(
        lambda: [row["status"] for row in admin.get(f"{tenant.flow}/records")], [2, 2, 3]
    )


def test_a_download_has_every_row_and_no_formula(served, tenant):
    tenant.load([{"id": "=1+1", "no": "-5", "amount": 1}, *orders(120, failing={119})])
    answer = served.admin.ask("GET", f"{tenant.flow}/records", format="csv")
    rows = list(csv.DictReader(io.StringIO(answer.body.decode("utf-8-sig"))))
    assert (len(rows), rows[0]["id"], rows[0]["number"]) == (121, "'=1+1", "-5")
    assert ("amount" in rows[-1]["problem"], json.loads(rows[1]["content"])["no"]) == (True, "N0")
    lines = served.admin.ask("GET", f"{tenant.flow}/records", format="jsonl").body.splitlines()
    assert len(lines) == 121
    assert served.admin.ask("GET", f"{tenant.path}/flows/none/records", format="csv").status == 404


def test_a_definition_is_checked_applied_and_taken_back(served, tenant):
    admin = served.admin
    definitions = f"{tenant.path}/definitions"
    broken = {"name": "my flow.yaml", "text": "flow: a\n\nsorce: {}\n"}
    error = admin.ask("POST", f"{tenant.path}/check", files=[broken]).error
    assert (error["file"], error["line"], "source" in error["hint"]) == ("my flow.yaml", 3, True)

    tenant.load(orders(1))
    second = as_file(tenant.definition(map={"n": "{{ no }}"}))
    assert admin.post(f"{tenant.path}/preview", target=second)[0]["output"] == {"n": "N0"}
    assert admin.post(definitions, files=[second], base_version=1)[0]["version"] == 2
    assert admin.ask("POST", definitions, files=[second], base_version=1).status == 409
    admin.post(f"{definitions}/orders/rollback")
    versions = admin.get(f"{definitions}/orders/versions")
    assert [(row["version"], *row["tree"]["map"]) for row in versions] == [
        *((3, "total"), (2, "n"), (1, "total"))
    ]
    wait_until(lambda: admin.ask("DELETE", f"{definitions}/orders").status == 200)
    assert admin.get(definitions) == []


def test_an_edit_keeps_the_folder_of_the_file_that_was_applied(served, tenant):
    served.tenon.write(f"{tenant.name}/in.json", '[{"id": 1, "no": "beside the file"}]')
    file = served.tenon.write(f"{tenant.name}/flow.yaml", tenant.definition())
    served.tenon.run("apply", file, "--tenant", tenant.name)
    served.admin.post(
        f"{tenant.path}/definitions", files=[as_file(tenant.definition(schedule="2h"))]
    )
    assert (
        served.admin.post(f"{tenant.path}/preview", target="orders")[0]["number"]
        == "beside the file"
    )


def test_a_name_never_reaches_the_servers_disk(served, tenant):
    file = str(served.tenon.write("on-disk.yaml", tenant.definition()))
    for answer in (
        served.admin.ask("POST", f"{tenant.path}/preview", target=file),
        served.admin.ask("GET", f"{tenant.path}/status", name=file),
        served.admin.ask("GET", f"{tenant.path}/flows/on-disk.yaml/records"),
    ):
        assert "came with the request" in answer.error["message"]


def test_a_task_shows_progress_and_can_be_cancelled(served, tenant, http_server):
    admin = served.admin
    source = {"http": {"url": http_server.route("/slow", Stall())}, "id": "id"}
    slow = tenant.definition(source=source, schedule="0 0 1 1 *")
    started = admin.ask("POST", f"{tenant.path}/run", target=as_file(slow))
    path = started.headers["Location"].removeprefix(ROOT)
    wait_until(lambda: "0 read" in (admin.get(path, wait=1)[0]["progress"] or ""), "progress")
    assert admin.get("/tasks")[0]["state"] == "running"
    admin.items("DELETE", path)
    assert admin.finish(started)["state"] == "cancelled"


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "message"),
    [
        ("GET", "/nothing", None, 404, "no such route"),
        ("PUT", "/tenants/a/flows", None, 405, "method"),
        ("GET", "/tenants/a/flows/x", None, 404, "no flow named"),
        ("GET", "/tenants/..%2Fa/flows", None, 400, "letters"),
        ("GET", "/tenants/%ff/flows", None, 400, "UTF-8"),
        ("GET", "/tenants/a/flows/x/records?limt=1", None, 400, 'mean \\"limit'),
        ("GET", "/tenants/a/flows/x/records?limit=1001", None, 400, "1 to 1000"),
        ("GET", "/tenants/a/flows/x/records?limit=-1", None, 400, "whole number"),
        ("GET", "/tenants/a/flows/x/records?id=a%00b", None, 400, "NUL"),
        ("GET", "/tenants/a/flows/x/records?search=a&search=b", None, 400, "twice"),
        ("POST", "/tenants/a/flows/x/retry?id=1", None, 400, "JSON body"),
        ("POST", "/tenants/a/flows/x/retry", b'{"id": ', 400, "the body"),
        ("POST", "/tenants/a/flows/x/retry", b"[" * 9999, 400, "the body"),
        ("POST", "/tenants/a/flows/x/retry", b"[]", 400, "object"),
        ("POST", "/tenants/a/flows/x/retry", b'{"id": ["a\\u0000"]}', 400, "NUL"),
        ("POST", "/tenants/a/flows/x/retry", b'{"resend": "no"}', 400, "true or false"),
        ("POST", "/tenants/a/flows/x/retry", b'{"tenant": "b"}', 400, "no parameter"),
        ("POST", "/tenants/a/flows/x/resolve", b'{"as": "lost"}', 400, "not-delivered"),
        ("POST", "/tenants/a/check", b'{"files": ["/etc/hosts"]}', 400, "an object"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_a_wrong_call_gets_the_one_shape_of_error(served, method, path, body, status, message):
    answer = served.admin.send(method, ROOT + path, body, {"Content-Type": "application/json"})
    assert (answer.status, message in answer.body.decode()) == (status, True)
    assert {"code", "message"} <= set(answer.error)


def test_the_schema_takes_the_examples_and_refuses_a_slip(served):
    (schema,) = served.admin.get("/schema")
    jsonschema.Draft7Validator.check_schema(schema)
    validator = jsonschema.Draft7Validator(schema)
    files = [*REPOSITORY.glob("demo/*.yaml"), *REPOSITORY.glob("examples/**/*.yaml")]
    assert len(files) > 2
    for file in files:
        # To tenon, as to JSON, a date is text.
        text = re.sub(r"(\d{4}-\d\d-\d\d)", r"x\1", file.read_text())
        for definition in yaml.safe_load_all(text):
            assert validator.is_valid(definition), file
    flow = yaml.safe_load((REPOSITORY / "demo/orders.yaml").read_text().replace("2026-", "x"))
    assert validator.is_valid(flow)
    assert not validator.is_valid(flow | {"shedule": "1h"})
