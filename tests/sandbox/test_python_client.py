"""The vendor's released Python client, hologres-client, against the sandbox. It has no binlog."""

import struct
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from uuid import UUID

import pyarrow as pa
import pytest
from hologres import CopyFormat, CopyMode, Get, HoloClient, HoloConfig, MutationType, Put, Scan

INSTANT = datetime(2024, 2, 29, 12, 34, 56, 789000, UTC)

# A type, a value, and its type in an Arrow export.
EVERY_TYPE = [
    ("bool", True, pa.uint8()),
    ("int2", -32768, pa.int16()),
    ("int4", 2**31 - 1, pa.int32()),
    ("int8", -(2**63), pa.int64()),
    ("float4", 1.5, pa.float32()),
    ("float8", -2.25e300, pa.float64()),
    ("numeric(12,2)", Decimal("-1.50"), pa.decimal128(12, 2)),
    ("date", date(1969, 12, 31), pa.date32()),
    ("time", time(12, 34, 56, 789012), pa.time64("us")),
    ("timetz", time(0, 0, 1, tzinfo=timezone(timedelta(hours=8))), pa.binary(16)),
    ("timestamp", datetime(1969, 2, 28, 12, 34, 56, 789012), pa.timestamp("us")),
    ("timestamptz", INSTANT, pa.date64()),
    ("text", "数据 🌊", pa.string()),
    ("varchar(10)", "", pa.string()),
    ("char(5)", "abcde", pa.string()),
    ("json", "7", pa.string()),
    ("jsonb", "7", None),
    ("uuid", UUID(int=7), None),
    ("bytea", b"\0\xff", pa.binary()),
    ("bool[]", [True, None], pa.list_(pa.uint8())),
    ("int4[]", [1, None, -3], pa.list_(pa.int32())),
    ("int8[]", [2**63 - 1], pa.list_(pa.int64())),
    ("float4[]", [1.5], pa.list_(pa.float32())),
    ("float8[]", [1e300], pa.list_(pa.float64())),
    ("text[]", ["a", "", None], pa.list_(pa.string())),
    ("varchar[]", ["b"], pa.list_(pa.string())),
]


@pytest.fixture
def open_client(sandbox, cleanup):
    def open_client(**options):
        login = {"username": sandbox.user, "password": sandbox.password, "database": "sandbox"}
        config = HoloConfig(sandbox.host, sandbox.port, write_parallelism=1, **login, **options)
        return cleanup(HoloClient(config))

    return open_client


def types_for(fixed):
    # With no TimeZone status, as on a real fixed connection, psycopg cannot load a timestamptz.
    lacking = {"timestamptz", "jsonb"} if fixed else set()
    return [column for column in EVERY_TYPE if column[0] not in lacking]


def fill(sandbox, client, types):
    """Writes a row of values and a row of NULLs."""
    columns = ", ".join(f"c{i} {kind}" for i, (kind, _, _) in enumerate(types))
    sandbox.execute(f"""
        CREATE TABLE wide (k int, n int, {columns}, PRIMARY KEY (k, n))
        WITH (orientation = 'row', distribution_key = 'k')""")
    schema = client.get_table_schema("wide")
    for row in ([1, 1, *(value for _, value, _ in types)], [1, 2, *[None] * len(types)]):
        put = Put(schema)
        for i, value in enumerate(row):
            put.set_object(i, value)
        client.put(put)
    client.flush()
    return schema


@pytest.mark.parametrize("fixed", [False, True], ids=["regular", "fixed"])
def test_put_get_and_scan_every_type(sandbox, open_client, fixed):
    types = types_for(fixed)
    client = open_client(use_fixed_fe=fixed)
    schema = fill(sandbox, client, types)

    full = [1, 1, *(7 if "json" in kind else value for kind, value, _ in types)]
    key = Get.builder(schema).set_primary_key("k", 1).set_primary_key("n", 1).build()
    assert client.get(key).values == full
    found = client.scan(Scan.builder(schema).add_equal_filter("k", 1).build())
    assert [record.values for record in found] == [full, [1, 2, *[None] * len(types)]]
    assert any(seen.fixed for seen in sandbox.connections) == fixed


