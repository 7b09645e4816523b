"""Expressions give what PostgreSQL gives, whether or not the server evaluates them."""

from datetime import UTC, date, datetime, time
from decimal import Decimal
from math import inf, nan
from uuid import UUID

import numpy as np
import pytest
from checks import ids_of, raises, rows_of
from database import Database, fresh_database

import tailrace as pf
from tailrace import DataType, col, lit
from tailrace.expressions import and_, coalesce, not_, or_

TABLE = r"""
    CREATE EXTENSION citext; CREATE TYPE size AS ENUM ('small', 'large');
    CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
    CREATE TABLE facts (
        id int PRIMARY KEY, n int, big bigint, d numeric(10,2), f float8, r real, b boolean,
        s text COLLATE "en-x-icu", c char(4), e size, ci citext, nd text COLLATE caseless,
        j jsonb, u uuid, raw bytea, day date, clock time, wall timestamp, instant timestamptz);
    ALTER TABLE facts REPLICA IDENTITY FULL;
    INSERT INTO facts VALUES
        (1, 1, 9007199254740993, 0.10, 0.1, 0.1, true, 'B', 'x', 'small', 'Ab', 'Ab', '1.0',
            'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '\x00', '2024-01-01', '01:00',
            '2024-01-01 00:00', '2024-01-01 00:00+00'),
        (2, 2, 9007199254740992, 2.00, 'NaN', 'NaN', false, 'a', 'xy', 'large', 'ab', 'ab', '1',
            NULL, '\xff', '2024-06-01', '12:00:00.5', '2024-01-01 08:00', '2024-01-01 08:00+00'),
        (3, -3, -3, -3.50, 'Infinity', 0.5, NULL, 'it''s \ é', 'xxxx', NULL, NULL, NULL, NULL,
            NULL, '', '0001-01-01', '23:59', '1960-01-01 00:00', '1960-01-01 00:00+00');
    INSERT INTO facts (id, n, f, s)
        VALUES (4, 2, '-0', ''), (5, NULL, NULL, '🙂'), (6, 7, 7, NULL)"""

