"""Bad rows: they fail a job, or go to a file and leave the result of the query without them."""

import json
import random
import stat
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pytest
from checks import DEADLINE, bag, fold, ids_of, raises, rows_of, wait_until
from database import LATEST, UPSERT
from warehouse import Warehouse

import tailrace as pf
from tailrace import DataType, col, udf

OPT_IN = "tailrace.dead-letter.path"
INT = DataType.int32()
NUMBER = col("word").cast(INT)
HUGE = 2**40

both_modes = pytest.mark.parametrize("mode", [{}, UPSERT], ids=["retractions", "upserts"])


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "made" / "bad.jsonl"
    pf.config.set(OPT_IN, str(path))
    return path


@pytest.fixture
def letters(path):
    return lambda: [json.loads(line) for line in path.read_text().splitlines()]


def words(*values):
    return pf.from_dict({"id": list(range(len(values))), "word": list(values)})


def parse(**options):
    return udf(lambda word: int(word), return_dtype=INT, **options)(col("word"))  # noqa: PLW0108


def create_words(db, *rows):
    db.create_table("words", "id int PRIMARY KEY, word text, qty bigint", *rows)


def read_words(db, **options):
    schema = {"id": INT, "word": DataType.string(), "qty": INT.not_null()}
    return db.read("words", schema=schema, primary_key="id", **options)


def change_at_random(db, seed):
    """Rows go from good to bad and back, in each way, and are deleted in either state."""
    chance = random.Random(seed)
    for _ in range(60):
        key = chance.randrange(12)
        if chance.random() < 0.2:
            db.execute("DELETE FROM words WHERE id = %s", [key])
            continue
        word = chance.choice(["1", "2", "3", "4", "x", "700"])
        qty = chance.choice([1, 2, 3, 4, 5, HUGE, None])
        if not db.execute(
            "UPDATE words SET word = %s, qty = %s WHERE id = %s", [word, qty, key]
        ).rowcount:
            db.execute("INSERT INTO words VALUES (%s, %s, %s)", [key, word, qty])


def plans(rows, sizes):
    """For each table `(id, n)`: what is written to it, and that in SQL over the good rows."""
    number = NUMBER.alias("n")
    numbered = "SELECT id, word::int FROM good"
    named = "SELECT g.id, s.size FROM good g JOIN sizes s ON "
    sized = ("id", col("size").alias("n"))
    return {
        "formula": (rows.select("id", number), numbered),
        "filtered": (
            rows.filter(NUMBER > 1).select("id", col("qty").alias("n")),
            "SELECT id, qty::int FROM good WHERE word::int > 1",
        ),
        "called": (rows.select("id", parse().alias("n")), numbered),
        "sums": (
            rows.group_by(col("qty").alias("id")).agg(NUMBER.sum.alias("n")),
            "SELECT qty::int, sum(word::int)::int FROM good GROUP BY 1",
        ),
        "groups": (
            rows.group_by(NUMBER.alias("id")).agg(col("qty").max.alias("n")),
            "SELECT word::int, max(qty)::int FROM good GROUP BY 1",
        ),
        **{
            f"summed_calls_{pure}".lower(): (
                rows.group_by(col("qty").alias("id")).agg(parse(deterministic=pure).sum.alias("n")),
                "SELECT qty::int, sum(word::int)::int FROM good GROUP BY 1",
            )
            for pure in (True, False)
        },
        "joined": (
            rows.join(sizes, on=col("code") == NUMBER).select(*sized),
            named + "word::int = code",
        ),
        "paired": (
            rows.join(sizes, on=(col("qty") == col("code")) & (col("size") > NUMBER)).select(
                *sized
            ),
            named + "qty = code AND word::int < size",
        ),
        "looked_up": (
            rows.join_asof(sizes, left_by=NUMBER, right_by="code").select(*sized),
            named + "word::int = code",
        ),
    }


