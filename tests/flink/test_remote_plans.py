"""The invariant on a cluster: each table of a job equals PostgreSQL's answer to the same query."""

import os
import random

import pytest
from database import LATEST
from random_plans import COLUMNS, fill, random_history, random_plans, table
from submitting import settle_table

import tailrace as pf
from tailrace import DataType, col, lit
from tailrace.expressions import concat_ws, current_timestamp

pytestmark = pytest.mark.timeout(600)

SEEDS = range(int(os.environ.get("TAILRACE_TEST_SEEDS", "1")))
ROWS = 12


class Job:
    """Gathers writes, since it is a job that costs time on a cluster."""

    def __init__(self, db):
        self._db, self._writes, self._queries = db, pf.create_statement_set(), {}

    def keep(self, frame, query, columns, key):
        name = f"result_{len(self._queries)}"
        self._db.create_table(name, f"{columns}, PRIMARY KEY ({', '.join(key)})")
        login = self._db.login
        frame.write_hologres(table_name=name, primary_key=key, statement_set=self._writes, **login)
        self._queries[name] = query

    def count(self, frame, query):
        """Keeps how often each row is there, which a wrong retraction spoils for good."""
        shown = [col(name).cast(DataType.string()).if_null("-") for name in frame.columns]
        cells = ", ".join(f"coalesce({name}::text, '-')" for name in frame.columns)
        self.keep(
            frame.select(line=concat_ws("|", *shown)).group_by("line").agg(n=lit(1).count),
            f"SELECT concat_ws('|', {cells}), count(*) FROM ({query}) t GROUP BY 1",
            "line text, n bigint",
            ["line"],
        )

    def start(self):
        self.text = self._writes.to_flink_sql()
        self._job = self._writes.execute()
        return self._job

    def settle(self):
        for name, query in self._queries.items():
            print(name, query)  # Shown if it fails.
            settle_table(self._job, self._db, name, query)


def stage_random_plans(db, rng, tables):
    job = Job(db)
    for _ in range(6):
        job.count(*random_plans(rng, tables, rng.randint(2, 4))[-1])
    return job


@pytest.fixture
def filled(db):
    for salt, name in enumerate("abc", 1):
        db.create_table(name, COLUMNS)
        db.execute(fill(name, ROWS, salt))


@pytest.mark.usefixtures("filled")
@pytest.mark.parametrize("seed", SEEDS)
def test_bounded_plans(db, remote, seed):
    remote.target(db)
    rng = random.Random(f"bounded {seed}")
    job = stage_random_plans(db, rng, [table(db.scan(name), name) for name in "abc"])
    job.count(db.scan("a").limit(5).select(one=lit(1)), "SELECT 1 AS one FROM a LIMIT 5")
    job.count(db.scan("a").drop_duplicates("k").select("k"), "SELECT DISTINCT k FROM a")
    most, least = db.scan("a").agg(most=col("id").max), db.scan("a").agg(least=col("id").min)
    job.count(
        most.join(least, left_on="most", right_on="least", how="left"),
        "SELECT max(id) AS most, NULL AS least FROM a",
    )
    # The dimension is declared as a stream, which is the default.
    names = db.read("b").select(k=col("id"), name=col("s"))
    job.count(
        db.scan("a").join_asof(names, by="k").select("id", "name"),
        "SELECT a.id, b.s AS name FROM a JOIN b ON a.k = b.id",
    )
    job.start()
    job.settle()


@pytest.mark.usefixtures("filled")
@pytest.mark.parametrize("seed", SEEDS)
def test_plans_of_streams(db, remote, seed):
    remote.target(db)
    rng = random.Random(f"streams {seed}")
    # Each filter that Flink pushed down would make one more read, and so two more slots.
    pf.config.set("table.optimizer.source.predicate-pushdown-enabled", False)
    upserts = db.read("b", binlog_change_log_mode="UPSERT")
    tables = [table(db.scan("c"), "c"), table(upserts, "b"), table(db.read("a"), "a")]
    job = stage_random_plans(db, rng, tables)
    with job.start():
        for _ in range(3):
            job.settle()
            for statement in random_history(rng, "ab", ROWS, 15):
                db.execute(statement)
        job.settle()
        db.execute("DELETE FROM a; DELETE FROM b")
        job.settle()


@pytest.fixture
def star(db):
    db.create_table("facts", "id int PRIMARY KEY, k int, flag int")
    db.create_table("names", "k int PRIMARY KEY, name text")
    db.create_table("tags", "k bigint, tag int, name text, PRIMARY KEY (k, tag)")
    db.execute("""
        INSERT INTO facts SELECT n, nullif(n % 7, 6), n % 3 FROM generate_series(0, 19) n;
        INSERT INTO names SELECT n, 'n' || n FROM generate_series(0, 4) n;
        INSERT INTO tags SELECT n % 4, n / 4, 't' || n FROM generate_series(0, 9) n""")


def change_dimensions_under(job, db):
    """Each fact changes after its dimension, so its retraction is given another match."""
    with job.start():
        job.settle()
        db.execute("""
            UPDATE names SET name = 'n' || (k + 1) WHERE k < 3;
            DELETE FROM names WHERE k = 3;
            INSERT INTO names VALUES (5, 'n5');
            DELETE FROM tags WHERE k = 0 OR (k, tag) = (1, 1);
            UPDATE tags SET name = 'other' WHERE k = 2;
            INSERT INTO tags VALUES (3, 7, 'more'), (4, 0, 'first');
            DELETE FROM facts WHERE id < 7;
            UPDATE facts SET flag = (flag + 1) % 3""")
        job.settle()
        db.execute("UPDATE facts SET k = id % 5, id = id + 100 * (id % 2)")
        job.settle()
        db.execute("TRUNCATE names, tags; DELETE FROM facts")
        job.settle()


