"""`tailrace retire`: the end of a sync, or of any job with checkpoints."""

import sys
from pathlib import Path

import click

from tailrace import recovery
from tailrace.cli import parameters, sync_state
from tailrace.cli.reporting import emit, reporting, say
from tailrace.errors import AuthenticationError, NotFoundError


@click.command()
@click.argument("state", type=click.Path(exists=True, file_okay=False, path_type=Path))
@parameters.as_json
def retire(state: Path, as_json: bool) -> None:
    """End a stopped sync for good, and drop its slot.

    STATE is the folder that `sync --state` or execution.checkpointing.dir named. It holds no
    password, so that comes from PGPASSWORD or ~/.pgpass, or is asked for. The tables stay.

    \b
    Example:
      tailrace retire orders-sync
    """
    with reporting(as_json=as_json), sync_state.locked(state):
        if sync_state.has_checkpoints(state):
            _release(state)
        elif not sync_state.exists(state):
            raise NotFoundError(f"{state} holds no job.")
        sync_state.forget(state)
        if as_json:
            emit(retired=str(state))
        else:
            say(f"Retired {state}. It keeps nothing on any server now.")


def _release(state: Path) -> None:
    try:
        recovery.retire(state)
    except AuthenticationError as error:
        if not sys.stdin.isatty():
            raise AuthenticationError(f"{error} Set PGPASSWORD.") from None
        say(str(error))
        recovery.retire(state, password=click.prompt("Password", hide_input=True, err=True))
