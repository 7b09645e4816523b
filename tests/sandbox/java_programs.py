"""Builds and runs the programs in java/, which use the vendor's released client."""

import fcntl
import hashlib
import os
import subprocess
import sys
from functools import cache
from pathlib import Path

SOURCES = Path(__file__).parent / "java"
BUILD = Path(__file__).parents[2] / "build" / "vendor-client"

JVM_OPTIONS = [
    "-Dfile.encoding=UTF-8",
    "-Dstdout.encoding=UTF-8",
    "-Duser.timezone=Asia/Shanghai",
    "-XX:TieredStopAtLevel=1",
    # The client's Arrow predates the module system.
    "--add-opens=java.base/java.nio=ALL-UNNAMED",
    "--add-opens=java.base/sun.nio.ch=ALL-UNNAMED",
]


@cache
def class_path():
    """Fetches the client and compiles, unless that was done for these very sources."""
    files = sorted(path for path in SOURCES.iterdir() if path.is_file())
    folder = BUILD / hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()[:12]
    folder.mkdir(parents=True, exist_ok=True)
    path = f"{folder}:{folder}/jars/*"
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "done").exists():
            fetch = ["dependency:copy-dependencies", f"-DoutputDirectory={folder}/jars"]
            maven = ["mvn", "-q", "-B", "-f", SOURCES / "pom.xml"]
            # Even when quiet it prints colour codes, and standard output may be the golden rows.
            subprocess.run([*maven, *fetch], check=True, stdout=sys.__stderr__)
            subprocess.run(
                ["javac", "-cp", path, "-d", folder, *SOURCES.glob("*.java")], check=True
            )
            (folder / "done").touch()
    return path


def java(program, *arguments):
    return ["java", *JVM_OPTIONS, "-cp", class_path(), program, *arguments]


class JavaClient:
    """A running VendorClient. Calling it sends a request and returns the rows of the answer."""

    def __init__(self, sandbox, *modes):
        self._process = subprocess.Popen(
            java("VendorClient", *modes),
            env=os.environ | sandbox.environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
        )

    def __call__(self, *words):
        print(*words, sep="\t", file=self._process.stdin, flush=True)
        rows = []
        while (line := self._process.stdout.readline()) != "\n":
            assert line, "the Java client failed: see its error output"
            rows.append(line.removesuffix("\n").split("\t"))
        return rows

    def close(self):
        self._process.kill()
        self._process.communicate()