@pytest.mark.parametrize("framing", ["legacy", "current"])
@pytest.mark.parametrize("form", ["arrow", "arrow_lz4"])
def test_arrow_copy_of_every_type(sandbox, open_client, form, framing):
    sandbox.switches.arrow_framing = framing
    sandbox.switches.arrow_batch_rows = 1
    types = [column for column in EVERY_TYPE if column[2]]
    client = open_client()
    fill(sandbox, client, types)

    table = client.copy_to("SELECT * FROM wide ORDER BY n", form)
    for (kind, value, arrow_type), column in zip(types, table.columns[2:], strict=True):
        assert column.type == arrow_type
        if kind == "timestamptz":
            labelled = column.combine_chunks().view(pa.timestamp("ms", "UTC"))
            assert labelled.to_pylist() == [INSTANT, None]
        elif kind == "timetz":
            assert column.to_pylist() == [struct.pack("<qi4x", 1_000_000, -8 * 3600), None]
        else:
            assert column.to_pylist() == [value, None]
    assert client.copy_to("SELECT * FROM wide WHERE false", form).num_rows == 0


@pytest.mark.parametrize("fixed", [False, True], ids=["regular", "fixed"])
def test_batches_go_through_unnest_and_are_deleted(sandbox, open_client, fixed):
    lacking = ("[]", "uuid", "timetz", "json", "jsonb")  # The client sends no such arrays.
    types = [column for column in types_for(fixed) if not column[0].endswith(lacking)]
    client = open_client(use_fixed_fe=fixed)
    schema = fill(sandbox, client, types)
    assert sandbox.execute("SELECT n, c0 FROM wide ORDER BY n") == [("1", "t"), ("2", None)]
    for n in (1, 2):
        delete = Put(schema).set_object("k", 1).set_object("n", n)
        delete.record.type = MutationType.DELETE
        client.put(delete)
    client.flush()
    assert sandbox.execute("SELECT n FROM wide") == []
    (insert,) = (seen for seen in sandbox.statements if seen.text.startswith("INSERT"))
    assert ("unnest" in insert.text, insert.connection.fixed) == (True, fixed)


@pytest.mark.parametrize("fixed", [False, True], ids=["regular", "fixed"])
@pytest.mark.parametrize("form", [CopyFormat.TEXT, CopyFormat.BINARY], ids=str)
def test_stream_copy_of_every_type(sandbox, open_client, fixed, form):
    types = [column for column in types_for(fixed) if "json" not in column[0]]
    schema = fill(sandbox, open_client(), types)
    client = open_client(use_fixed_fe=fixed)
    with client.copy_writer("wide", mode=CopyMode.STREAM, fmt=form) as writer:
        put = Put(schema)
        for i, value in enumerate([1, 2, *(value for _, value, _ in types)]):
            put.set_object(i, value)
        writer.write(put)
    inserted, copied = sandbox.execute("SELECT * FROM wide")
    assert copied[2:] == inserted[2:]
    (copy,) = (seen for seen in sandbox.statements if seen.text.startswith("COPY"))
    assert copy.connection.fixed == fixed


def test_version_shards_and_bulk_load(sandbox, open_client):
    client = open_client()
    schema = client.get_table_schema("t")
    assert client.get_holo_version() == (4, 0, 99)
    assert (schema.shard_count, list(schema.distribution_keys)) == (1, ["id"])
    with client.copy_writer("t", mode=CopyMode.BULK_LOAD) as writer:
        writer.write(Put(schema).set_object("id", 1).set_object("v", 10))
    assert sandbox.execute("SELECT * FROM t") == [("1", "10")]
