"""The floor: pg_recvlogical piped into Python, with a plug-in whose text needs little parsing."""

import re
import subprocess
from datetime import datetime

from benchmarks.clients.latency import measure_latency
from benchmarks.clients.recvlogical import recvlogical

INSERT = re.compile(r"INSERT: id\[bigint\]:(\d+) user_id\[integer\]:(\d+) .*'(.+)'$")

command = recvlogical("--create-slot", "--plugin=test_decoding", "--file=-")
with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
    inserts = filter(None, map(INSERT.search, process.stdout or []))
    measure_latency((int(row[1]), int(row[2]), datetime.fromisoformat(row[3])) for row in inserts)
