"""The tunnel's rules, limits and faults."""

import time
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate

import pyarrow as pa
import pytest
import requests
from every_type import ROWS, TYPES
from odps.compat import Monthdelta
from odps.errors import ODPSError
from odps_clients import PyOdps
from raw_tunnel import code

from tailrace.sandbox import flipped, truncated


@pytest.fixture
def records(raw):
    """Table t as a record stream."""
    return raw.download()().content


# Reading.


def test_a_stream_is_the_documented_bytes(odps, raw):
    odps.create_table("one", {"n": [1], "s": ["a"]})
    assert raw.download("one")().content.startswith(bytes.fromhex("080212016180c0ff7fea91d2b205"))


def test_ranges_columns_and_size_caps_select_what_is_sent(odps, raw):
    session = PyOdps(odps).tunnel.create_download_session("t")
    reader = session.open_record_reader(97, 2, columns=["name", "id"])
    assert [record.values for record in reader] == [["row 97", 97], ["row 98", 98]]
    read = raw.download()
    assert read(raw_size=1).content == read(rowrange="(0,1)").content
    for wrong in ("(0,0)", "(99,2)", "(-1,1)", ""):
        assert code(read(rowrange=wrong)) == "InvalidRowRange"
    assert code(read(columns="id,nothing")) == "InvalidColumnSpec"


@pytest.mark.parametrize("compression", ["ZSTD", "LZ4"])
def test_the_compressions_that_java_lacks_work_both_ways(odps, compression):
    odps.create_table("kinds", types=TYPES)
    PyOdps(odps).write("kinds", ROWS, compression=compression)
    assert PyOdps(odps).read("kinds", compression=compression) == ROWS


def test_the_types_that_java_lacks_work_both_ways(odps):
    types = {"span": "interval_day_time", "months": "interval_year_month", "v": "vector(float,2)"}
    rows = {"span": pa.array([-1], pa.duration("ns")), "months": [14], "v": [[1.5, 2.0]]}
    odps.create_table("rare", rows, types=types)
    tunnel = PyOdps(odps).tunnel
    (record,) = tunnel.create_download_session("rare").open_record_reader(0, 1)
    assert (record[0].value, record[1], list(record[2])) == (-1, Monthdelta(14), [1.5, 2.0])
    upload = tunnel.create_upload_session("rare")
    with upload.open_record_writer(0) as writer:
        writer.write(record)
    upload.commit([0])
    assert odps.read("rare").slice(1) == odps.read("rare").slice(0, 1)


def test_the_arrow_tunnel_works_both_ways(odps):
    rows = pa.table({"id": range(20_000), "name": ["several chunks"] * 20_000})
    tunnel = PyOdps(odps).tunnel
    upload = tunnel.create_upload_session("t", overwrite=True)
    with upload.open_arrow_writer(0) as writer:
        writer.write(rows)
    upload.commit([0])
    assert odps.read("t") == rows
    assert tunnel.create_download_session("t").open_arrow_reader(0, 20_000).read() == rows


@pytest.mark.parametrize(
    "change",
    [
        lambda odps: odps.write("p", {"id": [3]}, partition="ds=1"),
        lambda odps: odps.drop_partition("p", "ds=1"),
        lambda odps: odps.drop_table("p"),
        lambda odps: PyOdps(odps).write("p", pa.table({"id": [3]}), "ds=1", mode="stream"),
    ],
)
def test_a_change_to_its_partition_ends_a_download(odps, raw, change):
    odps.create_table("p", {"id": [1, 2], "ds": ["1", "2"]}, partitioned_by="ds")
    read = raw.download("p", partition="ds=1")
    odps.write("p", {"id": [4]}, partition="ds=2")
    before = read()
    assert before.ok
    change(odps)
    assert code(read()) == "TableModified"
    assert read(disable_modified_check="true").content == before.content


def test_what_cannot_be_downloaded_is_refused(odps, raw):
    odps.create_table("p", {"id": [1], "ds": ["1"]}, partitioned_by="ds")
    odps.create_table("view", {"id": [1]}, kind="VIRTUAL_VIEW")
    odps.create_table("delta", {"id": [1]}, primary_key="id")
    odps.switches.delta_downloads = False
    for table, partition, expected in (
        ("nothing", "", "NoSuchTable"),
        ("/projects/other/tables/t", "", "NoSuchProject"),
        ("p", "", "MissingPartitionSpec"),
        ("p", "day=1", "InvalidPartitionSpec"),
        ("t", "ds=1", "InvalidPartitionSpec"),
        ("view", "", "MethodNotAllowed"),
        ("delta", "", "MethodNotAllowed"),
    ):
        assert code(raw("POST", table, downloads="", partition=partition)) == expected
    assert code(raw.download("p", partition="ds=1")(partition="ds=2")) == "InvalidPartitionSpec"
    assert code(raw("GET", downloadid="unknown")) == "NoSuchDownload"


