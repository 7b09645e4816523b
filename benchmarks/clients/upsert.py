"""The statement that upserts rows which are already on the server."""

from collections.abc import Iterable

from benchmarks.clients.task import KEY, TABLE


def upsert_from(source: str, columns: Iterable[str]) -> str:
    updates = ", ".join(f"{name} = excluded.{name}" for name in columns if name not in KEY)
    on_conflict = f"ON CONFLICT ({', '.join(KEY)}) DO UPDATE SET {updates}"
    return f"INSERT INTO {TABLE} SELECT * FROM {source} {on_conflict}"
