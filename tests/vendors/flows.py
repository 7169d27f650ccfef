"""Flows between a simulated vendor and a file."""

import shutil

import yaml

from support import exact_json
from support.tenon import REPOSITORY
from vendors.commerce import ago

AWAIT, FINISHED, ERROR, UNKNOWN = 0, 2, 3, 8
QUICKLY = {"retry": {"times": 2, "wait": "5ms"}, "timezone": "Asia/Shanghai"}


def write_all(tenon, *definitions):
    text = yaml.safe_dump_all(definitions, allow_unicode=True, sort_keys=False)
    return tenon.write("all.yaml", text)


def reading(vendor, keys, name="read", **source):
    target = {"file": {"path": f"{name}.jsonl"}}
    return {"flow": name, **QUICKLY, "source": {vendor: keys, **source}, "target": target}


def last(**span):
    return {"from": ago(**span)}


def written(tenon, name="read"):
    path = tenon.folder / f"{name}.jsonl"
    return [*map(exact_json.loads, path.read_bytes().splitlines())] if path.exists() else []


def writing(tenon, documents, key, **rest):
    tenon.write("in.json", exact_json.dumps(documents))
    return {"flow": "write", **QUICKLY, "source": {"file": {"path": "in.json"}, "id": key}, **rest}


def statuses(tenon):
    return {record["id"]: record["status"] for record in tenon.json("records", "write")}


def example(tenon, name, *connections):
    """Applies `connections` in place of the example's own, and returns a copy of its flows."""
    folder = shutil.copytree(REPOSITORY / "examples" / name, tenon.folder / name)
    tenon.run("check", folder / "connections.yaml")
    shipped = yaml.safe_load_all((folder / "connections.yaml").read_text())
    assert [(c["connection"], c.get("vendor")) for c in shipped] == [
        (c["connection"], c.get("vendor")) for c in connections
    ]
    tenon.run("apply", write_all(tenon, *connections))
    # The one edit: a first window that is near, whenever this runs.
    flows = folder / "flows.yaml"
    flows.write_text(flows.read_text().replace("from: 2026-12-01", f"from: {ago(days=4)[:10]}"))
    return flows
