"""A frame's transformations: their columns and refusals, and their rows against PostgreSQL's."""

from datetime import date, datetime
from decimal import Decimal

import pytest
from checks import bag, fold, raises, rows_of

import tailrace as pf
from tailrace import DataType, col, lit, udf

PEOPLE = pf.from_dict(
    {
        "id": [1, 2, 3],
        "name": ["ann", None, "cy"],
        "score": [float("nan"), 1.5, None],
        "owed": [Decimal("1.25"), None, None],
    }
)
TOWNS = pf.from_dict({"id": [1, 4], "town": ["Lund", "Oslo"]})


def test_new_columns_replace_in_place_or_come_last_and_read_the_old_ones():
    edited = TOWNS.with_columns((col("id") + 1).alias("next"), id=col("town"), town=col("id"), k=7)
    assert edited.columns == ["id", "town", "next", "k"]
    assert rows_of(edited) == [("Lund", 1, 2, 7), ("Oslo", 4, 5, 7)]
    assert rows_of(TOWNS.with_column("id", lambda df: -df.id)) == [(-4, "Oslo"), (-1, "Lund")]


def test_a_star_selects_all_columns_unless_one_has_that_name():
    assert TOWNS.select("*", k=7).columns == ["id", "town", "k"]
    assert TOWNS.select(lit("*").alias("k"), col("*")).columns == ["k", "id", "town"]
    assert TOWNS.rename({"id": "*"}).select("*").columns == ["*"]


def test_columns_are_dropped_by_name_or_expression():
    assert PEOPLE.drop_columns("name", col("owed")).columns == ["id", "score"]
    assert PEOPLE.drop(["name", "other"], strict=False).columns == ["id", "score", "owed"]


def test_drop_null_keeps_nan():
    assert [row.id for row in PEOPLE.drop_null().collect()] == [1]
    assert [row.id for row in PEOPLE.drop_null(["score"]).collect()] == [1, 2]
    assert len(PEOPLE.drop_null([]).collect()) == 3


@pytest.mark.parametrize(
    ("value", "subset", "second", "third"),
    [
        (0, None, (None, 1.5, Decimal(0)), ("cy", 0.0, Decimal(0))),
        (0.125, None, (None, 1.5, None), ("cy", 0.125, None)),
        ("1", None, ("1", 1.5, None), ("cy", None, None)),
        (0.5, ["owed"], (None, 1.5, Decimal("0.5")), ("cy", None, Decimal("0.5"))),
    ],
)
def test_fill_null_fills_the_columns_that_can_hold_the_value(value, subset, second, third):
    filled = PEOPLE.fill_null(value, subset)
    assert rows_of(filled)[1:] == [(2, *second), (3, *third)]
    assert filled.to_arrow().schema == PEOPLE.to_arrow().schema


def test_fill_null_does_not_cut_a_timestamp_to_a_date():
    days = pf.from_dict({"day": [date(2026, 1, 1), None]}).fill_null(datetime(2026, 1, 2, 12))
    assert days.to_arrow()["day"].null_count == 1


@pytest.mark.parametrize(
    "bounds",
    [(3,), (2, 5), (5, -5, -3), (0,), (2**63 - 2, 2**63), (-(2**63), 2**63, 2**64 - 1), (2**70, 0)],
)
def test_range_counts_as_python_does(bounds):
    numbers = pf.range(*bounds)
    assert numbers.schema.to_dict() == {"id": DataType.int64()}
    assert numbers.to_arrow()["id"].to_pylist() == list(range(*bounds))


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({}, "two"),
        ({"keep": "last"}, "one"),
        ({"order_by": "rank"}, "null"),
        ({"order_by": "rank", "nulls_first": False}, "one"),
        ({"order_by": "rank", "keep": "last"}, "two"),
        ({"order_by": "rank", "keep": "last", "nulls_first": True}, "null"),
        ({"order_by": [col("key"), col("rank").desc], "nulls_first": [True, False]}, "two"),
        ({"order_by": -col("rank"), "keep": "last"}, "one"),
    ],
)
def test_which_duplicate_stays(options, kept):
    rows = pf.from_dict({"key": [0, 0, 0], "rank": [2, None, 1], "name": ["two", "null", "one"]})
    assert [row.name for row in rows.drop_duplicates("key", **options).collect()] == [kept]


def test_an_option_that_cannot_apply_is_reported(caplog):
    assert len(TOWNS.distinct(concurrency=2).collect()) == 2
    assert "skips concurrency" in caplog.text