@both_modes
def test_a_job_ends_equal_to_its_query_without_the_bad_rows(either, letters, mode):
    create_words(either, (0, "x", 1), (1, "1", HUGE), (2, "2", 2), (3, "3", None))
    either.create_table("sizes", "code int PRIMARY KEY, size int", (1, 10), (2, 20), (4, 3))
    tables = plans(read_words(either, **mode), either.scan("sizes"))
    if isinstance(either, Warehouse):  # Only the source and the sink differ, and they are slow.
        tables = {table: tables[table] for table in ("formula", "sums")}
    writes = pf.create_statement_set()
    for table, (frame, _) in tables.items():
        either.execute(f"CREATE TABLE {table} (id int PRIMARY KEY, n int)")
        frame.write_hologres(table_name=table, statement_set=writes, **either.login)
    good = f"WITH good AS MATERIALIZED (SELECT * FROM words WHERE word <> 'x' AND qty < {HUGE}) "
    with writes.execute() as job:
        for seed in range(3):
            for table, (_, sql) in tables.items():
                either.wait_for_rows(job, good + sql, table)
            change_at_random(either, seed)
        either.execute("UPDATE words SET word = 'x'")
        for table in tables:
            either.wait_for_rows(job, [], table)
    assert job.metrics()["dead_letters"] == len(letters())


@both_modes
def test_a_row_that_a_sink_refuses_takes_its_earlier_version_with_it(db, letters, mode):
    create_words(db, (0, "x", 1), (1, "1", HUGE), (2, "2", 2))
    db.execute("""
        CREATE TABLE result (
            id int PRIMARY KEY, word varchar(2) CHECK (word <> 'x'), qty int NOT NULL)""")
    job = db.write(db.read("words", **mode))
    for seed in range(3):
        change_at_random(db, seed)
        db.wait_for_rows(
            job,
            f"SELECT id, word, qty::int FROM words WHERE word NOT IN ('x', '700') AND qty < {HUGE}",
        )
    assert {letter["step"] for letter in letters()} == {"sink result"}
    for fact in ["check constraint", "cannot be NULL", str(HUGE), "'700'"]:
        assert any(fact in letter["error"] for letter in letters()), fact


def test_a_table_with_no_key_gets_each_good_row_once(db, letters):
    db.execute("CREATE TABLE result (id bigint CHECK (id % 100 <> 7))")
    db.write(pf.range(500))
    assert db.contents() == [(n,) for n in range(500) if n % 100 != 7]
    assert sorted(letter["row"]["id"] for letter in letters()) == [7, 107, 207, 307, 407]


@both_modes
def test_a_delta_table_loses_the_row_whose_update_does_not_fit(db, odps, letters, mode):
    odps.create_table("delta", types={"id": "int", "qty": "tinyint"}, primary_key="id")
    with odps.save(db.read(**mode), "delta", enable_upsert=True, flush_interval_ms=50):
        for qty, ids in [(11, [1]), (999, []), (12, [1])]:
            db.execute("UPDATE items SET qty = %s", [qty])
            wait_until(lambda ids=ids: odps.stored_ids("delta") == ids)
    assert (letters()[0]["kind"], letters()[0]["row"]) == ("+U", {"id": 1, "qty": 999})


@both_modes
def test_a_delete_does_not_excuse_the_null_beside_it_in_a_delta_table(db, odps, letters, mode):
    odps.create_table(
        "delta", types={"id": "int", "qty": "int"}, primary_key="id", not_null=["qty"]
    )
    with odps.save(db.read(**mode), "delta", enable_upsert=True, flush_interval_ms=50):
        wait_until(lambda: odps.stored_ids("delta") == [1])
        db.execute("DELETE FROM items; INSERT INTO items VALUES (2, NULL), (3, 3)")
        wait_until(lambda: 3 in odps.stored_ids("delta"))
    assert odps.stored_ids("delta") == [3]
    assert [letter["row"] for letter in letters()] == [{"id": 2, "qty": None}]


