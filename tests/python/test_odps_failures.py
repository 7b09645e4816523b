"""Reads of MaxCompute that break, expire or are changed under way."""

import signal

import pytest
from checks import ids_of, raises, wait_until
from lake import numbered

import tailrace as pf
from tailrace.sandbox import flipped, truncated

ROWS = 5000


@pytest.fixture
def big(odps):
    odps.create_table(
        "big", types={"id": "bigint", "name": "string", "ds": "string"}, partitioned_by="ds"
    )
    odps.write("big", numbered(ROWS), partition="ds=1")
    return lambda **options: odps.scan("big", **options)


def first_rows(odps):
    return [int(sent.query["rowrange"][1:].split(",")[0]) for sent in odps.sent("download.read")]


@pytest.mark.parametrize("fault", ["cut", "reset"])
def test_a_broken_download_resumes_at_the_exact_row(odps, big, fault):
    getattr(odps.faults, fault)("download.read", 30_000, times=2)
    assert ids_of(big(compress_algorithm="RAW")) == list(range(ROWS))
    starts = first_rows(odps)
    assert (len(starts), len(odps.sent("download.create"))) == (3, 1)
    if fault == "cut":  # A reset may take unread bytes with it.
        assert starts[0] < starts[1] < starts[2]


def test_a_read_that_lacks_only_its_trailer_is_not_complete(odps, big):
    odps.faults.cut("download.read", -3)
    assert ids_of(big(compress_algorithm="RAW")) == list(range(ROWS))
    assert first_rows(odps) == [0, ROWS - 1]


@pytest.mark.parametrize("algorithm", ["RAW", "ZLIB", "SNAPPY"])
@pytest.mark.parametrize("damage", [flipped(2000), truncated(500)], ids=["flipped", "truncated"])
def test_damage_is_noticed_and_read_again(odps, big, algorithm, damage):
    odps.faults.damage("download.read", damage)
    assert big(compress_algorithm=algorithm).to_arrow().select([0, 1]) == numbered(ROWS)
    assert len(first_rows(odps)) == 2


def test_a_broken_storage_split_is_read_again_without_repeats(odps, big):
    odps.faults.cut("storage.read", -2000)
    odps.faults.damage("storage.read", truncated(2000), skip=1)
    assert ids_of(big(use_arrow=True)) == list(range(ROWS))
    assert len(odps.sent("storage.read")) >= 2


def test_throttling_is_waited_out_and_passing_errors_are_retried(odps, big, caplog):
    odps.faults.throttle("download.create", times=2)
    odps.faults.throttle("download.read")
    odps.faults.fail("download.read", "RequestTimeTooSkewed", skip=1)
    odps.faults.fail("partitions", "InternalServerError")
    assert len(ids_of(big())) == ROWS
    assert caplog.text.count("FlowExceeded") == 3


def test_a_lasting_error_names_the_table_the_partition_the_rows_and_the_request(odps, big):
    odps.faults.fail("download.read", "DataStoreError", times=None)
    with raises(pf.Error, ".big, partition ds=1", f"rows 0 to {ROWS - 1}") as caught:
        big().collect()
    assert odps.sent("download.read")[0].id in str(caught.value)


def read_while(odps, frame, background, change):
    """Calls `change` when the download has broken half-way."""
    odps.faults.cut("download.read", 30_000)
    with odps.faults.hold(
        "download.read", where=lambda sent: "(0," not in sent.query["rowrange"]
    ) as hold:
        result = background(ids_of, frame)
        hold.wait()
        change()
    return result.result()


def test_an_expired_session_is_replaced_if_the_data_is_unchanged(odps, big, background):
    frame = big(compress_algorithm="RAW")
    ids = read_while(odps, frame, background, lambda: odps.advance_clock(25 * 3600))
    assert ids == list(range(ROWS))
    assert len(odps.sent("download.create")) == 2


@pytest.mark.parametrize("expires", [False, True])
def test_a_partition_that_changes_under_a_read_fails_it(odps, big, background, expires):
    def rewrite():
        odps.advance_clock(25 * 3600 * expires)
        odps.write("big", numbered(ROWS, first=ROWS), partition="ds=1", overwrite=True)

    with raises(pf.ContinuityError, "partition ds=1", "Run the job again"):
        read_while(odps, big(compress_algorithm="RAW"), background, rewrite)


def test_skip_keeps_what_was_read_and_goes_on(odps, big, background, caplog):
    odps.write("big", numbered(1, first=-1), partition="ds=2")
    pf.config.set("tailrace.max-concurrent-requests", 1)
    frame = big(compress_algorithm="RAW", modified_table_operation="SKIP")
    ids = read_while(
        odps, frame, background, lambda: odps.write("big", numbered(1), partition="ds=1")
    )
    assert ids == list(range(-1, first_rows(odps)[1]))
    assert "Skipping what is unread" in caplog.text


def test_a_partition_that_is_dropped_before_its_turn_counts_as_changed(odps, caplog):
    odps.create_partitioned("ds=1", "ds=2")
    odps.faults.fail(
        "download.create", "NoSuchPartition", times=2, where=lambda sent: sent.partition == "ds=1"
    )
    with raises(pf.ContinuityError, "partition ds=1", "Run the job again"):
        odps.scan("p").collect()
    assert ids_of(odps.scan("p", modified_table_operation="SKIP")) == [1]
    assert "Skipping what is unread" in caplog.text


@pytest.mark.parametrize("operation", ["table", "download.create", "download.read", "upload.write"])
def test_ctrl_c_ends_any_wait(db, odps, operation):
    with odps.faults.hold(operation) as hold:
        process = db.python(f"""
            import signal
            signal.signal(signal.SIGINT, signal.default_int_handler)
            login = {odps.login()!r} | {{"table_name": "t"}}
            try:
                pf.read_odps(**login, schema="infer").write_odps(**login)
            except KeyboardInterrupt:
                print("interrupted")""")
        hold.wait()
        process.send_signal(signal.SIGINT)
        wait_until(lambda: process.poll() is not None)
        assert process.stdout.readline() == "interrupted\n"
    assert len(odps.stored_ids()) == 100
