"""The `tailrace` command."""

import json
import signal
import time
from pathlib import Path
from typing import NoReturn

try:
    import click
except ModuleNotFoundError:
    raise SystemExit(
        "The tailrace command needs click: install tailrace's `sandbox` extra."
    ) from None

from tailrace.errors import Error
from tailrace.sandbox import Sandbox
from tailrace.sandbox.hologres.switches import DEFAULT_ENGINE

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@click.group()
def main() -> None:
    """Tools that come with tailrace."""


@main.command()
@click.option("--json", "as_json", is_flag=True, help="Print the logins as one line of JSON.")
@click.option(
    "--engine-version",
    default=DEFAULT_ENGINE,
    show_default=True,
    metavar="VERSION",
    help="The Hologres release to act as, such as 2.1 or 3.0.24.",
)
@click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keep the tables in this folder, and reopen them from it.",
)
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, help="Listen here, not on a free port."
)
@click.option("--tls", is_flag=True, help="Offer TLS, with a self-signed certificate.")
def sandbox(as_json: bool, engine_version: str, data: Path | None, port: int, tls: bool) -> None:
    """Run a local Hologres on loopback until interrupted."""
    try:
        local = Sandbox(engine_version, data=data, port=port, tls=tls)
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--engine-version") from None
    for number in _STOP_SIGNALS:
        signal.signal(number, _stop)
    try:
        with local:
            click.echo(_as_json(local) if as_json else _as_text(local))
            while True:
                time.sleep(1)  # A signal that lands on another thread is handled on waking.
    except (Error, OSError) as error:
        raise click.ClickException(str(error)) from None


def _stop(*_: object) -> NoReturn:
    for number in _STOP_SIGNALS:  # A second signal must not interrupt the clean-up.
        signal.signal(number, signal.SIG_IGN)
    raise SystemExit(0)


def _reader_arguments(local: Sandbox) -> dict[str, str]:
    arguments = local.login()
    if local.root_certificate:
        arguments["connection_ssl_mode"] = "verify-full"
        arguments["connection_ssl_root_cert_location"] = str(local.root_certificate)
    return arguments


def _as_json(local: Sandbox) -> str:
    return json.dumps({"hologres": _reader_arguments(local)})


def _as_text(local: Sandbox) -> str:
    arguments = "".join(f"  {key}={value!r},\n" for key, value in _reader_arguments(local).items())
    return (
        f"A stand-in for Hologres {local.switches.engine_version} is running. Ctrl-C stops it.\n\n"
        f"Arguments for read_hologres:\n{arguments}\nFor SQL:\n  psql {local.uri()}"
    )