def test_maxcompute_is_read_and_written_around_bad_rows(odps, letters):
    odps.create_table("wide", {"id": [1, HUGE, 3], "name": ["a", "b", "c/d"]})
    odps.create_table("p", types={"id": "int", "name": "string"}, partitioned_by=["name"])
    odps.save(odps.scan("wide", schema={"id": INT, "name": DataType.string()}), "p")
    assert odps.stored_ids("p") == [1]
    assert [letter["row"] for letter in letters()] == [
        {"id": HUGE, "name": "b"},
        {"id": 3, "name": "c/d"},
    ]


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ({}, [("-U", 1, 10), ("+U", 1, 12), ("+I", 3, 3)]),
        (UPSERT, [("-D", 1), ("+U", 1), ("-D", 2), ("+I", 3)]),
    ],
)
def test_a_stream_retracts_only_what_it_gave(either, letters, mode, expected):
    narrow = {"id": INT, "qty": DataType.int8().not_null()}
    stream = either.follow(schema=narrow, primary_key="id", **mode)
    either.execute("UPDATE items SET qty = 999")
    either.execute("UPDATE items SET qty = 12")
    either.execute("INSERT INTO items VALUES (2, NULL)")
    either.execute("DELETE FROM items WHERE id = 2")
    either.execute("INSERT INTO items VALUES (3, 3)")
    assert [change[: len(expected[0])] for change in stream.through(3)] == expected
    assert (letters()[0]["kind"], letters()[0]["row"]) == ("+U", {"id": 1, "qty": 999})


def test_a_scan_keeps_its_place_among_many_bad_rows(db, letters):
    db.execute("""
        CREATE TABLE odd AS SELECT n AS id, ARRAY[n] AS list, n::text AS word,
            CASE WHEN n % 997 = 0 THEN 'NaN' ELSE '1' END::numeric(3) AS amount,
            CASE WHEN n % 1009 = 0 THEN 'infinity' ELSE '2026-01-02' END::date AS day
        FROM generate_series(1, 20000) n""")
    bad = [n for n in range(1, 20_001) if n % 997 == 0 or n % 1009 == 0]
    expected = db.rows("SELECT * FROM odd WHERE id <> ALL (%s) ORDER BY id", [bad])
    assert rows_of(db.scan("odd")) == expected
    assert sorted(letter["row"]["id"] for letter in letters()) == bad


def test_a_limit_counts_only_good_rows(db, path):
    create_words(db, (0, "x", 1), (1, "1", HUGE), (2, "2", 2), (3, "3", 3))
    frame = read_words(db, binlog=False).select("id", "qty", NUMBER)
    assert ids_of(frame.limit(2)) == [2, 3]


def test_a_bad_row_of_a_dimension_matches_nothing(either, letters):
    create_words(either, (0, "x", 1), (1, "1", HUGE), (2, "2", 2))
    dimension = read_words(either).select("id", "qty", NUMBER.alias("n"))
    joined = pf.range(3).join_asof(dimension, by="id", how="left")
    assert rows_of(joined.select("id", "qty", "n")) == [(0, None, None), (1, None, None), (2, 2, 2)]
    assert sorted(letter["row"]["id"] for letter in letters()) == [0, 1]


def test_a_dimension_is_cached_whole_without_its_bad_rows(letters):
    dimension = words("0", "x", "2").filter(NUMBER >= 0)
    assert ids_of(pf.range(3).join_asof(dimension, by="id")) == [0, 2]
    assert [letter["row"]["id"] for letter in letters()] == [1]


def test_a_row_that_failed_once_is_never_subtracted(db, letters):
    is_down = True

    def weigh(qty):
        if is_down and qty == 20:
            raise OSError("no answer")
        return qty

    stream = db.open(db.read().select("id", udf(weigh, return_dtype=INT)(col("qty"))))
    db.execute("INSERT INTO items VALUES (2, 20), (3, 30)")
    stream.through(3)
    is_down = False
    db.execute("DELETE FROM items WHERE id = 2")
    db.drain(stream)
    assert fold(stream.seen) == bag([(1, 10), (3, 30), (-1, 9)])
    assert "OSError: no answer" in letters()[0]["error"]


async def parse_later(word):
    return int(word)


@pytest.mark.parametrize(
    ("function", "options"),
    [
        (parse_later, {}),
        (lambda word: int(word), {"concurrency": 3}),  # noqa: PLW0108
        (lambda word: HUGE if word == "x" else int(word), {}),
        (lambda column: column.cast(pa.int32()), {"func_type": "arrow"}),
    ],
)
def test_each_form_of_function_goes_on_after_a_bad_row(letters, function, options):
    given = ["x" if n % 13 == 0 else str(n) for n in range(100)]
    frame = words(*given).select("id", udf(function, return_dtype=INT, **options)(col("word")))
    assert rows_of(frame) == [(n, n) for n in range(100) if n % 13]
    assert [letter["row"]["id"] for letter in letters()] == list(range(0, 100, 13))


