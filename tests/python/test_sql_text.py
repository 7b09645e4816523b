"""A predicate as text means what it means to PostgreSQL."""

import random

import pyarrow as pa
import pytest
from checks import ids_of

import tailrace as pf
from tailrace import DataType as T
from tailrace.expressions import call_sql

TABLE = r"""
    CREATE TABLE t (
        id int PRIMARY KEY, n int, d numeric(22,2), f float8, b boolean, s text COLLATE "C",
        raw bytea, date date, time time, wall timestamp, "Odd ""name`" int, größe int);
    INSERT INTO t VALUES
        (1, 1, 0.10, 0.1, true, 'it''s \ é', '\x00ff', '2024-01-01', '01:00', '2024-01-01', 1, 1),
        (2, 2, 10000000000000000001, 2500, false, '', '', '2024-06-01', '12:00:00.5',
            '2024-01-01 08:00:00.25', 2, 2),
        (3, -3, -3.5, -0.001, NULL, '-- or', NULL, '0001-01-01', '23:59', '1960-01-01', 3, 3);
    INSERT INTO t (id, b) VALUES (4, true), (5, false), (6, NULL)"""

SHARED = [
    "n=2",
    "n != 2 aNd n<>-3",
    "n>=+2 or n<=- 3",
    "n = NULL",
    "n > -9223372036854775808",
    "d = .1 OR d = -3.50",
    "d = 10000000000000000001",
    "n = 2.",
    "f = 2.5e3 OR f = -1E-3",
    "f = 0.1",
    r"s = 'it''s \ é'",
    "s = '' -- or 1 = 1",
    "s = '-- or' /* or\n1 = 1 */",
    "date = DATE '2024-06-01'",
    "date < '2024-01-01'",
    "time > time '12:00:00.25'",
    "wall = TIMESTAMP '2024-01-01 08:00:00.25'",
    "wall >= DATE '2024-01-01'",
    '"Odd ""name`" = 2',
    "größe = 3",
    "n NOT BETWEEN 1 AND 2 AND id < 6",
    "n BETWEEN 1 AND 2 = b",
    "n IN (1, id) = b",
    "n NOT IN (1, NULL)",
    "NOT n = 1 IS TRUE",
    "n = 1 IS NULL IS NOT FALSE",
    "n + 2 * 3 - 1 = 7 OR -n % 2 = 1",
    "n - -1 BETWEEN 1 + 1 AND 6 / 2",
    "s || '!' LIKE '%é!' OR s NOT SIMILAR TO '_+'",
    "CASE n WHEN 1 THEN 'a' WHEN 2 THEN 'b' END <> 'a'",
    "CAST(d AS DECIMAL(30, 1)) = 0.1",
    "COALESCE(NULLIF(n, 2), id) > 1",
    "n IS DISTINCT FROM 1",
    "EXTRACT(MONTH FROM date + INTERVAL '1' MONTH) = 2",
    "POSITION('s' IN TRIM(LEADING 'i' FROM s)) = 3",
]
PREDICATES = [
    *((text, text) for text in SHARED),
    ('`Odd "name``` = 2', "id = 2"),
    ("raw = x'00Ff'", r"raw = '\x00ff'"),
]


def random_predicate(rng, depth):
    """With few parentheses, so that precedence decides what it means."""
    if depth == 0:
        number = rng.choice(["-3", "1", "2", "id", "NULL"])
        negation = rng.choice(["", "NOT "])
        comparison = f"n {rng.choice(['=', '<>', '<', '<=', '>', '>='])} {number}"
        ranges = [f"n {negation}IN (2, {number})", f"n {negation}BETWEEN {number} AND 2"]
        return rng.choice(["b", "TRUE", "FALSE", comparison, *ranges])
    left, right = (random_predicate(rng, rng.randrange(depth)) for _ in range(2))
    test = f"IS {rng.choice(['', 'NOT '])}{rng.choice(['NULL', 'TRUE', 'FALSE'])}"
    return rng.choice(
        [f"{left} AND {right}", f"{left} OR {right}", f"NOT {left}", f"({left})", f"{left} {test}"]
    )


def test_text_selects_the_rows_that_postgresql_does(db):
    db.execute(TABLE)
    rng = random.Random(4)
    generated = [random_predicate(rng, 6) for _ in range(200)]
    frames = [pf.from_arrow(db.scan("t").to_arrow()), db.scan("t", filter_push_down=True)]
    for text, sql in [*PREDICATES, *zip(generated, generated, strict=True)]:
        truth = [key for (key,) in db.rows(f"SELECT id FROM t WHERE {sql}\nORDER BY id")]
        for frame in frames:
            assert ids_of(frame.filter(text)) == truth, text


@pytest.fixture
def frame():
    return pf.from_dict({"id": [1, 2, 3]})


def test_text_goes_with_other_predicates_and_may_be_long(frame):
    assert ids_of(frame.where("id > 1", pf.col("id") < 3)) == [2]
    assert ids_of(frame.filter(" OR ".join(f"id = {n}" for n in range(3, 2000)))) == [3]


