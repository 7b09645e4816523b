"""Installs Apache Flink in an environment of its own, and asks it."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

BUILD = Path(__file__).parents[2] / "build" / "flink"

# The version on which the vendor's runtime is built, with only what its Table API imports: the
# package's other dependencies serve Python functions, and are ten times as large.
REQUIREMENTS = [
    "apache-flink==1.20.5",
    "apache-flink-libraries==1.20.5",
    "py4j==0.10.9.7",
    "cloudpickle",
    "python-dateutil",
    "pytz",
    "ruamel.yaml",
    "six",
]


def interpreter():
    python, stamp, recipe = BUILD / "bin" / "python", BUILD / "recipe", " ".join(REQUIREMENTS)
    if not stamp.exists() or stamp.read_text() != recipe:
        subprocess.run([sys.executable, "-m", "venv", "--clear", BUILD], check=True)
        subprocess.run(
            [python, "-m", "pip", "install", "-q", "--no-deps", *REQUIREMENTS], check=True
        )
        stamp.write_text(recipe)
    return python


def ask(request):
    """What `flink_oracle` answers."""
    java = "-Duser.timezone=UTC -Duser.language=en -Dfile.encoding=UTF-8 -XX:TieredStopAtLevel=1"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "request").write_text(json.dumps(request))
        command = [interpreter(), Path(__file__).with_name("flink_oracle.py"), folder]
        subprocess.run(command, check=True, env=os.environ | {"JAVA_TOOL_OPTIONS": java})
        return json.loads((folder / "answers").read_text())
