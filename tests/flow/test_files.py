"""Files as sources and targets, through crashes too."""

import csv
import fcntl
import json
import signal
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support.waiting import wait_until

ROWS = [{"id": f"{n:03}", "name": f"货品 {n}"} for n in range(1, 8)]
TARGETS = ["out.json", "out.jsonl", "out.csv", "out.xml"]


def write_flow(tenon, source, target="out.jsonl", **keys):
    flow = {"flow": "f", "source": {"file": source, "id": "id"}, "target": {"file": target}}
    return tenon.write("flow.yaml", flow | keys)


def flow_of(tenon, records, target, **keys):
    tenon.write("in.json", json.dumps(records))
    return write_flow(tenon, "in.json", target, **keys)


def read_back(path):
    if path.suffix == ".xml":
        return [{f.tag: f.text for f in record} for record in ElementTree.parse(path).getroot()]
    with path.open(encoding="utf-8", newline="") as file:
        if path.suffix == ".csv":
            return list(csv.DictReader(file, strict=True))
        return json.load(file) if path.suffix == ".json" else [json.loads(line) for line in file]


def as_csv(separator=",", end="\n"):
    return end.join(separator.join(row) for row in [ROWS[0], *(row.values() for row in ROWS)])


@pytest.mark.parametrize(
    ("options", "content"),
    [
        ({"path": "IN.CSV"}, ("\ufeff货品表;\r\n\r\n" + as_csv(";", "\r\n;\r\n")).encode()),
        ({"path": "in.csv", "encoding": "gbk"}, as_csv().encode("gbk")),
        ({"path": "in.txt", "format": "csv", "encoding": "utf-16"}, as_csv("\t").encode("utf-16")),
        ({"path": "in.csv", "header": 2, "separator": "^"}, "a^b\n" + as_csv("^")),
        ({"path": "in.csv", "totals": "skip", "footer": 1}, as_csv() + "\n合计：,7\n\nBy Li\n\n"),
        ({"path": "in.ndjson"}, "\n\n".join(map(json.dumps, ROWS))),
        ({"path": "in.json", "records": "data.list"}, json.dumps({"data": {"list": ROWS}})),
        ({"path": "in.json", "records": "3166-1"}, json.dumps({"3166-1": ROWS})),
        (
            {"path": "in.jsonl", "records": "rows"},
            "\n".join(json.dumps({"rows": [r]}) for r in ROWS),
        ),
    ],
    ids=lambda value: "-".join(map(str, value.values())) if isinstance(value, dict) else "",
)
def test_every_way_of_saving_gives_the_same_records(tenon, options, content):
    tenon.write(options["path"], content)

    tenon.run("run", write_flow(tenon, options))

    assert read_back(tenon.folder / "out.jsonl") == ROWS


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("in.csv", as_csv().encode("gbk"), ["in.csv: line 2", '"encoding"']),
        ("in.csv", "id,name\n1,a\n2\n3,c\n", ["in.csv: line 3", "1 cell"]),
        ("in.csv", "id,name,n\n1,a,2\nTotal,,2\n", ["in.csv: line 3", "totals: skip"]),
        ("in.jsonl", '{"id":1}\n{"id":2,}\n', ["in.jsonl", "line 2", "not valid JSON"]),
        ("in.json", json.dumps({"total": 7, "items": ROWS}), ["records: items"]),
        ("in.json", None, ["in.json", "No such file"]),
        ("in.csv", "id,name\n1,a\0\n", ["line 2", "NUL byte"]),
        ("in.jsonl", '{"id":1,"v":NaN}', ["line 1", "cannot hold NaN"]),
    ],
    ids=["encoding", "ragged", "total", "malformed", "wrapped", "absent", "nul", "nan"],
)
def test_a_file_that_cannot_be_read_is_explained(tenon, name, content, words):
    if content:
        tenon.write(name, content)

    complaint = tenon.run("run", write_flow(tenon, name), expect=1).stderr

    assert [word for word in words if word not in complaint] == [], complaint


@pytest.mark.parametrize(
    ("target", "words"),
    [
        ({"path": "out.dat"}, "add format"),
        ({"path": "out.csv", "encoding": "klingon"}, "unknown encoding"),
        ({"path": "out.csv", "encoding": "utf-16"}, "extends ASCII"),
        ({"path": "out.csv", "concurrency": 2}, "must be 1"),
        ({"path": "out.csv", "idempotent": True}, "on_change: send"),
    ],
)
def test_check_refuses_what_a_file_cannot_do(tenon, target, words):
    assert words in tenon.run("check", write_flow(tenon, "in.json", target), expect=2).stderr


