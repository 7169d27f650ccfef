"""Flows between a database and a file."""

import json

import pytest

from support import exact_json

only_postgres = pytest.mark.parametrize("kind", ["postgres"])
only_mysql = pytest.mark.parametrize("kind", ["mysql"])


def reading(tenon, kind, source=None, flow=None, **keys):
    definition = {
        "flow": "read",
        "source": {kind: {"url": "${DB}"} | keys, "id": "id"} | (source or {}),
        "target": {"file": {"path": "out.jsonl", "on_change": "send"}},
    }
    return tenon.write("read.yaml", definition | (flow or {}))


def delivered(tenon):
    path = tenon.folder / "out.jsonl"
    return [exact_json.loads(line) for line in path.read_bytes().splitlines()]


def writing(tenon, kind, records, flow=None, **keys):
    """Each record's ID is its place, from 0."""
    rows = [{"n": n, "row": record} for n, record in enumerate(records)]
    tenon.write("in.json", json.dumps(rows))
    definition = {
        "flow": "write",
        "source": {"file": "in.json", "id": "n"},
        "map": "{{ row }}",
        "target": {kind: {"url": "${DB}", "table": "t"} | keys},
    }
    return tenon.write("write.yaml", definition | (flow or {}))


def problems(tenon):
    rows = tenon.json("records", "write", "--status", "ERROR")
    return {int(row["id"]): row["problem"] for row in rows}
