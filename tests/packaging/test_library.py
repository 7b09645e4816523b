"""The installed C++ library, as other programs use it."""

import re
import shutil
import signal
import sys
import zipfile
from pathlib import Path

import pytest

from .outside import PROGRAMS, PYARROWS, build_examples, lines_until, run, started

pytestmark = pytest.mark.timeout(1200)


def compile_against(prefix, source, output, *flags):
    library = [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-ltailrace"]
    run("c++", "-std=c++20", PROGRAMS / source, "-o", output, *flags, *library)
    return Path(output).resolve()


@pytest.fixture
def wheel_prefix(wheel, tmp_path):
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path)
    return tmp_path / "tailrace"


@pytest.mark.parametrize("installation", ["prefix", "wheel_prefix"])
def test_the_example_scans_and_follows_changes(request, installation, orders, tmp_path):
    programs = build_examples(request.getfixturevalue(installation), tmp_path, "large_orders")

    with started(programs / "large_orders") as example:
        assert lines_until(example, "Following changes") == [
            "+I order_id=2 amount=100.01",
            "+I order_id=3 amount=250.00",
        ]
        orders.execute("""
            INSERT INTO orders VALUES (4, 'small', 1);
            UPDATE orders SET amount = 300 WHERE order_id = 3;
            DELETE FROM orders WHERE order_id = 2""")
        assert lines_until(example, "-D order_id=2") == [
            "-U order_id=3 amount=250.00",
            "+U order_id=3 amount=300.00",
        ]
        example.send_signal(signal.SIGINT)
        assert example.wait() == 0
    assert orders.execute("SELECT pubname FROM pg_publication").fetchall() == []


@pytest.mark.parametrize("pyarrow", PYARROWS)
def test_a_program_imports_a_stream_into_its_own_arrow(prefix, orders, tmp_path, pyarrow):
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--target", ".", PYARROWS[pyarrow])
    arrow = tmp_path / "pyarrow"
    [library] = arrow.glob("libarrow.so.*")
    [record] = tmp_path.glob("pyarrow-*.dist-info")
    flags = ["-isystem", arrow / "include", library, f"-Wl,-rpath,{arrow}"]

    program = compile_against(prefix, "own_arrow.cc", "own_arrow", *flags)

    version = record.stem.removeprefix("pyarrow-")
    assert run(program).splitlines() == [f"Arrow {version}", "OK", "2 rows"]


def test_a_jvm_reads_after_the_loading_thread_has_gone(prefix, orders):
    headers = Path(shutil.which("javac")).resolve().parents[1] / "include"
    flags = ["-shared", "-fPIC", f"-I{headers}", f"-I{headers}/linux"]
    probe = compile_against(prefix, "jvm_probe.cc", "libprobe.so", *flags)

    assert run("java", PROGRAMS / "JvmProbe.java", probe).split() == ["2"] * 4


def exported_by(library):
    return run("nm", "--dynamic", "--defined-only", "--demangle", "-j", library).splitlines()


def test_only_the_public_api_is_exported(prefix):
    headers = "".join(path.read_text() for path in prefix.glob("include/tailrace/*.h"))
    public = set(re.findall(r"(?:class|struct) TAILRACE_EXPORT (\w+)", headers))
    public |= set(re.findall(r"TAILRACE_EXPORT [^(;{]* ([^ (]+)\(", headers))

    def owner(symbol):
        match = re.match(r"(?:[a-z ]+ for )?tailrace::(?:fn::|hosting::)?([^:(\[]+)", symbol)
        return match[1] if match else symbol

    assert {owner(symbol) for symbol in exported_by(prefix / "lib" / "libtailrace.so")} == public


def test_the_carried_arrow_defines_only_private_names(prefix):
    libraries = list(prefix.glob("lib/libtailrace_arrow*.so"))
    assert libraries
    for library in libraries:
        assert [name for name in exported_by(library) if "tailrace" not in name] == []
