"""Flows between a simulated vendor and a file."""

import yaml

from support import exact_json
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