@pytest.mark.usefixtures("star")
def test_lookups_that_are_written_by_their_rows_key(db, remote):
    remote.target(db, checkpoints=True)
    job, names = Job(db), db.read("names")
    columns = "id int, k int, flag int, name text"
    for mode in ("ALL", "UPSERT"):
        facts = db.read("facts", binlog_change_log_mode=mode)
        for how, condition in [("left", None), ("inner", None), ("left", "name <> 'n2'")]:
            rows = facts.join_asof(names, by="k", how=how)
            query = f"SELECT id, k, flag, name FROM facts {how} JOIN names USING (k)"
            if condition:
                rows, query = rows.filter(condition), f"{query} WHERE {condition}"
            job.keep(rows, query, columns, ["id"])
        query = "SELECT * FROM facts WHERE flag + 0 > 0"
        job.keep(facts.filter("flag + 0 > 0"), query, "id int, k int, flag int", ["id"])
    change_dimensions_under(job, db)
    assert "'table.exec.sink.upsert-materialize' = 'NONE'" in job.text


@pytest.mark.usefixtures("star")
def test_lookups_whose_retractions_are_read_whole(db, remote):
    remote.target(db)
    job, facts, names, tags = Job(db), db.read("facts"), db.read("names"), db.read("tags")
    joined = "SELECT id, k, flag, {} FROM facts {} JOIN {} USING (k)"
    for how in ("inner", "left"):
        job.count(facts.join_asof(tags, by="k", how=how), joined.format("tag, name", how, "tags"))
    job.keep(
        facts.join_asof(tags, by="k").select("id", "tag", "name"),
        "SELECT id, tag, name FROM facts JOIN tags USING (k)",
        "id int, tag int, name text",
        ["id", "tag"],
    )
    twice = facts.union_all(facts).join_asof(names, by="k", how="left")
    job.count(twice, " UNION ALL ".join([joined.format("name", "left", "names")] * 2))
    some = names.filter("name <> 'n2'").select(key=col("k"), name=col("name").upper_case + "!")
    job.count(
        facts.join_asof(some, by=(col("k") == col("key")) & (col("flag") < col("key")), how="left"),
        """SELECT id, f.k, flag, n.k AS key, upper(name) || '!' AS name FROM facts f
            LEFT JOIN names n ON f.k = n.k AND flag < n.k AND name <> 'n2'""",
    )
    stamped = facts.with_column("at", current_timestamp()).group_by("at").agg(n=lit(1).count)
    job.count(
        stamped.agg(n=col("n").sum0, filled=(lit(1).count > 0).then(1, 0)),
        "SELECT count(*) AS n, sign(count(*)) AS filled FROM facts",
    )
    change_dimensions_under(job, db)


@pytest.mark.usefixtures("star")
def test_streams_of_other_kinds(db, remote):
    db.create_table("loose", "k int, flag int", (1, 1), (1, 1), (2, 0))
    odd = "it's `a`; --\\ 名"
    db.create_table("odd", f'id int PRIMARY KEY, "{odd}" text', (1, odd), (2, "other"))
    remote.target(db)
    job = Job(db)
    later = db.read("facts", **LATEST).group_by("k").agg(n=lit(1).count)
    job.count(later, "SELECT k, count(*) AS n FROM facts WHERE flag > 2 GROUP BY k")
    schema = {"id": DataType.int32(), "k": DataType.int32(), "hg_binlog_lsn": DataType.int64()}
    with_positions = db.read("facts", schema=schema, primary_key="id").group_by("hg_binlog_lsn")
    job.count(
        with_positions.agg(n=lit(1).count).agg(n=col("n").sum0), "SELECT count(*) AS n FROM facts"
    )
    job.count(db.read("facts", columns=["flag"]), "SELECT flag FROM facts")
    events = db.read("facts", binlog_change_log_mode="ALL_AS_APPEND_ONLY").select("id")
    job.count(events.drop_duplicates(), "SELECT generate_series(0, 19) AS id")
    job.count(
        db.read("loose").join_asof(db.read("names"), by="k"),
        "SELECT k, flag, name FROM loose JOIN names USING (k)",
    )
    job.count(db.read("odd").filter(col(odd) == odd).select("id"), "SELECT 1 AS id")
    held = pf.from_dict({"k": [1, 2, None], "label": ["a", "longer", None]})
    job.count(
        db.read("facts").join(held, on="k").select("id", "label"),
        "SELECT id, label FROM facts JOIN (VALUES (1, 'a'), (2, 'longer')) v (k, label) USING (k)",
    )
    job.count(pf.range(3).agg(n=lit(1).count), "SELECT 3 AS n")
    with job.start():
        job.settle()
        db.execute("""
            UPDATE facts SET flag = 3 WHERE id < 10;
            DELETE FROM facts WHERE id % 4 = 0;
            DELETE FROM names WHERE k = 2;
            DELETE FROM loose WHERE k = 2 OR ctid = (SELECT min(ctid) FROM loose)""")
        job.settle()
