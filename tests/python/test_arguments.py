"""What the readers accept, and what they refuse before touching a server."""

import inspect
from datetime import UTC, datetime

import pytest
from checks import raises, rows_of

import tailrace as pf
from tailrace import DataType, col
from tailrace.sandbox.postgres import free_port

REQUIRED = inspect.Parameter.empty
SIGNATURE = {
    "endpoint": REQUIRED,
    "db_name": REQUIRED,
    "table_name": REQUIRED,
    "username": REQUIRED,
    "password": REQUIRED,
    "schema": None,
    "primary_key": None,
    "columns": None,
    "connection_pool_size": 5,
    "connection_pool_name": "default",
    "connection_fixed": None,
    "connection_max_idle_ms": 60000,
    "connection_ssl_mode": "prefer",
    "connection_ssl_root_cert_location": None,
    "retry_count": 10,
    "retry_sleep_step_ms": 5000,
    "meta_cache_ttl_ms": 600000,
    "serverless_computing": False,
    "binlog": True,
    "binlog_read_mode": "AUTO",
    "binlog_change_log_mode": "ALL",
    "binlog_startup_mode": "INITIAL",
    "binlog_batch_size": 512,
    "binlog_request_timeout_ms": 300000,
    "binlog_project_columns": None,
    "binlog_compression": None,
    "partition_binlog_mode": "DISABLE",
    "partition_binlog_lateness_timeout_minutes": 60,
    "partition_values_to_read": None,
    "start_time": None,
    "fetch_size": 512,
    "scan_timeout_seconds": 600,
    "filter_push_down": False,
    "binlog_filter_push_down": False,
    "prefer_physical_column_over_metadata_column": False,
    "lookup_batch_size": 256,
    "lookup_timeout_ms": 0,
    "lookup_column_table": False,
    "lookup_insert_if_not_exists": False,
    "lookup_async": True,
    "lookup_filter_push_down": False,
    "cache": "None",
    "cache_size": 100000,
    "cache_ttl_ms": None,
    "cache_empty": True,
    "async_": False,
    "extra_options": None,
}
VENDOR_OPTIONS = {
    "async": True,
    "cache": "LRU",
    "cacheEmpty": False,
    "cacheSize": 10,
    "cacheTTLMs": 10,
    "connection.direct.enabled": True,
    "connection.fixed.enabled": False,
    "connection.max-alive-ms": 1000,
    "connection.max-idle-ms": 1000,
    "connection.pool.name": "other",
    "connection.pool.size": 2,
    "connection.ssl.mode": "require",
    "connection.ssl.root-cert.location": "ca.crt",
    "dbname": "other",
    "endpoint": "127.0.0.1:1",
    "hologres.server.version": "3.1",
    "lookup.async": False,
    "lookup.filter-push-down.enabled": True,
    "lookup.insert-if-not-exists": False,
    "lookup.read.batch-size": 8,
    "lookup.read.column-table.enabled": True,
    "lookup.read.timeout-ms": 8,
    "meta-cache-ttl-ms": 0,
    "password": "other",
    "retry-count": 0,
    "retry-sleep-step-ms": 1,
    "scan.prefer.physical-column.over.metadata-column": True,
    "serverless-computing.enabled": False,
    "source.binlog": "false",
    "source.binlog.batch-size": 8,
    "source.binlog.change-log-mode": "ALL_AS_APPEND_ONLY",
    "source.binlog.compression.enabled": True,
    "source.binlog.filter-push-down.enabled": True,
    "source.binlog.logical-partition-filter-column-names": "ds",
    "source.binlog.logical-partition-filter-column-values": "20240101",
    "source.binlog.partition-binlog-lateness-timeout-minutes": 1,
    "source.binlog.partition-binlog-mode": "STATIC",
    "source.binlog.partition-values-to-read": "20240101",
    "source.binlog.project-columns.enabled": True,
    "source.binlog.read-mode": "JDBC",
    "source.binlog.request-timeout-ms": 1000,
    "source.binlog.startup-mode": "LATEST_OFFSET",
    "source.scan.fetch-size": "8192",
    "source.scan.filter-push-down.enabled": True,
    "source.scan.timeout-seconds": 1,
    "startTime": "2026-01-15 00:00:00",
    "tablename": "other",
    "username": "other",
}


def build(**options):
    """A frame on a port where nothing listens."""
    defaults = {
        "endpoint": f"127.0.0.1:{free_port()}",
        "db_name": "shop",
        "table_name": "items",
        "username": "reader",
        "password": "made-up-key",
        "schema": {"id": DataType.int32(), "qty": DataType.int32()},
    }
    return pf.read_hologres(**defaults | options)


