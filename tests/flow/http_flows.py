"""Small flows that have an HTTP server on one side and a file on the other."""

from support import exact_json

AWAIT, REPEAT, FINISHED, ERROR, UNKNOWN = 0, 1, 2, 3, 8


def numbered(*ids):
    return [{"id": id} for id in ids]


def reader(name="orders", **http):
    return {
        "flow": name,
        "source": {"http": http, "id": "id"},
        "target": {"file": {"path": f"{name}.jsonl"}},
    }


def write_reader(tenon, name="orders", **http):
    return tenon.write(f"{name}.yaml", reader(name, **http))


def write_writer(tenon, records, /, name="orders", **http):
    tenon.write(f"{name}.json", exact_json.dumps(records))
    source = {"file": {"path": f"{name}.json"}, "id": "id"}
    return tenon.write(f"{name}.yaml", {"flow": name, "source": source, "target": {"http": http}})


def connect(tenon, name="shop", /, **keys):
    """Applies a connection."""
    path = tenon.write(f"{name}-connection.yaml", {"connection": name, **keys})
    tenon.run("apply", path)
    return path


def written(tenon, name="orders"):
    path = tenon.folder / f"{name}.jsonl"
    return list(map(exact_json.loads, path.read_bytes().splitlines())) if path.exists() else []


def records(tenon, name="orders"):
    return {record["id"]: record for record in tenon.json("records", name, expect=None)}


def statuses(tenon, name="orders"):
    return {id: record["status"] for id, record in records(tenon, name).items()}


def stored_bytes(tenon):
    return b"".join(path.read_bytes() for path in tenon.store.rglob("*") if path.is_file())


def everything_shown(tenon, name="orders"):
    """All that tenon has printed, can print about the flow, and keeps on disk."""
    for command in ("records", "jobs", "logs", "status"):
        tenon.run(command, name, "--json", expect=None)
    tenon.run("export")
    printed = "".join(process.stdout + process.stderr for process in tenon.processes)
    return printed + stored_bytes(tenon).decode(errors="replace")
