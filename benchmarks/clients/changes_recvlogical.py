"""The server's limit: pg_recvlogical discarding binary pgoutput."""

import os
import subprocess

from benchmarks.clients.meter import Stopwatch, report
from benchmarks.clients.recvlogical import recvlogical
from benchmarks.clients.task import PUBLICATION

command = recvlogical(
    f"--file={os.devnull}",
    f"--endpos={os.environ['BENCH_END_LSN']}",
    "--option=proto_version=1",
    "--option=binary=true",
    f"--option=publication_names={PUBLICATION}",
)
stopwatch = Stopwatch()
subprocess.run(command, check=True)
figures = stopwatch.read()
report(wall_s=figures["wall_s"], cpu_s=figures["cpu_s"])
