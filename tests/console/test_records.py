import re
from collections import Counter

from support import exact_json
from support.http_server import Drop, Reply

# A double would change each number, JavaScript would reorder keys, and a page would run the rest.
AWKWARD = (
    '{"code":"SO-X","id":9223372036854775807,"amount":12345678901234567890.1200,"zero":-0.0,'
    '"huge":1E+400,"2":"b","1":"a","__proto__":{"n5":"n5"},"quote":"\\"7\\":\\\\",'
    '"note":"<img src=x onerror=alert(1)>","name":"\\u202egpj.exe","empty":[{},[]]}'
)


def test_no_digit_changes_and_content_stays_text(as_admin, run_orders):
    others = [f'{{"code":"SO-{n}","amount":0.1}}' for n in range(52)]
    run_orders(Reply(f"[{','.join([*others, AWKWARD])}]"), Reply('{"Id":7312004518800910001}'))

    story = as_admin("records.readByKeyboard", number="SO-X")
    compact = {name: re.sub(r"\n *|(?<=\":) ", "", text) for name, text in story.items()}
    assert compact["read"] == AWKWARD
    assert AWKWARD in compact["sent"]
    assert compact["answer"] == '{"Id":7312004518800910001}'
    assert "9223372036854775807" in story["listed"]

    seen = as_admin("records.pageExportAndReconcile")
    assert seen["lastPage"] == ["SO-2", "SO-1", "SO-0"]
    assert seen["sum"] == "12345678901234567895.3200"
    exported = [exact_json.loads(line)["content"] for line in seen["exported"].splitlines()]
    assert len(exported) == 53
    assert exact_json.loads(AWKWARD) in exported


def test_records_are_retried_by_cause_skipped_and_resolved(tenon, as_admin, run_orders):
    tries = Counter()

    def save(request):
        code = request.json["code"]
        tries[code] += 1
        if code[0] == "C":
            return Reply("no such customer", 400)
        if code[0] == "S" and tries[code] == 1:
            return Reply(f"{code} is out of stock", 400)
        return Drop() if code[0] == "U" and tries[code] == 1 else {}

    run_orders(
        [{"code": code} for code in ("A", "S1", "S2", "C1", "C2", "U1", "U2")], save, expect=3
    )
    as_admin("records.mend")

    assert tries == {"A": 1, "S1": 2, "S2": 2, "C1": 1, "C2": 1, "U1": 1, "U2": 2}
    statuses = {record["id"]: record["status_name"] for record in tenon.json("records", "orders")}
    assert statuses == dict.fromkeys(tries, "FINISHED") | {"C1": "UN_HANDLE", "C2": "ERROR"}
    assert tenon.json("status", expect=3)[0]["paused"]


def test_a_list_outlasts_a_lost_connection(as_admin, run_orders):
    run_orders([])
    assert as_admin("records.loseTheServer") == ["orders"]