def test_a_function_is_opened_once_and_must_open(letters):
    events = []

    class Parse(pf.ScalarFunction):
        def open(self, context):
            events.append("open")
            assert len(events) == 1, "no model"

        def eval(self, word):
            return int(word)

    frame = words("x", "1", "y").select("id", udf(Parse(), return_dtype=INT)(col("word")))
    assert rows_of(frame) == [(1, 1)]
    with raises(AssertionError, "no model"):
        frame.collect()
    assert len(letters()) == 2


def test_a_letter_says_when_where_and_why_and_keeps_the_row(path, letters, caplog):
    pf.config.set("pipeline.name", "daily")
    row = {
        "word": 'a "b"\né',
        "amount": Decimal("1.50"),
        "ratio": float("inf"),
        "raw": b"\x00\xff",
        "at": datetime(2026, 1, 2, 3, 4),
        "parts": [{"n": None}, {"n": 1}],
    }
    assert pf.from_arrow(pa.Table.from_pylist([row])).filter(NUMBER > 0).collect() == []
    (letter,) = letters()
    assert datetime.now(UTC) - datetime.fromisoformat(letter.pop("time")) < timedelta(minutes=1)
    assert "CAST" in letter.pop("error").upper()
    spelled = {"amount": "1.50", "ratio": "inf", "raw": "\\x00ff", "at": "2026-01-02 03:04:00"}
    assert letter == {
        "version": 1,
        "job": "daily",
        "step": "operator filter",
        "kind": "+I",
        "row": row | spelled,
    }
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert str(path) in caplog.text


def test_the_file_may_be_moved_away_or_end_in_half_a_line(db, path, letters):
    stream = db.open(db.read(**LATEST).select("id", 9 % col("qty")))
    path.unlink()
    db.execute("INSERT INTO items VALUES (2, 0), (3, 1)")
    stream.through(3)
    assert [letter["row"]["id"] for letter in letters()] == [2]
    path.write_text('{"version"')
    db.execute("INSERT INTO items VALUES (4, 0), (5, 1)")
    stream.through(5)
    assert json.loads(path.read_text().splitlines()[1])["row"]["id"] == 4


def test_a_row_that_cannot_be_kept_is_not_passed_over(db, path):
    stream = db.open(db.read(**LATEST).select("id", 9 % col("qty")))
    path.unlink()
    path.mkdir()
    db.execute("INSERT INTO items VALUES (2, 0), (3, 1)")
    assert stream.fails(pf.Error, "dead letters", path) == []
    with raises(pf.Error, "dead letters", path):
        pf.range(1).collect()


def failure_of(db, frame):
    with pytest.raises((pf.DataError, ValueError)) as caught:
        frame.write_hologres(table_name="result", **db.login).wait(DEADLINE)
    return " ".join([str(caught.value), *getattr(caught.value, "__notes__", [])])


def when_bad(qty):
    return (col("word") == "x").then(qty, 1).alias("qty")


FAILURES = {
    "source": lambda rows: rows.select("id", "qty"),
    "formula": lambda rows: rows.select("id", NUMBER.alias("qty")),
    "function": lambda rows: rows.select("id", parse().alias("qty")),
    "misfit": lambda rows: rows.select("id", when_bad(HUGE)),
    "refusal": lambda rows: rows.select("id", when_bad(-1)),
}


@pytest.mark.parametrize("cause", FAILURES)
def test_a_job_that_would_fail_in_each_run_names_the_way_past(db, tmp_path, cause):
    create_words(db, (0, "x", HUGE))
    db.execute("CREATE TABLE result (id int PRIMARY KEY, qty int CHECK (qty > 0))")
    frame = FAILURES[cause](read_words(db))
    assert OPT_IN not in failure_of(db, frame)
    pf.config.set("execution.checkpointing.dir", str(tmp_path / "checkpoints"))
    assert failure_of(db, frame).count(OPT_IN) == 1


