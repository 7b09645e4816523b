"""A job that reads or writes files, or data in memory, is killed and goes on."""

import itertools
import json
import shutil
from contextlib import ExitStack

import pytest
from crashing import Program

ROWS = 200_000
# It dies at the row `fatal`, after a pause that lets a checkpoint take the rows before.
PRELUDE = """
    import os, time
    import pyarrow as pa, pyarrow.compute as pc

    for key, value in settings.items():
        pf.config.set(key, value)
    if fatal is not None:
        pf.config.set("execution.checkpointing.interval", "10ms")
    schema = {"id": pf.DataType.int64()}

    @pf.udf(return_dtype=pf.DataType.int64(), func_type="arrow")
    def hazard(ids):
        if fatal is not None:
            time.sleep(0.05)
            if pc.any(pc.equal(ids, fatal)).as_py():
                os._exit(9)
        return ids

    def save(rows, **options):
        rows.select(hazard(pf.col("id")).alias("id")).write_json(target, **options)
"""
FOLLOW = """
    rows = pf.read_json(source, schema=schema, monitor_interval="20ms")
    save(rows, rolling_policy_check_interval="50ms")
"""
SCAN = """
    save(pf.read_json(source, schema=schema), mode=mode)
"""


@pytest.fixture
def source(tmp_path):
    (tmp_path / "source").mkdir()
    return tmp_path / "source"


@pytest.fixture
def target(tmp_path):
    (tmp_path / "target").mkdir()
    return tmp_path / "target"


@pytest.fixture
def program(tmp_path, source, target):
    defaults = {"source": str(source), "target": str(target), "mode": "append"}
    with ExitStack() as stack:
        yield lambda script, **values: stack.enter_context(
            Program(tmp_path, PRELUDE + script, settings={}, **defaults | {"fatal": None} | values)
        )


def put(folder, name, ids):
    (folder / ".new").write_text("".join(f'{{"id": {n}}}\n' for n in ids))
    (folder / ".new").rename(folder / f"{name}.json")


def ids_in(folder):
    lines = (line for file in folder.glob("*.json") for line in file.read_text().splitlines())
    return sorted(json.loads(line)["id"] for line in lines)


def staged_in(folder):
    return {path.name for path in folder.glob(".staged*")}


def crash(job):
    assert job.start(threads=1).wait() == 9, job.errors()
    job.values["fatal"] = None


@pytest.fixture
def half_read(program, source):
    """A scan that died near the end of b.json, with c.json still to come."""
    put(source, "a", [-1])
    put(source, "b", range(3 * ROWS))
    put(source, "c", [-2])
    job = program(SCAN, fatal=3 * ROWS - 1)
    crash(job)
    return job


def test_a_scan_goes_on_within_a_file_and_needs_none_that_it_has_finished(
    half_read, source, target
):
    (source / "a.json").unlink()
    put(source, "d", [-3])  # Too late for this scan.
    half_read.run(threads=3)
    assert ids_in(target) == list(range(-2, 3 * ROWS))
    assert not staged_in(target)


@pytest.mark.parametrize(
    ("event", "setting"),
    [("changed", "tailrace.on-truncate"), ("gone", "tailrace.on-dropped-partition")],
)
def test_a_half_read_file_that_is_not_the_same_is_an_error_or_passed_over(
    half_read, source, target, event, setting
):
    if event == "gone":
        (source / "b.json").unlink()
    else:
        put(source, "b", range(3 * ROWS, 6 * ROWS))
    half_read.fails("ContinuityError", "b.json", event, setting)
    half_read.values["settings"] = {setting: "ignore"}
    half_read.run()
    assert half_read.errors().count(f"b.json has {event}") == 1
    found = ids_in(target)
    assert found == list(range(-2, len(found) - 2))
    assert 2 < len(found) < 3 * ROWS


@pytest.mark.parametrize("mode", ["append", "overwrite"])
def test_a_bounded_write_is_published_once(program, source, target, mode):
    put(source, "a", range(5))
    job = program(SCAN, mode=mode)
    for count in itertools.count(1):
        put(target, "old", [-1])
        if job.start(dies_at=("after sync", count)).wait() == 0:
            break
        job.run()
        assert ids_in(target) == list(range(0 if mode == "overwrite" else -1, 5))
        assert not staged_in(target)
        shutil.rmtree(job.folder)
        for file in target.iterdir():
            file.unlink()
    assert count > 2


def test_a_commit_that_fails_is_finished_by_the_next_run(program, source, target):
    put(source, "a", [1])
    (target / "ds=1").write_text("in the way of a partition")
    script = """
    rows = pf.read_json(source, schema=schema).with_column("ds", pf.lit("1"))
    rows.write_json(target, partition_by="ds")
    """
    job = program(script)
    job.fails("ds=1")
    (target / "ds=1").unlink()
    job.run()
    assert ids_in(target / "ds=1") == [1]


def test_a_followed_folder_gives_each_file_once_and_no_staged_file_is_left(program, source, target):
    others = {".staged-1-2-0", ".staged-other_job-1-2-0"}
    for name in others:
        (target / name).mkdir()
    job = program(FOLLOW.replace("50ms", "1h"))
    put(source, "a", range(ROWS))
    job.start().wait_until(lambda: staged_in(target) > others)
    job.kill()
    job.script = PRELUDE + FOLLOW
    for run, threads in enumerate([1, 3]):
        put(source, f"b{run}", [ROWS + run])
        job.start(threads=threads).wait_until(lambda n=ROWS + run: ids_in(target)[-1:] == [n])
        job.wait_until(lambda n=ROWS + run: len(ids_in(target)) > n and staged_in(target) == others)
        job.kill()
    assert ids_in(target) == list(range(ROWS + 2))


def test_generated_rows_go_on_at_another_speed_but_not_with_other_values(program, target):
    script = """
    options = {"fields.id.kind": "sequence", "fields.id.start": 0, "fields.id.end": last}
    save(pf.read_generic("datagen", schema=schema, options=options | {"rows-per-second": rate}))
    """
    job = program(script, last=9999, rate=5000, fatal=3000)
    crash(job)
    job.values |= {"last": 5, "rate": 10**6}
    job.fails("retire")
    job.values["last"] = 9999
    job.run()
    assert ids_in(target) == list(range(10_000))


def test_data_in_memory_goes_on_only_if_it_is_the_same(program, target):
    script = """
    table = pa.table({"id": [*range(999), last]})
    save(pf.from_arrow(pa.Table.from_batches(table.to_batches(size))))
    """
    job = program(script, last=999, size=100, fatal=950)
    crash(job)
    job.values |= {"last": 1000, "size": 70}
    job.fails("retire")
    job.values["last"] = 999
    job.run()
    assert ids_in(target) == list(range(1000))


def test_a_stream_that_can_be_read_only_once_is_refused(program, target):
    script = """
    save(pf.from_arrow(pa.table({"id": [1]}).to_reader()))
    """
    program(script).fails("UnsupportedError", "Arrow stream", "read_all")
    assert ids_in(target) == []
