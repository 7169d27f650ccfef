"""The command line: the first steps, wrong calls, definitions and their versions, terminals."""

import os
import pty
import subprocess
import unicodedata

import pytest

from support.http_server import Stall

FLOW = """
flow: orders
source:
  file: { path: in.json }
  id: id
map:
  n: "{{ id }}"
target:
  file: { path: out.jsonl }
""".removeprefix("\n")


def test_the_sample_runs_with_no_server_and_only_once(tenon):
    tenon.run("init", "sample")
    tenon.run("check", "sample/flow.yaml", "--connect")
    rows = tenon.json("preview", "sample/flow.yaml")
    assert [row["kind"] for row in rows] == ["record"] * 4 + ["request"]
    assert not tenon.store.exists()
    assert sorted(path.name for path in (tenon.folder / "sample").iterdir()) == [
        "flow.yaml",
        "orders.json",
    ]

    assert [tenon.json("run", name)[0]["delivered"] for name in ("sample/flow.yaml", "orders")] == [
        3,
        0,
    ]
    assert '"amount":1280.01' in (tenon.folder / "sample/bills.jsonl").read_text()
    assert "exists already" in tenon.run("init", "sample", expect=2).stderr


@pytest.mark.parametrize(
    ("wrong", "right", "line", "cause", "hint"),
    [
        ("sorce:", "source:", 2, 'no key "sorce"', 'did you mean "source"?'),
        ("flwo:", "flow:", 1, "starts with its kind", 'did you mean "flow"?'),
        ("  fiel: { path: in.json }", "  file: { path: in.json }", 3, '"fiel"', '"file"?'),
        ("", "  id: id\n", 3, 'needs "id"', "identifies a record"),
        ("{{ id | uper }}", "{{ id }}", 6, "uper", '"upper"?'),
        ("n: {{ id }}", 'n: "{{ id }}"', 6, "key", "in quotes"),
        ("{ path: ${OUT} }", "{ path: out.jsonl }", 8, "not valid YAML", '"${NAME}"'),
        ("  id: id\n  id: no", "  id: id", 5, "repeated", "line 4"),
        ("\tid: id", "  id: id", 4, "not valid YAML", "not tabs"),
        ("\u00a0\u00a0id:\u00a0id", "  id: id", 5, "not valid YAML", "no-break"),
        ("out.jsonl }\n  batch: 5", "out.jsonl }", 9, 'no key "batch"', 'belongs under "file"'),
        ("out.jsonl, batch: many }", "out.jsonl }", 8, "whole number", ""),
        ("schedule: often\nmap:", "map:", 5, "", "10s"),
        ("timezone: Asia/Shanghia\nmap:", "map:", 5, "Asia/Shanghia", ""),
        ("  id: id\n  window: { from: 2026-01-01 }", "  id: id", 5, "never uses window", ""),
        ("map: &a\n  n: *a", 'map:\n  n: "{{ id }}"', 6, "no anchor", ""),
    ],
)
def test_a_wrong_definition_gets_its_line_cause_and_hint(tenon, wrong, right, line, cause, hint):
    tenon.write("flow.yaml", FLOW.replace(right, wrong).encode())
    for command in ("check", "run"):
        message, _, advice = tenon.run(command, "flow.yaml", expect=2).stderr.partition("hint:")
        assert f"flow.yaml:{line}: " in message
        assert cause in message
        assert hint in advice
    assert not tenon.store.exists()


def test_a_definition_saved_on_windows_reads_the_same(tenon):
    tenon.write("flow.yaml", ("\ufeff" + FLOW).replace("\n", "\r\n").encode())
    tenon.write("in.json", '[{"id": 1}]')
    assert tenon.json("run", "flow.yaml")[0]["delivered"] == 1


