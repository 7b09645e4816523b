"""The invariant: folding a random plan's output gives PostgreSQL's answer to the same query.

TAILRACE_TEST_SEEDS sets how many plans each test tries.
"""

import os
import random
import threading
from collections import Counter
from contextlib import contextmanager

import pytest
from checks import DEADLINE, explained, wait_until
from random_plans import COLUMNS, fill, random_history, random_plans, table

import tailrace as pf
from tailrace import col

SEEDS = range(int(os.environ.get("TAILRACE_TEST_SEEDS", "24")))
# Enough for several threads to share a batch.
MANY_ROWS = 24_000


def start(db, rng, seed):
    """Fills the tables `a`, `b` and `c`, and gives their size."""
    rows = MANY_ROWS if seed % 12 == 11 else rng.choice([4, 12, 30])
    pf.config.set("parallelism.default", str(rng.choice([1, 2, 5])))
    for salt, name in enumerate("abc", 1):
        db.create_table(name, COLUMNS)
        db.execute(fill(name, rows, salt))
    return rows


def plans_over(rng, tables, rows):
    """Few plans over many rows give a result of a size that a test can check."""
    while True:
        plans = random_plans(rng, tables, rng.randint(1, 3 if rows == MANY_ROWS else 6))
        if rows < MANY_ROWS or not any("count(" in plan.sql for plan in plans[:-1]):
            return plans


def streams(db, rng, rows):
    def follow(name):
        return db.read(
            name,
            binlog_change_log_mode=rng.choice(["ALL", "UPSERT"]),
            binlog_batch_size=512 if rows == MANY_ROWS else rng.choice([1, 3, 512]),
        )

    return [table(db.scan("c"), "c"), table(follow("b"), "b"), table(follow("a"), "a")]


@contextmanager
def folding(frame):
    """Gives a function that waits until the frame's live rows are those of a list."""
    live, changed, failures = Counter(), threading.Condition(), []
    batches = frame.iter_batches(batch_size=10**6, batch_format="pyarrow", include_row_kind=True)

    def fold():
        try:
            for batch in batches:
                with changed:
                    for *row, kind in zip(*batch.to_pydict().values(), strict=True):
                        live[tuple(row)] += 1 if kind[0] == "+" else -1
                        assert live[tuple(row)] >= 0, f"{row} was retracted but never added"
                    changed.notify()
        except Exception as error:  # noqa: BLE001 - the waiting thread reports it
            failures.append(error)

    def wait_for(rows):
        wanted = Counter(rows)
        with changed:
            changed.wait_for(lambda: failures or +live == wanted, DEADLINE)
            assert not failures
            assert +live == wanted, explained(frame)

    thread = threading.Thread(target=fold)
    thread.start()
    try:
        yield wait_for
    finally:
        batches.close()
        thread.join()


@pytest.mark.parametrize("seed", SEEDS)
def test_a_bounded_plan_gives_the_final_rows(db, seed):
    rng = random.Random(f"bounded {seed}")
    rows = start(db, rng, seed)
    size = {} if rows == MANY_ROWS else {"fetch_size": rng.choice([1, 5, 512])}
    for plan in plans_over(rng, [table(db.scan(name, **size), name) for name in "abc"], rows)[3:]:
        found = zip(*plan.frame.to_arrow().to_pydict().values(), strict=True)
        assert Counter(found) == Counter(db.rows(plan.sql)), plan.sql


@pytest.mark.parametrize("seed", SEEDS)
def test_a_streams_changes_fold_to_the_query(db, seed):
    rng = random.Random(f"stream {seed}")
    rows = start(db, rng, seed)
    plan = plans_over(rng, streams(db, rng, rows), rows)[-1]
    # Upserts that no step has touched are folded by key, which other tests do.
    with folding(plan.frame.union_all(plan.frame.filter("FALSE"))) as wait_for:
        wait_for(db.rows(plan.sql))
        for _ in range(3):
            for statement in random_history(rng, "ab", rows, 3 if rows == MANY_ROWS else 15):
                db.execute(statement)
            wait_for(db.rows(plan.sql))
        db.execute("DELETE FROM a; DELETE FROM b")
        wait_for(db.rows(plan.sql))


@pytest.mark.parametrize("seed", SEEDS)
def test_each_table_of_one_job_equals_its_query(either, seed):
    """Two steps of one plan are written, by their own key and by one that the plan cannot know."""
    rng = random.Random(f"tables {seed}")
    rows = start(either, rng, 0)
    plans = plans_over(rng, streams(either, rng, rows), rows)
    first, second = plans[-1], rng.choice(plans[1:])
    either.create_table("totals", "id int PRIMARY KEY, n bigint, v bigint")
    either.create_table("best", "slot int PRIMARY KEY, k int, s text, v bigint")
    totals = first.frame.group_by(col("id").if_null(-1).alias("id")).agg(
        n=col("s").count, v=col("v").sum
    )
    best = second.frame.drop_duplicates("id", order_by=["v", "k", "s"]).select(
        (col("id").if_null(-1) * 2).alias("slot"), "k", "s", "v"
    )
    queries = {
        "totals": f"""SELECT coalesce(id, -1), count(s), sum(v)::bigint
            FROM ({first.sql}) t GROUP BY 1""",
        "best": f"""SELECT DISTINCT ON (id) coalesce(id, -1) * 2, k, s, v FROM ({second.sql}) t
            ORDER BY id, v NULLS FIRST, k NULLS FIRST, s NULLS FIRST""",
    }
    writes = pf.create_statement_set()
    for name, frame in {"totals": totals, "best": best}.items():
        frame.write_hologres(table_name=name, statement_set=writes, **either.login)

    with writes.execute() as job:
        for _ in range(2):
            for statement in random_history(rng, "ab", rows, 15):
                either.execute(statement)
            for name, query in queries.items():
                either.wait_for_rows(job, query, name)
        either.execute("DELETE FROM a; DELETE FROM b")
        for name, query in queries.items():
            either.wait_for_rows(job, query, name)
        if first.follows_streams_alone and second.follows_streams_alone:
            wait_until(lambda: job.metrics()["state.keys"] == 0)
