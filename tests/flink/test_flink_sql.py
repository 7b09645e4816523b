"""The connectors of Flink SQL, on a cluster."""

from datetime import date, datetime
from decimal import Decimal

import pytest
from checks import raises
from flink_cluster import ROOT, FlinkError, until
from flink_sql import (
    ALL,
    BATCH,
    IS_FLINK_1,
    ITEMS,
    SCAN,
    STREAM,
    await_rows,
    odps_table,
    readers_with_rows,
    table,
    together,
)

pytestmark = pytest.mark.timeout(600)

# The type on the server and in Flink, a value, and how Flink prints that.
TYPES = [
    ("boolean", "BOOLEAN", "true", "TRUE"),
    ("smallint", "SMALLINT", "-32768", "-32768"),
    ("smallint", "TINYINT", "-128", "-128"),
    ("bigint", "BIGINT", "9223372036854775807", "9223372036854775807"),
    ("real", "FLOAT", "1.5", "1.5"),
    ("float8", "DOUBLE", "-Infinity", "-Infinity"),
    ("numeric(12, 2)", "DECIMAL(12, 2)", "-12.34", "-12.34"),
    ("numeric(38, 10)", "DECIMAL(38, 10)", f"-{'9' * 28}.0000000001", f"-{'9' * 28}.0000000001"),
    ("text", "STRING", "Größe 尺寸 🙂", "Größe 尺寸 🙂"),
    ("text", "STRING", "", ""),
    ("bytea", "BYTES", "ab", "ab"),
    ("date", "DATE", "1969-12-31", "1969-12-31"),
    ("time", "TIME(0)", "23:59:59", "23:59:59"),
    ("timestamp", "TIMESTAMP(6)", "1969-12-31 23:59:59.999999", "1969-12-31 23:59:59.999999"),
    ("timestamp", "TIMESTAMP(3)", "2027-01-02 03:04:05.678", "2027-01-02 03:04:05.678"),
    ("timestamptz", "TIMESTAMP_LTZ(6)", "2027-01-02 00:00:00.5Z", "2027-01-02 08:00:00.500000"),
    ("timestamptz", "TIMESTAMP(0)", "2027-01-02 00:00:00Z", "2027-01-02 08:00:00"),
    ("int[]", "ARRAY<INT>", "{1,NULL,3}", "[1, NULL, 3]"),
    ("text[]", "ARRAY<STRING>", '{a,"",NULL}', "[a, , NULL]"),
    ("bytea[]", "ARRAY<BYTES>", "{a,bc}", "[a, bc]"),
    ("jsonb", "STRING", '{"a": 1}', '{"a": 1}'),
]


def columns_of(types):
    return ", ".join(f"c{i} {one}" for i, one in enumerate(types))


def test_flink_sees_each_type_and_writes_it_back(db, cluster):
    stored, declared, values, printed = zip(*TYPES, strict=True)
    db.create_table("given", f"id int, {columns_of(stored)}", (1,), (2, *values), (3,))
    db.create_table("copied", "LIKE given")
    db.create_table("printed", f"id int, {columns_of(['text'] * len(TYPES))}")
    casts = ", ".join(f"CAST(c{i} AS STRING)" for i in range(len(TYPES)))
    statements = [
        table(db, "given", f"id INT, {columns_of(declared)}"),
        table(db, "copied", f"id INT, {columns_of(declared)}"),
        table(db, "printed", f"id INT, {columns_of(['STRING'] * len(TYPES))}"),
        together(
            "INSERT INTO copied SELECT * FROM given",
            f"INSERT INTO printed SELECT id, {casts} FROM given",
        ),
    ]
    cluster.submit(statements, BATCH | {"table.local-time-zone": "Asia/Shanghai"}).wait()
    assert db.contents("copied") == db.contents("given")
    nulls = (None,) * len(TYPES)
    assert db.contents("printed") == [(1, *nulls), (2, *printed), (3, *nulls)]


