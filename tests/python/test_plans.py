"""What the optimiser makes of plans with several inputs or outputs, as `explain` shows it."""

import pyarrow as pa
import pytest
from checks import explained, raises, rows_of
from database import UPSERT

import tailrace as pf
from tailrace import col, lit


@pytest.fixture
def shop(db):
    db.create_table("orders", "id int PRIMARY KEY, buyer int, qty int, note text", (1, 1, 2, ""))
    db.create_table("buyers", "buyer int PRIMARY KEY, city text, bio text", (1, "Oslo", ""))
    return db


def steps(text):
    """The first word of each step."""
    return [line.split()[0] for line in text.splitlines() if "  [" in line]


def test_only_the_columns_that_are_used_are_read_and_kept(shop):
    joined = shop.read("orders").join(shop.read("buyers"), on="buyer")
    frame = joined.group_by("city").agg(qty=col("qty").sum, unused=col("note").max)
    text = explained(frame.select("city", "qty"))
    assert "each left row (qty) and each right row (city)" in text
    assert "note" not in text
    assert "bio" not in text


@pytest.mark.parametrize(
    ("how", "condition", "moves"),
    [
        ("inner", "qty > 1", True),
        ("inner", "city = 'Oslo'", True),
        ("left", "qty > 1", True),
        ("left", "city IS NULL", False),
        ("right", "qty IS NULL", False),
        ("full", "qty > 1", False),
        ("anti", "qty > 1", True),
        ("inner", "10 / qty > 1", False),
    ],
)
def test_a_filter_moves_before_a_join_where_that_changes_nothing(shop, how, condition, moves):
    frame = shop.scan("orders").join(shop.scan("buyers"), on="buyer", how=how).filter(condition)
    order = steps(explained(frame))
    assert (order.index("Filter") > order.index(how.title())) == moves


def test_a_filter_on_keys_reaches_the_server_through_every_step(shop):
    orders = shop.scan("orders", filter_push_down=True)
    both = orders.union_all(shop.scan("orders", filter_push_down=True))
    totals = both.drop_duplicates(["buyer", "id"]).group_by("buyer").agg(n=lit(1).count)
    frame = totals.filter((col("buyer") == 1) & (col("n") > 0))
    assert steps(explained(frame)).count("Filter") == 3
    assert explained(frame).count("filter offered to the server: (buyer = 1)") == 2
    assert rows_of(frame) == [(1, 1)]


def test_a_limit_reaches_the_server_only_with_every_filter_before_it(shop):
    shop.execute("INSERT INTO orders VALUES (2, 9, 3, '')")
    facts = shop.scan("orders").join_asof(shop.scan("buyers"), by="buyer", how="left")
    assert rows_of(facts.filter(col("city").is_null).select("id").limit(1)) == [(2,)]
    assert "limit offered to the server: 1" in explained(facts.limit(1))


def test_upserts_get_before_images_only_where_a_step_needs_them(shop):
    orders = shop.read("orders", **UPSERT)
    assert "state" not in explained(orders.filter(col("qty") > 1))
    text = explained(orders.group_by("buyer").agg(col("qty").min))
    assert steps(text) == ["Group", "Add", "Follow"]
    assert "each value for MIN(qty)" in text


def test_a_table_and_an_aggregate_of_upserts_share_their_lookup(shop):
    shop.create_table("countries", "buyer int PRIMARY KEY, country text")
    countries = shop.scan("countries")
    facts = shop.read("orders", **UPSERT).join_asof(countries, by="buyer", how="left")
    totals = facts.group_by("country").agg(qty=col("qty").sum)
    writes = pf.create_statement_set()
    for frame, key in [(facts, "id"), (totals, "country")]:
        frame.write_hologres(table_name=key, primary_key=key, statement_set=writes, **shop.login)
    assert writes.explain().count("lookup in") == 1


def test_a_table_with_the_groups_key_gets_upserts(shop):
    writes = pf.create_statement_set()
    totals = shop.read("orders").group_by("buyer").agg(qty=col("qty").sum)
    totals.write_hologres(table_name="t", primary_key="buyer", statement_set=writes, **shop.login)
    assert "[+I +U -D by buyer]" in writes.explain()


def test_a_source_that_can_be_read_only_once_serves_all_its_readers(db):
    db.create_table("odd", "n bigint PRIMARY KEY")
    db.create_table("first", "n bigint PRIMARY KEY")
    db.create_table("total", "n bigint PRIMARY KEY")
    batches = (pa.record_batch({"n": range(n, n + 100)}) for n in range(0, 1000, 100))
    source = pf.from_arrow(pa.RecordBatchReader.from_batches(pa.schema({"n": pa.int64()}), batches))
    odd = source.filter(col("n") % 2 == 1)
    frames = {
        "odd": odd,
        "first": source.limit(3),
        "total": source.join(odd, on="n", how="anti").agg(n=col("n").sum),
    }
    writes = pf.create_statement_set()
    for name, frame in frames.items():
        frame.write_hologres(table_name=name, statement_set=writes, **db.login)
    assert writes.explain().count("The rows of #") == 3
    writes.execute().wait()
    assert [db.value(f"SELECT sum(n) FROM {name}") for name in frames] == [250_000, 3, 249_500]


def test_a_bounded_write_is_done_while_the_jobs_endless_one_goes_on(db):
    db.create_table("once", "id int PRIMARY KEY, qty int")
    db.create_table("result", "id int PRIMARY KEY, qty int")
    writes, source = pf.create_statement_set(), db.read()
    db.scan().write_hologres(table_name="once", statement_set=writes, **db.login)
    source.write_hologres(table_name="result", statement_set=writes, **db.login)
    with writes.execute() as job:
        db.wait_for_rows(job, [(1, 10)], "once")
        db.execute("UPDATE items SET qty = 11")
        db.wait_for_rows(job, [(1, 11)])
    assert db.contents("once") == [(1, 10)]


def test_a_slot_moves_only_as_far_as_the_slowest_table_has_stored(db):
    options = db.create_slot()
    source, writes = db.read(extra_options=options), pf.create_statement_set()
    for name in ("quick", "slow"):
        db.create_table(name, "id int PRIMARY KEY, qty int")
        source.write_hologres(table_name=name, statement_set=writes, **db.login)
    with writes.execute() as job, db.connect() as other:
        db.wait_for_rows(job, [(1, 10)], "slow")
        other.execute("BEGIN; LOCK slow IN EXCLUSIVE MODE")
        db.execute("UPDATE items SET qty = 11")
        db.wait_for_rows(job, [(1, 11)], "quick")
        with pytest.raises(TimeoutError):
            job.wait(1.5)
        job.cancel()
    resumed = db.read(extra_options=options, binlog_startup_mode="EARLIEST_OFFSET")
    assert db.open(resumed).take(2) == [("-U", 1, 10), ("+U", 1, 11)]


def test_settings_that_only_tune_flink_are_shown_as_skipped():
    pf.config.set("table.exec.mini-batch.enabled", "true")
    pf.config.set("table.exec.mini-batch.allow-latency", "5 s")
    assert "Skipped settings: table.exec.mini-batch.enabled" in explained(pf.range(1))
    with raises(ValueError, "table.exec.state.ttl", "36 h"):
        pf.config.set("table.exec.state.ttl", "soon")
    with raises(ValueError, "try_cast"):
        pf.config.set("table.exec.legacy-cast-behaviour", "ENABLED")
