"""Expressions as a flow's author meets them, and their arithmetic against Python's decimal."""

import decimal
import json
import math
import random
from decimal import Decimal
from fractions import Fraction

import pytest


def write_flow(tenon, records, **keys):
    tenon.write("in.json", json.dumps(records))
    flow = {
        "flow": "f",
        "source": {"file": {"path": "in.json"}, "id": "id"},
        "target": {"file": {"path": "out.jsonl"}},
    }
    return tenon.write("flow.yaml", flow | keys)


def written(tenon):
    return (tenon.folder / "out.jsonl").read_text().splitlines()


def random_number(rng):
    length = rng.choice([1, 2, 3, 9, 17, 18, 19, 20, 40])
    digits = "".join(rng.choices(rng.choice(["0123456789", "09", "05", "9"]), k=length))
    point = rng.randrange(length + 1)
    text = rng.choice(["", "-"]) + (digits[:point] or "0") + f".{digits[point:]}".rstrip(".")
    return text + (f"e{rng.randint(-25, 25)}" if rng.random() < 0.1 else "")


def plain(number):
    return format(number if number else abs(number), "f")


def quotient(a, b):
    exact = a / b
    if Fraction(exact) == Fraction(a) / Fraction(b):
        return exact
    return exact.quantize(Decimal(1).scaleb(min(exact.adjusted() - 27, -12)))


def expected_results(a, b, places):
    floor = math.floor(Fraction(a) / Fraction(b))
    roundings = {
        "common": decimal.ROUND_HALF_UP,
        "even": decimal.ROUND_HALF_EVEN,
        "ceil": decimal.ROUND_CEILING,
        "floor": decimal.ROUND_FLOOR,
        "down": decimal.ROUND_DOWN,
    }
    numbers = {"a + b": a + b, "a - b": a - b, "a * b": a * b, "a ** 3": a * a * a}
    numbers |= {"a / b": quotient(a, b), "a // b": Decimal(floor), "a % b": a - b * floor}
    for name, rounding in roundings.items():
        numbers[f"a | round(n, '{name}')"] = a.quantize(Decimal(1).scaleb(-places), rounding)
    truths = {"a < b": a < b, "a >= b": a >= b, "a + 0 == b": a == b}
    return {source: plain(number) for source, number in numbers.items()} | truths


def test_arithmetic_agrees_with_pythons_decimal(tenon):
    rng = random.Random(20260131)
    records = []
    while len(records) < 3000:
        a = random_number(rng)
        b = a if rng.random() < 0.03 else random_number(rng)
        if Decimal(b):
            records.append({"id": len(records), "a": a, "b": b, "n": rng.randint(-3, 22)})
    with decimal.localcontext(prec=1000):
        expected = [expected_results(Decimal(r["a"]), Decimal(r["b"]), r["n"]) for r in records]

    mapping = {source: "{{ " + source + " }}" for source in expected[0]}
    tenon.run("run", write_flow(tenon, records, map=mapping))

    for record, wanted, line in zip(records, expected, written(tenon), strict=True):
        assert json.loads(line, parse_int=str, parse_float=str) == wanted, record


def test_a_map_builds_documents_with_lines(tenon):
    lines = [{"sku": "A", "数量": "2", "price": "1.005"}, {"sku": "B", "数量": "0", "price": "9"}]
    flow = write_flow(
        tenon,
        [{"id": 9007199254740993, "stock": 1, "paid": 1769819400, "lines": lines}],
        timezone="Asia/Shanghai",
        tables={"stocks": {"1": "CK-SELF"}},
        map={
            "No": "SO-{{ id }}",
            "Stock": "{{ stock | translate('stocks') }}",
            "Paid": "{{ paid | datetime }}",
            "Note": "{{ note | default(omit) }}",
            "Lines": {
                "$each": "lines",
                "$where": "item.数量 > 0",
                "$map": {"Seq": "{{ loop.index }}", "Sum": "{{ item.数量 * item.price }}"},
            },
        },
    )

    tenon.run("run", flow)

    assert written(tenon) == [
        '{"No":"SO-9007199254740993","Stock":"CK-SELF","Paid":"2026-01-31 08:30:00",'
        '"Lines":[{"Seq":1,"Sum":2.010}]}'
    ]


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ({"prise": "1"}, r"field \"price\" is missing"),
        ({"price": "n/a"}, r"price is \"n/a\", not a number"),
        ({"price": "1e999999999"}, "more than the 10000 digits"),
        ({"price": "\ud83d"}, "broken text"),
    ],
)
def test_a_bad_value_fails_only_its_record(tenon, record, cause):
    records = [{"id": 1, **record}, {"id": 2, "price": "1.5"}]

    tenon.run("run", write_flow(tenon, records, map={"total": "{{ price * 2 }}"}), expect=3)

    assert written(tenon) == ['{"total":3.0}']
    assert cause in tenon.run("records", "f", "--status", "ERROR", "--json").stdout


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('map:\n  a: 1\n  b: "{{ x | uper }}"', ["flow.yaml:6:", 'did you mean "upper"?']),
        ("tables: {stocks: {a: b}}\nfilter: x | translate('stock')", ["flow.yaml:5:", '"stocks"']),
        ("script: |\n  function f()\n    return = 1\n  end", ["flow.yaml:", "script:2:"]),
        ("script: function total() end\nfilter: script('totl')", ["flow.yaml:5:", '"total"']),
    ],
)
def test_check_finds_a_wrong_expression_or_script(tenon, text, words):
    head = "flow: f\nsource: {file: in.json, id: id}\ntarget: {file: out.jsonl}\n"

    complaint = tenon.run("check", tenon.write("flow.yaml", head + text), expect=2).stderr

    assert [word for word in words if word not in complaint] == [], complaint


def test_a_script_shares_a_total_exactly(tenon):
    script = """
        function share(total, lines)
          local left = total
          for i, line in ipairs(lines) do
            line.share = i == #lines and left or round(total / #lines, 2)
            left = left - line.share
          end
          return lines
        end"""
    records = [{"id": 1, "freight": 10, "lines": [{"n": 1}, {"n": 2}, {"n": 3}]}]
    mapping = {"lines": "{{ script('share', freight, lines) }}"}

    tenon.run("run", write_flow(tenon, records, script=script, map=mapping))

    assert written(tenon) == [
        '{"lines":[{"n":1,"share":3.33},{"n":2,"share":3.33},{"n":3,"share":3.34}]}'
    ]
