"""Version 1 of the Storage API: many partitions in one session, read as Arrow, split by split."""

import io
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import pyarrow as pa

from tailrace.sandbox.maxcompute import arrow, predicate
from tailrace.sandbox.maxcompute.datatypes import Column, Row
from tailrace.sandbox.maxcompute.downloads import find_columns
from tailrace.sandbox.maxcompute.messages import Request, Response, ServiceError, as_json
from tailrace.sandbox.maxcompute.project import (
    Project,
    Session,
    parse_partition,
    require_managed,
    require_status,
)
from tailrace.sandbox.maxcompute.tables import Partition, Table, Values, size_of

_UNITS = {"second": "s", "milli": "ms", "micro": "us", "nano": "ns"}
_CODECS = {"ZSTD": "zstd", "LZ4_FRAME": "lz4"}
_MODES = ("Size", "RowOffset")


@dataclass(eq=False, kw_only=True)
class Scan(Session):
    snapshot: dict[Values, Partition]
    data_columns: list[Column]
    levels: list[Column]
    style: arrow.Style
    by_size: bool
    splits: list[list[Row]]
    """By row offset there is one, with every row."""


def create(project: Project, request: Request) -> Response:
    if request.query.get("session_type") != "batch_read":
        raise ServiceError("InvalidArgument", "The sandbox has only session_type=batch_read.")
    table = project.table(request)
    require_managed(table)
    try:
        with project.lock:
            session = _plan(table, json.loads(request.body), project.switches.exact_filters)
    except (ValueError, TypeError, LookupError, AttributeError) as error:
        raise ServiceError("InvalidArgument", f"Invalid request: {error!r}") from None
    response = _describe(project, project.open(session))
    response.status = 201 if session.pending < 0 else 202
    return response


def reload(project: Project, request: Request) -> Response:
    return _describe(project, _find(project, request, request.path.rpartition("/")[2]))


def read(project: Project, request: Request) -> Response:
    session = _find(project, request, request.query["session_id"])
    require_status(_status(project, session), "NORMAL")
    session.require_unchanged(session.snapshot)
    batch_rows = request.number("max_batch_rows", 4096)
    if batch_rows < 1:
        raise ServiceError("InvalidArgument", "max_batch_rows must be positive.")
    columns = [*session.data_columns, *session.levels]
    whole = pa.table(arrow.to_batch(_rows(session, request), columns, session.style))
    codec = _CODECS.get(request.headers.get("accept-encoding", ""))
    return Response(_stream(whole, batch_rows, codec), {"Content-Type": "application/octet-stream"})


def _plan(table: Table, asked: dict[str, Any], exact_filters: bool) -> Scan:
    everything = [*table.columns, *table.levels]
    data = find_columns(asked.get("RequiredDataColumns") or [], table.columns)
    levels = find_columns(asked.get("RequiredPartitionColumns") or [], table.levels)
    if not data and not levels:
        data, levels = list(range(len(table.columns))), list(range(len(table.levels)))
    positions = [*data, *(len(table.columns) + level for level in levels)]
    if any(table.columns[position].type.holds("json") for position in data):
        raise ServiceError("InvalidArgument", "The Storage API does not read JSON columns.")
    options = asked.get("SplitOptions") or {}
    mode, limit = options.get("SplitMode", "Size"), options.get("SplitNumber", 256 << 20)
    if mode not in _MODES or asked.get("RequiredBucketIds"):
        raise ServiceError("InvalidArgument", f"The sandbox splits by {_MODES}, not by bucket.")

    text = asked.get("FilterPredicate")
    test = predicate.parse(text, everything) if text else None
    snapshot, groups = _partitions(table, asked.get("RequiredPartitions") or []), []
    for values, partition in snapshot.items():
        suffix = table.level_row(values)
        rows: Iterator[Row] = (row + suffix for row in partition.rows)
        rows = filter(test, rows) if test and exact_filters else rows
        groups.append([tuple(row[position] for position in positions) for row in rows])
    if mode == "RowOffset" or options.get("CrossPartition", True):
        groups = [list(chain.from_iterable(groups))]
    if mode == "Size":
        groups = [split for group in groups for split in _split(group, limit)]

    units = asked.get("ArrowOptions") or {}
    return Scan(
        table=table,
        snapshot=snapshot,
        data_columns=[table.columns[position] for position in data],
        levels=[table.levels[position] for position in levels],
        style=arrow.Style(
            timestamp_unit=_UNITS[units.get("TimestampUnit", "nano").lower()],
            datetime_unit=_UNITS[units.get("DatetimeUnit", "milli").lower()],
            legacy_precision=38,
        ),
        by_size=mode == "Size",
        splits=groups,
    )


def _partitions(table: Table, specs: list[str]) -> dict[Values, Partition]:
    if any("," in spec for spec in specs):
        raise ServiceError("InvalidPartitionSpec", "Levels are joined by / in the Storage API.")
    wanted = [parse_partition(table, spec) for spec in specs]
    if missing := set(wanted) - table.partitions.keys():
        raise ServiceError("NoSuchPartition", f"There is no partition {table.spec(min(missing))}.")
    return {values: table.partitions[values] for values in wanted} or table.under(())


def _split(rows: list[Row], limit: int) -> Iterator[list[Row]]:
    start = size = 0
    for end, row in enumerate(rows, 1):
        size += size_of(row)
        if size >= limit or end == len(rows):
            yield rows[start:end]
            start, size = end, 0


def _find(project: Project, request: Request, session_id: str) -> Scan:
    return project.session(request, Scan, session_id, "NoSuchObject")


def _status(project: Project, session: Scan) -> str:
    if project.has_expired(session):
        return "EXPIRED"
    return "NORMAL" if session.pending < 0 else "INIT"


def _describe(project: Project, session: Scan) -> Response:
    def describe(columns: list[Column]) -> list[dict[str, Any]]:
        return [
            {"Name": name, "Type": str(kind), "Comment": "", "Nullable": nullable}
            for name, kind, nullable in columns
        ]

    ready = session.poll()
    return as_json(
        {
            "SessionId": session.id,
            "SessionType": "batch_read",
            "SessionStatus": _status(project, session),
            "Message": "",
            "ExpirationTime": int(session.expires * 1000),
            "SplitsCount": len(session.splits) if ready and session.by_size else -1,
            "RecordCount": len(session.splits[0]) if ready and not session.by_size else -1,
            "DataSchema": {
                "DataColumns": describe(session.data_columns),
                "PartitionColumns": describe(session.levels),
            },
            "SupportedDataFormat": [{"Type": "Arrow", "Version": "V5"}],
        }
    )


def _rows(session: Scan, request: Request) -> Sequence[Row]:
    if session.by_size:
        if not 0 <= (index := request.number("split_index")) < len(session.splits):
            raise ServiceError("InvalidArgument", f"There are {len(session.splits)} splits.")
        return session.splits[index]
    rows, start, count = session.splits[0], request.number("row_index"), request.number("row_count")
    if not 0 <= start < start + count <= len(rows):
        raise ServiceError("InvalidRowRange", f"The range is not within the {len(rows)} rows.")
    return rows[start : start + count]


def _stream(table: pa.Table, batch_rows: int, codec: str | None) -> Iterator[bytes]:
    output = io.BytesIO()
    options = pa.ipc.IpcWriteOptions(compression=codec)
    with pa.ipc.new_stream(output, table.schema, options=options) as writer:
        writer.write_table(table, max_chunksize=batch_rows)
    yield output.getvalue()
