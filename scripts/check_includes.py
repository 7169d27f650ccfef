"""Checks that each folder of the source includes only the folders before it."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Folders that share a layer do not include each other.
LAYERS = [
    ["base"],
    ["data"],
    ["expr"],
    ["net"],
    ["store"],
    ["defs"],
    ["flow", "sync"],
    ["connectors"],
    ["tenant"],
    ["ops"],
    ["api"],
    ["cli"],
]
RANK = {folder: rank for rank, layer in enumerate(LAYERS) for folder in layer}
INCLUDE = re.compile(r'\s*#\s*include\s*["<](?:\.\./)*(\w+)/')


def violations(source: Path) -> Iterator[str]:
    for path in sorted(source.rglob("*.[ch]*")):
        folder = path.relative_to(source).parts[0]
        if folder not in RANK:
            yield f"{path}: {folder} is in none of the layers of {Path(__file__).name}"
            continue
        for number, line in enumerate(path.read_text().splitlines(), 1):
            included = match[1] if (match := INCLUDE.match(line)) else folder
            if included != folder and RANK.get(included, -1) >= RANK[folder]:
                yield f"{path}:{number}: {folder} may not include {included}"


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path(sys.argv[1]))) or None)