def test_a_skewed_clock_and_a_wrong_digest_are_refused(raw):
    late = {"Date": formatdate(time.time() - 1000, usegmt=True)}
    assert code(raw("POST", downloads="", headers=late)) == "RequestTimeTooSkewed"
    assert code(raw("POST", downloads="", headers={"Content-MD5": "00"})) == "InvalidDigest"


def test_a_session_may_need_polling(odps, raw):
    odps.switches.pending_polls = 2
    session = raw("POST", downloads="", asyncmode="true").json()
    query = {"downloadid": session["DownloadID"]}
    assert code(raw("GET", data="", rowrange="(0,1)", **query)) == "StatusConflict"
    statuses = [session["Status"], *(raw("GET", **query).json()["Status"] for _ in range(2))]
    assert statuses == ["initiating", "initiating", "normal"]


# Writing.


def test_blocks_show_only_after_the_one_commit(odps, raw, records):
    upload = raw.upload()
    for block in (19_999, 0, 0):
        assert upload("PUT", blockid=block, body=records).ok
    assert code(upload("PUT", blockid=20_000, body=records)) == "InvalidBlockID"
    assert upload("GET").json()["UploadedBlockList"] == [{"BlockID": 0}, {"BlockID": 19_999}]
    assert odps.read("t").num_rows == 100
    assert upload("POST").ok
    assert code(upload("POST")) == code(upload("PUT", blockid=1, body=records)) == "StatusConflict"
    assert odps.read("t").num_rows == 300


def test_an_upload_can_create_and_overwrite_its_partition(odps, raw, records):
    odps.create_table("p", types={"id": "bigint", "name": "string"}, partitioned_by="ds")
    assert code(raw("POST", "p", uploads="", partition="ds=1")) == "NoSuchPartition"
    for _ in range(2):
        upload = raw.upload("p", partition="ds=1", create_partition="true", overwrite="true")
        upload("PUT", blockid=0, body=records)
        upload("POST")
    assert (odps.partitions("p"), odps.read("p").num_rows) == (["ds=1"], 100)


def test_no_cut_or_padded_block_is_accepted(odps, raw):
    odps.switches.blocks = None
    stream, upload = raw.download()(rowrange="(0,3)").content, raw.upload()
    for body in (*(stream[:end] for end in range(len(stream))), stream + b"\0"):
        assert not upload("PUT", blockid=0, body=body).ok, len(body)
    assert code(upload("PUT", blockid=0, body=flipped(5, 1)(stream))) == "CorruptedDataStream"
    assert upload("GET").json()["UploadedBlockList"] == []


@pytest.mark.parametrize(
    ("options", "value"),
    [
        ({"types": {"v": "tinyint"}}, 128),
        ({"types": {"v": "varchar(2)"}}, "abc"),
        ({"types": {"v": "array<string>"}}, ["x" * 101]),
        ({"types": {"v": "decimal(3,2)"}}, "10.00"),
        ({"types": {"v": "bigint"}, "not_null": "v"}, None),
    ],
)
def test_a_value_that_its_column_cannot_hold_is_refused(odps, raw, options, value):
    odps.create_table("loose", {"v": [value]}, types=None if value else {"v": "bigint"})
    odps.create_table("strict", **options)
    odps.switches.max_field_size = 100
    response = raw.upload("strict")("PUT", blockid=0, body=raw.download("loose")().content)
    assert code(response) == "MalformedDataStream"


def test_a_stream_checks_its_route_and_notices_a_new_column(odps, raw, records):
    session = raw("POST", "t/streams", headers={"odps-tunnel-slot-num": "3"}).json()
    (_, first), (slot, second), _ = session["slots"]

    def write(server):
        query = {"uploadid": session["session_name"], "slotid": slot, "body": records}
        return raw("PUT", "t/streams", headers={"odps-tunnel-routed-server": server}, **query)

    assert code(write(first)) == "InvalidArgument"
    assert write(second).ok
    odps.add_column("t", "extra", "int")
    assert code(write(second)) == "SchemaModified"
    assert odps.read("t")["extra"].to_pylist() == [None] * 200


def test_an_upsert_can_be_slow_to_commit_or_aborted(odps):
    odps.create_table("d", {"id": [1], "v": ["old"]}, primary_key="id")
    odps.switches.pending_polls = 1
    for key, end in ((1, "commit"), (2, "abort")):
        session = PyOdps(odps).tunnel.create_upsert_session("d")
        stream = session.open_upsert_stream()
        stream.upsert(session.new_record([key, "new"]))
        stream.close()
        assert odps.read("d").num_rows == 1
        getattr(session, end)()
    assert odps.read("d").to_pylist() == [{"id": 1, "v": "new"}]
    assert [request.operation for request in odps.requests].count("upsert.commit") == 2


def test_an_upsert_in_the_wrong_bucket_is_refused(odps):
    odps.create_table("d", types={"id": "bigint"}, primary_key="id")
    session = PyOdps(odps).tunnel.create_upsert_session("d")
    session.hasher = "legacy"
    stream = session.open_upsert_stream()
    stream.upsert(session.new_record([1]))
    with pytest.raises(ODPSError, match="does not hash to bucket"):
        stream.flush()


