"""Physical partitions, on Hologres and on PostgreSQL, and logical partitions."""

import pytest
from checks import bag, fold, ids_of, wait_until
from database import LATEST, ahead_of_start_time
from warehouse import EARLIEST, SCAN, Warehouse, scan_and_stream

import tailrace as pf
from tailrace import DataType, col

COLUMNS = "id int, ds text, PRIMARY KEY (id, ds)"
DAYS = ["20200101", "20200102", "20200103"]
STATIC = {"partition_binlog_mode": "STATIC"}
DYNAMIC = {"partition_binlog_mode": "DYNAMIC"}


def create_logs(database, values=DAYS, unit="DAY", **properties):
    """The table `logs`. Its nth partition holds a row whose `id` is n, from 1."""
    if isinstance(database, Warehouse):
        automatic = {"enable": "true", "time_unit": unit, "time_zone": "UTC", "num_precreate": 0}
        if unit:
            properties |= {f"auto_partitioning_{name}": value for name, value in automatic.items()}
        database.create("logs", COLUMNS, "PARTITION BY LIST (ds)", shard_count=1, **properties)
    else:
        database.execute(f"CREATE TABLE logs ({COLUMNS}) PARTITION BY LIST (ds)")
    for key, value in enumerate(values, 1):
        add_partition(database, value)
        insert(database, key, value)


def add_partition(database, value):
    sql = f"""CREATE TABLE "logs_{value}" PARTITION OF logs FOR VALUES IN ('{value}')"""
    if not isinstance(database, Warehouse):
        sql += f'; ALTER TABLE "logs_{value}" REPLICA IDENTITY FULL'
    database.execute(sql)


def insert(database, key, value):
    database.execute(f'INSERT INTO "logs_{value}" VALUES (%s, %s)', [key, value])
    return ("+I", key, value)


def followed(holo, *, only_open=True):
    """The values of the partitions whose binlog is being read."""
    names = (asked["table_name"] for asked in holo.subscriptions(only_open=only_open))
    return {name.split("logs_")[1].rstrip('"') for name in names}


