"""Each stated limit refuses what passes it, in a process that could not hold all of that."""

import gzip
import struct
import subprocess
import sys
import textwrap
import zlib

import pytest
from checks import DEADLINE

MEGABYTE = 1 << 20
ROOM = 512 * MEGABYTE

COUNTING = """
def counting():
    sequence = {"fields.id.kind": "sequence", "fields.id.start": 0, "fields.id.end": 2**40}
    options = {"rows-per-second": 10**9, **sequence}
    return pf.read_generic("datagen", schema={"id": T.int64()}, options=options)
"""


def refuses(script, error, *facts, room=ROOM, **values):
    program = f"""
import re, resource
import pyarrow
import tailrace as pf
from tailrace import DataType as T, col, lit
pf.config.set("parallelism.default", 2)
globals().update({values!r})
used = int(re.search(r"VmData:\\s*(\\d+)", open("/proc/self/status").read())[1]) << 10
resource.setrlimit(resource.RLIMIT_DATA, (used + {room},) * 2)
{COUNTING}
{textwrap.dedent(script)}"""
    ended = subprocess.run(
        [sys.executable, "-c", program],
        capture_output=True,
        text=True,
        timeout=3 * DEADLINE,
        check=False,
    )
    message = ended.stderr[ended.stderr.rfind(error) :]
    assert ended.returncode == 1, ended.stderr
    assert all(fact in message for fact in (error, *facts)), ended.stderr


def test_the_cap_holds():
    refuses("counting().to_arrow()", "MemoryError")


def test_state():
    script = """
        pf.config.set("tailrace.state.max-size", "64mb")
        counting().group_by("id").agg(lit(1).count).take(1)
    """
    refuses(script, "SetupError", "64 MB", "tailrace.state.max-size")


def test_the_state_of_a_join_with_one_key():
    script = """
        pf.config.set("tailrace.state.max-size", "32mb")
        rows = counting().with_column("k", lit(1))
        rows.join(counting().select(k=col("id") * 0 + 2, other="id"), on="k").take(1)
    """
    refuses(script, "SetupError", "32 MB", "tailrace.state.max-size")


@pytest.mark.parametrize(("kind", "start"), [("csv", b'"'), ("json", b'{"text": "')])
def test_a_row_of_a_file(tmp_path, kind, start):
    path = tmp_path / "data.gz"
    path.write_bytes(gzip.compress(start) + gzip.compress(b"a" * MEGABYTE) * 4096)
    script = 'pf.read_generic("filesystem", schema={"text": T.string()}, options=options).collect()'
    refuses(script, "DataError", "64 MiB", options={"path": str(path), "format": kind})


def test_the_depth_of_json(tmp_path):
    (path := tmp_path / "data").write_text('{"text": ' + "[" * 32 * MEGABYTE + "}")
    script = 'pf.read_json(path, schema={"text": T.string()}).collect()'
    refuses(script, "DataError", "deeper", "256", path=str(path))


DATAGEN = """
    options = {"fields.a.length": 2**30}
    pf.read_generic("datagen", schema={"a": T.list(T.string())}, options=options).take(1)
"""


@pytest.mark.parametrize(
    ("script", "error", "fact"),
    [
        ("e = col('id')\nwhile True: e = e + 1", "ValueError", "200 deep"),
        ("e = col('id')\nwhile True: e = e + e", "ValueError", "1000000 operations"),
        ("pf.range(1).filter('(' * 2**20)", "ValueError", "nested too deeply"),
        ("pf.range(1).filter('CAST(id AS ' + 'ARRAY<' * 2**18)", "ValueError", "nested too deeply"),
        ("pf.range(1).select(lit('a').lpad(2**31 - 1, 'b')).collect()", "DataError", "100000000"),
        (DATAGEN, "ValueError", "64 MiB"),
    ],
    ids=["depth", "operations", "sql", "sql type", "padding", "datagen"],
)
def test_what_a_program_asks_for(script, error, fact):
    refuses(script, error, fact)


@pytest.mark.parametrize("payload", ["arrow", "binlog"])
def test_a_hologres_message(holo, payload):
    # Enough bytes that they could unpack to the size that they claim.
    holo.faults.damage(payload, lambda _: struct.pack("!I", 1025 * MEGABYTE) + bytes(5 * MEGABYTE))
    options = (
        {"binlog_startup_mode": "EARLIEST_OFFSET"} if payload == "binlog" else {"binlog": False}
    )
    script = 'pf.read_hologres(table_name="items", schema="infer", **options).take(1)'
    refuses(script, "Error", "1 GB", options=holo.login | options)


READ_ODPS = 'pf.read_odps(schema="infer", **{"table_name": "t"} | options).collect()'


def test_a_maxcompute_record(odps):
    packer = zlib.compressobj()
    # The field `name`, of 2,047 MB.
    start = packer.compress(b"\x12\x80\x80\xc0\xff\x07") + packer.flush(zlib.Z_FULL_FLUSH)
    megabyte = packer.compress(bytes(MEGABYTE)) + packer.flush(zlib.Z_FULL_FLUSH)
    odps.faults.damage("download.read", lambda _: start + megabyte * 2047, times=None)
    options = odps.login() | {"compress_algorithm": "ZLIB"}
    refuses(READ_ODPS, "Error", "256 MB", room=3 * ROOM, options=options)


def test_a_batch_of_the_storage_api(odps):
    claim = b"\xff\xff\xff\xff" + struct.pack("<i", 2047 * MEGABYTE)
    odps.faults.damage("storage.read", lambda body: claim + body[8:], times=None)
    refuses(READ_ODPS, "Error", "256 MB", options=odps.login() | {"use_arrow": True})


def test_the_depth_of_a_maxcompute_type(odps):
    odps.create_table("deep", types={"name": "array<" * 65 + "string" + ">" * 65})
    refuses(READ_ODPS, "Error", "'name'", options=odps.login() | {"table_name": "deep"})
