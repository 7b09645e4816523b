"""Times a line of the shell, in the task's folder."""

import os
import subprocess
import sys

from benchmarks.clients.meter import Stopwatch, report

os.environ["PYTHONPATH"] = os.getcwd()  # noqa: PTH109
stopwatch = Stopwatch()
subprocess.run(
    sys.argv[1], shell=True, check=True, cwd=os.environ["BENCH_FOLDER"], stdout=sys.stderr
)
report(**stopwatch.read())
