"""Getting rows out of a frame."""

import gc

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from checks import DEADLINE, raises, wait_until
from database import BULK_IDS

import tailrace as pf

ROWS = [{"id": 1, "qty": 10}]
ACTIONS = {
    "to_arrow": lambda frame: frame.to_arrow().to_pylist(),
    "to_pandas": lambda frame: frame.to_pandas().to_dict("records"),
    "to_polars": lambda frame: frame.to_polars().to_dicts(),
    "collect": lambda frame: [row.as_dict() for row in frame.collect()],
    "pyarrow": lambda frame: pa.table(frame).to_pylist(),
}


@pytest.mark.parametrize("action", ACTIONS)
def test_a_bounded_action_reads_the_table_anew_each_time(db, action):
    frame = db.scan()
    assert ACTIONS[action](frame) == ROWS
    assert ACTIONS[action](db.read().limit(1)) == ROWS
    db.execute("DELETE FROM items")
    assert ACTIONS[action](frame) == []


@pytest.mark.parametrize("action", ACTIONS)
def test_a_bounded_action_refuses_an_endless_stream_and_says_what_to_do(db, action):
    with raises(ValueError, "binlog=False", "limit", "take", "iter_batches"):
        ACTIONS[action](db.read())
    assert not db.slots()


def test_an_empty_result_keeps_its_columns_and_types(db):
    frame = db.scan().filter(id=0)
    assert frame.to_arrow().schema.types == [pa.int32(), pa.int32()]
    assert list(frame.to_pandas().columns) == frame.to_polars().columns == ["id", "qty"]
    assert frame.take(5) == list(frame.iter_rows()) == []


def test_the_schema_lists_names_and_types(db):
    schema = db.scan().schema
    assert schema.get_field_names() == ["id", "qty"]
    assert schema.get_field_count() == 2
    assert schema.get_field_name(1) == "qty"
    assert schema.get_field_data_type(1) == schema.get_field_data_types()[1] == pf.DataType.int32()


def test_a_row_gives_its_values_by_position_name_and_attribute(db):
    (row,) = db.scan().collect()
    assert (row[1], row["qty"], row.qty, len(row), list(row)) == (10, 10, 10, 2, [1, 10])
    assert str(row.get_row_kind()) == "+I"


@pytest.mark.parametrize(("batch_format", "kind"), [("pandas", pd.DataFrame), ("arrow", pa.Table)])
def test_batches_are_no_larger_than_asked(db, batch_format, kind):
    db.execute("INSERT INTO items SELECT generate_series(2, 2500)")
    batches = list(db.scan().iter_batches(batch_format=batch_format))
    assert all(isinstance(batch, kind) and 0 < len(batch) <= 1000 for batch in batches)
    assert sum(map(len, batches)) == 2500


def test_a_batch_of_changes_is_not_held_back_to_fill(db):
    options = {"batch_size": 100_000, "include_row_kind": True, "row_kind_field": "op"}
    with db.read().iter_batches(**options) as batches:
        assert next(batches).to_dict("records") == [{"id": 1, "qty": 10, "op": "+I"}]
        db.execute("DELETE FROM items")
        assert next(batches).to_dict("records") == [{"id": 1, "qty": 10, "op": "-D"}]


def test_batches_of_an_updating_stream_must_carry_the_row_kind(db):
    with db.read().iter_batches() as batches:
        assert next(batches).to_dict("records") == ROWS
        db.execute("DELETE FROM items")
        with raises(ValueError, "include_row_kind"):
            next(batches)


@pytest.mark.parametrize(
    ("mistake", "fact"),
    [
        (lambda df: df.iter_batches(batch_size=0), "batch_size"),
        (lambda df: df.iter_batches(batch_format="csv"), "arrow"),
        (lambda df: df.iter_rows(include_row_kind=True, row_kind_field="qty"), "qty"),
        (lambda df: df.take(-1), ""),
    ],
)
def test_a_bad_argument_to_an_action_is_a_value_error(db, mistake, fact):
    frame = db.scan()
    with raises(ValueError, fact):
        mistake(frame)


def test_take_returns_what_came_in_time_and_ends_its_job(db):
    assert db.read().take(0) == []
    assert db.read().take(1, include_row_kind=True) == [{**ROWS[0], "__row_kind__": "+I"}]
    wait_until(lambda: db.read().take(5, timeout=2) == ROWS)  # A start may take longer.
    wait_until(lambda: not db.slots())


