"""The vendor's released Java client, holo-client, against the sandbox."""

from unittest.mock import ANY

import pytest

# A type, and a value as the Java program reads and prints it. Its zone is the server's.
EVERY_TYPE = {
    "bool": "true",
    "int2": "-32768",
    "int4": "2147483647",
    "int8": "-9223372036854775808",
    "float4": "1.5",
    "float8": "-2.25E300",
    "numeric(12,2)": "-1.50",
    "numeric(38,18)": "12345678901234567890.123456789012345678",
    "date": "2024-02-29",
    "time": "12:34:56",
    "timetz": "12:34:56",
    "timestamp": "2024-02-29 12:34:56.789012",
    "timestamptz": "2024-02-29 12:34:56.789",
    "text": "too long for a slot: 数据 🌊",
    "varchar(10)": "short",
    "char(5)": "ab   ",
    "json": '{"b": 1,  "a": 2}',
    "jsonb": '{"a": 2, "b": 1}',
    "bytea": r"\x00ff80",
    "roaringbitmap": r"\x3a3000000100000000000000100000000700",
    "bool[]": "{true,false}",
    "int4[]": "{1,-2,3}",
    "int8[]": "{9223372036854775807}",
    "float4[]": "{1.5,-2.25}",
    "float8[]": "{1.0E300}",
    "text[]": '{a,"",longer than seven}',
    "varchar[]": "{b,数据}",
}
# The client writes and gets these, but cannot read them from Arrow or the binlog.
OTHER_TYPES = {
    "uuid": "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",
    "inet": "192.0.2.1",
    "interval": "0 years 0 mons 1 days 2 hours 3 mins 4.0 secs",
    "oid": "42",
    "bit(4)": "1010",
    "varbit(8)": "101",
}


def create(sandbox, types):
    columns = ", ".join(f"c{i} {kind}" for i, kind in enumerate(types))
    sandbox.execute(f"""
        CREATE TABLE wide (k int, n int, {columns}, PRIMARY KEY (k, n))
        WITH (binlog_level = 'replica', orientation = 'row', distribution_key = 'k')""")
    return ["1", "1", *types.values()], ["1", "2", *["NULL"] * len(types)]


@pytest.mark.parametrize(
    ("engine", "modes"),
    [
        ("2.1", []),
        ("3.1", ["direct"]),
        ("4.0", []),
        ("4.0", ["fixed"]),
        ("4.0", ["fixed", "direct"]),
    ],
    ids=str,
)
def test_every_type_comes_back_by_every_path(sandbox, sql, java_client, engine, modes):
    sandbox.switches.engine_version = engine
    # The driver looks these up in the catalogue, which a fixed connection cannot read.
    lacking = {"roaringbitmap", "jsonb"} if "fixed" in modes else set()
    types = {kind: value for kind, value in EVERY_TYPE.items() if kind not in lacking}
    full, nulls = create(sandbox, types)
    client = java_client(*modes)
    client("put", "wide", *full)
    client("put", "wide", *nulls)

    for i, (kind, value) in enumerate(types.items()):
        stored = f"SELECT c{i}::text, %s::{kind}::text FROM wide WHERE n = 1"
        found, expected = sql.execute(stored, [value]).fetchone()
        assert found == expected
    assert client("get", "wide", 1, 1) == [full]
    assert client("get", "wide", 1, 2) == [nulls]
    assert client("get", "wide", 1, 3) == []
    assert client("scan", "wide", 1) == [full, nulls]
    if engine != "2.1":
        # This release does not cast jsonb to text, and hands over its undecodable bytes.
        exported = [ANY if value == EVERY_TYPE["jsonb"] else value for value in full]
        assert client("arrow", "wide") == client("arrow_lz4", "wide") == [exported, nulls]
    changes = [change[1:] for change in client("binlog", "wide", 2)]
    assert changes == [["INSERT", *full], ["INSERT", *nulls]]

    streams = [seen for seen in sandbox.connections if seen.replication]
    assert {seen.fixed for seen in streams} == {"fixed" in modes}
    assert {seen.route != "gateway" for seen in streams} == {"direct" in modes}


def test_types_that_only_put_get_and_scan_support(sandbox, java_client):
    full, _ = create(sandbox, OTHER_TYPES)
    client = java_client()
    client("put", "wide", *full)
    assert client("get", "wide", 1, 1) == client("scan", "wide", 1) == [full]


@pytest.mark.parametrize(
    ("mode", "form"),
    [
        ("STREAM", "binary"),
        ("STREAM", "csv"),
        ("BULK_LOAD", "csv"),
        ("BULK_LOAD_ON_CONFLICT", "csv"),
    ],
)
def test_every_type_goes_in_by_copy(sandbox, java_client, mode, form):
    # As the vendor's Flink connector does for each connection.
    for name in ("copy_enable_on_conflict", "affect_row_multiple_times_keep_last"):
        sandbox.execute(f"ALTER DATABASE sandbox SET hg_experimental_{name} = on")
    full, nulls = create(sandbox, EVERY_TYPE)
    client = java_client()
    client("copy", "wide", mode, form, *full)
    client("copy", "wide", mode, form, *nulls)
    if mode != "BULK_LOAD":
        full[2] = "false"
        client("copy", "wide", mode, form, *full[:3])
    assert client("scan", "wide", 1) == [full, nulls]