CONDITIONS = [
    "qty > 5 AND id <> 17",
    "qty = 2.5 OR qty IS NULL",
    "3 >= qty",
    "NOT (qty < 7)",
    "qty IN (1, 2, 9)",
    "name = 'it''s 4'",
    "name < 'it''s 2'",
    "due BETWEEN DATE '2027-01-03' AND DATE '2027-01-05'",
    "MOD(id, 7) = 0 AND qty > 0",
    f"id IN {tuple(range(0, 900, 3))}",
]


def test_filters_mean_what_they_mean_to_the_server(db, cluster):
    db.execute("""
        CREATE TABLE given AS
        SELECT n AS id, nullif(n % 10, 0) AS qty, 'it''s ' || n AS name,
            date '2027-01-01' + n AS due
        FROM generate_series(1, 40) n;
        CREATE TABLE result (number int, id int)""")
    queries = [f"SELECT {i}, id FROM given WHERE {each}" for i, each in enumerate(CONDITIONS)]
    query = " UNION ALL ".join(queries)
    pushed = SCAN | {"source.scan.filter-push-down.enabled": "true"}
    statements = [
        table(db, "given", "id INT, qty INT, name STRING, due DATE", pushed),
        table(db, "result", "number INT, id INT"),
        f"INSERT INTO `result` {query}",
    ]
    job = cluster.submit(statements, {"parallelism.default": 1})
    job.wait()
    await_rows(job, db, query)


def test_the_server_gets_the_projection_the_filter_and_the_limit(holo, cluster):
    holo.create_spread(columns="id int PRIMARY KEY, qty int, unused text")
    holo.create_table("result", "id int")
    pushed = SCAN | {"source.scan.filter-push-down.enabled": "true"}
    statements = [
        table(holo, "spread", f"{ITEMS}, unused STRING", pushed),
        table(holo, "result", "id INT"),
        "INSERT INTO `result` SELECT id FROM spread WHERE qty = 3 LIMIT 4",
    ]
    cluster.submit(statements, BATCH).wait()
    assert [value % 10 for (value,) in holo.contents()] == [3] * 4
    scans = [statement.text for statement in holo.sent(r"^COPY \(")]
    assert scans
    assert all('"qty" = ' in one and "LIMIT 4" in one and "unused" not in one for one in scans)


def test_a_stream_has_metadata_and_each_kind_of_change(either, cluster):
    either.create_table("result", "lsn bigint, kind bigint, id int, qty int, name text")
    columns = """
        id INT, qty INT, lsn BIGINT METADATA FROM 'hg_binlog_lsn' VIRTUAL,
        hg_binlog_event_type BIGINT METADATA VIRTUAL, table_name STRING METADATA VIRTUAL"""
    statements = [
        table(either, "items", columns, {"source.binlog.change-log-mode": "ALL_AS_APPEND_ONLY"}),
        table(either, "result", "lsn BIGINT, kind BIGINT, id INT, qty INT, name STRING"),
        "INSERT INTO `result` SELECT lsn, hg_binlog_event_type, id, qty, table_name FROM items",
    ]
    job = cluster.submit(statements, {"parallelism.default": 2})
    await_rows(job, either, [(1, 10)], "(SELECT id, qty FROM result) r")
    either.execute("UPDATE items SET qty = 11")
    either.execute("DELETE FROM items")
    changes = [(3, 10, "items"), (7, 11, "items"), (2, 11, "items")]
    later = "(SELECT kind, qty, name FROM result WHERE lsn > 0 AND kind <> 5) r"
    await_rows(job, either, changes, later)


def test_shards_spread_over_the_task_managers(holo, cluster):
    holo.create_spread()
    holo.create_table("result", "id int PRIMARY KEY, qty int")
    statements = [
        table(holo, "spread", ITEMS),
        table(holo, "result", ITEMS),
        "INSERT INTO `result` SELECT * FROM spread",
    ]
    job = cluster.submit(statements, STREAM | {"parallelism.default": 4})
    await_rows(job, holo, "SELECT * FROM spread")
    holo.execute("UPDATE spread SET qty = NULL WHERE qty < 5")
    holo.execute("DELETE FROM spread WHERE qty = 9")
    await_rows(job, holo, "SELECT * FROM spread")
    assert until(lambda: readers_with_rows(job) == set(cluster.task_managers))


