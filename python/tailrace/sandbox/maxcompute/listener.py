"""HTTP/1.1 on one loopback port, with a thread per connection, and the faults of the wire."""

import socket
import socketserver
import ssl
import struct
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from tailrace.errors import SetupError
from tailrace.sandbox.maxcompute.faults import Effect
from tailrace.sandbox.maxcompute.messages import Request, Response
from tailrace.sandbox.maxcompute.switches import Switches

HOST = "127.0.0.1"

Serve = Callable[[Request], AbstractContextManager[tuple[Response, Effect]]]
"""Gives the answer to a request. Its block lasts while that is being sent."""

_PIECE = 1 << 16
_serving = threading.local()


class Listener(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 1024

    def __init__(
        self, name: str, port: int, tls: ssl.SSLContext | None, switches: Switches, serve: Serve
    ) -> None:
        try:
            super().__init__((HOST, port), _Connection)
        except OSError as error:
            raise SetupError(f"cannot listen on {HOST}:{port}: {error.strerror}") from None
        self.name, self.switches, self.serve = name, switches, serve
        self.address = f"{HOST}:{self.server_address[1]}"
        self.url = f"{'https' if tls else 'http'}://{self.address}"
        self._tls = tls
        self._open: set[socket.socket] = set()
        self._closing = False
        self._thread = threading.Thread(target=self._accept, name="tailrace-sandbox", daemon=True)
        self._thread.start()

    def cut_connections(self) -> None:
        """Spares that of the calling thread, which has yet to answer."""
        for connection in self._open.copy() - {getattr(_serving, "connection", None)}:
            with suppress(OSError):  # The plain call leaves TLS state to the connection's thread.
                socket.socket.shutdown(connection, socket.SHUT_RDWR)

    def close(self) -> None:
        self._closing = True
        self.socket.shutdown(socket.SHUT_RDWR)  # Wakes the thread that is accepting.
        self._thread.join()
        self.cut_connections()
        self.server_close()

    def _accept(self) -> None:
        while not self._closing:
            self.handle_request()

    def get_request(self) -> tuple[socket.socket, Any]:
        connection, address = super().get_request()
        if self._tls:  # The handshake happens at the first read, on the connection's thread.
            connection = self._tls.wrap_socket(
                connection, server_side=True, do_handshake_on_connect=False
            )
        self._open.add(connection)
        return connection, address

    def shutdown_request(self, request: Any) -> None:
        self._open.discard(request)
        request.close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):  # Clients go away, and faults send them away.
            super().handle_error(request, client_address)


class _Connection(BaseHTTPRequestHandler):
    server: Listener
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle_one_request(self) -> None:
        _serving.connection = self.connection
        self.connection.settimeout(self.server.switches.idle_timeout)
        super().handle_one_request()

    def log_message(self, *_: object) -> None:
        pass

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query, keep_blank_values=True))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.server.name, self.command, unquote(url.path), query, headers)
        try:
            request.body = b"".join(self._paced(self._body()))
        except ValueError:
            self.send_error(400, "The body's length is malformed")
            return
        request.body_size = len(request.body)
        try:
            with self.server.serve(request) as (response, effect):
                self._send(request, response, effect)
        except ConnectionResetError:
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            raise

    do_POST = do_PUT = do_DELETE = do_GET  # noqa: N815

    def _body(self) -> Iterator[bytes]:
        if self.headers.get("Transfer-Encoding", "").lower() != "chunked":
            yield from self._read(int(self.headers.get("Content-Length", 0)))
            return
        while size := int(self.rfile.readline(100).partition(b";")[0], 16):
            yield from self._read(size)
            self.rfile.readline(2)
        self.rfile.readline(2)

    def _read(self, size: int) -> Iterator[bytes]:
        while size > 0:
            if not (piece := self.rfile.read(min(size, _PIECE))):
                raise ConnectionAbortedError
            size -= len(piece)
            yield piece

    def _paced(self, pieces: Iterable[bytes]) -> Iterator[bytes]:
        due = time.monotonic()
        for whole in pieces:
            for start in range(0, len(whole), _PIECE):
                piece = whole[start : start + _PIECE]
                if rate := self.server.switches.bytes_per_second:
                    due += len(piece) / rate
                    time.sleep(max(due - time.monotonic(), 0))
                yield piece

    def _send(self, request: Request, response: Response, effect: Effect) -> None:
        chunked = not isinstance(response.body, bytes)
        pieces = [response.body] if isinstance(response.body, bytes) else response.body
        headers = response.headers | {
            "x-odps-request-id": request.id,
            "Date": self.date_time_string(),
        }
        if not chunked or effect.damage_answer or effect.offset is not None:
            whole = b"".join(pieces)
            whole = effect.damage_answer(whole) if effect.damage_answer and whole else whole
            pieces = [whole] if effect.offset is None else _interrupted(whole, effect)
        if chunked:
            headers["Transfer-Encoding"] = "chunked"
        else:
            headers["Content-Length"] = str(len(whole))
        self.send_response_only(response.status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        for piece in self._paced(pieces):
            self.wfile.write(b"%x\r\n%b\r\n" % (len(piece), piece) if chunked else piece)
        if chunked:
            self.wfile.write(b"0\r\n\r\n")


def _interrupted(body: bytes, effect: Effect) -> Iterator[bytes]:
    yield body[: effect.offset]
    effect.interrupt()
    yield body[effect.offset :]