# Each expression, and SQL with the meaning that the manual gives it.
PREDICATES = [
    (col("n") == 2, "n = 2"),
    (col("n") != 2, "n <> 2"),
    (col("n") < 2, "n < 2"),
    (col("n") <= -3, "n <= -3"),
    (lit(1) < col("n"), "1 < n"),
    (col("n") >= col("id"), "n >= id"),
    (col("n") > 1.5, "n > 1.5"),
    (col("n") < 2**40, "n < 2 ^ 40"),
    (col("n") == col("d"), "n = d"),
    (col("n") == col("f"), "n = f"),
    (col("n") == lit(None, DataType.int32()), "n = NULL"),
    (col("n").between(1, 2), "n BETWEEN 1 AND 2"),
    (col("n").not_between(1, 2), "n NOT BETWEEN 1 AND 2"),
    (col("n").in_(1, 7), "n IN (1, 7)"),
    (~col("n").in_(1, None), "n NOT IN (1, NULL)"),
    (col("big") == 2**53 + 1, "big = 9007199254740993"),
    (col("big") > -(2**63), "big IS NOT NULL OR NULL"),
    (col("d") == 0.1, "d = 0.1"),
    (col("d") > Decimal("0.099"), "d > 0.099"),
    (col("d") < 10**18, "d < 1e18"),
    (col("f") == 0, "f = 0"),
    (col("f") > 0.1, "f > 0.1 AND f <> 'NaN'"),
    (~(col("f") <= 0.1), "f > 0.1"),
    (col("f") == inf, "f = 'Infinity'"),
    (col("f") == lit(nan), "f IS NULL AND NULL"),
    (col("f") == col("f"), "f <> 'NaN'"),
    (col("f") != col("f"), "f = 'NaN'"),
    (col("r") == 0.5, "r = 0.5"),
    (col("r") > 0.1, "r::float8 > 0.1 AND r <> 'NaN'"),
    (col("b"), "b"),
    (~col("b"), "NOT b"),
    (col("b") == lit(False), "b = false"),
    (col("b") & (col("n") > 1), "b AND n > 1"),
    (col("b") | (col("n") > 1), "b OR n > 1"),
    (not_(and_(col("b"), col("n") > 0, col("id") > 0)), "NOT (b AND n > 0)"),
    (or_(col("n") == 7, col("f") > 1, col("b")), "n = 7 OR (f > 1 AND f <> 'NaN') OR b"),
    (col("b").is_true, "b IS TRUE"),
    (col("b").is_false, "b IS FALSE"),
    (col("b").is_not_true, "b IS NOT TRUE"),
    (col("b").is_not_false, "b IS NOT FALSE"),
    (col("n").is_null, "n IS NULL"),
    ((col("n") > 1).is_not_null, "n IS NOT NULL"),
    (lit(True), "true"),
    (col("s") < "a", "s < 'a' COLLATE \"C\""),
    (col("s") > "\uffff", "s > U&'\\FFFF' COLLATE \"C\""),
    (col("s") == "it's \\ é", "s = 'it''s \\ é'"),
    (col("s").in_("", "b"), "s IN ('', 'b')"),
    (col("s") != "a\0", "s IS NOT NULL OR NULL"),
    (col("c") == "x", "c IS NULL AND NULL"),
    (col("c") == "x   ", "c = 'x'"),
    (col("e") < "m", "e::text < 'm'"),
    (col("e") != "no such label", "e::text <> 'no such label'"),
    (col("ci") == "ab", "ci::text = 'ab'"),
    (col("nd") == "ab", "nd = 'ab' COLLATE \"C\""),
    (col("j") == "1", "j::text = '1'"),
    (col("u") == "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11", "u IS NULL AND NULL"),
    (col("u") != "not a uuid", "u::text <> 'not a uuid'"),
    (col("raw") > b"\x00", "raw > '\\x00'"),
    (col("day") < date(2024, 6, 1), "day < '2024-06-01'"),
    (col("day") >= "2024-01-02", "day >= '2024-01-02'"),
    (col("clock") > time(12), "clock > '12:00'"),
    (col("clock") == "01:00:00", "clock = '01:00'"),
    (col("wall") == datetime(2024, 1, 1, 8), "wall = '2024-01-01 08:00'"),
    (col("wall") < "2024-01-01 00:00:00.000001", "wall <= '2024-01-01'"),
    (col("instant") == datetime(2024, 1, 1, 8), "instant = '2024-01-01 08:00+08'"),
    (col("instant") == datetime(2024, 1, 1, 8, tzinfo=UTC), "instant = '2024-01-01 08:00+00'"),
    (col("instant") > "2024-01-01T02:00:00+02:00", "instant > '2024-01-01 00:00+00'"),
    (col("n").in_(1.0, 2.5, 7.0), "n IN (1.0, 2.5, 7.0)"),
    (col("f").in_(0, Decimal("0.1"), inf), "f IN (0, 0.1, 'Infinity')"),
    (col("n").in_(np.array([2, 7])) == np.True_, "n IN (2, 7) = true"),
    (col("u") == UUID("a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"), "u::text LIKE 'a0eebc99%'"),
    (col("instant") > "2024-01-01 08:00:00", "instant > '2024-01-01 08:00+08'"),
    (col("instant") == col("wall"), "instant = wall AT TIME ZONE 'Asia/Shanghai'"),
    (col("n") > lit(3) / 2, "n > 1"),
    (col("day") < lit(date(2024, 5, 31)) + lit(1).days, "day < '2024-06-01'"),
    ((col("n") != 2) & (14 / (col("n") - 2) == 2), "n = 7"),
    ((col("n") + 1).is_null | (col("n") == 1), "n IS NULL OR n = 1"),
    (coalesce(col("b"), col("n") > 2), "coalesce(b, n > 2)"),
    (col("b").then(False, True), "b IS NOT TRUE"),
    (col("ci").like("a%"), "ci::text LIKE 'a%'"),
    (col("c").char_length == 4, "c IS NOT NULL OR NULL"),
    (col("f").round(0) == 7, "f = 7"),
]


@pytest.fixture(scope="module")
def shared_database(server):
    """These tests leave the table as they found it."""
    with fresh_database(server) as database:
        database.execute(TABLE)
        yield database.name


@pytest.fixture
def db(server, shared_database):
    with Database(server, shared_database) as database:
        yield database


@pytest.mark.parametrize(("predicate", "sql"), PREDICATES, ids=[sql for _, sql in PREDICATES])
def test_a_predicate_means_the_same_everywhere(db, predicate, sql):
    pf.config.set("table.local-time-zone", "Asia/Shanghai")
    truth = db.rows(f"SELECT id, {sql} FROM facts ORDER BY id")
    assert rows_of(db.scan("facts").select("id", verdict=predicate)) == truth
    for pushed in (False, True):
        frame = db.scan("facts", filter_push_down=pushed)
        assert ids_of(frame.filter(predicate)) == [key for key, kept in truth if kept]
        assert ids_of(frame.filter(~predicate)) == [key for key, kept in truth if kept is False]

    options = {"binlog_filter_push_down": True, "binlog_startup_mode": "LATEST_OFFSET"}
    stream = db.open(db.read("facts", **options).filter(predicate | (col("id") == 0)).select("id"))
    db.execute("""
        UPDATE facts SET n = n; INSERT INTO facts VALUES (0); DELETE FROM facts WHERE id = 0""")
    changes = stream.through(0)[:-1]
    assert sorted(changes) == [(kind, key) for kind in ("+U", "-U") for key, kept in truth if kept]


