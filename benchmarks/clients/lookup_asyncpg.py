"""asyncpg on uvloop, with 256 keys per prepared query. Its records become Arrow after the clock."""

import asyncio
import gc
from collections import OrderedDict
from collections.abc import Hashable, Sequence
from operator import itemgetter

import asyncpg  # type: ignore[import-not-found]
import pyarrow as pa
import uvloop  # type: ignore[import-not-found]

from benchmarks.clients.lookup import checks
from benchmarks.clients.meter import Stopwatch, report
from benchmarks.clients.task import CACHE_ROWS, CONNECTIONS, INPUT, KEY, QUERY, URI

KEYS_PER_QUERY = 256
key_of = itemgetter(*range(len(KEY)))  # The key's columns come first in the table.


async def fetch(
    connection: asyncpg.Connection, keys: Sequence[Hashable]
) -> dict[Hashable, asyncpg.Record]:
    if len(KEY) == 1:
        records = await connection.fetch(f"{QUERY} WHERE {KEY[0]} = ANY($1)", keys)
    else:
        columns = ", ".join(KEY)
        query = f"{QUERY} JOIN unnest($1::text[], $2::text[]) k ({columns}) USING ({columns})"
        records = await connection.fetch(query, *zip(*keys, strict=True))
    return dict(zip(map(key_of, records), records, strict=True))


class Lookup:
    """Each connection takes the next probes that no other has, and fills in their results."""

    def __init__(self, keys: Sequence[Hashable]) -> None:
        self.results: list[asyncpg.Record] = [None] * len(keys)
        self._keys = keys
        self._starts = iter(range(0, len(keys), KEYS_PER_QUERY))
        self._probes = enumerate(keys)
        self._cache: OrderedDict[Hashable, asyncpg.Record] = OrderedDict()

    async def work(self) -> None:
        connection = await asyncpg.connect(URI, ssl=False)
        await (self._cached(connection) if CACHE_ROWS else self._uncached(connection))

    async def _uncached(self, connection: asyncpg.Connection) -> None:
        for start in self._starts:
            keys = self._keys[start : start + KEYS_PER_QUERY]
            found = await fetch(connection, keys)
            self.results[start : start + KEYS_PER_QUERY] = map(found.get, keys)

    async def _cached(self, connection: asyncpg.Connection) -> None:
        while misses := self._next_misses():
            found = await fetch(connection, [key for _, key in misses])
            for index, key in misses:
                self.results[index] = found[key]
            self._cache.update(found)
            for _ in range(len(self._cache) - CACHE_ROWS):
                self._cache.popitem(last=False)

    def _next_misses(self) -> list[tuple[int, Hashable]]:
        """Answers probes from the cache until it has failed a query's worth of them."""
        cache, results, misses = self._cache, self.results, []
        for index, key in self._probes:
            if (record := cache.get(key)) is not None:
                cache.move_to_end(key)
                results[index] = record
            else:
                misses.append((index, key))
                if len(misses) == KEYS_PER_QUERY:
                    break
        return misses


async def main() -> None:
    connection = await asyncpg.connect(URI)
    keys = list(map(key_of, await connection.fetch(f"SELECT {', '.join(KEY)} FROM {INPUT}")))
    await connection.close()
    gc.disable()  # It would walk the growing result again and again.

    stopwatch = Stopwatch()
    lookup = Lookup(keys)
    await asyncio.gather(*(lookup.work() for _ in range(CONNECTIONS)))
    figures = stopwatch.read()

    names = ["position", *lookup.results[0].keys()]
    columns = [range(1, len(keys) + 1), *zip(*lookup.results, strict=True)]
    report(**figures, **checks(pa.table(list(map(pa.array, columns)), names=names)))


uvloop.run(main())
