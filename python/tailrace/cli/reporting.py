"""What the commands say beside their output, and the status that they exit with."""

import json
import logging
import os
import re
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

import click

from tailrace import errors
from tailrace._display import printable
from tailrace._running import running

NOT_SET_UP = 6

# docs/cli.md lists the same. The first match wins.
_STATUSES: tuple[tuple[tuple[type[Exception], ...], int], ...] = (
    ((ValueError, TypeError), 2),
    ((errors.ConnectionFailedError, errors.TimedOutError), 3),
    ((errors.AuthenticationError, errors.PermissionDeniedError), 4),
    ((errors.NotFoundError,), 5),
    ((errors.SetupError, errors.UnsupportedError), NOT_SET_UP),
    ((errors.SchemaError, errors.DataError), 7),
    ((errors.ContinuityError,), 8),
    ((errors.Error, OSError), 1),
)

# Up to the end of its word, less the marks that click closes a quotation with.
_LOGIN = re.compile(r"(\w+:/*(?=\S*[@=])|\bpassword\s*=\s*)\S+?(?=[').]*(?:\s|$))")


def say(message: str) -> None:
    """To standard error. A server or a file may have chosen the words."""
    click.echo("\n".join(map(printable, message.splitlines())), err=True)


def emit(**fields: object) -> None:
    click.echo(json.dumps(fields))


@contextmanager
def reporting(*, as_json: bool) -> Iterator[None]:
    """Shows the log's warnings, and turns a failure into a message and an exit status."""
    logging.getLogger("tailrace").addHandler(_Warnings(logging.WARNING))
    try:
        yield
    except (KeyboardInterrupt, click.Abort):  # The second is Ctrl-C at a question.
        sys.exit(128 + signal.SIGINT)
    except BrokenPipeError:
        # Or Python would try to flush once more as it exits, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(128 + signal.SIGPIPE)
    except (errors.Error, OSError, TypeError, ValueError) as error:
        kind = type(error).__name__
        say(json.dumps({"error": kind, "message": str(error)}) if as_json else f"Error: {error}")
        sys.exit(next(status for kinds, status in _STATUSES if isinstance(error, kinds)))
    finally:
        running.stop_all()  # Or the exit would wait for an endless write.


def unwind_on_sigterm() -> None:
    """So that a job without checkpoints removes its publication or its unfinished files."""

    def unwind(number: int, _frame: object) -> NoReturn:
        sys.exit(128 + number)

    signal.signal(signal.SIGTERM, unwind)


@contextmanager
def concealing_secrets() -> Iterator[None]:
    """click quotes an argument that it has no use for, which may be a location with a password."""
    try:
        yield
    except click.UsageError as error:
        if not _LOGIN.search(error.message):
            raise
        raise click.UsageError(_LOGIN.sub(r"\1...", error.format_message()), error.ctx) from None


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno == logging.WARNING:  # A write's failure is reported when it is raised.
            say(f"Warning: {record.getMessage()}")