@pytest.fixture(params=["holo", "db"], ids=["hologres", "postgres"])
def either(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("mode", ["DISABLE", "DYNAMIC"])
def test_every_partition_is_read_as_the_parent_and_new_ones_too(either, mode):
    create_logs(either)
    assert ids_of(either.scan("logs", partition_binlog_mode=mode)) == [1, 2, 3]
    schema = {"id": DataType.int32(), "ds": DataType.string(), "table_name": DataType.string()}
    stream = either.follow("logs", schema=schema, partition_binlog_mode=mode)
    add_partition(either, "20200104")
    insert(either, 4, "20200104")
    insert(either, 5, DAYS[0])
    stream.through(4, 5)
    assert fold(stream.seen) == bag(either.rows("SELECT *, 'logs' FROM logs"))


def test_a_new_partition_is_replayed_from_its_first_change(holo):
    create_logs(holo)
    stream = holo.open(holo.read("logs", **LATEST))
    with holo.faults.hold("hg_table_properties", times=None):
        add_partition(holo, "new")
        insert(holo, 4, "new")
        holo.execute("DELETE FROM logs_new")
        insert(holo, 5, "new")
    assert stream.through(5) == [("+I", 4, "new"), ("-D", 4, "new"), ("+I", 5, "new")]


def test_a_new_partition_keeps_to_a_future_start_time(holo):
    create_logs(holo, [])

    def fill_early(start):
        stream, value = holo.open(holo.read("logs", start_time=start)), f"new{start:%M%S}"
        add_partition(holo, value)
        insert(holo, 1, value)
        return stream, value

    stream, value = ahead_of_start_time(holo.now, fill_early)
    assert [insert(holo, 2, value)] == stream.through(2)


def test_an_attached_table_brings_rows_that_its_binlog_never_had(holo):
    create_logs(holo)
    stream = holo.follow("logs")
    holo.create("logs_old", COLUMNS, shard_count=1, binlog_level="none")
    unlogged = insert(holo, 4, "old")
    holo.execute("ALTER TABLE logs_old SET (binlog_level = 'replica')")
    holo.execute("ALTER TABLE logs ATTACH PARTITION logs_old FOR VALUES IN ('old')")
    assert stream.take(1) == [unlogged]
    assert [insert(holo, 5, "old")] == stream.take(1)


@pytest.mark.parametrize("orphaned_streams", ["fail", "idle"])
@pytest.mark.parametrize("sql", ["DROP TABLE", "TRUNCATE", "ALTER TABLE logs DETACH PARTITION"])
def test_a_partition_that_loses_its_rows_stops_the_stream(holo, sql, orphaned_streams):
    holo.switches.orphaned_streams = orphaned_streams
    create_logs(holo)
    stream = holo.follow("logs")
    holo.execute(f"{sql} logs_{DAYS[1]}")
    opt_in = "on-truncate" if sql == "TRUNCATE" else "on-dropped-partition"
    assert stream.fails(pf.ContinuityError, f"logs_{DAYS[1]}", opt_in) == []


@pytest.mark.parametrize(
    "values",
    [[DAYS[0], DAYS[2]], [f"ds={DAYS[0]}", f"ds={DAYS[2]}"], f"ds={DAYS[0]}, {DAYS[2]},{DAYS[0]}"],
    ids=["bare", "named", "text"],
)
def test_static_reads_only_the_partitions_that_are_named(either, values):
    create_logs(either)
    options = {"partition_values_to_read": values, **STATIC}
    assert ids_of(either.scan("logs", **options)) == [1, 3]
    stream = either.open(either.read("logs", **options))
    stream.take(2)
    insert(either, 4, DAYS[1])
    either.execute(f"DROP TABLE logs_{DAYS[1]}")
    insert(either, 5, DAYS[0])
    insert(either, 6, DAYS[2])
    stream.through(5, 6)
    assert fold(stream.seen) == bag(either.rows("SELECT * FROM logs"))
    if isinstance(either, Warehouse):
        assert followed(either, only_open=False) == {DAYS[0], DAYS[2]}


def test_static_without_values_keeps_to_the_partitions_that_it_began_with(either):
    create_logs(either)
    stream = either.follow("logs", **STATIC)
    witness = either.follow("logs")
    add_partition(either, "new")
    assert [insert(either, 4, "new")] == witness.take(1)
    assert [insert(either, 5, DAYS[0])] == stream.take(1)


@scan_and_stream
def test_static_refuses_an_unknown_value_and_a_plain_table(either, binlog):
    create_logs(either)
    options = {"binlog": binlog, **STATIC}
    for value in ("19990101", f"other={DAYS[0]}"):
        either.refuses(
            pf.NotFoundError, value, table="logs", partition_values_to_read=[value], **options
        )
    either.refuses(pf.SetupError, "items", "partition", **options)


def test_static_names_a_postgres_range_by_its_lower_bound(db):
    db.execute("""
        CREATE TABLE logs (id int, day date) PARTITION BY RANGE (day);
        CREATE TABLE january PARTITION OF logs FOR VALUES FROM ('2026-01-01') TO ('2026-02-01');
        CREATE TABLE others PARTITION OF logs DEFAULT;
        INSERT INTO logs VALUES (1, '2026-01-15'), (2, '2026-02-01')""")
    for value in ("2026-01-01", "day=20260101"):
        assert ids_of(db.scan("logs", partition_values_to_read=value, **STATIC)) == [1]


def test_dynamic_needs_automatic_partitioning(holo):
    create_logs(holo, unit=None)
    holo.refuses(pf.SetupError, "logs", "DISABLE", table="logs", **DYNAMIC)


@pytest.mark.parametrize(
    ("unit", "pattern"),
    [
        ("HOUR", "YYYYMMDDHH24"),
        ("DAY", "YYYY-MM-DD"),
        ("MONTH", "YYYYMM"),
        ("QUARTER", "YYYY-Q"),
        ("YEAR", "YYYY"),
    ],
)
def test_dynamic_stays_connected_only_to_the_current_partition(holo, unit, pattern):
    sql = "SELECT to_char(now() + n * interval '2 years', %s) FROM generate_series(-1, 1) n"
    values = holo.column(sql, [pattern])
    create_logs(holo, values, unit)
    stream = holo.open(holo.read("logs", **DYNAMIC, **EARLIEST))
    stream.through(1, 2, 3)
    wait_until(lambda: followed(holo) == {values[1]})


@pytest.mark.parametrize(("minutes", "open_days"), [(0, 1), (2 * 24 * 60, 2)])
def test_lateness_keeps_a_past_partition_open(holo, minutes, open_days):
    values = holo.column(
        "SELECT to_char(current_date - n, 'YYYYMMDD') FROM unnest('{0,1,9}'::int[]) n"
    )
    create_logs(holo, values)
    lateness = {"partition_binlog_lateness_timeout_minutes": minutes}
    stream = holo.open(holo.read("logs", **DYNAMIC, **LATEST, **lateness))
    assert [insert(holo, 4, values[2])] == stream.take(1)
    wait_until(lambda: followed(holo) == set(values[:open_days]))


def test_a_write_to_a_closed_partition_arrives_each_time_and_through_its_filter(holo):
    create_logs(holo)
    frame = holo.read("logs", binlog_filter_push_down=True, **DYNAMIC, **LATEST)
    stream = holo.open(frame.filter(col("id") < 100))
    for key in (4, 5):
        late = insert(holo, key, DAYS[0])
        insert(holo, key + 100, DAYS[0])
        assert stream.take(1) == [late]
        wait_until(lambda: not followed(holo))
    assert not holo.sent("filter_pb_str")


def test_even_a_closed_partition_that_is_dropped_stops_the_stream(holo):
    create_logs(holo)
    stream = holo.open(holo.read("logs", **DYNAMIC, **LATEST))
    assert [insert(holo, 4, DAYS[1])] == stream.take(1)
    holo.execute(f"DROP TABLE logs_{DAYS[0]}")
    stream.fails(pf.ContinuityError, f"logs_{DAYS[0]}", "tailrace.on-dropped-partition")


def test_a_late_write_that_expires_unread_is_an_error(holo, sandbox):
    create_logs(holo)
    stream = holo.open(holo.read("logs", **DYNAMIC, **LATEST))
    with holo.faults.hold("hg_get_binlog_cursor", times=None):
        insert(holo, 4, DAYS[0])
        sandbox.expire_binlog("logs")
        insert(holo, 5, DAYS[0])
    assert stream.fails(pf.ContinuityError, f"logs_{DAYS[0]}", "expired") == []


def only(names, values):
    prefix = "source.binlog.logical-partition-filter-column"
    return {"extra_options": {f"{prefix}-names": names, f"{prefix}-values": values}}


@pytest.fixture
def regions(holo):
    """A table with six logical partitions, two of which the returned options choose."""
    columns = "id int, ds int NOT NULL, region text NOT NULL, PRIMARY KEY (id, ds, region)"
    holo.create("regions", columns, "LOGICAL PARTITION BY LIST (ds, region)", shard_count=1)
    holo.execute("""
        INSERT INTO regions SELECT n, n % 2, (ARRAY['eu', 'a,b;c''d', 'us'])[n % 3 + 1]
        FROM generate_series(1, 6) n""")
    return only("ds,region", '0,eu;1,"a,b;c\'d"')


def test_logical_partitions_read_as_one_table_or_as_those_chosen(holo, regions):
    assert ids_of(holo.scan("regions")) == [1, 2, 3, 4, 5, 6]
    assert ids_of(holo.scan("regions", **regions)) == [1, 6]
    stream = holo.open(holo.read("regions", columns=["id"], **regions, **EARLIEST))
    assert stream.take(2) == [("+I", 1), ("+I", 6)]
    [asked] = holo.subscriptions()
    assert asked["logical_partition_column_names"] == '"ds","region"'


def test_a_snapshot_of_logical_partitions_ignores_writes_to_the_others(holo, regions):
    with holo.faults.hold(SCAN) as hold:
        stream = holo.open(holo.read("regions", columns=["id"], **regions))
        hold.wait()
        holo.execute("DELETE FROM regions WHERE id < 6")
    assert sorted(stream.take(2)) == [("+I", 1), ("+I", 6)]
    holo.execute("INSERT INTO regions VALUES (7, 1, 'eu'), (8, 0, 'eu')")
    assert stream.take(2) == [("-D", 1), ("+I", 8)]


@scan_and_stream
def test_a_logical_partition_filter_must_fit_the_table(holo, db, regions, binlog):
    holo.refuses(pf.SetupError, "region", table="regions", binlog=binlog, **only("ds", "0"))
    holo.refuses(pf.SetupError, "items", binlog=binlog, **only("id", "1"))
    holo.refuses(ValueError, "value", table="regions", binlog=binlog, **only("ds,region", "0"))
    db.refuses(pf.UnsupportedError, "logical", binlog=binlog, **only("id", "1"))


def test_a_listed_value_may_hold_a_comma(either):
    create_logs(either, ["a,b", "a", "b"])
    assert ids_of(either.scan("logs", partition_values_to_read=["a,b"], **STATIC)) == [1]


def test_an_upsert_that_leaves_the_chosen_logical_partitions_is_deleted(holo):
    columns = "id int, ds date NOT NULL, PRIMARY KEY (id, ds)"
    holo.create("days", columns, "LOGICAL PARTITION BY LIST (ds)", distribution_key="id")
    holo.execute("INSERT INTO days VALUES (1, '2026-01-15')")
    stream = holo.follow("days", binlog_change_log_mode="UPSERT", **only("ds", "20260115"))
    holo.execute("UPDATE days SET ds = '2026-01-16'")
    assert [change[:2] for change in stream.take(1)] == [("-D", 1)]
