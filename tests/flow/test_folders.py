"""Patterns, and files that come and change while a flow follows them."""

import os

import pytest

from flow.file_flows import file_flow, written
from support.waiting import wait_for_value

FOLDER = {"path": "in/*.csv", "settle": "20ms"}
APPENDS_CHANGES = {"path": "out.jsonl", "on_change": "send", "batch": 1}


@pytest.fixture(autouse=True)
def folder(tenon):
    (tenon.folder / "in").mkdir()
    tenon.write("out.jsonl", "")


def put(tenon, name, *rows):
    return tenon.write(f"in/{name}", "\n".join(["id,v", *rows, ""]))


def rows(tenon):
    return [f"{record['id']},{record['v']}" for record in written(tenon)]


def counts(tenon, flow, expect=0):
    (result,) = tenon.json("run", flow, expect=expect)
    return result


def test_files_are_read_in_the_order_of_their_names(tenon):
    for name in ("p10.csv", "p2.CSV", "p1.csv", ".p.csv", "~$p.csv", "p.csv.part"):
        put(tenon, name, f"{name},x")
    put(tenon, "p3.csv")
    (tenon.folder / "in/done.csv").mkdir()

    tenon.run("run", file_flow(tenon, FOLDER | {"keep_name": "file"}))

    assert [record["file"] for record in written(tenon)] == ["p1.csv", "p2.CSV", "p10.csv"]


def test_a_later_file_changes_a_record_and_earlier_ones_are_not_read_again(tenon):
    flow = file_flow(tenon, FOLDER, APPENDS_CHANGES)
    put(tenon, "a.csv", "1,old", "2,x")
    tenon.run("run", flow)
    later = put(tenon, "b.csv", "1,new")
    assert counts(tenon, flow)["read"] == 1
    assert counts(tenon, flow)["read"] == 0

    before = later.stat()
    put(tenon, "b.csv", "1,now")
    os.utime(later, ns=(before.st_atime_ns, before.st_mtime_ns))
    tenon.run("run", flow)

    assert rows(tenon) == ["1,old", "2,x", "1,new", "1,now"]


def test_an_id_may_come_once_in_each_file(tenon):
    put(tenon, "a.csv", "1,a", *(f"{n},a" for n in range(2, 1500)), "2,again")
    put(tenon, "b.csv", "1,b")

    tenon.run("run", file_flow(tenon, FOLDER, APPENDS_CHANGES | {"batch": 1000}), expect=3)

    assert [row for row in rows(tenon) if row.startswith("1,")][-1] == "1,b"
    assert "2,again" not in rows(tenon)
    assert len(tenon.json("records", "f", "--status", "ERROR")) == 1


def test_a_broken_file_is_named_and_holds_up_no_other(tenon):
    flow = file_flow(tenon, FOLDER, APPENDS_CHANGES | {"batch": 1000})
    put(tenon, "a.csv", *(f"{n},a" for n in range(1200)), "oops")
    put(tenon, "b.csv", "1,b")
    assert "a.csv: line 1202" in tenon.run("run", flow, expect=1).stderr
    first = rows(tenon)
    assert "1,b" in first

    assert "a.csv: line 1202" in tenon.run("run", flow, expect=1).stderr
    assert rows(tenon) == first

    put(tenon, "a.csv", "1200,a")
    tenon.run("run", flow)
    assert rows(tenon) == [*first, "1200,a"]


def test_a_record_is_missing_only_when_no_file_has_it(tenon):
    flow = file_flow(tenon, FOLDER, APPENDS_CHANGES, source={"on_missing": "flag"})
    put(tenon, "a.csv", "1,old", "2,x")
    tenon.run("run", flow)
    put(tenon, "b.csv", "1,new")
    gone = put(tenon, "c.csv", "3,x")
    assert counts(tenon, flow)["missing"] == 0

    gone.unlink()
    broken = put(tenon, "d.csv", "oops,,,x")
    assert counts(tenon, flow, expect=1)["missing"] == 0
    broken.unlink()

    assert counts(tenon, flow, expect=3)["missing"] == 1
    assert counts(tenon, flow, expect=3)["read"] == 0
    assert rows(tenon) == ["1,old", "2,x", "1,new", "3,x"]


def test_a_failed_export_makes_no_record_missing(tenon):
    flow = file_flow(tenon, "in/a.csv", source={"on_missing": "flag"})
    put(tenon, "a.csv", "1,x")
    tenon.run("run", flow)
    tenon.write("in/a.csv", "")
    assert counts(tenon, flow)["missing"] == 0
    put(tenon, "a.csv")
    assert counts(tenon, flow, expect=3)["missing"] == 1


def test_a_crash_loses_no_file_and_doubles_no_record(tenon):
    flow = file_flow(tenon, FOLDER, APPENDS_CHANGES)
    for n in range(6):
        put(tenon, f"{n}.csv", f"{n},x")

    tenon.crash("flow.before-commit:4", "run", flow)
    tenon.crash("flow.after-commit:3", "run", flow)
    tenon.run("run", flow)

    assert rows(tenon) == [f"{n},x" for n in range(6)]


@pytest.mark.parametrize("path", ["in/*.csv", pytest.param("in/a.csv", marks=pytest.mark.soak)])
def test_a_followed_file_is_taken_only_once_it_is_complete(tenon, path):
    def polls():
        return len(tenon.json("jobs", "f", "--kind", "source"))

    def poll_twice():
        enough = polls() + 2
        wait_for_value(lambda: polls() >= enough, True)

    put(tenon, "a.csv", "1,100")
    flow = file_flow(tenon, FOLDER | {"path": path}, APPENDS_CHANGES, schedule="1s")
    run = tenon.start("run", flow, "--follow")
    wait_for_value(lambda: rows(tenon), ["1,100"])
    with (tenon.folder / "in/a.csv").open("a") as file:
        file.write("2,20")
        file.flush()
        poll_twice()
        file.write("0\n")

    wait_for_value(lambda: rows(tenon), ["1,100", "2,200"])
    run.stop()


def test_a_file_that_has_only_just_changed_is_left_to_settle(tenon):
    put(tenon, "a.csv", "1,x")

    tenon.run("run", file_flow(tenon, FOLDER | {"settle": "1h"}))

    assert rows(tenon) == []


def test_a_file_that_is_only_touched_or_copied_again_undoes_no_later_change(tenon):
    flow = file_flow(tenon, FOLDER, APPENDS_CHANGES, source={"on_missing": "flag"})
    earlier = put(tenon, "a.csv", "1,old", "2,x")
    put(tenon, "b.csv", "1,new")
    tenon.run("run", flow)
    before = rows(tenon)

    earlier.chmod(0o600)
    tenon.run("run", flow)
    with earlier.open("w") as copy:
        tenon.run("run", flow)
        copy.write("id,v\n1,old\n2,x\n")
    tenon.run("run", flow)

    assert (rows(tenon), before[-1]) == (before, "1,new")
