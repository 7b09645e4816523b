"""Every expression has the type and the values that it has in Apache Flink, or a stated reason."""

import base64
import math
import re
import struct
from collections import Counter
from datetime import date, datetime, time
from decimal import Decimal

import pytest
import real_flink
from flink_cases import TABLES, ZONE
from flink_differences import DIFFERENCES, ONLY_HERE, OTHER_TYPES, Cell, ends_flinks_job
from flink_queries import FAILURES, QUERIES, SALES

import tailrace as pf
from tailrace import expressions

pytestmark = pytest.mark.timeout(900)

TYPE_NAMES = {
    "BOOLEAN": "bool",
    "TINYINT": "int8",
    "SMALLINT": "int16",
    "INT": "int32",
    "BIGINT": "int64",
    "FLOAT": "float32",
    "DOUBLE": "float64",
    "BYTES": "binary",
    "BINARY": "fixed_size_binary",
}


def normal_type(name):
    """Text of any length is one type here, and whether NULL is possible is not compared."""
    if re.match("STRING|CHAR|VARCHAR|string|fixed_size_string", name):
        return "string()"
    word, _, sizes = name.removesuffix(".not_null()").partition("(")
    return f"{TYPE_NAMES.get(word, word.lower())}({sizes or ')'}"


def values_of(column, rows):
    """A row that fails gives its error."""
    try:
        return pf.from_arrow(rows).select(v=column).to_arrow()["v"].to_pylist()
    except pf.DataError as error:
        half = len(rows) // 2
        return values_of(column, rows[:half]) + values_of(column, rows[half:]) if half else [error]


def build(case, columns):
    return eval(case, vars(expressions) | {"DataType": pf.DataType, "Decimal": Decimal} | columns)


def in_tailrace(table):
    """Each case's cells."""
    rows = table.to_arrow()
    frame, records = pf.from_arrow(rows), rows.to_pylist()
    cells = {}
    for case in table.cases:
        column = build(case, {name: pf.col(name) for name in table.columns})
        data_type = repr(frame.select(v=column).schema.get_field_data_type("v"))
        read = [name for name in table.columns if re.search(rf"\b{name}\b", case)]
        cells[case] = [
            Cell(case, data_type.removeprefix("DataType."), {k: row[k] for k in read}, value)
            for row, value in zip(records, values_of(column, rows), strict=True)
        ]
    return cells


def as_json(value):
    match value:
        case datetime():
            text = value.replace(tzinfo=None).isoformat(" ", "microseconds")
            return text + ("Z" if value.tzinfo else "")
        case date() | time() | Decimal():
            return str(value)
        case float():
            return repr(value).replace("inf", "Infinity").replace("nan", "NaN")
        case bytes():
            return base64.b64encode(value).decode()
    return value


def request_for(table, ours):
    """One failing row would end Flink's job, so it is told which to skip."""
    rows = table.to_arrow().to_pylist(maps_as_pydicts="strict")
    return {
        "name": table.name,
        "columns": ", ".join(["id INT", *(f"`{k}` {v[0]}" for k, v in table.columns.items())]),
        "rows": [{name: as_json(value) for name, value in row.items()} for row in rows],
        "cases": {
            case: [n for n, cell in enumerate(cells) if ends_flinks_job(cell)]
            for case, cells in ours.items()
        },
    }


def from_flink(value, data_type):
    if value is None:
        return None
    parse = {
        "decimal": Decimal,
        "date": date.fromisoformat,
        "time": time.fromisoformat,
        "timestamp": datetime.fromisoformat,
        "timestamp_ltz": datetime.fromisoformat,
        "binary": bytes.fromhex,
        "fixed_size_binary": bytes.fromhex,
        "float32": lambda number: struct.unpack("f", struct.pack("f", number))[0],
    }.get(data_type.partition("(")[0])
    return parse(value) if parse else value


def are_same(ours, theirs, case):
    if isinstance(ours, float) and isinstance(theirs, float):
        # Java's and C's transcendental functions may differ in the last digit.
        inexact = re.search(r"exp|ln|log|sin|cos|tan|cot|\*\*|power", case, re.IGNORECASE)
        return repr(ours) == repr(theirs) or (
            bool(inexact) and ours != 0 and math.isclose(ours, theirs, rel_tol=1e-15)
        )
    return ours == theirs


