"""tailrace, with its default options but for the cache."""

from typing import Any

import tailrace as pf
from benchmarks.clients.lookup import checks
from benchmarks.clients.meter import Stopwatch, report
from benchmarks.clients.task import CACHE_ROWS, INPUT, KEY, TABLE, URI

cache: dict[str, Any] = {"cache": "LRU", "cache_size": CACHE_ROWS} if CACHE_ROWS else {}
probes = pf.read_postgres(URI, table_name=INPUT, binlog=False).to_arrow().sort_by("position")

stopwatch = Stopwatch()
dimension = pf.read_postgres(URI, table_name=TABLE, **cache)
joined = pf.from_arrow(probes).join_asof(dimension, by=KEY, how="left").to_arrow()
report(**stopwatch.read(), **checks(joined))