@pytest.mark.parametrize("cause", FAILURES)
def test_a_job_that_has_failed_goes_on_once_it_has_dead_letters(db, tmp_path, request, cause):
    pf.config.set("execution.checkpointing.dir", str(tmp_path / "checkpoints"))
    create_words(db, (0, "1", 1))
    db.execute("CREATE TABLE result (id int PRIMARY KEY, qty int CHECK (qty > 0))")
    frame = FAILURES[cause](read_words(db))
    with db.write(frame) as job:
        db.wait_for_rows(job, [(0, 1)])
    db.execute(f"INSERT INTO words VALUES (1, '1', 1), (2, 'x', {HUGE}), (3, '1', 1)")
    failure_of(db, frame)
    letters = request.getfixturevalue("letters")
    db.wait_for_rows(db.write(frame), [(0, 1), (1, 1), (3, 1)])
    assert {letter["row"]["id"] for letter in letters()} == {2}


def test_no_row_is_lost_with_a_letter_that_could_not_be_written(db, tmp_path, path):
    pf.config.set("execution.checkpointing.dir", str(tmp_path / "checkpoints"))
    create_words(db, (0, "1", 1))
    db.execute("CREATE TABLE result (id int PRIMARY KEY, qty int)")
    frame = read_words(db).select("id", "qty")
    job = db.write(frame)
    db.wait_for_rows(job, [(0, 1)])
    path.unlink()
    path.mkdir()
    db.execute(f"INSERT INTO words VALUES (1, '', 1), (2, '', {HUGE})")
    with raises(pf.Error, "dead letters"):
        job.wait(DEADLINE)
    path.rmdir()
    db.wait_for_rows(db.write(frame), [(0, 1), (1, 1)])


def test_a_group_is_left_out_while_its_sum_does_not_fit(db, tmp_path, request):
    pf.config.set("execution.checkpointing.dir", str(tmp_path / "checkpoints"))
    db.execute("CREATE TABLE result (id int PRIMARY KEY, qty int)")
    totals = db.read().group_by((col("id") % 2).alias("id")).agg(col("qty").sum.alias("qty"))
    with db.write(totals) as job:
        db.wait_for_rows(job, [(1, 10)])
    db.execute("INSERT INTO items VALUES (3, 2147483647), (2, 20)")
    assert OPT_IN in failure_of(db, totals)
    letters = request.getfixturevalue("letters")
    job = db.write(totals)
    db.wait_for_rows(job, [(0, 20)])
    db.execute("INSERT INTO items VALUES (5, 1), (4, 1)")
    db.wait_for_rows(job, [(0, 21)])
    db.execute("DELETE FROM items WHERE id = 3")
    db.wait_for_rows(job, [(0, 21), (1, 11)])
    assert [letter["row"] for letter in letters()] == [{"id": 1}]


def test_so_is_a_final_sum(letters):
    frame = pf.from_dict({"shop": ["a", "a", "b"], "qty": [2**62, 2**62, 1]})
    assert rows_of(frame.group_by("shop").agg(col("qty").sum)) == [("b", 1)]
    assert frame.agg(col("qty").sum).collect() == []
    assert [letter["row"] for letter in letters()] == [{"shop": "a"}, {}]
    assert "does not fit" in letters()[0]["error"]


def test_a_value_that_is_too_long_for_a_folders_name_is_a_bad_row(tmp_path, letters):
    job = words("a", "x" * 300, "b").write_json(tmp_path / "out", partition_by="word")
    assert sorted(folder.name for folder in (tmp_path / "out").iterdir()) == ["word=a", "word=b"]
    assert [letter["row"]["id"] for letter in letters()] == [1]
    assert job.metrics()["sink.rows_written"] == 2


def test_a_bad_row_with_nanoseconds_is_recorded_whole(letters):
    times = pa.array([1, 2], pa.timestamp("ns"))
    frame = pf.from_arrow(pa.table({"word": ["1", "two"], "at": times}))
    assert frame.select("at", n=NUMBER).to_arrow()["n"].to_pylist() == [1]
    assert [letter["row"]["at"] for letter in letters()] == ["1970-01-01 00:00:00.000000002"]
