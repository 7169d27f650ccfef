"""The chaos test's shop, which shifts, repeats and stalls, and its ERP, which keeps a ledger."""

import threading
import time
from collections import Counter, defaultdict
from dataclasses import dataclass
from decimal import Decimal

from support.http_server import Drop, Raw, Reply, Stall

PAGE_SIZE = 6
HISTORY_HOURS = 12
UNKNOWN_MATERIAL = "DISCONTINUED"
SHOWS_AFTER = 0.2  # seconds until a look-up finds what the ERP has booked


class Vendor:
    """Serves one request at a time, and misbehaves until it is calmed."""

    def __init__(self, rng):
        self.rng = rng
        self.lock = threading.Lock()
        self.is_calm = False
        self.faults = Counter()

    def draw(self, **chances):
        """The name of the fault that befalls this request, if any."""
        for fault, chance in chances.items():
            if not self.is_calm and self.rng.random() < chance:
                self.faults[fault] += 1
                return fault
        return None


class Shop(Vendor):
    """Lists orders by offset in order of change, so an edit moves all later ones back by one."""

    def __init__(self, rng):
        super().__init__(rng)
        self.orders = []
        self.versions = defaultdict(list)  # by order ID: its lines, as each edit left them
        self.opened_at = int(time.time()) - 3600 * HISTORY_HOURS
        for _ in range(20 * HISTORY_HOURS):
            self.add_order(rng.randrange(self.opened_at, int(time.time())))

    def add_order(self, modified):
        serial = len(self.orders)
        lines = [
            {
                "line": line,
                "goods": UNKNOWN_MATERIAL if self.rng.random() < 0.02 else f"商品{line}",
                "price": Decimal(self.rng.randrange(10**24)).scaleb(-8),
            }
            for line in range(self.rng.randint(1, 3))
        ]
        # Neighbouring IDs that a double could not tell apart.
        order = {"id": 9_007_199_254_740_993_000 + serial, "paid": serial % 10 != 0, "lines": lines}
        self.orders.append(order | {"modified": modified})
        self.versions[order["id"]].append(lines)

    def take_orders(self):
        with self.lock:
            for _ in range(self.rng.randrange(12)):
                self.add_order(int(time.time()))
            for order in self.rng.sample(self.orders, 2):
                self.edit(order)

    def edit(self, order):
        order["modified"] = int(time.time())
        if self.rng.random() < 0.5:
            order["lines"] = [line | {"price": line["price"] + 1} for line in order["lines"]]
            self.versions[order["id"]].append(order["lines"])

    def list_orders(self, request):
        start, end, offset = (int(request.query[name]) for name in ("start", "end", "offset"))
        with self.lock:
            listed = [order for order in self.orders if start <= order["modified"] < end]
            listed.sort(key=lambda order: (order["modified"], order["id"]))
            page = [dict(order) for order in listed[offset : offset + PAGE_SIZE]]
            reply = {"code": 0, "total": len(listed), "orders": page}
            match self.draw(
                source_shifts=0.08, source_repeats=0.02, source_stalls=0.005, source_fails=0.04
            ):
                case "source_shifts" if page:
                    self.edit(self.rng.choice(listed[: offset + 1]))
                case "source_repeats" if page and offset:
                    page[0] = dict(listed[offset - 1])  # as a sort with ties does
                case "source_stalls":
                    return Stall()
                case "source_fails":
                    cut_short = Raw(b'HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{"code":0,')
                    return self.rng.choice([Drop(), Reply(status=500), cut_short, {"code": 7}])
            return reply


@dataclass
class Entry:
    id: int
    document: dict
    booked_at: float


class Erp(Vendor):
    """Books whatever it is sent, a second time too."""

    def __init__(self, rng, kill_sender):
        super().__init__(rng)
        self.kill_sender = kill_sender
        self.ledger = defaultdict(list)  # by bill number
        self.booked = 0

    def book(self, documents):
        results = []
        for index, document in enumerate(documents):
            if UNKNOWN_MATERIAL in document["goods"]:
                results.append({"index": index, "ok": False, "why": "no such material"})
                continue
            self.booked += 1
            self.ledger[document["bill"]].append(Entry(self.booked, document, time.monotonic()))
            results.append({"index": index, "ok": True, "id": self.booked})
        self.rng.shuffle(results)
        return results

    def save(self, request):
        with self.lock:
            if self.draw(target_turns_away=0.04):
                return self.rng.choice([Drop(), Reply(status=429), Reply(status=502)])
            results = self.book(request.json)
            match self.draw(target_loses_reply=0.08, target_omits=0.02, target_stalls=0.005):
                case "target_loses_reply":
                    return self.rng.choice([Drop(), Drop(), Reply(status=500), Reply("<html>")])
                case "target_omits":
                    results.pop()
                case "target_stalls":
                    return Stall()
                case _ if not self.is_calm and self.rng.random() < 0.02:
                    self.kill_sender()
            return {"results": results}

    def find(self, request):
        with self.lock:
            if self.draw(confirm_fails=0.05):
                return self.rng.choice([Drop(), Reply(status=500)])
            return [
                {"bill": bill, "id": entry.id}
                for bill in request.json["bills"]
                for entry in self.ledger.get(bill, [])
                if time.monotonic() > entry.booked_at + SHOWS_AFTER
            ]
