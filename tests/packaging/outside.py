"""Runs programs as a user would: outside the checkout and its environment."""

import re
import shutil
import subprocess
import sys
import tomllib
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parents[2]
PROGRAMS = Path(__file__).parent / "programs"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())


def _pyarrow_bound(requirements):
    return re.search(r"pyarrow[>=]=([\d.]+)", " ".join(requirements))[1]


PYARROWS = {
    "oldest": "pyarrow==" + _pyarrow_bound(PROJECT["project"]["dependencies"]),
    "same": "pyarrow==" + _pyarrow_bound(PROJECT["build-system"]["requires"]),
    "newest": "pyarrow",
}


def run(*command):
    """Returns the standard output of a command that must succeed."""
    result = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    assert result.returncode == 0, result.stdout
    return result.stdout


def build_examples(prefix, folder, *names):
    """Builds a copy of examples/cpp against an installation, and returns the programs' folder."""
    source, build = folder / "example", folder / "build"
    shutil.copytree(ROOT / "examples" / "cpp", source)
    run("cmake", "-S", source, "-B", build, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", build, "--target", *names)
    return build


@contextmanager
def started(*command):
    """A running command whose output can be read. It does not outlive the block."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


def lines_until(process, text):
    """What a process prints before the first line that holds `text`."""
    lines = []
    for line in process.stdout:
        if text in line:
            return lines
        lines.append(line.rstrip())
    raise AssertionError(f"The output ended without {text!r}: {lines}")


class Environment:
    """A new virtual environment that holds one requirement and its dependencies."""

    def __init__(self, folder, requirement):
        self.folder = folder
        self.python = folder / "bin" / "python"
        run(sys.executable, "-m", "venv", folder)
        self.install(requirement)

    def install(self, requirement):
        run(self.python, "-m", "pip", "install", "--no-compile", "--upgrade", requirement)

    def package(self, name):
        [folder] = self.folder.glob(f"lib/python*/site-packages/{name}")
        return folder

    def version(self, name):
        return self.package(f"{name}-*.dist-info").stem.removeprefix(f"{name}-")
