"""datagen, print and blackhole, and the servers' connectors by their names."""

import re
import time
from datetime import UTC, date, datetime, timedelta
from datetime import time as time_of_day
from decimal import Decimal

import pyarrow as pa
import pytest
from checks import ids_of, raises, rows_of, wait_until
from every_file_type import MAPS, NESTED, SCALARS, T, sample

import tailrace as pf


def generate(schema, options, rows=2000):
    given = {"rows-per-second": 10**9, "number-of-rows": rows} | options
    return pf.read_generic("datagen", schema=schema, options=given)


def values_of(declared, options):
    named = {f"fields.v.{key}": value for key, value in options.items()}
    return generate({"v": declared}, named).to_arrow()["v"].to_pylist()


def test_every_type_is_generated():
    schema, expected = sample(SCALARS | NESTED | MAPS)
    table = generate(schema, {}).to_arrow()
    table.validate(full=True)
    assert (table.num_rows, table.schema.types) == (2000, expected.schema.types)
    assert table["id"] != table["big"]
    row = table.slice(0, 1).to_pylist()[0]
    assert re.fullmatch("[0-9a-f]{100}", row["text"])
    assert len(row["days"]) == len(row["counts"]) == 3


@pytest.mark.parametrize(
    ("declared", "options", "expected"),
    [
        (T.int8(), {}, range(-128, 128)),
        (T.int64(), {"min": -1, "max": 2}, [-1, 0, 1, 2]),
        (T.decimal(5, 1), {"min": "-0.1", "max": "0.1"}, map(Decimal, ["-0.1", "0", "0.1"])),
        (T.float32(), {"min": 2.5, "max": 2.5}, [2.5]),
        (T.bool(), {"null-rate": 0.5}, [True, False, None]),
        (T.string(), {"length": 1}, "0123456789abcdef"),
        (T.string(), {"kind": "sequence", "start": 9, "end": 11}, ["9", "10", "11"]),
    ],
)
def test_values_fill_their_range(declared, options, expected):
    named = {f"fields.v.{key}": value for key, value in options.items()}
    found = generate({"v": declared}, named, rows=20_000).to_arrow()["v"].unique()
    assert set(found.to_pylist()) == set(expected)


def test_lengths_nulls_and_times_are_as_asked():
    assert set(map(len, values_of(T.binary(), {"length": 9, "var-len": True}))) == {*range(1, 10)}
    assert 100 < values_of(T.float64(), {"null-rate": 0.1}).count(None) < 300
    lists = values_of(T.list(T.int32()), {"length": 2, "element.min": 7, "element.max": 7})
    assert lists == [[7, 7]] * 2000
    instants = values_of(T.timestamp_ltz(3), {"max-past": "1h"})
    ages = [datetime.now(UTC) - instant for instant in instants]
    assert timedelta(0) < min(ages) < timedelta(minutes=5)
    assert timedelta(minutes=55) < max(ages) < timedelta(minutes=65)


def test_threads_share_a_sequence_which_ends_the_read():
    sequence = {"fields.id.kind": "sequence", "fields.id.start": 5, "fields.id.end": 2_500_004}
    ids = generate({"id": T.int32()}, sequence, rows=10**9).to_arrow()["id"].sort()
    assert (len(ids), len(ids.unique()), ids[0].as_py()) == (2_500_000, 2_500_000, 5)
    assert generate({"id": T.int32()}, {}, rows=0).collect() == []


def test_the_rate_is_a_cap():
    start = time.monotonic()
    job = generate({"id": T.int32()}, {"rows-per-second": 500}, 101).write_generic("blackhole")
    assert time.monotonic() - start >= 0.2
    assert job.metrics()["sink.rows_written"] == 101