@pytest.mark.parametrize(("engine", "modes"), [("2.2", ["fixed"]), ("4.1", ["fixed"]), ("4.1", [])])
def test_conditional_writes_and_gets_by_a_composite_key(sandbox, java_client, engine, modes):
    sandbox.switches.engine_version = engine
    sandbox.execute("CREATE TABLE w (k int, s varchar(9), n int8, PRIMARY KEY (k, s))")
    client = java_client(*modes)
    for verb, given, expected in (
        ("put", "NULL", ["NULL"]),
        ("put_if_greater", -1, ["NULL"]),
        ("put_if_greater", 5, ["5"]),
        ("delete_if_greater", 5, ["5"]),
        ("delete_if_greater", 6, []),
        ("put_if_greater", -1, ["-1"]),
        ("delete", 0, []),
    ):
        client(verb, "w", 1, "a", given)
        assert [n for _, _, n in client("get", "w", 1, "a")] == expected, (verb, given)
    writes = [seen for seen in sandbox.statements if seen.text.startswith(("insert", "delete"))]
    assert {write.connection.fixed for write in writes} == {"fixed" in modes}


def test_the_client_retries_a_write_that_was_cut_off(sandbox, java_client):
    client = java_client("retry")
    faults = [
        sandbox.faults.fail_partway("^insert", "53000", "Resource busy"),
        sandbox.faults.cut_reply("^insert", skip=1),
    ]
    sandbox.execute("CREATE TABLE keyless (n int)")
    client("put", "keyless", 1)
    assert [fault.hits for fault in faults] == [1, 1]
    assert sandbox.execute("SELECT * FROM keyless") == [("1",)] * 3


def test_updates_deletes_and_resuming(java_client):
    client = java_client()
    client("put", "t", 1, 10)
    client("put", "t", 1, 11)
    client("delete", "t", 1)
    changes = client("binlog", "t", 4)
    assert [change[1:] for change in changes] == [
        ["INSERT", "1", "10"],
        ["BEFORE_UPDATE", "1", "10"],
        ["AFTER_UPDATE", "1", "11"],
        ["DELETE", "1", "11"],
    ]
    assert client("resume", "t", 2, changes[1][0]) == changes[2:]


def test_a_column_added_under_an_open_subscription(sandbox, java_client, background):
    sandbox.execute("INSERT INTO t VALUES (1, 10)")
    with sandbox.faults.hold("START_REPLICATION") as start:
        changes = background(java_client(), "binlog", "t", 2)
        start.wait()
        sandbox.execute("ALTER TABLE t ADD COLUMN note text")
        sandbox.execute("INSERT INTO t VALUES (2, 20, 'new')")
    assert [change[2:] for change in changes.result()] == [["1", "10", "NULL"], ["2", "20", "new"]]


def test_the_client_knows_the_heartbeat(sandbox, java_client):
    sandbox.switches.heartbeats = True
    assert java_client()("binlog", "t", 1) == [["0", "HEARTBEAT_LOG_EVENT", "NULL", "NULL"]]


def test_the_exporter_reads_csv_by_shard_range(sandbox, java_client):
    sandbox.execute("CREATE TABLE e AS SELECT n FROM generate_series(1, 50) n")
    assert sorted(int(n) for (n,) in java_client()("csv", "e")) == list(range(1, 51))


def test_the_client_and_the_sandbox_agree_on_shards(sandbox, java_client):
    keys = {
        "int8": [str(n**5) for n in range(-20, 20)],
        "text": ["", "a", "ab", "abc", "abcd", "abcde", "数据 🌊", "NULL"],
        "bytea": [r"\x00", r"\xfffefdfcfb"],
        "bool": ["true", "false"],
        "date": ["2024-02-29", "1960-01-01"],
        "timestamptz": ["2024-02-29 12:34:56.789"],
    }
    client = java_client()
    for kind, values in keys.items():
        table = f"by_{kind}"
        sandbox.execute(f"""
            CREATE TABLE {table} (k {kind}, n int)
            WITH (distribution_key = 'k,n', shard_count = 300)""")
        for n, value in enumerate(values):
            client("put", table, value, n)
            (shard,) = sandbox.execute(f"SELECT hg_shard_id FROM {table} WHERE n = {n}")
            assert client("shard", table, value, n) == [list(shard)], (kind, value)


@pytest.mark.parametrize("modes", [[], ["fixed"]], ids=str)
def test_physical_partitions_are_created_and_followed(sandbox, java_client, modes):
    sandbox.execute("""
        CREATE TABLE p (id int, ds text, PRIMARY KEY (id, ds)) PARTITION BY LIST (ds)
        WITH (binlog_level = 'replica')""")
    client = java_client(*modes)
    client("put", "p", 1, "a")
    client("put", "p", 2, "b")
    assert client("get", "p", 2, "b") == [["2", "b"]]
    assert [change[2:] for change in client("partitions", "p", 1, "b")] == [["2", "b"]]


def test_dynamic_partitions_are_followed(sandbox, java_client):
    sandbox.execute("""
        CREATE TABLE p (id int, ds text, PRIMARY KEY (id, ds)) PARTITION BY LIST (ds) WITH (
            binlog_level = 'replica',
            auto_partitioning_enable = 'true', auto_partitioning_time_unit = 'YEAR')""")
    ((year,),) = sandbox.execute("INSERT INTO p VALUES (1, to_char(now(), 'YYYY')) RETURNING ds")
    changes = java_client("dynamic")("partitions", "p", 1, "")
    assert [change[2:] for change in changes] == [["1", year]]


def test_a_logical_partition_is_followed(sandbox, java_client):
    sandbox.execute("""
        CREATE TABLE p (id int, ds date NOT NULL, PRIMARY KEY (id, ds))
        LOGICAL PARTITION BY LIST (ds) WITH (binlog_level = 'replica', shard_count = 1);
        INSERT INTO p VALUES (1, '2024-01-01'), (2, '2024-01-02')""")
    changes = java_client()("logical", "p", 1, "ds", "20240102")
    assert [change[2:] for change in changes] == [["2", "2024-01-02"]]