def test_the_columns_of_joins_and_aggregates():
    assert PEOPLE.join(TOWNS, on="id").columns == [*PEOPLE.columns, "town"]
    assert PEOPLE.join(TOWNS, on="id", how="anti").columns == PEOPLE.columns
    totals = PEOPLE.group_by("name", (col("id") % 2).alias("odd")).agg(
        col("id").max, n=lit(1).count
    )
    assert totals.columns == ["name", "odd", "EXPR$0", "n"]
    assert rows_of(pf.range(0).agg(col("id").count, col("id").sum)) == [(0, None)]


@pytest.mark.parametrize(
    ("mistake", "error", "fact"),
    [
        (lambda: PEOPLE.with_column("x", 1), TypeError, "lit(1)"),
        (lambda: PEOPLE.with_column("x", col("nmae")), ValueError, "'name'"),
        (lambda: PEOPLE.with_columns(lit(1).alias("id"), id=2), ValueError, "twice"),
        (lambda: PEOPLE.drop("nmae"), ValueError, "'name'"),
        (lambda: TOWNS.drop("id", "town"), ValueError, "all"),
        (lambda: PEOPLE.drop_null(["nmae"]), ValueError, "'name'"),
        (lambda: PEOPLE.fill_null(0, ["nmae"]), ValueError, "'name'"),
        (lambda: PEOPLE.fill_null(0.5, ["id"]), TypeError, "int64"),
        (lambda: PEOPLE.fill_null(None), ValueError, "NULL"),
        (lambda: PEOPLE.drop_duplicates("nmae"), ValueError, "'name'"),
        (lambda: PEOPLE.drop_duplicates([]), ValueError, "empty"),
        (lambda: PEOPLE.drop_duplicates(keep="any"), ValueError, "any"),
        (lambda: PEOPLE.drop_duplicates(order_by="id"), ValueError, "subset"),
        (lambda: PEOPLE.drop_duplicates("id", nulls_first=True), ValueError, "order_by"),
        (lambda: PEOPLE.union_all([]), TypeError, "list"),
        (lambda: PEOPLE.union_all(TOWNS), ValueError, "columns"),
        (PEOPLE.group_by, ValueError, "agg()"),
        (lambda: PEOPLE.group_by("nmae"), ValueError, "'name'"),
        (lambda: PEOPLE.group_by("name").agg(), ValueError, "aggregate"),
        (lambda: PEOPLE.group_by("name").agg(n="count"), TypeError, "str"),
        (lambda: PEOPLE.group_by("name").agg(col("id")), ValueError, "id"),
        (lambda: PEOPLE.agg(col("id").sum()), TypeError, "no parentheses"),
        (lambda: PEOPLE.agg(n=col("id").mean), TypeError, "'avg'"),
        (lambda: PEOPLE.filter(col("id").isin(1)), pf.UnsupportedError, "'in_'"),
        (lambda: PEOPLE.nmae, AttributeError, "'name'"),
        (
            lambda: PEOPLE.join(TOWNS, left_on="id", right_on="town", how="semi"),
            TypeError,
            "right_on[0]",
        ),
        (lambda: PEOPLE.join(TOWNS), ValueError, "left_on"),
        (lambda: PEOPLE.join(TOWNS, on=[]), ValueError, "key"),
        (lambda: PEOPLE.join(TOWNS, on="id", how="cross"), ValueError, "cross"),
        (lambda: PEOPLE.join(TOWNS, on="id", how="asof"), ValueError, "asof"),
        (lambda: PEOPLE.join(TOWNS, left_on="name", right_on="town"), ValueError, "rename"),
        (lambda: pf.range(2**63 - 1, 2**63 + 1), ValueError, "int64"),
        (lambda: pf.create_statement_set().execute(), ValueError, "statement set"),
    ],
)
def test_a_mistake_is_reported_by_the_call_that_makes_it(mistake, error, fact):
    with raises(error, fact):
        mistake()


@udf
def parity(number: int | None) -> int:
    return (number or 0) % 2


