"""What the stateful steps emit under retractions, and what they keep."""

import math
import random
import time
from decimal import Decimal
from fractions import Fraction

import pyarrow as pa
import pytest
from checks import bag, fold, raises, rows_of, wait_until
from database import LATEST, METADATA, UPSERT

import tailrace as pf
from tailrace import DataType, col, lit
from tailrace.expressions import current_timestamp


@pytest.fixture
def sales(db):
    db.create_table("sales", "id int PRIMARY KEY, shop text, qty int", (1, "a", 10), (2, "a", 5))
    db.create_table("result", "shop text PRIMARY KEY, qty int")
    return db


def totals(frame):
    return frame.group_by("shop").agg(qty=col("qty").sum)


@pytest.mark.parametrize("mode", ["ALL", "UPSERT"])
def test_a_group_is_revised_only_when_its_result_changes(sales, mode):
    stream = sales.open(totals(sales.read("sales", binlog_change_log_mode=mode)))
    assert stream.take(1) == [("+I", "a", 15)]
    sales.execute("DELETE FROM sales WHERE id = 2")
    assert stream.take(2) == [("-U", "a", 15), ("+U", "a", 10)]
    sales.execute("UPDATE sales SET qty = qty")
    sales.execute("UPDATE sales SET shop = 'b'")
    assert sorted(stream.take(2)) == [("+I", "b", 10), ("-D", "a", 10)]


def test_an_aggregate_of_all_rows_always_has_one(db):
    db.execute("DELETE FROM items")
    stream = db.open(db.read().agg(lit(1).count, col("qty").min))
    assert stream.take(1) == [("+I", 0, None)]
    db.execute("INSERT INTO items VALUES (1, 7)")
    assert stream.take(2) == [("-U", 0, None), ("+U", 1, 7)]
    db.execute("DELETE FROM items")
    assert stream.take(2) == [("-U", 1, 7), ("+U", 0, None)]


@pytest.mark.parametrize("passing", ["1e300", "1e-300", "NaN", "Infinity", "-Infinity", "1e17"])
def test_a_sum_of_floats_forgets_a_retracted_value(db, passing):
    db.create_table("t", "id int PRIMARY KEY, x float8", (1, 0.1), (2, 0.2))
    stream = db.open(db.read("t").agg(lit(1).count, col("x").sum, col("x").avg))
    stream.through(2)
    db.execute(f"INSERT INTO t VALUES (3, '{passing}')")
    assert bag([stream.through(3)[-1][2:3]]) == bag(db.rows("SELECT sum(x) FROM t"))
    db.execute("DELETE FROM t WHERE id = 3")
    assert stream.through(2)[-1] == ("+U", 2, 0.1 + 0.2, (0.1 + 0.2) / 2)


def test_a_sum_of_floats_is_the_exact_sum_rounded_once():
    rng = random.Random(1)
    groups = [
        [math.ldexp(rng.uniform(-1, 1), rng.randint(low, high)) for _ in range(rng.randint(1, 40))]
        for low, high in [(0, 8), (-60, 60), (-1074, -1000), (-1074, 1000), (1000, 1015)] * 40
    ]
    groups += [[1e308, 1e308, -1e308], [1.0, 2.0**-53, 2.0**-200], [1.0, 2.0**-53], [1e99, -1e99]]
    frame = pf.from_records([(g, x) for g, xs in enumerate(groups) for x in xs], ["g", "x"])
    found = rows_of(frame.group_by("g").agg(col("x").sum))
    assert found == [(g, float(sum(map(Fraction, xs)))) for g, xs in enumerate(groups)]


def test_equal_floats_are_one_key():
    frame = pf.from_dict({"x": [0.0, -0.0, math.nan, -math.nan, None]})
    assert bag(map(tuple, frame.group_by("x").agg(lit(1).count).collect())) == bag(
        [(0.0, 2), (math.nan, 2), (None, 1)]
    )
    assert bag(map(tuple, frame.agg(col("x").min, col("x").max).collect())) == bag(
        [(0.0, math.nan)]
    )


