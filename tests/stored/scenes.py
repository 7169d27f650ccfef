"""What the samples were made from. Old samples depend on it, so add to it and change nothing."""

KEY = "5a" * 32
PASSWORD = "a sample's password"

ORDERS = [
    {"no": "A", "lines": [{"n": 1, "price": "1.10"}, {"n": 2, "price": "9007199254740993.5"}]},
    {"no": "货", "lines": [{"n": 1, "price": "0"}, {"n": 2, "price": "2"}]},
    {"no": "refused", "lines": [{"n": 1, "price": "3"}]},
    {"no": "dropped", "lines": [{"n": 1, "price": "4"}]},
]
SOURCE = {"http": {"url": "${API}/orders"}, "id": "no", "flatten": {"path": "lines", "id": "n"}}
FLOWS = [
    {
        "flow": "lines",
        "source": SOURCE,
        "filter": "lines.price > 0",
        "map": {"no": "{{ no }}", "price": "{{ lines.price }}"},
        "target": {"http": {"url": "${API}/save", "headers": {"X-Key": "{{ secret.erp }}"}}},
    },
    {
        "flow": "totals",
        "source": SOURCE,
        "group": {"by": "no", "sum": {"amount": "lines.price"}},
        "map": {"amount": "{{ totals.amount }}"},
        "target": {"http": {"url": "${API}/total"}},
    },
]

SCHEMA = """
CREATE TABLE teams (id bigserial PRIMARY KEY, tenant int, name text);
CREATE TABLE people (id bigserial PRIMARY KEY, tenant int, name text, team bigint REFERENCES teams);
"""
SYNC = {
    "sync": "staff",
    "master": "${MASTER}",
    "redis": "${REDIS}",
    "tables": {"teams": {"tenant": "tenant"}, "people": {"tenant": "tenant"}},
    "instances": [{"tenant": 1, "id": "a", "database": "${TENANT}"}],
}
STREAM = "tenant:1:sync"
