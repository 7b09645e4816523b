"""PyODPS's compiled record reader and writer, on one thread."""

import gc
from typing import Any

from odps import ODPS, options
from odps.tunnel import CompressOption, TableTunnel

from benchmarks.clients.tunnel import LOGIN, TASK, measure_tunnel

options.force_c = True
options.local_timezone = False  # UTC spares it a call to mktime for each value.
gc.disable()

TUNNEL = TableTunnel(
    ODPS(LOGIN["access_id"], LOGIN["access_key"], LOGIN["project"], LOGIN["endpoint"])
)
COMPRESSION = CompressOption(TASK["compression"])
COMPRESSES = TASK["compression"] != "RAW"


def records() -> Any:
    session = TUNNEL.create_download_session(TASK["source"], compress_option=COMPRESSION)
    return session.open_record_reader(0, session.count, compress=COMPRESSES)


def write(rows: list[Any]) -> None:
    session = TUNNEL.create_upload_session(TASK["target"], compress_option=COMPRESSION)
    with session.open_record_writer(0, compress=COMPRESSES) as writer:
        for row in rows:
            writer.write(row)
    session.commit([0])


measure_tunnel(lambda: sum(1 for _ in records()), lambda: list(records()), write)
