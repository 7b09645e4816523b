"""Download sessions: one partition as it was, read by ranges of rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, takewhile

from tailrace.sandbox.maxcompute import arrow
from tailrace.sandbox.maxcompute.datatypes import Column, Row
from tailrace.sandbox.maxcompute.messages import Request, Response, ServiceError, as_json
from tailrace.sandbox.maxcompute.project import Project, Session, require_managed, require_status
from tailrace.sandbox.maxcompute.tables import Partition, Values, size_of

_ARROW_BATCH_ROWS = 4096


@dataclass(eq=False, kw_only=True)
class Download(Session):
    partition: Values
    snapshot: Partition
    status: str = "initiating"


def create(project: Project, request: Request) -> Response:
    with project.lock:
        table, values = project.partition(request)
        require_managed(table)
        if table.primary_key and not project.switches.delta_downloads:
            raise ServiceError("MethodNotAllowed", "A Delta table needs the Storage API.")
        project.count("download_sessions", table)
        session = Download(table=table, partition=values, snapshot=table.partitions[values])
        project.open(session)
    if not request.flag("asyncmode"):
        session.pending = 0
    return _describe(session, request)


def reload(project: Project, request: Request) -> Response:
    session = _find(project, request)
    if session.status != "expired":
        session.require_unchanged({session.partition: session.snapshot})
    return _describe(session, request)


def close(project: Project, request: Request) -> Response:
    session = _find(project, request)
    session.status = "closed"
    return _describe(session, request)


def read(project: Project, request: Request) -> Response:
    from tailrace.sandbox.maxcompute import records

    session = _find(project, request)
    require_status(session.status, "normal")
    if not request.flag("disable_modified_check"):
        session.require_unchanged({session.partition: session.snapshot})
    rows, columns = _range(session.snapshot.rows, request), session.columns
    if names := request.query.get("columns"):
        positions = find_columns(names.split(","), columns)
        columns = [columns[position] for position in positions]
        rows = [tuple(row[position] for position in positions) for row in rows]
    if "arrow" in request.query:
        stream = records.frame(_arrow_messages(rows, columns))
    else:
        stream = records.encode(rows, columns)

    headers = {"Content-Type": "application/octet-stream"}
    if records.can_compress(encoding := request.headers.get("accept-encoding", "")):
        headers["Content-Encoding"] = encoding
    return Response(records.compress(stream, headers.get("Content-Encoding")), headers)


def find_columns(names: Sequence[str], columns: Sequence[Column]) -> list[int]:
    positions = {column.name: position for position, column in enumerate(columns)}
    wanted = [name.lower() for name in names]
    if len(positions.keys() & wanted) < len(wanted):
        raise ServiceError("InvalidColumnSpec", f"Unknown or repeated columns: {','.join(names)}.")
    return [positions[name] for name in wanted]


def _find(project: Project, request: Request) -> Download:
    session = project.session(request, Download, request.query["downloadid"], "NoSuchDownload")
    if project.has_expired(session):
        session.status = "expired"
    return session


def _describe(session: Download, request: Request) -> Response:
    if session.status == "initiating" and session.poll():
        session.status = "normal"
    return as_json(
        {
            "DownloadID": session.id,
            "Status": session.status,
            "RecordCount": 0 if session.status == "initiating" else len(session.snapshot.rows),
            "Schema": session.schema(),
            "QuotaName": request.query.get("quotaName", ""),
            "SupportReadByRawSize": True,
        }
    )


def _range(rows: Sequence[Row], request: Request) -> Sequence[Row]:
    given = re.fullmatch(r"\((\d+),(\d+)\)", request.query.get("rowrange", ""))
    start, count = map(int, given.groups()) if given else (0, 0)
    if count == 0 or start + count > len(rows):
        raise ServiceError("InvalidRowRange", f"The range is not within the {len(rows)} rows.")
    rows = rows[start : start + count]
    if limit := request.number("raw_size", 0):
        within = takewhile(lambda size: size <= limit, accumulate(map(size_of, rows)))
        rows = rows[: max(len(list(within)), 1)]
    return rows


def _arrow_messages(rows: Sequence[Row], columns: Sequence[Column]) -> bytes:
    return b"".join(
        arrow.to_batch(rows[start : start + _ARROW_BATCH_ROWS], columns, arrow.Style()).serialize()
        for start in range(0, len(rows), _ARROW_BATCH_ROWS)
    )
