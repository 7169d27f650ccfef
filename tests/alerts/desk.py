"""An alert to a webhook, and flows into an ERP that refuses what it is told to."""

import json

from support.http_server import Reply
from support.waiting import wait_until
from vendors.flows import write_all


def states(message):
    return [(problem["state"], problem["when"], problem["name"]) for problem in message["problems"]]


class Desk:
    def __init__(self, tenon, server):
        self.tenon, self.server = tenon, server
        self.refusals = {}  # by a record's code
        server.route("/save", self.save)
        server.route("/hook", {})

    def save(self, request):
        rows = [
            {"ok": r["code"] not in self.refusals, "why": self.refusals.get(r["code"])}
            for r in request.json
        ]
        return {"rows": rows}

    def alert(self, connection=None, tenant=None, **keys):
        own = {"tenant": tenant} if tenant else {}
        channel = connection or {"url": f"{self.server.url}/hook"}
        return [
            {"connection": "ops", **own, **channel},
            {"alert": "on-call", **own, "to": "ops", "every": "20ms", **keys},
        ]

    def flow(self, refusals, name="orders", **keys):
        """Has a record for each refusal, and one that is accepted."""
        self.refusals |= refusals
        self.tenon.write(f"{name}.json", json.dumps([{"code": c} for c in ["fine", *refusals]]))
        results = {"list": "rows", "ok": "ok", "message": "why"}
        return {
            "flow": name,
            "retry": {"times": 0},
            "source": {"file": f"{name}.json", "id": "code"},
            "target": {
                "http": {"url": f"{self.server.url}/save", "batch": 100, "results": results}
            },
            **keys,
        }

    def apply(self, *definitions):
        self.tenon.run("apply", write_all(self.tenon, *definitions))

    def run(self, *definitions, expect=3, **options):
        return self.tenon.run("run", write_all(self.tenon, *definitions), expect=expect, **options)

    def follow(self, *definitions):
        return self.tenon.start("run", write_all(self.tenon, *definitions), "--follow")

    def messages(self, path="/hook"):
        return [request.json for request in self.server.received(path)]

    def told(self):
        return [state for message in self.messages() for state in states(message)]

    def await_told(self, state, when):
        def found():
            problems = (p for message in self.messages() for p in message["problems"])
            return next((p for p in problems if (p["state"], p["when"]) == (state, when)), None)

        return wait_until(found, f"{state} {when}")

    def break_hook(self):
        self.server.route("/hook", Reply("down", 404))

    def mend_hook(self):
        self.server.requests.clear()
        self.server.route("/hook", {})