AMOUNT = col("amount")
QUERIES = {
    "SELECT id, buyer, coalesce(amount, 0) * 2 FROM sales WHERE buyer IS NOT NULL": lambda s, _: (
        s.drop_null(["buyer"]).fill_null(0, ["amount"]).with_column("amount", AMOUNT * 2)
    ),
    "SELECT buyer FROM sales UNION ALL SELECT buyer FROM buyers": lambda s, b: s.select(
        "buyer"
    ).union_all(b.select("buyer")),
    "SELECT DISTINCT buyer FROM sales": lambda s, _: s.select("buyer").drop_duplicates(),
    "SELECT DISTINCT ON (buyer) * FROM sales ORDER BY buyer, id DESC": lambda s, _: (
        s.drop_duplicates("buyer", keep="last", order_by="id")
    ),
    "SELECT buyer, sum(amount), count(*), min(amount), max(amount) - 1, count(DISTINCT amount) "
    "FROM sales GROUP BY 1": lambda s, _: s.group_by("buyer").agg(
        AMOUNT.sum, lit(1).count, AMOUNT.min, AMOUNT.max - 1, AMOUNT.count.distinct
    ),
    "SELECT sum(amount), count(amount) FROM sales": lambda s, _: s.agg(AMOUNT.sum, AMOUNT.count),
    "SELECT id % 2, sum(coalesce(amount,0) % 2), count(*) % 2 FROM sales GROUP BY 1": lambda s, _: (
        s.group_by(parity(col("id"))).agg(parity(AMOUNT).sum, parity(lit(1).count))
    ),
    **{
        f"SELECT id, buyer, amount, budget FROM sales {how} JOIN buyers USING (buyer)": (
            lambda s, b, how=how: s.join(b, on="buyer", how=how)
        )
        for how in ("inner", "left", "right", "full")
    },
    "SELECT * FROM sales WHERE buyer IN (SELECT buyer FROM buyers)": lambda s, b: s.join(
        b, on="buyer", how="semi"
    ),
    "SELECT * FROM sales s WHERE NOT EXISTS (SELECT FROM buyers WHERE buyer = s.buyer)": (
        lambda s, b: s.join(b, on="buyer", how="anti")
    ),
    "SELECT * FROM sales WHERE id IN (SELECT id + 3 FROM sales)": lambda s, _: s.join(
        s, left_on="id", right_on=col("id") + 3, how="semi"
    ),
    "SELECT id, budget FROM sales, buyers": lambda s, b: s.select("id").join(
        b.select("budget"), how="cross"
    ),
    "SELECT id, budget FROM sales s LEFT JOIN buyers b ON s.buyer = b.buyer AND amount < budget": (
        lambda s, b: s.join(b, on=["buyer", col("budget") > AMOUNT], how="left")[["id", "budget"]]
    ),
    "SELECT id, budget FROM sales JOIN buyers ON id % 2 = budget % 2": lambda s, b: s.select(
        "id"
    ).join(b.drop("buyer"), left_on=col("id") % 2, right_on=parity(col("budget"))),
    "SELECT budget, sum(amount) FROM sales JOIN buyers USING (buyer) GROUP BY 1": lambda s, b: (
        s.join(b, on="buyer").group_by("budget").agg(AMOUNT.sum)
    ),
}


@pytest.fixture
def shop(db):
    sales = [(1, "ann", 10), (2, "ann", 25), (3, "bo", None), (4, None, 7), (5, "cy", 3)]
    db.create_table("sales", "id int PRIMARY KEY, buyer text, amount int", *sales)
    db.create_table("buyers", "buyer text PRIMARY KEY, budget int", ("ann", 20), ("di", 5))
    return db


@pytest.mark.parametrize("query", QUERIES)
def test_a_scan_and_a_stream_give_what_postgresql_does(shop, query):
    build = QUERIES[query]
    scanned = build(shop.scan("sales"), shop.scan("buyers")).collect()
    assert bag(map(tuple, scanned)) == bag(shop.rows(query))

    stream = shop.open(build(shop.read("sales"), shop.read("buyers")))
    for change in (
        "SELECT",
        "UPDATE sales SET buyer = 'di', amount = 4 WHERE id = 2; DELETE FROM sales WHERE id = 5",
        "DELETE FROM buyers WHERE buyer = 'ann'; INSERT INTO buyers VALUES ('bo', 8)",
    ):
        shop.execute(change)
        expected = bag(shop.rows(query))
        while fold(stream.seen) != expected:
            stream.take(1)


def test_the_writes_of_a_statement_set_read_a_shared_source_once(shop):
    shop.create_table("totals", "buyer text PRIMARY KEY, total bigint")
    shop.create_table("result", "id int PRIMARY KEY, amount int")
    sales, writes = shop.read("sales"), pf.create_statement_set()
    totals = sales.drop_null(["buyer"]).group_by("buyer").agg(total=AMOUNT.sum)
    totals.write_postgres(shop.uri, table_name="totals", statement_set=writes)
    sales.drop("buyer").write_postgres(shop.uri, table_name="result", statement_set=writes)
    with writes.execute() as job:
        shop.execute("UPDATE sales SET buyer = 'bo', amount = 1 WHERE id < 3")
        shop.wait_for_rows(job, [("bo", 2), ("cy", 3)], "totals")
        shop.wait_for_rows(job, "SELECT id, amount FROM sales")
        assert len(shop.publications()) == 1
