"""Upsert sessions: changes to a Delta table by key, sent by bucket and applied at the commit."""

from dataclasses import dataclass, field

from tailrace.sandbox.maxcompute.datatypes import Column, Row, Type
from tailrace.sandbox.maxcompute.messages import Request, Response, ServiceError, as_json
from tailrace.sandbox.maxcompute.project import Project, Session, require_status
from tailrace.sandbox.maxcompute.tables import Values, check_rows
from tailrace.sandbox.maxcompute.uploads import receive, require_route, require_target, worker

_EXTRA_COLUMNS = (
    Column("__version", Type("bigint")),
    Column("__app_version", Type("bigint")),
    Column("__operation", Type("tinyint")),
    Column("__key_cols", Type.parse("array<bigint>")),
    Column("__value_cols", Type.parse("array<bigint>")),
)
_UPSERT, _DELETE = b"UD"
_GONE = "UpsertSessionNotFound"


@dataclass(eq=False, kw_only=True)
class Upsert(Session):
    partition: Values
    slots: int
    hasher: str
    status: str = "normal"
    changes: list[Row] = field(default_factory=list)


def create(project: Project, request: Request) -> Response:
    table, values = project.partition(request)
    if not table.primary_key:
        raise ServiceError("MethodNotAllowed", "Only a Delta table takes upserts.")
    slots, hours = request.number("slotnum", 1), request.number("lifecycle", 24)
    if slots < 1 or not 1 <= hours <= 24:
        raise ServiceError("InvalidArgument", "slotnum is at least 1, and lifecycle from 1 to 24.")
    session = Upsert(
        table=table,
        partition=values,
        slots=min(slots, table.buckets),
        hasher=project.switches.hasher,
    )
    return _describe(project.open(session, lifetime=hours * 3600))


def reload(project: Project, request: Request) -> Response:
    return _describe(_find(project, request))


def write(project: Project, request: Request) -> Response:
    session, bucket = _find(project, request), request.number("bucketid")
    require_status(session.status, "normal")
    if request.number("slotid") != bucket % session.slots:
        raise ServiceError("InvalidArgument", "The bucket is not one of the slot's.")
    require_route(request, bucket % session.slots, session.slots)
    key = session.table.primary_key  # A delete or a partial update may leave out any other column.
    columns = [column._replace(nullable=column.name not in key) for column in session.columns]
    changes = receive(project, request, [*columns, *_EXTRA_COLUMNS])
    _check(session, changes, bucket)
    with project.lock:
        require_status(session.status, "normal")
        session.changes += changes
    return Response()


def commit(project: Project, request: Request) -> Response:
    with project.changing():
        session = _find(project, request)
        require_route(request, 0, session.slots)
        if session.status == "committed":
            raise ServiceError(_GONE, "The specified session does not exist.")
        if session.status in ("normal", "committing"):
            require_target(project, request, session)
            if session.poll():
                _apply(session)
            else:
                session.status = "committing"
    return _describe(session)


def abort(project: Project, request: Request) -> Response:
    with project.lock:
        session = _find(project, request)
        require_route(request, 0, session.slots)
        require_status(session.status, "normal", "aborted")
        session.status, session.changes = "aborted", []
    return _describe(session)


def _find(project: Project, request: Request) -> Upsert:
    session = project.session(request, Upsert, request.query["upsertid"], _GONE)
    if session.status == "normal" and project.has_expired(session):
        session.status = "expired"
    return session


def _check(session: Upsert, changes: list[Row], bucket: int) -> None:
    from tailrace.sandbox.maxcompute import records

    table = session.table
    types = [session.columns[position].type for position in table.key_positions]
    for change in changes:
        *_, operation, _, column_ids = change
        key = zip(table.key(change), types, strict=True)
        if operation not in (_UPSERT, _DELETE):
            raise ServiceError("MalformedDataStream", f"Unknown __operation {operation}.")
        if not set(column_ids or ()) <= set(range(1, len(session.columns) + 1)):
            raise ServiceError("MalformedDataStream", "__value_cols has an unknown column id.")
        if records.bucket(key, session.hasher, table.buckets) != bucket:
            raise ServiceError("MalformedDataStream", f"A key does not hash to bucket {bucket}.")


def _apply(session: Upsert) -> None:
    table, width = session.table, len(session.columns)
    rows = {table.key(row): row for row in table.rows(session.partition)}
    for change in session.changes:
        *_, operation, _, column_ids = change
        key = table.key(change)
        if operation == _DELETE:
            rows.pop(key, None)
        elif column_ids:
            changed = {*table.key_positions, *(column_id - 1 for column_id in column_ids)}
            stored = enumerate(rows.get(key, (None,) * width))
            rows[key] = tuple(change[at] if at in changed else value for at, value in stored)
        else:
            rows[key] = change[:width]
    try:
        check_rows(list(rows.values()), session.columns)
    except ValueError as error:
        session.status = "critical"
        raise ServiceError("MalformedDataStream", str(error)) from None
    table.append(session.partition, rows.values(), overwrite=True)
    session.status, session.changes = "committed", []


def _describe(session: Upsert) -> Response:
    slots = [
        {
            "slot_id": str(slot),
            "worker_addr": worker(slot),
            "buckets": list(range(slot, session.table.buckets, session.slots)),
        }
        for slot in range(session.slots)
    ]
    return as_json(
        {
            "id": session.id,
            "status": session.status,
            "schema": session.schema(),
            "hash_key": session.table.primary_key,
            "hasher": session.hasher,
            "slots": slots,
            "enable_partial_update": True,
        }
    )
