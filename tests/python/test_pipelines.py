"""The invariant, end to end: a table kept through stream, filter and lookup equals the same SQL."""

import random

import pytest
from checks import wait_until

from tailrace import col

# The dimension's key, and the result's.
SHAPES = {
    "by the fact's key": ("qty", "id"),
    "one to many": ("qty, tag", "id, tag"),
    "by a key of both": ("qty", "id, name"),
}
IF_NEW = "ON CONFLICT DO NOTHING"


def random_history(rng, steps, table_changes):
    for _ in range(steps):
        key, qty = rng.randrange(12), rng.choice(["NULL", *range(8)])
        if table_changes and rng.random() < 0.3:
            yield rng.choice(
                [
                    f"UPDATE dim SET name = 'n{rng.randrange(99)}' WHERE qty = {qty}",
                    f"DELETE FROM dim WHERE qty = {qty}",
                    f"INSERT INTO dim VALUES ({key % 8}, {key % 2}, 'n{key}') {IF_NEW}",
                ]
            )
        yield rng.choice(
            [
                f"INSERT INTO facts VALUES ({key}, {qty}, {rng.randrange(4)}) {IF_NEW}",
                f"UPDATE facts SET qty = {qty} WHERE id % 3 = {key % 3}",
                f"UPDATE facts SET flag = {rng.randrange(4)} WHERE id = {key}",
                f"DELETE FROM facts WHERE id = {key}",
            ]
        )


@pytest.mark.parametrize("dimension_changes", [False, True], ids=["still", "changing"])
@pytest.mark.parametrize("mode", ["ALL", "UPSERT"])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("how", ["inner", "left"])
def test_the_result_table_equals_the_query(either, how, shape, mode, dimension_changes):
    rng = random.Random(f"{how} {shape} {mode} {dimension_changes}")
    dimension_key, result_key = SHAPES[shape]
    either.create_table("facts", "id int PRIMARY KEY, qty int, flag int")
    either.create_table("dim", f"qty int, tag int, name text, PRIMARY KEY ({dimension_key})")
    either.create_table(
        "result", f"id int, qty int, tag int, name text, PRIMARY KEY ({result_key})"
    )
    either.execute("""
        INSERT INTO facts SELECT n, n % 8, n % 4 FROM generate_series(0, 5) n;
        INSERT INTO dim SELECT n % 6, n / 6, 'n' || n FROM generate_series(0, 9) n
            ON CONFLICT DO NOTHING""")

    facts = either.read(
        "facts", binlog_change_log_mode=mode, binlog_batch_size=rng.choice([1, 3, 512])
    )
    cache = "None" if dimension_changes else rng.choice(["None", "LRU"])
    dimension = either.read(
        "dim", cache=cache, cache_size=4, lookup_batch_size=rng.choice([2, 256])
    )
    # NULL cannot be in a key, and otherwise the filter keeps the rows that have no match.
    keeps = "(name = 'n3') IS NOT TRUE" if result_key == "id" else "name <> 'n3'"
    joined = (
        facts.filter(col("flag") > 0)
        .join_asof(dimension, by="qty", how=how)
        .filter((col("name") == "n3").is_not_true if result_key == "id" else col("name") != "n3")
        .select("id", "qty", "tag", "name")
    )
    job = either.write(
        joined, insert_batch_size=rng.choice([1, 512]), deduplication=rng.random() < 0.7
    )

    query = f"""
        SELECT id, qty, tag, name FROM facts {how} JOIN dim USING (qty)
        WHERE flag > 0 AND {keeps}"""
    for _ in range(3):
        for statement in random_history(rng, 25, dimension_changes):
            either.execute(statement)
        if dimension_changes:
            # Each live fact is looked up once more. Any row from an earlier match is then stranded.
            either.execute("UPDATE facts SET flag = flag + 4 * sign(flag)")
        either.wait_for_rows(job, query)

    either.execute("DELETE FROM facts")
    either.wait_for_rows(job, [])
    wait_until(lambda: job.metrics().get("state.keys", 0) == 0)
