"""A job that reads or writes MaxCompute is killed, and goes on from its checkpoint."""

from contextlib import ExitStack

import pytest
from crashing import Program
from lake import numbered

DAY = 24 * 3600
ROWS = 20_000
COPY = """
    for key, value in settings.items():
        pf.config.set(key, value)
    rows = pf.read_odps(table_name="p", schema="infer", **login, **reading)
    rows.write_odps(table_name="copy", **login, **writing)
"""
# Its sink shows each checkpoint at once, so a test can see how far a scan has got.
PRINT = """
    for key, value in settings.items():
        pf.config.set(key, value)
    pf.config.set("tailrace.max-concurrent-requests", 1)
    rows = pf.read_odps(table_name="p", schema="infer", **login, **reading)
    both = pf.create_statement_set()
    rows.select("id").write_generic("print", statement_set=both)
    rows.write_odps(table_name="copy", statement_set=both, **login)
    both.execute()
"""
FOLLOW = {"start_partition": "ds=1", "subscribe_interval_in_sec": 1}
SOON = {"flush_interval_ms": 100}
STORAGE = {"use_arrow": True, "quota_name": "pay-as-you-go"}


@pytest.fixture
def program(tmp_path, odps):
    with ExitStack() as stack:

        def make(script=COPY, reading=None, writing=None):
            values = {"reading": reading or {}, "writing": writing or {}, "settings": {}}
            return stack.enter_context(Program(tmp_path, script, login=odps.login(), **values))

        yield make


def create_copy(odps, **options):
    types = {"id": "bigint", "name": "string", "ds": "string"}
    odps.create_table("copy", types=types, **options)


def create_days(odps, *counts):
    """The table `p`, with partitions from ds=1 on, and ids from 0 on."""
    types = {"id": "bigint", "name": "string", "ds": "string"}
    odps.create_table("p", types=types, partitioned_by="ds")
    for day, count in enumerate(counts):
        odps.write("p", numbered(count, sum(counts[:day])), partition=f"ds={day + 1}")


def wait_for_copy(job, odps, ids):
    job.wait_until(lambda: odps.stored_ids("copy") == list(ids))


def killed_amid_a_scan(odps, program, **reading):
    """Leaves a checkpoint that has all of ds=1 and a part of ds=2, and nothing of ds=3."""
    create_days(odps, 10, ROWS, 10)
    create_copy(odps)
    job = program(PRINT, reading | {"compress_algorithm": "RAW"})
    is_large = {"where": lambda sent: sent.partition in (None, "", "ds=2")}
    with odps.faults.hold("*.read", 250_000, **is_large):
        job.start(threads=1).wait_until(lambda: job.output().count("\n") > 100)
        job.kill()
    assert job.output().count("\n") < ROWS
    return job


@pytest.mark.parametrize("hours_down", [0, 25])
def test_a_download_goes_on_at_the_exact_row(odps, program, hours_down):
    job = killed_amid_a_scan(odps, program)
    odps.advance_clock(hours_down * 3600)
    before = len(odps.sent("download.read"))
    job.values["reading"] = STORAGE  # It is too late to change the transport, but no error.
    job.run(threads=3)
    assert odps.stored_ids("copy") == list(range(ROWS + 20))
    again = odps.sent("download.read")[before:]
    assert {sent.partition for sent in again} == {"ds=2", "ds=3"}
    assert not again[0].query["rowrange"].startswith("(0,")


def test_a_read_of_the_storage_api_goes_on_at_the_exact_row(odps, program):
    job = killed_amid_a_scan(odps, program, **STORAGE)
    job.values["reading"] = {}
    job.run(threads=3)
    assert odps.stored_ids("copy") == list(range(ROWS + 20))
    assert len(odps.sent("storage.create")) == 1


def test_a_session_of_the_storage_api_that_has_expired_is_an_error(odps, program):
    job = killed_amid_a_scan(odps, program, **STORAGE)
    odps.advance_clock(2 * DAY)
    job.fails("ContinuityError", "24 hours", "use_arrow", "retire")
    assert odps.stored_ids("copy") == []


@pytest.mark.parametrize("hours_down", [0, 25])
def test_a_half_read_partition_that_was_rewritten_is_an_error(odps, program, hours_down):
    job = killed_amid_a_scan(odps, program)
    odps.write("p", numbered(ROWS + 1, 100_000), partition="ds=2", overwrite=True)
    odps.advance_clock(hours_down * 3600)
    job.fails("ContinuityError", "ds=2", "SKIP", "retire")


@pytest.mark.parametrize("setting", ["tailrace.on-truncate", "tailrace.on-dropped-partition"])
def test_the_setting_that_an_error_names_gets_a_scan_past_it(odps, program, setting):
    job = killed_amid_a_scan(odps, program)
    if "truncate" in setting:
        odps.write("p", numbered(0), partition="ds=2", overwrite=True)
    else:
        odps.drop_partition("p", "ds=2")
    job.fails("ds=2", setting)
    job.values["settings"] = {setting: "ignore"}
    job.run()
    assert job.errors().count(setting) == 1
    copied = odps.stored_ids("copy")
    assert copied == [*range(len(copied) - 10), *range(ROWS + 10, ROWS + 20)]


