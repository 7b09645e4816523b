"""A wheel and an install from git each work in a clean environment, beside any pyarrow."""

import json
import sys
import zipfile
from pathlib import Path

import pytest

from .outside import PROGRAMS, PYARROWS, ROOT, Environment, lines_until, run, started

# With an empty ccache, the first test compiles the whole engine.
pytestmark = pytest.mark.timeout(1200)


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed(request, tmp_path_factory):
    if request.param == "wheel":
        requirement = request.getfixturevalue("wheel")
    else:
        head = run("git", "-C", ROOT, "rev-parse", "HEAD").strip()
        requirement = f"git+{ROOT.as_uri()}@{head}"
    return Environment(tmp_path_factory.mktemp(request.param), requirement)


@pytest.mark.parametrize("first", ["tailrace", "pyarrow"])
@pytest.mark.parametrize("pyarrow", PYARROWS)
def test_it_scans_and_streams(installed, orders, pyarrow, first):
    installed.install(PYARROWS[pyarrow])
    imports = [first, "pyarrow" if first == "tailrace" else "tailrace"]

    with started(installed.python, "-I", PROGRAMS / "read_orders.py", *imports) as program:
        lines_until(program, "streaming")
        orders.execute("INSERT INTO orders VALUES (4, 'small', 1), (5, 'large', 500)")
        orders.execute("DELETE FROM orders WHERE order_id = 5")
        output = program.stdout.read()
        assert program.wait() == 0

    report = json.loads(output)
    assert Path(report.pop("location")).is_relative_to(installed.folder)
    assert report == {
        "pyarrow": installed.version("pyarrow"),
        "total": "350.01",
        "pandas": [2, 3],
        "changes": ["+I 2", "+I 3", "+I 5", "-D 5"],
    }


def test_a_type_checker_sees_the_types(installed):
    Path("program.py").write_text(
        "import tailrace as pf\n"
        "from tailrace import _native\n"
        "reveal_type(pf.read_postgres(table_name='t').columns)\n"
        "def finished(stream: _native.ResultStream) -> bool: return stream.finished\n"
    )
    report = run(
        sys.executable,
        "-m",
        "mypy",
        "--strict",
        "--python-executable",
        installed.python,
        "program.py",
    )
    assert 'Revealed type is "list[str]"' in report


def test_the_wheel_holds_the_licences_of_what_it_carries(wheel):
    with zipfile.ZipFile(wheel) as archive:
        licences = zipfile.Path(archive, "tailrace/share/licenses/tailrace/")
        assert "Apache License" in (licences / "LICENSE").read_text()
        assert "Apache Arrow" in (licences / "NOTICE").read_text()
        assert "Apache License" in (licences / "pyarrow/LICENSE.txt").read_text()
        assert "Apache Arrow" in (licences / "pyarrow/NOTICE.txt").read_text()
        assert "Redistribution" in (licences / "nanobind/LICENSE").read_text()