def test_typed_headers_match_in_any_letter_case(tenon):
    tenon.write("in.csv", "ID,Unit Name,Note,NOTE\n1,a,x,y\n")
    path = tenon.write("out.csv", "Name,note\n")
    mapping = {"name": "{{ record['unit name'] }}", "note": "{{ note | default('unclear') }}"}

    tenon.run("run", write_flow(tenon, "in.csv", "out.csv", map=mapping))

    assert path.read_text() == "Name,note\na,unclear\n"


def test_short_rows_are_padded_when_asked(tenon):
    tenon.write("in.csv", "id,a,b\n1,x\n2,y,z\n")

    tenon.run("run", write_flow(tenon, {"path": "in.csv", "pad_rows": True}, "out.csv"))

    assert (tenon.folder / "out.csv").read_text() == "id,a,b\n1,x,\n2,y,z\n"


def test_a_repaired_file_sends_the_rest_once(tenon):
    lines = [f"{n},x" for n in range(2500)]
    tenon.write("in.csv", "\n".join(["id,name", *lines[:2200], "oops", *lines[2200:]]))
    flow = write_flow(tenon, "in.csv")
    assert "line 2202" in tenon.run("run", flow, expect=1).stderr

    tenon.write("in.csv", "\n".join(["id,name", *lines]))
    tenon.run("run", flow)

    assert [row["id"] for row in read_back(tenon.folder / "out.jsonl")] == [*map(str, range(2500))]


def test_a_list_inside_a_document_may_exceed_what_is_read_whole(tenon):
    records = [{"id": n} for n in range(2500)]
    document = {"note": {"rows": ['"],']}, "data": {"row": 1, "rows": records}, "total": 2500}
    tenon.write("in.json", json.dumps(document, indent=1))
    file = {"path": "in.json", "records": "data.rows"}

    tenon.run("run", write_flow(tenon, file, limits={"reply": "10KB"}))

    assert read_back(tenon.folder / "out.jsonl") == records


def test_a_document_that_is_cut_after_its_list_is_refused(tenon):
    tenon.write("in.json", json.dumps({"rows": ROWS, "total": 7})[:-1])

    run = tenon.run("run", write_flow(tenon, {"path": "in.json", "records": "rows"}), expect=1)

    assert "not valid JSON" in run.stderr


@pytest.mark.parametrize("name", TARGETS)
def test_later_runs_append_only_what_is_new(tenon, name):
    for count in (3, 3, 7):
        tenon.run("run", flow_of(tenon, ROWS[:count], f"new/folder/{name}"))
        assert read_back(tenon.folder / "new/folder" / name) == ROWS[:count]


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("out.csv", b"T\r\nname;x;id\r\na;b;c", b"T\r\nname;x;id\r\na;b;c\r\nN;;1\r\n"),
        ("out.json", b'[\n  {"a": []}\n]\n\n\n', b'[\n  {"a": []},\n{"id":1,"name":"N"}\n]\n'),
        ("out.jsonl", b'{"a":1}', b'{"a":1}\n{"id":1,"name":"N"}\n'),
    ],
    ids=["csv", "json", "jsonl"],
)
def test_an_existing_file_is_continued_in_its_own_shape(tenon, name, before, after):
    path = tenon.write(name, before)

    tenon.run("run", flow_of(tenon, [{"id": 1, "name": "N"}], name))

    assert path.read_bytes() == after


def test_a_file_that_is_no_list_is_left_alone(tenon):
    path = tenon.write("out.json", '{"keep": []}')

    assert (
        "not a whole JSON list"
        in tenon.run("run", flow_of(tenon, ROWS, path.name), expect=1).stderr
    )

    assert path.read_text() == '{"keep": []}'


def test_records_that_the_file_cannot_hold_are_rejected(tenon):
    path = tenon.write("out.csv", "id,名\n".encode("gbk"))
    records = [{"id": 1, "extra": 1}, {"id": 2, "名": "😀"}, {"id": 3, "名": "上海"}]

    tenon.run("run", flow_of(tenon, records, {"path": "out.csv", "encoding": "gbk"}), expect=3)

    assert path.read_bytes().decode("gbk") == "id,名\n3,上海\n"
    errors = tenon.run("records", "f", "--status", "ERROR", "--json").stdout
    assert r"no column \"extra\"" in errors
    assert "the encoding gbk lacks" in errors


