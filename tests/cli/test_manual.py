"""The manual says what the program does."""

import re
import subprocess

import pytest

from support.tenon import REPOSITORY

PAGES = [*REPOSITORY.glob("README*.md"), *(REPOSITORY / "docs").glob("*.md")]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def run_in_shell(tenon, script, **variables):
    (tenon.folder / "build").mkdir()
    (tenon.folder / "build/tenon").symlink_to(tenon.binary)
    shell = ["sh", "-ec", script]
    shown = subprocess.run(
        shell, cwd=tenon.folder, env=tenon.env | variables, capture_output=True, text=True
    )
    assert shown.returncode == 0, shown.stdout + shown.stderr
    return shown.stdout


@pytest.mark.parametrize("name", ["README.md", "README.zh.md"])
def test_the_first_flow_of_the_readme_works(tenon, name):
    (script,) = [block for block in blocks(REPOSITORY / name, "sh") if "tenon init" in block]
    assert '"story"' in run_in_shell(tenon, script)
    assert len((tenon.folder / "first/bills.jsonl").read_text().splitlines()) == 3


@pytest.mark.parametrize("name", ["tutorial-flow.md", "tutorial-sync.md"])
def test_a_tutorial_shows_what_it_says(tenon, new_database, name):
    page = REPOSITORY / "docs" / name
    shown = run_in_shell(
        tenon,
        "".join(blocks(page, "sh")),
        PATH=f"{tenon.folder}/build:{tenon.env['PATH']}",
        MASTER_URL=new_database().url,
        SHOP_URL=new_database().url,
    )
    promised = blocks(page, "text")
    assert promised
    assert [block for block in promised if block not in shown] == [], shown


def test_the_examples_of_flows_are_valid(tenon):
    whole, *parts = blocks(REPOSITORY / "docs/flows.md", "yaml")
    frame = {
        "flow": "flow: example\n",
        "source": "source: { file: { path: in.json }, id: id }\n",
        "(target|steps)": "target: { file: { path: out.json } }\n",
    }
    for text in (whole, *parts):
        lacking = [line for key, line in frame.items() if not re.search(f"(?m)^{key}:", text)]
        complete = text if text.startswith("settings:") else "".join(lacking) + text
        tenon.run("check", tenon.write("example.yaml", complete))


def test_every_key_and_command_is_in_the_manual(tenon):
    manual = "".join(page.read_text() for page in PAGES)

    def keys_under(path):
        for row in tenon.json("explain", *path and [".".join(path)]):
            yield row["key"]
            if row["has_keys"] and row["key"] not in explained:
                explained.add(row["key"])
                yield from keys_under([*path, row["key"]])

    explained = set()
    keys = set(keys_under([]))
    commands = re.findall(r"(?m)^  ([a-z]+(?: [a-z]+)?)  ", tenon.run("--help").stdout)
    assert {"overlap", "token_url", "run"} <= {*keys, *commands}
    words = {*keys, *(command.split()[-1] for command in commands)}
    assert {word for word in words if not re.search(rf"[` .|]{word}[`: \\]", manual)} == set()


def test_links_lead_somewhere():
    def anchors(page):
        titles = re.findall(r"(?m)^#+ (.*)", page.read_text())
        return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}

    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            assert not anchor or anchor in anchors(target), f"{page.name}: {path}#{anchor}"
