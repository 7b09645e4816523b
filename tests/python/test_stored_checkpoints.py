"""A checkpoint of each format version opens, and its job ends with the right rows.

Each was made by running `write` slowly, and stopping it half-way.
"""

import shutil
from pathlib import Path

import pytest
from checks import bag

import tailrace as pf
from tailrace import DataType, col

STORED = Path(__file__).parents[1] / "vectors" / "checkpoints"
ROWS = 300

QUERY = f"""
    WITH t AS (SELECT n, n % 3 AS k, n % 7 AS v FROM generate_series(1, {ROWS}) n),
        latest AS (SELECT DISTINCT ON (v) v, n AS last FROM t ORDER BY v, n DESC)
    SELECT k::bigint, sum(n)::bigint, count(DISTINCT v), min(last)::bigint, sum(n / 4.0)::float8
    FROM t JOIN latest USING (v) GROUP BY k"""


def write(database, rows_per_second):
    """Its plan has each kind of state, and an input that has not ended."""
    options = {"rows-per-second": rows_per_second, "fields.n.kind": "sequence"}
    options |= {"fields.n.start": 1, "fields.n.end": ROWS}
    numbers = pf.read_generic("datagen", schema={"n": DataType.int64()}, options=options)
    rows = numbers.with_columns(k=col("n") % 3, v=col("n") % 7)
    latest = rows.drop_duplicates("v", keep="last", order_by="n").select("v", last=col("n"))
    totals = (
        rows.join(latest, on="v")
        .group_by("k")
        .agg(
            total=col("n").sum,
            kinds=col("v").count.distinct,
            least=col("last").min,
            quarter=(col("n").cast(DataType.float64()) / 4).sum,
        )
    )
    database.create_table(
        "result", "k bigint PRIMARY KEY, total bigint, kinds bigint, least bigint, quarter float8"
    )
    return database.write(totals)


@pytest.mark.parametrize("version", sorted(STORED.iterdir()), ids=lambda folder: folder.name)
def test_a_stored_job_goes_on(db, tmp_path, version):
    pf.config.set("execution.checkpointing.dir", shutil.copytree(version, tmp_path / "copy"))
    job = write(db, rows_per_second=100_000)
    assert 0 < job.metrics()["source.rows_read"] < ROWS
    assert bag(db.contents()) == bag(db.rows(QUERY))