@pytest.mark.parametrize("is_async", ["true", "false"])
def test_a_lookup(either, is_async, cluster):
    either.create_table("names", "qty int PRIMARY KEY, name text", (1, "one"), (2, "two"))
    either.execute("INSERT INTO items SELECT n, nullif(n % 4, 0) FROM generate_series(2, 300) n")
    either.create_table("result", "id int PRIMARY KEY, name text")
    names = "qty INT PRIMARY KEY NOT ENFORCED, name STRING"
    statements = [
        table(either, "items", f"{ITEMS}, now AS PROCTIME()", SCAN),
        table(either, "names", names, {"lookup.async": is_async, "cache": "LRU"}),
        table(either, "result", "id INT, name STRING"),
        """INSERT INTO `result` SELECT id, name FROM items
           LEFT JOIN names FOR SYSTEM_TIME AS OF items.now ON names.qty = items.qty""",
    ]
    job = cluster.submit(statements, {"parallelism.default": 2})
    job.wait()
    await_rows(job, either, "SELECT id, name FROM items LEFT JOIN names USING (qty)")
    assert ("async=[" in str(job.get("/plan"))) == (is_async == "true")


def test_an_update_that_leaves_a_filter_or_loses_its_match_takes_its_row_along(db, cluster):
    db.execute("INSERT INTO items VALUES (2, 10)")
    db.create_table("names", "qty int PRIMARY KEY", (10,), (11,))
    pushed = ALL | {"source.scan.filter-push-down.enabled": "true"}
    queries = {"filtered": "items WHERE qty > 5", "by_quantity": "items"}
    if IS_FLINK_1:
        queries["joined"] = "items JOIN names FOR SYSTEM_TIME AS OF now ON names.qty = items.qty"
    statements = [
        table(db, "items", f"{ITEMS}, now AS PROCTIME()", pushed),
        table(db, "names", "qty INT PRIMARY KEY NOT ENFORCED"),
    ]
    for name in queries:
        key = "qty" if name == "by_quantity" else "id"
        db.create_table(name, f"id int, qty int, note text, PRIMARY KEY ({key})")
        statements.append(table(db, name, f"id INT, qty INT, PRIMARY KEY ({key}) NOT ENFORCED"))
    inserts = [f"INSERT INTO {name} SELECT id, items.qty FROM {of}" for name, of in queries.items()]
    settings = STREAM
    job = cluster.submit([*statements, together(*inserts)], settings)

    by_id = queries.keys() - {"by_quantity"}
    for name in by_id:
        await_rows(job, db, [(1, 10, None), (2, 10, None)], name)
        db.execute(f"UPDATE {name} SET note = 'kept'")
    db.execute("UPDATE items SET qty = 1 WHERE id = 1")
    await_rows(job, db, [(1, 1, None), (2, 10, None)], "by_quantity")
    db.execute("UPDATE items SET qty = 11 WHERE id = 2")
    for name in by_id:
        await_rows(job, db, [(2, 11, "kept")], name)


def test_two_filters_share_a_users_slot(db, cluster):
    from_slot = db.create_slot() | ALL | {"source.binlog.startup-mode": "EARLIEST_OFFSET"}
    statements = [table(db, "items", ITEMS, from_slot)]
    for name in ("low", "high"):
        db.create_table(name, "id int PRIMARY KEY, qty int")
        statements.append(table(db, name, ITEMS))
    inserts = together(
        "INSERT INTO low SELECT * FROM items WHERE id < 5",
        "INSERT INTO high SELECT * FROM items WHERE id >= 5",
    )
    job = cluster.submit([*statements, inserts], STREAM)
    db.execute("INSERT INTO items VALUES (2, 2), (7, 7)")
    await_rows(job, db, [(2, 2)], "low")
    await_rows(job, db, [(7, 7)], "high")
    assert not job.failures()


