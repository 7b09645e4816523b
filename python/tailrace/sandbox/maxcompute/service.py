"""From a request to its answer: routing, the signature, faults, slots and the record."""

import re
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tailrace.sandbox.maxcompute import downloads, instances, metadata, storage, uploads, upserts
from tailrace.sandbox.maxcompute.faults import Effect, Faults
from tailrace.sandbox.maxcompute.messages import REST, Request, Response, ServiceError
from tailrace.sandbox.maxcompute.project import PROJECT, Project
from tailrace.sandbox.maxcompute.tables import full_name

Handler = Callable[[Project, Request], Response]

_KEPT = 20_000  # A sandbox may run for days.

_PROJECT = "/projects/(?P<project>[^/]+)"
_SCHEMA = "/schemas/(?P<schema>[^/]+)"
_NAME = "/tables/(?P<table>[^/]+)"
_TABLE = f"{_PROJECT}(?:{_SCHEMA})?{_NAME}"
_STORAGE = f"/api/storage/v1{_PROJECT}{_SCHEMA}{_NAME}"

# The method and path, the query parameters that must be there, the operation, and its handler.
_REST_ROUTES: list[tuple[str, str, str, Handler]] = [
    (f"GET /api{_PROJECT}", "", "project", metadata.describe_project),
    (f"GET /api{_PROJECT}/tunnel", "service", "route", metadata.route),
    (f"GET /api{_PROJECT}{_NAME}", "partitions", "partitions", metadata.list_partitions),
    (f"GET /api{_PROJECT}{_NAME}", "partition", "partition", metadata.describe_partition),
    (f"GET /api{_PROJECT}{_NAME}", "", "table", metadata.describe_table),
    (f"POST /api{_PROJECT}/instances", "", "instance.create", instances.create),
    (f"GET /api{_PROJECT}/instances/[^/]+", "", "instance.reload", instances.describe),
]
_TUNNEL_ROUTES: list[tuple[str, str, str, Handler]] = [
    (f"POST {_TABLE}", "downloads", "download.create", downloads.create),
    (f"GET {_TABLE}", "downloadid data", "download.read", downloads.read),
    (f"GET {_TABLE}", "downloadid", "download.reload", downloads.reload),
    (f"POST {_TABLE}", "downloadid", "download.close", downloads.close),
    (f"POST {_TABLE}", "uploads", "upload.create", uploads.create_upload),
    (f"PUT {_TABLE}", "uploadid", "upload.write", uploads.write_block),
    (f"GET {_TABLE}", "uploadid", "upload.reload", uploads.reload_upload),
    (f"POST {_TABLE}", "uploadid", "upload.commit", uploads.commit_upload),
    (f"POST {_TABLE}/streams", "", "stream.create", uploads.create_stream),
    (f"PUT {_TABLE}/streams", "uploadid", "stream.write", uploads.write_stream),
    (f"GET {_TABLE}/streams", "uploadid", "stream.reload", uploads.reload_stream),
    (f"POST {_TABLE}/upserts", "upsertid", "upsert.commit", upserts.commit),
    (f"POST {_TABLE}/upserts", "", "upsert.create", upserts.create),
    (f"PUT {_TABLE}/upserts", "upsertid", "upsert.write", upserts.write),
    (f"GET {_TABLE}/upserts", "upsertid", "upsert.reload", upserts.reload),
    (f"DELETE {_TABLE}/upserts", "upsertid", "upsert.abort", upserts.abort),
    (f"POST {_STORAGE}/sessions", "", "storage.create", storage.create),
    (f"GET {_STORAGE}/sessions/[^/]+", "", "storage.reload", storage.reload),
    (f"GET {_STORAGE}/data", "session_id", "storage.read", storage.read),
]


class Service:
    def __init__(self) -> None:
        self.project = Project()
        self.faults = Faults()
        self.requests: deque[Request] = deque(maxlen=_KEPT)
        self.peak_slots = 0
        self._slots: set[Request] = set()
        self._lock = threading.Lock()

    @contextmanager
    def serve(self, request: Request) -> Iterator[tuple[Response, Effect]]:
        self.requests.append(request)
        try:
            try:
                response, effect = self._answer(request)
            except ServiceError as error:
                response, effect = error.answer(request), Effect()
            request.status = response.status
            if isinstance(response.body, bytes):  # Its client may ask again before this block ends.
                self._finish(request)
            yield response, effect
        finally:
            self._finish(request)

    def _answer(self, request: Request) -> tuple[Response, Effect]:
        handler, project = _route(request)
        self.project.accounts.check(request)
        if project.lower() != PROJECT:
            code = "NoSuchObject" if request.service == REST else "NoSuchProject"
            raise ServiceError(code, f"Project not found - '{project}'.")
        if (quota := request.query.get("quotaName", "")) not in self.project.tunnels:
            raise ServiceError("QuotaNotExist", f"The quota {quota} does not exist.")
        if request.service != REST:
            self._take_slot(request)

        effect = self.faults.on_request(request)
        if effect.damage_request and request.body:
            request.body = effect.damage_request(request.body)
        if effect.offset is None and not effect.after:
            effect.interrupt()
        try:
            response = handler(self.project, request)
        except OverflowError as error:
            raise ServiceError("InvalidArgument", str(error)) from None
        if effect.offset is None and effect.after:
            effect.interrupt()
        return response, effect

    def _take_slot(self, request: Request) -> None:
        with self._lock:
            most = self.project.switches.slots
            if most is not None and len(self._slots) >= most:
                raise ServiceError("SlotExceeded", f"All {most} slots of the quota are taken.")
            self._slots.add(request)
            self.peak_slots = max(self.peak_slots, len(self._slots))

    def _finish(self, request: Request) -> None:
        self._slots.discard(request)
        request.finished = request.finished or time.monotonic()
        if request.method == "PUT":
            request.body = b""


def _route(request: Request) -> tuple[Handler, str]:
    """Notes the operation and the table in the request, and returns the handler and the project."""
    rest = request.service == REST
    for pattern, parameters, operation, handler in _REST_ROUTES if rest else _TUNNEL_ROUTES:
        match = re.fullmatch(pattern, f"{request.method} {request.path}")
        if match and request.query.keys() >= set(parameters.split()):
            request.operation = operation
            if table := match.groupdict().get("table"):
                schema = request.query.get("curr_schema") if rest else match["schema"]
                request.table = full_name(table, schema)
            return handler, match["project"]
    role = "metadata service" if rest else "tunnel"
    raise ServiceError("NoSuchObject", f"The {role} has no {request.method} {request.path}.")
