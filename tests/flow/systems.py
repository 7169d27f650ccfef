"""A simulated shop and ERP, and a flow between them, for the engine's tests."""

from support.http_server import Reply

AWAIT, REPEAT, FINISHED, ERROR, QUEUE, CONTINUE, UN_HANDLE, UNKNOWN, CHANGED = (
    0, 1, 2, 3, 5, 6, 7, 8, 9,
)  # fmt: skip
RESULTS = {"accepted": "success", "rejected": "error", "index": "DIndex", "message": "Message"}


class Erp:
    """Keeps every document that it accepts, so that a duplicate shows."""

    def __init__(self, server, path="/save"):
        self.server, self.path = server, path
        self.documents = []
        self.refuse = lambda document: None  # a reason, or None
        self.url = server.route(path, self.save)

    def script(self, *answers):
        """Gives `answers` first, and then goes back to saving."""
        self.server.route(self.path, *answers, self.save)

    def save(self, request):
        reply = {"success": [], "error": []}
        for index, document in enumerate(request.json):
            if reason := self.refuse(document):
                reply["error"].append({"DIndex": index, "Message": reason})
            else:
                self.documents.append(document)
                reply["success"].append({"DIndex": index, "Id": 1000 + len(self.documents)})
        return reply

    def save_then(self, answer):
        """An answer that takes effect, and then goes wrong."""
        return lambda request: (self.save(request), answer)[1]

    @property
    def requests(self):
        return self.server.received(self.path)

    def values(self, key="id"):
        return [document[key] for document in self.documents]

    def target(self, **options):
        return {"http": {"url": self.url, "batch": 100, "results": RESULTS} | options}


class Pipeline:
    """The flow `orders`, from the list `rows` to an Erp."""

    def __init__(self, tenon, server):
        self.tenon, self.server = tenon, server
        self.rows = []
        self.erp = Erp(server)
        self.source_url = server.route("/orders", lambda _: Reply(self.rows))
        self.define()

    def define(self, source=None, http=None, to=None, **keys):
        """`source` and `http` add to the source and its request, and `to` to the target's."""
        self.definition = {
            "flow": "orders",
            "retry": {"times": 2, "wait": "5ms"},
            "source": {"http": {"url": self.source_url} | (http or {}), "id": "id"}
            | (source or {}),
            **({} if "steps" in keys else {"target": self.erp.target(**(to or {}))}),
        } | keys
        self.tenon.write("flow.yaml", self.definition)

    def run(self, *flags, expect=0):
        return self.tenon.run("run", "flow.yaml", *flags, expect=expect)

    def records(self, *arguments):
        return self.tenon.json("records", "orders", *arguments)

    def record(self, name):
        (record,) = self.records(name)
        return record

    def statuses(self):
        return {record["id"]: record["status"] for record in self.records()}

    def jobs(self, kind):
        return self.tenon.json("jobs", "orders", "--kind", kind)

    def command(self, verb, *arguments, expect=0):
        return self.tenon.run(verb, "orders", *arguments, expect=expect)

    @property
    def reads(self):
        return self.server.received("/orders")


def numbered(count, start=1, **fields):
    return [{"id": number} | fields for number in range(start, start + count)]


def each(ids, status):
    return {str(number): status for number in ids}