def test_aliases_cannot_blow_a_definition_up(tenon):
    levels = [f"  a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]" for n in range(1, 12)]
    tenon.write("flow.yaml", FLOW + "\n".join(["vars:", "  a0: &a0 x", *levels]))
    assert "1000000 values" in tenon.run("check", "flow.yaml", expect=2).stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["rnu"], 'did you mean "run"?'),
        (["run"], "usage: tenon run FILE|NAME"),
        (["run", "flow.yaml", "--folow"], 'did you mean "--follow"?'),
        (["run", "nothing.yaml"], "No such file"),
        (["run", "flow.yaml", "--from", "2026-01-01"], "window"),
        (["records", "odrers"], 'did you mean "orders"?'),
        (["records", "orders", "--status", "EROR"], 'did you mean "ERROR"?'),
        (["records", "orders", "--tenant", "b"], "--tenant default"),
        (["status", "--tenant", "../b"], "letters, digits"),
        (["jobs", "orders", "--kind"], "needs a value"),
        (["rollback", "orders"], "first version"),
    ],
)
def test_a_wrong_call_says_what_is_wrong(tenon, words, message):
    tenon.run("apply", tenon.write("flow.yaml", FLOW))
    process = tenon.run(*words, expect=2)
    assert (process.stdout, message in process.stderr) == ("", True)


def test_help_lists_the_commands_and_their_options(tenon):
    assert "reconcile" in tenon.run("--help").stdout
    assert "--follow" in tenon.run("run", "--help").stdout
    assert tenon.run("--version").stdout.startswith("tenon ")


def test_versions_are_shown_applied_exported_and_rolled_back(tenon):
    versions = [FLOW.replace("n:", f"# note\n  {key}:") for key in "abc"]
    for number, text in enumerate(versions, 1):
        assert tenon.json("apply", tenon.write("flow.yaml", text))[0]["version"] == number
    assert tenon.json("apply", "flow.yaml")[0]["result"] == "unchanged"

    difference = tenon.run("apply", tenon.write("flow.yaml", versions[0]), "--dry-run").stdout
    assert '- map.c: "{{ id }}"\n  + map.a: "{{ id }}"' in difference
    for text in reversed(versions):
        assert tenon.run("export").stdout == text
        tenon.run("rollback", "orders", expect=2 if text == versions[0] else 0)


def test_an_export_of_all_tenants_applies_to_another_store(tenon):
    tenon.write("flow.yaml", FLOW + "---\n" + FLOW.replace("orders", "订单"))
    for tenant in ("a", "b"):
        tenon.run("apply", "flow.yaml", "--tenant", tenant)
    tenon.write("all.yaml", tenon.run("export", "--all-tenants").stdout)
    rows = tenon.json("apply", "all.yaml", env={"TENON_STORE": "other"})
    assert [(row["tenant"], row["name"]) for row in rows] == [
        (tenant, name) for tenant in "ab" for name in ("orders", "订单")
    ]
    assert (tenon.folder / "other/control.db").exists()


def width(text):
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)


def test_tables_line_up_with_chinese_and_carry_no_control_codes(tenon):
    tenon.write("in.json", '[{"id": "订单一号"}, {"id": "SO-2"}, {"id": "a\\u001b[2Jb"}]')
    tenon.run("run", tenon.write("flow.yaml", FLOW))
    title, *lines = tenon.run("records", "orders").stdout.splitlines()
    assert {width(line.partition("FINISHED")[0]) for line in lines} == {title.index("STATUS")}
    assert "\x1b" not in "".join(lines)


def test_a_terminal_shows_progress_and_a_pipe_does_not(tenon, http_server):
    url = http_server.route("/in", Stall(0.4, [{"id": 1}]))
    tenon.write("flow.yaml", FLOW.replace("file: { path: in.json }", f"http: {{ url: '{url}' }}"))
    assert tenon.run("run", "flow.yaml").stderr == ""

    screen, terminal = pty.openpty()
    command = [tenon.binary, "run", "flow.yaml"]
    subprocess.run(
        command, cwd=tenon.folder, env=tenon.env, stdout=terminal, stderr=terminal, check=True
    )
    shown = os.read(screen, 65536).decode()
    os.close(screen)
    os.close(terminal)
    assert "\r\x1b[Korders: 0 read" in shown
    assert shown.rpartition("\x1b[K")[2].startswith("FLOW")