def test_read_hologres_has_the_vendors_parameters_in_order():
    parameters = list(inspect.signature(pf.read_hologres).parameters.values())
    assert [(each.name, each.default) for each in parameters] == list(SIGNATURE.items())
    assert parameters[0].kind is inspect.Parameter.POSITIONAL_OR_KEYWORD
    assert {each.kind for each in parameters[1:]} == {inspect.Parameter.KEYWORD_ONLY}


@pytest.mark.parametrize(
    ("options", "fact"),
    [
        ({"schema": None}, "schema"),
        ({"schema": {}}, "schema"),
        ({"schema": "guess"}, "schema"),
        ({"connection_ssl_mode": "always"}, "verify-full"),
        ({"binlog_read_mode": "ODBC"}, "HOLOHUB"),
        ({"binlog_change_log_mode": "SOME"}, "UPSERT"),
        ({"binlog_startup_mode": "NOW"}, "LATEST_OFFSET"),
        ({"partition_binlog_mode": "ON"}, "DYNAMIC"),
        ({"cache": "ALL"}, "LRU"),
        ({"cache": "all"}, "LRU"),
        ({"binlog_startup_mode": "TIMESTAMP"}, "start_time"),
        ({"start_time": datetime(2026, 1, 15, tzinfo=UTC)}, "start_time"),
        ({"start_time": "last Tuesday"}, "last Tuesday"),
        ({"start_time": "2026-02-30 00:00:00"}, "2026-02-30"),
        ({"binlog_change_log_mode": "UPSERT"}, "primary_key"),
        ({"connection_ssl_mode": "verify-ca"}, "connection_ssl_root_cert_location"),
        ({"connection_ssl_mode": "verify-full"}, "connection_ssl_root_cert_location"),
        ({"lookup_filter_push_down": True, "filter_push_down": True}, "lookup_filter"),
        ({"lookup_filter_push_down": True, "binlog_filter_push_down": True}, "lookup_filter"),
        ({"filter_push_down": True, "binlog_filter_push_down": True}, "binlog_filter"),
        ({"partition_values_to_read": ["a"]}, "STATIC"),
        ({"partition_values_to_read": "a,b", "partition_binlog_mode": "DYNAMIC"}, "STATIC"),
        ({"extra_options": {"connector": "hologres"}}, "connector"),
        ({"extra_options": {"source.scan.fetchsize": 1}}, "source.scan.fetch-size"),
        ({"extra_options": {"slot_name": "a"}}, "slot.name"),
        ({"extra_options": {"retry-count": "many"}}, "many"),
        ({"extra_options": {"source.binlog": "maybe"}}, "maybe"),
        ({"primary_key": "missing"}, "missing"),
        ({"columns": ["id", "missing"]}, "missing"),
        ({"connection_pool_size": 0}, "size"),
        ({"retry_count": -1}, "retry"),
        ({"fetch_size": 0}, "fetch"),
    ],
    ids=str,
)
def test_a_bad_argument_is_a_value_error_that_says_what_is_wrong(options, fact):
    with raises(ValueError, fact):
        build(**options)


@pytest.mark.parametrize(
    "options",
    [{"schema": {"id": 5}}, {"table_name": None}, {"retry_count": 1.5}, {"extra_options": ["a"]}],
    ids=str,
)
def test_an_argument_of_the_wrong_type_is_refused(options):
    with raises((TypeError, ValueError)):
        build(**options)


@pytest.mark.parametrize(
    "options",
    [
        {"schema": {"id": DataType.bigint(), "qty": DataType.decimal(20, 4)}},
        {"primary_key": ["id", "qty"], "binlog_change_log_mode": "UPSERT"},
        {"binlog_startup_mode": "TIMESTAMP", "start_time": datetime(2026, 1, 15)},
        {"start_time": "2026-01-15 00:00:00"},
        {"partition_binlog_mode": "STATIC", "partition_values_to_read": ["ds=1", "ds=2"]},
        {"partition_binlog_mode": "STATIC", "partition_values_to_read": "ds=1,ds=2"},
        {"binlog": False, "cache": "LRU", "cache_size": 5, "cache_ttl_ms": 6, "async_": True},
        {"password": "${secret_values.not_set_yet}"},
    ],
    ids=str,
)
def test_the_vendors_ways_of_calling_are_accepted(options):
    assert build(**options).columns == ["id", "qty"]