@pytest.mark.parametrize(
    ("declared", "options", "fact"),
    [
        (T.int8(), {"max": 128}, "int8"),
        (T.int8(), {"min": 2, "max": 1}, "in order"),
        (T.int8(), {"kind": "sequence", "start": 0, "end": 128}, "does not fit"),
        (T.int8(), {"kind": "sequence"}, "fields.v.start"),
        (T.int8(), {"length": 1}, "Unknown option"),
        (T.int8().not_null(), {"null-rate": 0.1}, "cannot be NULL"),
        (T.float64(), {"max": "inf"}, "finite"),
        (T.list(T.string()), {"length": 10**18}, "limit"),
    ],
)
def test_a_field_that_cannot_be_generated_is_refused(declared, options, fact):
    with raises(ValueError, fact):
        values_of(declared, options)


def test_print_spells_values_as_flink_does(capfd):
    row = {
        "text": "a b",
        "nothing": pa.scalar(None, pa.int32()),
        "reals": [1.0, 1e7, 1.5e-4, -0.0],
        "money": Decimal("1.50"),
        "bytes": b"\x01\xff",
        "day": date(2026, 1, 2),
        "clock": time_of_day(3, 4),
        "moments": [datetime(2026, 1, 2, 3, 4), datetime(2026, 1, 2, 3, 4, 5, 120_000)],
        "instant": datetime(2026, 1, 2, 3, 4, tzinfo=UTC),
        "counts": pa.scalar([("a", 1)], pa.map_(pa.string(), pa.int32())),
        "point": {"x": 1, "y": True},
    }
    frame = pf.from_arrow(pa.table({name: [value] for name, value in row.items()}))
    frame.write_generic("print", options={"print-identifier": "out", "standard-error": True})
    # What Flink 2.3 prints for the same row.
    expected = (
        "out> +I[a b, null, [1.0, 1.0E7, 1.5E-4, -0.0], 1.50, [1, -1], 2026-01-02, 03:04, "
        "[2026-01-02T03:04, 2026-01-02T03:04:05.120], 2026-01-02T03:04:00Z, {a=1}, +I[1, true]]\n"
    )
    assert capfd.readouterr() == ("", expected)


def test_print_shows_each_kind_of_change(db, capfd):
    lines = []

    def printed(count):
        lines.extend(capfd.readouterr().out.splitlines())
        return len(lines) >= count

    with db.read().write_generic("print"):
        db.execute("UPDATE items SET qty = 11")
        wait_until(lambda: printed(3))
        db.execute("DELETE FROM items")
        wait_until(lambda: printed(4))
    assert lines == ["+I[1, 10]", "-U[1, 10]", "+U[1, 11]", "-D[1, 11]"]


def test_hologres_is_reached_by_its_keys(holo):
    keys = {key: holo.login[key] for key in ("endpoint", "username", "password")}
    keys |= {"dbname": holo.login["db_name"], "tablename": "items"}
    pf.from_dict({"id": [2], "qty": [20]}).write_generic("hologres", options=keys, primary_key="id")
    scan = pf.read_generic("hologres", schema="infer", options=keys | {"source.binlog": False})
    assert rows_of(scan) == [(1, 10), (2, 20)]


def test_maxcompute_is_reached_by_its_keys(odps):
    login = odps.login()
    keys = {"endpoint": login["endpoint"], "project": login["project"], "tableName": "t"}
    keys |= {"accessId": login["access_id"], "accessKey": login["access_key"]}
    pf.from_dict({"id": [100], "name": ["new"]}).write_generic("odps", options=keys)
    assert ids_of(pf.read_generic("odps", schema="infer", options=keys)) == list(range(101))


def test_any_other_connector_is_refused():
    frame = pf.from_dict({"id": [1]})
    with raises(pf.UnsupportedError, "'kafka'", "filesystem, datagen"):
        pf.read_generic("kafka", schema={"id": T.int64()}, options={"topic": "t"})
    with raises(pf.UnsupportedError, "Did you mean 'print'"):
        frame.write_generic("pritn")
    with raises(ValueError, "Unknown option 'path'"):
        frame.write_generic("blackhole", options={"path": "a"})
    with raises(ValueError, "'format'"):
        frame.write_generic("filesystem", options={"path": "a"})
