"""What lies between the contenders and the server: TLS, and a network's delay."""

import asyncio
import subprocess
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass

from tailrace.sandbox.postgres import PostgresServer

_WINDOW_CHUNKS = 64
_CHUNK_BYTES = 256 * 1024


@dataclass(frozen=True)
class Link:
    tls: bool = False
    delay_ms: float = 0
    """Of a round trip."""

    def labels(self) -> list[str]:
        return ["tls"] * self.tls + [f"{self.delay_ms:g}ms"] * bool(self.delay_ms)

    def server(self, settings: dict[str, str]) -> PostgresServer:
        """Every client prefers TLS, so the server only has to offer it."""
        if not self.tls:
            return PostgresServer(settings)
        files = dict.fromkeys(("ssl_cert_file", "ssl_key_file"), "../server.pem")
        server = PostgresServer(settings | files | {"ssl": "on"})
        issue = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=bench -keyout - -out -"
        issued = subprocess.run(issue.split(), check=True, capture_output=True, text=True)
        server.write_file("server.pem", issued.stdout)
        return server

    @contextmanager
    def port_to(self, server: PostgresServer) -> Iterator[int]:
        """The loopback port through which the contenders reach the server."""
        if not self.delay_ms:
            yield server.port
            return

        async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            replies, requests = await asyncio.open_connection(
                server.host, server.port, limit=_CHUNK_BYTES
            )
            await asyncio.gather(self._relay(reader, requests), self._relay(replies, writer))

        loop = asyncio.new_event_loop()
        listener = loop.run_until_complete(
            asyncio.start_server(serve, server.host, 0, limit=_CHUNK_BYTES)
        )
        threading.Thread(target=loop.run_forever, daemon=True).start()
        try:
            yield listener.sockets[0].getsockname()[1]
        finally:
            loop.call_soon_threadsafe(listener.close)

    async def _relay(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Passes each chunk on half a round trip after it came."""
        clock = asyncio.get_running_loop().time
        under_way: asyncio.Queue[tuple[float, bytes]] = asyncio.Queue()
        window = asyncio.Semaphore(_WINDOW_CHUNKS)

        async def receive() -> None:
            with suppress(ConnectionError):
                while await window.acquire() and (chunk := await reader.read(_CHUNK_BYTES)):
                    under_way.put_nowait((clock() + self.delay_ms / 2000, chunk))
            under_way.put_nowait((0, b""))

        receiving = asyncio.create_task(receive())
        with suppress(ConnectionError), closing(writer):
            while (arrival := await under_way.get())[1]:
                await asyncio.sleep(arrival[0] - clock())
                writer.write(arrival[1])
                await writer.drain()
                window.release()
        receiving.cancel()