@pytest.mark.parametrize("key", VENDOR_OPTIONS)
def test_every_vendor_option_key_is_known(key):
    static = {"partition_binlog_mode": "STATIC"} if "values-to-read" in key else {}
    keys = [each for each in VENDOR_OPTIONS if "logical" in each] if "logical" in key else [key]
    build(extra_options={each: VENDOR_OPTIONS[each] for each in keys}, **static)


def test_building_and_explaining_a_frame_opens_no_connection(proxy):
    frame = build(endpoint=proxy.endpoint).filter(col("qty") > 1).select("id").limit(3)
    frame.explain()
    assert frame.columns == frame.schema.get_field_names() == ["id"]
    assert repr(frame)
    assert not proxy.arrivals


def test_extra_options_win_over_named_parameters(db):
    overrides = {"tablename": "items", "password": db.server.password, "source.binlog": False}
    frame = db.read("elsewhere", password="wrong", binlog=True, extra_options=overrides)
    assert rows_of(frame) == [(1, 10)]


def test_columns_chooses_and_orders_the_columns(db):
    assert rows_of(db.scan(columns=["qty", "id"])) == [(10, 1)]
    assert rows_of(db.scan(columns=["qty"], primary_key="id")) == [(10,)]


def test_options_that_only_tune_hologres_change_nothing(db):
    tuning = {"connection_fixed": True, "binlog_compression": True, "binlog_read_mode": "JDBC"}
    assert db.follow(**tuning).seen == [("+I", 1, 10)]
    assert rows_of(db.scan(serverless_computing=True)) == [(1, 10)]


def test_data_types_are_values():
    def types():
        plain = "bool int8 int16 int32 int64 float32 float64 string binary date time timestamp"
        return [
            *(getattr(DataType, name)() for name in plain.split()),
            DataType.timestamp_ltz(),
            DataType.timestamp(3),
            DataType.decimal(10, 2),
            DataType.decimal(10, 3),
            DataType.fixed_size_string(4),
            DataType.fixed_size_binary(4),
            DataType.int32().not_null(),
            DataType.list(DataType.int32()),
            DataType.list(DataType.int64()),
        ]

    assert types() == types()
    assert len({*types(), *types()}) == len(set(map(repr, types()))) == len(types())
    assert DataType.int32().not_null().nullable() == DataType.int32()
    assert DataType.bigint() == DataType.int64()
    assert DataType.time() == DataType.time(0)
    assert DataType.timestamp() == DataType.timestamp(6)
    assert DataType.timestamp_ltz() == DataType.timestamp_ltz(6)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("decimal", (39, 0)),
        ("decimal", (0, 0)),
        ("decimal", (5, 6)),
        ("time", (-1,)),
        ("timestamp", (10,)),
        ("fixed_size_string", (0,)),
        ("fixed_size_binary", (0,)),
    ],
)
def test_an_impossible_data_type_is_a_value_error(name, arguments):
    with raises(ValueError):
        build(schema={"id": getattr(DataType, name)(*arguments)})


def test_config_calls_chain_and_the_job_name_shows_in_explain(capsys):
    assert pf.config.set("pipeline.name", "nightly-stock") is pf.config
    assert pf.config.get("pipeline.name") == "nightly-stock"
    build().explain()
    assert "nightly-stock" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("key", "value", "fact"),
    [
        ("paralelism.default", "2", "paralelism.default"),
        ("parallelism.default", "0", "parallelism.default"),
        ("execution.runtime-mode", "fast", "batch"),
        ("table.local-time-zone", "Mars/Olympus", "Mars/Olympus"),
    ],
)
def test_a_bad_config_entry_is_a_value_error(key, value, fact):
    with raises(ValueError, fact):
        pf.config.set(key, value)


def test_batch_mode_refuses_an_endless_plan(db):
    pf.config.set("execution.runtime-mode", "batch")
    assert rows_of(db.scan()) == [(1, 10)]
    db.refuses(ValueError, "batch")


def test_every_job_failure_has_its_own_subclass_of_error():
    kinds = (
        "ConnectionFailed TimedOut Authentication PermissionDenied NotFound "
        "Setup Schema Data Continuity Unsupported"
    )
    errors = {getattr(pf, f"{kind}Error") for kind in kinds.split()}
    assert len(errors) == 10
    assert all(issubclass(error, pf.Error) for error in errors)


def test_a_writers_option_is_known_and_shown_as_skipped(db, capsys):
    db.scan(extra_options={"sink.write-mode": "INSERT"}).explain()
    assert "skipped: sink.write-mode" in capsys.readouterr().out
