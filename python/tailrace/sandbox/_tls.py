"""A throwaway certificate for the loopback address."""

import ssl
import subprocess
from pathlib import Path
from typing import NamedTuple

from tailrace.errors import SetupError

_REQUEST = (
    "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 365 "
    "-subj /CN=localhost -addext subjectAltName=IP:127.0.0.1,DNS:localhost"
)


class Certificate(NamedTuple):
    """A server's TLS context, and the file that its clients should trust."""

    context: ssl.SSLContext
    path: Path


def self_signed(folder: Path) -> Certificate:
    key, certificate = folder / "sandbox.key", folder / "sandbox.crt"
    try:
        command: list[str | Path] = [*_REQUEST.split(), "-keyout", key, "-out", certificate]
        subprocess.run(command, check=True, capture_output=True)
    except FileNotFoundError:
        raise SetupError("TLS needs the openssl program: install the openssl package") from None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return Certificate(context, certificate)
