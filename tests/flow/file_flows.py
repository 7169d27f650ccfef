"""Flows from files into out.jsonl."""

from support import exact_json


def file_flow(tenon, file, target="out.jsonl", source=None, **keys):
    flow = {"flow": "f", "source": {"file": file, "id": "id"} | (source or {})}
    return tenon.write("flow.yaml", flow | {"target": {"file": target}} | keys)


def written(tenon):
    return [*map(exact_json.loads, (tenon.folder / "out.jsonl").read_bytes().splitlines())]


def records_of(tenon, file, **keys):
    tenon.run("run", file_flow(tenon, file, **keys))
    return written(tenon)


def complaint_about(tenon, file, **keys):
    return tenon.run("run", file_flow(tenon, file, **keys), expect=1).stderr
