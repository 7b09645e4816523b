"""A loopback TCP proxy that fails on demand."""

import socket
import threading
import time
from contextlib import suppress


def _shut(*sockets):
    for each in sockets:
        with suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)


class Proxy:
    def __init__(self, server):
        self.arrivals = []  # When each client connected.
        self.refusals = 0  # How many of the next clients to hang up on.
        self.replies = bytearray()  # All that the server sent.
        self.edit = lambda request: request  # What the server gets for what a client sent.
        self._server = (server.host, server.port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.endpoint = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self._lock = threading.Lock()
        self._links = []
        self._faults = []
        self._flowing = threading.Event()
        self._flowing.set()
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        _shut(self._listener)
        self._listener.close()
        self.cut()
        self.thaw()

    @property
    def frozen(self):
        return not self._flowing.is_set()

    def freeze(self):
        """Keeps connections open, and passes nothing on."""
        self._flowing.clear()

    def thaw(self):
        self._flowing.set()

    def cut(self):
        for link in list(self._links):
            _shut(*link)

    def freeze_after(self, size):
        """Freezes once the server has sent `size` more bytes."""
        self._plan(size, lambda *_: self.freeze())

    def cut_after(self, size):
        """Cuts the one connection that carries the server's `size`th byte from now."""
        self._plan(size, _shut)

    @property
    def faults_pending(self):
        return len(self._faults)

    def _plan(self, size, fault):
        with self._lock:
            self._faults.append((len(self.replies) + size, fault))

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                self.arrivals.append(time.monotonic())
                if self.refusals:
                    self.refusals -= 1
                    client.close()
                else:
                    threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client):
        with suppress(OSError), client, socket.create_connection(self._server) as server:
            for each in (client, server):
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._links.append((client, server))
            requests = threading.Thread(
                target=self._pump,
                args=[client, server, lambda chunk, *_: self.edit(chunk)],
                daemon=True,
            )
            requests.start()
            self._pump(server, client, self._note_reply)
            requests.join()

    def _pump(self, source, target, inspect):
        with suppress(OSError):
            while chunk := source.recv(65536):
                passed = inspect(chunk, source, target)
                self._flowing.wait()
                target.sendall(passed)
        self._flowing.wait()
        _shut(source, target)

    def _note_reply(self, chunk, *link):
        with self._lock:
            self.replies += chunk
            if self._faults and len(self.replies) >= self._faults[0][0]:
                self._faults.pop(0)[1](*link)
        return chunk