@pytest.mark.parametrize(
    ("whole", "near"),
    [
        (pa.decimal128(38, 0), pa.array([1, Decimal("16777217.01")], pa.decimal128(38, 18))),
        (pa.int64(), pa.array([1, 2**24], pa.float32())),
    ],
)
def test_keys_that_only_round_to_one_value_do_not_match(whole, near):
    left = pf.from_arrow(pa.table({"k": pa.array([1, 2**24 + 1], whole)}))
    right = pf.from_arrow(pa.table({"k": near}))
    assert rows_of(left.join(right, on="k")) == [(1,)]
    assert rows_of(left.join(right, on="k", how="anti")) == [(2**24 + 1,)]


def test_only_a_result_has_to_fit_its_type():
    frame = pf.from_arrow(pa.table({"x": pa.array([2**31 - 1, 2**31 - 1, -(2**31)], pa.int32())}))
    assert rows_of(frame.agg(col("x").sum, col("x").avg)) == [(2**31 - 2, (2**31 - 2) // 3)]
    with raises(pf.DataError, "SUM(x)", "int32", "cast"):
        frame.filter(col("x") > 0).agg(col("x").sum).collect()


def test_decimals_sum_and_average_as_in_postgres(db):
    db.create_table("t", "g int, x numeric(38, 2)")
    db.execute("INSERT INTO t SELECT n % 7, (n * n - 900) / 300.0 FROM generate_series(1, 45) n")
    frame = db.scan("t").group_by("g").agg(s=col("x").sum, a=col("x").avg, m=col("x").max)
    assert frame.schema.get_field_data_type("a") == DataType.decimal(38, 6)
    query = "SELECT g, sum(x), round(avg(x), 6), max(x) FROM t GROUP BY g ORDER BY g"
    assert rows_of(frame) == db.rows(query)
    db.execute("INSERT INTO t VALUES (0, %s), (0, %s)", [Decimal("6e35")] * 2)
    with raises(pf.DataError, "does not fit"):
        frame.select("s").collect()


def test_nested_values_are_keys_and_have_no_order():
    frame = pf.from_dict({"tags": [["a"], ["a"], [], None], "n": [1, 2, 3, 4]})
    found = map(tuple, frame.group_by("tags").agg(col("n").sum).collect())
    assert bag(found) == bag([(["a"], 3), ([], 3), (None, 4)])
    with raises(TypeError, "tags", "no order"):
        frame.agg(col("tags").max)


@pytest.mark.parametrize("key", ["PRIMARY KEY", ""])
def test_a_retraction_of_a_row_from_before_the_start_corrupts_nothing(db, key):
    db.create_table("t", f"id int {key}, shop text, qty int", (1, "a", 10), (2, "a", 5))
    stream = db.open(totals(db.read("t", **LATEST)))
    db.execute("INSERT INTO t VALUES (3, 'a', 5)")
    assert stream.take(1) == [("+I", "a", 5)]
    db.execute("DELETE FROM t WHERE id = 2; UPDATE t SET qty = 11 WHERE id = 1")
    assert stream.take(2) == [("-U", "a", 5), ("+U", "a", 16)]


@pytest.fixture
def without_key(either):
    """A stream that starts behind a row, and does not declare the key that tells it from others."""
    columns = "id int, day date, shop text, qty int, PRIMARY KEY (id, day)"
    either.create_table("t", columns, (1, "2026-01-01", "a", 5))
    return either.read("t", schema={"shop": DataType.string(), "qty": DataType.int32()}, **LATEST)


ADD_EQUAL_ROW = "INSERT INTO t VALUES (1, '2026-01-02', 'a', 5)"
REPLACE_EARLIER_ROW = "UPDATE t SET shop = 'b' WHERE day = '2026-01-01'"


def test_nor_does_it_cancel_an_equal_row_if_the_schema_omits_the_key(either, without_key):
    stream = either.open(totals(without_key))
    either.execute(ADD_EQUAL_ROW)
    assert stream.take(1) == [("+I", "a", 5)]
    either.execute(REPLACE_EARLIER_ROW)
    assert stream.take(1) == [("+I", "b", 5)]
    either.execute("DELETE FROM t WHERE day = '2026-01-02'")
    assert stream.take(1) == [("-D", "a", 5)]


@pytest.mark.parametrize("checkpoints", [False, True])
def test_a_key_that_is_read_for_that_reaches_no_table(either, without_key, tmp_path, checkpoints):
    if checkpoints:
        pf.config.set("execution.checkpointing.dir", tmp_path)
    writes = pf.create_statement_set()
    for table, frame in {"result": totals(without_key), "copy": without_key}.items():
        either.create_table(table, "shop text PRIMARY KEY, qty int")
        frame.write_hologres(table_name=table, statement_set=writes, **either.login)
    with writes.execute() as job:
        either.execute(ADD_EQUAL_ROW)
        either.wait_for_rows(job, [("a", 5)], "copy")
        either.execute(REPLACE_EARLIER_ROW)
        either.wait_for_rows(job, [("a", 5), ("b", 5)])


def test_state_that_was_saved_without_that_key_goes_on(db, tmp_path):
    pf.config.set("execution.checkpointing.dir", tmp_path)
    db.create_table("t", "id int, shop text, qty int")
    db.create_table("result", "shop text PRIMARY KEY, qty int")
    frame = db.read("t", schema={"shop": DataType.string(), "qty": DataType.int32()}, **LATEST)
    with db.write(totals(frame)) as job:
        db.execute("INSERT INTO t VALUES (1, 'a', 5), (2, 'a', 6)")
        db.wait_for_rows(job, [("a", 11)])
    db.execute("ALTER TABLE t ADD PRIMARY KEY (id); DELETE FROM t WHERE id = 1")
    db.wait_for_rows(db.write(totals(frame)), [("a", 6)])


def test_such_a_retraction_still_reaches_a_table_of_the_same_job(sales):
    sales.execute("CREATE TABLE copy (LIKE sales INCLUDING ALL); INSERT INTO copy TABLE sales")
    source, writes = sales.read("sales", **LATEST, **UPSERT), pf.create_statement_set()
    source.write_hologres(table_name="copy", statement_set=writes, **sales.login)
    totals(source).write_hologres(table_name="result", statement_set=writes, **sales.login)
    with writes.execute() as job:
        sales.execute("INSERT INTO sales VALUES (3, 'a', 1); DELETE FROM sales WHERE id = 1")
        sales.wait_for_rows(job, "TABLE sales", "copy")
        sales.wait_for_rows(job, [("a", 1)])


def test_upserts_from_mid_history_are_written_only_by_what_their_key_gives(sales):
    upserts = sales.read("sales", **LATEST, **UPSERT)
    for frame in (upserts, sales.scan("sales").union_all(upserts)):
        with raises(ValueError, "by (shop)", "only by (id)", "'ALL'"):
            sales.write(frame.select("shop", "qty"))
    sales.execute("INSERT INTO result VALUES ('1', 10), ('2', 5)")
    job = sales.write(upserts.select(col("id").cast(DataType.string()).alias("shop"), "qty"))
    sales.execute("DELETE FROM sales WHERE id = 1; UPDATE sales SET qty = 6")
    sales.wait_for_rows(job, [("2", 6)])


def test_a_column_that_describes_a_change_is_retracted_as_it_was_added(either):
    newest = col("hg_binlog_lsn").max
    frame = either.read(schema=METADATA, primary_key="id").group_by("id").agg(newest)
    stream = either.open(frame)
    stream.take(1)
    either.execute("UPDATE items SET qty = 11")
    stream.take(2)
    either.execute("DELETE FROM items")
    stream.take(1)
    assert not fold(stream.seen)
    with raises(ValueError, "group_by()", "hg_binlog_lsn", "primary_key"):
        either.read(schema=METADATA).group_by("id").agg(newest).explain()


def test_the_time_that_a_row_got_is_retracted_with_it(db):
    stream = db.open(db.read().group_by(current_timestamp().alias("at")).agg(col("qty").sum))
    [(_, *row)] = stream.take(1)
    time.sleep(0.01)
    db.execute("DELETE FROM items")
    assert stream.take(1) == [("-D", *row)]


def test_a_formula_does_not_fail_on_the_blanks_of_an_upserts_delete(sales):
    sales.create_table("shares", "id int PRIMARY KEY, share int")
    sales.execute("ALTER TABLE sales REPLICA IDENTITY DEFAULT")
    frame = sales.read("sales", **UPSERT).select("id", share=100 / col("qty").if_null(0))
    job = sales.write(frame, "shares")
    sales.execute("DELETE FROM sales WHERE id = 1")
    sales.wait_for_rows(job, [(2, 20)], "shares")


def test_an_outer_join_replaces_its_padded_row_in_one_update(sales):
    sales.create_table("shops", "shop text PRIMARY KEY, city text")
    sales.execute("DELETE FROM sales WHERE id = 2")
    frame = sales.read("sales").join(sales.read("shops"), on="shop", how="left")
    stream = sales.open(frame.select("id", "city"))
    assert stream.take(1) == [("+I", 1, None)]
    sales.execute("INSERT INTO shops VALUES ('a', 'Oslo')")
    assert stream.take(2) == [("-U", 1, None), ("+U", 1, "Oslo")]
    sales.execute("UPDATE sales SET qty = 0; UPDATE sales SET shop = 'b'")
    assert stream.take(2) == [("-U", 1, "Oslo"), ("+U", 1, None)]


def test_a_join_that_multiplies_rows_gives_them_in_batches_of_a_bounded_size():
    left, right = pf.range(1500), pf.range(1500).rename({"id": "other"})
    with left.join(right, how="cross").iter_batches(
        batch_size=10**9, batch_format="pyarrow"
    ) as batches:
        sizes = [batch.num_rows for batch in batches]
    assert sum(sizes) == 1500**2
    assert max(sizes) < 300_000


@pytest.mark.parametrize("keep", ["first", "last"])
def test_the_next_duplicate_by_arrival_stands_in_for_a_deleted_one(sales, keep):
    sales.execute("DELETE FROM sales")
    stream = sales.open(sales.read("sales").drop_duplicates("shop", keep=keep).select("id"))
    sales.execute("INSERT INTO sales VALUES (2, 'a', 0), (3, 'a', 0), (1, 'a', 0)")
    shown = 2 if keep == "first" else 1
    stream.through(shown)
    sales.execute(f"DELETE FROM sales WHERE id = {shown}")
    assert stream.take(2) == [("-U", shown), ("+U", 3)]


@pytest.mark.parametrize("key", ["PRIMARY KEY", ""])
@pytest.mark.parametrize(("keep", "shown"), [("first", 1), ("last", 3)])
def test_duplicates_that_differ_only_in_unread_columns_keep_their_places(db, key, keep, shown):
    db.create_table("t", f"id int {key}, shop text, qty int", (1, "a", 7), (2, "a", 5), (3, "a", 7))
    stream = db.open(db.read("t").drop_duplicates("shop", keep=keep).select("qty"))
    assert stream.take(1) == [("+I", 7)]
    db.execute(f"DELETE FROM t WHERE id = {shown}")
    db.execute("INSERT INTO t VALUES (4, 'b', 0)")
    assert fold([("+I", 7), *stream.through(0)]) == bag([(5,), (0,)])


def test_state_goes_with_its_last_row(sales):
    source = sales.read("sales", **UPSERT)
    other = source.drop_duplicates("shop", order_by="qty").select("shop", least=col("qty"))
    frame = source.join(other, on="shop", how="left").group_by("shop")
    job = sales.write(frame.agg(qty=col("qty").max + col("least").sum.distinct))
    sales.execute("INSERT INTO sales SELECT n, 'a', n FROM generate_series(11, 3000) n")
    sales.wait_for_rows(job, [("a", 3005)])
    filled = job.metrics()["state.bytes"]
    sales.execute("DELETE FROM sales")
    sales.wait_for_rows(job, [])
    assert job.metrics()["state.keys"] == 0
    assert job.metrics()["state.bytes"] < filled / 2


def test_a_lookup_remembers_rows_one_by_one_only_if_their_answer_has_changed(sales):
    sales.create_table("shops", "shop text PRIMARY KEY, city text", ("a", "Oslo"))
    sales.execute("INSERT INTO sales SELECT n, 'a', n FROM generate_series(11, 100) n")
    enriched = sales.read("sales").join_asof(sales.scan("shops"), by="shop")
    job = sales.write(totals(enriched.select("qty", shop=col("city"))))
    sales.wait_for_rows(job, [("Oslo", 5010)])
    assert job.metrics()["state.keys"] == 2
    sales.execute("UPDATE shops SET city = 'Rome'; UPDATE sales SET qty = 1 WHERE id = 100")
    sales.wait_for_rows(job, [("Oslo", 4910), ("Rome", 1)])
    sales.execute("DELETE FROM sales WHERE id <> 100")
    sales.wait_for_rows(job, [("Rome", 1)])
    sales.execute("UPDATE shops SET city = 'Bern'; INSERT INTO sales VALUES (1, 'a', 7)")
    sales.execute("DELETE FROM sales WHERE id = 100")
    sales.wait_for_rows(job, [("Bern", 7)])
    assert job.metrics()["state.keys"] == 2


def test_unchanged_state_expires(sales):
    pf.config.set("table.exec.state.ttl", "1 ms")
    job = sales.write(totals(sales.read("sales")))
    sales.wait_for_rows(job, [("a", 15)])
    wait_until(lambda: job.metrics()["state.keys"] == 0)
    sales.execute("DELETE FROM sales WHERE id = 1; INSERT INTO sales VALUES (3, 'a', 1)")
    sales.wait_for_rows(job, [("a", 1)])


def test_a_joins_rows_expire_one_by_one_unless_their_input_has_ended(sales):
    pf.config.set("table.exec.state.ttl", "1 ms")
    sales.create_table("visits", "n int PRIMARY KEY, shop text")
    prices = pf.from_dict({"shop": ["a"], "price": [3]})
    frame = sales.read("visits").join(sales.read("sales"), on="shop", how="left")
    stream = sales.open(frame.join(prices, on="shop").select("n", "qty", "price"))

    def visit_finds_no_old_sale(numbers=iter(range(3, 999))):  # noqa: B008
        n = next(numbers)
        sales.execute(
            f"INSERT INTO sales VALUES ({n}, 'a', 0); INSERT INTO visits VALUES ({n}, 'a')"
        )
        time.sleep(0.2)
        sales.execute(f"INSERT INTO visits VALUES (-{n}, 'a')")
        return {tuple(row[2:]) for row in stream.through(-n) if row[1] == n} == {(0, 3)}

    wait_until(visit_finds_no_old_sale)


def test_a_bounded_plan_forgets_nothing():
    pf.config.set("table.exec.state.ttl", "1 ms")

    def slowly():
        for _ in range(3):
            yield pa.record_batch({"shop": ["a"], "qty": [1]})
            time.sleep(1.1)

    schema = pa.schema({"shop": pa.string(), "qty": pa.int64()})
    frame = pf.from_arrow(pa.RecordBatchReader.from_batches(schema, slowly()))
    assert rows_of(totals(frame)) == [("a", 3)]


def test_state_past_its_limit_is_an_error_that_names_the_step_and_the_ways_out():
    pf.config.set("tailrace.state.max-size", "2mb")
    few = pf.range(200_000).group_by((col("id") % 100).alias("k")).agg(lit(1).count)
    assert len(few.collect()) == 100
    with raises(pf.SetupError, "Group by id", "2 MB", "state.ttl", "tailrace.state.max-size"):
        pf.range(200_000).group_by("id").agg(lit(1).count).collect()


def test_a_failure_is_not_taken_for_the_end_of_an_aggregates_input():
    with raises(pf.DataError, "zero"):
        pf.range(500_000).agg((1 / (col("id") - 499_999)).sum).take(1)


@pytest.mark.parametrize("how", ["inner", "left", "right", "full", "semi", "anti"])
@pytest.mark.parametrize("limit", ["1gb", "1mb"], ids=["held", "too many to hold"])
def test_a_bounded_join_is_the_same_however_much_it_holds_back(how, limit):
    pf.config.set("tailrace.state.max-size", limit)
    numbers = pa.table({"id": range(5000), "pad": ["x" * 60] * 5000})
    left = pf.from_arrow(pa.Table.from_batches(numbers.to_batches(500)))
    right = pf.range(0, 6000, 3).select(other=col("id"))
    joined = left.join(right, left_on="id", right_on="other", how=how).to_arrow()
    matched, alone = list(range(0, 5000, 3)), [n for n in range(5000) if n % 3]
    by_left = {"left": matched + alone, "full": matched + alone, "anti": alone}.get(how, matched)
    assert sorted(joined["id"].drop_null().to_pylist()) == sorted(by_left)
    assert joined["id"].null_count == (333 if how in ("right", "full") else 0)
    assert set(joined["pad"].drop_null().to_pylist()) == {"x" * 60}


def test_a_bounded_join_pairs_no_keys_that_only_hash_alike():
    """Among these, about ten pairs share 32 bits of a hash."""
    even, odd = (pf.range(first, 400_000, 2) for first in (0, 1))
    assert even.join(odd, on="id").collect() == []