@pytest.mark.parametrize(
    ("text", "position", "problem"),
    [
        ("", 1, "expected a column or a constant"),
        ("id >", 5, "expected a column or a constant"),
        ("id == 1", 5, "expected a column or a constant"),
        ("id = 1 AND OR", 12, "expected a column or a constant"),
        ("id = 1; DROP TABLE t", 7, "expected an operator or the end"),
        ("(id = 1", 8, r"expected '\)'"),
        ("id IN ()", 8, "expected a column or a constant"),
        ("id NOT 1", 8, "expected BETWEEN, IN, LIKE or SIMILAR TO"),
        ("id BETWEEN 1 OR 2", 14, "expected 'AND'"),
        ("id IS 1", 7, "expected NULL, TRUE, FALSE or DISTINCT FROM"),
        ("'é' = 'a", 7, "this quote is never closed"),
        ("id /* 1", 4, "this comment is never closed"),
        ("id = 1and TRUE", 7, "a number cannot run into a name"),
        ("id = 1e999", 6, "this number is out of range"),
        ("id = " + "9" * 39, 6, "this number has too many digits"),
        ("id = X'abc'", 6, "expected pairs"),
        ("id = DATE '2023-02-29'", 11, "expected a valid value"),
        ("CASE WHEN TRUE THEN 1", 22, "expected 'END'"),
        ("CAST(id AS TEXT) = 1", 12, "expected a type"),
        ("CAST(id AS DECIMAL(39)) = 1", 12, "the precision of a decimal must be"),
        ("CAST(id AS ARRAY<INT) = 1", 21, "expected '>'"),
        ("CAST(id AS ROW<a INT, 1 INT>)", 23, "expected a field's name"),
        ("CAST(id AS " + "ARRAY<" * 100_000, 204, "this type is nested too deeply"),
        ("CAST(id AS INT" + " ARRAY" * 100_000, 214, "this type is nested too deeply"),
        ("INTERVAL '1:60' HOUR TO MINUTE", 10, "this length does not suit"),
        ("1 + ABS(1, 2)", 5, "ABS takes 1 argument, not 2"),
        ("(" * 100_000, 201, "it is nested too deeply"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_error_gives_its_position(frame, text, position, problem):
    with pytest.raises(ValueError, match=f"At character {position} of the SQL, {problem}"):
        frame.filter(text)


def test_an_error_points_at_its_place(frame):
    with pytest.raises(ValueError, match="character 11") as caught:
        frame.filter("'é' =\n'e' id")
    assert str(caught.value).splitlines()[1:] == ["  'é' = 'e' id", "            ^"]


@pytest.mark.parametrize(
    "text",
    ["id IN (SELECT 1)", "ARRAY[id][1] = 1", "SUM(id) OVER () > 1", "CAST(id AS MULTISET<INT>)"],
)
def test_the_rest_of_sql_is_refused(frame, text):
    with pytest.raises(pf.UnsupportedError, match="is not supported"):
        frame.filter(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("int not null", T.int32().not_null()),
        ("VARCHAR(3) NOT NULL", T.string().not_null()),
        ("VARBINARY(3) NULL", T.binary()),
        ("TIMESTAMP(3) WITH LOCAL TIME ZONE", T.timestamp_ltz(3)),
        ("ARRAY<VARCHAR(9) NOT NULL> NOT NULL", T.list(T.string().not_null()).not_null()),
        ("INT NOT NULL ARRAY ARRAY", T.list(T.list(T.int32().not_null()))),
        ("MAP<STRING, ARRAY<DECIMAL(5, 2)>>", T.map(T.string(), T.list(T.decimal(5, 2)))),
        (
            "ROW<date DATE 'of birth', `a b` ROW(Row BOOLEAN NOT NULL)>",
            T.struct({"date": T.date(), "a b": T.struct({"Row": T.bool().not_null()})}),
        ),
    ],
    ids=str,
)
def test_a_functions_type_may_be_text(text, expected):
    call = pf.udf(lambda _: None, return_dtype=text)(pf.col("id"))
    assert pf.range(1).select(v=call).schema.get_field_data_type("v") == expected


def test_a_cast_to_a_nested_type_widens_and_never_ignores_a_length():
    frame = pf.from_arrow(pa.table({"xs": pa.array([[1], None], pa.list_(pa.int8()))}))
    wide = frame.select(v=call_sql("CAST(xs AS ARRAY<BIGINT>)")).to_arrow()["v"]
    assert (wide.type.value_type, wide.to_pylist()) == (pa.int64(), [[1], None])
    with pytest.raises(pf.UnsupportedError, match="cut to a length"):
        frame.select(call_sql("CAST(xs AS ARRAY<VARCHAR(2)>)"))


def test_a_cast_to_not_null_fails_on_a_null_that_is_read():
    frame = pf.from_dict({"n": [1, None]})
    guarded = call_sql("IF(n IS NULL, 0, CAST(n AS INT NOT NULL))")
    assert frame.select(v=guarded).to_arrow()["v"].to_pylist() == [1, 0]
    for value in ("n", "NULL"):
        with pytest.raises(pf.DataError, match="The value is NULL"):
            frame.select(call_sql(f"CAST({value} AS INT NOT NULL)")).to_arrow()