def test_show_prints_the_first_rows_and_returns_when_a_stream_is_quiet(db, capsys):
    db.execute("INSERT INTO items SELECT n, 7777 FROM generate_series(2, 6) n")
    db.scan().filter(qty=7777).show(3)
    output = capsys.readouterr().out
    assert "qty" in output
    assert output.count("7777") == 3
    db.read().show()
    output = capsys.readouterr().out
    assert "+I" in output
    assert output.count("7777") == 5


def test_explain_prints_the_plan_and_on_request_the_estimate_and_the_query(db, capsys):
    db.execute("INSERT INTO items SELECT generate_series(2, 321); ANALYZE items")
    frame = db.scan()
    for flags, fact in [
        ({}, "items"),
        ({"show_estimated_cost": True}, "321"),
        ({"show_physical_execution_plan": True}, "SELECT"),
    ]:
        frame.explain(**flags)
        output = capsys.readouterr().out
        assert fact in output
        assert db.server.password not in output


def test_duckdb_and_polars_read_a_frame(db):
    db.create_bulk()
    bulk = db.scan("bulk")
    sql = "SELECT count(*), count(qty), sum(id), max(pad) FROM bulk"
    assert duckdb.sql(sql).fetchall() == db.rows(sql)
    assert pl.DataFrame(bulk)["id"].sort().to_list() == BULK_IDS


def test_a_failure_reaches_the_consumer_of_an_arrow_stream(db):
    db.execute("INSERT INTO items VALUES (2, 300)")
    with raises((pf.DataError, pa.ArrowException, OSError), "qty"):
        pa.table(db.scan(schema={"qty": pf.DataType.int8()}))


def test_a_batch_outlives_its_job_and_an_abandoned_reader_frees_the_server(db):
    db.create_bulk()
    reader = pa.RecordBatchReader.from_stream(db.scan("bulk"))
    batch = reader.read_next_batch()
    del reader
    gc.collect()
    wait_until(lambda: not db.sessions("state <> 'idle'"))
    db.scan("bulk").to_arrow()
    first = batch.to_pylist()[0]
    assert first["pad"] == db.value("SELECT pad FROM bulk WHERE id = %(id)s", first)


def test_threads_that_share_an_iterator_get_each_row_once(db, background):
    db.create_bulk()
    rows = db.scan("bulk").select("id").iter_rows()
    shares = [background(lambda: [row["id"] for row in rows]) for _ in range(4)]
    assert sorted(key for share in shares for key in share.result(DEADLINE)) == BULK_IDS


def test_another_thread_can_close_an_iterator_that_is_waiting(db, background):
    rows = background(db.read().iter_rows).result(DEADLINE)
    assert next(rows) == ROWS[0]
    rest = background(list, rows)
    wait_until(rest.running)
    rows.close()
    assert rest.result(DEADLINE) == []
    rows.close()
    assert list(rows) == []


@pytest.mark.parametrize("action", [*ACTIONS, "infer"])
def test_python_keeps_running_while_the_engine_waits(db, proxy, background, action):
    """The proxy is Python too: an engine that held the GIL would never be answered."""
    frame = db.scan(endpoint=proxy.endpoint)
    proxy.freeze_after(1)
    if action == "infer":
        result = background(db.scan, endpoint=proxy.endpoint)
    else:
        result = background(ACTIONS[action], frame)
    wait_until(lambda: proxy.frozen)
    assert not result.done()
    proxy.thaw()
    result.result(DEADLINE)


def test_show_waits_for_a_slow_snapshot(db, background, capsys):
    frame = db.read()
    with db.connect() as writer, writer.transaction():
        writer.execute("UPDATE items SET qty = 11")
        shown = background(frame.show)
        wait_until(
            lambda: db.sessions("wait_event = 'transactionid' AND now() - query_start > '2s'")
        )
    shown.result(DEADLINE)
    assert "11" in capsys.readouterr().out


def test_a_limit_that_outlasts_the_snapshot_says_why_it_waits(db, background, caplog):
    rows = background(db.read().limit(2).collect)
    wait_until(lambda: "binlog=False" in caplog.text)
    db.execute("INSERT INTO items VALUES (2, 20)")
    assert len(rows.result(DEADLINE)) == 2
