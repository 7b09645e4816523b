"""PyODPS and the Java SDK, each as a client of the sandbox."""

import pyarrow as pa
import pytest
from every_type import ROWS, TYPES
from odps.errors import ODPSError
from odps_clients import JavaError

REFUSED = (ODPSError, JavaError)
COMPRESSIONS = {"RAW": None, "ZLIB": "deflate", "SNAPPY": "x-snappy-framed"}
KEYS = [name for name, kind in TYPES.items() if "<" not in kind and kind not in ("json", "decimal")]


def sent(odps, operation):
    return [request for request in odps.requests if request.operation == operation]


@pytest.mark.parametrize("compression", COMPRESSIONS)
def test_every_type_is_read(odps, connect, compression):
    odps.create_table("kinds", ROWS, types=TYPES)
    assert connect().read("kinds", compression=compression) == ROWS
    if encoding := COMPRESSIONS[compression]:
        assert sent(odps, "download.read")[0].headers["accept-encoding"] == encoding


@pytest.mark.parametrize("compression", COMPRESSIONS)
@pytest.mark.parametrize("mode", ["block", "stream"])
def test_every_type_is_written(odps, connect, mode, compression):
    odps.create_table("kinds", types=TYPES)
    connect().write("kinds", ROWS, compression=compression, mode=mode)
    assert odps.read("kinds") == ROWS
    (write,) = (request for request in odps.requests if request.method == "PUT")
    assert write.headers.get("content-encoding") == COMPRESSIONS[compression]


def test_upserts_and_deletes_apply_by_key(odps, connect):
    odps.create_table("d", {"id": [1, 2], "v": ["a", "b"], "ds": ["1", "1"]},
                      primary_key="id", partitioned_by="ds")  # fmt: skip
    client = connect()
    client.write("d", pa.table({"id": [2, 3, 3], "v": ["B", "c", "C"]}), "ds=1", mode="upsert")
    client.write("d", pa.table({"id": [1, 9]}), "ds=1", "SNAPPY", mode="delete")
    assert odps.read("d").to_pydict() == {"id": [2, 3], "v": ["B", "C"], "ds": ["1", "1"]}


def test_a_partial_update_keeps_the_other_columns(odps, java):
    odps.create_table("d", {"a": ["old"], "id": [1], "b": ["old"]}, primary_key="id")
    java.connect(odps).write("d", pa.table({"id": [1, 2], "b": ["new", "new"]}), mode="update")
    rows = odps.read("d").sort_by("id").to_pydict()
    assert rows == {"a": ["old", None], "id": [1, 2], "b": ["new", "new"]}


@pytest.mark.parametrize("hasher", ["default", "legacy"])
def test_the_java_sdk_and_the_sandbox_agree_on_the_bucket_of_every_key_type(odps, java, hasher):
    odps.switches.hasher = hasher
    keys = [key for key in KEYS if key != "bytes"]  # Java hashes that as quoted-printable text.
    rows = ROWS.select(keys).slice(0, 2)
    odps.create_table("d", types={key: TYPES[key] for key in keys}, primary_key=keys, buckets=997)
    java.connect(odps).write("d", rows, mode="upsert")
    assert odps.read("d").sort_by("id").to_pylist() == rows.to_pylist()


def test_schemas_and_partitions_keep_their_rows_apart(odps, connect):
    odps.create_table("sales.t", {"id": [1, 2], "city": ["杭州 west", "b"], "hh": [8, 9]},
                      partitioned_by=["city", "hh"])  # fmt: skip
    client = connect()
    client.write("sales.t", pa.table({"id": [3]}), "city=杭州 west,hh=8")
    assert client.read("sales.t", "city=杭州 west,hh=8")["id"].to_pylist() == [1, 3]
    assert client.read("t").num_rows == 100
    with pytest.raises(REFUSED, match="NoSuchPartition"):
        client.read("sales.t", "city=b,hh=8")


def test_partitions_are_listed_page_by_page(odps, connect):
    odps.create_table("p", {"id": range(8), "ds": range(8)}, partitioned_by="ds")
    odps.switches.page_size = 3
    assert connect().partitions("p") == [f"ds={day}" for day in range(8)]
    assert len(sent(odps, "partitions")) == 3


def test_both_signatures_and_temporary_keys_are_accepted(odps, connect):
    for login, version in (({}, "v2"), ({"region": odps.region}, "v4")):
        odps.create_table(version, {"id": [1], "ds": [1]}, partitioned_by="ds")
        odps.switches.signatures = version
        assert connect(**login).partitions(version) == ["ds=1"]
        assert sent(odps, "partitions")[-1].signature == version
    odps.switches.signatures = "both"
    temporary = odps.temporary_login()
    assert connect(**temporary).read("t").num_rows == 100
    assert odps.requests[-1].access_id == temporary["access_id"]


def test_wrong_keys_are_refused(odps, connect):
    temporary, expired = odps.temporary_login(), odps.temporary_login()
    odps.revoke(expired["access_id"])
    for login, code in (
        ({"access_key": "wrong"}, "SignatureNotMatch"),
        ({"access_key": "wrong", "region": odps.region}, "SignatureNotMatch"),
        ({"region": "cn-elsewhere"}, "SignatureNotMatch"),
        ({"access_id": "stranger"}, "Unauthorized"),
        (temporary | {"security_token": "wrong"}, "Unauthorized"),
        (temporary | {"security_token": None}, "Unauthorized"),
        (expired, "AuthenticationRequestExpired"),
    ):
        odps.clear_record()
        with pytest.raises(REFUSED):
            connect(**login).partitions("t")
        assert odps.requests[-1].error == code


def test_a_quota_has_a_tunnel_of_its_own(odps, connect):
    odps.create_quota("ours")
    assert connect(quota_name="ours").read("t").num_rows == 100
    assert sent(odps, "download.read")[0].service == "ours"
    with pytest.raises(REFUSED):
        connect(quota_name="unknown").read("t")
    assert odps.requests[-1].error == "QuotaNotExist"


@pytest.mark.parametrize("codec", ["NO_COMPRESSION", "ZSTD", "LZ4_FRAME"])
def test_the_java_sdk_filters_by_every_type_through_the_storage_api(odps, java, codec):
    rows = ROWS.drop_columns(["document", "legacy"])
    odps.create_table("kinds", rows, types={name: TYPES[name] for name in rows.column_names})
    client = java.connect(odps)
    assert client.scan("kinds", codec) == [rows["id"].to_pylist()]
    first, second, _ = rows.select(KEYS).to_pylist()
    del first["moment"]  # Java prints a DATETIME without its milliseconds.
    for row in (first, second):
        assert client.scan("kinds", codec, **row) == [[row["id"]]]


def test_the_java_sdk_reads_several_splits(odps, java):
    odps.create_table("large", {"id": range(5), "v": [b"x" * (5 << 20)] * 5})
    assert java.connect(odps).scan("large", "ZSTD") == [[0, 1], [2, 3], [4]]
