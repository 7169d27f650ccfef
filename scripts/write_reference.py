"""Writes a page for each kind of definition, from what `tenon explain` says of its keys.

Usage: write_reference.py TENON FOLDER
"""

import json
import subprocess
import sys
from collections import deque
from pathlib import Path
from typing import Any

NOTICE = (
    "`make reference` writes this page from the option tables; `tenon explain` prints the same."
)


def explain(binary: str, *path: str) -> list[Any]:
    command = [binary, "explain", "--json", *path]
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    return [json.loads(line) for line in printed.splitlines()]


def cell(text: str) -> str:
    return text.replace("|", "\\|")


def link(path: str) -> str:
    return f"{path.partition('.')[0]}.md#{path.replace('.', '')}"


def section(path: str, rows: list[Any], homes: dict[str, str]) -> str:
    lines = [f"## {path}", "", "| Key | Type | Default | Meaning |", "|---|---|---|---|"]
    for row in rows:
        home = homes.get(f"{path}.{row['key']}")
        kind = f"[{row['type']}]({link(home)})" if home else row["type"]
        default = row["default"] or ""
        shown = f"`{default}`" if default not in ("", "(required)") else default.strip("()")
        cells = [f"`{row['key']}`", kind, shown, row["help"] or ""]
        lines.append(f"| {' | '.join(map(cell, cells))} |")
    return "\n".join(lines) + "\n"


def pages(binary: str) -> dict[str, str]:
    """Keys that several places share are described once, at the place that is nearest the top."""
    kinds = [row["key"] for row in explain(binary)]
    tables: dict[str, list[Any]] = {}
    homes: dict[str, str] = {}
    waiting = deque(kinds)
    while waiting:
        path = waiting.popleft()
        rows = explain(binary, path)
        homes[path] = next((home for home, known in tables.items() if known == rows), path)
        if homes[path] == path:
            tables[path] = rows
            waiting.extend(f"{path}.{row['key']}" for row in rows if row["has_keys"])

    def page(kind: str) -> str:
        paths = sorted(path for path in tables if path.partition(".")[0] == kind)
        sections = (section(path, tables[path], homes) for path in paths)
        return "\n".join([f"# Keys of `{kind}`\n", f"{NOTICE}\n", *sections])

    index = "".join(f"- [{kind}]({kind}.md)\n" for kind in kinds)
    return {"README.md": f"# Keys\n\n{index}"} | {f"{kind}.md": page(kind) for kind in kinds}


def main() -> None:
    binary, folder = sys.argv[1], Path(sys.argv[2])
    written = pages(binary)
    folder.mkdir(exist_ok=True)
    for stale in folder.glob("*.md"):
        stale.unlink()
    for name, text in written.items():
        (folder / name).write_text(text)


main()