def test_a_compiled_plan_follows_a_column_that_is_named_like_metadata(db, tmp_path, cluster):
    for name in ("audit", "result"):
        db.create_table(name, "id int PRIMARY KEY, table_name text")
    db.execute("INSERT INTO audit VALUES (1, 'mine')")
    columns = "id INT PRIMARY KEY NOT ENFORCED, table_name STRING"
    statements = [
        table(db, "audit", columns, ALL),
        table(db, "result", columns),
        f"COMPILE PLAN '{tmp_path}/plan.json' FOR INSERT INTO `result` SELECT * FROM audit",
        f"EXECUTE PLAN '{tmp_path}/plan.json'",
    ]
    job = cluster.submit(statements, STREAM)
    await_rows(job, db, [(1, "mine")])
    db.execute("UPDATE audit SET table_name = 'yours'")
    await_rows(job, db, [(1, "yours")])


def test_rows_that_refer_to_each_other_are_written_by_one_subtask(db, cluster):
    db.execute("INSERT INTO items SELECT n, n - 1 FROM generate_series(11, 70) n")
    db.execute("UPDATE items SET id = 10 WHERE id = 1")
    db.execute("CREATE TABLE given AS TABLE items ORDER BY id")
    db.create_table("result", "id int PRIMARY KEY, qty int REFERENCES result")

    def write(options):
        statements = [
            table(db, "given", "id INT, qty INT", SCAN),
            table(db, "result", ITEMS, options),
            "INSERT INTO `result` SELECT * FROM given",
        ]
        settings = {"parallelism.default": 2}
        cluster.submit(statements, settings).wait()

    with raises(FlinkError, "one order", "'sink.parallelism' to 1"):
        write({})
    write({"sink.parallelism": 1})
    assert db.contents() == db.contents("items")


def test_a_partial_insert_leaves_the_other_columns(db, cluster):
    db.create_table("result", "id int PRIMARY KEY, a int, b int", (1, 10, 100))
    declared = "id INT PRIMARY KEY NOT ENFORCED, a INT, b INT"
    statements = [
        table(db, "result", declared, {"sink.partial-insert.enabled": "true"}),
        "INSERT INTO `result` (b, id) VALUES (101, 1), (202, 2)",
    ]
    cluster.submit(statements, BATCH).wait()
    assert db.contents() == [(1, 10, 101), (2, None, 202)]


def test_maxcompute_is_read_and_overwritten(odps, cluster):
    types = {
        "id": "bigint",
        "price": "decimal(20,3)",
        "tags": "map<string,array<int>>",
        "place": "struct<day:date,moment:datetime>",
    }
    place = {"day": date(2027, 1, 2), "moment": datetime(2027, 1, 2, 3, 4, 5)}
    rows = {
        "id": [1, 2, 3],
        "price": [Decimal("-1.500"), None, Decimal(10**16)],
        "tags": [[("a", [1, None]), ("b", None)], None, []],
        "place": [place, None, {"day": None, "moment": None}],
    }
    for name in ("given", "copied"):
        odps.create_table(name, types=types)
        odps.write(name, rows)
    declared = """
        id BIGINT, price DECIMAL(20, 3), tags MAP<STRING, ARRAY<INT>>,
        place ROW<`day` DATE, moment TIMESTAMP(3)>"""
    statements = [
        odps_table(odps, "given", declared),
        odps_table(odps, "copied", declared),
        "INSERT OVERWRITE copied SELECT * FROM given",
    ]
    cluster.submit(statements, BATCH).wait()
    assert odps.read("copied").sort_by("id") == odps.read("given")