@pytest.mark.parametrize(
    ("column", "data_type", "predicate", "ids"),
    [
        ("n", DataType.string(), col("n") > "10", [2, 4, 6]),
        ("d", DataType.string(), col("d") == "2", []),
        ("wall", DataType.timestamp_ltz(), col("wall") == datetime(2024, 1, 1, tzinfo=UTC), [2]),
        ("instant", DataType.timestamp(), col("instant") == datetime(2024, 1, 1, 8), [1]),
    ],
)
@pytest.mark.parametrize("pushed", [False, True])
def test_a_filter_sees_the_declared_type(db, column, data_type, predicate, ids, pushed):
    pf.config.set("table.local-time-zone", "Asia/Shanghai")
    schema = {"id": DataType.int32(), column: data_type}
    assert ids_of(db.scan("facts", schema=schema, filter_push_down=pushed).filter(predicate)) == ids


@pytest.mark.parametrize("pushed", [False, True])
def test_a_decimal_beside_a_float_is_the_nearest_float(db, pushed):
    db.execute("""
        CREATE OR REPLACE VIEW cents AS SELECT n AS id, (n / 100.0)::float8 AS f,
            (n / 100.0)::numeric(10,2) AS d FROM generate_series(1, 100) n""")
    cents = db.scan("cents", filter_push_down=pushed)
    assert ids_of(cents.filter(col("f") != col("d"))) == []
    assert ids_of(cents.filter(col("f") == Decimal("0.35"))) == [35]
    assert len(ids_of(cents.filter(col("f").in_(Decimal(n) / 100 for n in range(101))))) == 100


def test_filters_take_expressions_functions_and_equalities(db):
    frame = db.scan("facts")
    assert ids_of(frame.filter(frame.n > 1, lambda df: df["id"] > 2, s="")) == [4]
    assert ids_of(frame.where(n=None)) == [5]
    assert ids_of(frame[frame.n == 7]) == [6]
    assert ids_of(frame.pipe(lambda df, n: df.filter(n=n), 2)) == [2, 4]


def test_select_takes_names_expressions_lists_and_keywords(db):
    frame = db.scan("facts").filter(id=1)
    chosen = frame.select("n", [col("id").alias("key"), "b"], one=lit(1, DataType.int8()))
    assert chosen.columns == ["n", "key", "b", "one"]
    assert chosen.schema.get_field_data_type("one") == DataType.int8()
    assert rows_of(chosen) == [(1, 1, True, 1)]
    assert rows_of(frame[["s", "id"]]) == [("B", 1)]
    assert rows_of(frame.select(answer=lit("yes"))) == [("yes",)]


def test_a_pushed_filter_follows_renamed_columns(db):
    swapped = db.scan("facts", filter_push_down=True).select(id=col("n"), n=col("id"))
    assert rows_of(swapped.filter(n=6)) == [(7, 6)]


@pytest.mark.parametrize(
    ("mistake", "error", "fact"),
    [
        (lambda df: df.select("missing"), ValueError, "missing"),
        (lambda df: df.select("id").filter(col("big") > 1), ValueError, "big"),
        (lambda df: df.select("big", "big"), ValueError, "big"),
        (lambda df: df.filter(col("day") > "soon"), ValueError, "soon"),
        (lambda df: df.limit(-1), ValueError, ""),
        (lambda df: df.select(x=lit(300, DataType.int8())), ValueError, "300"),
        (lambda df: df.filter(col("s") > 1), TypeError, ""),
        (lambda df: df.filter(col("b") == col("day")), TypeError, ""),
        (lambda df: df.filter(col("n")), TypeError, ""),
        (lambda df: df.filter(col("n") & col("b")), TypeError, ""),
        (lambda df: df.filter(col("b") and col("b")), TypeError, "&"),
        (lambda df: df.missing, AttributeError, "missing"),
    ],
)
def test_a_mistake_is_reported_when_the_frame_is_built(db, mistake, error, fact):
    frame = db.scan("facts")
    with raises(error, fact):
        mistake(frame)
