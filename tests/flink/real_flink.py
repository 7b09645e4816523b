"""Asks Apache Flink."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from flink_cluster import distribution


def ask(request):
    """What `flink_oracle` answers."""
    java = "-Duser.timezone=UTC -Duser.language=en -Dfile.encoding=UTF-8 -XX:TieredStopAtLevel=1"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "request").write_text(json.dumps(request))
        command = [sys.executable, Path(__file__).with_name("flink_oracle.py"), folder]
        variables = {"JAVA_TOOL_OPTIONS": java, "PYTHONPATH": str(distribution().parent)}
        subprocess.run(command, check=True, env=os.environ | variables)
        return json.loads((folder / "answers").read_text())