def test_maxcompute_is_a_dimension_and_takes_a_stream(odps, db, cluster):
    odps.create_table("copied", types={"id": "bigint", "name": "string"})
    appends = {"source.binlog.change-log-mode": "ALL_AS_APPEND_ONLY"}
    statements = [
        table(db, "items", "id BIGINT, now AS PROCTIME()", appends),
        odps_table(odps, "t", "id BIGINT, name STRING", {"cache": "ALL"}),
        odps_table(odps, "copied", "id BIGINT, name STRING"),
        """INSERT INTO copied SELECT t.* FROM items
           JOIN t FOR SYSTEM_TIME AS OF items.now ON t.id = items.id""",
    ]
    job = cluster.submit(statements, STREAM)
    until(lambda: odps.stored_ids("copied") or job.failures())
    db.execute("INSERT INTO items VALUES (2), (500), (3)")
    until(lambda: len(odps.stored_ids("copied")) >= 3 or job.failures())
    assert not job.failures()
    assert sorted(odps.read("copied")["name"].to_pylist()) == ["row 1", "row 2", "row 3"]


@pytest.mark.parametrize(
    ("columns", "options", "facts"),
    [
        (ITEMS, {"source.binlogg": "false"}, ["source.binlogg", "'source.binlog'"]),
        ("id INT, qty INT", {}, ["UPSERT", "key"]),
        ("id INT, qty MULTISET<INT>", SCAN, ["MULTISET"]),
        ("id INT, qty INT", ALL, ["declare the PRIMARY KEY"]),
        (ITEMS, {"source.binlog.startup-mode": "latest_offset"}, ["mid-history", "ALL", "UPSERT"]),
    ],
    ids=["option", "source's key", "type", "sink's key", "mid-history"],
)
def test_a_wrong_declaration_is_refused_without_its_password(db, columns, options, facts, cluster):
    statements = [
        table(db, "items", columns, options),
        table(db, "result", columns),
        "INSERT INTO `result` SELECT * FROM items",
    ]
    with raises(FlinkError, *facts) as refusal:
        cluster.submit(statements, {})
    assert db.login["password"] not in str(refusal.value)


def test_a_native_failure_is_the_jobs_and_no_process_ends(db, cluster):
    db.create_table("result", "id int PRIMARY KEY, qty int CHECK (qty < 5)")
    processes = dict(cluster.task_managers)
    for source, facts in [("absent", ["[NOT_FOUND]", "absent"]), ("items", ["[DATA]", "qty"])]:
        statements = [
            table(db, source, ITEMS, SCAN),
            table(db, "result", ITEMS),
            f"INSERT INTO `result` SELECT * FROM {source}",
        ]
        with raises(FlinkError, "TailraceException", *facts):
            cluster.submit(statements, BATCH).wait()
    assert [process.poll() for process in processes.values()] == [None, None]


def test_unaligned_checkpoints_are_refused(db, cluster):
    statements = [
        table(db, "items", ITEMS),
        f"CREATE TABLE nowhere ({ITEMS}) WITH ('connector' = 'blackhole')",
        "INSERT INTO nowhere SELECT * FROM items",
    ]
    unaligned = {"execution.checkpointing.unaligned.enabled": "true"}
    with raises(FlinkError, "unaligned"):
        cluster.submit(statements, STREAM | unaligned).wait()
    assert not db.slots()


def test_the_manuals_example(db, secrets_folder, cluster):
    db.create_table("orders", "order_id int8 PRIMARY KEY, buyer text, amount numeric(12, 2)")
    db.execute("INSERT INTO orders VALUES (1, 'Ada', 2), (2, 'Ada', 3), (3, 'Bo', 4)")
    db.create_table("totals", "buyer text PRIMARY KEY, spent numeric(38, 2)")
    (secrets_folder / "shop").write_text(db.uri)
    script = (ROOT / "docs" / "flink.md").read_text().split("```sql")[1].split("```")[0]
    job = cluster.submit(script.split(";")[:-1], STREAM)
    await_rows(job, db, "SELECT buyer, sum(amount) FROM orders GROUP BY 1", "totals")
