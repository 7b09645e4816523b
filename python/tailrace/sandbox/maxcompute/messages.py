"""Requests, answers and errors."""

import json
import secrets
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any
from xml.sax.saxutils import escape

OPERATIONS = (
    *("project", "route", "table", "partitions", "partition"),
    *(f"instance.{step}" for step in ("create", "reload")),
    *(f"download.{step}" for step in ("create", "reload", "read", "close")),
    *(f"upload.{step}" for step in ("create", "reload", "write", "commit")),
    *(f"stream.{step}" for step in ("create", "reload", "write")),
    *(f"upsert.{step}" for step in ("create", "reload", "write", "commit", "abort")),
    *(f"storage.{step}" for step in ("create", "reload", "read")),
)

REST = "rest"
TUNNEL = "tunnel"

# Most of the tunnel's statuses are undocumented. A code that is not listed has 400.
_STATUSES = {
    308: ("SlotReassignment",),
    401: ("Unauthorized", "AuthenticationRequestExpired"),
    403: ("SignatureNotMatch", "RequestTimeTooSkewed", "NoPermission", "AccessDenied"),
    404: (
        *("NoSuchProject", "NoSuchTable", "NoSuchPartition", "NoSuchObject", "NoSuchDownload"),
        *("NoSuchUpload", "StreamSessionNotFound", "UpsertSessionNotFound", "QuotaNotExist"),
    ),
    405: ("MethodNotAllowed",),
    408: ("RequestTimeOut",),
    409: ("StatusConflict", "DataVersionConflict", "DataUnderReplication"),
    412: ("SchemaModified",),
    429: ("FlowExceeded", "SlotExceeded", "QPSExceeded"),
    500: ("InternalServerError", "DataStoreError"),
    503: ("ServiceUnavailable",),
}


@dataclass(eq=False)
class Request:
    """One HTTP request, and what became of it."""

    service: str
    """The port that was dialled: "rest", "tunnel" or the name of a quota."""
    method: str
    path: str
    query: dict[str, str]
    headers: dict[str, str] = field(repr=False)
    """By lower-case name."""
    body: bytes = field(default=b"", repr=False)
    """Not kept once an upload is answered."""
    body_size: int = 0
    id: str = field(default_factory=lambda: secrets.token_hex(12).upper())
    operation: str = ""
    """One of OPERATIONS, or empty."""
    table: str = ""
    """With its schema, if that is not the default one."""
    access_id: str = ""
    signature: str = ""
    """Either "v2" or "v4"."""
    status: int | None = None
    error: str | None = None
    faulted: bool = False
    """Whether an injected fault fired on it."""
    started: float = field(default_factory=time.monotonic)
    finished: float | None = None

    @property
    def partition(self) -> str:
        return self.query.get("partition", "")

    def flag(self, name: str) -> bool:
        return self.query.get(name, "false").lower() != "false"

    def number(self, name: str, default: int | None = None) -> int:
        try:
            return int(self.query.get(name, str(default)))
        except ValueError:
            raise ServiceError("InvalidArgument", f"{name} must be a number.") from None


@dataclass
class Response:
    body: bytes | Iterable[bytes] = b""
    """Pieces are sent chunked, as they are made."""
    headers: dict[str, str] = field(default_factory=dict)
    status: int = 200


class ServiceError(Exception):
    def __init__(
        self,
        code: str,
        message: str,
        *,
        status: int | None = None,
        headers: dict[str, str] | None = None,
    ) -> None:
        super().__init__(message)
        self.code = code
        self.status = status or next((key for key in _STATUSES if code in _STATUSES[key]), 400)
        self.headers = headers or {}

    def answer(self, request: Request) -> Response:
        request.error = self.code
        fields = {"Code": self.code, "Message": str(self), "RequestId": request.id}
        if request.service == REST:
            response = as_xml("Error", elements(**fields, HostId="localhost"))
        else:
            response = as_json(fields)
        return Response(response.body, response.headers | self.headers, self.status)


def as_json(document: Any, status: int = 200) -> Response:
    return Response(json.dumps(document).encode(), {"Content-Type": "application/json"}, status)


def as_xml(root: str, content: str) -> Response:
    text = f'<?xml version="1.0" encoding="UTF-8"?>\n<{root}>{content}</{root}>'
    return Response(text.encode(), {"Content-Type": "application/xml"})


def elements(**texts: object) -> str:
    return "".join(f"<{name}>{escape(str(text))}</{name}>" for name, text in texts.items())
