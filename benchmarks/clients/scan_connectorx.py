"""ConnectorX, partitioned on the primary key."""

import connectorx

from benchmarks.clients.scan import measure_scan
from benchmarks.clients.task import CORES, QUERY, ROWS, URI

# A small table is read before more connections would be open.
PARTITIONS = {"partition_on": "id", "partition_num": CORES} if ROWS > 50_000 else {}

measure_scan(lambda: connectorx.read_sql(URI, QUERY, return_type="arrow", **PARTITIONS))
