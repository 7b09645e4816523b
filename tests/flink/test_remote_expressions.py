"""In one job on a cluster, each expression gives what it gives here, or differs as documented."""

import re
from itertools import islice

import flink_differences
import pyarrow as pa
import pytest
from flink_cases import NESTED, TABLES, ZONE
from flink_differences import ends_flinks_job
from test_against_flink import are_same, build, in_tailrace

import tailrace as pf
from tailrace import col
from tailrace.expressions import null_of

pytestmark = pytest.mark.timeout(600)

CASES_PER_TABLE = 100  # Flink takes far longer to compile more in one step.
REFUSED = re.compile(r"f32 % |% f64|% 0\.5$")

# Flink's own expressions differ in these ways too, and the SQL that is written for it does not.
AVOIDED = [
    flink_differences.a_double_is_not_narrowed_beside_a_float,
    flink_differences.a_null_among_candidates_is_unknown,
]
DIFFERENCES = [one for one in flink_differences.DIFFERENCES if one not in AVOIDED]

COLUMN_TYPES = {
    pa.types.is_boolean: "bool",
    pa.types.is_integer: "bigint",
    pa.types.is_floating: "float8",
    pa.types.is_decimal: "numeric",
    pa.types.is_date: "date",
    pa.types.is_time: "time",
    pa.types.is_timestamp: "timestamp",
    pa.types.is_list: "int[]",
    pa.types.is_binary: "bytea",
    pa.types.is_fixed_size_binary: "bytea",
    pa.types.is_string: "text",
}


def create_like(db, name, frame):
    """Makes a table for the rows of a frame that needs no server."""
    columns = []
    for field in frame.limit(0).to_arrow().schema:
        (kind,) = (kind for is_of, kind in COLUMN_TYPES.items() if is_of(field.type))
        columns.append(f"{field.name} {kind}{'tz' if getattr(field.type, 'tz', None) else ''}")
    db.create_table(name, ", ".join(columns))


def schema_of(frame):
    return {name: frame.schema.get_field_data_type(name) for name in frame.columns}


def load(table, db, odps):
    if table is NESTED:
        odps.create_table(table.name, table.to_arrow())
    else:
        rows = pf.from_arrow(table.to_arrow())
        create_like(db, table.name, rows)
        db.write(rows, table.name)


def scan_of(table, db, odps_login):
    if table is NESTED:
        return pf.read_odps(**odps_login, table_name=table.name, schema="infer")
    return db.scan(table.name, schema=schema_of(pf.from_arrow(table.to_arrow())))


def ends_the_job(cell):
    # Flink rounds this to more digits than the type has, which the sink refuses.
    is_too_long = cell.inputs.get("s") == "9999.95" and cell.mentions(r"DECIMAL\(5")
    return is_too_long or ends_flinks_job(cell)


def columns_for(table, rows, cells):
    """One failing row would end the job, so each expression passes over those."""
    columns = {}
    for case in table.cases:
        column = build(case, {name: col(name) for name in table.columns})
        alone = rows.select(v=column)
        try:
            alone.to_flink_sql()
        except pf.UnsupportedError:
            assert REFUSED.search(case), case
            continue
        if skipped := [n for n, cell in enumerate(cells[case]) if ends_the_job(cell)]:
            column = col("id").in_(-1, *skipped).then(null_of(schema_of(alone)["v"]), column)
        columns[case] = column
    return columns


def reasons(cells, values):
    """For each value that differs: the documented reason, or else a complaint."""
    for cell, value in zip(cells, values, strict=True):
        if not ends_the_job(cell) and not are_same(cell.value, value, cell.case):
            known = [explains for explains in DIFFERENCES if explains(cell, value)]
            yield from known or [f"{cell.case} of {cell.inputs}: {cell.value!r}, but {value!r}"]


def test_expressions_and_constants_give_what_they_give_here(db, odps, remote):
    pf.config.set("table.local-time-zone", ZONE)
    for table in TABLES:
        load(table, db, odps)
    remote.target(db)
    pf.config.set("parallelism.default", 1)
    writes, results, copies = pf.create_statement_set(), [], []

    def stage(frame, like):
        name = f"result_{len(results) + len(copies)}"
        create_like(db, name, like)
        frame.write_hologres(table_name=name, statement_set=writes, **db.login)
        return name

    for table in TABLES:
        rows, here = scan_of(table, db, remote.login_to(odps)), pf.from_arrow(table.to_arrow())
        cells = in_tailrace(table)
        columns = iter(columns_for(table, rows, cells).items())
        while some := dict(islice(columns, CASES_PER_TABLE)):
            named = [column.alias(f"c{n}") for n, column in enumerate(some.values())]
            name = stage(rows.select("id", *named), here.select("id", *named))
            results.append((name, [cells[case] for case in some]))
        # Rows from memory are written as constants.
        plain = pf.from_arrow(
            table.to_arrow().select([one for one in here.columns if one not in ("f32", "m", "r")])
        )
        copies.append((stage(plain, plain), plain))
    writes.execute()

    found = set()
    for name, cases in results:
        _, *columns = zip(*db.contents(name), strict=True)
        for cells, values in zip(cases, columns, strict=True):
            found.update(reasons(cells, values))
    assert found == set(DIFFERENCES)
    for name, plain in copies:
        scan = db.scan(name, schema=schema_of(plain))
        there, here = (one.to_arrow().sort_by("id").to_pylist() for one in (scan, plain))
        assert list(map(repr, there)) == [repr(row).replace("-0.0,", "0.0,") for row in here]
