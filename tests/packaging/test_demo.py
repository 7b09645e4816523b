import re
import signal
import socket
from pathlib import Path

import pytest

from .outside import ROOT, lines_until, run, started

DEMO = ROOT / "scripts" / "demo"

# The script first builds whatever has changed.
pytestmark = pytest.mark.timeout(1200)


def assert_the_server_is_gone(output):
    port, folder = re.search(r"127\.0\.0\.1:(\d+), with its files in (.+)", output).groups()
    assert not Path(folder).exists()
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", int(port)))


def test_it_scans_prints_changes_keeps_revenue_and_cleans_up():
    output = run(DEMO, "--rows", "20000", "--seconds", "2")

    assert re.search(r"20,000 rows .* million rows a second", output)
    changes = re.findall(r"^ +([+-][IUD]) +(\d+)", output, re.MULTILINE)
    assert changes == [("+I", "20001"), ("-U", "20001"), ("+U", "20001"), ("-D", "20000")]
    before, after, _ = output.split("in step:")
    assert re.search(r"UK +999,600\.00\n", before)
    assert re.search(r"UK +1,001,590\.00\n", after)
    assert "Kenya" not in before
    assert re.search(r"Kenya +49,968\.50\n", after)
    assert_the_server_is_gone(output)


@pytest.mark.parametrize(
    ("rows", "moment", "ending"),
    [
        ("20000000", "Loading", signal.SIGINT),
        ("1000", "+I", signal.SIGINT),
        ("1000", "+I", signal.SIGTERM),
    ],
)
def test_a_signal_ends_it_and_cleans_up(monkeypatch, rows, moment, ending):
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")
    with started(DEMO, "--rows", rows, "--seconds", "60") as demo:
        output = "\n".join(lines_until(demo, moment))
        demo.send_signal(ending)
        assert demo.wait(timeout=40) == 130
        assert "Interrupted" in demo.stdout.read()
    assert_the_server_is_gone(output)
