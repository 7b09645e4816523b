"""Block uploads, of which nothing shows before the commit, and stream uploads, which have none."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain

from tailrace.sandbox.maxcompute import arrow
from tailrace.sandbox.maxcompute.datatypes import Column, Row
from tailrace.sandbox.maxcompute.messages import Request, Response, ServiceError, as_json
from tailrace.sandbox.maxcompute.project import Project, Session, require_managed, require_status
from tailrace.sandbox.maxcompute.tables import Table, Values, check_rows

ROUTED_SERVER = "odps-tunnel-routed-server"

_SLOT_COUNT = "odps-tunnel-slot-num"
_MAX_BLOCKS = 20_000


@dataclass(eq=False, kw_only=True)
class Upload(Session):
    partition: Values
    overwrite: bool
    status: str = "normal"
    blocks: dict[int, list[Row]] = field(default_factory=dict)


@dataclass(eq=False, kw_only=True)
class Stream(Session):
    slots: int
    schema_version: int


def create_upload(project: Project, request: Request) -> Response:
    table, values = _target(project, request)
    project.count("upload_sessions", table)
    session = Upload(table=table, partition=values, overwrite=request.flag("overwrite"))
    return _describe_upload(project, request, project.open(session))


def reload_upload(project: Project, request: Request) -> Response:
    return _describe_upload(project, request, _find_upload(project, request))


def write_block(project: Project, request: Request) -> Response:
    session, block = _find_upload(project, request), request.number("blockid")
    require_status(session.status, "normal")
    if not 0 <= block < _MAX_BLOCKS:
        raise ServiceError("InvalidBlockID", f"A block id is from 0 to {_MAX_BLOCKS - 1}.")
    project.count("blocks", session.table)
    rows = receive(project, request, session.columns)
    with project.lock:
        require_status(session.status, "normal")
        session.blocks[block] = rows
    return Response()


def commit_upload(project: Project, request: Request) -> Response:
    with project.changing():
        session = _find_upload(project, request)
        require_status(session.status, "normal")
        require_target(project, request, session)
        project.count("commits", session.table)
        rows = chain.from_iterable(session.blocks[block] for block in sorted(session.blocks))
        session.table.append(session.partition, rows, overwrite=session.overwrite)
        session.status = "closed"
        session.blocks = {block: [] for block in session.blocks}
    return _describe_upload(project, request, session)


def create_stream(project: Project, request: Request) -> Response:
    if request.flag("dynamic_partition"):
        raise ServiceError("InvalidArgument", "The sandbox does not imitate dynamic_partition.")
    table, values = _target(project, request)
    asked = request.headers.get(_SLOT_COUNT) or request.headers.get("odps-slot-num", "")
    slots = (int(asked) if asked.isdecimal() else 0) or project.switches.stream_slots
    session = Stream(
        table=table, partition=values, slots=slots, schema_version=table.schema_version
    )
    return _describe_stream(project.open(session))


def reload_stream(project: Project, request: Request) -> Response:
    return _describe_stream(_find_stream(project, request))


def write_stream(project: Project, request: Request) -> Response:
    session, slot = _find_stream(project, request), request.number("slotid")
    require_status("init" if session.pending >= 0 else "normal", "normal")
    require_route(request, slot, session.slots)
    if (latest := session.table.schema_version) != session.schema_version:
        headers = {"odps-tunnel-latest-schema-version": str(latest)}
        raise ServiceError("SchemaModified", "The table's schema has changed.", headers=headers)
    rows = receive(project, request, session.columns)
    with project.changing():
        session.table.append(require_target(project, request, session), rows)
    return Response(headers={ROUTED_SERVER: worker(slot), _SLOT_COUNT: str(session.slots)})


def receive(project: Project, request: Request, columns: Sequence[Column]) -> list[Row]:
    """The rows of a request's body."""
    from tailrace.sandbox.maxcompute import records

    try:
        stream = records.decompress(request.body, request.headers.get("content-encoding"))
        if "arrow" in request.query:
            schema = arrow.to_batch([], columns, arrow.Style()).schema
            rows = arrow.to_rows(records.unframe(stream, schema), columns)
        else:
            rows = records.decode(stream, columns)
        check_rows(rows, columns, project.switches.max_field_size)
    except Exception as error:  # noqa: BLE001 (each decompressor has errors of its own)
        damaged = "checksum" in repr(error).lower()
        code = "CorruptedDataStream" if damaged else "MalformedDataStream"
        raise ServiceError(code, f"The data cannot be read: {error!r}") from None
    if request.number("record_count", len(rows)) != len(rows):
        raise ServiceError("MalformedDataStream", f"The data has {len(rows)} records.")
    return rows


def worker(slot: int) -> str:
    """Only ever a header's value. Nothing listens there."""
    return f"127.0.0.1:{slot + 1}"


def require_route(request: Request, slot: int, slots: int) -> None:
    if not 0 <= slot < slots or request.headers.get(ROUTED_SERVER) != worker(slot):
        raise ServiceError("InvalidArgument", f"{ROUTED_SERVER} is not the slot's server.")


def require_target(project: Project, request: Request, session: Session) -> Values:
    """Refuses to write where the table or partition was dropped after the session began."""
    table, values = project.partition(request)
    if table is not session.table:
        raise ServiceError("TableModified", "The table has been dropped and created anew.")
    return values


def _target(project: Project, request: Request) -> tuple[Table, Values]:
    require_managed(project.table(request))
    return project.partition(request, create=request.flag("create_partition"))


def _find_upload(project: Project, request: Request) -> Upload:
    session = project.session(request, Upload, request.query["uploadid"], "NoSuchUpload")
    if session.status == "normal" and project.has_expired(session):
        session.status = "expired"
    return session


def _find_stream(project: Project, request: Request) -> Stream:
    session = project.session(request, Stream, request.query["uploadid"], "StreamSessionNotFound")
    if project.has_expired(session):
        raise ServiceError("StreamSessionNotFound", "The session has expired.")
    return session


def _describe_upload(project: Project, request: Request, session: Upload) -> Response:
    with project.lock:
        blocks = [{"BlockID": block} for block in sorted(session.blocks)]
    return as_json(
        {
            "UploadID": session.id,
            "Status": session.status,
            "Schema": session.schema(),
            "MaxFieldSize": project.switches.max_field_size,
            "QuotaName": request.query.get("quotaName", ""),
            "UploadedBlockList": blocks,
        }
    )


def _describe_stream(session: Stream) -> Response:
    return as_json(
        {
            "session_name": session.id,
            "status": "normal" if session.poll() else "init",
            "schema": session.schema(),
            "schema_version": str(session.schema_version),
            "slots": [[slot, worker(slot)] for slot in range(session.slots)],
        }
    )
