"""The keywords of read_odps and write_odps as the options that the engine validates."""

from collections.abc import Mapping
from typing import Any

from tailrace._options import Keywords

Level = tuple[str, Any]
Partition = str | Level | list[Level]


def spell(declared: Keywords, keywords: Mapping[str, object]) -> dict[str, str]:
    partitions = {
        name: _spell_partition(name, keywords[name])
        for name in ("partition", "start_partition")
        if keywords.get(name) is not None
    }
    return declared.spell({**keywords, **partitions})


def _spell_partition(argument: str, partition: object) -> str:
    if isinstance(partition, str) and partition.strip():
        return partition
    if not isinstance(partition, str | tuple | list):
        raise TypeError(f"{argument} must be a string, a (column, value) tuple, or a list.")
    if isinstance(partition, str) or not partition:  # An unset variable must not mean all.
        raise ValueError(f"{argument} cannot be empty. Leave it out to name none.")
    levels = [partition] if isinstance(partition, tuple) else partition
    return ",".join(_spell_level(argument, level) for level in levels)


def _spell_level(argument: str, level: object) -> str:
    match level:
        case str():
            parts = [level]
        case tuple((str(column), value)) if value is not None:
            parts = [column, str(value).lower() if isinstance(value, bool) else str(value)]
        case _:
            raise ValueError(f"{argument} needs (column, value) tuples, not {level!r}.")
    if isinstance(level, str) and "=" in level:
        raise ValueError(
            f"A list in {argument} gives the levels of one partition, as (column, value) tuples. "
            "For several partitions, use * or filter on their column."
        )
    # Or one value could name a further level.
    if any(not part or set(part) & set("=,/") for part in parts):
        raise ValueError(f"In {argument}, {level!r} cannot be empty or hold '=', ',' or '/'.")
    return "=".join(parts)
