def test_an_edit_is_completed_checked_previewed_applied_and_undone(
    tenon, as_admin, run_orders, http_server
):
    run_orders([{"code": "a-1"}], map={"No": "{{ code }}"})
    verdict = as_admin("editor.edit")

    third, second, first = (row["source"] for row in tenon.json("versions", "orders"))
    assert third == first
    assert "code | upper" in second
    assert verdict == f"Line {second.splitlines().index('    idempotent: true') + 1} is wrong"
    assert not http_server.received("/half-typed")
    assert len(http_server.received("/save")) == 1


def test_a_new_target_and_another_persons_edit_are_not_passed_over(
    tenon, as_admin, run_orders, http_server, new_http_server
):
    run_orders([{"code": "A"}])
    elsewhere = new_http_server().route("/save", {})
    as_admin("editor.moveTheTarget", **{"from": f"{http_server.url}/save", "to": elsewhere})
    as_admin("editor.collide")

    source = tenon.run("export").stdout
    assert elsewhere in source
    assert "schedule: 3h" in source
    assert [record["status_name"] for record in tenon.json("records", "orders")] == ["FINISHED"]


def test_each_kind_starts_as_a_valid_definition(tenon, as_admin):
    as_admin(
        "editor.tryEachStarter",
        kinds=["flow", "sync", "alert", "template", "settings", "connection"],
    )
    assert [row["name"] for row in tenon.json("export")] == ["my-erp"]