@pytest.fixture(scope="module", autouse=True)
def known_settings():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pf.config, "_values", {})
        pf.config.set("table.local-time-zone", ZONE)
        pf.config.set("parallelism.default", "1")
        yield


@pytest.fixture(scope="module")
def results(known_settings):
    ours = {table.name: in_tailrace(table) for table in TABLES}
    tables = [request_for(table, ours.get(table.name, {})) for table in (*TABLES, SALES)]
    queries = [text for text, *_ in (*QUERIES.values(), *FAILURES.values())]
    return ours, real_flink.ask({"zone": ZONE, "tables": tables, "queries": queries})


def disagreements(ours, theirs, differences=DIFFERENCES):
    for case, cells in ours.items():
        answer, data_type = theirs[case], cells[0].data_type
        if "refusal" in answer and ONLY_HERE.search(case):
            continue
        if "values" not in answer:
            yield f"{case}: {answer}"
        elif normal_type(data_type) != normal_type(answer["type"]):
            if OTHER_TYPES.get(case) != answer["type"]:
                yield f"{case}: {data_type}, but {answer['type']} in Flink"
        else:
            for cell, value in zip(cells, answer["values"], strict=True):
                flinks = from_flink(value, data_type)
                if ends_flinks_job(cell) or are_same(cell.value, flinks, case):
                    continue
                if not any(explains(cell, flinks) for explains in differences):
                    yield f"{case} of {cell.inputs}: {cell.value!r}, but {flinks!r} in Flink"


@pytest.mark.parametrize("table", TABLES, ids=lambda table: table.name)
def test_types_and_values_are_flinks(results, table):
    ours, theirs = results
    found = list(disagreements(ours[table.name], theirs[table.name]))
    assert not found, "\n".join(found)


@pytest.mark.parametrize("difference", DIFFERENCES, ids=lambda one: one.__name__)
def test_each_stated_difference_exists(results, difference):
    ours, theirs = results
    others = [one for one in DIFFERENCES if one is not difference]
    assert any(any(disagreements(ours[name], theirs[name], others)) for name in ours)


def frames():
    return {table.name: pf.from_arrow(table.to_arrow()) for table in (*TABLES, SALES)}


@pytest.mark.parametrize("name", QUERIES)
def test_a_query_has_flinks_columns_and_final_rows(results, name):
    text, make = QUERIES[name]
    frame, answer = make(**frames()), results[1]["queries"][text]
    assert answer.get("names") == frame.columns, answer
    types = [repr(frame.schema.get_field_data_type(one)) for one in frame.columns]
    types = [normal_type(one.removeprefix("DataType.")) for one in types]
    assert types == [normal_type(one) for one in answer["types"]]
    live = Counter()
    for kind, *values in answer["changes"]:
        live[tuple(map(from_flink, values, types))] += 1 if kind.startswith("+") else -1
    assert Counter(tuple(row.values()) for row in frame.to_arrow().to_pylist()) == live


@pytest.mark.parametrize("name", FAILURES)
def test_both_fail(results, name):
    text, flinks_words, error = FAILURES[name]
    assert flinks_words in results[1]["queries"][text].get("failure", "")
    with pytest.raises(error):
        build(text, {"table": frames().get}).to_arrow()


def test_a_cast_fails_exactly_where_try_cast_gives_null(results):
    """Flink is not asked about the rows on which a cast fails, but it is about TRY_CAST."""
    for table in TABLES:
        for case, cells in results[0][table.name].items():
            if "TRY_CAST" in case:
                strict = values_of(build(case.replace("TRY_", ""), {}), table.to_arrow())
                lost = [c.value is None and None not in c.inputs.values() for c in cells]
                assert [isinstance(value, pf.DataError) for value in strict] == lost, case


@pytest.mark.parametrize("table", TABLES[:-1], ids=lambda table: table.name)
def test_constants_give_what_columns_do(results, table):
    rows = table.to_arrow()
    schema = pf.from_arrow(rows).schema
    for n, (case, cells) in enumerate(results[0][table.name].items()):
        cell = cells[n % len(cells)]
        if case.startswith("call_sql") or isinstance(cell.value, pf.DataError):
            continue
        given = {k: pf.lit(v, schema.get_field_data_type(k)) for k, v in cell.inputs.items()}
        (value,) = values_of(build(case, given), rows[:1])
        assert are_same(value, cell.value, case), cell