def test_no_cell_becomes_a_formula_and_no_number_changes(tenon):
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(1)", "\t=1", " =1", "＝1"]
    harmless = ["-12.50", "+8613800138000", "007", "-", 'a;=1,"b"\n=2', " x ", -1.5]
    records = [{"id": n, "=v": value} for n, value in enumerate(formulas + harmless)]

    tenon.run("run", flow_of(tenon, records, {"path": "out.csv", "batch": 5}))

    cells = [row["'=v"] for row in read_back(tenon.folder / "out.csv")]
    assert cells == [f"'{text}" for text in formulas] + [*map(str, harmless)]


def test_a_preview_makes_no_file(tenon):
    assert "001,货品 1" in tenon.run("preview", flow_of(tenon, ROWS, "new/out.csv")).stdout
    assert not (tenon.folder / "new").exists()


def test_a_locked_file_is_not_written(tenon):
    flow, path = flow_of(tenon, ROWS, "out.jsonl"), tenon.write("out.jsonl", "")
    with path.open() as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        assert "is in use" in tenon.run("run", flow, expect=1).stderr
        assert path.read_text() == ""

    tenon.run("run", flow)

    assert read_back(path) == ROWS


@pytest.mark.parametrize("name", TARGETS)
@pytest.mark.parametrize("point", ["file.before-write", "file.mid-write", "file.after-write"])
def test_crashes_leave_no_torn_or_doubled_record(tenon, name, point):
    flow = flow_of(tenon, ROWS, {"path": "${OUT}/" + name, "batch": 2})
    env = {"OUT": str(tenon.folder)}

    tenon.crash(point, "run", flow, env=env)
    tenon.crash(f"{point}:2", "run", flow, env=env)
    tenon.run("run", flow, env=env)

    assert read_back(tenon.folder / name) == ROWS


def test_a_write_that_finds_no_room_is_taken_back(tenon):
    room = 8 << 20
    before = b'["' + b"x" * (room - 60) + b'"\n]\n'
    flow, path = flow_of(tenon, ROWS, "out.json"), tenon.write("out.json", before)
    tenon.wrapper = ["env", "--ignore-signal=XFSZ", "prlimit", f"--fsize={room}"]
    assert "cannot write" in tenon.run("run", flow, expect=1).stderr
    assert path.read_bytes() == before

    tenon.wrapper = []
    tenon.run("run", flow)

    assert read_back(path)[1:] == ROWS


def test_a_file_collected_after_a_crash_is_not_written_again(tenon):
    flow = flow_of(tenon, ROWS, "out.jsonl")
    tenon.crash("file.after-write", "run", flow)
    (tenon.folder / "out.jsonl").unlink()

    tenon.run("run", flow, expect=3)

    assert read_back(tenon.folder / "out.jsonl") == []
    assert len(tenon.json("records", "f", "--status", "UNKNOWN")) == len(ROWS)


def test_what_another_added_after_a_crash_is_never_cut(tenon):
    flow = flow_of(tenon, ROWS, "out.jsonl")
    tenon.crash("file.before-write", "run", flow)
    path = tenon.folder / "out.jsonl"
    path.write_text('{"id":"theirs"}\n')

    tenon.run("run", flow, expect=3)

    assert read_back(path) == [{"id": "theirs"}]


@pytest.mark.parametrize(
    ("point", "status"), [("file.after-write", 0), ("dispatch.before-send", 1)]
)
def test_a_file_that_is_collected_during_a_run_gets_no_more_records(tenon, point, status):
    flow = flow_of(tenon, ROWS, {"path": "out.csv", "batch": 3})
    run = tenon.start("run", flow, fault=f"{point}:2:freeze")
    wait_until(lambda: ") T " in Path(f"/proc/{run.pid}/stat").read_text(), "the run to stop")
    collected = read_back(tenon.folder / "out.csv")
    (tenon.folder / "out.csv").unlink()
    run.send_signal(signal.SIGCONT)
    run.wait(status)

    tenon.run("run", flow)

    assert collected + read_back(tenon.folder / "out.csv") == ROWS
