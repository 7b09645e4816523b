"""Lets another process call the sandbox's methods: `POST {endpoint}/sandbox/{name}` with JSON."""

import base64
import hmac
import json
from dataclasses import asdict
from http.client import HTTPConnection, HTTPSConnection
from operator import attrgetter
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import pyarrow as pa

from tailrace.errors import ConnectionFailedError
from tailrace.sandbox.faults import flipped, truncated
from tailrace.sandbox.maxcompute.listener import HOST
from tailrace.sandbox.maxcompute.messages import Request, Response, as_json

if TYPE_CHECKING:
    from tailrace.sandbox.maxcompute.sandbox import MaxComputeSandbox

PATH = "/api/sandbox/"

_ARROW = "application/vnd.apache.arrow.stream"
_METHODS = (
    *("create_table", "write", "read", "tables", "partitions", "add_partition", "drop_partition"),
    *("add_column", "drop_table", "create_quota", "temporary_login", "revoke", "advance_clock"),
    *("cut_connections", "clear_record", "reset"),
)
_FAULTS = ("fail", "throttle", "cut", "reset", "hold", "damage", "damage_upload", "clear")
_DAMAGES: dict[str, Any] = {"flipped": flipped, "truncated": truncated}


def answer(sandbox: "MaxComputeSandbox", request: Request) -> Response:
    expected = f"Bearer {sandbox.login()['access_key']}"
    if not hmac.compare_digest(
        request.headers.get("authorization", "").encode(), expected.encode()
    ):
        return as_json({"error": "the access key is not the sandbox's"}, 401)
    try:
        result = _run(sandbox, request.path.removeprefix(PATH), **json.loads(request.body or "{}"))
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
        return as_json({"error": str(error)}, 400)
    if isinstance(result, pa.Table):
        return Response(_serialize(result), {"Content-Type": _ARROW})
    return as_json(result)


def call(login: dict[str, str], name: str, /, **arguments: Any) -> Any:
    """The client's side. `data` may be an Arrow table, and so may the result."""
    url = urlsplit(login["endpoint"])
    if url.hostname != HOST:  # The key travels as it is.
        raise ValueError(f"a sandbox's endpoint is on {HOST}, and {url.hostname} is not")
    if isinstance(arguments.get("data"), pa.Table):
        arguments["data"] = base64.b64encode(_serialize(arguments["data"])).decode()
    connection = (HTTPSConnection if url.scheme == "https" else HTTPConnection)(HOST, url.port)
    try:
        headers = {"Authorization": f"Bearer {login['access_key']}"}
        connection.request("POST", PATH + name, json.dumps(arguments), headers)
        response = connection.getresponse()
        body = response.read()
    except OSError as error:
        raise ConnectionFailedError(f"no sandbox answers at {url.netloc}: {error}") from None
    finally:
        connection.close()
    if response.status != 200:
        raise ValueError(json.loads(body)["error"])
    return _deserialize(body) if response.getheader("Content-Type") == _ARROW else json.loads(body)


def _run(sandbox: "MaxComputeSandbox", name: str, /, **arguments: Any) -> Any:
    if isinstance(arguments.get("data"), str):
        arguments["data"] = _deserialize(base64.b64decode(arguments["data"], validate=True))
    if "damage" in arguments:
        ((kind, amount),) = arguments["damage"].items()
        arguments["damage"] = _DAMAGES[kind](amount)

    if name in _METHODS:
        return getattr(sandbox, name)(**arguments)
    if name in (f"faults.{fault}" for fault in _FAULTS):
        attrgetter(name)(sandbox)(**arguments)
        return None
    if name == "switches":
        for switch, value in arguments.items():
            setattr(sandbox.switches, switch, value)
        return asdict(sandbox.switches)
    if name == "requests":
        return [
            vars(sent) | {"body": sent.body.decode(errors="replace")} for sent in sandbox.requests
        ]
    if name in ("peak_slots", "tunnel_endpoint", "region"):
        return getattr(sandbox, name)
    raise ValueError(f"the sandbox has no call named {name!r}")


def _serialize(table: pa.Table) -> bytes:
    output = pa.BufferOutputStream()
    with pa.ipc.new_stream(output, table.schema) as writer:
        writer.write(table)
    return bytes(output.getvalue())


def _deserialize(stream: bytes) -> pa.Table:
    return pa.ipc.open_stream(stream).read_all()