# Limits.


def test_a_table_gives_200_download_sessions_in_five_minutes(odps, raw):
    codes = [code(raw("POST", downloads="")) for _ in range(201)]
    assert codes == [None] * 200 + ["FlowExceeded"]
    odps.advance_clock(300)
    assert raw("POST", downloads="").ok


@pytest.mark.parametrize("limit", ["upload_sessions", "blocks", "commits"])
def test_uploads_are_limited_too(odps, raw, records, limit):
    setattr(odps.switches, limit, 1)
    first = raw.upload()
    assert first("PUT", blockid=0, body=records).ok
    assert first("POST").ok
    if (answer := raw("POST", uploads="")).ok:
        query = {"uploadid": answer.json()["UploadID"]}
        if (answer := raw("PUT", blockid=0, body=records, **query)).ok:
            answer = raw("POST", **query)
    assert answer.status_code == 429
    assert limit.replace("_", " ") in answer.text


def test_sessions_last_a_day(odps, raw, records):
    read, upload = raw.download(), raw.upload()
    odps.advance_clock(24 * 3600 - 60)
    assert read().ok
    odps.advance_clock(60)
    assert code(read()) == code(upload("PUT", blockid=0, body=records)) == "StatusConflict"
    assert upload("GET").json()["Status"] == "expired"


def test_the_bandwidth_cap_slows_both_directions(odps, raw, records):
    read, upload = raw.download(), raw.upload()
    odps.switches.bytes_per_second = len(records) * 10
    for transfer in (read, lambda: upload("PUT", blockid=0, body=records)):
        started = time.monotonic()
        assert transfer().ok
        assert time.monotonic() - started >= 0.1


def test_a_held_request_keeps_its_slot(odps, raw, records):
    odps.switches.slots = 1
    read = raw.download()
    with ThreadPoolExecutor() as pool:
        with odps.faults.hold("download.read", 10) as hold:
            held = pool.submit(read)
            hold.wait()
            assert code(read()) == "SlotExceeded"
        assert (held.result().content, odps.peak_slots) == (records, 1)


# Faults.


@pytest.mark.parametrize("fault", ["cut", "reset"])
@pytest.mark.parametrize("offset", [0, 700, -1])
def test_a_connection_breaks_at_any_offset(odps, raw, records, fault, offset):
    read, received = raw.download(), bytearray()
    getattr(odps.faults, fault)("download.read", offset)
    with pytest.raises(requests.RequestException) as failure:  # noqa: PT012
        for piece in read(stream=True).iter_content(None):
            received += piece
    assert received == records[:offset]
    assert ("ConnectionResetError" in str(failure.value)) == (fault == "reset")
    assert read().content == records


def test_bodies_are_damaged_inside_valid_http(odps, raw, records):
    read = raw.download()
    odps.faults.damage("download.read", flipped(-1), skip=1)
    odps.faults.damage("download.*", truncated(5))
    expected = [records[:-5], flipped(-1)(records), records]
    assert [read().content for _ in expected] == expected
    odps.faults.damage_upload("upload.write", flipped(5, 1))
    assert code(raw.upload()("PUT", blockid=0, body=records)) == "CorruptedDataStream"


def test_the_vendors_reader_recovers_from_damage(odps):
    fault = odps.faults.damage("download.read", flipped(1000, 1))
    assert PyOdps(odps).read("t") == odps.read("t")
    assert fault.hits == 1


def test_errors_and_throttling_fire_where_and_as_often_as_asked(odps, raw):
    odps.faults.fail("*", "AccessDenied", table="other", times=None)
    odps.faults.throttle("download.create", retry_after=3)
    odps.faults.fail(
        "*.create", "ServiceUnavailable", where=lambda request: "mark" in request.query
    )
    answers = [raw("POST", downloads="", **query) for query in ({}, {}, {"mark": 1}, {"mark": 1})]
    assert [answer.status_code for answer in answers] == [429, 200, 503, 200]
    assert answers[0].headers["Retry-After"] == "3"
    assert [request.faulted for request in odps.requests] == [True, False, True, False]
    assert odps.requests[2].id == answers[2].headers["x-odps-request-id"]
    with pytest.raises(ValueError, match=r"download\.create"):
        odps.faults.cut("downloads")


@pytest.mark.parametrize(
    ("after", "rows", "status"), [(False, 100, "normal"), (True, 200, "closed")]
)
def test_a_commit_with_no_answer_may_have_happened(odps, raw, records, after, rows, status):
    upload = raw.upload()
    upload("PUT", blockid=0, body=records)
    odps.faults.cut("upload.commit", after=after)
    with pytest.raises(requests.ConnectionError):
        upload("POST")
    assert (odps.read("t").num_rows, upload("GET").json()["Status"]) == (rows, status)
