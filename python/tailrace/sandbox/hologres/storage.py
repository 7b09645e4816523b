"""Turns an empty PostgreSQL server into the storage of a Hologres stand-in."""

from importlib.resources import files
from pathlib import Path

from tailrace.sandbox.hologres.accounts import OWNER
from tailrace.sandbox.hologres.backend import connected
from tailrace.sandbox.hologres.settings import DEFAULTS, stored_name
from tailrace.sandbox.postgres import PostgresServer

DATABASE = "sandbox"

_SCRIPTS = ("system", "tables", "shards", "binlog", "partitions", "ddl")


def settings(*, durable: bool) -> dict[str, str]:
    return {
        "listen_addresses": "",  # The only way in is through the gateway.
        "wal_level": "minimal",
        "max_wal_senders": "0",
        "max_replication_slots": "0",
        "max_connections": "400",
        "fsync": "on" if durable else "off",
        "timezone": "Asia/Shanghai",
        "track_commit_timestamp": "on",  # Orders the binlog.
        "autovacuum_naptime": "5s",  # Every change passes through a queue table.
        "jit": "off",
        "max_parallel_workers_per_gather": "0",
        **{stored_name(name): value for name, value in DEFAULTS.items()},
    }


def as_administrator(database: str) -> dict[str, str]:
    return {"user": PostgresServer.user, "database": database}


async def install(socket: Path) -> None:
    """Installs into the template, so that CREATE DATABASE makes Hologres databases."""
    async with connected(socket, as_administrator("template1")) as backend:
        for name in _SCRIPTS:
            await backend.script((files(__package__) / "sql" / f"{name}.sql").read_text())
        await backend.script(f"CREATE ROLE {OWNER} LOGIN SUPERUSER")
    await recreate_database(socket, "postgres")
    await recreate_database(socket)


async def recreate_database(socket: Path, name: str = DATABASE) -> None:
    async with connected(socket, as_administrator("template1")) as backend:
        await backend.script(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")
        await backend.script(f"CREATE DATABASE {name} OWNER {OWNER}")
