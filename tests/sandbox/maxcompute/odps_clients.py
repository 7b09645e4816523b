"""The vendor's two SDKs, pointed at a MaxCompute sandbox, behind the same few calls.

    with JavaSdk() as java:
        java.connect(odps).write("orders", rows, mode="stream")
    assert PyOdps(odps).read("orders") == odps.read("orders")

Rows go in and come out as Arrow tables of the data columns, typed as `odps.read` types them.
"""

import json
import shutil
import subprocess
import sys
from contextlib import closing
from datetime import date
from decimal import Decimal
from pathlib import Path

import pandas as pd
import pyarrow as pa
from odps import ODPS, accounts
from odps.config import option_context
from odps.tunnel import CompressOption, TableTunnel

SOURCES = Path(__file__).parent / "java"
JARS = Path(__file__).parents[3] / "build" / "maxcompute-sdk"
JAVA = [
    "java",
    "-Dfile.encoding=UTF-8",
    "-Dstdout.encoding=UTF-8",
    "-XX:TieredStopAtLevel=1",
    "--add-opens=java.base/java.nio=ALL-UNNAMED",  # For its Arrow.
]
IN_UTC = {"local_timezone": False, "allow_antique_date": True}


class PyOdps:
    """`login` overrides the sandbox's own, and may add `region` and `quota_name`."""

    def __init__(self, sandbox, **login):
        login = sandbox.login() | login
        keys = login["access_id"], login["access_key"]
        token = login.get("security_token")
        account = accounts.StsAccount(*keys, token) if token else accounts.CloudAccount(*keys)
        self.entry = ODPS(
            account=account,
            project=login["project"],
            endpoint=login["endpoint"],
            region_name=login.get("region"),
            overwrite_global=False,
        )
        self.tunnel = TableTunnel(self.entry, quota_name=login.get("quota_name"))
        self._sandbox = sandbox

    def table(self, name):
        schema, table = _split(name)
        return self.entry.get_table(table, schema=schema)

    def partitions(self, name):
        found = self.table(name).partitions
        return sorted(str(partition.partition_spec).replace("'", "") for partition in found)

    def read(self, name, partition=None, compression="RAW"):
        session = self.tunnel.create_download_session(
            self.table(name), partition_spec=partition, compress_option=CompressOption(compression)
        )
        columns, rows = session.schema.simple_columns, []
        if session.count:
            with option_context(IN_UTC):
                reader = session.open_record_reader(0, session.count, compress=compression != "RAW")
                rows = [list(map(_from_pyodps, record.values, columns)) for record in reader]
        return _table(rows, _schema(self._sandbox, name, partition))

    def write(self, name, rows, partition=None, compression="RAW", mode="block"):
        """The mode is "block", "stream", "upsert" or "delete"."""
        target = {"partition_spec": partition, "compress_option": CompressOption(compression)}
        table, compress = self.table(name), compression != "RAW"
        with option_context(IN_UTC):
            if mode == "block":
                session = self.tunnel.create_upload_session(table, **target)
                with session.open_record_writer(0, compress=compress) as writer:
                    _write_records(session, rows, writer.write)
                session.commit([0])
            elif mode == "stream":
                session = self.tunnel.create_stream_upload_session(table, **target)
                with session.open_record_writer(compress=compress) as writer:
                    _write_records(session, rows, writer.write)
            else:
                session = self.tunnel.create_upsert_session(table, **target)
                with closing(session.open_upsert_stream(compress=compress)) as stream:
                    _write_records(session, rows, getattr(stream, mode))
                session.commit()


class JavaSdk:
    """One JVM, which takes seconds to start and can serve a whole run."""

    def __enter__(self):
        pom, stamp = SOURCES / "pom.xml", JARS / "pom.xml"
        if not stamp.exists() or stamp.read_bytes() != pom.read_bytes():
            shutil.rmtree(JARS, ignore_errors=True)
            fetch = ["dependency:copy-dependencies", f"-DoutputDirectory={JARS}"]
            subprocess.run(
                ["mvn", "-q", "-B", "-f", pom, *fetch], check=True, stdout=sys.__stderr__
            )
            shutil.copy(pom, stamp)
        self._process = subprocess.Popen(
            [*JAVA, "-cp", JARS / "*", SOURCES / "SdkClient.java"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
        )
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.communicate()

    def connect(self, sandbox, **login):
        """As `PyOdps(sandbox, **login)`."""
        return _JavaClient(self._process, sandbox, sandbox.login() | login)


class JavaError(Exception):
    pass


class _JavaClient:
    def __init__(self, process, sandbox, login):
        self._process, self._sandbox, self._login = process, sandbox, login

    def partitions(self, name):
        return sorted(self._call("partitions", name))

    def read(self, name, partition=None, compression="RAW"):
        rows = self._call("read", name, partition=partition, compression=compression)
        schema = _schema(self._sandbox, name, partition)
        return _table([list(map(_from_json, row, schema.types)) for row in rows], schema)

    def write(self, name, rows, partition=None, compression="RAW", mode="block"):
        """Also has the mode "update", which leaves the columns that the rows lack as they are."""
        self._call(mode, name, partition=partition, compression=compression, rows=rows.to_pylist())

    def scan(self, name, codec="NO_COMPRESSION", **equal):
        """By the Storage API: the first column of each split, of the rows with these values."""
        return self._call("scan", name, codec=codec, equal=equal)

    def _call(self, action, name, **arguments):
        schema, table = _split(name)
        request = self._login | arguments | {"action": action, "schema": schema, "table": table}
        print(json.dumps(request, default=_to_json), file=self._process.stdin, flush=True)
        line = self._process.stdout.readline()
        assert line, "the Java client failed: see its error output"
        answer = json.loads(line)
        if "error" in answer:
            raise JavaError(answer["error"])
        return answer["result"]


def _split(name):
    schema, _, table = name.rpartition(".")
    return schema or None, table


def _schema(sandbox, name, partition):
    """That of the data columns."""
    fields = list(sandbox.read(name, partition=partition or "").schema)
    return pa.schema(fields[: len(fields) - (partition or "").count("=")])


def _table(rows, schema):
    columns = [[row[index] for row in rows] for index in range(len(schema))]
    return pa.table(list(map(pa.array, columns, schema.types)), schema=schema)


def _write_records(session, rows, write):
    for row in rows.to_pylist(maps_as_pydicts="strict"):
        record = session.new_record()
        for column, value in row.items():
            is_json = value is not None and session.schema[column].type.name == "json"
            record[column] = json.loads(value) if is_json else value
        write(record)


def _from_pyodps(value, column):
    return json.dumps(value) if value is not None and column.type.name == "json" else value


def _to_json(value):
    if isinstance(value, bytes):
        return value.hex()
    return value.isoformat() if isinstance(value, date) else str(value)


def _from_json(value, kind):
    if value is None:
        return None
    if pa.types.is_map(kind):
        return [tuple(map(_from_json, pair, (kind.key_type, kind.item_type))) for pair in value]
    if pa.types.is_list(kind):
        return [_from_json(element, kind.value_type) for element in value]
    if pa.types.is_struct(kind):
        return tuple(map(_from_json, value, (field.type for field in kind)))
    for matches, parse in (
        (pa.types.is_binary, bytes.fromhex),
        (pa.types.is_decimal, Decimal),
        (pa.types.is_date, date.fromisoformat),
        (pa.types.is_timestamp, pd.Timestamp),
    ):
        if matches(kind):
            return parse(value)
    return value