def test_an_incremental_read_keeps_to_its_first_start_and_reads_each_partition_once(odps, program):
    create_days(odps, 5, 5)
    create_copy(odps, partitioned_by="ds")
    job = program(reading=FOLLOW, writing=SOON).start()
    wait_for_copy(job, odps, range(10))
    job.kill()
    odps.write("p", numbered(5, 10), partition="ds=3")
    odps.write("p", numbered(5, 15), partition="ds=4")
    odps.advance_clock(3600)
    job.values["reading"] = FOLLOW | {"start_partition": "ds=4"}
    wait_for_copy(job.start(threads=1), odps, range(20))
    job.kill()
    odps.write("p", numbered(1, 20), partition="ds=1")
    job.fails("ContinuityError", "ds=1", "has changed")
    assert odps.stored_ids("copy") == list(range(20))


def test_a_partition_whose_truncation_is_ignored_is_read_when_it_is_filled_again(odps, program):
    create_days(odps, 5)
    create_copy(odps)
    job = program(reading=FOLLOW, writing=SOON)
    job.values["settings"] = {"tailrace.on-truncate": "ignore"}
    wait_for_copy(job.start(), odps, range(5))
    odps.write("p", numbered(0), partition="ds=1", overwrite=True)
    job.wait_until(lambda: "ds=1 was truncated" in job.errors())
    odps.write("p", numbered(5, 5), partition="ds=1")
    wait_for_copy(job, odps, range(10))


MOMENTS = {
    "amid the upload": ("write", {"after": True}),
    "before a commit": ("commit", {}),
    "after a commit": ("commit", {"after": True}),
    "between two commits": ("commit", {"skip": 1}),
}


def kill_at(odps, job, kind, moment):
    """The request that is held is then lost, or else its answer."""
    operation, when = MOMENTS[moment]
    with odps.faults.hold(f"{kind}.{operation}", **when) as hold:
        job.start()
        hold.wait()
        job.kill()


@pytest.mark.parametrize("moment", MOMENTS)
@pytest.mark.parametrize("overwrite", [False, True], ids=["append", "overwrite"])
def test_a_bounded_upload_to_several_partitions_is_published_once(odps, program, moment, overwrite):
    create_days(odps, 5, 5)
    create_copy(odps, partitioned_by="ds")
    odps.write("copy", {"id": [-1]}, partition="ds=1")
    job = program(writing={"overwrite": overwrite})
    kill_at(odps, job, "upload", moment)
    job.run()
    assert odps.stored_ids("copy") == list(range(0 if overwrite else -1, 10))


@pytest.mark.parametrize("moment", ["before a commit", "after a commit"])
def test_a_table_that_was_overwritten_is_not_emptied_by_the_next_run(odps, program, moment):
    create_days(odps, 5)
    create_copy(odps)
    odps.write("copy", {"id": [-1]})
    job = program(writing={"overwrite": True})
    kill_at(odps, job, "upload", moment)
    job.run()
    assert odps.stored_ids("copy") == list(range(5))


def test_a_commit_that_never_arrived_is_sent_by_the_next_run_or_else_reported(odps, program):
    create_days(odps, 5)
    create_copy(odps)
    job = program()
    refusal = odps.faults.fail("upload.commit", "NoPermission", times=None)
    job.fails("NoPermission")
    refusal.disarm()
    odps.advance_clock(2 * DAY)
    job.fails("ContinuityError", "24 hours", "not written")


@pytest.mark.parametrize("moment", ["amid the upload", "before a commit", "after a commit"])
@pytest.mark.parametrize("kind", ["upload", "upsert"])
def test_an_endless_write_loses_and_doubles_nothing(odps, program, kind, moment):
    create_days(odps, 5)
    create_copy(odps, **{"primary_key": "id"} if kind == "upsert" else {})
    job = program(reading=FOLLOW, writing=SOON | {"enable_upsert": kind == "upsert"})
    kill_at(odps, job, kind, moment)
    if kind == "upsert":  # It needs nothing of the session that was left.
        odps.faults.fail("upsert.*", "UpsertSessionNotFound", times=None, where=left_by(odps))
    odps.write("p", numbered(5, 5), partition="ds=2")
    wait_for_copy(job.start(), odps, range(10))


def left_by(odps):
    sessions = {sent.query.get("upsertid") for sent in odps.requests} - {None}
    return lambda sent: sent.query.get("upsertid") in sessions


def test_a_stream_upload_needs_leave_to_write_rows_twice(odps, program):
    create_days(odps, 5)
    create_copy(odps)
    job = program(writing={"use_stream_tunnel": True})
    job.fails("UnsupportedError", "use_stream_tunnel", "mode='AT_LEAST_ONCE'")
    assert not odps.sent("download.create")
    job.values["settings"] = {"execution.checkpointing.mode": "AT_LEAST_ONCE"}
    kill_at(odps, job, "stream", "amid the upload")
    job.run()
    assert odps.stored_ids("copy") == sorted([*range(5)] * 2)
